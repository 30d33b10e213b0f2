//! What a test asks to have checked. A result is PASS only if each was evaluated.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obligation {
    /// A validator has looked at the modules.
    Validation,
    /// The check lines of the source with this index.
    CheckLines(usize),
    /// The `CHECK-OUTPUT` lines.
    Output,
    Golden,
    /// A pipeline's `Expect` values, `Check` steps and `Results` entries.
    Values,
    /// A pipeline's `Affects` keys.
    Dependences,
    /// Another backend has the values that this one gave for `Expect: reference`.
    SecondOpinion,
}

/// How far an obligation has come. What is known of several modules is the maximum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    Owed,
    /// It was evaluated. If it did not hold, there is a failure.
    Met,
    /// The backend cannot evaluate it, for this reason.
    OutOfReach(String),
}

impl fmt::Display for Obligation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Validation => "the validity of a module",
            Self::CheckLines(_) => "the check lines",
            Self::Output => "the `CHECK-OUTPUT` lines",
            Self::Golden => "the golden",
            Self::Values => "the expected values",
            Self::Dependences => "`Affects`",
            Self::SecondOpinion => "`Expect: reference`",
        })
    }
}
