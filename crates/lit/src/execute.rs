//! Runs one test, as lit's formats do.

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use evaluate::BackendName;
use events::TestResult;
use plan::expectations::Expectations;
use process::{Exit, ForkServers, Limits, Obstacle, Output};
use runner::schedule::{Case, Run};
use script::{DirectiveError, Directives, NoHost, RunLine, Shell, Substitutions};
use verdict::{Cause, End, Failure, Outcome, Stage};
use verdict::{Expect, Expected};

use crate::arguments::{Order, Which};
use crate::config::{Format, Found, Origin, Test};
use crate::{Arguments, external, foreign, google, log};

/// Holds the test's name while it runs.
pub(crate) const TEST_VARIABLE: &str = "LIT_CURRENT_TESTCASE";

pub(crate) struct Executor<'a> {
    arguments: &'a Arguments,
    expectations: &'a Expectations,
    found: &'a Found,
    /// When `--max-time` ends the run.
    end: Option<Instant>,
    fork_servers: Option<Arc<ForkServers>>,
    /// Set once a test has failed only with fork servers.
    distrusts_servers: AtomicBool,
    /// The tools that a built-in has stood in for.
    in_process: Mutex<BTreeSet<&'static str>>,
}

/// How a script ended, whichever shell ran it.
pub(crate) struct Ending {
    pub(crate) status: i32,
    /// The limit that ended it, if one did.
    pub(crate) limit: Option<Exit>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// One run of a script.
#[derive(Default)]
struct Ran {
    outcome: Outcome,
    /// Whether it ended at a command that could not be started.
    could_not_start: bool,
    /// What about the machine kept a command from working, if anything did.
    obstacle: Option<String>,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(
        arguments: &'a Arguments,
        expectations: &'a Expectations,
        found: &'a Found,
    ) -> Self {
        Self {
            arguments,
            expectations,
            found,
            end: (arguments.max_time)
                .and_then(|seconds| Instant::now().checked_add(Duration::from_secs(seconds))),
            fork_servers: arguments
                .warm
                .then(|| Arc::new(ForkServers::new(&[TEST_VARIABLE, "PWD"]))),
            distrusts_servers: AtomicBool::new(false),
            in_process: Mutex::default(),
        }
    }

    pub(crate) fn is_in_time(&self) -> bool {
        self.end.is_none_or(|end| Instant::now() < end)
    }

    /// The result, and the cases of a GoogleTest shard. `None` if the run was interrupted, or ran
    /// out of time.
    pub(crate) fn run(
        &self,
        run: &Run<'_>,
        test: &Test<'_>,
    ) -> Option<(TestResult, Vec<google::Case>)> {
        let config = test.config;
        let directives = match config.unsupported {
            true => Ok(Directives::default()),
            false => read_directives(test),
        };
        let case = self.case(test, directives.as_ref().ok());
        // lit's own XFAIL lines keep lit's meaning, and absorb any failure.
        let is_ruled = case.expected.rule.is_some() && case.expected.verdict != Expect::Pass;
        let (mut cases, mut expected_to_fail) = (Vec::new(), None);
        let result = run.attempt(case, |stop, _| {
            let limits = Limits {
                deadline: stop.deadline.into_iter().chain(self.end).min(),
                cancel: stop.cancelled.clone(),
                ..Limits::default()
            };
            let outcome = match (
                &directives,
                test.origin.filter(|_| !self.arguments.no_execute),
            ) {
                (Err(why), _) | (_, Some(Origin::Unsendable { why })) => Err(why.clone()),
                (_, Some(Origin::Broken { why })) => Ok(failed(why.clone())),
                (_, Some(Origin::Google(shard))) => {
                    let selection = &self.arguments.selection;
                    let shuffles = selection.shuffle || matches!(selection.order, Order::Random);
                    shard.run(test, shuffles, &limits).map(|(outcome, own)| {
                        cases = own;
                        outcome
                    })
                }
                (_, Some(Origin::Python { file, index })) => {
                    foreign::run(&self.found.python, (file, *index), test, &limits).map(
                        |(outcome, is_expected)| {
                            expected_to_fail = is_expected.then(|| outcome.clone());
                            outcome
                        },
                    )
                }
                (Ok(directives), None) => self.attempt(test, directives, &limits).map(|mut ran| {
                    if let Some(why) = ran.obstacle.filter(|_| is_ruled) {
                        ran.outcome.end = End::Setup(why);
                    }
                    ran.outcome
                }),
            };
            match outcome {
                Ok(outcome) if outcome.end == End::TimedOut && !self.is_in_time() => {
                    End::Cancelled.into()
                }
                Ok(outcome) => outcome,
                Err(message) => {
                    if let Format::Other { .. } = config.format {
                        run.setup_error(message.clone());
                    }
                    End::Unresolved(message).into()
                }
            }
        })?;
        // Only a format that Python runs knows its own XFAIL lines, and only once it has run.
        let again = expected_to_fail.map(|outcome| {
            let case = self.case(test, Directives::scan(b"XFAIL: *").as_ref().ok());
            run.conclude(
                case,
                &outcome,
                result.attempts,
                Duration::from_secs_f64(result.seconds),
            )
        });
        Some((again.unwrap_or(result), cases))
    }

