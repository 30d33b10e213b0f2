//! `--expect`: fills in a test's `Expect` values from the reference device.

use evaluate::Evaluated;
use pipeline::device::Execution;
use pipeline::{Ballot, Matter, Origin, Pipeline, Replacement};
use plan::{Found, Planned, Text};
use testfile::{Body, PipelineSource, Section, Test};
use verdict::{Failure, Stage, Verdict};

use crate::Settled;
use crate::change::Change;

pub(crate) fn fill(planned: &Planned, results: &[&Evaluated<'_>], settled: &mut Settled) {
    match filled(planned, results) {
        Ok(change) => settled.filled = change,
        Err(why) => settled.refuse(planned, None, format!("`Expect` is not filled in: {why}")),
    }
}

fn filled(planned: &Planned, results: &[&Evaluated<'_>]) -> Result<Option<Change>, String> {
    let found = &planned.found;
    // A compiler that is known to be wrong has no say, and nor has an invalid module.
    let is_witness = |it: &&Evaluated<'_>| {
        let outcome = &it.observation.outcome;
        let is_wrong = outcome.failures.iter().any(|it| it.stage.is_of_execution());
        it.backend.is_reference()
            && !outcome.failed_at(&Stage::Validate)
            && !(is_wrong && it.verdict() == Verdict::XFail)
    };
    let witnesses = Vec::from_iter(results.iter().copied().filter(is_witness));
    let (voters, ballots): (Vec<&Evaluated<'_>>, Vec<_>) = (witnesses.iter())
        .filter_map(|&it| {
            let program = it
                .backend
                .program_among(witnesses.iter().map(|it| it.backend));
            let execution = executions(it).next()?;
            Some((it, Ballot { program, execution }))
        })
        .unzip();
    let (Text::File, Ok(old)) = (&found.text, found.read()) else {
        return Ok(None);
    };
    let Some((section, pipeline)) = pipeline_of(&old, found) else {
        return Ok(None);
    };
    let Some(vote) = pipeline.vote(&ballots, Matter::ReferenceAndLists) else {
        return Ok(None);
    };
    let replacements = pipeline.fill(&section.text, section.first_line, &vote.values);
    if replacements.is_empty() {
        return Ok(None);
    } else if old.contains(char::REPLACEMENT_CHARACTER) {
        return Err("the test is not in UTF-8".into());
    }
    let new = replace(&old, section.first_line, &replacements);
    let (_, pipeline) = pipeline_of(&new, found).ok_or("the values cannot be written")?;
    for witness in witnesses {
        if let Some(finding) = witness
            .observation
            .outcome
            .failures
            .iter()
            .find_map(Failure::finding)
        {
            return Err(format!(
                "{} has the finding {finding}",
                witness.backend.name
            ));
        }
    }
    let agreeing = agreeing(&pipeline, voters.into_iter().zip(vote.outvoted))?;
    Ok(Some(Change {
        path: found.path.clone(),
        old: Some(old),
        new: Some(new),
        notes: vec![format!("`Expect` has the values of {agreeing}")],
        difference: None,
    }))
}

fn executions<'a>(result: &'a Evaluated<'_>) -> impl Iterator<Item = &'a Execution> {
    (result.observation.executions.iter()).filter_map(|it| it.execution.as_deref())
}

fn pipeline_of(text: &str, found: &Found) -> Option<(Section, Pipeline)> {
    let file = &found.name;
    let (section, entries) = match Test::parse(text, file).ok()?.body {
        Body::Program(program) => match program.pipeline? {
            PipelineSource::Yaml(section) => (section, program.variants.first()?.entries()),
            _ => return None,
        },
        Body::Script(script) => {
            let mut pipelines = script
                .sections
                .into_iter()
                .filter(|it| it.name.ends_with(".yaml"));
            let only = pipelines.next().filter(|_| pipelines.next().is_none())?;
            (only, Vec::new())
        }
    };
    let first_line = section.first_line;
    let pipeline = Pipeline::parse_in(
        found.folder(),
        &entries,
        &section.text,
        Origin { file, first_line },
    )
    .ok()?;
    Some((section, pipeline))
}

fn replace(text: &str, first_line: usize, replacements: &[Replacement]) -> String {
    let starts = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<_> = std::iter::once(0).chain(starts).collect();
    let (mut result, mut done) = (String::new(), 0);
    for Replacement {
        line,
        bytes,
        text: new,
    } in replacements
    {
        let start = starts[first_line - 1 + line];
        // An alias may bring a value that has been replaced already.
        if let Some(kept) = text.get(done..start + bytes.start) {
            result.extend([kept, new]);
            done = start + bytes.end;
        }
    }
    result + &text[done..]
}

/// Names two compilers that share no code and both give the pipeline's values, if each that gives
/// others is outvoted.
fn agreeing<'a>(
    pipeline: &Pipeline,
    voters: impl Iterator<Item = (&'a Evaluated<'a>, bool)>,
) -> Result<String, String> {
    let mut compilers = Vec::new();
    for (voter, is_outvoted) in voters {
        if executions(voter).all(|execution| pipeline.compare(execution, &[]).passed()) {
            compilers.extend(&voter.backend.compiler);
        } else if !is_outvoted {
            return Err(format!(
                "{} does not give the values that would be written, and is not outvoted",
                voter.backend.name
            ));
        }
    }
    let mut pairs = compilers
        .iter()
        .flat_map(|a| compilers.iter().map(move |b| (a, b)));
    match pairs.find(|(a, b)| a.is_independent_of(b)) {
        Some((a, b)) => Ok(format!("{} and {}", a.definition.name, b.definition.name)),
        None => Err(format!(
            "that takes two compilers that share no code, and only {} gave them",
            Vec::from_iter(compilers.iter().map(|it| it.definition.name.as_str())).join(", ")
        )),
    }
}
