//! The commands that change the shell itself.

use std::path::{Path, PathBuf};

use crate::{Call, Shell};

/// What a built-in does to the shell.
pub(crate) enum Change {
    None,
    Enter(PathBuf),
    Push(PathBuf),
    Pop,
    Export(String, String),
    /// A command for `sh` to run before each later program.
    Setting(String),
}

impl Change {
    pub(crate) fn apply(self, shell: &mut Shell) -> Result<(), String> {
        match self {
            Self::None => {}
            Self::Enter(folder) => shell.cwd = folder,
            Self::Push(folder) => {
                let previous = std::mem::replace(&mut shell.cwd, folder);
                shell.directories.push(previous);
            }
            Self::Pop => {
                shell.cwd = shell
                    .directories
                    .pop()
                    .ok_or("popd: directory stack empty")?
            }
            Self::Export(name, value) => shell.env.set(name, value),
            Self::Setting(command) => shell.settings.push(command),
        }
        Ok(())
    }
}

pub(super) fn cd(call: &Call<'_>) -> Result<Change, String> {
    Ok(Change::Enter(folder(call)?))
}

pub(super) fn pushd(call: &Call<'_>) -> Result<Change, String> {
    Ok(Change::Push(folder(call)?))
}

pub(super) fn popd(call: &Call<'_>) -> Result<Change, String> {
    match call.args() {
        [] => Ok(Change::Pop),
        _ => Err("'popd' does not support arguments".to_owned()),
    }
}

pub(super) fn export(call: &Call<'_>) -> Result<Change, String> {
    Ok(match only_argument(call)?.split_once('=') {
        Some((name, value)) => Change::Export(name.to_owned(), value.to_owned()),
        None => Change::None,
    })
}

pub(super) fn umask(call: &Call<'_>) -> Result<Change, String> {
    let mask = u32::from_str_radix(only_argument(call)?, 8);
    let mask = mask.map_err(|error| format!("Error: 'umask': {error}"))?;
    Ok(Change::Setting(format!("umask {mask:o}")))
}

pub(super) fn ulimit(call: &Call<'_>) -> Result<Change, String> {
    let [option, limit] = call.args() else {
        return Err("'ulimit' requires two arguments".to_owned());
    };
    // lit counts a file's size in bytes, and `sh` in blocks.
    let unit = match option.as_str() {
        "-v" | "-n" | "-s" => 1,
        "-f" => 512,
        _ => return Err(format!("'ulimit' does not support option: {option}")),
    };
    let limit = match limit.parse::<u64>() {
        Ok(limit) => limit.div_ceil(unit).to_string(),
        Err(_) if limit == "unlimited" => limit.clone(),
        Err(error) => return Err(format!("Error: 'ulimit': {error}")),
    };
    Ok(Change::Setting(format!("ulimit -S {option} {limit}")))
}

/// lit finds a missing folder out when it starts the next program, which here may be a built-in.
fn folder(call: &Call<'_>) -> Result<PathBuf, String> {
    let name = only_argument(call)?;
    let folder = match Path::new(name).is_absolute() {
        true => Some(name.into()),
        // `a/..` must outlast `a`.
        false => dunce::canonicalize(call.path(name)).ok(),
    };
    let folder = folder.filter(|folder| folder.is_dir());
    folder.ok_or_else(|| format!("{}: '{name}' is not a directory", call.name()))
}

fn only_argument<'a>(call: &Call<'a>) -> Result<&'a str, String> {
    match call.args() {
        [argument] => Ok(argument),
        _ => Err(format!("'{}' supports only one argument", call.name())),
    }
}
