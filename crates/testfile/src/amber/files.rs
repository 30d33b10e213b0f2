//! The files that a script reads.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pipeline::{Bitmap, quote};

use super::{Result, invalid};

const FILE_BYTES: u64 = 64 << 20;

pub(super) struct Files {
    folder: PathBuf,
    /// Those read so far, as the script names them.
    pub(super) read: Vec<PathBuf>,
}

impl Files {
    pub(super) fn new(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            read: Vec::new(),
        }
    }

    pub(super) fn bytes(&mut self, name: &str, line: usize) -> Result<Vec<u8>> {
        self.read.push(name.into());
        read(&self.folder.join(name))
            .map_err(|error| invalid(line, format!("cannot read {}: {error}", quote(name))))
    }

    pub(super) fn text(&mut self, name: &str, line: usize) -> Result<String> {
        let bytes = self.bytes(name, line)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.trim_start_matches('\u{feff}').into())
    }

    pub(super) fn png(&mut self, name: &str, line: usize) -> Result<Bitmap> {
        Bitmap::from_png(&self.bytes(name, line)?)
            .map_err(|error| invalid(line, format!("cannot read {}: {error}", quote(name))))
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() > FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large() -> io::Error {
    io::Error::other(format!("it holds more than {} MiB", FILE_BYTES >> 20))
}
