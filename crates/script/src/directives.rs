//! Finds a test's directives. As in lit, a keyword counts anywhere in a line, and the first in
//! a line takes the rest of it.

use memchr::{memchr, memchr_iter, memmem};

use self::Keyword::{AllowRetries, Define, End, Redefine, Requires, Run, Unsupported, XFail};
use crate::{CONDITION_BYTES, COUNT_LIMIT, Condition, Features, Substitutions};

/// The most that a test's commands may grow to, together.
const SCRIPT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Keyword {
    Run,
    Define,
    Redefine,
    Requires,
    Unsupported,
    XFail,
    AllowRetries,
    End,
}

impl Keyword {
    const ALL: [Self; 8] = [
        Run,
        Define,
        Redefine,
        Requires,
        Unsupported,
        XFail,
        AllowRetries,
        End,
    ];

    fn text(self) -> &'static str {
        match self {
            Run => "RUN:",
            Define => "DEFINE:",
            Redefine => "REDEFINE:",
            Requires => "REQUIRES:",
            Unsupported => "UNSUPPORTED:",
            XFail => "XFAIL:",
            AllowRetries => "ALLOW_RETRIES:",
            End => "END.",
        }
    }
}

/// What a test's directives say. Line numbers count from 1.
#[derive(Clone, Debug, Default)]
pub struct Directives {
    /// RUN, DEFINE and REDEFINE in order, each joined with its continuations.
    steps: Vec<Step>,
    pub requires: Vec<Condition>,
    pub unsupported: Vec<Condition>,
    pub xfail: Vec<Condition>,
    pub allow_retries: Option<u32>,
}

/// A RUN line, joined with its continuations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLine {
    /// Where it starts; 0 for a command that is not in the test.
    pub line: usize,
    pub text: String,
}

/// A directive that cannot be read or expanded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct DirectiveError {
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug)]
struct Step {
    keyword: Keyword,
    line: usize,
    text: String,
}

impl Directives {
    /// Reads the directives, up to any `END.` line. A test with no RUN line is not an error here.
    pub fn scan(text: &[u8]) -> Result<Self, DirectiveError> {
        let mut directives = Self::default();
        let mut lists = Vec::new();
        let mut condition_bytes = 0;
        for (count, step) in keyword_lines(text).enumerate() {
            if matches!(step.keyword, Requires | Unsupported | XFail) {
                condition_bytes += step.text.len();
            }
            if count == COUNT_LIMIT || condition_bytes > CONDITION_BYTES {
                let mebibytes = CONDITION_BYTES >> 20;
                return Err(step.error(format!(
                    "a test has at most {COUNT_LIMIT} directives, and {mebibytes} MiB of conditions"
                )));
            }
            match step.keyword {
                End if step.text.trim().is_empty() => break,
                End => {}
                Run | Define | Redefine => {
                    let text = with_line_numbers(&step.text, step.line);
                    join(&mut directives.steps, Step { text, ..step })?;
                }
                Requires | Unsupported | XFail => join(&mut lists, step)?,
                AllowRetries => {
                    let retries = step.text.trim().parse();
                    let retries =
                        retries.map_err(|_| step.error("ALLOW_RETRIES: needs a count"))?;
                    if directives.allow_retries.replace(retries).is_some() {
                        return Err(step.error("Test has more than one ALLOW_RETRIES lines"));
                    }
                }
            }
        }
        for step in directives.steps.iter().chain(&lists) {
            if step.text.ends_with('\\') {
                let keyword = step.keyword.text();
                let message = format!("Test has unterminated '{keyword}' directive (with '\\')");
                return Err(step.error(message));
            } else if matches!(step.keyword, Define | Redefine) {
                step.definition()?;
            }
        }
        for list in lists {
            match list.keyword {
                Requires => &mut directives.requires,
                Unsupported => &mut directives.unsupported,
                _ => &mut directives.xfail,
            }
            .extend(list.conditions()?);
        }
        Ok(directives)
    }

