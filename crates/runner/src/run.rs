//! Runs a plan. A test's results are reported together, because each is evidence about the others.

use std::collections::HashSet;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;

use evaluate::{BackendName, Evaluated, Settings, StoredGolden, Subject, Trial, evaluate};
use events::{Reporter, Summary};
use plan::{Extent, Plan, Planned, goldens, shorten};
use verdict::attribution::Attribution;
use verdict::{End, Expect, Expected, Obligation, Stage, Verdict};

use crate::exhibits::Gallery;
use crate::keep::keep;
use crate::reproduce;
use crate::schedule::{Case, Run, Schedule, cores, lock};

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    /// No test starts after this many unexpected results.
    pub max_failures: Option<NonZeroUsize>,
    /// How each test is evaluated. Its numbers of threads are set for each test.
    pub settings: Settings,
    pub keep: Option<PathBuf>,
    /// Give each failure its exhibits, and the summary its coverage.
    pub illustrate: bool,
    /// The arguments of this run that a command needs to reproduce one of its results: those that
    /// name files, and the others.
    pub file_arguments: Vec<String>,
    pub arguments: Vec<String>,
}

/// Gets each test once, with all of its backends that ran.
pub type Observer<'a> = &'a (dyn Fn(&Planned, &[&Evaluated<'_>]) + Sync);

/// Runs the tests, and says of each failure whose fault it is.
pub fn run(plan: &Plan, options: &RunOptions, reporter: &mut dyn Reporter) -> io::Result<Summary> {
    run_for(plan, options, reporter, None)
}

/// Runs the tests for a command that needs more than verdicts, and no parties.
pub fn observe(
    plan: &Plan,
    options: &RunOptions,
    reporter: &mut dyn Reporter,
    observer: Observer<'_>,
) -> io::Result<Summary> {
    run_for(plan, options, reporter, Some(observer))
}

fn run_for(
    plan: &Plan,
    options: &RunOptions,
    reporter: &mut dyn Reporter,
    observer: Option<Observer<'_>>,
) -> io::Result<Summary> {
    let schedule = Schedule {
        jobs: options.jobs,
        timeout: None,
        max_failures: options.max_failures,
        cancelled: options.settings.cancelled.clone(),
    };
    let shard = match &plan.extent {
        Extent::Shard { shard, .. } => Some(shard),
        _ => None,
    };
    let session = Session {
        plan,
        options,
        observer,
        cores: cores(),
        run: Run::start(&schedule, plan.results(), shard, reporter)?,
        busy: Mutex::default(),
        gallery: Gallery::default(),
    };
    let tests = plan.tests.iter().enumerate();
    (session.run).for_each(tests, |(index, planned)| {
        session.take(planned, &session.settings(index))
    });
    session.finish()
}

struct Session<'a, 'run> {
    plan: &'a Plan,
    options: &'a RunOptions,
    observer: Option<Observer<'a>>,
    cores: usize,
    run: Run<'run>,
    /// The backends on which some test has run.
    busy: Mutex<HashSet<BackendName>>,
    gallery: Gallery,
}

impl Session<'_, '_> {
    /// A test gets the threads that no other test is left to use.
    fn settings(&self, index: usize) -> Settings {
        let (options, tests) = (self.options, self.plan.tests.len());
        let jobs = options.jobs.map_or(self.cores, usize::from);
        let mut settings = options.settings.clone();
        settings.compilers_at_once = NonZeroUsize::new(jobs / tests);
        settings.device.threads = NonZeroUsize::new((self.cores / jobs.min(tests - index)).max(1));
        settings.device.record_executed |= options.illustrate;
        settings.retain.differences |= options.illustrate;
        settings.retain.artifacts |= options.keep.is_some();
        settings
    }

    fn take(&self, planned: &Planned, settings: &Settings) {
        let found = &planned.found;
        let rules = |backend: &BackendName, own| {
            (self.plan.expectations).resolve(&found.path, &found.name, backend, own)
        };
        let (text, test) = match planned.load() {
            Ok(loaded) => loaded,
            Err(why) => {
                let results = Vec::from_iter(planned.selected().map(|backend| {
                    // A rule may still exclude a test that cannot be read.
                    let expected = rules(&backend.name, Expected::default());
                    let end = match expected.verdict {
                        Expect::Unsupported => {
                            End::Unsupported(expected.reason.clone().unwrap_or_default())
                        }
                        _ => End::Unresolved(why.clone()),
                    };
                    Evaluated {
                        expected,
                        ..Evaluated::without_running(backend, end)
                    }
                }));
                return self.conclude(planned, &Vec::from_iter(&results), Vec::new(), &[]);
            }
        };
        let subject = Subject {
            test: &test,
            text: &text,
            name: &found.shown(),
            file: found.own_file(),
            folder: found.folder(),
            goldens: &self.goldens(planned),
            rules: &rules,
        };
        let trials = Vec::from_iter(planned.trials());
        let mut evaluation = evaluate(subject, &trials, &planned.suite.setup, settings);
        let parties = match self.observer {
            Some(_) => Vec::new(),
            None => {
                evaluation.find_source_lines();
                evaluation.judge()
            }
        };
        let voters = Vec::from_iter(evaluation.voters().map(String::from));
        self.conclude(
            planned,
            &Vec::from_iter(evaluation.results()),
            parties,
            &voters,
        );
    }

    fn goldens(&self, planned: &Planned) -> Vec<StoredGolden> {
        if !planned.suite.config.has_golden(&planned.found.path) {
            return Vec::new();
        }
        let mut wanted = Vec::from_iter(planned.trials().filter(|it| it.is_wanted));
        wanted.dedup_by_key(|it| it.backend.name.compiler.clone());
        let stored = |Trial { backend, .. }: Trial<'_>| {
            let compiler = backend.name.compiler.clone()?;
            let path = goldens::path_for(&planned.found.path, &compiler);
            Some(StoredGolden {
                compiler,
                name: shorten(&path).display().to_string(),
                text: goldens::read(&path).map_err(|error| error.to_string()),
                bless: reproduce::bless_command(&planned.found, &backend.name, self.options),
            })
        };
        wanted.into_iter().filter_map(stored).collect()
    }

    fn conclude(
        &self,
        planned: &Planned,
        results: &[&Evaluated<'_>],
        parties: Vec<Option<Attribution>>,
        voters: &[String],
    ) {
        if let Some(observer) = self.observer {
            observer(planned, results);
        }
        let mut parties = parties.into_iter();
        for evaluated in results {
            self.report(planned, evaluated, parties.next().flatten(), voters);
        }
    }

    fn report(
        &self,
        planned: &Planned,
        evaluated: &Evaluated<'_>,
        attribution: Option<Attribution>,
        voters: &[String],
    ) {
        let (found, outcome) = (&planned.found, &evaluated.observation.outcome);
        let case = Case {
            test: found.name.clone(),
            id: found.id.clone(),
            file: Some(shorten(found.file()).display().to_string()),
            backend: evaluated.backend.name.to_string(),
            expected: evaluated.expected.clone(),
            ..Case::default()
        };
        let mut result = self
            .run
            .conclude(case, outcome, evaluated.attempts, evaluated.time);
        result.attribution = attribution;
        if result.verdict.is_unexpected() {
            let selecting = reproduce::selecting(evaluated, voters, self.options);
            result.reproduce = Some(reproduce::run_command(found, &selecting, self.options));
            if let Some(root) =
                (self.options.keep.as_ref()).filter(|_| result.verdict != Verdict::XPass)
            {
                match keep(root, planned, evaluated, &result, &selecting, self.options) {
                    Ok(kept) => result.kept = Some(kept.display().to_string()),
                    Err(error) => (self.run)
                        .setup_error(format!("cannot write in {}: {error}", root.display())),
                }
            }
        }
        // A module that was validated and executed is work done, even with nothing to compare it to.
        if result.verdict != Verdict::Unsupported
            || result.ran.contains(&Stage::Execute)
                && !outcome.is_out_of_reach(Obligation::Validation)
        {
            let mut busy = lock(&self.busy);
            if !busy.contains(&evaluated.backend.name) {
                busy.insert(evaluated.backend.name.clone());
            }
        }
        if self.options.illustrate {
            self.gallery.illustrate(&mut result, evaluated, found);
        }
        self.run.report(&result);
    }

    fn finish(self) -> io::Result<Summary> {
        let (errors, idle) = match self.run.has_stopped() {
            true => Default::default(),
            false => self.undone(),
        };
        errors
            .into_iter()
            .for_each(|error| self.run.setup_error(error));
        self.run.amend(|summary| {
            summary.idle = idle;
            summary.unpaired = self.plan.unpaired.iter().cloned().collect();
            summary.coverage = self.gallery.tally.covered();
        });
        self.run.finish()
    }

    /// A run must not be green because it did nothing. This gives the errors, and what a shard did
    /// not run, which another shard may have.
    fn undone(&self) -> (Vec<String>, Vec<String>) {
        let busy = lock(&self.busy);
        let nothing = (busy.is_empty()).then(|| "nothing ran: every result is UNSUPPORTED".into());
        let idle = self.plan.idle_backends(&busy);
        match (&self.plan.extent, nothing) {
            (Extent::Shard { unserved, .. }, nothing) => {
                (unserved.clone(), nothing.into_iter().chain(idle).collect())
            }
            (_, Some(nothing)) => (vec![nothing], Vec::new()),
            (Extent::Whole, None) => (idle, Vec::new()),
            (Extent::Chosen, None) => Default::default(),
        }
    }
}
