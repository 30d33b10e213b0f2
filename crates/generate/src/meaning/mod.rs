//! The evaluator: what a program leaves in its buffers, and which of its operations are undefined.

mod machine;
mod operations;
mod statics;

pub(crate) use operations::{grid, word};

use crate::tree::{Program, Value};

/// What a run of a program came to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// The words of the results, invocation by invocation. Those that nothing stored are zero.
    pub(crate) results: Vec<u32>,
    /// For each variable in a buffer that is written, its last value. Storage has each invocation's in turn.
    pub(crate) finals: Vec<Value>,
    /// For each expression, the first value that it had.
    pub(crate) values: Vec<Option<Value>>,
    /// The ids of the expressions that were undefined. If there is one, the rest means nothing.
    pub(crate) undefined: Vec<usize>,
}

/// `None` is a fault that no one expression has: a race, a read of memory that nothing wrote, a
/// jump with no target, or too many steps.
pub(crate) fn trace(program: &Program) -> Option<Trace> {
    statics::jumps_have_targets(program).then_some(())?;
    let mut trace = machine::run(program)?;
    trace.undefined.extend(statics::undefined(program));
    Some(trace)
}
