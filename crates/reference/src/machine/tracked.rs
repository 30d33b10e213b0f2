//! A value in one lane, with the origin of its undefined bits.

use crate::arithmetic::Partial;
use crate::ir::Origin;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tracked {
    pub value: Partial,
    pub origin: Origin,
}

impl Tracked {
    pub(super) fn defined(bits: u64) -> Self {
        Self {
            value: Partial::defined(bits),
            origin: Origin::NONE,
        }
    }

    /// A value of which all of `bits` are undefined.
    pub(super) fn undefined(bits: u64, origin: Origin) -> Self {
        Self {
            value: Partial {
                bits: 0,
                undefined: bits,
            },
            origin,
        }
    }

    /// A result that takes its origin from the first of `sources` that is undefined.
    pub(super) fn derived(value: Partial, sources: &[Self]) -> Self {
        let source = sources.iter().find(|source| source.value.undefined != 0);
        Self {
            value,
            origin: source.map_or(Origin::NONE, |source| source.origin),
        }
    }

    /// Gives a value that has no origin this one.
    #[inline(always)]
    pub(super) fn or_from(self, origin: Origin) -> Self {
        if self.origin == Origin::NONE {
            Self { origin, ..self }
        } else {
            self
        }
    }

    /// Joins two words.
    pub(super) fn pair(low: Self, high: Self) -> Self {
        let bits = low.value.bits | high.value.bits << 32;
        Self::derived(
            Partial {
                bits,
                undefined: low.value.undefined | high.value.undefined << 32,
            },
            &[low, high],
        )
    }

    pub(super) fn high(self) -> Self {
        Self {
            value: Partial {
                bits: self.value.bits >> 32,
                undefined: self.value.undefined >> 32,
            },
            ..self
        }
    }
}
