//! Gives a pipeline the values on which the most independent compilers agree.

use std::collections::HashSet;

use evaluate::{Backend, Observation};
use pipeline::Yaml;
use pipeline::device::Execution;

use crate::probe::Probed;
use crate::{Error, Workshop};

/// What one compiler's module gave on the reference device.
struct Ballot {
    /// Equal for two compilers that run one program for one target.
    program: usize,
    plain: Execution,
    varied: Vec<Execution>,
}

/// The document with its values, and remarks on them.
pub(crate) fn vote(
    workshop: &Workshop<'_>,
    blank: &Yaml,
    probed: &Probed,
    compilers: &[Backend],
) -> Result<(Yaml, Vec<String>), Error> {
    let pipeline = blank
        .pipeline()
        .map_err(|error| Error::Form(error.to_string()))?;
    let (form, mut ballots, mut remarks) =
        (workshop.form.with_pipeline(blank), Vec::new(), Vec::new());
    for backend in compilers {
        workshop.run(&form, backend, |seen, evaluation| {
            let results = |seen: &Observation| {
                Some(probed.three_channels.cleared(seen.execution()?, &pipeline))
            };
            let plain = results(&seen).filter(|it| !it.stores_undefined())?;
            let varied = evaluation.variations(0).unwrap_or_default();
            if let Some((variation, finding)) = varied
                .iter()
                .find_map(|it| Some((it.variation?, it.executions.first()?.finding.as_ref()?)))
            {
                remarks.push(format!(
                    "{} finds {} with `--variation {variation}`",
                    backend.name, finding.kind
                ));
            }
            let (program, varied) = (
                backend.program_among(compilers.iter()),
                varied.iter().filter_map(results),
            );
            ballots.push(Ballot {
                program,
                plain,
                varied: varied.collect(),
            });
            Some(())
        })?;
    }
    let varying = |ballot: &Ballot, other: Option<&Execution>| {
        let others = Vec::from_iter(ballot.varied.iter().chain(other));
        pipeline
            .settled(&ballot.plain, &others)
            .map(|it| it.varying)
    };
    // Two agree if they differ only by rounding, or where legal results differ anyway.
    let agreeing = |ballot: &Ballot| {
        let alone = varying(ballot, None);
        Vec::from_iter(
            ballots
                .iter()
                .filter(|it| varying(ballot, Some(&it.plain)) == alone),
        )
    };
    let support =
        |side: &[&Ballot]| HashSet::<_>::from_iter(side.iter().map(|it| it.program)).len();
    let sides = Vec::from_iter(ballots.iter().map(|it| (it, agreeing(it))));
    let winner = sides.iter().rev().max_by_key(|(_, side)| support(side));
    let is_tied = winner.is_some_and(|(_, won)| {
        let is_against = |ballot: &Ballot| !won.iter().any(|it| std::ptr::eq(*it, ballot));
        sides
            .iter()
            .any(|(ballot, side)| is_against(ballot) && support(side) == support(won))
    });
    let settled = winner.and_then(|(ballot, side)| {
        let others = Vec::from_iter(
            side.iter()
                .flat_map(|it| it.varied.iter().chain([&it.plain])),
        );
        pipeline.settled(&ballot.plain, &others)
    });
    let Some(settled) = settled else {
        remarks.push("no compiler's module gave defined results, so the test has `Expect: reference` in place of values".into());
        return Ok((pipeline.polled().unwrap_or_else(|| blank.clone()), remarks));
    };
    // Values would have one side blamed, and either may be right.
    if let Some(polled) = is_tied
        .then(|| settled.document.pipeline().ok()?.polled())
        .flatten()
    {
        remarks.push("the compilers differ and none has a majority, so the test has `Expect: reference` in place of values".into());
        return Ok((polled, remarks));
    }
    if settled.varying > 0 {
        remarks.push(format!(
            "{} of the results depend on choices that a device may make, and are `_`",
            settled.varying
        ));
    }
    if settled.values == 0 {
        remarks.push("the shader has no result that the test can expect".into());
    }
    Ok((settled.document, remarks))
}
