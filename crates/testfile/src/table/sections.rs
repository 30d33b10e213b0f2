//! Lets a template make only some of its sections.
//!
//! A template is compiled once, with each section wrapped in its condition and in a switch that
//! leaves its body out of an outline. The wrapping adds no lines.

use std::collections::HashSet;

use minijinja::{Environment, Value};

use super::template::{assigned, at};
use super::{Snippet, TableError, length, line_ends};
use crate::{Language, short};

/// A user's variable cannot start with `_`.
const IS_WHOLE: &str = "_is_whole";
const SECTIONS: &str = "_sections";
/// A section with one of these has a say in the test's backends, or in whether it parses.
const SHAPING_WORDS: [&str; 5] = ["ENTRY", "RUN:", "DEFINE:", "include", "import"];
/// A section with one of these may speak for every language.
const SHARED_WORDS: [&str; 7] = [
    "REQUIRES",
    "UNSUPPORTED",
    "XFAIL",
    "ALLOW",
    "TIMEOUT",
    "FLAGS",
    "CHECK",
];
/// Only the text of such a source tells a kernel from a shader.
const SHAPING_LANGUAGES: [&str; 2] = [".spvasm", ".ll"];

/// How much of a test to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Outline,
    Whole,
    /// The whole of this many sections, and nothing of the rest.
    Sections(usize),
}

impl Detail {
    pub(super) fn variable(self, name: &str) -> Option<Value> {
        match (name, self) {
            (IS_WHOLE, _) => Some((self != Self::Outline).into()),
            (SECTIONS, Self::Sections(count)) => Some(count.into()),
            (SECTIONS, _) => Some(u32::MAX.into()),
            _ => None,
        }
    }
}

pub(super) struct Sections {
    /// For each, the one language that needs it, if there is only one.
    languages: Vec<Option<Language>>,
    pub(super) has_optional_source: bool,
}

struct Section<'a> {
    /// Without the condition.
    separator: &'a str,
    condition: Option<&'a str>,
    body: &'a str,
    /// The variables that the separator and the condition read.
    opening_reads: HashSet<String>,
    body_reads: HashSet<String>,
    /// Whether an outline has the body.
    shapes: bool,
}

impl Sections {
    /// Also gives the template's text, wrapped.
    pub(super) fn wrap(
        template: &Snippet,
        environment: &Environment<'_>,
    ) -> Result<(Self, String), TableError> {
        let (mut wrapped, mut sections) = split(template, environment)?;
        let mut read_later = HashSet::new();
        for section in sections.iter_mut().rev() {
            section.shapes |= assigned(section.body).any(|name| read_later.contains(name));
            if section.shapes {
                read_later.extend(section.body_reads.drain());
            }
            read_later.extend(section.opening_reads.drain());
        }
        wrapped.extend((0..).zip(&sections).map(|(index, it)| it.wrapped(index)));
        let is_optional_source =
            |it: &Section<'_>| it.condition.is_some() && it.separator.contains("--- source.");
        let sections = Self {
            languages: sections.iter().map(Section::language).collect(),
            has_optional_source: sections.iter().any(is_optional_source),
        };
        Ok((sections, wrapped))
    }

    /// As far as the last section that these languages need. Whatever is made stays on its line.
    pub(super) fn detail_for(&self, wanted: &[&Language]) -> Detail {
        let is_needed = |own: &Option<_>| own.as_ref().is_none_or(|own| wanted.contains(&own));
        let Some(last) = self.languages.iter().rposition(is_needed) else {
            return Detail::Whole;
        };
        // A language's pipeline is an error without its source.
        let keeps_languages_whole = |&count: &usize| {
            let (made, rest) = self.languages.split_at(count);
            !rest.iter().any(|language| made.contains(language))
        };
        let count = (last + 1..self.languages.len()).find(keeps_languages_whole);
        count.map_or(Detail::Whole, Detail::Sections)
    }
}

/// The text before the first section, and the sections.
fn split<'a>(
    template: &'a Snippet,
    environment: &Environment<'_>,
) -> Result<(String, Vec<Section<'a>>), TableError> {
    let (text, start) = (template.text.as_str(), &template.place);
    let found = script::sections(text).map_err(|error| start.below(error.line - 1).error(error))?;
    // Each part must be whole by itself, or its blocks would pair with the wrapping's.
    let reads = |part: &str, line: usize| match environment.template_from_str(part) {
        Ok(part) => Ok(part.undeclared_variables(false)),
        Err(error) => Err(at(&start.below(line - 1), &error)),
    };
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let header = lines[..found.first().map_or(lines.len(), |first| first.line - 2)].concat();
    reads(&header, 1)?;
    let mut sections = Vec::new();
    for script::Section {
        text: body, line, ..
    } in found
    {
        let written = lines[line - 2].trim_end();
        let (separator, condition) = written.split_once(" if ").unzip();
        let separator = separator.unwrap_or(written);
        let opening = Snippet {
            text: format!(
                "<% if {} %>{separator}<% endif %>",
                condition.unwrap_or("1")
            ),
            place: start.below(line - 2),
        };
        length::check_template(&opening)?;
        sections.push(Section {
            separator,
            condition,
            body,
            opening_reads: reads(&opening.text, line - 1)?,
            body_reads: reads(body, line)?,
            shapes: SHAPING_WORDS.iter().any(|it| body.contains(it))
                || SHAPING_LANGUAGES.iter().any(|it| separator.ends_with(it))
                || separator.contains("${"),
        });
    }
    Ok((line_ends::keep(&header), sections))
}

impl Section<'_> {
    fn wrapped(&self, index: usize) -> String {
        let (separator, body) = (self.separator, line_ends::keep(self.body));
        let condition = self.condition.unwrap_or("1");
        let switch = if self.shapes { "1" } else { IS_WHOLE };
        let is_open = !body.is_empty() && !body.ends_with('\n');
        let end = if is_open { "\n" } else { "" };
        // `+` keeps the white space that the engine trims around a block.
        format!(
            "<% if {index} < {SECTIONS} and ({condition}) %>{separator}<%+ if {switch} +%>\n{body}{end}\
             <% else %>${{'\\n'}}<% endif %><% endif %>"
        )
    }

    /// That of a `source.LANGUAGE` or a `pipeline.LANGUAGE.yaml` which no other language needs.
    fn language(&self) -> Option<Language> {
        if self.shapes || SHARED_WORDS.iter().any(|it| self.body.contains(it)) {
            return None;
        }
        let (_, name) = self.separator.split_once("--- ")?;
        match name.strip_prefix("source.") {
            Some(rest) => rest.rsplit('.').next().map(Language::new),
            None => short::language_of_pipeline(name),
        }
    }
}
