//! `crosslit imgdiff`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use evaluate::imgdiff::{Arguments, Incomparable, marked};
use evaluate::offloader::with_double_dash;

use crate::files;

pub(super) fn run(words: &[String]) -> anyhow::Result<ExitCode> {
    let words = words.iter().map(|word| with_double_dash(word));
    let arguments = Arguments::parse_from(["imgdiff".into()].into_iter().chain(words));
    let output = arguments.output.as_ref().map(PathBuf::from);
    let inputs = [&arguments.expected, &arguments.actual].into_iter();
    let inputs = Vec::from_iter(inputs.chain(&arguments.rules).map(PathBuf::from));
    files::check_outputs(&output, &inputs)?;
    let fault = match arguments.compare(|file| files::read(file.as_ref())) {
        Ok(comparison) => {
            if let Some(file) = &output {
                files::create(file, &marked(&comparison)?)?;
            }
            comparison.fault()
        }
        Err(Incomparable::Sizes(why)) => Some(why),
        Err(error @ Incomparable::Unreadable(_)) => return Err(error.into()),
    };
    Ok(fault.map_or(ExitCode::SUCCESS, |fault| {
        eprintln!("imgdiff: error: {fault}");
        ExitCode::FAILURE
    }))
}
