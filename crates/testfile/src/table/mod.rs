//! Tables: one file that expands into many tests.
//!
//! A table is a head in TOML, which gives axes, and a template of a test. Loading a table checks it
//! and names its tests. No test's text is made until something asks for it.

mod axes;
mod functions;
mod head;
mod kept;
mod length;
mod line_ends;
mod sections;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Language;
use axes::Axes;
use head::Head;
pub(crate) use head::is_table;
use sections::Detail;
use template::Templates;

/// How a table's file name ends.
pub const SUFFIX: &str = ".table";

mod limits {
    /// Of the axes of one table, before exclusions.
    pub(super) const COMBINATIONS: usize = 1_000_000;
    pub(super) const TESTS: usize = 100_000;
    pub(super) const NAME_BYTES: usize = 200;
    pub(super) const TEST_BYTES: usize = 16 << 20;
    /// Of the template engine, for one test.
    pub(super) const STEPS: u64 = 5_000_000;
    /// Of one expression or statement.
    pub(super) const CODE_BYTES: usize = 4096;
    /// Of a list that is written out, or kept in a namespace.
    pub(super) const NESTING: usize = 100;
    /// The `elif`s of a template.
    pub(super) const BRANCHES: usize = 500;
    /// How many files one may reach through `extends`, itself included.
    pub(super) const FILES: usize = 8;
}

pub struct Table {
    axes: Arc<Axes>,
    templates: Templates,
    members: Vec<Member>,
}

/// One test of a table.
#[derive(Clone, Debug)]
pub struct Member {
    /// A plain relative path that ends in `.test`.
    pub name: String,
    combination: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}: {message}", file.display())]
pub struct TableError {
    pub file: PathBuf,
    pub line: usize,
    pub message: String,
}

/// A line of a table, or of a file that it extends.
#[derive(Clone, Debug)]
struct Place {
    file: Arc<Path>,
    line: usize,
}

impl Place {
    fn error(&self, message: impl ToString) -> TableError {
        TableError {
            file: self.file.to_path_buf(),
            line: self.line,
            message: message.to_string(),
        }
    }

    fn below(&self, lines: usize) -> Self {
        Self {
            file: self.file.clone(),
            line: self.line + lines,
        }
    }
}

/// Text in the template language, with the place where it starts.
#[derive(Clone, Debug)]
struct Snippet {
    text: String,
    place: Place,
}

impl Table {
    /// `read` gives the text of the table and of each file that it extends.
    pub fn load(
        path: &Path,
        read: &dyn Fn(&Path) -> io::Result<String>,
    ) -> Result<Self, TableError> {
        let head = Head::load(path, read)?;
        let axes = Arc::new(Axes::new(&head)?);
        let mut table = Self {
            templates: Templates::new(&head, &axes)?,
            members: Vec::new(),
            axes,
        };
        table.members = table.enumerate(&head)?;
        Ok(table)
    }

    /// In the order of the axes, of which the last varies fastest.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The text of a test.
    pub fn text(&self, member: &Member) -> Result<String, TableError> {
        self.render(member, Detail::Whole)
    }

    /// The start of [`Table::text`], without the last sections if only other languages need them.
    pub fn text_for(&self, member: &Member, languages: &[&Language]) -> Result<String, TableError> {
        self.render(member, self.templates.sections.detail_for(languages))
    }

    /// The test without the bodies of those sections that have no say in which backends it runs
    /// on. It is quick to make, and most tests of a table have the same one. `None` means that the
    /// sections' conditions leave no source, and so no test.
    pub fn outline(&self, member: &Member) -> Result<Option<String>, TableError> {
        let outline = self.render(member, Detail::Outline)?;
        let is_test = !self.templates.sections.has_optional_source
            || outline.contains("--- source.")
            || crate::has_run_line(&outline);
        Ok(is_test.then_some(outline))
    }

    fn render(&self, member: &Member, detail: Detail) -> Result<String, TableError> {
        let text = (self.templates).test(&self.axes, member.combination, detail);
        text.map_err(|mut error| {
            error.message += &format!(" (in the test `{}`)", member.name);
            error
        })
    }

    fn enumerate(&self, head: &Head) -> Result<Vec<Member>, TableError> {
        let exclusions = self.templates.exclusions(head, &self.axes)?;
        let name_place = head.name.as_ref().map_or(&head.start, |name| &name.place);
        let last_axis = head.axes.last().map_or(&head.start, |axis| &axis.place);
        let mut members = Vec::new();
        let mut combination = 0;
        while combination < self.axes.combinations() {
            if let Some(count) = exclusions.excluded_from(&self.axes, combination)? {
                combination += count;
                continue;
            }
            if members.len() == limits::TESTS {
                return Err(last_axis.error(format!(
                    "the table makes more than the limit of {} tests; split it, or exclude some",
                    limits::TESTS
                )));
            }
            let name = self.templates.name(&self.axes, combination)?;
            check_name(&name).map_err(|problem| name_place.error(problem))?;
            let name = name + ".test";
            members.push(Member { name, combination });
            combination += 1;
        }
        if members.is_empty() {
            let place = head.exclusions.last().map_or(&head.start, |it| &it.place);
            return Err(place.error("the exclusions leave no test"));
        }
        let mut named = HashMap::with_capacity(members.len());
        for member in &members {
            if let Some(other) = named.insert(&member.name, member.combination) {
                return Err(name_place.error(format!(
                    "two tests are named `{}`: the one with {}, and the one with {}",
                    member.name,
                    self.axes.describe(other),
                    self.axes.describe(member.combination),
                )));
            }
        }
        Ok(members)
    }
}

/// `expand` makes a file of each name, and a user types it in a shell.
fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && (part.chars()).all(|c| c.is_alphanumeric() || "_-+.,=@".contains(c))
    };
    if name.len() > limits::NAME_BYTES {
        let limit = limits::NAME_BYTES;
        Err(format!("a test's name is past the limit of {limit} bytes"))
    } else if !name.split('/').all(is_plain) || name.contains(".test/") {
        Err(format!(
            "`{}` cannot name a test: a name is a relative path of letters, digits and `_-+.,=@`",
            name.escape_debug()
        ))
    } else {
        Ok(())
    }
}
