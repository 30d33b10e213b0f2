//! Parses test files. Whatever its format, a test is either a [`Script`] of RUN lines or a
//! [`Program`]: named modules to compile, and a pipeline.

mod amber;
mod compose;
mod keywords;
pub mod limits;
mod short;
mod source;
pub mod table;
mod unread;

use std::path::{Path, PathBuf};
use std::time::Duration;

use pipeline::finding::Allowed;
use pipeline::{Origin, ParseError, Pipeline};
use script::{Directives, Features};

pub use compose::{ShortForm, check_lines, flag_word, without_directives};
pub use keywords::LEVELS;
pub use pipeline::shader::{Entry, ShaderStage};
pub use short::Checks;
pub use short::stage_of;
pub use source::{Language, Source};
pub use unread::{OUTPUT_PREFIX, TargetCheck};

#[derive(Debug)]
pub struct Test {
    /// lit's directives.
    pub directives: Directives,
    pub timeout: Option<Duration>,
    pub allow: Vec<Allowed>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Script(Script),
    Program(Program),
}

/// The long form, and any other lit test.
#[derive(Debug)]
pub struct Script {
    /// The RUN, DEFINE and REDEFINE lines, in which a substitution may be looked for.
    pub commands: String,
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub text: String,
    /// The line of the test, from 1, on which `text` starts.
    pub first_line: usize,
}

#[derive(Debug, Default)]
pub struct Program {
    /// The same test in each of its languages. A compiler takes one.
    pub variants: Vec<Variant>,
    /// Files that the sources include.
    pub includes: Vec<Section>,
    pub flags: Vec<Flags>,
    /// The levels of optimisation that `OPT` lines name, in rising order.
    pub levels: Vec<u8>,
    pub target_checks: Vec<TargetCheck>,
    /// Without one, the test only compiles.
    pub pipeline: Option<PipelineSource>,
    /// Each takes the place of `pipeline` for one language.
    pub language_pipelines: Vec<(Language, PipelineSource)>,
    /// The other files that were read to make the test, relative to its folder.
    pub inputs: Vec<PathBuf>,
    /// Why no backend can run the test. Its variants then have no sources.
    pub unsupported: Option<String>,
}

impl Program {
    pub fn pipeline_of(&self, variant: &Variant) -> Option<&PipelineSource> {
        let mut own = self.language_pipelines.iter();
        let own = own.find(|(language, _)| *language == variant.language);
        own.map(|(_, source)| source).or(self.pipeline.as_ref())
    }

    /// `folder` is the one that holds the test's data files.
    pub fn load_pipeline(
        &self,
        variant: &Variant,
        file: &str,
        folder: &Path,
    ) -> Option<Result<Pipeline, ParseError>> {
        Some(match self.pipeline_of(variant)? {
            PipelineSource::Built(pipeline) => Ok((**pipeline).clone()),
            PipelineSource::Yaml(section) => {
                let first_line = section.first_line;
                Pipeline::parse_in(
                    folder,
                    &variant.entries(),
                    &section.text,
                    Origin { file, first_line },
                )
            }
        })
    }

    /// The fault of a shared pipeline that every language has replaced with its own.
    pub fn unused_pipeline(&self) -> Option<TestError> {
        let Some(shared @ PipelineSource::Yaml(section)) = &self.pipeline else {
            return None;
        };
        let mut used = self.variants.iter().flat_map(|it| self.pipeline_of(it));
        let message = "every source has a pipeline of its own, so this one never runs";
        (!used.any(|it| std::ptr::eq(it, shared)))
            .then(|| TestError::new(section.first_line - 1, message))
    }
}

#[derive(Debug)]
pub struct Variant {
    pub language: Language,
    /// The one target that the variant is for. It then overrides one that is for any.
    pub target: Option<String>,
    /// One source that has every entry point, or one for each stage of GLSL, or one for each module of
    /// the pipeline. Each is in
    /// `language` or in SPIR-V assembly.
    pub sources: Vec<Source>,
}

/// All of a [`Variant`] that decides which compilers take it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariantKind {
    pub language: Language,
    pub target: Option<String>,
    pub is_kernel: bool,
}

impl Variant {
    pub fn kind(&self) -> VariantKind {
        VariantKind {
            language: self.language.clone(),
            target: self.target.clone(),
            is_kernel: self.sources.iter().any(Source::is_kernel),
        }
    }

    /// The entry points that its sources name. If there are several sources, a source that names no
    /// entry point gets `main compute`.
    pub fn entries(&self) -> Vec<Entry> {
        let unnamed = self
            .sources
            .iter()
            .filter(|it| it.entries.is_empty() && self.sources.len() > 1);
        let named = self
            .sources
            .iter()
            .flat_map(|it| it.entries.iter().cloned());
        named.chain(unnamed.map(|_| Entry::default())).collect()
    }
}

