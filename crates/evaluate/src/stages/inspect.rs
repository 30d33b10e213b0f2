//! The stages that judge a module by itself: `validate` and `capabilities`.

use compilers::{Compiled, Link, Request, Validation, Workspace};
use spirv::{Environment, ModuleKind, capabilities};
use verdict::{Cause, Failure, Obligation, Outcome, Stage};

use super::tool_failed;
use crate::context::Context;

/// What is known of a module before a device gets it. The worst of several is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Validity {
    Valid,
    Unchecked,
    Invalid,
    /// It is truncated, or no module at all. No later stage can use it.
    Damaged,
}

pub(super) struct Inspection<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) link: &'a Link,
    pub(super) module: &'a Compiled,
    /// A RUN line's compile has none.
    pub(super) request: Option<&'a Request<'a>>,
    /// What each message starts with.
    pub(super) place: String,
}

impl Inspection<'_> {
    pub(super) fn run(&self, workspace: &mut Workspace, outcome: &mut Outcome) -> Validity {
        if let Some(damage) = self.module.damage() {
            let name = &self.link.definition.name;
            let message = self.describe(&format!("{name}'s output is unusable: {damage}"));
            outcome.fail(Failure::new(Stage::Validate, Cause::Refused, message).quoting(&damage));
            return Validity::Damaged;
        }
        let validity = self.validate(workspace, outcome);
        if outcome.goes_on() {
            self.capabilities(outcome);
        }
        validity
    }

    fn validate(&self, workspace: &mut Workspace, outcome: &mut Outcome) -> Validity {
        if self.context.settings.no_validate {
            outcome.validation_skipped = Some("`--no-validate` was given".into());
            return Validity::Unchecked;
        }
        let validity = match self.link.validate(self.module, workspace) {
            Ok(Validation::Passed) => {
                outcome.record_ran(Stage::Validate);
                outcome.meet(Obligation::Validation);
                Validity::Valid
            }
            Ok(Validation::NotApplicable) => Validity::Unchecked,
            Ok(Validation::Missing(validator)) => {
                let why = format!("`{validator}` is not on PATH");
                if self.context.owes_validation() && self.link.definition.needs_validator() {
                    let why = format!(
                        "the output is not validated, since {why}; `validate = false` or \
                         `--no-validate` lets it pass without"
                    );
                    outcome.cannot_meet(Obligation::Validation, self.describe(&why));
                }
                outcome.validation_skipped = Some(why);
                Validity::Unchecked
            }
            Err(error) => {
                tool_failed(outcome, Stage::Validate, error, |text| self.describe(text));
                Validity::Invalid
            }
        };
        for (index, name) in self.link.validators().enumerate() {
            if !outcome.goes_on() {
                break;
            }
            let stage = Stage::Validator(name.into());
            match (self.link).run_validator(index, self.module, self.request, workspace) {
                Ok(()) => outcome.record_ran(stage),
                Err(error) => tool_failed(outcome, stage, error, |text| self.describe(text)),
            }
        }
        validity
    }

    fn capabilities(&self, outcome: &mut Outcome) {
        let Some(Ok(module)) = &self.module.spirv else {
            return;
        };
        let own = self.module.environment.parse().ok();
        let own = own.filter(|_| module.kind() == ModuleKind::Shader);
        let report = capabilities::analyse(module, own.unwrap_or_else(|| Environment::of(module)));
        match report.failure(module) {
            Some(message) => {
                let failure =
                    Failure::new(Stage::Capabilities, Cause::Refused, self.describe(&message));
                outcome.fail(failure.quoting(&message));
            }
            None => outcome.record_ran(Stage::Capabilities),
        }
    }

    fn describe(&self, message: &str) -> String {
        format!("{}: {message}", self.place)
    }
}
