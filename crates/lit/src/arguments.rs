//! lit's command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{ArgAction, ArgMatches, CommandFactory, FromArgMatches, ValueEnum};
use fancy_regex::Regex;

use crate::external::BASH;

/// Run lit suites, unchanged. LIT_OPTS holds further options, and @FILE reads one argument a line.
#[derive(clap::Parser)]
#[command(name = "lit", version = VERSION, infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    /// Tests, or folders of them
    #[arg(required = true, value_name = "TEST_PATH")]
    pub(crate) paths: Vec<String>,
    /// Run this many tests at once [default: the number of cores]
    #[arg(
        short = 'j',
        long,
        alias = "threads",
        value_name = "N",
        env = "LIT_MAX_WORKERS"
    )]
    pub(crate) workers: Option<NonZeroUsize>,
    /// Give the configs a parameter
    #[arg(short = 'D', long = "param", value_name = "NAME=VALUE")]
    pub(crate) params: Vec<String>,
    /// Look for NAME.cfg.py and the like
    #[arg(long, value_name = "NAME", default_value = "lit")]
    pub(crate) config_prefix: String,
    /// Put a folder at the start of the tests' PATH
    #[arg(long, value_name = "DIR")]
    pub(crate) path: Vec<PathBuf>,
    /// Give each test this many seconds; 0 is no limit
    #[arg(long, value_name = "S")]
    pub(crate) timeout: Option<u64>,
    /// Stop after this many seconds, and skip the tests that have not finished
    #[arg(long, value_name = "S")]
    pub(crate) max_time: Option<u64>,
    /// Start no test after this many failures
    #[arg(long, value_name = "N")]
    pub(crate) max_failures: Option<NonZeroUsize>,
    /// Retry a failing test, unless it or its config gives a count
    #[arg(long, value_name = "N")]
    pub(crate) max_retries_per_test: Option<u32>,
    /// Run nothing, and call it a pass
    #[arg(long)]
    pub(crate) no_execute: bool,
    /// Exit with 0 even if tests fail
    #[arg(long)]
    pub(crate) ignore_fail: bool,
    /// Do not write .lit_test_times.txt
    #[arg(long)]
    pub(crate) skip_test_time_recording: bool,
    /// Name each config as it is loaded
    #[arg(long)]
    pub(crate) debug: bool,
    /// Run each GoogleTest program in one process
    #[arg(long, overrides_with = "gtest_sharding")]
    pub(crate) no_gtest_sharding: bool,
    /// The default.
    #[arg(long, hide = true)]
    gtest_sharding: bool,
    /// Accepted for lit's sake; it changes nothing here.
    #[arg(short = 'i', long, hide = true)]
    incremental: bool,

    #[command(flatten, next_help_heading = "Selection")]
    pub(crate) selection: Selection,
    #[command(flatten, next_help_heading = "Display")]
    pub(crate) display: Display,
    #[command(flatten, next_help_heading = "Result files")]
    pub(crate) files: Files,

    /// Start programs that run often by copying one that is already loaded
    #[arg(long, help_heading = ADDED)]
    pub(crate) warm: bool,
    /// Run the real program in place of this built-in
    #[arg(long, value_name = "TOOL", value_delimiter = ',', help_heading = ADDED)]
    #[arg(value_parser = PossibleValuesParser::new(script::BUILTINS.into_iter().chain([BASH])))]
    pub(crate) external: Vec<String>,
    /// Apply these rules after those of every expectations.toml
    #[arg(long, value_name = "FILE", help_heading = ADDED)]
    pub(crate) expectations: Vec<PathBuf>,
    /// The lit or llvm-lit script whose Python and package the configs need
    #[arg(long, value_name = "FILE", help_heading = ADDED)]
    pub(crate) lit: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) reports: report::Reports,
}

