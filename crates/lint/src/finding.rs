//! What lint reports.

use std::fmt;

use clap::ValueEnum;
use serde::Serialize;
use slips::{Slip, SlipKind};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub file: String,
    pub line: usize,
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    MisspeltDirective,
    MalformedCheck,
    UnusedPrefix,
    DisabledRun,
    StillRuns,
    DanglingRun,
    UnusedPart,
    UnknownFeature,
    ChecksNothing,
    OneTarget,
    UnmatchedRule,
    MalformedTest,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.to_possible_value()).map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = (&self.file, self.line);
        write!(f, "{file}:{line}: {} [{}]", self.message, self.kind)
    }
}

/// Those of one file.
pub(crate) struct Findings {
    file: String,
    list: Vec<Finding>,
}

impl Findings {
    pub(crate) fn new(file: String) -> Self {
        let list = Vec::new();
        Self { file, list }
    }

    pub(crate) fn add(&mut self, line: usize, kind: Kind, message: impl Into<String>) {
        self.list.push(Finding {
            file: self.file.clone(),
            line,
            kind,
            message: message.into().replace('\n', " "),
        });
    }

    pub(crate) fn add_slips(&mut self, slips: Vec<Slip>) {
        for slip in slips {
            let kind = match slip.kind {
                SlipKind::Misspelt => Kind::MisspeltDirective,
                SlipKind::UnusedPrefix => Kind::UnusedPrefix,
            };
            self.add(slip.line, kind, slip.message);
        }
    }

    /// The check lines that FileCheck itself refuses.
    pub(crate) fn add_malformed_checks(&mut self, text: &str, options: &filecheck::Options) {
        for (line, message) in filecheck::mistakes(text.as_bytes(), options) {
            self.add(line, Kind::MalformedCheck, message);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Without the kinds that the file's `NOLINT:` lines name.
    pub(crate) fn not_allowed_by(mut self, text: &str) -> Vec<Finding> {
        let names = slips::accepted(text);
        let allowed: Vec<_> = names.flat_map(|name| Kind::from_str(name, false)).collect();
        self.list.retain(|finding| !allowed.contains(&finding.kind));
        self.list
    }
}
