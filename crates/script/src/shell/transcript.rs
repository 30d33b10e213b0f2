//! The record of a script's run.

use process::{Exit, Obstacle, Output};

use crate::builtin::base_name;

/// What ran, and how the script ended.
#[derive(Debug)]
pub struct Transcript<Abort> {
    /// Every command that was started, in order.
    pub commands: Vec<Executed>,
    pub end: End<Abort>,
}

/// How a script ended. `command` is an index into [`Transcript::commands`].
#[derive(Debug)]
pub enum End<Abort> {
    Passed,
    /// A RUN line failed. `command` is the first of its pipeline to fail, which is the likely
    /// cause; `status` is lit's, from the last to fail.
    Failed {
        command: usize,
        status: i32,
    },
    /// A limit ended the script: `exit` is `TimedOut`, `Cancelled` or `Flooded`.
    Stopped {
        command: usize,
        exit: Exit,
    },
    /// The [`Host`](crate::Host) ended the script. `not` and `||` have no say in that.
    Aborted {
        command: usize,
        abort: Abort,
    },
    /// The line at `index` in the script cannot be parsed, and nothing ran.
    Syntax {
        index: usize,
        message: String,
    },
}

/// One command that ran.
#[derive(Clone, Debug)]
pub struct Executed {
    /// The index of its line in the script.
    pub index: usize,
    /// That line's number in the test.
    pub line: usize,
    /// Its words as written, with any `env` and `not`.
    pub words: Vec<String>,
    /// The program and its arguments, without `env` and `not`, and with globs expanded.
    pub argv: Vec<String>,
    /// The program's own exit, and the output that no pipe or file took. One that could not be
    /// started has exit code 127 and the reason on stderr.
    pub output: Output,
    /// Whether it ran under `not`.
    pub negated: bool,
    /// The status after `not`: 0 for success, or minus the signal.
    pub status: i32,
    /// If it failed: the files that its output was sent to, as written, and how each starts.
    pub redirected: Vec<(String, Vec<u8>)>,
    /// The name from [`BUILTINS`](crate::BUILTINS), if one of those ran in place of a program.
    pub builtin: Option<&'static str>,
    /// If it failed: what about the machine kept it from working, if anything did. Then the failure
    /// says nothing of the test or of the program.
    pub obstacle: Option<Obstacle>,
}

impl Executed {
    /// Whether it is a FileCheck, built in or not, with or without a version in its name.
    pub fn is_file_check(&self) -> bool {
        (self.argv.first()).is_some_and(|program| base_name(program).starts_with("FileCheck"))
    }
}

impl<Abort> Transcript<Abort> {
    /// The command of the failed line that the machine kept from working, if there is one.
    pub fn obstacle(&self) -> Option<(&Executed, Obstacle)> {
        let End::Failed { command, .. } = self.end else {
            return None;
        };
        let line = self.commands[command].index;
        // What comes before `||` may be missing on purpose, so this starts at the failure.
        let mut of_line = self.commands[command..]
            .iter()
            .filter(|it| it.index == line);
        of_line.find_map(|command| Some((command, command.obstacle?)))
    }

    /// The command that ended the script early, if one did.
    pub fn failure(&self) -> Option<&Executed> {
        match self.end {
            End::Passed | End::Syntax { .. } => None,
            End::Failed { command, .. }
            | End::Stopped { command, .. }
            | End::Aborted { command, .. } => self.commands.get(command),
        }
    }
}
