//! Takes the chosen tests through the engine, and then says how it went.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use events::{Shard, Status, Summary};
use plan::expectations::Expectations;
use runner::schedule::{Run, Schedule};

use crate::config::{Found, Origin, Test};
use crate::execute::{Executor, timeout};
use crate::google::Case;
use crate::groups::Groups;
use crate::output::{self, Code, Progress, Row};
use crate::{Arguments, Error};

pub(crate) struct Finished<'a> {
    /// One for each test that was found.
    pub(crate) rows: Vec<Row<'a>>,
    /// For each row, the cases that it ran if it is a shard of a GoogleTest program.
    cases: Vec<Vec<Case>>,
    summary: Summary,
    /// What was done differently from lit.
    remarks: String,
}

/// `chosen` holds indices into `tests`, in the order in which to start them.
pub(crate) fn run<'a>(
    arguments: &Arguments,
    found: &Found,
    tests: &'a [Test<'a>],
    chosen: &[usize],
    shard: Option<&Shard>,
    cancelled: Arc<AtomicBool>,
) -> Result<Finished<'a>, Error> {
    let mut expectations = Expectations::new(&arguments.expectations, Vec::new())?;
    for &index in chosen {
        expectations.load_above(&tests[index].real)?;
    }
    let schedule = Schedule {
        jobs: arguments.workers,
        timeout: timeout(arguments, found.timeout),
        max_failures: arguments.max_failures,
        cancelled,
    };
    let progress = Progress::new(&arguments.display, tests.len());
    let mut reporters = arguments.reports.with_screen(progress);

    let _orphans = process::Orphans::adopt();
    let executor = Executor::new(arguments, &expectations, found);
    let groups = Groups::new(&found.parallelism_groups);
    let results: Vec<_> = tests.iter().map(|_| OnceLock::new()).collect();
    let run = Run::start(&schedule, chosen.len(), shard, &mut reporters)?;
    run.for_each(
        chosen.iter().take_while(|_| executor.is_in_time()),
        |&index| {
            let test = &tests[index];
            if let Some((result, cases)) = groups.within(test.group, || executor.run(&run, test)) {
                run.report(&result);
                results[index].get_or_init(|| Box::new((result, cases)));
            }
        },
    );
    let summary = run.finish()?;

    let row = |test: &Test<'a>| Row {
        test: test.clone(),
        code: Code::Excluded,
        result: None,
    };
    let mut rows: Vec<_> = tests.iter().map(row).collect();
    chosen
        .iter()
        .for_each(|&index| rows[index].code = Code::Skipped);
    let mut cases = Vec::new();
    for (row, ran) in rows.iter_mut().zip(results) {
        let (result, own) = ran.into_inner().map(|it| *it).unzip();
        row.code = result.as_ref().map_or(row.code, |it| Code::Ran(it.verdict));
        row.result = result;
        cases.push(own.unwrap_or_default());
    }
    Ok(Finished {
        rows,
        cases,
        summary,
        remarks: executor.remarks(),
    })
}

impl Finished<'_> {
    /// Puts the cases of each GoogleTest shard in its place.
    pub(crate) fn expand_shards(&mut self) {
        let all = std::mem::take(&mut self.rows).into_iter();
        for (row, cases) in all.zip(std::mem::take(&mut self.cases)) {
            match row.test.origin {
                Some(Origin::Google(shard)) => self.rows.extend(shard.rows(row, cases)),
                _ => self.rows.push(row),
            }
        }
        self.rows.sort_by(|a, b| a.test.name.cmp(&b.test.name));
    }

    pub(crate) fn report(&self, arguments: &Arguments, found: &Found) -> Result<Status, Error> {
        let Self {
            rows,
            summary,
            remarks,
            ..
        } = self;
        if summary.not_run > 0 {
            let failures = rows.iter().filter(|row| row.code.is_failure()).count();
            let reason = match arguments.max_failures {
                _ if summary.interrupted => "  interrupted by user",
                Some(most) if failures >= most.get() => {
                    "warning: reached maximum number of test failures"
                }
                _ => "warning: reached timeout",
            };
            eprintln!("{reason}, skipping remaining tests");
        }
        output::print(&output::summary(rows, summary.seconds, &arguments.display))?;
        if !arguments.display.terse_summary {
            output::print(remarks)?;
        }
        // The files of a shard leave the other shards' tests out.
        let sharded = arguments.selection.run_shard.is_some();
        let reported: Vec<_> = rows
            .iter()
            .filter(|row| !(sharded && row.code == Code::Excluded))
            .collect();
        output::write_files(&arguments.files, &reported, summary.seconds)?;

        for error in &summary.errors {
            eprintln!("error: {}", report::printable(error));
        }
        if found.warnings > 0 {
            eprintln!("\n{} warning(s) in tests", found.warnings);
        }
        Ok(match summary.status() {
            Status::Unexpected if arguments.ignore_fail => {
                eprintln!(
                    "\nExiting with status 0 instead of 1 because '--ignore-fail' was specified."
                );
                Status::AsExpected
            }
            status => status,
        })
    }
}
