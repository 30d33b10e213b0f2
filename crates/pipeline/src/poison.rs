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
            let (scalar, is_poisoned) = (expectation.scalar, resource.poisoned);
            let mut spoil = |at: usize, accept: &Accept, tolerance| {
                if let Some(bytes) = resource.bytes.get_mut(at..at + scalar.size)
                    && !matches!(accept, Accept::Any)
                    && let Some(bits) = accept.rejected(scalar, tolerance, scalar.load(bytes))
                {
                    bytes.copy_from_slice(&bits.to_le_bytes()[..scalar.size]);
                }
            };
            match &expectation.rule {
                _ if !is_poisoned => {}
                Rule::Values {
                    offset,
                    values,
                    tolerance,
                } => ((*offset..).step_by(scalar.size).zip(values))
                    .for_each(|(at, accept)| spoil(at, accept, *tolerance)),
                Rule::Rectangle(rectangle) => (rectangle.elements())
                    .for_each(|(index, it)| spoil(index * scalar.size, it, rectangle.tolerance)),
                _ => {}
            }
        }
    }
}
