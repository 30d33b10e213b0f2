//! The stage `golden`: a compiler's output against the copy that is stored beside the test.
//!
//! One file holds all that one compiler makes of one test. Where that is several modules, each
//! follows a line of `;--- NAME`.

mod dxil;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use compilers::{Compiled, Compiler, Target, ToolError, Workspace};
use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};
use process::quote_all;
use spirv::Module;

use super::{Attempt, Trace};
use crate::document::shorten;
use crate::outcome::{End, Failure, Stage};

pub(crate) const SUFFIX: &str = ".golden";
const MARKER: &str = ";--- ";

/// What a compiler made of a test that has a golden.
#[derive(Debug)]
pub(crate) struct Golden {
    pub(crate) path: PathBuf,
    pub(crate) standing: Standing,
    parts: Vec<(String, Content)>,
    extent: Extent,
}

/// Whether the output is fit to be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Valid,
    Invalid,
    /// With the reason.
    Unvalidated(String),
}

/// Whether the test got as far as to make every module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Part,
}

#[derive(Debug)]
enum Content {
    SpirV(Box<Module>),
    Dxil(String),
    Text(String),
}

/// The golden of the test at `test`, for one compiler.
fn path_for(test: &Path, compiler: &str) -> PathBuf {
    let mut path = test.as_os_str().to_owned();
    path.push(format!(".{compiler}{SUFFIX}"));
    path.into()
}

/// A file's text, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> io::Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The text without what a checkout or an editor may add.
pub(crate) fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

impl Extent {
    /// Of a test that made `made` of the modules that it asks for.
    pub(super) fn of(made: usize, asked: usize) -> Self {
        if made < asked {
            Self::Part
        } else {
            Self::Whole
        }
    }
}

pub(super) fn run(
    attempt: &Attempt<'_>,
    compiler: &Compiler,
    outputs: &[&Compiled],
    extent: Extent,
    workspace: &mut Workspace,
    trace: &mut Trace,
) {
    let outcome = &mut trace.outcome;
    // What a device lacks is nothing to a compiler's output.
    let can_run = !outputs.is_empty() && matches!(outcome.end, End::Finished | End::Unsupported(_));
    if !can_run || !attempt.suite.config.has_golden(&attempt.found.path) {
        return;
    }
    let parts = outputs.iter().map(|output| {
        let content = Content::of(output, compiler, workspace)?;
        Ok((output.file_name.clone(), content))
    });
    let parts = match parts.collect() {
        Ok(parts) => parts,
        Err(error) => {
            let describe = |text: &str| format!("{}: {text}", attempt.file);
            return outcome.tool_failed(Stage::Golden, error, describe);
        }
    };
    let golden = Golden {
        path: path_for(&attempt.found.path, &compiler.definition.name),
        standing: match &outcome.validation_skipped {
            _ if outcome.failed_at(&Stage::Validate) => Standing::Invalid,
            Some(why) => Standing::Unvalidated(why.clone()),
            None => Standing::Valid,
        },
        parts,
        extent,
    };
    let shown = shorten(&golden.path).display();
    let mut fail = |problem: String| {
        let message = format!("{shown}: {problem}");
        outcome.fail(Failure::new(Stage::Golden, message));
        // A script has executed its modules by now, but this stage comes before those.
        let is_later = |failure: &Failure| matches!(failure.stage, Stage::Execute | Stage::Compare);
        if let Some(first) = outcome.failures.iter().position(is_later) {
            outcome.failures[first..].rotate_right(1);
        }
    };
    let bless = || bless_command(attempt);
    match read(&golden.path) {
        Err(error) => outcome.end = End::Unresolved(format!("cannot read {shown}: {error}")),
        // It has failed at `validate`, and there can be no golden until that is mended.
        Ok(None) if golden.standing == Standing::Invalid => {}
        Ok(None) => fail(format!(
            "there is no such golden; write it with `{}`",
            bless()
        )),
        Ok(Some(stored)) => match golden.difference(&plain(&stored)) {
            Some(difference) => fail(format!(
                "the output has changed; if that is right, accept it with `{}`\n{difference}",
                bless()
            )),
            None => outcome.record_ran(Stage::Golden),
        },
    }
    trace.evidence.golden = Some(Arc::new(golden));
}

fn bless_command(attempt: &Attempt<'_>) -> String {
    let (test, backend) = (attempt.file.clone(), attempt.lane.backend.to_string());
    let words = [
        "crosslit".into(),
        "bless".into(),
        test,
        "--backend".into(),
        backend,
    ];
    let options = attempt.options.arguments.iter();
    let options = options.filter(|word| *word != "--no-validate").cloned();
    quote_all(words.into_iter().chain(options))
}

