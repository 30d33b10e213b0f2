//! Runs commands side by side, and moves their streams with one `poll` loop.

use std::io::{self, PipeReader};
use std::time::Instant;

use super::group::Group;
use super::stream::{Reader, Writer, wait};
use crate::streams::{Pipes, connect};
use crate::{Command, Exit, Limits, Output, Sink, SpawnError};

pub(crate) fn run_pipeline(
    commands: &[Command<'_>],
    limits: &Limits,
) -> Result<Vec<Output>, SpawnError> {
    let mut members = Vec::with_capacity(commands.len());
    let mut link = None;
    for (index, command) in commands.iter().enumerate() {
        let start = Instant::now();
        let (ends, streams) = connect(command, commands.get(index + 1), &mut link)
            .and_then(|(pipes, streams)| Ok((Ends::new(pipes)?, streams)))
            .map_err(|error| command.error(error))?;
        members.push(Member {
            group: Some(Group::spawn(command, streams)?),
            ends,
            is_piped: [command.stdout, command.stderr]
                .iter()
                .any(|sink| matches!(sink, Sink::Pipe)),
            start,
            output: Output::new(0, [], []),
        });
    }
    while members.iter().any(|member| member.group.is_some()) {
        let running = || members.iter().filter(|member| member.group.is_some());
        wait(
            running().flat_map(|Member { ends, .. }| {
                let (stdout, stderr) = (ends.stdout.interest(), ends.stderr.interest());
                [ends.stdin.interest(), stdout, stderr]
            }),
            running()
                .filter(|member| !member.is_being_read())
                .flat_map(|member| &member.group)
                .map(Group::exited),
            limits.patience(),
        );
        let mut limit = limits.reached();
        let mut next_has_ended = true;
        for (member, command) in members.iter_mut().zip(commands).rev() {
            if let Some(pipe) = member.ends.lent.take_if(|_| next_has_ended) {
                member.ends.stdout = Reader::new(pipe).map_err(|error| command.error(error))?;
            }
            limit = member.advance(limits.output).err().or(limit);
            next_has_ended = member.group.is_none();
        }
        if let Some(limit) = limit {
            for member in members.iter_mut().filter(|member| member.group.is_some()) {
                // One that has exited, and only waits for its reader, is not to blame.
                let waiting = member.group.as_mut().filter(|_| member.ends.lent.is_some());
                let exit = waiting.and_then(Group::try_finish);
                member.finish(exit.unwrap_or(limit));
            }
        }
    }
    Ok(members.into_iter().map(|member| member.output).collect())
}

/// One command of a pipeline.
struct Member<'a> {
    /// `None` once it has ended.
    group: Option<Group>,
    ends: Ends<'a>,
    is_piped: bool,
    start: Instant,
    output: Output,
}

impl Member<'_> {
    /// Whether more may yet go through its [`Sink::Pipe`].
    fn is_being_read(&self) -> bool {
        self.is_piped && (self.ends.lent.is_some() || self.ends.stdout.is_open())
    }

    /// Moves what is ready. The exit is looked at first, so that no output comes after it.
    fn advance(&mut self, cap: usize) -> Result<(), Exit> {
        let may_end = !self.is_being_read();
        let Some(group) = &mut self.group else {
            return Ok(());
        };
        let exit = may_end.then(|| group.try_finish()).flatten();
        let Output { stdout, stderr, .. } = &mut self.output;
        self.ends.stdin.feed();
        self.ends.stdout.drain(stdout, cap);
        self.ends.stderr.drain(stderr, cap);
        if stdout.len().max(stderr.len()) > cap {
            stdout.truncate(cap);
            stderr.truncate(cap);
            return Err(Exit::Flooded);
        }
        if let Some(exit) = exit {
            self.finish(exit);
        }
        Ok(())
    }

    fn finish(&mut self, exit: Exit) {
        self.group = None;
        self.ends = Ends::default();
        self.output.exit = exit;
        self.output.time = self.start.elapsed();
    }
}

/// Our ends of a command's streams.
#[derive(Default)]
struct Ends<'a> {
    stdin: Writer<'a>,
    stdout: Reader,
    stderr: Reader,
    lent: Option<PipeReader>,
}

impl<'a> Ends<'a> {
    fn new(pipes: Pipes<'a>) -> io::Result<Self> {
        let reader = |pipe: Option<_>| pipe.map_or(Ok(Reader::default()), Reader::new);
        let writer = pipes.stdin.map(|(pipe, bytes)| Writer::new(pipe, bytes));
        Ok(Self {
            stdin: writer.transpose()?.unwrap_or_default(),
            stdout: reader(pipes.stdout)?,
            stderr: reader(pipes.stderr)?,
            lent: pipes.lent,
        })
    }
}
