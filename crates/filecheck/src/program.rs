//! The `FileCheck` program, for any caller that can read files for it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;

use crate::text::lossy;
use crate::{Checked, CommandLine, Source, Status, empty_input, matching, with_checks};

/// How many `@FILE`s are read, since one may name itself.
const FILE_LIMIT: usize = 100;

/// What the program needs from its surroundings.
pub trait System {
    /// The contents of a file, or of stdin for `-`.
    fn read(&self, path: &str) -> io::Result<Cow<'_, [u8]>>;

    /// The value of an environment variable.
    fn variable(&self, name: &str) -> Option<String>;

    /// Whether stderr shows colours.
    fn shows_color(&self) -> bool {
        false
    }

    /// Whether to give up. Asked now and then.
    fn should_stop(&self) -> bool {
        false
    }
}

/// How the program ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    /// `None` if [`System::should_stop`] ended it.
    pub code: Option<u8>,
    pub stdout: &'static str,
    pub stderr: Vec<u8>,
}

/// Does what `FileCheck` does. `argv` starts with the program's name.
pub fn main(argv: &[String], system: &dyn System) -> Exit {
    let arguments = arguments(argv.get(1..).unwrap_or_default(), system);
    let (code, stdout, stderr) = match CommandLine::parse(&arguments) {
        Err(error) => (Some(1), "", format!("FileCheck: {error}\n").into()),
        Ok(CommandLine {
            information: Some(text),
            ..
        }) => (Some(0), text, Vec::new()),
        Ok(line) => {
            let Checked {
                status,
                diagnostics,
            } = run(line, argv, system).unwrap_or_else(Checked::invalid);
            let code = match status {
                Status::Passed => Some(0),
                Status::Failed => Some(1),
                Status::Invalid => Some(2),
                Status::Interrupted => None,
            };
            (code, "", diagnostics)
        }
    };
    Exit {
        code,
        stdout,
        stderr,
    }
}

/// `FILECHECK_OPTS` and then the arguments, with each `@FILE` that can be read replaced by its words.
fn arguments(given: &[String], system: &dyn System) -> Vec<String> {
    let options = words(&system.variable("FILECHECK_OPTS").unwrap_or_default());
    let mut pending = VecDeque::from([options, given.to_vec()].concat());
    let (mut arguments, mut files) = (Vec::new(), 0);
    while let Some(argument) = pending.pop_front() {
        let file = argument.strip_prefix('@').filter(|_| files < FILE_LIMIT);
        let Some(Ok(text)) = file.map(|file| system.read(file)) else {
            arguments.push(argument);
            continue;
        };
        files += 1;
        for word in words(lossy(&text).trim_start_matches('\u{feff}'))
            .into_iter()
            .rev()
        {
            pending.push_front(word);
        }
    }
    arguments
}

/// Splits as LLVM's tools do, which is not as a shell does: there are no comments, a backslash
/// escapes inside either kind of quotes, and the end of the text closes a quote.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            (' ' | '\t' | '\r' | '\n', None) => words.extend(word.take()),
            ('\\', _) => (word.get_or_insert_default()).push(characters.next().unwrap_or('\\')),
            ('"' | '\'', None) => (quote, word) = (Some(character), word.or(Some(String::new()))),
            _ if quote == Some(character) => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

fn run(line: CommandLine, argv: &[String], system: &dyn System) -> Result<Checked, String> {
    let mut options = line.options;
    options.color = line.color.unwrap_or_else(|| system.shows_color());
    let check_file = line.check_file.filter(|file| !file.is_empty());
    let check_file = check_file.ok_or("<check-file> not specified\n")?;
    let input_file = line.input_file.as_deref().unwrap_or("-");
    options.validate()?;

    let read = |role, path| {
        system.read(path).map_err(|error| {
            let error = error.to_string();
            let reason = error.split(" (os error").next().unwrap_or_default();
            format!(
                "Could not open {role} file '{}': {reason}\n",
                display_name(path)
            )
        })
    };
    let checks = read("check", &check_file)?;
    Ok(with_checks(
        display_name(&check_file),
        checks.into(),
        &options,
        |checks| {
            let input = match read("input", input_file) {
                Ok(input) => input,
                Err(message) => return Checked::invalid(message),
            };
            let name = display_name(input_file);
            match empty_input(Source::new(name, &input), &options) {
                Some(message) => Checked::invalid(format!(
                    "{message}FileCheck command line:  {}\n",
                    argv.join(" ")
                )),
                None => matching::run(checks, name, input.into(), &options, &|| {
                    system.should_stop()
                }),
            }
        },
    ))
}

fn display_name(path: &str) -> &str {
    if path == "-" { "<stdin>" } else { path }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Options(&'static str);

    impl System for Options {
        fn read(&self, path: &str) -> io::Result<Cow<'_, [u8]>> {
            Ok(Cow::Borrowed(match path {
                "outer" => "\u{feff}a @inner\r\nc".as_bytes(),
                "inner" => b"b",
                _ => b"@circle",
            }))
        }

        fn variable(&self, _: &str) -> Option<String> {
            Some(self.0.into())
        }
    }

    #[test]
    fn options_are_split_as_by_llvm() {
        let split = |text| arguments(&["z".into()], &Options(text));
        assert_eq!(split(r"#a 'b\.c' 'd e"), ["#a", "b.c", "d e", "z"]);
        assert_eq!(split("@outer @circle"), ["a", "b", "c", "@circle", "z"]);
    }
}
