//! The files that commands read and write, where `-` is the standard stream.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ::files::Draft;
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

/// Fails if an output would destroy one of the inputs, or another output.
pub(crate) fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let is_file = |path: &&PathBuf| !is_stream(path);
    let (outputs, inputs) = (outputs.into_iter(), inputs.into_iter());
    Ok(::files::check_outputs(
        outputs.filter(is_file),
        inputs.filter(is_file),
    )?)
}

/// The same for reports. `--json *.test` names a test that is not among the inputs.
pub(crate) fn check_reports<'a>(
    reports: impl IntoIterator<Item = &'a PathBuf> + Clone,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    check_outputs(reports.clone(), inputs)?;
    Ok((reports.into_iter()).try_for_each(|file| report::check_replaceable(file))?)
}

/// Fails if `path` has contents that a command would destroy, unless they start with its own `mark`.
pub(crate) fn check_unused(path: &Path, is_forced: bool, mark: Option<&str>) -> Result<()> {
    let old = path
        .is_file()
        .then(|| fs::read(path).ok())
        .flatten()
        .unwrap_or_default();
    let is_ours = mark.is_some_and(|mark| old.starts_with(mark.as_bytes()));
    anyhow::ensure!(
        is_forced || is_ours || old.is_empty(),
        "{} exists already; name another file, or replace it with --force",
        path.display()
    );
    Ok(())
}

/// Writes a file, even one named `-`, and makes its folder if need be.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    ::files::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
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
        Draft::new(path).and_then(|mut draft| fill(&mut draft).and_then(|()| draft.commit()))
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
