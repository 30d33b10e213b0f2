//! Runs commands side by side. A stream's thread ends when the command's job does.

use std::io::{PipeReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use super::job::Job;
use crate::streams::connect;
use crate::{Command, Exit, Limits, Output, SpawnError};

struct Member<'scope> {
    job: Job,
    readers: [Option<ScopedJoinHandle<'scope, Vec<u8>>>; 2],
    lent: Option<PipeReader>,
    start: Instant,
    end: Option<(Exit, Duration)>,
}

pub(crate) fn run_pipeline(
    commands: &[Command<'_>],
    limits: &Limits,
) -> Result<Vec<Output>, SpawnError> {
    let (cap, flooded) = (limits.output, AtomicBool::new(false));
    let read = |pipe: PipeReader| {
        let mut bytes = Vec::new();
        // A pipe that breaks has ended.
        let _ = (&pipe)
            .take((cap as u64).saturating_add(1))
            .read_to_end(&mut bytes);
        flooded.fetch_or(bytes.len() > cap, Ordering::Relaxed);
        bytes
    };
    std::thread::scope(|scope| {
        let (mut members, mut link) = (Vec::new(), None);
        for (index, command) in commands.iter().enumerate() {
            let start = Instant::now();
            let (ours, theirs) = connect(command, commands.get(index + 1), &mut link)
                .map_err(|error| command.error(error))?;
            let job = Job::spawn(command, theirs)?;
            if let Some((mut pipe, bytes)) = ours.stdin {
                scope.spawn(move || pipe.write_all(bytes));
            }
            let reader = |pipe: Option<_>| pipe.map(|pipe| scope.spawn(move || read(pipe)));
            let readers = [ours.stdout, ours.stderr].map(reader);
            members.push(Member {
                job,
                readers,
                lent: ours.lent,
                start,
                end: None,
            });
        }
        while members.iter().any(|member| member.end.is_none()) {
            let is_flooded = flooded.load(Ordering::Relaxed);
            let limit = is_flooded.then_some(Exit::Flooded).or(limits.reached());
            let mut patience = limit.map_or(limits.patience(), |_| Duration::ZERO);
            for member in members.iter_mut().filter(|member| member.end.is_none()) {
                if let Some(exit) = member.job.wait(std::mem::take(&mut patience)).or(limit) {
                    member.job.kill();
                    member.end = Some((exit, member.start.elapsed()));
                }
            }
            for next in 1..members.len() {
                let has_ended = members[next].end.is_some();
                let member = &mut members[next - 1];
                if let Some(pipe) = member.lent.take_if(|_| has_ended) {
                    member.readers[0] = Some(scope.spawn(move || read(pipe)));
                }
            }
        }
        Ok(members
            .into_iter()
            .filter_map(|member| member.output(cap))
            .collect())
    })
}

impl Member<'_> {
    fn output(self, cap: usize) -> Option<Output> {
        let (mut exit, time) = self.end?;
        let [stdout, stderr] = self.readers.map(|reader| {
            let mut bytes = reader.and_then(|it| it.join().ok()).unwrap_or_default();
            if bytes.len() > cap {
                bytes.truncate(cap);
                exit = Exit::Flooded;
            }
            bytes
        });
        Some(Output {
            exit,
            stdout,
            stderr,
            time,
        })
    }
}
