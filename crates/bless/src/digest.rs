//! What changed in many goldens, as a list that a person can read to its end.
//!
//! One change to a compiler puts much the same lines in thousands of goldens, and a fault hides
//! among them. So lines are tallied by their form, and a rare form gets a row of its own.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::Blessing;

/// Lines that differ only in their numbers and strings get a row each, up to this many. More than
/// that share one row.
const FORMS_APART: usize = 4;

/// The names of SPIR-V's ids, and of LLVM's values, metadata and attribute groups.
static IDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[\w.]+|[!#]\d+"));
static LITERALS: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[^"]*"|-?\b\d[\w.+-]*"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// Added or removed lines that are alike.
#[derive(Debug)]
pub struct LineChange<'a> {
    /// The first of the row's lines, with its `+` or `-`.
    pub line: String,
    /// How many different lines the row stands for, if ids are ignored.
    pub forms: usize,
    /// The goldens that have any of those lines. `line` is from the first golden.
    pub goldens: Vec<&'a Path>,
}

impl Blessing {
    /// The changed lines of the goldens that were there before, the commonest first.
    pub fn digest(&self) -> Vec<LineChange<'_>> {
        let changes = self.changes.iter();
        digest(changes.filter_map(|it| Some((it.shown(), it.difference.as_deref()?))))
    }
}

fn digest<'a>(differences: impl Iterator<Item = (&'a Path, &'a str)>) -> Vec<LineChange<'a>> {
    let mut forms = BTreeMap::<String, LineChange<'_>>::new();
    for (golden, difference) in differences {
        for line in changed_lines(difference) {
            let line = Vec::from_iter(line.split_whitespace()).join(" ");
            let form = forms.entry(IDS.replace_all(&line, "%").into());
            let change = form.or_insert_with(|| LineChange {
                line,
                forms: 1,
                goldens: Vec::new(),
            });
            if change.goldens.last() != Some(&golden) {
                change.goldens.push(golden);
            }
        }
    }
    let mut families = BTreeMap::<String, Vec<LineChange<'_>>>::new();
    for (form, change) in forms {
        let family = families.entry(LITERALS.replace_all(&form, "0").into());
        family.or_default().push(change);
    }
    let mut rows: Vec<_> = families.into_values().flat_map(rows_of).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.goldens.len()));
    rows
}

/// All but context and headings. A line of `@@` that heads nothing is a remark.
fn changed_lines(difference: &str) -> impl Iterator<Item = &str> {
    let following = difference.lines().skip(1).chain([""]);
    (difference.lines().zip(following)).filter_map(|(line, next)| {
        let is_heading = line.starts_with("@@") && next.starts_with([' ', '+', '-']);
        (!is_heading && !line.is_empty() && !line.starts_with([' ', ';'])).then_some(line)
    })
}

fn rows_of(mut family: Vec<LineChange<'_>>) -> Vec<LineChange<'_>> {
    if family.len() > FORMS_APART {
        let others = family.split_off(1);
        let first = &mut family[0];
        first.forms += others.len();
        (first.goldens).extend(others.into_iter().flat_map(|other| other.goldens));
        let mut seen = HashSet::new();
        first.goldens.retain(|golden| seen.insert(*golden));
    }
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_change_is_not_lost_among_common_ones() {
        let goldens = Vec::from_iter((0..6).map(|number| {
            let mut difference = format!(
                "@@ declarations @@\n  OpCapability Shader\n+   OpExtension \"all\"\n\
                 + OpName %a{number} \"a{number}\"\n+ OpName %b \"b\"\n"
            );
            if number == 4 {
                difference += "+ OpExtension \"one\"\n-  %3 = OpISub %int %1 %2\n@@ moved @@\n";
            }
            (number.to_string(), difference)
        }));
        let rows = digest(goldens.iter().map(|(name, text)| (name.as_ref(), &**text)));
        let rows = rows.iter().map(|row| {
            let first = row.goldens[0].display();
            format!("{} {} {first}: {}", row.goldens.len(), row.forms, row.line)
        });
        assert_eq!(
            Vec::from_iter(rows),
            [
                "6 1 0: + OpExtension \"all\"",
                "6 7 0: + OpName %a0 \"a0\"",
                "1 1 4: + OpExtension \"one\"",
                "1 1 4: - %3 = OpISub %int %1 %2",
                "1 1 4: @@ moved @@",
            ]
        );
    }
}
