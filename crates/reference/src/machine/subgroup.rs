//! Instructions that read other lanes of a subgroup.

use super::batch::Run;
use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes, Plane};
use super::tracked::Tracked;
use crate::arithmetic::{Formula, Operation, Partial, Visitor};
use crate::ir::{Origin, Register, Scan, Span};

impl Run<'_, '_> {
    fn subgroup_size(&self) -> usize {
        self.program.shape.subgroup_size as usize
    }

    #[inline(always)]
    pub(super) fn shuffle(
        &mut self,
        to: Register,
        from: Register,
        index: Register,
        bits: u32,
        origin: Origin,
    ) {
        let is_done = self.worker.machine.takes_shortcuts
            && (self.shuffle_quads(to, from, index) || self.shuffle_defined(to, from, index));
        if !is_done {
            self.shuffle_by_lane(to, from, index, bits, origin);
        }
    }

    /// The quickest way, for a full batch in which every quad swaps its lanes alike.
    #[inline(always)]
    fn shuffle_quads(&mut self, to: Register, from: Register, index: Register) -> bool {
        #[inline(always)]
        fn permuted(values: &Chunk, sources: [usize; 4]) -> Chunk {
            Chunk::from_fn(|lane| values.0[lane & !3 | sources[lane & 3]])
        }
        let (size, active, registers) = (
            self.subgroup_size() as u32,
            self.active,
            &mut *self.registers,
        );
        if active.0 != u128::MAX || size < 4 || registers.undefined_in([from, index]).any() {
            return false;
        }
        let indices = registers.plane(index);
        let sources = [indices[0], indices[1], indices[2], indices[3]];
        let (first, mut differences) = (Chunk::from_fn(|lane| sources[lane & 3]), Chunk::ZERO);
        for start in (0..BATCH_LANES).step_by(CHUNK_LANES) {
            differences = Chunk::from_fn(|lane| {
                let quad = (start + lane) as u32 & (size - 1) & !3;
                differences.0[lane] | indices[start + lane] ^ (quad | first.0[lane])
            });
        }
        if differences.test(|bits| bits != 0) != 0 {
            return false;
        }
        let values: Plane = bytemuck::cast(*registers.plane(from));
        macro_rules! among {
            ($([$($source:literal),*]),*) => {
                match sources {
                    $([$($source),*] => registers.define(to, active, |it| permuted(&values[it], [$($source),*])),)*
                    _ => return false,
                }
            };
        }
        among!(
            [0, 0, 0, 0],
            [1, 1, 1, 1],
            [2, 2, 2, 2],
            [3, 3, 3, 3],
            [1, 0, 3, 2],
            [2, 3, 0, 1],
            [3, 2, 1, 0]
        );
        true
    }

    /// The quick way, for defined values and indices of active lanes.
    #[inline(always)]
    fn shuffle_defined(&mut self, to: Register, from: Register, index: Register) -> bool {
        let (size, active, registers) = (self.subgroup_size(), self.active, &mut *self.registers);
        let awkward = registers.undefined(from)
            | registers.undefined(index)
            | registers.lanes_where(index, active, |index| index >= size as u32);
        let is_whole = |members: Lanes| members.0.count_ones() as usize == size;
        let reads_active =
            |lane: usize| active.has(lane & !(size - 1) | registers.word(index, lane) as usize);
        if (awkward & active).any()
            || !(active.split(size).all(is_whole) || active.iter().all(reads_active))
        {
            return false;
        }
        let values = *registers.plane(from);
        let indices = registers.plane(index);
        let mut results = Plane::default();
        let lanes: &mut [u32; BATCH_LANES] = bytemuck::cast_mut(&mut results);
        active.each_unrolled(|lane| {
            lanes[lane] = values[lane & !(size - 1) | indices[lane] as usize]
        });
        registers.define(to, active, |chunk| results[chunk]);
        true
    }

    #[inline(never)]
    fn shuffle_by_lane(
        &mut self,
        to: Register,
        from: Register,
        index: Register,
        bits: u32,
        origin: Origin,
    ) {
        let size = self.subgroup_size();
        self.active.each(|lane| {
            let index = self.registers.get_word(index, lane);
            let source = (lane & !(size - 1)) + index.value.bits as usize;
            let value = if index.value.undefined != 0 {
                Tracked::undefined(bits.into(), index.origin)
            } else if index.value.bits >= size as u64 || !self.active.has(source) {
                Tracked::undefined(bits.into(), origin)
            } else {
                self.registers.get_word(from, source)
            };
            self.registers.put_word(to, lane, value);
        });
    }