/// A `FLAGS(GLOB):` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flags {
    pub compilers: String,
    pub words: Vec<String>,
    pub line: usize,
}

#[derive(Debug)]
pub enum PipelineSource {
    /// Left unparsed until the test runs, so that listing a suite is quick.
    Yaml(Section),
    Built(Box<Pipeline>),
}

/// What is wrong with a test. Displays without the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TestError {
    pub line: usize,
    pub message: String,
}

impl TestError {
    pub(crate) fn new(line: usize, message: impl ToString) -> Self {
        Self {
            line,
            message: message.to_string(),
        }
    }
}

impl Test {
    /// The other files that it is made of or that its pipelines read, relative to its folder.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let (mut inputs, sections) = match &self.body {
            Body::Script(script) => (Vec::new(), Vec::from_iter(&script.sections)),
            Body::Program(program) => {
                let own = program.language_pipelines.iter().map(|(_, it)| it);
                let sections = own.chain(&program.pipeline).filter_map(|it| match it {
                    PipelineSource::Yaml(section) => Some(section),
                    PipelineSource::Built(_) => None,
                });
                (program.inputs.clone(), sections.collect())
            }
        };
        let names = sections
            .iter()
            .flat_map(|it| pipeline::data_files(&it.text));
        inputs.extend(names.map(PathBuf::from));
        inputs
    }

    /// Why the test is not to run on a backend with these features, if it is not.
    pub fn exclusion(&self, features: &Features) -> Option<String> {
        let everywhere = match &self.body {
            Body::Program(program) => program.unsupported.clone(),
            Body::Script(_) => None,
        };
        everywhere.or_else(|| self.directives.exclusion(features))
    }

    /// `file` is the name that messages give the test. An Amber script's data files are read from
    /// beside it.
    pub fn parse(text: &str, file: &str) -> Result<Self, TestError> {
        let test = Self::parse_with_slips(text, file)?;
        if let Body::Program(program) = &test.body
            && !amber::is_script(text.trim_start_matches('\u{feff}'), file)
        {
            unread::refuse_slips(text, &program.target_checks)?;
        }
        Ok(test)
    }

    /// Like [`Self::parse`], but passes over misspelt check lines and directives, for a caller that
    /// reports them all.
    pub fn parse_with_slips(text: &str, file: &str) -> Result<Self, TestError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if table::is_table(text) {
            let message = format!(
                "this is a table, so its name must end in `{}`",
                table::SUFFIX
            );
            return Err(TestError::new(1, message));
        }
        let directives =
            Directives::scan(text.as_bytes()).map_err(|e| TestError::new(e.line, e))?;
        let is_script = directives.run_lines().next().is_some();
        // A lit test may hold carriage returns as its input.
        unread::refuse_carriage_returns(text, |line| !is_script || line.contains("RUN:"))?;
        let body = if is_script {
            keywords::refuse_flags(text)?;
            Body::Script(Script::new(text))
        } else if amber::is_script(text, file) {
            Body::Program(amber::parse(text, file)?)
        } else {
            Body::Program(short::parse(text)?)
        };
        // A plain lit test may have a check prefix of that name.
        let is_ours = |keyword: &str| match &body {
            Body::Script(script) => !script.commands.contains(keyword),
            Body::Program(_) => true,
        };
        let lines = |keyword| {
            let all = keywords::lines(text, keyword);
            keywords::limited(keyword, all.filter(move |_| is_ours(keyword)))
        };
        let timeout = lines("TIMEOUT")?.last().map(keywords::timeout);
        let allow = keywords::allow(lines("ALLOW")?)?;
        Ok(Self {
            timeout: timeout.transpose()?,
            allow,
            directives,
            body,
        })
    }
}

impl Script {
    fn new(text: &str) -> Self {
        let commands = text.lines().filter_map(|line| {
            let (_, command) = line.split_once("RUN:").or(line.split_once("DEFINE:"))?;
            Some([command, "\n"])
        });
        Self {
            commands: commands.flatten().collect(),
            // They are split-file's to complain of, if the test calls it.
            sections: sections(text).unwrap_or_default(),
        }
    }
}

/// Whether some line is a comment that starts with `RUN:`, which makes any file a test, unless
/// it is a base that tables extend.
pub fn has_run_line(text: &str) -> bool {
    text.contains("RUN:") && keywords::lines(text, "RUN").next().is_some() && !table::is_table(text)
}

fn sections(text: &str) -> Result<Vec<Section>, TestError> {
    let sections = script::sections(text).map_err(|error| TestError::new(error.line, error))?;
    let owned = sections.into_iter().map(|section| Section {
        name: section.name.into(),
        text: section.text.into(),
        first_line: section.line,
    });
    Ok(owned.collect())
}
