//! Makes a job's results of what the program printed.

use std::collections::{HashMap, HashSet};

use pipeline::device::{Contents, Execution};
use pipeline::job::{Job, Step};

use crate::describe::{Description, Name};
use crate::yaml::format_of;

/// Each buffer that the step may have written must be there, with its own format and size. The
/// error says what is wrong with `printed`.
pub(crate) fn read(
    job: &Job,
    description: &Description<'_>,
    printed: &str,
) -> Result<Execution, String> {
    let (mut all, mut written) = (pipeline::read_printed(printed)?, HashMap::new());
    for (index, buffer) in description
        .buffers
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_written)
    {
        let (name, shown) = (Name::Buffer(index).to_string(), &buffer.elements[0].1.name);
        let own = all
            .remove(&name)
            .ok_or_else(|| format!("it printed no {name}, which is {shown}"))?;
        let sizes = own.elements.iter().map(|it| it.bytes.len());
        if own.format != format_of(buffer)
            || !sizes.eq(buffer.elements.iter().map(|(_, it)| it.bytes.len()))
            || own.counters.len() != buffer.counters.len()
        {
            return Err(format!(
                "{name}, which is {shown}, does not have the format, the size or the counters that it was given"
            ));
        }
        written.extend(buffer.elements.iter().map(|(id, _)| *id).zip(own.elements));
        written.extend(buffer.counters.iter().copied().zip(own.counters));
    }
    let floats = description
        .buffers
        .iter()
        .filter(|it| it.scalar.float().is_some());
    let floats = HashSet::<_>::from_iter(floats.flat_map(|it| &it.elements).map(|it| it.0));
    let (mut execution, mut has_run) = (Execution::default(), false);
    for step in &job.steps {
        let Step::Read(id) = step else {
            has_run = true;
            continue;
        };
        let printed = written.get(id).filter(|_| has_run);
        if printed.is_some() && floats.contains(id) {
            execution.rounded.push(execution.reads.len());
        }
        execution
            .reads
            .push(printed.cloned().unwrap_or_else(|| Contents {
                bytes: job.resources[id.0].bytes.clone(),
                undefined: Vec::new(),
            }));
    }
    Ok(execution)
}