    /// The RUN lines, before substitution.
    pub fn run_lines(&self) -> impl Iterator<Item = RunLine> + '_ {
        let steps = self.steps.iter().filter(|step| step.keyword == Run);
        steps.map(|step| RunLine {
            line: step.line,
            text: step.text.trim().to_owned(),
        })
    }

    /// Puts commands before the test's own, as lit's `preamble_commands` does.
    pub fn prepend(&mut self, commands: &[String]) {
        let steps = commands.iter().map(|text| Step {
            keyword: Run,
            line: 0,
            text: text.clone(),
        });
        self.steps.splice(..0, steps);
    }

    /// The commands to run: each RUN line after substitution, with DEFINE and REDEFINE obeyed.
    pub fn expand(
        &self,
        substitutions: &Substitutions,
        features: &Features,
    ) -> Result<Vec<RunLine>, DirectiveError> {
        let mut substitutions = std::borrow::Cow::Borrowed(substitutions);
        let (mut lines, mut bytes) = (Vec::new(), 0);
        for step in &self.steps {
            let done = if step.keyword == Run {
                let (line, text) = (step.line, substitutions.apply(&step.text, features));
                text.map(|text| {
                    bytes += text.len();
                    lines.push(RunLine { line, text });
                })
            } else {
                let (name, value) = step.definition()?;
                match step.keyword {
                    Define => substitutions.to_mut().define(name, value),
                    _ => substitutions.to_mut().redefine(name, value),
                }
            };
            done.map_err(|message| step.error(message))?;
            if bytes > SCRIPT_BYTES {
                let limit = SCRIPT_BYTES >> 20;
                return Err(step.error(format!("a test's commands have at most {limit} MiB")));
            }
        }
        Ok(lines)
    }

    /// Why REQUIRES or UNSUPPORTED excludes the test, in lit's words, if one does.
    pub fn exclusion(&self, features: &Features) -> Option<String> {
        let list = |conditions: &[Condition], wanted: bool| {
            let found = conditions.iter().filter(|c| c.holds(features) == wanted);
            let found: Vec<_> = found.map(Condition::to_string).collect();
            (!found.is_empty()).then(|| found.join(", "))
        };
        let missing = list(&self.requires, false)
            .map(|list| format!("Test requires the following unavailable features: {list}"));
        missing.or_else(|| {
            let list = list(&self.unsupported, true)?;
            Some(format!(
                "Test does not support the following features and/or targets: {list}"
            ))
        })
    }

    /// The first XFAIL condition that holds.
    pub fn expected_failure(&self, features: &Features) -> Option<&Condition> {
        self.xfail.iter().find(|xfail| xfail.holds(features))
    }
}

impl Step {
    fn error(&self, message: impl Into<String>) -> DirectiveError {
        DirectiveError {
            line: self.line,
            message: message.into(),
        }
    }

    /// The two sides of `%{name} = value`.
    fn definition(&self) -> Result<(&str, &str), DirectiveError> {
        let Some((name, value)) = self.text.split_once('=') else {
            return Err(self.error("Substitution's definition does not contain '='"));
        };
        let name = name.trim();
        let inner = name.strip_prefix("%{").and_then(|n| n.strip_suffix('}'));
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c);
        let first = |c: char| c.is_ascii_alphabetic() || c == '_';
        if !inner.is_some_and(|inner| inner.starts_with(first) && inner.chars().all(allowed)) {
            return Err(self.error(format!(
                "Substitution name '{name}' is malformed: write %{{NAME}}, where NAME starts with \
                 a letter or '_' and holds only letters, digits, '-', '_' and ':'"
            )));
        }
        Ok((name, value.trim()))
    }

    fn conditions(&self) -> Result<Vec<Condition>, DirectiveError> {
        let texts = self.text.split(',').map(str::trim);
        let parse = |text| {
            let mut condition = match text {
                "*" if self.keyword == XFail => Condition::always(),
                _ => Condition::parse(text).map_err(|error| self.error(error.to_string()))?,
            };
            condition.line = self.line;
            Ok(condition)
        };
        texts.filter(|text| !text.is_empty()).map(parse).collect()
    }
}

/// Adds a step, or appends it to the one before if that ends with a backslash.
fn join(steps: &mut Vec<Step>, step: Step) -> Result<(), DirectiveError> {
    let continues = |last: &&mut Step| last.keyword == step.keyword && last.text.ends_with('\\');
    let Some(last) = steps.last_mut().filter(continues) else {
        steps.push(step);
        return Ok(());
    };
    last.text.pop();
    last.text = match step.keyword {
        Run => std::mem::take(&mut last.text) + &step.text,
        Define | Redefine if step.text.is_empty() => {
            return Err(step.error("Substitution's continuation is empty"));
        }
        Define | Redefine => format!("{} {}", last.text.trim_end(), step.text.trim_start()),
        _ => std::mem::take(&mut last.text) + step.text.trim_start(),
    };
    Ok(())
}

/// Each line that holds a keyword, with the text after its first.
fn keyword_lines(text: &[u8]) -> impl Iterator<Item = Step> {
    let places =
        |keyword: Keyword| memmem::find_iter(text, keyword.text()).map(move |at| (at, keyword));
    let mut found: Vec<_> = Keyword::ALL.into_iter().flat_map(places).collect();
    found.sort_by_key(|&(at, _)| at);
    let (mut line, mut read) = (1, 0);
    found.into_iter().filter_map(move |(at, keyword)| {
        line += memchr_iter(b'\n', text.get(read..at)?).count();
        let start = at + keyword.text().len();
        read = memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
        let rest = String::from_utf8_lossy(&text[start..read]);
        Some(Step {
            keyword,
            line,
            text: rest.trim_end().to_owned(),
        })
    })
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
fn with_line_numbers(text: &str, line: usize) -> String {
    let number = |offset: &str| -> Option<i64> {
        let offset = match offset.replace(' ', "") {
            _ if offset.is_empty() => 0,
            signed if signed.starts_with(['+', '-']) => signed.parse().ok()?,
            _ => return None,
        };
        (line as i64).checked_add(offset)
    };
    let mut parts = text.split("%(line");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let closed = part.split_once(')');
        result += &match closed.and_then(|(offset, rest)| Some((number(offset)?, rest))) {
            Some((number, rest)) => format!("{number}{rest}"),
            None => format!("%(line{part}"),
        };
    }
    result
}