const VERSION: &str = concat!("22 (crosslit ", env!("CARGO_PKG_VERSION"), ")");
const ADDED: &str = "Not in lit";

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Run only the tests whose names match, in any case
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER", value_parser = any_case)]
    pub(crate) filter: Option<Regex>,
    /// Leave out the tests whose names match
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER_OUT", value_parser = any_case)]
    pub(crate) filter_out: Option<Regex>,
    /// Run only the tests that failed last time
    #[arg(long)]
    pub(crate) filter_failed: bool,
    /// Expect these tests to fail
    #[arg(long, value_name = "A;B", env = "LIT_XFAIL", value_delimiter = ';')]
    pub(crate) xfail: Vec<String>,
    /// Do not expect these tests to fail
    #[arg(long, value_name = "A;B", env = "LIT_XFAIL_NOT", value_delimiter = ';')]
    pub(crate) xfail_not: Vec<String>,
    /// Leave out the tests that XFAIL or --xfail expects to fail
    #[arg(long)]
    pub(crate) exclude_xfail: bool,
    /// Split the tests into this many shards
    #[arg(long, value_name = "M", env = "LIT_NUM_SHARDS", requires = "run_shard")]
    pub(crate) num_shards: Option<NonZeroUsize>,
    /// Run this shard, from 1
    #[arg(long, value_name = "N", env = "LIT_RUN_SHARD", requires = "num_shards")]
    pub(crate) run_shard: Option<NonZeroUsize>,
    /// Run no more than this many tests
    #[arg(long, value_name = "N")]
    pub(crate) max_tests: Option<NonZeroUsize>,
    /// `smart` starts with the tests that failed last time, then the slow ones
    #[arg(long, value_enum, default_value = "smart")]
    pub(crate) order: Order,
    /// The same as --order=random
    #[arg(long)]
    pub(crate) shuffle: bool,
    /// Succeed if the filters leave no test
    #[arg(long)]
    pub(crate) allow_empty_runs: bool,
    /// List the suites, and run nothing
    #[arg(long)]
    pub(crate) show_suites: bool,
    /// List the tests, and run nothing
    #[arg(long)]
    pub(crate) show_tests: bool,
    /// List the features that the tests name, and run nothing
    #[arg(long)]
    pub(crate) show_used_features: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Order {
    Smart,
    Lexical,
    Random,
}

