//! FileCheck's command line, by the rules of LLVM's tools: one dash or two, and a value after
//! `=` or in the next argument.

use crate::{DumpFilter, DumpInput, Options};

/// What a command line asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// `options.color` is false unless `color` is `Some(true)`.
    pub options: Options,
    pub check_file: Option<String>,
    /// `None` or `-` is stdin.
    pub input_file: Option<String>,
    /// `--color`, if it was given.
    pub color: Option<bool>,
    /// Text to print instead of checking: help or the version.
    pub information: Option<&'static str>,
}

/// A command line that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UsageError {
    #[error("Unknown command line argument '{0}'.  Try: 'FileCheck --help'")]
    Unknown(String),
    #[error("for the {}{} option: requires a value!", dashes(.0), .0)]
    MissingValue(String),
    #[error("for the {}{} option: {}", dashes(.0), .0, .1)]
    BadValue(String, String),
    #[error(
        "Too many positional arguments specified!\nCan specify at most 1 positional arguments: See: FileCheck --help"
    )]
    TooManyFiles,
}

/// LLVM writes an option of one letter with one dash.
fn dashes(option: &str) -> &'static str {
    if option.len() == 1 { "-" } else { "--" }
}

const VERSION: &str = concat!(
    "crosslit ",
    env!("CARGO_PKG_VERSION"),
    ", compatible with FileCheck of LLVM version 22\n"
);

impl CommandLine {
    /// Reads the arguments that follow the program's name.
    pub fn parse(arguments: &[impl AsRef<str>]) -> Result<Self, UsageError> {
        let mut line = Self::default();
        let mut dump = None;
        let mut files = Vec::new();
        let mut arguments = arguments.iter().map(AsRef::as_ref);
        while let Some(argument) = arguments.next() {
            let option = match argument.strip_prefix('-') {
                Some("-") => break,
                None | Some("") => {
                    files.push(argument);
                    continue;
                }
                Some(option) => option.strip_prefix('-').unwrap_or(option),
            };
            if let Some(define) = option.strip_prefix('D') {
                if define.is_empty() {
                    return Err(UsageError::MissingValue(option.to_owned()));
                }
                line.options.defines.push(define.to_owned());
                continue;
            }
            let (name, attached) = option
                .split_once('=')
                .map_or((option, None), |(n, v)| (n, Some(v)));
            if !line.switch(name, attached)? {
                let value = || attached.or_else(|| arguments.next());
                let known = line.setting(name, value, &mut dump)?;
                known
                    .then_some(())
                    .ok_or_else(|| UsageError::Unknown(argument.to_owned()))?;
            }
        }
        files.extend(arguments);
        line.options.dump_input = dump.unwrap_or_default();
        line.options.color = line.color == Some(true);
        line.check_file = files.pop().map(str::to_owned);
        files
            .is_empty()
            .then_some(line)
            .ok_or(UsageError::TooManyFiles)
    }

    /// Obeys an option that needs no value; false if `name` is not one.
    fn switch(&mut self, name: &str, value: Option<&str>) -> Result<bool, UsageError> {
        let on = || match value.unwrap_or_default() {
            "" | "1" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "false" | "False" | "FALSE" => Ok(false),
            other => {
                let problem =
                    format!("'{other}' is invalid value for boolean argument! Try 0 or 1");
                Err(UsageError::BadValue(name.to_owned(), problem))
            }
        };
        let options = &mut self.options;
        match name {
            "allow-empty" => options.allow_empty = on()?,
            "allow-unused-prefixes" => options.allow_unused_prefixes = on()?,
            "allow-deprecated-dag-overlap" => options.allow_deprecated_dag_overlap = on()?,
            "enable-var-scope" => options.enable_var_scope = on()?,
            "ignore-case" => options.ignore_case = on()?,
            "match-full-lines" => options.match_full_lines = on()?,
            "strict-whitespace" => options.strict_whitespace = on()?,
            "v" if options.verbosity < 2 => options.verbosity = u8::from(on()?),
            "vv" if on()? => options.verbosity = 2,
            "v" | "vv" | "disable-symbolication" => _ = on()?,
            "color" => self.color = Some(on()?),
            "h" | "help" | "help-hidden" | "help-list" | "version" if let Some(value) = value => {
                let problem = format!("does not allow a value! '{value}' specified.");
                return Err(UsageError::BadValue(name.to_owned(), problem));
            }
            "h" | "help" | "help-hidden" | "help-list" => {
                self.information = Some(include_str!("help.txt"))
            }
            "version" => self.information = Some(VERSION),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Obeys an option that takes a value; false if `name` is not one. Where a `dump-input`
    /// option is repeated, the value that shows most wins.
    fn setting<'a>(
        &mut self,
        name: &str,
        value: impl FnOnce() -> Option<&'a str>,
        dump: &mut Option<DumpInput>,
    ) -> Result<bool, UsageError> {
        let value = || value().ok_or_else(|| UsageError::MissingValue(name.to_owned()));
        let bad = |problem| UsageError::BadValue(name.to_owned(), problem);
        let unknown = |value| bad(format!("Cannot find option named '{value}'!"));
        let options = &mut self.options;
        match name {
            "input-file" => self.input_file = Some(value()?.to_owned()),
            "check-prefix" => options.check_prefixes.push(value()?.to_owned()),
            "check-prefixes" => options
                .check_prefixes
                .extend(value()?.split(',').map(str::to_owned)),
            "comment-prefixes" => options
                .comment_prefixes
                .extend(value()?.split(',').map(str::to_owned)),
            "implicit-check-not" => options.implicit_check_not.push(value()?.to_owned()),
            "dump-input" => match value()? {
                "help" => self.information = Some(crate::report::legend()),
                "always" => *dump = Some(DumpInput::Always),
                "fail" => *dump = Some(DumpInput::Fail).max(*dump),
                "never" => *dump = Some(DumpInput::Never).max(*dump),
                other => return Err(unknown(other)),
            },
            "dump-input-filter" => {
                let filter = match value()? {
                    "all" => DumpFilter::All,
                    "annotation-full" => DumpFilter::AnnotationFull,
                    "annotation" => DumpFilter::Annotation,
                    "error" => DumpFilter::Error,
                    other => return Err(unknown(other)),
                };
                options.dump_input_filter = options.dump_input_filter.max(Some(filter));
            }
            "dump-input-context" => {
                let value = value()?;
                let lines = value
                    .parse::<u32>()
                    .map_err(|_| bad(format!("'{value}' value invalid for uint argument!")))?;
                options.dump_input_context = options.dump_input_context.max(Some(lines as usize));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_option_of_one_letter_has_one_dash_in_a_message() {
        for (argument, start) in [
            ("-D", "for the -D option: requires a value!"),
            ("--v=x", "for the -v option: 'x' is invalid"),
            ("-vv=x", "for the --vv option: 'x' is invalid"),
        ] {
            let error = super::CommandLine::parse(&[argument]).unwrap_err();
            assert!(error.to_string().starts_with(start), "{error}");
        }
    }
}
