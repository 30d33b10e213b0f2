//! Why a program failed through no fault of its own, or of its input.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use memchr::memmem;

use crate::{Exit, Output, platform};

/// A disk with less room than this counts as full. A tool may have removed what it half wrote.
const LEAST_ROOM: usize = 64 << 10;

/// Something about the machine that keeps a program from doing its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// The program, a library of it, or a program that it runs is missing or cannot be executed.
    CannotStart,
    /// The disk is full, or a quota or a limit on the size of files is reached.
    CannotWrite,
}

/// What loaders, shells and the C library print. A pipeline's or a script's exit status may be that
/// of a later command, so these are all that is left of the cause.
const COMPLAINTS: [(&str, Obstacle); 9] = [
    (
        ": error while loading shared libraries: ",
        Obstacle::CannotStart,
    ),
    (": symbol lookup error: ", Obstacle::CannotStart),
    ("' not found (required by ", Obstacle::CannotStart),
    (": Library not loaded: ", Obstacle::CannotStart),
    (": command not found\n", Obstacle::CannotStart),
    (": bad interpreter: ", Obstacle::CannotStart),
    ("No space left on device", Obstacle::CannotWrite),
    ("Disk quota exceeded", Obstacle::CannotWrite),
    (
        "There is not enough space on the disk",
        Obstacle::CannotWrite,
    ),
];

impl Obstacle {
    /// What a program's exit alone shows.
    pub fn of_exit(exit: Exit) -> Option<Self> {
        // Windows' statuses for a bad image, a missing library, and a missing entry point.
        const NOT_LOADED: [u32; 3] = [0xC000_007B, 0xC000_0135, 0xC000_0139];
        const SIGXFSZ: i32 = 25;
        match exit {
            Exit::Code(126 | 127) => Some(Self::CannotStart),
            Exit::Code(code) if NOT_LOADED.contains(&(code as u32)) => Some(Self::CannotStart),
            Exit::Signal(SIGXFSZ) => Some(Self::CannotWrite),
            _ => None,
        }
    }

    /// What kept a program from working, if anything did. Ask only of one that has failed.
    pub fn of(output: &Output) -> Option<Self> {
        let complaint = || Self::in_complaint(&output.stderr).filter(|_| !output.exit.is_limit());
        Self::of_exit(output.exit).or_else(complaint)
    }

    /// What the system has complained of, in a program's standard error.
    pub fn in_complaint(printed: &[u8]) -> Option<Self> {
        let mut known = COMPLAINTS.iter();
        let known = known.find(|(text, _)| memmem::find(printed, text.as_bytes()).is_some());
        let mut lines = printed.split(|&byte| byte == b'\n');
        let by_shell = || lines.any(is_missing_command).then_some(Self::CannotStart);
        known.map(|&(_, obstacle)| obstacle).or_else(by_shell)
    }

    pub fn of_error(error: &io::Error) -> Option<Self> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
            .then_some(Self::CannotWrite)
    }

    /// Whether the disk of `folder` is full now. Many tools do not check their writes.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        if platform::room(folder).is_some_and(|room| room >= LEAST_ROOM as u64) {
            return None;
        }
        // Root has a reserve, and some file systems state no size.
        let trial = tempfile::tempfile_in(folder).and_then(|mut it| it.write_all(&[1; LEAST_ROOM]));
        Self::of_error(&trial.err()?)
    }
}

/// `sh: 1: tool: not found`, as dash and BusyBox have it.
fn is_missing_command(line: &[u8]) -> bool {
    let parts = str::from_utf8(line).map(|line| Vec::from_iter(line.split(": ")));
    let is_number = |text: &str| text.trim_start_matches("line ").parse::<u32>().is_ok();
    matches!(parts.as_deref(), Ok([_, number, _, "not found"]) if is_number(number))
}

/// Reads as the end of a sentence that starts with the program's name.
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CannotStart => "could not start, or lacks a program or library that it needs",
            Self::CannotWrite => "could not write its files; is the disk full?",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Obstacle::{CannotStart, CannotWrite};
    use super::*;

    #[test]
    fn the_machines_faults_are_told_from_a_compilers() {
        for (code, stderr, obstacle) in [
            (127, "", Some(CannotStart)),
            (126, "", Some(CannotStart)),
            (
                1,
                "sh: 1: optimiser: not found\nempty input",
                Some(CannotStart),
            ),
            (
                1,
                "w.sh: line 2: cc: command not found\n",
                Some(CannotStart),
            ),
            (
                1,
                "cc: error while loading shared libraries: a.so",
                Some(CannotStart),
            ),
            (
                1,
                "error: IO failure: No space left on device",
                Some(CannotWrite),
            ),
            (1, "a.hlsl:1:2: error: 'x.h': not found\n", None),
            (2, "ERROR: 0:1: 'main' : not found\n", None),
            (1, "error: library function not found\n", None),
        ] {
            let output = Output::new(code, "", stderr);
            assert_eq!(Obstacle::of(&output), obstacle, "{stderr}");
        }
        assert_eq!(Obstacle::in_folder(&std::env::temp_dir()), None);
    }
}
