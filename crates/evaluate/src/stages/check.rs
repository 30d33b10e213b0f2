//! The stage `check`: a source's check lines against its listing, and against what it prints.

use compilers::{Compiled, Compiler, Definition, Workspace};
use filecheck::{Options, Status};
use pipeline::Distance;
use testfile::{OUTPUT_PREFIX, Source};
use verdict::attribution::Values;
use verdict::{Cause, End, Failure, Obligation, Outcome, Stage};

use super::tool_failed;
use crate::Executed;
use crate::context::Context;
use crate::observation::digest;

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
    let listing = filecheck::Source::new("listing", &listing);
    hold(
        context,
        (checks, listing),
        &options,
        (Stage::Check, &place),
        outcome,
    );
}

/// The check lines for what is printed, of each of `sources` that has any.
pub(super) fn of_output(sources: &[Source]) -> Vec<String> {
    let texts = sources.iter().flat_map(|it| &it.checks).map(|it| it.text());
    let has_any = |text: &String| {
        text.contains(OUTPUT_PREFIX)
            && !filecheck::directives(text.as_bytes(), &output_options()).is_empty()
    };
    texts.filter(has_any).collect()
}

/// How `CHECK-OUTPUT` lines are read.
pub fn output_options() -> Options {
    Options {
        check_prefixes: vec![OUTPUT_PREFIX.into()],
        allow_empty: true,
        ..Options::default()
    }
}

/// Holds what a job has printed to `checks`, as a part of the stage `compare`.
pub(super) fn run_on_output(
    context: &Context<'_>,
    checks: &[String],
    executed: &mut Executed,
    outcome: &mut Outcome,
) {
    let Some(execution) = executed.execution.clone().filter(|_| !checks.is_empty()) else {
        return;
    };
    let Some(printed) = &execution.printed else {
        let why = "this device cannot give what is printed in a fixed order";
        return outcome.cannot_meet(Obligation::Output, why);
    };
    let (before, place) = (outcome.failures.len(), context.subject.name);
    for checks in checks {
        if outcome.failures.len() == before {
            let output = filecheck::Source::new("output", printed);
            hold(
                context,
                (checks, output),
                &output_options(),
                (Stage::Compare, place),
                outcome,
            );
        }
    }
    outcome.meet(Obligation::Output);
    if outcome.failures.len() > before && executed.values == Values::Right {
        executed.values = Values::Wrong {
            digest: digest(printed),
            distance: Distance::Far,
            is_tied: false,
        };
    }
}

fn hold(
    context: &Context<'_>,
    (checks, input): (&str, filecheck::Source<'_>),
    options: &Options,
    (stage, place): (Stage, &str),
    outcome: &mut Outcome,
) {
    let (checks, limits) = (
        filecheck::Source::new(context.subject.name, checks),
        context.limits(),
    );
    let checked = filecheck::check_until(checks, input, options, &|| limits.reached().is_some());
    match checked.status {
        Status::Passed => outcome.record_ran(stage),
        Status::Failed => outcome.fail(Failure::new(stage, Cause::Mismatch, checked.text())),
        // A malformed check line is the test's fault, which no expectation may absorb.
        Status::Invalid => outcome.end = End::Unresolved(checked.text().into()),
        Status::Interrupted => {
            let message = format!("{place}: matching the check lines timed out");
            outcome.time_out(Failure::new(stage, Cause::TimedOut, message));
        }
    }
}
