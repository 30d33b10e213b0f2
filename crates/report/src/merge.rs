//! Joins files of results into one run. Whatever is missing, doubled or unfinished is an error of
//! that run, so that CI cannot go green by losing a machine.

use std::collections::BTreeMap;
use std::io;

use events::{Event, Reporter, Shard, Summary, TestResult};

use crate::json::Results;
use crate::text::counted;

/// How many missing shards are named.
const NAMED: usize = 10;

pub struct Merged {
    /// By test and backend.
    pub results: Vec<TestResult>,
    pub summary: Summary,
}

impl Merged {
    pub fn of(files: Vec<Results>) -> Self {
        let mut summary = Summary::default();
        let files = account_for_shards(files, &mut summary);
        let names: Vec<_> = (files.iter().map(|file| file.path.display().to_string())).collect();
        let mut results = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            absorb(&file, &mut summary);
            results.extend(file.results.into_iter().map(|it| (index, Box::new(it))));
        }
        // Of two results for one test and backend, the worse stays.
        results.sort_by(|(_, a), (_, b)| key(a).cmp(&key(b)).then(b.verdict.cmp(&a.verdict)));
        let mut doubled = BTreeMap::new();
        results.dedup_by(|(file, result), (first_file, first)| {
            let is_doubled = key(result) == key(first) && file != first_file;
            if is_doubled {
                let pair = (*file.min(first_file), *first_file.max(file));
                let example = || (0, format!("{} [{}]", result.test, result.backend));
                doubled.entry(pair).or_insert_with(example).0 += 1;
            }
            is_doubled
        });
        for ((a, b), (count, example)) in doubled {
            let (a, b, count) = (&names[a], &names[b], counted(count, "result"));
            (summary.errors).push(format!("{a} and {b} share {count}, such as {example}"));
        }
        let results: Vec<_> = results.into_iter().map(|(_, result)| *result).collect();
        results.iter().for_each(|result| summary.add(result));
        // Another machine may have had a backend for the test.
        results
            .iter()
            .for_each(|result| _ = summary.unpaired.remove(&result.id));
        if results.is_empty() && summary.errors.is_empty() {
            summary.errors.push("there are no results".into());
        }
        Self { results, summary }
    }

    /// Gives the events that one whole run would have given.
    pub fn replay(&self, reporter: &mut dyn Reporter) -> io::Result<()> {
        reporter.event(Event::Started {
            results: self.results.len().saturating_add(self.summary.not_run),
            jobs: 1,
            shard: None,
        })?;
        (self.results.iter()).try_for_each(|result| reporter.event(Event::Result(result)))?;
        reporter.event(Event::Finished(&self.summary))
    }
}

fn key(result: &TestResult) -> (&str, &str) {
    (&result.id, &result.backend)
}

/// Adds what a file says of its run, beyond the results.
fn absorb(file: &Results, summary: &mut Summary) {
    let (name, count) = (file.path.display(), file.results.len());
    let unreached = file.planned.unwrap_or(count).saturating_sub(count);
    summary.not_run = summary.not_run.saturating_add(unreached);
    let Some(own) = file.summary.as_ref().filter(|_| file.is_finished()) else {
        if !file.is_finished() {
            let of = file.planned.map(|planned| format!(" of {planned}"));
            let (count, of) = (counted(count, "result"), of.unwrap_or_default());
            (summary.errors).push(format!("the run in {name} did not finish: {count}{of}"));
        }
        return;
    };
    if own.interrupted {
        (summary.errors).push(format!("the run in {name} was interrupted"));
    } else if unreached > own.not_run {
        let lost = counted(unreached - own.not_run, "result");
        (summary.errors).push(format!("{name} has lost {lost} since it was written"));
    } else if unreached > 0 && !file.results.iter().any(|it| it.verdict.is_unexpected()) {
        // Only a failure is a reason to stop early.
        let unreached = counted(unreached, "result");
        (summary.errors).push(format!("the run in {name} stopped with {unreached} to go"));
    }
    summary.errors.extend_from_slice(&own.errors);
    let mut seen = std::collections::HashSet::new();
    summary.errors.retain(|error| seen.insert(error.clone()));
    summary.unpaired.extend(own.unpaired.iter().cloned());
    summary.coverage.merge(&own.coverage);
    // The runs are taken to have been side by side.
    summary.seconds = summary.seconds.max(own.seconds);
}

/// The files, without any shard that came before. Several sharded runs may be among them, such as
/// one for each operating system.
fn account_for_shards(files: Vec<Results>, summary: &mut Summary) -> Vec<Results> {
    let mut kept = Vec::new();
    let mut runs: BTreeMap<_, BTreeMap<usize, Results>> = BTreeMap::new();
    for file in files {
        let Some(shard) = file.shard.clone() else {
            kept.push(file);
            continue;
        };
        let Shard { index, count, .. } = shard;
        let name = file.path.display();
        let shards = runs.entry((count, shard.whole, shard.digest)).or_default();
        if !(1..=count).contains(&index) {
            (summary.errors).push(format!(
                "{name} has shard {index}/{count}, which no run has"
            ));
        } else if let Some(first) = shards.get(&index) {
            let first = first.path.display();
            let error = format!("shard {index}/{count} is given twice: in {first} and in {name}");
            summary.errors.push(error);
        } else {
            shards.insert(index, file);
        }
    }
    runs.retain(|_, shards| !shards.is_empty());
    let is_mixed = runs.len() > 1;
    for ((count, whole, _), shards) in runs {
        let files = || shards.values();
        if shards.len() < count {
            let planned = files().map(|file| file.planned.unwrap_or(file.results.len()));
            let lacking = planned.fold(whole, usize::saturating_sub);
            summary.not_run = summary.not_run.saturating_add(lacking);
            summary.errors.push(missing(&shards, count, is_mixed));
        } else {
            let idle: Vec<&[String]> = files()
                .map(|file| file.summary.as_ref().map_or(&[][..], |own| &own.idle))
                .collect();
            let in_all = |message: &&String| idle.iter().all(|own| own.contains(message));
            (summary.errors).extend(idle[0].iter().filter(in_all).cloned());
        }
        kept.extend(shards.into_values());
    }
    kept
}

fn missing(shards: &BTreeMap<usize, Results>, count: usize, is_mixed: bool) -> String {
    let absent = (1..=count).filter(|index| !shards.contains_key(index));
    let names = absent.take(NAMED).map(|index| format!("{index}/{count}"));
    let names = Vec::from_iter(names).join(", ");
    let mut message = match count - shards.len() {
        1 => format!("shard {names} is missing"),
        2..=NAMED => format!("shards {names} are missing"),
        all => format!("shards {names} and {} more are missing", all - NAMED),
    };
    if let Some(file) = shards.values().next().filter(|_| is_mixed) {
        message += &format!(
            " from the run of {}: the other files found other tests or backends, or were cut \
             into another number of shards",
            file.path.display()
        );
    }
    message
}
