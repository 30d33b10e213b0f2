//! Makes the pipes between a command, its neighbours in a pipeline, and us.

use std::io::{self, PipeReader, PipeWriter};

use crate::platform::Handle;
use crate::{Command, Input, Sink};

/// Our ends of a command's streams.
#[derive(Default)]
pub(crate) struct Pipes<'a> {
    /// With what is to be written.
    pub(crate) stdin: Option<(PipeWriter, &'a [u8])>,
    pub(crate) stdout: Option<PipeReader>,
    pub(crate) stderr: Option<PipeReader>,
    /// The pipe that the next command reads. It becomes `stdout` when that command has ended.
    pub(crate) lent: Option<PipeReader>,
}

/// Also gives the child's ends. `link` carries a pipe from each command to the next.
pub(crate) fn connect<'a>(
    command: &Command<'a>,
    next: Option<&Command<'_>>,
    link: &mut Option<PipeReader>,
) -> io::Result<(Pipes<'a>, [Handle; 3])> {
    let feeds_next = next.is_some_and(|next| matches!(next.stdin, Input::Previous));
    let mut pipes = Pipes::default();
    let stdin = match (command.stdin, link.take()) {
        (Input::File(file), _) => file.try_clone()?.into(),
        (Input::Previous, Some(link)) => link.into(),
        (Input::Previous, None) => io::pipe()?.0.into(),
        (Input::Bytes(bytes), _) => {
            let (theirs, ours) = io::pipe()?;
            pipes.stdin = Some((ours, bytes));
            theirs.into()
        }
    };
    let mut open = |sink| -> io::Result<Handle> {
        if let Sink::File(file) = sink {
            return Ok(file.try_clone()?.into());
        }
        let (ours, theirs) = io::pipe()?;
        match sink {
            Sink::Pipe if feeds_next => (*link, pipes.lent) = (Some(ours.try_clone()?), Some(ours)),
            Sink::Pipe | Sink::Stdout => pipes.stdout = Some(ours),
            _ => pipes.stderr = Some(ours),
        }
        Ok(theirs.into())
    };
    let stdout = open(command.stdout)?;
    let stderr = match (command.stdout, command.stderr) {
        (Sink::Stdout | Sink::Pipe, Sink::Stdout | Sink::Pipe) | (Sink::Stderr, Sink::Stderr) => {
            stdout.try_clone()?
        }
        (_, sink) => open(sink)?,
    };
    Ok((pipes, [stdin, stdout, stderr]))
}
