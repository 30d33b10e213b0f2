//! Our side of one fork server. `shim/fork_server.rs` has the other, and the protocol.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use rustix::process::{Pid, WaitOptions};

use super::{Start, safety};
use crate::Command;
use crate::platform::group::Group;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fork_server.so"));

/// The size of the server's buffer.
const REQUEST_LIMIT: usize = 64 << 10;

/// How long a server may take to answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// The server's library and any primer, in files that exist only in memory.
#[derive(Debug)]
pub(super) struct Shim(Vec<File>);

impl Shim {
    /// A program that ignored the libraries would really run, so a harmless one tries them first.
    pub(super) fn new(primer: Option<&[u8]>) -> io::Result<Self> {
        let load = |library: &[u8]| {
            let mut file = memory_file()?;
            file.write_all(library).map(|()| file)
        };
        let files = [LIBRARY].into_iter().chain(primer).map(load);
        let shim = Self(files.collect::<io::Result<_>>()?);
        Server::launch(
            &shim,
            Command::new("true"),
            Path::new("/bin/true"),
            SystemTime::now(),
        )?;
        Ok(shim)
    }
}

#[derive(Debug)]
pub(super) struct Server {
    group: Group,
    channel: OwnedFd,
    printed: File,
    since: SystemTime,
    /// Until a first copy has exited: where it lists its libraries, and those to keep loaded.
    survey: Option<(File, BTreeSet<Vec<u8>>)>,
}

impl Server {
    /// Some programs, such as DXC, load their real work after `main` starts. Of the libraries
    /// that a first copy loads, the server keeps those in `libraries`: the ones that the program
    /// itself names, which no plug-in is.
    pub(super) fn start(
        shim: &Shim,
        start: &Start,
        libraries: BTreeSet<Vec<u8>>,
        since: SystemTime,
    ) -> io::Result<Self> {
        let mut command = Command::new(&start.name);
        command.cwd = Some(start.cwd.clone().unwrap_or_else(|| "/".into()));
        command.env = start.env.clone();
        let survey = Some((memory_file()?, libraries));
        Ok(Self {
            survey,
            ..Self::launch(shim, command, &start.file, since)?
        })
    }

    fn launch(
        shim: &Shim,
        mut command: Command<'_>,
        file: &Path,
        since: SystemTime,
    ) -> io::Result<Self> {
        let libraries = Vec::from_iter(shim.0.iter().map(path_of));
        command.env.set("LD_PRELOAD", libraries.join(":"));
        // Symbols are then looked up once, and not in every copy.
        command.env.set("LD_BIND_NOW", "1");
        let (channel, theirs) = rustix::net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        set_socket_timeout(&channel, Timeout::Recv, Some(PATIENCE))?;
        let printed = memory_file()?;
        let streams = [
            theirs,
            printed.try_clone()?.into(),
            printed.try_clone()?.into(),
        ];
        let group = Group::spawn_file(&command, file, streams)?;
        let server = Self {
            group,
            channel,
            printed,
            since,
            survey: None,
        };
        server.await_agreement()?;
        server.require_plain()?;
        Ok(server)
    }

    /// Starts a copy. `None` leaves this one command to an ordinary spawn; after an error the
    /// server is of no more use.
    pub(super) fn copy(
        &mut self,
        command: &Command<'_>,
        cwd: &Path,
        assignments: &[OsString],
        streams: &[OwnedFd; 3],
    ) -> io::Result<Option<Pid>> {
        self.load_surveyed()?;
        let report = self
            .survey
            .as_ref()
            .map(|(file, _)| path_of(file))
            .unwrap_or_default();
        let strings: Vec<&OsStr> = [cwd.as_ref(), report.as_ref()]
            .into_iter()
            .chain(assignments.iter().map(AsRef::as_ref))
            .chain(["".as_ref(), command.program.as_ref()])
            .chain(command.args.iter().map(AsRef::as_ref))
            .collect();
        let mut request = vec![b'R'];
        for string in &strings {
            request.extend(string.as_bytes().iter().chain(&[0]));
        }
        if request.len() > REQUEST_LIMIT || strings.iter().any(|s| s.as_bytes().contains(&0)) {
            return Ok(None);
        }
        self.send(&request, &streams.each_ref().map(AsFd::as_fd))?;
        Ok(match self.receive()? {
            -1 => None,
            // A copy that could not enter the directory.
            id @ ..0 => {
                rustix::process::waitpid(Pid::from_raw(-id), WaitOptions::empty())?;
                None
            }
            id => Pid::from_raw(id),
        })
    }

    fn load_surveyed(&mut self) -> io::Result<()> {
        let written = |(file, _): &mut (File, _)| file.metadata().is_ok_and(|m| m.len() > 0);
        let Some((file, named)) = self.survey.take_if(written) else {
            return Ok(());
        };
        let list = std::fs::read(path_of(&file))?;
        for path in list
            .split(|&byte| byte == b'\n')
            .filter(|path| path.starts_with(b"/"))
        {
            if path
                .rsplit(|&byte| byte == b'/')
                .next()
                .is_some_and(|name| named.contains(name))
            {
                self.load(path)?;
            }
        }
        self.require_plain()
    }

    pub(super) fn prime(&self) -> io::Result<()> {
        self.send(b"P", &[])?;
        self.await_agreement()?;
        self.require_plain()
    }

    fn load(&self, library: &[u8]) -> io::Result<()> {
        self.send(&[b"L", library, b"\0"].concat(), &[])?;
        self.await_agreement()
    }

    fn await_agreement(&self) -> io::Result<()> {
        (self.receive()? == 0)
            .then_some(())
            .ok_or(io::ErrorKind::Unsupported.into())
    }

    fn require_plain(&self) -> io::Result<()> {
        let plain = self.printed.metadata()?.len() == 0
            && safety::is_plain(self.group.leader(), self.since);
        plain.then_some(()).ok_or(io::ErrorKind::Unsupported.into())
    }

    fn send(&self, request: &[u8], streams: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(streams));
        rustix::net::sendmsg(
            &self.channel,
            &[IoSlice::new(request)],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        Ok(())
    }

    fn receive(&self) -> io::Result<i32> {
        let mut reply = [0; size_of::<i32>()];
        match rustix::io::retry_on_intr(|| rustix::io::read(&self.channel, &mut reply))? {
            4 => Ok(i32::from_ne_bytes(reply)),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

fn memory_file() -> io::Result<File> {
    Ok(memfd_create("crosslit", MemfdFlags::CLOEXEC)?.into())
}

/// A path by which another process can open a file of ours.
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
