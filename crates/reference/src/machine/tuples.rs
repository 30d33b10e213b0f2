//! Runs neighbouring loads, or neighbouring stores, of one vector, struct or matrix as one step.
//!
//! Their offsets are then checked once, and each lane moves its words together. At anything
//! unusual, the accesses run one after the other.

use super::access::memory_at;
use super::addresses::Addresses;
use super::batch::Run;
use super::code::Step;
use super::direct::{Direct, with_source};
use super::fault::OrHalt;
use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, ZEROS};
use super::placement::Copies;
use super::processor::Vectors;
use super::race::{Kind, Touch};
use crate::ir::Register;

const MOST_PARTS: usize = 4;
const MOST_COLUMNS: usize = 4;

/// A load and its result, or a store and its value.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub direct: Direct,
    pub kind: Kind,
    pub register: Register,
}

/// Accesses of one size, each just after the one before it, that make up whole words.
struct Tuple {
    parts: Vec<Part>,
    /// All of them as one access.
    whole: Direct,
    words: usize,
}

/// The tuples that some neighbouring instructions make up. All have the same number of words.
pub(super) struct Tuples(Vec<Tuple>);

impl Tuple {
    /// The longest that starts with the first of some instructions.
    fn starting(instructions: &[Option<Part>]) -> Option<Self> {
        let first = instructions[0]?;
        let (kind, mut whole) = (first.kind, first.direct);
        let belongs = |(index, part): &(u32, Part)| {
            part.kind == kind
                && part.direct.follows(&first.direct, *index)
                && (kind == Kind::WRITE || part.register != first.direct.offset)
        };
        let parts = (0..).zip(instructions.iter().map_while(|it| *it));
        let parts = Vec::from_iter(parts.take(MOST_PARTS).take_while(belongs).map(|it| it.1));
        for Part { direct, .. } in &parts {
            whole.most = whole.most.min(direct.most);
            whole.low_bits |= direct.low_bits | 3;
        }
        // The value of a part of a word may be zero where the word is not.
        whole.hides_in_zeros &= whole.size == 4;
        let bytes = whole.size * parts.len() as u32;
        let is_fit = parts.len() > 1
            && (whole.starts.iter().chain([&bytes])).all(|it| it.is_multiple_of(4))
            && (kind == Kind::READ || whole.size == 4)
            && !matches!(whole.copies, Copies::Rows { .. });
        is_fit.then_some(Self {
            parts,
            whole,
            words: bytes as usize / 4,
        })
    }
}

impl Tuples {
    /// Those that start with the first of some instructions. `None` stands for another kind.
    pub(super) fn starting(instructions: &[Option<Part>]) -> Option<Self> {
        let alone = Tuple::starting(instructions).map(|it| Self(vec![it]));
        alone.or_else(|| Self::transposed(instructions))
    }

    /// Loads that make up tuples in another order than their own, as those of a matrix may.
    fn transposed(instructions: &[Option<Part>]) -> Option<Self> {
        let (first, mut loads) = (instructions[0]?, Vec::<Part>::new());
        for part in instructions
            .iter()
            .map_while(|it| *it)
            .take(MOST_COLUMNS * MOST_PARTS)
        {
            // Their order must not show, in a register or to the race detector.
            let is_free =
                !part.direct.is_sifted && loads.iter().all(|it| it.register != part.register);
            if !(is_free && part.kind == Kind::READ && part.direct.is_like(&first.direct)) {
                break;
            }
            loads.push(part);
        }
        loads.sort_by_key(|it| it.direct.starts[0]);
        let sorted = Vec::from_iter(loads.into_iter().map(Some));
        let (mut rest, mut tuples) = (&sorted[..], Vec::new());
        while !rest.is_empty() {
            let tuple = Tuple::starting(rest)?;
            rest = &rest[tuple.parts.len()..];
            tuples.push(tuple);
        }
        let words = tuples.first()?.words;
        tuples
            .iter()
            .all(|it| it.words == words)
            .then_some(Self(tuples))
    }

