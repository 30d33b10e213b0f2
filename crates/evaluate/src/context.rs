//! All that the stages know while they take a test through one backend. None of it changes.

use pipeline::device::Stop;
use pipeline::variation::Variation;
use process::Limits;
use script::Features;
use verdict::Expected;

use crate::poll::Poll;
use crate::{Backend, Settings, Setup, StoredGolden, Subject};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) subject: &'a Subject<'a>,
    pub(crate) setup: &'a Setup,
    pub(crate) settings: &'a Settings,
    pub(crate) backend: &'a Backend,
    pub(crate) features: &'a Features,
    pub(crate) expected: &'a Expected,
    pub(crate) stop: &'a Stop,
    pub(crate) poll: Poll<'a>,
    pub(crate) variation: Option<Variation>,
    /// Ask the device which variations each job can feel.
    pub(crate) lists_variations: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn owes_validation(&self) -> bool {
        !(self.settings.no_validate || self.setup.waives_validation)
            && (self.backend.compiler.as_ref()).is_some_and(|it| it.definition.needs_validator())
    }

    pub(crate) fn golden(&self) -> Option<&'a StoredGolden> {
        let compiler = self.backend.name.compiler.as_ref()?;
        (self.subject.goldens.iter()).find(|golden| golden.compiler == *compiler)
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits {
            deadline: self.stop.deadline,
            cancel: self.stop.cancelled.clone(),
            ..Limits::default()
        }
    }

    /// The command that does what `%offloader` does on this backend.
    pub(crate) fn offloader(&self) -> Vec<String> {
        let mut words = vec![self.settings.program.clone(), "exec".into()];
        if let (Some(device), false) = (&self.backend.name.device, self.backend.is_reference()) {
            words.extend_from_slice(&self.setup.config_arguments);
            words.extend(["--device".into(), device.to_string()]);
        }
        words
    }

    /// `FILE:LINE`.
    pub(crate) fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.subject.name)
    }

    /// A tool's message, with the lines that it gives of a section made lines of the test.
    pub(crate) fn relocate(&self, message: &str, file: &str, first_line: usize) -> String {
        let separator = format!("{file}:");
        let mut pieces = message.split(&separator);
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse::<u32>() {
                Ok(line @ 1..) => {
                    result.extend([&self.place(first_line + line as usize - 1), rest])
                }
                _ => result.extend([&separator, piece]),
            }
        }
        result
    }
}
