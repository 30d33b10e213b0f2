//! Random programs that have one right result, written as tests in four languages.
//!
//! ```text
//! seed --grow--> tree --meaning--> expected values --print--> a test
//!                 ^ \
//!                 edit: repair what is undefined, take a feature out, shrink
//! ```
//!
//! The evaluator shares no code with the reference device, so each checks the other. It takes an
//! operation as undefined if any of the languages does, and a [`Sample`] has no such operation.

mod edit;
mod feature;
mod grow;
mod meaning;
mod print;
mod tree;

pub use feature::{Feature, Features, Form, UnknownFeature};
pub use print::{Language, Test, Translation};
pub use tree::Op;

use meaning::Trace;
use tree::Program;

/// A program that is defined, and what it computes.
#[derive(Clone, Debug)]
pub struct Sample {
    program: Program,
    trace: Trace,
}

impl Sample {
    /// A seed gives the same program on every machine.
    pub fn from_seed(seed: u64) -> Self {
        let mut random = grow::Random::new(seed);
        loop {
            // A few programs take too many steps.
            if let Some(sample) = edit::repaired(grow::program(&mut random)) {
                return sample;
            }
        }
    }

    /// The program as it is, unless it is undefined.
    fn checked(mut program: Program) -> Option<Self> {
        program.tidy();
        let trace = meaning::trace(&program).filter(|it| it.undefined.is_empty())?;
        Some(Self { program, trace })
    }

    /// Those that the program uses.
    pub fn features(&self) -> Features {
        Features::of(&self.program)
    }

    /// A test in the short form, in those of `languages` that can say the program, if any can.
    pub fn test(&self, languages: &[Language]) -> Option<Test> {
        print::test(self, languages)
    }
}
