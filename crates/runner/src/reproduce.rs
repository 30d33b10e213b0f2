//! The commands that repeat a result, and that accept a golden.

use evaluate::{BackendName, Evaluated};
use plan::Found;
use process::quote_all;

use crate::RunOptions;

/// The arguments that give one result again, but for the test's path and the run's own files.
/// `voters` are the backends that gave values for `Expect: reference`.
pub(crate) fn selecting(
    evaluated: &Evaluated<'_>,
    voters: &[String],
    options: &RunOptions,
) -> Vec<String> {
    let own = evaluated.backend.name.to_string();
    let own =
        (evaluated.backend.name != BackendName::default() && !voters.contains(&own)).then_some(own);
    let backends = voters.iter().cloned().chain(own);
    let variation = match evaluated.backend.is_reference() {
        true => evaluated.observation.variation,
        false => options.settings.device.variation,
    };
    let flags = backends.flat_map(|backend| ["--backend".into(), backend]);
    let flags = flags.chain(variation.map(|it| format!("--variation={it}")));
    flags.chain(options.arguments.clone()).collect()
}

pub(crate) fn run_command(found: &Found, selecting: &[String], options: &RunOptions) -> String {
    let start = ["crosslit".into(), "run".into(), as_argument(found)];
    quote_all([&start, selecting, &options.file_arguments].concat())
}

pub(crate) fn bless_command(found: &Found, backend: &BackendName, options: &RunOptions) -> String {
    let start = [
        "crosslit",
        "bless",
        &as_argument(found),
        "--backend",
        &backend.to_string(),
    ]
    .map(String::from);
    // An output that was not validated cannot be a golden.
    let others = options
        .arguments
        .iter()
        .filter(|word| *word != "--no-validate");
    quote_all(start.iter().chain(&options.file_arguments).chain(others))
}

fn as_argument(found: &Found) -> String {
    let path = found.shown();
    let prefix = if path.starts_with('-') { "./" } else { "" };
    format!("{prefix}{path}")
}
