//! A child and its process group. The group is always killed before the child is reaped, while
//! its id cannot yet belong to anyone else.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use crate::{Command, Exit, SpawnError};

#[derive(Debug)]
pub(super) struct Group {
    leader: Pid,
    /// Readable once the leader has exited, where the system has such a thing.
    exited: Option<OwnedFd>,
    exit: Option<Exit>,
}

impl Group {
    pub(super) fn spawn(command: &Command<'_>, streams: [OwnedFd; 3]) -> Result<Self, SpawnError> {
        let file = command.locate()?;
        #[cfg(fork_server)]
        if let Some(warm) = &command.fork_servers
            && let Some(copy) = warm.servers.spawn(command, &file, &streams)
        {
            return Ok(Self::led_by(copy));
        }
        Self::spawn_file(command, &file, streams).map_err(|error| command.error(error))
    }

    /// Starts a new process from `file`, whatever the command's program is.
    pub(super) fn spawn_file(
        command: &Command<'_>,
        file: &Path,
        streams: [OwnedFd; 3],
    ) -> io::Result<Self> {
        if command.needs_warden {
            crate::Warden::wake();
        }
        let [stdin, stdout, stderr] = streams;
        let child = command
            .standard(file)
            .arg0(&command.program)
            .process_group(0)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        Ok(Self::led_by(Pid::from_child(&child)))
    }

    fn led_by(leader: Pid) -> Self {
        Self {
            leader,
            exited: exit_descriptor(leader),
            exit: None,
        }
    }

    #[cfg(fork_server)]
    pub(super) fn leader(&self) -> Pid {
        self.leader
    }

    /// A descriptor that becomes readable when the leader exits.
    pub(super) fn exited(&self) -> Option<BorrowedFd<'_>> {
        self.exited.as_ref().map(AsFd::as_fd)
    }

    /// How the leader ended, if it has. What it left behind is killed.
    pub(super) fn try_finish(&mut self) -> Option<Exit> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let leader = WaitId::Pid(self.leader);
        let running = || matches!(rustix::process::waitid(leader, peek), Ok(None));
        (self.exit.is_some() || !running()).then(|| self.reap())
    }

    /// Kills the leader, its group, and those of its descendants that have left the group.
    pub(super) fn kill(&mut self) {
        if self.try_finish().is_none() {
            kill_tree(self.leader);
            self.reap();
        }
    }

    fn reap(&mut self) -> Exit {
        *self.exit.get_or_insert_with(|| {
            // An error means that nothing is left to kill.
            let _ = rustix::process::kill_process_group(self.leader, Signal::KILL);
            let wait = || rustix::process::waitpid(Some(self.leader), WaitOptions::empty());
            let status = rustix::io::retry_on_intr(wait)
                .ok()
                .flatten()
                .map(|(_, status)| status);
            match status.and_then(|status| status.terminating_signal()) {
                Some(signal) => Exit::Signal(signal),
                None => Exit::Code(status.and_then(|status| status.exit_status()).unwrap_or(-1)),
            }
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Our time as the parent of every orphaned descendant.
#[cfg(target_os = "linux")]
#[derive(Debug)]
pub(crate) struct Adoption {
    spared: Vec<Pid>,
}

#[cfg(target_os = "linux")]
impl Adoption {
    pub(crate) fn begin() -> Self {
        let us = rustix::process::getpid();
        // Where this is refused, orphans go to init as usual.
        let _ = rustix::process::set_child_subreaper(Some(us));
        Self {
            spared: children(us),
        }
    }
}

#[cfg(target_os = "linux")]
impl Drop for Adoption {
    fn drop(&mut self) {
        // The death of one orphan makes more, and one that we may not kill must not be awaited.
        loop {
            let mut orphans = children(rustix::process::getpid());
            orphans.retain(|child| !self.spared.contains(child));
            if orphans.is_empty() {
                break;
            }
            for orphan in orphans {
                kill_tree(orphan);
                let ended = rustix::process::kill_process(orphan, Signal::KILL)
                    .and_then(|()| rustix::process::waitpid(Some(orphan), WaitOptions::empty()));
                self.spared.extend(ended.is_err().then_some(orphan));
            }
        }
        let _ = rustix::process::set_child_subreaper(None);
    }
}

/// Programs such as `timeout` and `setsid` start groups of their own, so the tree is walked too.
/// Each process is stopped before its children are listed, so that it cannot add one.
pub(super) fn kill_tree(root: Pid) {
    let mut tree = vec![root];
    let mut visited = 0;
    while let Some(&process) = tree.get(visited) {
        let _ = rustix::process::kill_process(process, Signal::STOP);
        tree.extend(children(process));
        visited += 1;
    }
    for process in tree.into_iter().rev() {
        let _ = rustix::process::kill_process_group(process, Signal::KILL);
        let _ = rustix::process::kill_process(process, Signal::KILL);
    }
}

/// A process's children, where `/proc` lists them.
fn children(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
    let lists = threads.into_iter().flatten().flatten();
    let ids: String = lists
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    ids.split_whitespace()
        .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect()
}

#[cfg(target_os = "linux")]
fn exit_descriptor(process: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(process, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_descriptor(_: Pid) -> Option<OwnedFd> {
    None
}