impl Golden {
    /// How the output differs from a golden's text, if it does.
    pub(crate) fn difference(&self, stored: &str) -> Option<String> {
        let stored = self.split(stored);
        let mut text = String::new();
        for (name, content) in &self.parts {
            let difference = match stored.iter().find(|(own, _)| own == name) {
                Some((_, old)) => content.difference(old),
                None => Some("this module is new\n".into()),
            };
            match difference {
                Some(lines) if self.parts.len() == 1 && stored.len() == 1 => text += &lines,
                Some(lines) => text += &format!("{MARKER}{name}\n{lines}"),
                None => {}
            }
        }
        for (name, _) in &stored {
            if self.extent == Extent::Whole && !self.has(name) {
                text += &format!("{MARKER}{name}\nthis module is gone\n");
            }
        }
        (!text.is_empty()).then_some(text)
    }

    /// The text that is to replace `stored`, with as few lines changed as may be.
    pub(crate) fn text(&self, stored: Option<&str>) -> String {
        let stored = stored.map(|text| self.split(text)).unwrap_or_default();
        let old = |name: &str| Some(stored.iter().find(|(own, _)| *own == name)?.1);
        let mut parts: Vec<_> = (self.parts.iter())
            .map(|(name, content)| (name.as_str(), content.text(old(name))))
            .collect();
        if self.extent == Extent::Part {
            let unreached = stored.iter().filter(|(name, _)| !self.has(name));
            parts.extend(unreached.map(|&(name, text)| (name, text.to_owned())));
        }
        match &parts[..] {
            [(_, text)] if self.extent == Extent::Whole => text.clone(),
            _ => (parts
                .iter()
                .map(|(name, text)| format!("{MARKER}{name}\n{text}")))
            .collect(),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.parts.iter().any(|(own, _)| own == name)
    }

    /// A file that names no module holds the first.
    fn split<'a>(&'a self, stored: &'a str) -> Vec<(&'a str, &'a str)> {
        if !stored.starts_with(MARKER) {
            return vec![(&self.parts[0].0, stored)];
        }
        let (mut parts, mut end) = (Vec::new(), stored.len());
        for (start, _) in stored.rmatch_indices(MARKER) {
            if start == 0 || stored[..start].ends_with('\n') {
                let part = &stored[start + MARKER.len()..end];
                parts.push(part.split_once('\n').unwrap_or((part, "")));
                end = start;
            }
        }
        parts.reverse();
        parts
    }
}

impl Content {
    /// Debug information names the folder of the compile, which is new on each run.
    fn of(
        output: &Compiled,
        compiler: &Compiler,
        workspace: &mut Workspace,
    ) -> Result<Self, ToolError> {
        if let Some(Ok(module)) = &output.spirv {
            let text = String::from_utf8_lossy(&output.bytes);
            if workspace.shorten(&text).len() == text.len() {
                return Ok(Self::SpirV(module.clone().into()));
            }
            let module =
                spirv::golden::read(&workspace.shorten(&spirv::golden::write(module, None)));
            let module = module.map_err(|error| ToolError::Unresolved(error.to_string()))?;
            return Ok(Self::SpirV(module.into()));
        }
        let listing = compiler.listing(output, workspace)?;
        let mut text = plain(&workspace.shorten(&listing));
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(match compiler.definition.target {
            Target::Dxil => Self::Dxil(text),
            _ => Self::Text(text),
        })
    }

    fn text(&self, old: Option<&str>) -> String {
        match (self, old) {
            (_, Some(old)) if self.difference(old).is_none() => old.to_owned(),
            (Self::SpirV(module), _) => spirv::golden::write(module, old),
            (Self::Dxil(listing), _) => dxil::normalise(listing, old.unwrap_or_default()),
            (Self::Text(text), _) => text.clone(),
        }
    }

    fn difference(&self, old: &str) -> Option<String> {
        match self {
            Self::SpirV(new) => match spirv::golden::read(old) {
                Ok(old) => spirv::diff::diff(&old, new).map(|difference| difference.to_string()),
                Err(error) => Some(format!("the golden does not assemble: line {error}\n")),
            },
            Self::Dxil(listing) => changed_lines(old, &dxil::normalise(listing, old)),
            Self::Text(new) => changed_lines(old, new),
        }
    }
}

/// A unified diff, unless the texts are equal.
pub(crate) fn changed_lines(old: &str, new: &str) -> Option<String> {
    (old != new).then(|| {
        let input = InternedInput::new(old, new);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let printer = BasicLineDiffPrinter(&input.interner);
        (diff.unified_diff(&printer, UnifiedDiffConfig::default(), &input)).to_string()
    })
}
