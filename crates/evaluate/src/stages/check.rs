//! The stage `check`: a source's check lines against its listing.

use compilers::{Compiled, Compiler, Definition, Workspace};
use filecheck::{Options, Status};
use testfile::Source;
use verdict::{Cause, End, Failure, Outcome, Stage};

use super::tool_failed;
use crate::context::Context;

/// How a source's check lines are read for the output of one link.
pub fn options(compiler: &Definition, link: usize) -> Options {
    Options {
        check_prefixes: compiler.check_prefixes(link),
        allow_unused_prefixes: true,
        ..Options::default()
    }
}

/// The listing is that of `outputs`, one after another, which are from one link.
pub(super) fn run(
    context: &Context<'_>,
    (compiler, link): (&Compiler, usize),
    source: &Source,
    outputs: &[&Compiled],
    workspace: &mut Workspace,
    outcome: &mut Outcome,
) {
    let Some(checks) = source.checks.as_ref().filter(|_| outcome.goes_on()) else {
        return;
    };
    let (checks, options) = (&checks.text(), options(&compiler.definition, link));
    if options.check_prefixes.is_empty()
        || filecheck::directives(checks.as_bytes(), &options).is_empty()
    {
        return;
    }
    let place = context.place(source.first_line - 1);
    let listings = outputs
        .iter()
        .map(|output| compiler.listing(output, workspace));
    let listing = match listings.collect::<Result<String, _>>() {
        Ok(listing) => listing,
        Err(error) => {
            return tool_failed(outcome, Stage::Check, error, |text| {
                format!("{place}: {text}")
            });
        }
    };
    let limits = &workspace.limits;
    let checked = filecheck::check_until(
        filecheck::Source::new(context.subject.name, checks),
        filecheck::Source::new("listing", &listing),
        &options,
        &|| limits.reached().is_some(),
    );
    match checked.status {
        Status::Passed => outcome.record_ran(Stage::Check),
        Status::Failed => outcome.fail(Failure::new(Stage::Check, Cause::Mismatch, checked.text())),
        // A malformed check line is the test's fault, which no expectation may absorb.
        Status::Invalid => outcome.end = End::Unresolved(checked.text().into()),
        Status::Interrupted => {
            let message = format!("{place}: matching the check lines timed out");
            outcome.time_out(Failure::new(Stage::Check, Cause::TimedOut, message));
        }
    }
}