#[derive(clap::Args)]
pub(crate) struct Display {
    /// Show only failures, and a short summary
    #[arg(short, long, action = ArgAction::Count)]
    quiet: u8,
    /// Show only failures, and a progress bar
    #[arg(short, long, action = ArgAction::Count)]
    succinct: u8,
    /// Show the commands and output of each failure
    #[arg(short, long, alias = "echo-all-commands", action = ArgAction::Count)]
    verbose: u8,
    /// Show the commands and output of every test
    #[arg(short = 'a', long, action = ArgAction::Count)]
    show_all: u8,
    /// Which tests' commands and output to show
    #[arg(long, value_enum, value_name = "WHICH", default_value = "off")]
    pub(crate) test_output: Which,
    /// Which tests' results to show as they finish
    #[arg(long, value_enum, value_name = "WHICH", default_value = "all")]
    pub(crate) print_result_after: Which,
    /// The least serious messages to show
    #[arg(long, value_enum, value_name = "LEVEL", default_value = "note")]
    pub(crate) diagnostic_level: Level,
    /// Count only failures in the summary
    #[arg(long)]
    pub(crate) terse_summary: bool,
    #[arg(long, hide = true)]
    no_terse_summary: bool,
    /// Show a progress bar
    #[arg(long)]
    pub(crate) progress_bar: bool,
    /// Show none
    #[arg(long)]
    no_progress_bar: bool,
    /// List tests by their paths from here
    #[arg(short, long)]
    pub(crate) relative_paths: bool,
    /// Show the slowest tests, and a histogram
    #[arg(long)]
    pub(crate) time_tests: bool,
    /// List the tests that were not selected
    #[arg(long)]
    pub(crate) show_excluded: bool,
    /// List the tests that the run stopped before
    #[arg(long)]
    pub(crate) show_skipped: bool,
    /// List the unsupported tests
    #[arg(long)]
    pub(crate) show_unsupported: bool,
    /// List the tests that passed
    #[arg(long)]
    pub(crate) show_pass: bool,
    /// List the tests that passed on a retry
    #[arg(long)]
    pub(crate) show_flakypass: bool,
    /// List the tests that failed as expected
    #[arg(long)]
    pub(crate) show_xfail: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Which {
    Off,
    Failed,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
}

#[derive(clap::Args)]
pub(crate) struct Files {
    /// Write the results as lit's JSON
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Write the results as lit's XML
    #[arg(long, value_name = "FILE")]
    pub(crate) xunit_xml_output: Option<PathBuf>,
    /// Put only failures in those two
    #[arg(long)]
    pub(crate) report_failures_only: bool,
    /// Give those two names that no file has yet
    #[arg(long)]
    pub(crate) use_unique_output_file_name: bool,
}

impl Arguments {
    /// Reads the arguments after the program's name, and then those in `LIT_OPTS`.
    pub fn read(given: Vec<String>) -> Result<Self, clap::Error> {
        let mut command = Self::command();
        let mut words = vec!["lit".to_owned()];
        let options = shlex::split(&std::env::var("LIT_OPTS").unwrap_or_default());
        let options = options
            .ok_or_else(|| command.error(ErrorKind::InvalidValue, "LIT_OPTS has an open quote"))?;
        for word in given.into_iter().chain(options) {
            match word.strip_prefix('@').map(std::fs::read_to_string) {
                Some(Ok(text)) => words.extend(text.lines().map(String::from)),
                Some(Err(error)) => {
                    return Err(command.error(ErrorKind::Io, format!("{word}: {error}")));
                }
                None => words.push(word),
            }
        }
        let matches = command.try_get_matches_from_mut(words)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        if arguments.selection.run_shard > arguments.selection.num_shards {
            let message = "--run-shard must be between 1 and --num-shards (inclusive)";
            return Err(command.error(ErrorKind::InvalidValue, message));
        }
        arguments.display.settle(&matches);
        Ok(arguments)
    }
}

impl Display {
    /// Several flags set the same things, and the later one wins.
    fn settle(&mut self, matches: &ArgMatches) {
        let given = |id: &&clap::Id| {
            matches.value_source(id.as_str()) == Some(clap::parser::ValueSource::CommandLine)
        };
        let mut flags: Vec<_> = matches.ids().filter(given).map(clap::Id::as_str).collect();
        flags.sort_by_key(|flag| matches.index_of(flag));
        let (output, results, level) = (
            self.test_output,
            self.print_result_after,
            self.diagnostic_level,
        );
        (self.test_output, self.print_result_after) = (Which::Off, Which::All);
        for flag in flags {
            match flag {
                "verbose" => self.show_output(Which::Failed),
                "show_all" => self.show_output(Which::All),
                "test_output" => self.show_output(output),
                "print_result_after" => self.show_results(results),
                "diagnostic_level" => self.diagnostic_level = level,
                "terse_summary" | "no_terse_summary" => {
                    self.terse_summary = flag == "terse_summary"
                }
                "progress_bar" | "no_progress_bar" => self.progress_bar = flag == "progress_bar",
                "succinct" => {
                    self.show_results(Which::Failed);
                    self.progress_bar = true;
                }
                "quiet" => {
                    (self.test_output, self.print_result_after) = (Which::Off, Which::Failed);
                    (self.diagnostic_level, self.terse_summary) = (Level::Error, true);
                }
                _ => {}
            }
        }
    }

    fn show_output(&mut self, which: Which) {
        self.test_output = which;
        self.print_result_after = self.print_result_after.max(which);
    }

    fn show_results(&mut self, which: Which) {
        self.print_result_after = which;
        self.test_output = self.test_output.min(which);
    }

    pub(crate) fn note(&self, message: &str) {
        if self.diagnostic_level == Level::Note {
            eprintln!("lit: note: {message}");
        }
    }
}

impl Which {
    pub(crate) fn includes(self, failed: bool) -> bool {
        self == Self::All || (self == Self::Failed && failed)
    }
}

fn any_case(pattern: &str) -> Result<Regex, String> {
    Regex::new(&format!("(?i){pattern}")).map_err(|error| error.to_string())
}
