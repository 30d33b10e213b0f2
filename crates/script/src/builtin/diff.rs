//! lit's `diff`. Differences are always shown in the unified format.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use align::Hunk;
use fancy_regex::Regex;
use process::Output;

use super::{Arguments, Refusal, named_by_path, refuse};
use crate::Call;
use crate::pattern::python_regex;

/// After this long, a difference is shown less tidily.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn diff(call: &Call<'_>) -> Result<Output, Refusal> {
    let arguments = Arguments::parse(call, "wbuI:U:r", &["strip-trailing-cr"]);
    let arguments = arguments.map_err(|error| refuse(call, error))?;
    let &[left, right] = arguments.operands.as_slice() else {
        return Err(refuse(call, "Error: missing or extra operand"));
    };
    if named_by_path(call) && !arguments.options.is_empty() {
        return Err(Refusal::UseProgram);
    }
    let context = arguments.value("U").map_or(Ok(3), str::parse::<u32>);
    let ignored = arguments.value("I").map(|regex| {
        // Python's `$` also matches before a last newline.
        Regex::new(&python_regex(&format!(r"\A(?m:{regex})")))
            .map_err(|error| refuse(call, format!("Error: invalid '-I' argument: {error}")))
    });
    let mut comparison = Comparison {
        call,
        context: context.map_err(|_| refuse(call, "Error: invalid '-U' argument"))? as usize,
        ignored: ignored.transpose()?,
        arguments: &arguments,
        report: Vec::new(),
    };
    let compared = comparison.paths(left, right);
    let differs = !comparison.report.is_empty();
    match compared {
        // The system's `diff` has a format and an exit status of its own.
        _ if named_by_path(call) && (differs || compared.is_err()) => Err(Refusal::UseProgram),
        Ok(()) => Ok(Output::new(i32::from(differs), comparison.report, [])),
        Err(error) => Ok(Output::new(
            1,
            [],
            format!("Error: 'diff' command failed, {error}\n"),
        )),
    }
}

struct Comparison<'a, 'call> {
    call: &'a Call<'call>,
    arguments: &'a Arguments<'a>,
    context: usize,
    ignored: Option<Regex>,
    report: Vec<u8>,
}

impl Comparison<'_, '_> {
    fn paths(&mut self, left: &str, right: &str) -> io::Result<()> {
        let recursive = self.arguments.has(&["r"]);
        let message = match [left, right].map(|name| recursive && self.call.path(name).is_dir()) {
            [false, false] => return self.files(left, right),
            [true, true] => return self.folders(left, right),
            [true, false] => {
                format!("File {left} is a directory while file {right} is a regular file\n")
            }
            [false, true] => {
                format!("File {left} is a regular file while file {right} is a directory\n")
            }
        };
        self.report.extend(message.bytes());
        Ok(())
    }

    fn folders(&mut self, left: &str, right: &str) -> io::Result<()> {
        let list = |folder| -> io::Result<BTreeSet<String>> {
            let entries = self.call.path(folder).read_dir()?;
            entries
                .map(|entry| Ok(entry?.file_name().display().to_string()))
                .collect()
        };
        let (in_left, in_right) = (list(left)?, list(right)?);
        for name in in_left.union(&in_right) {
            match (in_left.contains(name), in_right.contains(name)) {
                (true, true) => {
                    self.paths(&format!("{left}/{name}"), &format!("{right}/{name}"))?
                }
                (only_left, _) => {
                    let folder = if only_left { left } else { right };
                    self.report
                        .extend(format!("Only in {folder}: {name}\n").bytes());
                }
            }
        }
        Ok(())
    }

    fn files(&mut self, left: &str, right: &str) -> io::Result<()> {
        let read = |name| {
            let named = |error| io::Error::other(format!("{error}: '{name}'"));
            self.call.read(name).map_err(named)
        };
        let (old, new) = (read(left)?, read(right)?);
        if old == new {
            return Ok(());
        }
        let (old, new) = match (str::from_utf8(&old), str::from_utf8(&new)) {
            (Ok(old), Ok(new)) => (self.normalize(old).into(), self.normalize(new).into()),
            _ => (old, new),
        };
        self.write_hunks([left, right], [&old, &new])
    }

    fn write_hunks(&mut self, [left, right]: [&str; 2], texts: [&[u8]; 2]) -> io::Result<()> {
        let [old, new] = texts.map(|it| Vec::from_iter(it.split_inclusive(|&byte| byte == b'\n')));
        let deadline = Instant::now() + PATIENCE;
        let hunks = align::hunks(&old, &new, self.context, &|| Instant::now() > deadline);
        if !hunks.is_empty() {
            writeln!(self.report, "--- {left}\n+++ {right}")?;
        }
        for Hunk { ranges, lines } in hunks {
            // POSIX leaves out a length of one, and names an empty range by the line before it.
            let [from, to] = ranges.map(|range| match range.len() {
                0 => format!("{},0", range.start),
                1 => format!("{}", range.end),
                length => format!("{},{length}", range.start + 1),
            });
            writeln!(self.report, "@@ -{from} +{to} @@")?;
            for (mark, line) in lines {
                write!(self.report, "{mark}")?;
                self.report.extend(*line);
                if !line.ends_with(b"\n") {
                    writeln!(self.report, "\n\\ No newline at end of file")?;
                }
            }
        }
        Ok(())
    }

    /// The text without what the options say to ignore.
    fn normalize(&self, text: &str) -> Vec<u8> {
        let mut normal = String::with_capacity(text.len());
        let is_ignored = |line: &str| {
            let matches = |regex: &Regex| regex.is_match(line).unwrap_or(false);
            self.ignored.as_ref().is_some_and(matches)
        };
        for line in text.split_inclusive('\n').filter(|line| !is_ignored(line)) {
            if self.arguments.has(&["w", "b"]) {
                let space = if self.arguments.has(&["w"]) { "" } else { " " };
                normal += &line.split_whitespace().collect::<Vec<_>>().join(space);
                normal.push('\n');
            } else if self.arguments.has(&["strip-trailing-cr"]) {
                normal += &line.replace("\r\n", "\n");
            } else {
                normal += line;
            }
        }
        normal.into_bytes()
    }
}
