//! `--keep`: a folder for each failure, fit to attach to a bug report. It repeats the failure on
//! another machine that has the same tools.

mod inputs;
mod settings;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use evaluate::Evaluated;
use events::TestResult;
use plan::{Planned, goldens};
use process::{quote, quote_all};

use crate::RunOptions;
use inputs::Inputs;
use settings::Settings;

/// Discovery passes over a folder that has this file, so no later run takes the copy for a test.
const TAG: (&str, &str) = (
    "CACHEDIR.TAG",
    "Signature: 8a477f597d28d172789f06886806bc55\n# A failure that `crosslit run --keep` has kept.\n",
);
const SCRIPT: &str = "reproduce.sh";

/// `selecting` has the arguments that select the result in `crosslit run`.
pub(crate) fn keep(
    root: &Path,
    planned: &Planned,
    evaluated: &Evaluated<'_>,
    result: &TestResult,
    selecting: &[String],
    options: &RunOptions,
) -> io::Result<PathBuf> {
    let found = &planned.found;
    let parent = root.join(&found.name);
    fs::create_dir_all(&parent)?;
    // It gets its name once it is whole.
    let draft = tempfile::Builder::new()
        .prefix(".keep-")
        .tempdir_in(&parent)?;
    let folder = draft.path().join("whole");
    let write = |name: &Path, bytes: &[u8]| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, bytes)
    };
    let text = found.read().unwrap_or_default();
    let settings = Settings::of(planned, evaluated)?;
    let inputs = Inputs::of(planned, &text, &settings.arguments);
    let test = inputs.home.join(found.path.file_name().unwrap_or_default());
    for (name, bytes) in &evaluated.observation.artifacts.files {
        write(name, bytes)?;
    }
    for (name, original) in &inputs.files {
        write(name, &fs::read(original)?)?;
    }
    for name in &inputs.folders {
        fs::create_dir_all(folder.join(name))?;
    }
    write(&test, text.as_bytes())?;
    for compiler in planned.backends.iter().flat_map(|it| &it.name.compiler) {
        if let (true, Ok(golden)) = (
            settings.has_goldens,
            fs::read(goldens::path_for(&found.path, compiler)),
        ) {
            write(&goldens::path_for(&test, compiler), &golden)?;
        }
    }
    let (verdict, backend, message) = (result.verdict, &result.backend, &result.message);
    let report = format!("{verdict}: {} [{backend}]\n{message}\n", result.test);
    let rerun = ["run".into(), test.display().to_string()];
    let rerun = quote_all(rerun.iter().chain(selecting));
    let script = script(planned, evaluated, &settings, &inputs, &rerun, options);
    let own = [("failure.txt", &*report), (SCRIPT, &script), TAG];
    for (name, text) in settings
        .files
        .iter()
        .map(|(name, text)| (*name, &**text))
        .chain(own)
    {
        write(name.as_ref(), text.as_bytes())?;
    }
    #[cfg(unix)]
    fs::set_permissions(
        folder.join(SCRIPT),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )?;
    publish(&folder, &parent, &backend.replace('/', "@"))
}

fn script(
    planned: &Planned,
    evaluated: &Evaluated<'_>,
    settings: &Settings,
    inputs: &Inputs,
    rerun: &str,
    options: &RunOptions,
) -> String {
    const PROGRAM: &str = "\"$crosslit\"";
    let program = quote(&options.settings.program);
    let mut text = format!(
        "#!/bin/sh\n# Runs the tools one by one, and then the whole test, which gives the exit status.\n\
         cd \"$(dirname \"$0\")\" || exit 2\n\
         crosslit={program}\n[ -x {PROGRAM} ] || crosslit=crosslit\nset --\n"
    );
    if settings.needs_originals {
        let files = planned
            .suite
            .config
            .files
            .iter()
            .map(|it| it.display().to_string());
        text += &format!(
            "# These set up a device or a program that only the first machine may have.\n\
             for file in {}; do\n  [ -f \"$file\" ] && set -- \"$@\" --config \"$file\"\ndone\n",
            quote_all(files)
        );
    }
    text += "set -x\n";
    let (folder, home) = (
        planned.found.folder().to_string_lossy(),
        inputs.home.to_string_lossy(),
    );
    let configs = quote_all(&planned.suite.setup.config_arguments);
    for command in &evaluated.observation.artifacts.commands {
        let command = match command.strip_prefix(&*program) {
            Some(rest) if configs.is_empty() => format!("{PROGRAM}{rest}"),
            Some(rest) => format!("{PROGRAM}{}", rest.replace(&configs, "\"$@\"")),
            None => command.clone(),
        };
        // The program itself may lie in the test's folder, and is not kept.
        let (tool, arguments) = command.split_once(' ').unwrap_or((&command, ""));
        text += &format!("{tool} {}\n", arguments.replace(&*folder, &home));
    }
    text + &format!("{PROGRAM} {rerun} \"$@\"{}\n", settings.last_arguments())
}

/// Gives `folder` a name in `parent`. What another run or test has kept there is left alone.
fn publish(folder: &Path, parent: &Path, name: &str) -> io::Result<PathBuf> {
    let mut target = parent.join(name);
    for number in 2.. {
        match fs::rename(folder, &target) {
            Ok(()) => break,
            Err(_) if target.exists() => target = parent.join(format!("{name}.{number}")),
            Err(error) => return Err(error),
        }
    }
    Ok(target)
}
