//! The quads of a draw, in batches. Quads that lie side by side and are alike take one entry.

use std::ops::Range;

use crate::{LANES, Mask};

const BATCH_QUADS: usize = LANES / 4;

/// For each lane of a [`Span`], how many pixels right of its corner that is, and how many below.
pub(crate) const PIXELS: [[u32; LANES]; 2] = {
    let (mut pixels, mut lane) = ([[0; LANES]; 2], 0);
    while lane < LANES {
        pixels[0][lane] = (lane / 4 * 2 + lane % 2) as u32;
        pixels[1][lane] = (lane / 2 % 2) as u32;
        lane += 1;
    }
    pixels
};

/// Two by two pixels, of which a primitive covers some sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quad {
    /// Its top left pixel, at even coordinates.
    pub corner: [u16; 2],
    pub(crate) piece: u32,
    /// For each pixel, a bit for each sample that is covered.
    pub coverage: [u16; 4],
    /// The sample that it is shaded for, if shading is per sample.
    pub sample: Option<u8>,
}

impl Quad {
    #[inline]
    pub fn pixel(&self, lane: usize) -> [u32; 2] {
        [0, 1].map(|axis| u32::from(self.corner[axis]) + PIXELS[axis][lane % 4])
    }

    /// One like it, `count` quads to the right.
    #[inline]
    fn moved(self, count: usize) -> Self {
        let [x, y] = self.corner;
        Self {
            corner: [x.wrapping_add(2 * count as u16), y],
            ..self
        }
    }
}

/// Quads of one batch that follow each other to the right, and differ in nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub first: Quad,
    /// Its place among the quads of its batch.
    start: u8,
    count: u8,
}

impl Span {
    #[inline(always)]
    pub fn lanes(&self) -> Range<usize> {
        4 * usize::from(self.start)..4 * usize::from(self.start + self.count)
    }

    #[inline(always)]
    pub(crate) fn mask(&self) -> Mask {
        Mask::MAX >> (LANES - self.lanes().len()) << self.lanes().start
    }

    /// Its columns of quads.
    fn columns(&self) -> Range<usize> {
        let first = usize::from(self.first.corner[0] / 2);
        first..first + usize::from(self.count)
    }

    /// Whether both cover some sample.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.first.coverage, other.first.coverage);
        self.first.corner[1] == other.first.corner[1]
            && self.columns().start < other.columns().end
            && other.columns().start < self.columns().end
            && own.iter().zip(others).any(|(a, b)| a & b != 0)
    }
}

/// The quads that are shaded together. There is at least one.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub spans: &'a [Span],
}

impl Batch<'_> {
    /// The lanes of its quads.
    #[inline(always)]
    pub fn lanes(self) -> Mask {
        Mask::MAX >> (LANES - self.spans[self.spans.len() - 1].lanes().end)
    }

    /// The lanes in which one of `samples` is covered.
    #[inline(always)]
    pub fn covered(self, samples: u16) -> Mask {
        let mut lanes = 0;
        for span in self.spans {
            let mut of_quad = 0;
            for (pixel, coverage) in span.first.coverage.into_iter().enumerate() {
                of_quad |= u64::from(coverage & samples != 0) << pixel;
            }
            let of_half = Mask::from(of_quad * (u64::MAX / 15));
            lanes |= (of_half << 64 | of_half) & span.mask();
        }
        lanes
    }

    /// The quad of a lane, or the last one for a lane that has none.
    pub fn quad(self, lane: usize) -> Quad {
        let span = self.spans[self.spans.partition_point(|it| it.lanes().start <= lane) - 1];
        (span.first).moved((lane.min(span.lanes().end - 1) - span.lanes().start) / 4)
    }

    /// Whether all its quads are of one piece, and so of one primitive.
    #[inline(always)]
    pub fn is_of_one_piece(self) -> bool {
        // The quads of a piece are together.
        self.spans[0].first.piece == self.spans[self.spans.len() - 1].first.piece
    }
}

