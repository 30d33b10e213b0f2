//! One command of a pipeline, made ready to run: `env` and `not` peeled off, globs expanded and
//! files opened.

use std::cell::Cell;

use process::{Environment, Exit};

use super::Shell;
use super::call::{CANNOT_RUN, Call};
use super::redirect::Streams;
use super::syntax::{Simple, Word};
use crate::builtin::base_name;
use crate::{builtin, split_readfile};

/// The status that shells give a file which they cannot execute.
const NOT_EXECUTABLE: i32 = 126;

pub(super) struct Stage {
    pub(super) argv: Vec<String>,
    pub(super) streams: Streams,
    env: Environment,
    /// Outermost first.
    negations: Vec<Negation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Negation {
    /// `!`, and a bare `not` beside another: any failure becomes success.
    Bang,
    /// `not`: a crash stays a failure. So does a status which says that some program did not
    /// start, as when the loader misses a library.
    Not,
    /// `not --crash`: only a crash is success.
    Crash,
}

impl Stage {
    pub(super) fn prepare(simple: &Simple, shell: &Shell) -> Result<Self, String> {
        let mut env = shell.env.clone();
        let mut negations = Vec::new();
        let mut bare = true;
        let mut words = simple.words.clone();
        for word in &mut words {
            read_files(&mut word.text, shell)?;
        }
        let mut rest = words.as_slice();
        while let [first, after @ ..] = rest {
            let name = base_name(&first.text);
            rest = match (name, after) {
                ("env" | "not", _) if !builtin::stands_in_for(&first.text, shell) => break,
                ("env", _) => match assign(after, &mut env) {
                    // With no command, the built-in prints the variables.
                    Some([]) => {
                        rest = &rest[..1];
                        break;
                    }
                    Some(command) => command,
                    None => break,
                },
                ("not", [flag, after @ ..]) if flag.text == "--crash" => {
                    negations.push(Negation::Crash);
                    bare = false;
                    env.set("LLVM_DISABLE_CRASH_REPORT", "1");
                    env.set("LLVM_DISABLE_SYMBOLIZATION", "1");
                    after
                }
                ("not", _) => {
                    negations.push(Negation::Not);
                    bare &= first.text == name;
                    after
                }
                ("!", _) => {
                    negations.push(Negation::Bang);
                    after
                }
                _ => break,
            };
        }
        if rest.is_empty() {
            return Err("Error: 'not' requires a subcommand".to_owned());
        }
        if bare && negations.len() > 1 {
            negations.fill(Negation::Bang);
        }
        Ok(Self {
            argv: rest.iter().flat_map(|w| w.expand(&shell.cwd)).collect(),
            streams: Streams::open(&simple.redirects, &shell.cwd)?,
            env,
            negations,
        })
    }

    pub(super) fn call<'a>(&'a self, shell: &'a Shell, line: usize, stdin: &'a [u8]) -> Call<'a> {
        Call {
            argv: &self.argv,
            cwd: &shell.cwd,
            env: &self.env,
            stdin: Cell::new(stdin),
            limits: &shell.limits,
            line,
            negated: self.is_negated(),
            merged: self.streams.merged(),
            shell,
        }
    }

    pub(super) fn is_file_check(&self) -> bool {
        base_name(&self.argv[0]) == "FileCheck" && !self.is_negated()
    }

    pub(super) fn is_negated(&self) -> bool {
        self.negations.len() % 2 == 1
    }

    /// The command's status, given its program's exit.
    pub(super) fn status(&self, exit: Exit) -> i32 {
        let status = exit.status();
        if exit.is_limit() {
            return status;
        }
        self.negations.iter().rfold(status, |status, negation| {
            i32::from(match negation {
                Negation::Bang => status == 0,
                Negation::Not => status <= 0 || matches!(status, NOT_EXECUTABLE | CANNOT_RUN),
                Negation::Crash => status >= 0,
            })
        })
    }
}

/// Applies `env`'s arguments, and gives the words after them; `None` if only the real `env`
/// knows one of its options.
fn assign<'a>(mut words: &'a [Word], env: &mut Environment) -> Option<&'a [Word]> {
    let mut changed = env.clone();
    while let [first, after @ ..] = words {
        words = match (first.text.as_str(), first.text.split_once('='), after) {
            ("-i", ..) => {
                changed = Environment::empty();
                after
            }
            ("-u", _, [name, after @ ..]) => {
                changed.remove(&name.text);
                after
            }
            (option, ..) if option.starts_with('-') => return None,
            (_, Some((name, value)), _) => {
                changed.set(name, value);
                after
            }
            (_, None, _) => break,
        };
    }
    *env = changed;
    Some(words)
}

/// Replaces each `%{readfile:FILE}` with that file's text, which an earlier command may write.
fn read_files(text: &mut String, shell: &Shell) -> Result<(), String> {
    let mut done = String::new();
    while let Some((before, name, after)) = split_readfile(text) {
        let bytes = super::call::read(&shell.cwd.join(name), &shell.limits)
            .map_err(|error| format!("cannot read '{name}' for %{{readfile}}: {error}"))?;
        done = done + before + &String::from_utf8_lossy(&bytes);
        *text = after.to_owned();
    }
    text.insert_str(0, &done);
    Ok(())
}
