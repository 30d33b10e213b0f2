//! The stage `golden`: a compiler's output against the copy that is stored for the test.
//!
//! One file holds all that one compiler makes of one test. Where that is several modules, each
//! follows a line of `;--- NAME`.

mod dxil;

use align::Stop;
use compilers::{Compiled, Compiler, Target, ToolError, Workspace};
use process::Exit;
use spirv::Module;
use verdict::{Cause, End, Failure, Obligation, Outcome, Stage};

use super::tool_failed;
use crate::StoredGolden;
use crate::context::Context;

const MARKER: &str = ";--- ";

/// What a compiler made of a test that has a golden.
#[derive(Debug)]
pub struct Golden {
    parts: Vec<(String, Content)>,
    extent: Extent,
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

/// The text without what a checkout or an editor may add.
pub fn plain(text: &str) -> String {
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

/// What the compiler made, if the test has a golden for it.
pub(super) fn run(
    context: &Context<'_>,
    compiler: &Compiler,
    outputs: &[&Compiled],
    extent: Extent,
    workspace: &mut Workspace,
    outcome: &mut Outcome,
) -> Option<Golden> {
    // What a device lacks is nothing to a compiler's output.
    let can_run = !outputs.is_empty() && matches!(outcome.end, End::Finished | End::Unsupported(_));
    let StoredGolden {
        name, text, bless, ..
    } = context.golden().filter(|_| can_run)?;
    let parts = outputs.iter().map(|output| {
        let content = Content::of(output, compiler, workspace)?;
        Ok((output.file_name.clone(), content))
    });
    let describe = |text: &str| format!("{}: {text}", context.subject.name);
    let parts = parts.collect::<Result<_, _>>();
    let parts = parts.map_err(|error| tool_failed(outcome, Stage::Golden, error, describe));
    let golden = Golden {
        parts: parts.ok()?,
        extent,
    };
    let mut fail = |cause, problem: String| {
        outcome.fail(Failure::new(
            Stage::Golden,
            cause,
            format!("{name}: {problem}"),
        ));
        // A script has executed its modules by now, but this stage comes before those.
        if let Some(first) = (outcome.failures.iter()).position(|it| it.stage.is_of_execution()) {
            outcome.failures[first..].rotate_right(1);
        }
    };
    let stop = || workspace.limits.reached().is_some();
    let compare = |stored: &String| golden.difference_until(&plain(stored), &stop);
    match text {
        Err(error) => outcome.end = End::Unresolved(format!("cannot read {name}: {error}")),
        Ok(None) => fail(
            Cause::MissingGolden,
            format!("there is no such golden; write it with `{bless}`"),
        ),
        Ok(Some(stored)) => match compare(stored) {
            // A difference that was found in haste may be none.
            Some(_) if stop() => {
                let error = ToolError::from_exit(
                    "the comparison with the golden",
                    workspace.limits.reached().unwrap_or(Exit::TimedOut),
                    &[],
                    None,
                );
                tool_failed(outcome, Stage::Golden, error, describe);
                return None;
            }
            Some(difference) => fail(
                Cause::Mismatch,
                format!(
                    "the output has changed; if that is right, accept it with `{bless}`\n{difference}"
                ),
            ),
            None => outcome.record_ran(Stage::Golden),
        },
    }
    outcome.meet(Obligation::Golden);
    Some(golden)
}

impl Golden {
    /// How the output differs from a golden's text, if it does.
    pub fn difference(&self, stored: &str) -> Option<String> {
        self.difference_until(stored, &|| false)
    }

    fn difference_until(&self, stored: &str, stop: Stop<'_>) -> Option<String> {
        let stored = self.split(stored);
        let mut text = String::new();
        for (name, content) in &self.parts {
            let difference = match stored.iter().find(|(own, _)| own == name) {
                Some((_, old)) => content.difference(old, stop),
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
    pub fn text(&self, stored: Option<&str>) -> String {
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

    /// Each module's name and text in a golden. A golden with no names is all the first module's.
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
            (_, Some(old)) if self.difference(old, &|| false).is_none() => old.to_owned(),
            (Self::SpirV(module), _) => spirv::golden::write(module, old),
            (Self::Dxil(listing), _) => {
                dxil::normalise(listing, old.unwrap_or_default(), &|| false)
            }
            (Self::Text(text), _) => text.clone(),
        }
    }

    fn difference(&self, old: &str, stop: Stop<'_>) -> Option<String> {
        let changed_lines = |new: &str| (old != new).then(|| align::unified(old, new, stop));
        match self {
            Self::SpirV(new) => match spirv::golden::read(old) {
                Ok(old) => spirv::diff::diff_until(&old, new, stop)
                    .map(|difference| difference.to_string()),
                Err(error) => Some(format!("the golden does not assemble: line {error}\n")),
            },
            Self::Dxil(listing) => changed_lines(&dxil::normalise(listing, old, stop)),
            Self::Text(new) => changed_lines(new),
        }
    }
}