/// Quads in the order of their primitives. Every batch but the last is full.
#[derive(Default)]
pub struct Quads {
    spans: Vec<Span>,
    /// The first span of each batch.
    starts: Vec<u32>,
    count: usize,
}

impl Quads {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn iter(&self) -> impl Iterator<Item = Quad> {
        let quads = |&Span { first, count, .. }| (0..count).map(move |it| first.moved(it.into()));
        self.spans.iter().flat_map(quads)
    }

    #[inline]
    pub fn batch(&self, index: usize) -> Batch<'_> {
        let end = (self.starts.get(index + 1)).map_or(self.spans.len(), |&it| it as usize);
        Batch {
            spans: &self.spans[self.starts[index] as usize..end],
        }
    }

    pub fn batches(&self) -> impl ExactSizeIterator<Item = Batch<'_>> {
        (0..self.starts.len()).map(|index| self.batch(index))
    }

    /// Adds `count` quads like `first`, from there to the right.
    pub(crate) fn push(&mut self, mut first: Quad, mut count: usize) {
        while count > 0 {
            let start = self.count % BATCH_QUADS;
            let taken = count.min(BATCH_QUADS - start);
            if start == 0 {
                self.starts.push(self.spans.len() as u32);
            }
            match self.spans.last_mut() {
                Some(last) if start > 0 && last.first.moved(last.count.into()) == first => {
                    last.count += taken as u8;
                }
                _ => self.spans.push(Span {
                    first,
                    start: start as u8,
                    count: taken as u8,
                }),
            }
            self.count += taken;
            (first, count) = (first.moved(taken), count - taken);
        }
    }

    /// For each batch, whether one of its quads is in the place of a quad of an earlier batch.
    /// `size` is that of the targets.
    pub(crate) fn revisits(&self, size: [u32; 2]) -> Vec<bool> {
        if self.starts.len() <= 1 {
            return vec![false; self.starts.len()];
        }
        let [columns, rows] = size.map(|it| it.div_ceil(2) as usize);
        let mut seen = vec![0_u64; columns * rows / 64 + 2];
        // The bits of a span lie in two words at most.
        let bits = |span: &Span| {
            let first = usize::from(span.first.corner[1] / 2) * columns + span.columns().start;
            let bits = ((1_u128 << span.count) - 1) << (first % 64);
            [
                (first / 64, bits as u64),
                (first / 64 + 1, (bits >> 64) as u64),
            ]
        };
        let revisits = self.batches().map(|batch| {
            let words = batch.spans.iter().flat_map(bits);
            let revisits = words.clone().any(|(word, bits)| seen[word] & bits != 0);
            words.for_each(|(word, bits)| seen[word] |= bits);
            revisits
        });
        revisits.collect()
    }
}

/// Leaves out the quads that cover nothing.
impl Extend<Quad> for Quads {
    fn extend<I: IntoIterator<Item = Quad>>(&mut self, quads: I) {
        for quad in quads.into_iter().filter(|it| it.coverage != [0; 4]) {
            self.push(quad, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Quad, Quads};

    #[test]
    fn spans_keep_their_quads_and_know_which_batches_revisit_one() {
        for seed in 0..200 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (mut quads, mut plain) = (Quads::default(), Vec::new());
            for _ in 0..random.usize(1..12) {
                let column = random.u16(..100);
                let first = Quad {
                    corner: [2 * column, 2 * random.u16(..6)],
                    piece: 0,
                    coverage: [1, random.u16(..2), 1, 1],
                    sample: None,
                };
                let count = random.usize(1..=usize::from(100 - column));
                quads.push(first, count);
                plain.extend((0..count).map(|it| first.moved(it)));
            }
            assert_eq!(Vec::from_iter(quads.iter()), plain, "seed {seed}");
            let revisits = plain.chunks(32).enumerate().map(|(index, batch)| {
                let is_seen = |quad: &Quad| {
                    plain[..32 * index]
                        .iter()
                        .any(|it| it.corner == quad.corner)
                };
                batch.iter().any(is_seen)
            });
            assert_eq!(
                quads.revisits([200, 12]),
                Vec::from_iter(revisits),
                "seed {seed}"
            );
        }
    }
}
