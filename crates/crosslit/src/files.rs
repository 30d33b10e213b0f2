//! The files that commands read and write, where `-` is the standard stream.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !is_stream(path) {
        return fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// Writes a file, and makes its folder if need be.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A reader that closes the pipe early, as `head` does, is no error.
pub(crate) fn write(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let written = if is_stream(path) {
        let mut out = io::stdout().lock();
        fill(&mut out).and_then(|()| out.flush())
    } else {
        File::create(path).and_then(|mut file| fill(&mut file))
    };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

pub(crate) fn print(text: &str) -> Result<()> {
    write(Path::new("-"), |out| out.write_all(text.as_bytes()))
}

/// Prints a report for people, unless one of the other outputs has taken standard output.
pub(crate) fn print_beside<const N: usize>(
    outputs: [&Option<PathBuf>; N],
    text: &str,
) -> Result<()> {
    if outputs.into_iter().flatten().any(|path| is_stream(path)) {
        return Ok(());
    }
    print(text)
}
