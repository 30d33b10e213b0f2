//! What a path leads to.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Linux follows no more links than this either.
const MOST_LINKS: usize = 40;

pub(crate) enum Target {
    /// A regular file, or the place for a new one. The path does not end in a symbolic link.
    File(PathBuf, Option<Metadata>),
    /// A descriptor that this process inherited, as `/dev/stdout` names one. It may be a regular
    /// file, but whoever opened that would not see another that took its name.
    Descriptor(PathBuf),
    /// A pipe, a device, or something that cannot be written at all.
    Special(PathBuf),
}

impl Target {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            if is_descriptor(&path) {
                return Ok(Self::Descriptor(path));
            }
            match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => path = folder(&path).join(path.read_link()?),
                Ok(found) if found.is_file() => return Ok(Self::File(path, Some(found))),
                Ok(_) => return Ok(Self::Special(path)),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Ok(Self::File(path, None));
                }
                // Windows' `NUL` and `CON` have no metadata. Opening anything else fails again.
                Err(_) => return Ok(Self::Special(path)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

pub(crate) fn folder(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn is_descriptor(path: &Path) -> bool {
    let folder = folder(path);
    let holds_descriptors =
        |real: PathBuf| real.starts_with("/proc") || real.starts_with("/dev/fd");
    folder.ends_with("fd") && fs::canonicalize(folder).is_ok_and(holds_descriptors)
}

/// Opens a descriptor without truncating it, so that `>> log` keeps the log.
pub(crate) fn open_descriptor(path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        // A copy shares its position with whatever else the program prints.
        if path.ends_with("1") {
            return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
        }
        if path.ends_with("2") {
            return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
        }
    }
    File::options().append(true).open(path)
}
