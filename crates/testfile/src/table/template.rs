//! The template language: Jinja, with delimiters that neither shaders nor check lines use.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Expression, UndefinedBehavior, Value};

use super::axes::Axes;
use super::head::Head;
use super::sections::{Detail, Sections};
use super::{Place, Snippet, TableError, functions, kept, length, limits};

const NAME: &str = "name";
const TEST: &str = "test";

pub(super) struct Templates {
    environment: Environment<'static>,
    name: Place,
    test: Place,
    pub(super) sections: Sections,
}

impl Templates {
    pub(super) fn new(head: &Head, axes: &Axes) -> Result<Self, TableError> {
        let missing = "the table has no template; write one below a line of `---`";
        let test = (head.template.as_ref()).ok_or_else(|| head.start.error(missing))?;
        let name = head.name.clone().unwrap_or_else(|| {
            let placeholders = axes.names().iter().map(|axis| format!("${{{axis}}}"));
            Snippet {
                text: placeholders.collect::<Vec<_>>().join("/"),
                place: head.start.clone(),
            }
        });
        length::check_template(test)?;
        length::check_template(&name)?;
        let environment = environment();
        let (sections, wrapped) = Sections::wrap(test, &environment)?;
        let mut templates = Self {
            environment,
            name: name.place.clone(),
            test: test.place.clone(),
            sections,
        };
        templates.add(NAME, &name, &name.text, axes)?;
        templates.add(TEST, test, &wrapped, axes)?;
        Ok(templates)
    }

    pub(super) fn name(&self, axes: &Arc<Axes>, combination: usize) -> Result<String, TableError> {
        let context = axes.context(combination, Detail::Whole);
        self.render(NAME, context).map_err(|e| at(&self.name, &e))
    }

    pub(super) fn test(
        &self,
        axes: &Arc<Axes>,
        combination: usize,
        detail: Detail,
    ) -> Result<String, TableError> {
        let context = axes.context(combination, detail);
        self.render(TEST, context).map_err(|e| at(&self.test, &e))
    }

    pub(super) fn exclusions<'a>(
        &'a self,
        head: &'a Head,
        axes: &Axes,
    ) -> Result<Exclusions<'a>, TableError> {
        let mut exclusions = Vec::new();
        for snippet in &head.exclusions {
            length::check_condition(snippet)?;
            let condition = (self.environment.compile_expression(&snippet.text))
                .map_err(|error| at(&snippet.place, &error))?;
            let used = condition.undeclared_variables(false);
            self.check_variables(&used, snippet, axes)?;
            let strides = used.iter().filter_map(|name| axes.stride(name));
            exclusions.push(Exclusion {
                stride: strides.min().unwrap_or(axes.combinations()),
                place: &snippet.place,
                condition,
            });
        }
        exclusions.sort_by_key(|exclusion| std::cmp::Reverse(exclusion.stride));
        Ok(Exclusions(exclusions))
    }

    fn render(&self, name: &str, context: Value) -> Result<String, Error> {
        let mut output = Bounded(Vec::new());
        (self.environment.get_template(name)?).render_captured_to(context, &mut output)?;
        Ok(String::from_utf8(output.0).expect("the engine writes whole strings"))
    }

    fn add(
        &mut self,
        name: &'static str,
        written: &Snippet,
        source: &str,
        axes: &Axes,
    ) -> Result<(), TableError> {
        let invalid = |error| at(&written.place, &error);
        (self
            .environment
            .add_template_owned(name, kept::guard_assignments(source)))
        .map_err(invalid)?;
        let template = self.environment.get_template(name).map_err(invalid)?;
        self.check_variables(&template.undeclared_variables(false), written, axes)
    }

    /// Refuses a variable that nothing sets, even on a path that no test takes.
    fn check_variables(
        &self,
        used: &HashSet<String>,
        snippet: &Snippet,
        axes: &Axes,
    ) -> Result<(), TableError> {
        let is_known = |name: &str| {
            // The engine does not count a variable that is set under a condition.
            axes.stride(name).is_some()
                || name.starts_with('_')
                || self.environment.globals().any(|(own, _)| own == name)
                || assigned(&snippet.text).any(|own| own == name)
        };
        let unknown = used.iter().filter(|name| !is_known(name));
        let Some((line, name)) = unknown.map(|it| (line_of(it, &snippet.text), it)).min() else {
            return Ok(());
        };
        let mut known: Vec<_> = axes.variables().collect();
        known.sort_unstable();
        Err(snippet.place.below(line).error(format!(
            "nothing fills `{name}`: it is no axis or value of this table, which has {}",
            known.join(", ")
        )))
    }
}