    #[inline(always)]
    pub(super) fn match_lanes(&mut self, to: [Register; 4], value: Register, wanted: Register) {
        let (size, registers) = (self.subgroup_size(), &mut *self.registers);
        for members in self.active.split(size) {
            let first = members.first().unwrap_or(0) & !(size - 1);
            let word_of = |lanes: Lanes, word| Lanes(lanes.0 >> first).chunk(word);
            let mut rest = members;
            while let Some(lane) = rest.first() {
                let bits = registers.word(wanted, lane);
                let askers = registers.lanes_where(wanted, rest, |other| other == bits);
                let equal = registers.lanes_where(value, members, |other| other == bits);
                for (word, register) in to.into_iter().enumerate() {
                    registers.define(register, askers, |_| Chunk::splat(word_of(equal, word)));
                }
                rest &= !askers;
            }
            if !(registers.undefined_in([value, wanted]) & members).any() {
                continue;
            }
            let unsure = registers.undefined(value) & members;
            for lane in members.iter() {
                let wanted = registers.get_word(wanted, lane);
                let (unsure, origin) = match unsure.first() {
                    _ if wanted.value.undefined != 0 => (members, wanted.origin),
                    Some(source) => (unsure, registers.get_word(value, source).origin),
                    None => continue,
                };
                for (word, register) in to.into_iter().enumerate() {
                    let value = Partial {
                        bits: registers.word(register, lane).into(),
                        undefined: word_of(unsure, word).into(),
                    };
                    registers.put_word(register, lane, Tracked { value, origin });
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn scan(&mut self, scan: &Scan) {
        let is_plain = self.worker.machine.takes_shortcuts
            && scan.partition.is_none()
            && !scan.value.is_wide()
            && !(self.registers.undefined(scan.value.low) & self.active).any();
        let mut results = Plane::default();
        let cluster = self.subgroup_size().min(scan.cluster as usize);
        let words = ScanWords {
            scan,
            values: self.registers.plane(scan.value.low),
            results: bytemuck::cast_mut(&mut results),
            lanes: self.active,
            cluster,
        };
        match scan.operation {
            Operation::Integer(op) if is_plain => op.accept(words),
            Operation::Float(op) if is_plain => op.accept(words),
            _ => return self.scan_by_lane(scan),
        }
        self.registers
            .define(scan.to.low, self.active, |chunk| results[chunk]);
    }

    #[inline(never)]
    fn scan_by_lane(&mut self, scan: &Scan) {
        let size = self.subgroup_size();
        for members in self.active.split(size.min(scan.cluster as usize)) {
            let Some(partition) = scan.partition else {
                self.scan_lanes(scan, members, members);
                continue;
            };
            members.each(|lane| {
                let words = partition.map(|register| self.registers.word(register, lane));
                let named = Lanes(bytemuck::cast::<_, u128>(words) << (lane & !(size - 1)));
                self.scan_lanes(scan, members & named | Lanes::only(lane), Lanes::only(lane));
                let relevant = &partition[..size.div_ceil(32)];
                if let Some(&register) = relevant
                    .iter()
                    .find(|&&register| self.registers.undefined(register).has(lane))
                {
                    let origin = self.registers.get_word(register, lane).origin;
                    self.registers.put(
                        scan.to,
                        lane,
                        Tracked::undefined(scan.to.width.ones(), origin),
                    );
                }
            });
        }
    }

    /// Combines the values of `members`, and gives `receivers` their results.
    fn scan_lanes(&mut self, scan: &Scan, members: Lanes, receivers: Lanes) {
        let identity = Tracked::defined(scan.identity);
        let mut total = None::<Tracked>;
        members.each(|lane| {
            let (before, value) = (total, self.registers.get(scan.value, lane));
            let after = before.map_or(value, |before| {
                let operands = [before.value, value.value, Partial::default()];
                Tracked::derived(
                    scan.operation.evaluate_partial(scan.value.width, operands),
                    &[before, value],
                )
            });
            total = Some(after);
            match scan.span {
                Span::Inclusive if receivers.has(lane) => self.registers.put(scan.to, lane, after),
                Span::Exclusive if receivers.has(lane) => {
                    self.registers
                        .put(scan.to, lane, before.unwrap_or(identity))
                }
                _ => {}
            }
        });
        if scan.span == Span::All {
            receivers.each(|lane| self.registers.put(scan.to, lane, total.unwrap_or(identity)));
        }
    }
}

/// The quick way to scan, for defined values of one word and no partition.
struct ScanWords<'a> {
    scan: &'a Scan,
    values: &'a [u32],
    results: &'a mut [u32; BATCH_LANES],
    lanes: Lanes,
    cluster: usize,
}

impl Visitor for ScanWords<'_> {
    type Output = ();

    #[inline(never)]
    fn visit(self, formula: impl Formula) {
        let (scan, results) = (self.scan, self.results);
        for members in self.lanes.split(self.cluster) {
            let leader = members.first().unwrap_or(0);
            let mut total = self.values[leader];
            let exclusive = scan.span == Span::Exclusive;
            results[leader] = if exclusive {
                scan.identity as u32
            } else {
                total
            };
            (members & !Lanes::only(leader)).each(|lane| {
                let before = total;
                total =
                    formula(scan.value.width, before.into(), self.values[lane].into(), 0) as u32;
                results[lane] = if exclusive { before } else { total };
            });
            if scan.span == Span::All {
                results[leader & !(self.cluster - 1)..][..self.cluster].fill(total);
            }
        }
    }
}