    /// The number of their instructions.
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|it| it.parts.len()).sum()
    }

    /// `apart` runs the accesses one after the other.
    pub(super) fn step<'a>(self, vectors: Vectors, apart: Step<'a>) -> Step<'a> {
        macro_rules! by {
            ($method:ident::<$words:literal>) => {
                vectors.step(
                    #[inline(always)]
                    move |run| {
                        for tuple in &self.0 {
                            let Some(done) = run.$method::<$words>(tuple) else {
                                return apart(run);
                            };
                            done?;
                        }
                        Ok(())
                    },
                )
            };
        }
        match (self.0[0].parts[0].kind.writes, self.0[0].words) {
            (false, 1) => by!(load_tuple::<1>),
            (false, 2) => by!(load_tuple::<2>),
            (false, 3) => by!(load_tuple::<3>),
            (false, _) => by!(load_tuple::<4>),
            (true, 2) => by!(store_tuple::<2>),
            (true, 3) => by!(store_tuple::<3>),
            (true, _) => by!(store_tuple::<4>),
        }
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    fn load_tuple<const N: usize>(&mut self, tuple: &Tuple) -> Option<OrHalt> {
        let whole = &tuple.whole;
        // Apart, each of those loads reads one word, or one for each group.
        (self.lone.is_none() && self.registers.uniform(whole.offset).is_none()).then_some(())?;
        self.address_directly(whole)?;
        let addresses = Addresses {
            each: &self.worker.addresses,
            lanes: self.active,
        };
        let (indices, mut loaded) = (&mut self.worker.indices, [[0; N]; BATCH_LANES]);
        with_source!(self, whole, |source| addresses.load_several(
            &source,
            indices,
            &mut loaded
        ))?;
        for &Part { register, .. } in &tuple.parts {
            self.registers.prepare(register, register < self.keep_below);
            self.registers.mark_defined(register, self.active);
        }
        for chunk in self.chunks.clone() {
            let mut words = [Chunk::ZERO; N];
            for (lane, values) in loaded[chunk * CHUNK_LANES..][..CHUNK_LANES]
                .iter()
                .enumerate()
            {
                for (words, &value) in words.iter_mut().zip(values) {
                    words.0[lane] = value;
                }
            }
            for (index, part) in (0..).zip(&tuple.parts) {
                let (at, ones) = (index * whole.size, whole.ones());
                let word = &words[at as usize / 4];
                let values = Chunk::from_fn(|lane| word.0[lane] >> (at % 4 * 8) & ones);
                self.set_chunk(part.register, chunk, &values);
            }
        }
        Some(self.sift_parts(tuple))
    }

    #[inline(always)]
    fn store_tuple<const N: usize>(&mut self, tuple: &Tuple) -> Option<OrHalt> {
        let (whole, parts) = (&tuple.whole, tuple.parts.first_chunk::<N>()?);
        self.address_directly(whole)?;
        // If the words of two lanes overlapped in part, the order of the stores would show.
        let mut rests = Chunk::ZERO;
        for chunk in self.chunks.clone() {
            let offsets = self.registers.chunk(whole.offset, chunk);
            let rest = Chunk::from_fn(|lane| offsets.0[lane] % (4 * N as u32));
            rests.include(&rest, &self.mask[chunk]);
        }
        (rests.union() == 0).then_some(())?;
        for part in parts {
            (!self.is_undefined([part.register])).then_some(())?;
            self.registers.fill_chunks(part.register);
        }
        let mut values = [&ZEROS; N];
        for (values, part) in values.iter_mut().zip(parts) {
            *values = self.registers.filled(part.register);
        }
        let addresses = Addresses {
            each: &self.worker.addresses,
            lanes: self.active,
        };
        let memory = memory_at(self.worker.machine, self.group, whole.home);
        addresses.store_several(memory, &mut self.worker.indices, values);
        Some(self.sift_parts(tuple))
    }

    /// The worker has the addresses of the first part.
    #[inline(always)]
    fn sift_parts(&mut self, tuple: &Tuple) -> OrHalt {
        let mut start = tuple.whole.starts[0];
        for Part { direct, kind, .. } in tuple.parts.iter().filter(|it| it.direct.is_sifted) {
            let step = direct.starts[0] - std::mem::replace(&mut start, direct.starts[0]);
            if step > 0 {
                for addresses in &mut self.worker.addresses {
                    *addresses = Chunk::from_fn(|lane| addresses.0[lane].wrapping_add(step));
                }
            }
            let touch = Touch {
                is_uniform: self.has_sole_address(direct),
                ..self.touch_by(direct, *kind)
            };
            self.sift(direct, touch)?;
        }
        Ok(())
    }
}
