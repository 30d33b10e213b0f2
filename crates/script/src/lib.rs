//! lit's directives, substitutions and shell.
//!
//! A test goes through three steps: [`Directives::scan`] reads it, [`Directives::expand`] gives
//! its commands, and [`Shell::run`] runs them.
//!
//! ```
//! use std::path::Path;
//! use crosslit_script::{Directives, End, Features, NoHost, Shell, Substitution, Substitutions};
//!
//! let text = "// REQUIRES: fast && !slow\n// RUN: echo %greeting | count 1\n";
//! let directives = Directives::scan(text.as_bytes())?;
//! let features = Features::from(["fast".to_owned()]);
//! assert_eq!(directives.exclusion(&features), None);
//!
//! let mut substitutions = Substitutions::new(Path::new("/tests/a.test"), Path::new("/out/a.test"));
//! substitutions.push(Substitution::literal("%greeting", "hello"));
//! let lines = directives.expand(&substitutions, &features)?;
//! assert_eq!((lines[0].line, lines[0].text.as_str()), (2, "echo hello | count 1"));
//!
//! let transcript = Shell::new(".").run(&lines, &mut NoHost);
//! assert!(matches!(transcript.end, End::Passed));
//! # Ok::<(), crosslit_script::DirectiveError>(())
//! ```
//!
//! | Need | Use |
//! |---|---|
//! | `REQUIRES`, `UNSUPPORTED`, `XFAIL` | [`Directives::exclusion`], [`Directives::expected_failure`], [`Condition`] |
//! | A built-in of your own, or to run a program yourself | [`Host`], [`Call`] |
//! | Which line and command failed | [`Transcript::failure`] |
//! | Whether the machine is at fault | [`Transcript::obstacle`] |
//! | split-file's sections, without files | [`sections`] |
//!
//! The commands in [`BUILTINS`] run on the caller's thread.

mod builtin;
mod condition;
mod directives;
mod pattern;
mod sections;
mod shell;
mod substitute;

pub use builtin::{BUILTINS, LLVM_TOOLS, is_llvm_tool};
pub use condition::{Condition, ConditionError, Features};
pub use directives::{DirectiveError, Directives, RunLine};
pub use pattern::{PatternError, Substitution};
pub use sections::{Section, SectionError, sections};
pub use shell::{CANNOT_RUN, Call, End, Executed, Host, NoHost, Shell, Transcript, commands};
pub use substitute::{Substitutions, split_readfile};

/// The most directives of a test, and the most sections.
const COUNT_LIMIT: usize = 100_000;
/// The bytes of a test's REQUIRES, UNSUPPORTED and XFAIL lines together.
const CONDITION_BYTES: usize = 1 << 20;
/// How deep parentheses, `!` and `%if` may nest.
const NESTING_LIMIT: usize = 100;
