//! The condition of an `#if`, once its macros are expanded.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::tokens::{self, Token};
use super::tree::DEPTH_LIMIT;

/// From the operators that bind least to those that bind most.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

type Tokens<'a> = Peekable<IntoIter<Token<'a>>>;

/// A name counts as 0, and so does what cannot be read.
pub(super) fn holds(condition: &str) -> bool {
    let tokens = tokens::split(condition);
    tokens.len() < DEPTH_LIMIT && value(&mut tokens.into_iter().peekable(), 0) != 0
}

fn value(tokens: &mut Tokens<'_>, level: usize) -> i64 {
    let Some(operators) = OPERATORS.get(level) else {
        return operand(tokens);
    };
    let mut left = value(tokens, level + 1);
    while let Some(operator) = tokens.next_if(|it| operators.contains(&it.text)) {
        let right = value(tokens, level + 1);
        left = match operator.text {
            "||" => (left != 0 || right != 0).into(),
            "&&" => (left != 0 && right != 0).into(),
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<" => (left < right).into(),
            "<=" => (left <= right).into(),
            ">" => (left > right).into(),
            ">=" => (left >= right).into(),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" => left.checked_div(right).unwrap_or(0),
            _ => left.checked_rem(right).unwrap_or(0),
        };
    }
    left
}

fn operand(tokens: &mut Tokens<'_>) -> i64 {
    match tokens.next().map_or("", |it| it.text) {
        "!" => (operand(tokens) == 0).into(),
        "-" => operand(tokens).wrapping_neg(),
        "~" => !operand(tokens),
        "true" => 1,
        "(" => {
            let inner = value(tokens, 0);
            tokens.next();
            inner
        }
        word => {
            let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
            let hex = digits
                .strip_prefix("0x")
                .map(|it| i64::from_str_radix(it, 16));
            hex.unwrap_or_else(|| digits.parse()).unwrap_or(0)
        }
    }
}
