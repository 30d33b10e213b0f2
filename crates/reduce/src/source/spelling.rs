//! Passes over single tokens: simpler types, numbers and names, and no needless qualifiers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::edit::{Edit, pass};
use super::tokens::{Class, Token, closing, is_in_directive};
use super::tree::{Kind, Tree};
use crate::search::{Edits, Grain, Subject};

/// A pattern for the whole name of a type, and a simpler type.
const SIMPLER_TYPES: [(&str, &str); 10] = [
    (
        r"^(bool|u?int|half|float|double|u?char|u?short|u?long|\w+_t)(\d+|\dx\d)$",
        "$1",
    ),
    (r"^(\w+\d)x\d$", "$1"),
    (r"^(vec|mat|f16vec|dvec)\d[fh]?$", "float"),
    (r"^(u|u8|u16|u64)vec\d$", "uint"),
    (r"^(i|i8|i16|i64)vec\d$", "int"),
    (r"^vec\d([fiu])$", "${1}32"),
    (r"^(double|half|float(16|32|64)_t|min16float)$", "float"),
    (r"^(uint\d+_t|uchar|ushort|ulong|min16uint|size_t)$", "uint"),
    (r"^(int\d+_t|char|short|long|min16int)$", "int"),
    (r"^([fiu])(16|64)$", "${1}32"),
];

/// Words that a declaration can often do without.
const QUALIFIERS: [&str; 22] = [
    "static",
    "const",
    "inline",
    "in",
    "inout",
    "precise",
    "uniform",
    "volatile",
    "restrict",
    "readonly",
    "writeonly",
    "coherent",
    "globallycoherent",
    "highp",
    "mediump",
    "lowp",
    "row_major",
    "column_major",
    "unorm",
    "snorm",
    "private",
    "__private",
];

/// Every use of one word, for each word that `new` has something for.
fn renamings(tree: &Tree<'_>, new: impl Fn(&str) -> Vec<String>) -> Vec<Edit> {
    let mut uses = BTreeMap::<&str, Vec<&Token<'_>>>::new();
    for word in tree.tokens.iter().filter(|it| it.class == Class::Word) {
        uses.entry(word.text).or_default().push(word);
    }
    let edits = uses.iter().flat_map(|(word, all)| {
        let each = new(word).into_iter();
        each.map(|new| {
            all.iter()
                .map(|it| Edit::replace(it.span(), &new))
                .collect()
        })
    });
    edits.collect()
}

/// A vector becomes a scalar, and a scalar one of 32 bits.
pub(super) fn types(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rule = |(pattern, new)| (Regex::new(pattern).expect("the pattern is a constant"), new);
        SIMPLER_TYPES.map(rule).into()
    });
    pass(best, Grain::Singly, |tree| {
        let mut edits = renamings(tree, |word| {
            let rules = RULES.iter().filter(|(pattern, _)| pattern.is_match(word));
            rules
                .map(|(pattern, new)| pattern.replace(word, *new).into())
                .collect()
        });
        // WGSL's `vec4<f32>`.
        let vectors = tree
            .tokens
            .windows(4)
            .filter(|it| it[0].text.starts_with("vec") && it[1].text == "<" && it[3].text == ">");
        edits.push(
            vectors
                .map(|it| Edit::hoist(&(it[0].start..it[3].end()), &it[2].span()))
                .collect(),
        );
        edits
    })
}

/// Each number becomes 1 or 0, the size of a group among them.
pub(super) fn numbers(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let numbers = tree
            .tokens
            .iter()
            .filter(|it| it.class == Class::Number && !is_in_directive(tree.text, it.start));
        let edits = numbers.flat_map(|number| {
            let is_hex = number.text.starts_with("0x");
            let is_suffix = |c: char| "uUlLi".contains(c) || !is_hex && "fFhH".contains(c);
            let digits = number.text.trim_end_matches(is_suffix);
            let point = if digits.contains('.') { ".0" } else { "" };
            let simpler = digits
                .parse::<u64>()
                .ok()
                .filter(|it| it.is_power_of_two() && *it > 2)
                .map(|it| it / 2);
            let values = [1, 0].into_iter().chain(simpler);
            values.map(move |value| {
                Edit::replace(
                    number.span(),
                    format!("{value}{point}{}", &number.text[digits.len()..]),
                )
            })
        });
        edits.collect()
    })
}

/// Qualifiers, attributes, empty branches, and the operator of `a += b`.
pub(super) fn ornaments(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let tokens = &tree.tokens;
        let edits = tokens.iter().enumerate().filter_map(|(at, token)| {
            let text = |offset: usize| tokens.get(at.wrapping_add(offset)).map_or("", |it| it.text);
            let before = text(usize::MAX);
            let last = match token.text {
                word if QUALIFIERS.contains(&word) => at,
                "+=" | "-=" | "*=" | "/=" | "|=" | "^=" | "&=" => {
                    return Some(Edit::replace(token.span(), "="));
                }
                "[" if matches!(before, "" | ";" | "{" | "}" | "]") && text(1) != "numthreads" => {
                    closing(tokens, at)?
                }
                "else" if text(1) == "{" && text(2) == "}" => at + 2,
                "else" if text(1) == ";" => at + 1,
                "enable" | "requires" => at + tokens[at..].iter().position(|it| it.text == ";")?,
                "@" if matches!(text(1), "align" | "size" | "must_use" | "id") => {
                    closing(tokens, at + 2).unwrap_or(at + 1)
                }
                // In the length of an array, which the tree does not have.
                "*" | "/" | "+" | "-"
                    if [before, text(1)].iter().all(|it| it.parse::<u32>().is_ok()) =>
                {
                    at + 1
                }
                "__attribute__" => closing(tokens, at + 1)?,
                // One qualifier of `layout(...)`.
                "," if text(1).starts_with("local_size") || text(1) == "set" => at + 3,
                _ => return None,
            };
            Some(Edit::delete(token.start..tokens.get(last)?.end()))
        });
        edits.collect()
    })
}

/// Takes away the numbers that inlining has added to names.
pub(super) fn names(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let variables = tree
            .root
            .descendants()
            .filter(|it| it.kind == Kind::Variable);
        let declared = Vec::from_iter(variables.flat_map(|it| &it.names));
        renamings(tree, |word| {
            let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
            let is_numbered =
                word[stem.len()..].starts_with('_') && declared.iter().any(|it| *it == word);
            let is_free = !stem.is_empty() && tree.tokens.iter().all(|it| it.text != stem);
            Vec::from_iter((is_numbered && is_free).then(|| stem.into()))
        })
    })
}
