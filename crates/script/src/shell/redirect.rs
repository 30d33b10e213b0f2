//! Where a command's streams go, after its redirections.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use process::{Output, Sink};

use super::syntax::{Redirect, Word};

/// How much of a redirected file a failure keeps: one byte more than lit shows.
const EXCERPT: u64 = 1025;

pub(super) struct Streams {
    pub(super) stdin: Option<PathBuf>,
    stdout: Target,
    stderr: Target,
    files: Vec<OutputFile>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Stdout,
    Stderr,
    /// An index into [`Streams::files`].
    File(usize),
}

struct OutputFile {
    name: String,
    path: PathBuf,
    file: File,
}

impl Streams {
    /// Applies the redirections from left to right, and creates their files.
    pub(super) fn open(redirects: &[(Redirect, Word)], cwd: &Path) -> Result<Self, String> {
        let mut streams = Self {
            stdin: None,
            stdout: Target::Stdout,
            stderr: Target::Stderr,
            files: Vec::new(),
        };
        for (redirect, word) in redirects {
            let [name] = <[String; 1]>::try_from(word.expand(cwd))
                .map_err(|_| "Unsupported: glob in redirect expanded to multiple files")?;
            match (redirect.descriptor, redirect.operator, name.as_str()) {
                (None | Some(0), "<", _) => streams.stdin = Some(cwd.join(name)),
                (Some(2), ">&", "1") => streams.stderr = streams.stdout,
                (None | Some(1), ">&", "2") => streams.stdout = streams.stderr,
                (Some(2), ">&", "2") | (None | Some(1), ">&", "1") => {}
                (None, ">&" | "&>", _) => {
                    streams.stdout = streams.create(name, ">", cwd)?;
                    streams.stderr = streams.stdout;
                }
                (None | Some(1), operator @ (">" | ">>"), _) => {
                    streams.stdout = streams.create(name, operator, cwd)?;
                }
                (Some(2), operator @ (">" | ">>"), _) => {
                    streams.stderr = streams.create(name, operator, cwd)?;
                }
                (descriptor, operator, _) => {
                    let descriptor = descriptor.map(|d| d.to_string()).unwrap_or_default();
                    return Err(format!(
                        "Unsupported redirect: {descriptor}{operator}{name}"
                    ));
                }
            }
        }
        Ok(streams)
    }

    fn create(&mut self, name: String, operator: &str, cwd: &Path) -> Result<Target, String> {
        match name.as_str() {
            "/dev/stdout" => return Ok(self.stdout),
            "/dev/stderr" => return Ok(self.stderr),
            _ => {}
        }
        let is_null = cfg!(windows) && name == "/dev/null";
        let path = cwd.join(if is_null { r"\\.\NUL" } else { &name });
        let append = operator == ">>";
        let mut options = File::options();
        options
            .create(true)
            .write(true)
            .append(append)
            .truncate(!append);
        let file = options.open(&path);
        let file = file.map_err(|error| format!("cannot write '{name}': {error}"))?;
        self.files.push(OutputFile { name, path, file });
        Ok(Target::File(self.files.len() - 1))
    }

    pub(super) fn merged(&self) -> bool {
        self.stdout == self.stderr
    }

    /// The sinks for a program's stdout and stderr. `onward` is for what no redirection takes.
    pub(super) fn sinks<'a>(&'a self, onward: Sink<'a>) -> [Sink<'a>; 2] {
        [self.stdout, self.stderr].map(|target| match target {
            Target::Stdout => onward,
            Target::Stderr => Sink::Stderr,
            Target::File(index) => Sink::File(&self.files[index].file),
        })
    }

    /// Sends the output of a command that ran in process to where a program's would have gone.
    pub(super) fn deliver(&self, output: &mut Output) -> io::Result<()> {
        let streams = [&mut output.stdout, &mut output.stderr].map(std::mem::take);
        for (sink, mut bytes) in self.sinks(Sink::Stdout).into_iter().zip(streams) {
            match sink {
                Sink::Stdout if output.stdout.is_empty() => output.stdout = bytes,
                Sink::Stdout | Sink::Pipe => output.stdout.append(&mut bytes),
                Sink::Stderr => output.stderr.append(&mut bytes),
                Sink::File(mut file) => file.write_all(&bytes)?,
            }
        }
        Ok(())
    }

    /// The name and the start of each ordinary file that was written.
    pub(super) fn excerpts(&self) -> Vec<(String, Vec<u8>)> {
        let excerpt = |output: &OutputFile| {
            let mut start = Vec::new();
            let file = File::open(&output.path).ok()?;
            file.take(EXCERPT).read_to_end(&mut start).ok()?;
            Some((output.name.clone(), start))
        };
        let ordinary = self.files.iter().filter(|output| output.path.is_file());
        ordinary.filter_map(excerpt).collect()
    }
}
