//! The `command` of a custom compiler, a validator or an external device.
//!
//! A plain command is split into words first, so a value is one argument whatever it holds. One
//! with a shell's operators goes to `sh`, with the values quoted.

mod shell;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use process::{Command, quote, quote_all};

use shell::operators;
pub use shell::tool_commands;

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("the command is empty")]
    Empty,
    #[error("a quote is not closed")]
    Quote,
    #[error("unknown placeholder {{{name}}}; the placeholders are {{{}}}", known.join("}, {"))]
    Placeholder {
        name: String,
        known: &'static [&'static str],
    },
}

#[derive(Clone, Debug)]
pub struct Template {
    text: String,
    /// Never empty.
    words: Vec<String>,
    needs_shell: bool,
    folder: Option<PathBuf>,
}

/// What a placeholder stands for.
pub enum Value<'a> {
    Word(Cow<'a, str>),
    /// Where the placeholder is a whole word, each of these is an argument.
    Words(&'a [String]),
}

impl<'a> From<&'a Path> for Value<'a> {
    fn from(path: &'a Path) -> Self {
        Self::Word(path.to_string_lossy())
    }
}

impl Template {
    /// The command runs in `folder`, and may use the `known` placeholders.
    pub fn parse(
        text: &str,
        folder: Option<PathBuf>,
        known: &'static [&'static str],
    ) -> Result<Self, TemplateError> {
        let words = shlex::split(text).ok_or(TemplateError::Quote)?;
        let first = words.first().ok_or(TemplateError::Empty)?;
        let mut unknown = None;
        replace(text, |name| {
            if !known.contains(&name) {
                unknown.get_or_insert(name.to_owned());
            }
            String::new()
        });
        if let Some(name) = unknown {
            return Err(TemplateError::Placeholder { name, known });
        }
        Ok(Self {
            needs_shell: operators(text).next().is_some()
                || first.contains('=') && !first.contains('/'),
            text: text.into(),
            words,
            folder,
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The files of the programs that may compile, in order. A script need not be executable, since
    /// its interpreter may be named before it.
    pub fn programs(&self) -> Vec<PathBuf> {
        let locate = |words: Vec<String>| {
            let script = || self.folder.clone().unwrap_or_default().join(&words[0]);
            let program = self.start(&words[0]).locate().ok();
            program.or_else(|| Some(script()).filter(|it| it.is_file()))
        };
        let commands = tool_commands(&self.text);
        commands.into_iter().filter_map(locate).collect()
    }

    /// The words of the last program that may compile. Only these say what the output is meant for.
    pub fn last_arguments(&self, flags: &[String]) -> Vec<String> {
        let words = tool_commands(&self.text).pop().unwrap_or_default();
        let expand = |word: String| match word.as_str() {
            "{flags}" => flags.to_vec(),
            _ => vec![word],
        };
        words.into_iter().flat_map(expand).collect()
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.text.contains(&format!("{{{placeholder}}}"))
    }

    /// The file that runs, or else the name that was not found.
    pub fn locate(&self) -> Result<PathBuf, &str> {
        let first = self.words[0].as_str();
        match self.start(first).locate() {
            Ok(program) => Ok(program),
            // The word may be an assignment, or one of the shell's own commands.
            Err(_) if self.needs_shell && is_shell_word(first) => process::which("sh").ok_or("sh"),
            Err(_) => Err(first),
        }
    }

    /// A placeholder that `values` lacks stands for nothing.
    pub fn command(&self, values: &[(&str, Value<'_>)]) -> Command<'static> {
        let value = |name: &str| {
            let given = values.iter().find(|(own, _)| *own == name);
            given.map_or(&Value::Words(&[]), |(_, value)| value)
        };
        let text = |name: &str| match value(name) {
            Value::Word(word) if self.needs_shell => quote(word).into_owned(),
            Value::Word(word) => word.to_string(),
            Value::Words(words) => quote_all(*words),
        };
        if self.needs_shell {
            return self.start("sh").args(["-c", &replace(&self.text, text)]);
        }
        let arguments = self.words[1..].iter().flat_map(|word| {
            let name = word.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            match name.filter(|name| is_name(name)).map(value) {
                Some(Value::Words(words)) => words.to_vec(),
                _ => vec![replace(word, text)],
            }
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

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_lowercase())
}

/// Replaces each `{word}`, but not a shell's `${word}`.
fn replace(text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut pieces = text.split('{');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, rest)) if is_name(name) && !result.ends_with('$') => {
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

    const KNOWN: &[&str] = &["source", "output", "entry", "flags"];

    fn words(text: &str) -> Vec<String> {
        let command = Template::parse(text, None, KNOWN).unwrap().command(&[
            ("source", Path::new("a b.wgsl").into()),
            ("output", Path::new("$(o)").into()),
            ("entry", Value::Word("main".into())),
            ("flags", Value::Words(&["-O".into(), "x y".into()])),
        ]);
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
        let error = Template::parse("cc {sorce}", None, KNOWN).unwrap_err();
        assert!(error.to_string().starts_with("unknown placeholder {sorce}"));
    }
}
