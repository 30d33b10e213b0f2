//! New contents for a file, which take its place only when they are complete.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::target::{self, Target};

/// A file that is being written. Dropping it leaves the old file as it was.
pub struct Draft(Sink);

enum Sink {
    Beside {
        file: BufWriter<File>,
        hidden: TempPath,
        path: PathBuf,
        replaces: bool,
    },
    /// A writable file in a folder that is not. It can only be overwritten, at the end.
    Memory(Vec<u8>, PathBuf),
    Stream(BufWriter<File>),
}

/// A complete draft. It holds no descriptor, and committing it needs no more space on the disk.
#[must_use = "the file is not written until it is committed"]
pub struct Sealed(Remaining);

enum Remaining {
    Rename(TempPath, PathBuf),
    Overwrite(Vec<u8>, PathBuf),
    Nothing,
}

impl Draft {
    /// Fails if there is a file at `path` that the user may not write.
    pub fn new(path: &Path) -> io::Result<Self> {
        let stream = |file| Sink::Stream(BufWriter::new(file));
        Ok(Self(match Target::of(path)? {
            Target::Descriptor(path) => stream(target::open_descriptor(&path)?),
            Target::Special(path) => stream(File::options().write(true).open(path)?),
            Target::File(path, old) => {
                if old.is_some() {
                    File::options().write(true).open(&path)?;
                }
                match hidden_file(target::folder(&path), old.as_ref()) {
                    Ok((file, hidden)) => Sink::Beside {
                        file: BufWriter::new(file),
                        hidden,
                        path,
                        replaces: old.is_some(),
                    },
                    Err(error) if old.is_some() && forbids_replacing(&error) => {
                        Sink::Memory(Vec::new(), path)
                    }
                    Err(error) => return Err(error),
                }
            }
        }))
    }

    /// Puts everything on the disk, and leaves the old file in its place for now.
    pub fn seal(self) -> io::Result<Sealed> {
        // Only a file that is replaced has something to lose when the power fails.
        let replaces = matches!(self.0, Sink::Beside { replaces: true, .. });
        let (sealed, file) = self.seal_open()?;
        if let Some(file) = file.filter(|_| replaces) {
            file.sync_data()?;
        }
        Ok(sealed)
    }

    pub fn commit(self) -> io::Result<()> {
        self.seal()?.commit()
    }

    pub(crate) fn is_stream(&self) -> bool {
        matches!(self.0, Sink::Stream(_))
    }

    /// Commits a draft that is no stream, and returns its file. That stays this draft's own, even
    /// if another run takes its name. It does not wait for the disk, since more is to be written.
    pub(crate) fn commit_open(self) -> io::Result<File> {
        let (sealed, file) = self.seal_open()?;
        let file = sealed.replace()?.or(file);
        file.ok_or_else(|| ErrorKind::NotSeekable.into())
    }

    fn seal_open(mut self) -> io::Result<(Sealed, Option<File>)> {
        self.flush()?;
        let (remaining, file) = match self.0 {
            Sink::Beside {
                file, hidden, path, ..
            } => (Remaining::Rename(hidden, path), Some(file.into_inner()?)),
            Sink::Memory(bytes, path) => (Remaining::Overwrite(bytes, path), None),
            Sink::Stream(_) => (Remaining::Nothing, None),
        };
        Ok((Sealed(remaining), file))
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Sink::Beside { file, .. } | Sink::Stream(file) => file,
            Sink::Memory(bytes, _) => bytes,
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl Sealed {
    pub fn commit(self) -> io::Result<()> {
        self.replace().map(drop)
    }

    /// Returns the old file if that had to be overwritten.
    fn replace(self) -> io::Result<Option<File>> {
        let (bytes, path) = match self.0 {
            Remaining::Nothing => return Ok(None),
            Remaining::Overwrite(bytes, path) => (bytes, path),
            Remaining::Rename(hidden, path) => match hidden.persist(&path) {
                Ok(()) => return Ok(None),
                Err(failed) if forbids_replacing(&failed.error) => (fs::read(&failed.path)?, path),
                Err(failed) => return Err(failed.error),
            },
        };
        let mut file = File::options().write(true).open(path)?;
        crate::growing::overwrite(&mut file, &bytes)?;
        Ok(Some(file))
    }
}

/// Whether the name must keep its file: the folder is another user's, or the file is mounted into a
/// container by itself.
fn forbids_replacing(error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(
        error.kind(),
        PermissionDenied | ReadOnlyFilesystem | ResourceBusy
    )
}

/// A file that no run takes for a test, with the owner and the permissions of the `old` one. Its
/// folder is made if need be.
fn hidden_file(folder: &Path, old: Option<&Metadata>) -> io::Result<(File, TempPath)> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let mut name = tempfile::Builder::new();
    let name = name.prefix(".crosslit-").suffix(".tmp");
    let made = name
        .make_in(folder, create)
        .or_else(|error| match error.kind() {
            ErrorKind::NotFound => {
                fs::create_dir_all(folder).and_then(|()| name.make_in(folder, create))
            }
            _ => Err(error),
        });
    let (file, path) = made?.into_parts();
    if let Some(old) = old {
        // Only root may give a file away, and some file systems have no permissions.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        _ = file.set_permissions(old.permissions());
    }
    Ok((file, path))
}
