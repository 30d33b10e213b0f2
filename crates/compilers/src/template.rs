//! The `command` of a custom compiler or validator.
//!
//! A plain command is split into words first, so a value is one argument whatever it holds. One
//! with a shell's operators goes to `sh`, with the values quoted.

use std::path::{Path, PathBuf};

use process::{Command, quote, quote_all};
use testfile::Entry;

use crate::shell::{operators, tool_commands};

const PLACEHOLDERS: [&str; 5] = ["source", "output", "entry", "stage", "flags"];

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("the command is empty")]
    Empty,
    #[error("a quote is not closed")]
    Quote,
    #[error(
        "unknown placeholder {{{0}}}; the placeholders are {{{all}}}",
        all = PLACEHOLDERS.join("}, {")
    )]
    Placeholder(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Template {
    text: String,
    /// Never empty.
    words: Vec<String>,
    needs_shell: bool,
    folder: Option<PathBuf>,
}

pub(crate) struct Values<'a> {
    pub(crate) source: &'a Path,
    pub(crate) output: &'a Path,
    pub(crate) entry: &'a Entry,
    pub(crate) flags: &'a [String],
}

impl Template {
    pub(crate) fn parse(text: &str, folder: Option<PathBuf>) -> Result<Self, TemplateError> {
        let words = shlex::split(text).ok_or(TemplateError::Quote)?;
        let first = words.first().ok_or(TemplateError::Empty)?;
        let mut unknown = None;
        replace(text, |name| {
            if !PLACEHOLDERS.contains(&name) {
                unknown.get_or_insert(name.to_owned());
            }
            String::new()
        });
        if let Some(name) = unknown {
            return Err(TemplateError::Placeholder(name));
        }
        Ok(Self {
            needs_shell: operators(text).next().is_some()
                || first.contains('=') && !first.contains('/'),
            text: text.into(),
            words,
            folder,
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The files of the programs that may compile, in order. A script need not be executable, since
    /// its interpreter may be named before it.
    pub(crate) fn programs(&self) -> Vec<PathBuf> {
        let locate = |words: Vec<String>| {
            let script = || self.folder.clone().unwrap_or_default().join(&words[0]);
            let program = self.start(&words[0]).locate().ok();
            program.or_else(|| Some(script()).filter(|it| it.is_file()))
        };
        let commands = tool_commands(&self.text);
        commands.into_iter().filter_map(locate).collect()
    }

    /// The words of the last program that may compile. Only these say what the output is meant for.
    pub(crate) fn last_arguments(&self, flags: &[String]) -> Vec<String> {
        let words = tool_commands(&self.text).pop().unwrap_or_default();
        let expand = |word: String| match word.as_str() {
            "{flags}" => flags.to_vec(),
            _ => vec![word],
        };
        words.into_iter().flat_map(expand).collect()
    }

    pub(crate) fn uses(&self, placeholder: &str) -> bool {
        self.text.contains(&format!("{{{placeholder}}}"))
    }

    pub(crate) fn takes_an_entry(&self) -> bool {
        self.uses("entry") || self.uses("stage")
    }

    /// The file that runs, or else the name that was not found.
    pub(crate) fn locate(&self) -> Result<PathBuf, &str> {
        let first = self.words[0].as_str();
        match self.start(first).locate() {
            Ok(program) => Ok(program),
            // The word may be an assignment, or one of the shell's own commands.
            Err(_) if self.needs_shell && is_shell_word(first) => process::which("sh").ok_or("sh"),
            Err(_) => Err(first),
        }
    }

    pub(crate) fn command(&self, values: &Values<'_>) -> Command<'static> {
        let value = |name: &str| match name {
            "source" => values.source.to_string_lossy().into_owned(),
            "output" => values.output.to_string_lossy().into_owned(),
            "entry" => values.entry.name.clone(),
            "stage" => values.entry.stage.name().into(),
            _ => quote_all(values.flags),
        };
        if self.needs_shell {
            let script = replace(&self.text, |name| match name {
                "flags" => value(name),
                _ => quote(&value(name)).into_owned(),
            });
            return self.start("sh").args(["-c", &script]);
        }
        let arguments = self.words[1..].iter().flat_map(|word| match word.as_str() {
            "{flags}" => values.flags.to_vec(),
            _ => vec![replace(word, value)],
        });
        self.start(&self.words[0]).args(arguments)
    }

    fn start(&self, program: &str) -> Command<'static> {
        let mut command = match &self.folder {
            Some(folder) if program.contains('/') => Command::new(folder.join(program)),
            _ => Command::new(program),
        };
        command.cwd.clone_from(&self.folder);
        command
    }
}

fn is_shell_word(word: &str) -> bool {
    const OWN: [&str; 11] = [
        "if", "for", "while", "case", "cd", "exec", "exit", "export", "set", "ulimit", ".",
    ];
    OWN.contains(&word) || word.contains(['=', '(', '{', '$', '!', ';', '<', '>', '|'])
}

/// Replaces each `{word}`, but not a shell's `${word}`.
fn replace(text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut pieces = text.split('{');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_word = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase());
        match piece.split_once('}') {
            Some((name, rest)) if is_word(name) && !result.ends_with('$') => {
                result += &value(name);
                result += rest;
            }
            _ => result.extend(["{", piece]),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        let command = Template::parse(text, None).unwrap().command(&Values {
            source: Path::new("a b.wgsl"),
            output: Path::new("$(o)"),
            entry: &Entry::default(),
            flags: &["-O".into(), "x y".into()],
        });
        let args = command.args.iter().map(|arg| arg.to_string_lossy().into());
        args.collect()
    }

    #[test]
    fn a_value_stays_one_argument() {
        assert_eq!(
            words("tint -ep={entry} {flags} -o {output} {source} '|'"),
            ["-ep=main", "-O", "x y", "-o", "$(o)", "a b.wgsl", "|"]
        );
    }

    #[test]
    fn a_shell_gets_its_values_quoted() {
        assert_eq!(
            words("cat {source} ${x} {flags} > {output}"),
            ["-c", "cat 'a b.wgsl' ${x} -O 'x y' > '$(o)'"]
        );
    }

    #[test]
    fn a_misspelt_placeholder_is_refused() {
        let error = Template::parse("cc {sorce}", None).unwrap_err();
        assert!(error.to_string().starts_with("unknown placeholder {sorce}"));
    }
}
