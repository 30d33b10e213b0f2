//! The Python process that evaluates a run's configs. `python/discover.py` is its side.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Arguments, Error};

/// In the order in which they can be imported. A script follows them.
const MODULES: [(&str, &str); 3] = [
    ("standin", include_str!("../../python/standin.py")),
    ("objects", include_str!("../../python/objects.py")),
    ("formats", include_str!("../../python/formats.py")),
];
const DISCOVER: [&str; 2] = ["discover", include_str!("../../python/discover.py")];
const EXECUTE: [&str; 2] = ["execute", include_str!("../../python/execute.py")];

/// Runs each name and source that follow it.
const BOOTSTRAP: &str = "\
import sys
sys.path[:] = filter(None, sys.path)
modules, sys.argv = sys.argv[1:], ['lit']
for name, source in zip(modules[::2], modules[1::2]):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, f'<{name}>', 'exec'), vars(module))
";

/// Sets the answer apart from what configs print.
pub(crate) const MARKER: &str = "\0crosslit:";

fn arguments_for(script: [&'static str; 2]) -> impl Iterator<Item = &'static str> {
    let modules = MODULES
        .into_iter()
        .flat_map(|(name, source)| [name, source]);
    ["-c", BOOTSTRAP].into_iter().chain(modules).chain(script)
}

/// The command that runs `python/execute.py`.
pub(crate) fn executor<'a>(interpreter: &Path) -> process::Command<'a> {
    process::Command::new(interpreter).args(arguments_for(EXECUTE))
}

/// Python, after it has answered. Dropping this lets it exit and run the configs' clean-up.
pub(super) struct Python(Child);

impl Python {
    pub(super) fn evaluate<T: DeserializeOwned>(arguments: &Arguments) -> Result<(T, Self), Error> {
        let launcher = Launcher::find(arguments)?;
        let interpreter = match &launcher {
            Some(launcher) => launcher.interpreter.clone(),
            None => vec!["python3".into()],
        };
        let failed = |cause| Error::Python {
            program: interpreter[0].display().to_string(),
            cause,
        };
        process::Warden::wake();
        let child = Command::new(&interpreter[0])
            .args(&interpreter[1..])
            .args(arguments_for(DISCOVER))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut python = Self(child.map_err(failed)?);
        let request = request(arguments, launcher.as_ref()).map_err(failed)?;
        let answer = python.ask(&request).map_err(failed)?.ok_or(Error::Config)?;
        Ok((
            serde_json::from_slice(&answer).map_err(Error::Value)?,
            python,
        ))
    }

    /// `None` if Python ended first, having said why.
    fn ask(&mut self, request: &serde_json::Value) -> io::Result<Option<Vec<u8>>> {
        let (Some(stdin), Some(stdout)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Ok(None);
        };
        stdin.write_all(format!("{request}\n").as_bytes())?;
        for line in BufReader::new(stdout).split(b'\n') {
            let line = line?;
            let marker = line
                .windows(MARKER.len())
                .position(|w| w == MARKER.as_bytes());
            if let Some(at) = marker {
                io::stdout().write_all(&line[..at])?;
                return Ok(Some(line[at + MARKER.len()..].to_vec()));
            }
            io::stdout().write_all(&[&line[..], b"\n"].concat())?;
        }
        Ok(None)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // This closes its stdin first.
        let _ = self.0.wait();
    }
}

fn request(arguments: &Arguments, launcher: Option<&Launcher>) -> io::Result<serde_json::Value> {
    let param = |text: &String| {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        (name.to_owned(), value.into())
    };
    let path = arguments
        .path
        .iter()
        .map(|folder| Ok(std::path::absolute(folder)?.display().to_string()));
    Ok(json!({
        "marker": MARKER,
        "launcher": launcher.map(|launcher| launcher.script.display().to_string()),
        "paths": arguments.paths,
        "params": arguments.params.iter().map(param).collect::<serde_json::Map<_, _>>(),
        "path": path.collect::<io::Result<Vec<_>>>()?,
        "config_prefix": arguments.config_prefix,
        "diagnostic_level": arguments.display.diagnostic_level,
        "no_execute": arguments.no_execute,
        "gtest_sharding": !arguments.no_gtest_sharding,
        "debug": arguments.debug,
        "retries": arguments.max_retries_per_test,
    }))
}

/// The user's own lit script. It knows which Python and which `lit` package the configs expect.
struct Launcher {
    script: PathBuf,
    interpreter: Vec<OsString>,
}

impl Launcher {
    /// The one given; else the `bin/llvm-lit` of a build tree that holds the tests; else the
    /// first on `PATH`.
    fn find(arguments: &Arguments) -> Result<Option<Self>, Error> {
        if let Some(script) = &arguments.lit {
            return Self::read(script.clone())
                .map(Some)
                .ok_or_else(|| Error::Launcher(script.clone()));
        }
        let tests = std::path::absolute(&arguments.paths[0]).unwrap_or_default();
        let is_built = |folder: &&Path| folder.join("CMakeCache.txt").exists();
        let built = tests
            .ancestors()
            .find(is_built)
            .map(|tree| tree.join("bin/llvm-lit"));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path);
        let installed =
            folders.flat_map(|folder| ["lit", "llvm-lit"].map(|name| folder.join(name)));
        Ok(built.into_iter().chain(installed).find_map(Self::read))
    }

    fn read(script: PathBuf) -> Option<Self> {
        let mut start = Vec::new();
        File::open(&script)
            .ok()?
            .take(4096)
            .read_to_end(&mut start)
            .ok()?;
        let start = String::from_utf8_lossy(&start);
        let command = start.lines().next()?.strip_prefix("#!")?;
        let interpreter = command.split_whitespace().map(OsString::from).collect();
        command.contains("python").then_some(Self {
            script,
            interpreter,
        })
    }
}
