//! Gives poisoned resources contents that the test rejects.

use crate::Pipeline;
use crate::expectation::{Accept, Rule};

/// The byte that poison is made of, wherever the test rejects that.
pub const POISON: u8 = 0xcd;

impl Pipeline {
    /// Changes each poisoned element that would pass. The earliest expectation has the last word.
    pub(crate) fn poison(&mut self) {
        for expectation in self.expectations.iter().rev() {
            let resource = &mut self.resources[expectation.actual.resource.0];
            let (
                true,
                Rule::Values {
                    offset,
                    values,
                    tolerance,
                },
            ) = (resource.poisoned, &expectation.rule)
            else {
                continue;
            };
            let scalar = expectation.scalar;
            let elements = resource.bytes.get_mut(*offset..).unwrap_or_default();
            for (bytes, accept) in elements.chunks_exact_mut(scalar.size).zip(values) {
                if !matches!(accept, Accept::Any)
                    && let Some(bits) = accept.rejected(scalar, *tolerance, scalar.load(bytes))
                {
                    bytes.copy_from_slice(&bits.to_le_bytes()[..scalar.size]);
                }
            }
        }
    }
}
