//! The commands that run in process.
//!
//! Each behaves as lit's own does, or as LLVM's tool of that name. Given by a path, a shell
//! utility is the system's, so any use that the built-in does not know goes to that program. A
//! program that only shares a built-in's name, such as one that the test has built, is run itself.

mod diff;
mod files;
mod llvm;
mod state;
mod text;

use std::path::Path;

use process::Output;

pub use self::llvm::{LLVM_TOOLS, is_llvm_tool};
use self::state::Change;
use crate::{Call, Shell};

/// The names of the built-in commands that [`Shell::external`](crate::Shell::external) can turn
/// off. `cd`, `pushd`, `popd`, `export`, `umask`, `ulimit`, `:` and `!` are always the shell's.
pub const BUILTINS: [&str; 10] = [
    "FileCheck",
    "not",
    "count",
    "split-file",
    "cat",
    "diff",
    "echo",
    "env",
    "mkdir",
    "rm",
];

pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    body: Body,
}

enum Body {
    Tool(fn(&Call<'_>) -> Result<Output, Refusal>),
    /// Changes the shell, so it cannot be part of a pipeline.
    State(fn(&Call<'_>) -> Result<Change, String>),
    Echo,
}

/// Why a built-in did not run.
pub(crate) enum Refusal {
    /// The real program is to run instead.
    UseProgram,
    /// A mistake that ends the script.
    Fatal(String),
}

const fn builtin(name: &'static str, body: Body) -> Builtin {
    Builtin { name, body }
}

static TABLE: [Builtin; 16] = [
    builtin("FileCheck", Body::Tool(llvm::file_check)),
    builtin("count", Body::Tool(llvm::count)),
    builtin("split-file", Body::Tool(llvm::split_file)),
    builtin("cat", Body::Tool(text::cat)),
    builtin("diff", Body::Tool(diff::diff)),
    builtin("echo", Body::Echo),
    builtin("env", Body::Tool(text::env)),
    builtin("mkdir", Body::Tool(files::mkdir)),
    builtin("rm", Body::Tool(files::rm)),
    builtin(":", Body::Tool(|_| Ok(Output::new(0, [], [])))),
    builtin("cd", Body::State(state::cd)),
    builtin("pushd", Body::State(state::pushd)),
    builtin("popd", Body::State(state::popd)),
    builtin("export", Body::State(state::export)),
    builtin("umask", Body::State(state::umask)),
    builtin("ulimit", Body::State(state::ulimit)),
];

pub(crate) fn find(program: &str, shell: &Shell) -> Option<&'static Builtin> {
    let name = base_name(program);
    let found = TABLE.iter().find(|builtin| builtin.name == name);
    found.filter(|_| stands_in_for(program, shell))
}

/// Whether the built-in of a program's name may run in its place.
pub(crate) fn stands_in_for(program: &str, shell: &Shell) -> bool {
    let name = base_name(program);
    if shell.external.iter().any(|tool| tool == name) {
        false
    } else if name == program {
        true
    } else if LLVM_TOOLS.contains(&name) {
        is_llvm_tool(&shell.cwd.join(program))
    } else {
        let folder = Path::new(program).parent().and_then(Path::to_str);
        BUILTINS.contains(&name) && matches!(folder, Some("/bin" | "/usr/bin"))
    }
}

impl Builtin {
    /// `alone` is whether the command is all of its pipeline.
    pub(crate) fn run(&self, call: &Call<'_>, alone: bool) -> Result<(Output, Change), Refusal> {
        let (output, change) = match self.body {
            Body::Tool(tool) => (tool(call)?, Change::None),
            Body::Echo => (text::echo(call, alone)?, Change::None),
            Body::State(_) if !alone => {
                let message = format!("Unsupported: '{}' cannot be part of a pipeline", self.name);
                return Err(Refusal::Fatal(message));
            }
            Body::State(state) => (Output::new(0, [], []), state(call).map_err(Refusal::Fatal)?),
        };
        Ok((output, change))
    }
}

/// A shell utility's arguments, read as `getopt` reads them.
struct Arguments<'a> {
    /// Each option without its dashes, and its value if it takes one.
    options: Vec<(&'a str, &'a str)>,
    operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// In `short`, a colon follows each letter that takes a value.
    fn parse(call: &Call<'a>, short: &str, long: &[&str]) -> Result<Self, String> {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut args = call.args().iter().map(String::as_str);
        let unknown = |option| {
            format!(
                "Unsupported: '{}': option {option} not recognized",
                call.name()
            )
        };
        while let Some(arg) = args.next() {
            let mut letters = match (arg.strip_prefix("--"), arg.strip_prefix('-')) {
                (Some(""), _) => break,
                (Some(name), _) if long.contains(&name) => {
                    options.push((name, ""));
                    continue;
                }
                (Some(_), _) => return Err(unknown(arg)),
                (_, Some(letters)) if !letters.is_empty() => letters,
                _ => {
                    operands.push(arg);
                    continue;
                }
            };
            while !letters.is_empty() {
                let (letter, rest) = letters.split_at_checked(1).ok_or_else(|| unknown(arg))?;
                let known = short.split_once(letter).filter(|_| letter != ":");
                let (_, after) = known.ok_or_else(|| unknown(arg))?;
                let value = match (after.starts_with(':'), rest) {
                    (false, _) => None,
                    (true, "") => Some(args.next().ok_or_else(|| unknown(arg))?),
                    (true, value) => Some(value),
                };
                options.push((letter, value.unwrap_or_default()));
                letters = if value.is_some() { "" } else { rest };
            }
        }
        operands.extend(args);
        Ok(Self { options, operands })
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(name))
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        let found = self.options.iter().rfind(|(option, _)| *option == name);
        found.map(|&(_, value)| value)
    }
}

fn named_by_path(call: &Call<'_>) -> bool {
    call.argv[0] != call.name()
}

/// The answer to arguments that a shell utility's built-in does not take. Unlike lit's, it is
/// one that `not` cannot turn into a pass.
fn refuse(call: &Call<'_>, message: impl Into<String>) -> Refusal {
    match named_by_path(call) {
        true => Refusal::UseProgram,
        false => Refusal::Fatal(message.into()),
    }
}

/// An output with nothing on stdout, which has failed if there are any errors.
fn finished(errors: String) -> Output {
    Output::new(i32::from(!errors.is_empty()), [], errors)
}

/// A program's name, without its folder or `.exe`.
pub(crate) fn base_name(program: &str) -> &str {
    let name = program.rsplit(std::path::is_separator).next();
    let name = name.unwrap_or(program);
    let name_alone = name.strip_suffix(std::env::consts::EXE_SUFFIX);
    name_alone.unwrap_or(name)
}