pub(super) struct Exclusions<'a>(Vec<Exclusion<'a>>);

struct Exclusion<'a> {
    condition: Expression<'a, 'a>,
    /// How many combinations in a row it cannot tell apart.
    stride: usize,
    place: &'a Place,
}

impl Exclusions<'_> {
    /// How many combinations to skip, if this one is excluded. They must be asked for in order.
    pub(super) fn excluded_from(
        &self,
        axes: &Arc<Axes>,
        combination: usize,
    ) -> Result<Option<usize>, TableError> {
        for exclusion in &self.0 {
            if combination.is_multiple_of(exclusion.stride) {
                let value = (exclusion.condition).eval(axes.context(combination, Detail::Whole));
                let value = value.map_err(|error| at(exclusion.place, &error))?;
                if value.is_undefined() {
                    return Err(exclusion.place.error("the condition has no value"));
                } else if value.is_true() {
                    return Ok(Some(exclusion.stride));
                }
            }
        }
        Ok(None)
    }
}

fn environment() -> Environment<'static> {
    let syntax = SyntaxConfig::builder()
        .variable_delimiters("${", "}")
        .block_delimiters("<%", "%>")
        .comment_delimiters("<#", "#>")
        .line_statement_prefix("%%")
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the delimiters are distinct"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(limits::STEPS));
    environment.set_formatter(|output, _, value| {
        if value.is_undefined() || value.is_none() {
            return Err(ErrorKind::UndefinedError.into());
        }
        write_value(output, value, 0)
    });
    environment.add_function(kept::FUNCTION, kept::kept);
    functions::add_to(&mut environment);
    environment
}

/// Flags and lists come out as shaders and YAML have them.
fn write_value(
    output: &mut impl std::fmt::Write,
    value: &Value,
    depth: usize,
) -> Result<(), Error> {
    kept::check_depth(depth)?;
    let written = match value.kind() {
        ValueKind::String => output.write_str(value.as_str().unwrap_or_default()),
        ValueKind::Bool => write!(output, "{}", value.is_true()),
        ValueKind::Seq => {
            output.write_char('[')?;
            for (index, item) in value.try_iter().into_iter().flatten().enumerate() {
                output.write_str(if index == 0 { "" } else { ", " })?;
                write_value(output, &item, depth + 1)?;
            }
            output.write_char(']')
        }
        _ => write!(output, "{value}"),
    };
    Ok(written?)
}

/// The engine's error, for text that starts at `start`.
pub(super) fn at(start: &Place, error: &Error) -> TableError {
    let message = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            format!("the template is past the limit of {} steps", limits::STEPS)
        }
        (ErrorKind::WriteFailure, _) => {
            let limit = limits::TEST_BYTES >> 20;
            format!("the text is past the limit of {limit} MiB")
        }
        (ErrorKind::UndefinedError, None) => "a placeholder on this line has no value".into(),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let lines = error.line().unwrap_or(1).saturating_sub(1);
    start.below(lines).error(message)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The variables and macros that a template may define or change, and some other words.
pub(super) fn assigned(text: &str) -> impl Iterator<Item = &str> {
    let after = |word| text.split(word).skip(1);
    let targets = after("set ").chain(after("macro "));
    targets.flat_map(|rest| {
        words(
            rest.split(['=', '(', '.', '%', '\n'])
                .next()
                .unwrap_or(rest),
        )
    })
}

/// The first line, from 0, on which a variable may be used.
fn line_of(variable: &str, text: &str) -> usize {
    let uses_it = |line: &str| {
        let spans = [("${", "}"), ("<%", "%>"), ("%%", "\n"), ("--- ", "\n")];
        spans.into_iter().any(|(open, close)| {
            let mut inside = (line.split(open).skip(1)).filter_map(|it| it.split(close).next());
            inside.any(|code| words(code).any(|word| word == variable))
        })
    };
    let mentions_it = |line| words(line).any(|word| word == variable);
    (text.lines().position(uses_it))
        .or_else(|| text.lines().position(mentions_it))
        .unwrap_or(0)
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::TEST_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
