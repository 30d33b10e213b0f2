//! `crosslit lit`: LLVM's lit.

use std::process::ExitCode;

pub(super) fn run(arguments: Vec<String>) -> anyhow::Result<ExitCode> {
    let arguments = lit::Arguments::read(arguments).unwrap_or_else(|error| error.exit());
    let _warden = crate::suite::warden()?;
    let status = lit::run(&arguments, crate::suite::cancel_on_signal()?)?;
    Ok(ExitCode::from(status as u8))
}