    /// There are no `directives` if the test cannot be read.
    fn case(&self, test: &Test<'_>, directives: Option<&Directives>) -> Case {
        let own = directives.map(|directives| self.expected(test, directives));
        let backend = BackendName::default();
        // lit leaves retries to the format.
        let retries = if test.origin.is_some() {
            0
        } else {
            test.config.retries
        };
        Case {
            test: test.relative.clone(),
            id: test.name.clone(),
            file: Some(test.real.display().to_string()),
            backend: backend.to_string(),
            expected: (self.expectations).resolve(
                &test.real,
                &test.relative,
                &backend,
                own.unwrap_or_default(),
            ),
            retries: directives
                .and_then(|it| it.allow_retries)
                .unwrap_or(retries),
        }
    }

    /// The lines of the summary that say what stood in for a process.
    pub(crate) fn remarks(self) -> String {
        let tools = Vec::from_iter(self.in_process.into_inner().unwrap_or_default()).join(", ");
        let mut text = String::new();
        if !tools.is_empty() {
            text += &format!("\nRan in process: {tools} (--external TOOL runs the real one)\n");
        }
        if let Some(servers) = self.fork_servers {
            text += &format!("Started by a fork server: {} commands\n", servers.copies());
        }
        text
    }

    /// What the test's config, its directives and the command line expect.
    fn expected(&self, test: &Test<'_>, directives: &Directives) -> Expected {
        let config = test.config;
        let beyond_limit = || {
            let others = &config.features - &config.limit_to_features;
            let limit = Vec::from_iter(config.limit_to_features.iter().cloned()).join(", ");
            (directives.requires.iter().all(|condition| condition.holds(&others))).then(|| {
                format!("Test does not require any of the features specified in limit_to_features: {limit}")
            })
        };
        let exclusion = match directives.exclusion(&config.features) {
            _ if config.unsupported => Some("Test is unsupported".to_owned()),
            None if !config.limit_to_features.is_empty() && test.origin.is_none() => beyond_limit(),
            exclusion => exclusion,
        };
        match (
            exclusion,
            self.arguments.selection.expected_failure(test, directives),
        ) {
            (Some(reason), _) => Expected::by_directive(Expect::Unsupported, reason),
            (None, Some(reason)) => Expected::by_directive(Expect::XFail, reason),
            (None, None) => Expected::default(),
        }
    }

