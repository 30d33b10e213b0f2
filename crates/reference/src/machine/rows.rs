//! Loads and stores of a private array, a row at a time. A row has one element of every lane.
//!
//! Like those of [`super::direct`], each method here gives `None` at anything unusual.

use super::batch::Run;
use super::direct::Direct;
use super::lanes::{CHUNK_LANES, Chunk};
use super::placement::{Copies, Home};
use crate::ir::Register;

/// Lanes whose offsets differ may choose among this many rows.
const MOST_ROWS: u32 = u32::BITS;

/// The rows that the lanes of an access choose.
struct Rows {
    memory: usize,
    /// The offset of the lowest row that `chosen` has a bit for.
    least: u32,
    chosen: u32,
    /// Lane 0's word in that row, and the words from one row to the next.
    first: usize,
    pitch: usize,
}

impl Rows {
    /// The offset of each, and the word of a chunk's first lane there.
    #[inline(always)]
    fn of_chunk(&self, chunk: usize) -> impl Iterator<Item = (u32, usize)> {
        let mut rest = self.chosen;
        std::iter::from_fn(move || {
            let row = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            let word = self.first + row as usize * self.pitch + chunk * CHUNK_LANES;
            Some((self.least + 4 * row, word))
        })
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    fn rows(&self, direct: &Direct) -> Option<Rows> {
        let (Home::Group(memory), Copies::Rows { shift, bytes }) = (direct.home, direct.copies)
        else {
            return None;
        };
        (!self.is_undefined([direct.offset])).then_some(())?;
        let (least, chosen) = match self.sole_offset(direct) {
            Some(offset) => (offset, 1),
            None => (0, self.chosen_rows(direct)?),
        };
        Some(Rows {
            memory,
            least,
            chosen,
            first: (self.base * bytes + ((direct.starts[0] + least) << shift)) as usize / 4,
            pitch: 1 << shift,
        })
    }

    /// A bit for each row, if every offset is that of one of the first rows.
    #[inline(always)]
    fn chosen_rows(&self, direct: &Direct) -> Option<u32> {
        let most = direct.most.min(4 * (MOST_ROWS - 1));
        let (mut faults, mut chosen) = (Chunk::ZERO, Chunk::ZERO);
        for chunk in self.chunks.clone() {
            let (offsets, mask) = (
                self.registers.chunk(direct.offset, chunk),
                &self.mask[chunk],
            );
            let sound = Chunk::from_fn(|lane| offsets.0[lane].min(most) & !direct.low_bits);
            faults.include(
                &Chunk::from_fn(|lane| sound.0[lane] ^ offsets.0[lane]),
                mask,
            );
            chosen.include(
                &Chunk::from_fn(|lane| 1_u32.wrapping_shl(sound.0[lane] / 4)),
                mask,
            );
        }
        (faults.union() == 0).then_some(chosen.union())
    }

    /// `to` is not the offset.
    #[inline(always)]
    pub(super) fn load_rows(&mut self, to: Register, direct: &Direct) -> Option<()> {
        let rows = self.rows(direct)?;
        self.registers.prepare(to, to < self.keep_below);
        let (words, shadow) = self.group.memories[rows.memory].plain();
        let mut undefined = Chunk::ZERO;
        for chunk in self.chunks.clone() {
            let (offsets, results) = self
                .registers
                .operand_and_result(direct.offset, to, chunk)?;
            let (offsets, mut values) = (*offsets, *results);
            for (offset, first) in rows.of_chunk(chunk) {
                let mask = choosing(&offsets, offset, &self.mask[chunk]);
                values.blend(&Chunk::of(&words[first..]), &mask);
                undefined.include(&Chunk::of(&shadow[first..]), &mask);
            }
            *results = values;
        }
        (undefined.union() == 0).then(|| self.registers.mark_defined(to, self.active))
    }

    #[inline(always)]
    pub(super) fn store_rows(&mut self, from: Register, direct: &Direct) -> Option<()> {
        (!self.is_undefined([from])).then_some(())?;
        let rows = self.rows(direct)?;
        let (words, shadow) = self.group.memories[rows.memory].plain();
        for chunk in self.chunks.clone() {
            let offsets = *self.registers.chunk(direct.offset, chunk);
            let values = *self.registers.chunk(from, chunk);
            for (offset, first) in rows.of_chunk(chunk) {
                let mask = choosing(&offsets, offset, &self.mask[chunk]);
                blend_into(&mut words[first..], &values, &mask);
                blend_into(&mut shadow[first..], &Chunk::ZERO, &mask);
            }
        }
        Some(())
    }
}

/// All ones in the lanes of `mask` that have this offset.
#[inline(always)]
fn choosing(offsets: &Chunk, offset: u32, mask: &Chunk) -> Chunk {
    Chunk::from_fn(|lane| u32::from(offsets.0[lane] == offset).wrapping_neg() & mask.0[lane])
}

#[inline(always)]
fn blend_into(words: &mut [u32], new: &Chunk, mask: &Chunk) {
    let mut old = Chunk::of(words);
    old.blend(new, mask);
    words[..CHUNK_LANES].copy_from_slice(&old.0);
}
