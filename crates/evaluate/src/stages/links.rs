//! Takes one module through the links of its compiler. Each output is inspected before the next
//! link gets it.

use std::sync::Arc;

use compilers::{Compiled, Compiler, Link, Request, ToolError, Workspace};
use testfile::Section;
use verdict::{Outcome, Stage};

use super::inspect::{Inspection, Validity};
use super::tool_failed;
use crate::context::Context;
use crate::recent::Key;
use crate::shared::Shared;

pub(super) struct Passage<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) compiler: &'a Compiler,
    /// The request to the first link, without its flags.
    pub(super) request: Request<'a>,
    /// Those of each link. A link that has no entry has none.
    pub(super) flags: &'a [Vec<String>],
    /// The files that the source includes.
    pub(super) includes: &'a [Section],
    /// The line of the test that the module comes from.
    pub(super) line: usize,
    /// `None` if no other compile's output may stand in for one of these.
    pub(super) shared: Option<&'a Shared>,
}

/// What the links have made of one module.
#[derive(Clone, Default)]
pub(super) struct Outputs {
    /// One for each link that has run and written something.
    pub(super) each: Vec<(Arc<Compiled>, Validity)>,
    /// The last link's is among them.
    pub(super) is_whole: bool,
}

impl Outputs {
    /// What devices are to get.
    pub(super) fn last(&self) -> Option<&(Arc<Compiled>, Validity)> {
        self.each.last().filter(|_| self.is_whole)
    }

    /// The output of one link, unless it is damaged.
    pub(super) fn usable(&self, link: usize) -> Option<&Arc<Compiled>> {
        let (module, validity) = self.each.get(link)?;
        (*validity != Validity::Damaged).then_some(module)
    }

    /// The usable outputs of all links but the chain's last.
    pub(super) fn intermediates(&self) -> impl Iterator<Item = &Arc<Compiled>> {
        (0..self.each.len() - usize::from(self.is_whole)).filter_map(|link| self.usable(link))
    }
}

impl Passage<'_> {
    /// Runs the links that have no output in `outputs` yet. The last link's is left uninspected.
    pub(super) fn compile(
        &self,
        outputs: &mut Outputs,
        workspace: &mut Workspace,
        outcome: &mut Outcome,
    ) {
        for (index, link) in self
            .compiler
            .links()
            .iter()
            .enumerate()
            .skip(outputs.each.len())
        {
            // No link is held to what it makes of an invalid module.
            if index > 0 && self.inspect(outputs, workspace, outcome) >= Validity::Invalid
                || !outcome.goes_on()
            {
                return;
            }
            outcome.record_ran(Stage::Compile);
            match self.run(link, &self.request(index, outputs), workspace) {
                Ok(module) => outputs.each.push((module, Validity::Unchecked)),
                Err(error) => {
                    let describe = |message: &str| self.describe(index, message);
                    return outcome
                        .in_link(index, |it| tool_failed(it, Stage::Compile, error, describe));
                }
            }
        }
        outputs.is_whole = true;
    }

    /// The stages that judge the newest of `outputs` by itself.
    pub(super) fn inspect(
        &self,
        outputs: &mut Outputs,
        workspace: &mut Workspace,
        outcome: &mut Outcome,
    ) -> Validity {
        let index = outputs.each.len() - 1;
        let link = &self.compiler.links()[index];
        let mut place = self.context.place(self.line);
        if self.compiler.definition.is_chain() {
            place += &format!(": after {}", link.definition.name);
        }
        let request = self.request(index, outputs);
        let inspection = Inspection {
            context: self.context,
            link,
            module: &outputs.each[index].0,
            // A RUN line's source is no section of ours.
            request: Some(&request).filter(|it| index > 0 || !it.source.text.is_empty()),
            place,
        };
        let validity = outcome.in_link(index, |outcome| inspection.run(workspace, outcome));
        outputs.each[index].1 = validity;
        validity
    }

    fn request<'r>(&'r self, link: usize, outputs: &'r Outputs) -> Request<'r> {
        Request {
            before: link.checked_sub(1).map(|before| &*outputs.each[before].0),
            flags: self.flags.get(link).map_or(&[], Vec::as_slice),
            ..self.request
        }
    }

    fn run(
        &self,
        link: &Link,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Arc<Compiled>, ToolError> {
        // A built-in compiler is quick, and a user's command may do anything.
        let lasts = link.program.is_some() && !link.definition.is_command();
        let Some(shared) = self.shared.filter(|it| lasts || it.is_in_use()) else {
            return link.compile(request, workspace).map(Arc::new);
        };
        let (key, recent) = (
            Key::of(link, request, self.includes),
            &self.context.setup.recent,
        );
        shared.compile(&key, workspace, |workspace| {
            if let Some(known) = recent.get(&key) {
                return Ok(known);
            }
            let module = Arc::new(link.compile(request, workspace)?);
            if lasts && !workspace.is_named_in(&module.bytes) {
                recent.insert(key.clone(), module.clone());
            }
            Ok(module)
        })
    }

    /// A link's complaint, with the lines of the test where it is about the source.
    fn describe(&self, link: usize, message: &str) -> String {
        let (context, source) = (self.context, self.request.source);
        let mut message = message.to_owned();
        if link == 0 {
            message = context.relocate(&message, &source.file_name, source.first_line);
            for include in self.includes {
                message = context.relocate(&message, &include.name, include.first_line);
            }
        }
        match message.starts_with(context.subject.name) {
            true => message,
            false => format!("{}: {message}", context.place(self.line)),
        }
    }
}
