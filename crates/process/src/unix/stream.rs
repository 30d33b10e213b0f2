//! Our ends of a child's pipes. Nothing here blocks, except [`wait`].

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

/// The end that we read. It closes itself at the end of the stream.
#[derive(Debug, Default)]
pub(super) struct Reader(Option<OwnedFd>);

impl Reader {
    pub(super) fn new(end: impl Into<OwnedFd>) -> io::Result<Self> {
        Ok(Self(Some(nonblocking(end)?)))
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn interest(&self) -> Option<PollFd<'_>> {
        Some(PollFd::new(self.0.as_ref()?, PollFlags::IN))
    }

    /// Appends what is ready, and stops early once `bytes` holds more than `limit`.
    pub(super) fn drain(&mut self, bytes: &mut Vec<u8>, limit: usize) {
        while let Some(end) = self.0.as_ref().filter(|_| bytes.len() <= limit) {
            bytes.reserve(4096);
            match rustix::io::read(end, spare_capacity(bytes)) {
                Ok(1..) | Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => return,
                Ok(0) | Err(_) => self.0 = None,
            }
        }
    }
}

/// The end that we write, and what is still to be written. It closes itself when that is done,
/// or when the other side stops reading.
#[derive(Debug, Default)]
pub(super) struct Writer<'a> {
    end: Option<OwnedFd>,
    rest: &'a [u8],
}

impl<'a> Writer<'a> {
    pub(super) fn new(end: impl Into<OwnedFd>, bytes: &'a [u8]) -> io::Result<Self> {
        let mut writer = Self {
            end: Some(nonblocking(end)?),
            rest: bytes,
        };
        writer.feed();
        Ok(writer)
    }

    pub(super) fn interest(&self) -> Option<PollFd<'_>> {
        Some(PollFd::new(self.end.as_ref()?, PollFlags::OUT))
    }

    pub(super) fn feed(&mut self) {
        while let Some(end) = self.end.as_ref().filter(|_| !self.rest.is_empty()) {
            match rustix::io::write(end, self.rest) {
                Ok(written) => self.rest = &self.rest[written..],
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => return,
                Err(_) => break,
            }
        }
        self.end = None;
    }
}

/// Sleeps until a stream is ready, a child has exited, or `patience` has passed. Where a child's
/// exit has no descriptor, the sleep is short.
pub(super) fn wait<'a>(
    streams: impl IntoIterator<Item = Option<PollFd<'a>>>,
    exits: impl IntoIterator<Item = Option<BorrowedFd<'a>>>,
    mut patience: Duration,
) {
    let mut interests: Vec<_> = streams.into_iter().flatten().collect();
    for exit in exits {
        match exit {
            Some(exit) => interests.push(PollFd::from_borrowed_fd(exit, PollFlags::IN)),
            None => patience = patience.min(Duration::from_millis(1)),
        }
    }
    // Callers look at everything again after any wake-up, so an interruption needs no care.
    let _ = rustix::event::poll(&mut interests, Timespec::try_from(patience).ok().as_ref());
}

fn nonblocking(end: impl Into<OwnedFd>) -> io::Result<OwnedFd> {
    let end = end.into();
    rustix::io::ioctl_fionbio(end.as_fd(), true)?;
    Ok(end)
}