    /// An error is why the test is unresolved.
    fn attempt(
        &self,
        test: &Test<'_>,
        directives: &Directives,
        limits: &Limits,
    ) -> Result<Ran, String> {
        if self.arguments.no_execute {
            return Ok(Ran::default());
        }
        let config = test.config;
        let built = test.suite.exec_root.join(test.path());
        let (cwd, file) = (
            built.parent().unwrap_or(&built),
            built.file_name().unwrap_or_default(),
        );
        let output = cwd.join("Output");
        // Trying to create a folder locks its parent, even if it exists.
        if !output.is_dir() {
            fs::create_dir_all(&output)
                .map_err(|e| format!("cannot create {}: {e}", output.display()))?;
        }
        let temporary = output.join(file);
        let mut substitutions = Substitutions::new(&test.source(), &temporary);
        substitutions.extend(config.rules.iter().cloned());
        substitutions.recursion_limit = config.recursion_limit;
        let lines = directives.expand(&substitutions, &config.features);
        let lines = lines.map_err(|error| locate(test, &error))?;

        let mut shell = Shell::new(cwd);
        shell.env = config.env.clone();
        shell.env.set(TEST_VARIABLE, &test.name);
        shell.limits = limits.clone();
        shell.scratch = output;
        shell.pipefail = config.pipefail;
        shell.external.clone_from(&self.arguments.external);
        shell.external.extend(test.own_tools().map(String::from));
        // An extra run would use up one of a flaky test's attempts.
        let may_repeat = directives.allow_retries.unwrap_or(config.retries) == 0;
        let Format::Script { external: true, .. } = config.format else {
            return self.run_served(test, shell, &lines, may_repeat);
        };
        if let Some(stand_in) = external::stand_in(&shell, &lines) {
            let ran = self.run_served(test, stand_in, &lines, may_repeat)?;
            // bash can also start a script that has no `#!` line.
            if !ran.could_not_start {
                self.note_in_process([external::BASH]);
                return Ok(ran);
            }
        }
        let ending = external::run(&self.found.bash, &shell, &lines, &temporary)?;
        let obstacle = (ending.status != 0 && ending.limit.is_none()).then(|| {
            let output = Output::new(ending.status, [], ending.stderr.as_str());
            Obstacle::of(&output).or_else(|| Obstacle::in_folder(&shell.scratch))
        });
        Ok(Ran {
            outcome: conclude(Outcome::default(), &ending, Stage::Script),
            could_not_start: false,
            obstacle: obstacle.flatten().map(|it| format!("a command {it}")),
        })
    }

    /// A failure is never left to a fork server's word. It stands unless the test then keeps
    /// passing without servers and failing with them, which one that is only flaky seldom does.
    fn run_served(
        &self,
        test: &Test<'_>,
        cold: Shell,
        lines: &[RunLine],
        may_repeat: bool,
    ) -> Result<Ran, String> {
        let usable = may_repeat && !self.distrusts_servers.load(Ordering::Relaxed);
        let Some(servers) = self.fork_servers.as_ref().filter(|_| usable) else {
            return self.run_internal(cold, lines);
        };
        let started = Instant::now();
        let run = |fork_servers| {
            let mut shell = cold.clone();
            shell.fork_servers = fork_servers;
            shell.limits.deadline = shell.limits.deadline.map(|end| end + started.elapsed());
            self.run_internal(shell, lines)
        };
        let first = run(Some(servers.clone()))?;
        if first.passed() || first.outcome.end != End::Finished {
            return Ok(first);
        }
        let mut without = run(None)?;
        if !without.passed() || !run(None)?.passed() {
            return Ok(first);
        }
        let with = || run(Some(servers.clone()));
        if with()?.passed() || with()?.passed() {
            return Ok(first);
        }
        let name = report::printable(&test.name);
        let why = format!("'{name}' fails only with --warm, which is off for the rest of the run");
        if !self.distrusts_servers.swap(true, Ordering::Relaxed) {
            eprintln!("lit: warning: {why}");
        }
        without.outcome.retried = Some(why);
        Ok(without)
    }

    fn note_in_process(&self, tools: impl IntoIterator<Item = &'static str>) {
        let noted = self.in_process.lock();
        noted.unwrap_or_else(PoisonError::into_inner).extend(tools);
    }

