//! Passes over source text. Each language is parsed to one small [`tree`], and an edit replaces
//! spans of the text, so what a parser does not understand is kept as it is.

mod bindings;
mod calls;
mod conditions;
mod edit;
mod expressions;
mod layout;
mod masks;
mod parse;
mod preprocess;
mod spelling;
mod statements;
mod tokens;
mod tree;
mod unused;
mod values;
mod variables;

use crate::Candidate;
use crate::candidate::{Size, number_weight};
use crate::search::Pass;
pub(crate) use bindings::without_binding;
pub(crate) use layout::laid_out;
use tokens::Class;

/// They are tried once, and may make the source longer.
pub(crate) const PREPARATIONS: [fn(&Candidate) -> Candidate; 3] = [
    layout::without_comments,
    preprocess::with_includes,
    preprocess::preprocessed,
];

pub(crate) const COARSE: &[Pass] = &[
    unused::declarations,
    statements::effects,
    unused::declarations,
    calls::inline,
    statements::calls,
    unused::declarations,
    statements::unwrap,
    variables::forward,
    expressions::long_chains,
    expressions::parentheses,
    unused::declarations,
    statements::lines,
];

pub(crate) const FINE: &[Pass] = &[
    expressions::operands,
    expressions::parentheses,
    unused::declarations,
    calls::parameters,
    expressions::constants,
    unused::declarations,
    values::traced,
    variables::forward,
    statements::declarations,
];

pub(crate) const LAST: &[Pass] = &[
    spelling::types,
    spelling::numbers,
    spelling::ornaments,
    spelling::names,
];

pub(crate) fn size(text: &str) -> Size {
    let tokens = tokens::split(text);
    let of = |class| tokens.iter().filter(move |it| it.class == class);
    Size {
        code: tokens.len(),
        names: of(Class::Word)
            .filter(|it| !matches!(it.text, "true" | "false"))
            .count(),
        data: of(Class::Number).map(|it| number_weight(it.text)).sum(),
        bytes: tokens.iter().map(|it| it.text.len()).sum(),
    }
}
