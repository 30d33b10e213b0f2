//! What a test's RUN lines do, as far as can be told without running them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use filecheck::{CommandLine, Options};
use plan::Config;
use script::{Directives, Features, RunLine, Substitution, Substitutions};
use slips::{Enabled, is_word_character};
use testfile::{Body, Test};

use crate::finding::{Findings, Kind};
use crate::lit_config::LitConfig;

/// Commands that only prepare.
const IDLE: [&str; 10] = [
    ":",
    "cat",
    "cd",
    "cp",
    "echo",
    "mkdir",
    "rm",
    "split-file",
    "touch",
    "true",
];

#[derive(Default)]
pub(crate) struct ShellTest {
    /// With the substitutions that we know applied, once for each side of `%if`.
    lines: Vec<RunLine>,
    readers: Vec<Reader>,
    is_open: bool,
    /// Whether some command could fail for a reason that the test is about.
    does_work: bool,
}

/// One use of FileCheck.
struct Reader {
    options: Options,
    /// `None` for the test, or for a file that the test makes and that may be a part of it.
    other_file: Option<PathBuf>,
    /// Whether the test needs it to accept the test's own text as it stands.
    is_direct: bool,
}

/// The uses of FileCheck that take their checks from another test.
#[derive(Default)]
pub(crate) struct Borrowed(HashMap<PathBuf, Vec<Options>>);

impl Borrowed {
    pub(crate) fn add(&mut self, test: &ShellTest) {
        for reader in &test.readers {
            if let Some(file) = &reader.other_file {
                let known = self.0.entry(file.clone()).or_default();
                known.push(reader.options.clone());
            }
        }
    }
}

impl ShellTest {
    pub(crate) fn read(
        directives: &Directives,
        path: &Path,
        config: &Config,
        lit: &LitConfig,
    ) -> Self {
        let mut substitutions = Substitutions::new(path, Path::new("/%t"));
        let own = config.substitutions.iter();
        substitutions.extend(own.map(|(name, value)| Substitution::literal(name, value)));
        // Older suites have it.
        substitutions.push(Substitution::literal("%T", "%t"));
        substitutions.recursion_limit = Some(10);
        let written: Vec<_> = directives.run_lines().collect();
        let conditional = written.iter().filter(|line| line.text.contains("%if "));
        let everything: Features = conditional.flat_map(|line| words(&line.text)).collect();
        let mut test = Self::default();
        for features in BTreeSet::from([Features::new(), everything]) {
            // Such as a REDEFINE of something that a lit config defines.
            let lines = directives.expand(&substitutions, &features);
            test.is_open |= lines.is_err();
            test.lines.extend(lines.unwrap_or_default());
        }
        for line in &test.lines.clone() {
            match script::commands(&line.text) {
                Ok(commands) => commands.iter().for_each(|words| test.add(words, path, lit)),
                Err(_) => (test.is_open, test.does_work) = (true, true),
            }
        }
        test.lines.extend(written);
        test
    }

    fn add(&mut self, command: &[String], path: &Path, lit: &LitConfig) {
        self.does_work |= !IDLE.contains(&command[0].as_str());
        let is_file_check = |word: &String| {
            let name = word
                .rsplit('/')
                .next()
                .unwrap_or(word)
                .trim_start_matches('%');
            name.get(..9)
                .is_some_and(|it| it.eq_ignore_ascii_case("filecheck"))
                && !name.contains([' ', '.'])
        };
        let Some(at) = command.iter().position(is_file_check) else {
            // A substitution or a script may run it for the test.
            let hides_it = |word: &String| {
                let is_tool =
                    word.starts_with('%') || word.ends_with(".py") || word.ends_with(".sh");
                let name = word.rsplit('/').next().unwrap_or(word).to_lowercase();
                word.contains("FileCheck ")
                    || is_tool && name.contains("check")
                    || lit.runs_file_check(word)
            };
            self.is_open |= command.iter().any(hides_it);
            return;
        };
        let arguments = &command[at + 1..];
        let line = CommandLine::parse(arguments).ok();
        let Some((file, options)) = line.and_then(|it| Some((it.check_file?, it.options))) else {
            self.is_open = true;
            return;
        };
        let is_unknown = |word: &String| word.contains(['%', '$']);
        self.is_open |=
            command[at].starts_with('%') || options.check_prefixes.iter().any(is_unknown);
        let is_own = Path::new(&file) == path;
        let other_file = (!is_own && Path::new(&file).is_absolute())
            .then(|| dunce::canonicalize(&file).ok())
            .flatten();
        self.readers.push(Reader {
            is_direct: is_own && !command[..at].iter().any(|word| word == "not"),
            other_file: other_file.filter(|other| other != path),
            options,
        });
    }

    pub(crate) fn enabled(
        &self,
        text: &str,
        path: &Path,
        borrowed: &Borrowed,
        findings: &mut Findings,
    ) -> Enabled {
        let mut enabled = Enabled {
            is_open: self.is_open,
            nobody: "no RUN line",
            ..Enabled::default()
        };
        let mut done = Vec::new();
        for reader in self.readers.iter().filter(|it| it.other_file.is_none()) {
            if !done.contains(&&reader.options) {
                enabled.add(text, &reader.options);
                if reader.is_direct {
                    findings.add_malformed_checks(text, &reader.options);
                    done.push(&reader.options);
                }
            }
        }
        let hidden = self.is_open.then(Options::default);
        for options in borrowed.0.get(path).into_iter().flatten().chain(&hidden) {
            enabled.add(text, options);
        }
        enabled.mentioned = self
            .lines
            .iter()
            .flat_map(|line| words(&line.text))
            .collect();
        enabled
    }

    /// Tests that pass whatever their tools do.
    pub(crate) fn lint(&self, test: &Test, findings: &mut Findings) {
        let mut nothing = |line, message| findings.add(line, Kind::ChecksNothing, message);
        let (Some(first), Body::Script(script)) = (self.lines.first(), &test.body) else {
            return;
        };
        if !self.does_work && !self.is_open {
            nothing(first.line, "no RUN line runs anything that could fail");
        }
        for line in &self.lines {
            let forgiven = ["|| true", "|| :", "; true"].map(|end| line.text.ends_with(end));
            if forgiven.contains(&true) && line.text.contains("FileCheck ") {
                nothing(line.line, "this line passes whatever FileCheck finds");
            }
        }
        let has = |word| script.sections.iter().any(|it| it.text.contains(word));
        let expects = has("Results:") || has("Expect") || !has("Buffers:");
        let is_alone =
            |it: &&RunLine| it.text.starts_with("%offloader") && !it.text.contains(['|', '>']);
        if let Some(line) = self.lines.last().filter(is_alone)
            && !expects
            && self.readers.is_empty()
        {
            nothing(
                line.line,
                "the pipeline has no `Results`, and nothing reads what it gives",
            );
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c| !is_word_character(c));
    words.filter(|word| !word.is_empty()).map(String::from)
}
