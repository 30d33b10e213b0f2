//! The cells that the lanes of one access touch.

use crate::machine::lanes::{Lanes, Plane, flat};

/// One cell of each lane of an access.
pub(in crate::machine) struct Cells<'a> {
    pub addresses: &'a Plane,
    pub shift: u32,
    /// Which of an access's cells.
    pub index: u32,
    pub lanes: Lanes,
    /// Without it, each lane is sifted by itself.
    pub by_chunks: bool,
}

impl Cells<'_> {
    #[inline(always)]
    pub(in crate::machine) fn of(&self, lane: usize) -> usize {
        ((flat(self.addresses)[lane] >> self.shift) + self.index) as usize
    }
}
