//! `--expect`: fills in a test's `Expect` values from the reference device.

use pipeline::device::Execution;
use pipeline::{Origin, Pipeline, Replacement};
use testfile::{Body, PipelineSource, Section, Test};

use super::Settled;
use super::files::Change;
use crate::outcome::Stage;
use crate::suite::observe::Observation;
use crate::suite::{Planned, Text};
use crate::verdict::Verdict;

pub(super) fn fill(planned: &Planned, observations: &[Observation<'_>], settled: &mut Settled) {
    match filled(planned, observations) {
        Ok(change) => settled.filled = change,
        Err(why) => settled.refuse(planned, None, format!("`Expect` is not filled in: {why}")),
    }
}

fn filled(planned: &Planned, observations: &[Observation<'_>]) -> Result<Option<Change>, String> {
    let found = &planned.found;
    // A compiler that is known to be wrong has no say, and nor has an invalid module.
    let is_witness = |it: &&Observation<'_>| {
        let (outcome, is_expected) = (&it.trace.outcome, it.result.verdict == Verdict::XFail);
        let is_wrong = [Stage::Execute, Stage::Compare].map(|stage| outcome.failed_at(&stage));
        it.lane.is_reference()
            && !outcome.failed_at(&Stage::Validate)
            && !(is_expected && is_wrong.contains(&true))
    };
    let witnesses: Vec<_> = observations.iter().filter(is_witness).collect();
    let first = witnesses.iter().find_map(|it| executions(it).next());
    let (Text::File, Some(first), Ok(old)) = (&found.text, first, found.read()) else {
        return Ok(None);
    };
    let Some((section, pipeline)) = pipeline_of(&old, &found.name) else {
        return Ok(None);
    };
    let replacements = pipeline.fill(&section.text, section.first_line, first);
    if replacements.is_empty() {
        return Ok(None);
    } else if old.contains(char::REPLACEMENT_CHARACTER) {
        return Err("the test is not in UTF-8".into());
    }
    let new = replace(&old, section.first_line, &replacements);
    let (_, pipeline) = pipeline_of(&new, &found.name).ok_or("the values cannot be written")?;
    let agreeing = agreeing(&pipeline, &witnesses)?;
    Ok(Some(Change {
        path: found.path.clone(),
        old: Some(old),
        new: Some(new),
        notes: vec![format!("`Expect` has the values of {agreeing}")],
        difference: None,
    }))
}

fn executions<'a>(observation: &Observation<'a>) -> impl Iterator<Item = &'a Execution> + use<'a> {
    (observation.trace.evidence.executions.iter()).map(|(_, execution)| execution)
}

fn pipeline_of(text: &str, file: &str) -> Option<(Section, Pipeline)> {
    let section = match Test::parse(text, file).ok()?.body {
        Body::Program(program) => match program.pipeline? {
            PipelineSource::Yaml(section) => section,
            _ => return None,
        },
        Body::Script(script) => {
            let mut pipelines = script
                .sections
                .into_iter()
                .filter(|it| it.name.ends_with(".yaml"));
            pipelines.next().filter(|_| pipelines.next().is_none())?
        }
    };
    let first_line = section.first_line;
    let pipeline = Pipeline::parse(&section.text, Origin { file, first_line }).ok()?;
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

/// Names two compilers that share no code and both give the pipeline's values, if none dissents.
fn agreeing(pipeline: &Pipeline, witnesses: &[&Observation<'_>]) -> Result<String, String> {
    let mut compilers = Vec::new();
    for witness in witnesses {
        let backend = &witness.result.backend;
        if let Some(finding) = witness.result.finding {
            return Err(format!("{backend} has the finding {finding}"));
        }
        if executions(witness).any(|execution| !pipeline.compare(execution, &[]).passed()) {
            return Err(format!(
                "{backend} does not give the values that would be written"
            ));
        }
        let compiler = executions(witness)
            .next()
            .and(witness.lane.compiler.as_ref());
        compilers.extend(compiler);
    }
    let mut pairs = compilers
        .iter()
        .flat_map(|a| compilers.iter().map(move |b| (a, b)));
    match pairs.find(|(a, b)| a.is_independent_of(b)) {
        Some((a, b)) => Ok(format!("{} and {}", a.definition.name, b.definition.name)),
        None => Err(format!(
            "that takes two compilers that share no code, and only {} ran",
            Vec::from_iter(compilers.iter().map(|it| it.definition.name.as_str())).join(", ")
        )),
    }
}
