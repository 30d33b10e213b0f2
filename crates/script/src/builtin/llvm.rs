//! LLVM's test tools: `FileCheck`, `count` and `split-file`. The shell itself deals with `not`.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::{fs, io};

use process::{Exit, Output};

use super::{Refusal, finished};
use crate::Call;
use crate::sections::{Section, byte_sections};

/// Those of the built-ins that are LLVM's programs.
pub const LLVM_TOOLS: [&str; 4] = ["FileCheck", "not", "count", "split-file"];

/// Whether a file that has the name of one of [`LLVM_TOOLS`] is LLVM's own: it lies beside a
/// FileCheck, and neither is a script.
pub fn is_llvm_tool(file: &Path) -> bool {
    let is_compiled = |file: &Path| {
        let mut start = [0; 2];
        let file = process::which(file).and_then(|file| fs::File::open(file).ok());
        file.is_some_and(|mut file| file.read_exact(&mut start).is_ok() && start != *b"#!")
    };
    let file_check = file.with_file_name("FileCheck");
    is_compiled(&file_check) && (file == file_check || is_compiled(file))
}

pub(super) fn file_check(call: &Call<'_>) -> Result<Output, Refusal> {
    let filecheck::Exit {
        code,
        stdout,
        stderr,
    } = filecheck::main(call.argv, call);
    let exit = match code {
        Some(code) => Exit::Code(code.into()),
        None => call.limits.reached().unwrap_or(Exit::Cancelled),
    };
    Ok(Output {
        exit,
        ..Output::new(0, stdout, stderr)
    })
}

impl filecheck::System for Call<'_> {
    fn read(&self, path: &str) -> io::Result<Cow<'_, [u8]>> {
        Call::read(self, path)
    }

    fn variable(&self, name: &str) -> Option<String> {
        Some(self.env.get(name)?.display().to_string())
    }

    fn should_stop(&self) -> bool {
        self.limits.reached().is_some()
    }
}

pub(super) fn count(call: &Call<'_>) -> Result<Output, Refusal> {
    let expected = match call.args() {
        [count] => count.parse::<usize>().ok(),
        _ => None,
    };
    let Some(expected) = expected else {
        return Ok(Output::new(2, [], "usage: count <expected line count>\n"));
    };
    Ok(finished(
        match memchr::memchr_iter(b'\n', call.stdin.take()).count() {
            lines if lines == expected => String::new(),
            lines => format!("Expected {expected} lines, got {lines}.\n"),
        },
    ))
}

pub(super) fn split_file(call: &Call<'_>) -> Result<Output, Refusal> {
    let (mut leading_lines, mut operands) = (false, Vec::new());
    for argument in call.args() {
        match argument.trim_start_matches('-') {
            option if option.is_empty() || option == argument => operands.push(argument),
            "leading-lines" => leading_lines = true,
            "no-leading-lines" => {}
            _ => return Err(Refusal::UseProgram),
        }
    }
    let [input, folder] = operands[..] else {
        let usage = "split-file: error: give an input file and an output directory\n";
        return Ok(finished(usage.to_owned()));
    };
    let split = || {
        let error = |name, error: io::Error| format!("split-file: error: {name}: {error}\n");
        let text = call.read(input).map_err(|e| error(input, e))?;
        let sections = byte_sections(&text);
        let sections = sections.map_err(|e| format!("{input}:{}: error: {e}\n", e.line))?;
        if sections.is_empty() {
            return Err(error(
                input,
                io::Error::other("no part separator was found"),
            ));
        }
        write(&sections, &call.path(folder), leading_lines).map_err(|e| error(folder, e))
    };
    Ok(finished(split().err().unwrap_or_default()))
}

fn write(sections: &[Section<'_, [u8]>], folder: &Path, leading_lines: bool) -> io::Result<()> {
    if folder.is_file() {
        fs::remove_file(folder)?;
    }
    let mut made = None;
    for section in sections {
        let path = folder.join(section.name.trim_start_matches('/'));
        let parent = path.parent().unwrap_or(folder);
        if made.as_deref() != Some(parent) {
            fs::create_dir_all(parent)?;
            made = Some(parent.to_owned());
        }
        let padding = if leading_lines { section.line - 1 } else { 0 };
        fs::write(path, [&b"\n".repeat(padding), section.text].concat())?;
    }
    Ok(())
}
