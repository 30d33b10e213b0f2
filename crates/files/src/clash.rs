//! Keeps a command from writing over what it reads, or two of its outputs from sharing a file.

use std::path::{Component, Path, PathBuf};

use crate::target::Target;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Clash {
    #[error("{} is an input, and writing it would destroy it; give another file", .0.display())]
    Input(PathBuf),
    #[error("two outputs would be written to {}", .0.display())]
    Outputs(PathBuf),
}

/// Fails if one of the `outputs` is also another, or one of the `inputs`, under any name. Call it
/// before anything is written.
pub fn check_outputs(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Clash> {
    let mut earlier = Vec::<PathBuf>::new();
    for output in outputs {
        let output = output.as_ref();
        if earlier.iter().any(|other| same(other, output)) {
            return Err(Clash::Outputs(output.into()));
        }
        earlier.push(output.into());
    }
    // An output that does not exist yet is no input, so a long list of those is seldom read.
    earlier.retain(|output| output.is_file());
    if earlier.is_empty() {
        return Ok(());
    }
    for input in inputs {
        if let Some(output) = earlier.iter().find(|output| same(output, input.as_ref())) {
            return Err(Clash::Input(output.clone()));
        }
    }
    Ok(())
}

/// Whether two paths name one regular file, or will when it is made. Pipes and devices are never
/// the same, since writing one destroys nothing.
pub fn same(one: &Path, other: &Path) -> bool {
    if one.is_file() && other.is_file() {
        return same_file::is_same_file(one, other).unwrap_or(false);
    }
    future_path(one).is_some_and(|path| Some(path) == future_path(other))
}

/// The real path that a file which does not exist would get.
fn future_path(path: &Path) -> Option<PathBuf> {
    let Ok(Target::File(path, None)) = Target::of(path) else {
        return None;
    };
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).ok()?.components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            part => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    Some(real)
}