    fn run_internal(&self, mut shell: Shell, lines: &[RunLine]) -> Result<Ran, String> {
        let transcript = shell.run(lines, &mut NoHost);
        let (status, limit) = match &transcript.end {
            script::End::Passed => (0, None),
            script::End::Failed { status, .. } => (*status, None),
            script::End::Stopped { command, exit } => {
                (transcript.commands[*command].status, Some(*exit))
            }
            script::End::Aborted { abort, .. } => match *abort {},
            script::End::Syntax { index, message } => {
                let (place, text) = (log::place(&lines[*index]), &lines[*index].text);
                return Err(format!("shell parser error on {place}: {text}\n{message}"));
            }
        };
        let mut outcome = Outcome::default();
        let stage = |command: &script::Executed| match command.is_file_check() {
            true => Stage::Check,
            false => Stage::Script,
        };
        for command in &transcript.commands {
            outcome.record_ran(stage(command));
            outcome.tool_time += command.output.time;
        }
        self.note_in_process(transcript.commands.iter().flat_map(|command| {
            let tool = command.builtin.filter(|it| script::BUILTINS.contains(it));
            tool.into_iter().chain(command.negated.then_some("not"))
        }));

        let shown = self.arguments.display.test_output == Which::All
            || self.arguments.files.output.is_some();
        if status != 0 || limit.is_some() || shown {
            let ending = Ending {
                status,
                limit,
                stdout: log::commands(lines, &transcript),
                stderr: String::new(),
            };
            let stage = transcript.failure().map_or(Stage::Script, stage);
            outcome = conclude(outcome, &ending, stage);
        }
        Ok(Ran {
            outcome,
            could_not_start: status == script::CANNOT_RUN,
            obstacle: (transcript.obstacle())
                .map(|(command, it)| format!("`{}` {it}", command.argv[0])),
        })
    }
}

impl Ran {
    fn passed(&self) -> bool {
        self.outcome.failures.is_empty() && self.outcome.end == End::Finished
    }
}

fn conclude(mut outcome: Outcome, ending: &Ending, stage: Stage) -> Outcome {
    let text = log::whole(ending);
    outcome.record_ran(Stage::Script);
    match ending.limit {
        Some(Exit::Cancelled) => outcome.end = End::Cancelled,
        Some(Exit::TimedOut) => outcome.time_out(Failure::new(stage, Cause::Refused, text)),
        _ if ending.status != 0 => outcome.fail(Failure::new(stage, Cause::Refused, text)),
        _ => outcome.log = text,
    }
    outcome
}

pub(crate) fn failed(output: String) -> Outcome {
    Failure::new(Stage::Script, Cause::Refused, output).into()
}

/// The outcome of a program that was interrupted or ran out of time, if it was or did.
pub(crate) fn ended_by(exit: Exit, output: String) -> Option<Outcome> {
    let mut outcome = Outcome::default();
    match exit {
        Exit::Cancelled => outcome.end = End::Cancelled,
        Exit::TimedOut => outcome.time_out(Failure::new(Stage::Script, Cause::TimedOut, output)),
        _ => return None,
    }
    Some(outcome)
}

/// The test's directives, with the commands that its format adds; or why it cannot run.
pub(crate) fn read_directives(test: &Test<'_>) -> Result<Directives, String> {
    let (mut directives, preamble) = match &test.config.format {
        Format::Script { preamble, .. } => {
            let source = test.source();
            let text =
                fs::read(&source).map_err(|e| format!("cannot read {}: {e}", source.display()))?;
            let directives = Directives::scan(&text).map_err(|error| locate(test, &error))?;
            (directives, preamble.as_slice())
        }
        Format::Executable => (Directives::default(), &["%s".to_owned()][..]),
        Format::Google | Format::Python => return Ok(Directives::default()),
        Format::Other { name } => {
            return Err(format!(
                "'{}' has the test format {name}, which needs lit's own Python package. Put lit on \
                 PATH or on PYTHONPATH, or name its script with --lit.",
                test.name
            ));
        }
        Format::None => return Err("Its config sets no test_format".to_owned()),
    };
    directives.prepend(preamble);
    if directives.run_lines().next().is_none() {
        return Err("Test has no 'RUN:' line".to_owned());
    }
    Ok(directives)
}

fn locate(test: &Test<'_>, error: &DirectiveError) -> String {
    format!("{}:{}: {error}", test.source().display(), error.line)
}

/// The time that each test gets: the command line's, or else the configs'.
pub(crate) fn timeout(arguments: &Arguments, configured: u64) -> Option<Duration> {
    let seconds = arguments.timeout.unwrap_or(configured);
    (seconds > 0).then(|| Duration::from_secs(seconds))
}
