//! Gives a pipeline the values on which the most independent compilers agree.

use std::collections::HashSet;

use evaluate::Backend;
use pipeline::Yaml;
use pipeline::device::Execution;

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
    compilers: &[Backend],
) -> Result<(Yaml, Vec<String>), Error> {
    let pipeline = blank
        .pipeline()
        .map_err(|error| Error::Form(error.to_string()))?;
    let (form, mut ballots, mut remarks) =
        (workshop.form.with_pipeline(blank), Vec::new(), Vec::new());
    for backend in compilers {
        workshop.run(&form, backend, |seen, evaluation| {
            let plain = seen
                .execution()
                .filter(|it| !it.stores_undefined())?
                .clone();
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
                varied.iter().filter_map(|it| it.execution().cloned()),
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
    let sides = ballots.iter().rev().map(|it| (it, agreeing(it)));
    let winner = sides
        .max_by_key(|(_, side)| HashSet::<_>::from_iter(side.iter().map(|it| it.program)).len());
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
