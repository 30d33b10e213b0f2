//! Turns each instruction into a closure, once for a dispatch.
//!
//! A closure holds its operands and has its formula inlined, so running it decodes nothing. Each is
//! compiled twice, and uses AVX2 where the processor has it.

use super::batch::Run;
use super::calls::{self, Compiled};
use super::compute::Computation;
use super::direct::Direct;
use super::dispatch::Machine;
use super::fault::OrHalt;
use super::lanes::{BATCH_LANES, CHUNK_LANES};
use super::race::{Intervals, Sifting};
use super::registers::Named;
use super::{pairs, quads};
use crate::ir::{Action, Instruction};

pub(super) type Step<'a> = Box<dyn Fn(&mut Run) -> OrHalt + Sync + 'a>;

/// The steps of each block.
pub(super) fn compile<'a>(machine: &Machine<'a>) -> Vec<Compiled<'a>> {
    let (blocks, intervals) = (&machine.program.blocks, Intervals::new(machine));
    // A pair is quicker only for a whole batch.
    let is_whole = machine.packing.lanes().min(machine.packing.batch_lanes) as usize
        > BATCH_LANES - CHUNK_LANES;
    let temporaries = blocks[0]
        .needs_below
        .filter(|_| machine.takes_shortcuts && is_whole);
    calls::lay_out(blocks.iter().enumerate().map(|(index, block)| {
        let instructions = block.instructions.iter().enumerate();
        let mut apart = instructions.map(|(place, Instruction { site, action })| {
            let sifting = match &intervals {
                _ if machine.vector_cells.covers(index, place) => Sifting::Needless,
                Some(intervals) => intervals.sifting(machine, index, action),
                None => Sifting::Needed,
            };
            (*site, step_of(machine, action, sifting))
        });
        let pairs = temporaries.map(|it| pairs::find(block, it));
        let mut pairs = pairs.into_iter().flatten();
        let mut steps = Vec::with_capacity(apart.len());
        while let Some((site, mut step)) = apart.next() {
            if let Some(pair) = pairs.next().flatten()
                && let Some((_, second)) = pairs.next().and(apart.next())
            {
                step = pair.step(machine.vectors, [step, second]);
            }
            steps.push((site, step));
        }
        steps
    }))
}

/// The vector instructions that steps use.
#[derive(Clone, Copy)]
pub(crate) enum Vectors {
    /// Those that every processor of this kind has.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
}

/// Shows that the processor has what every `target_feature` attribute in this crate enables.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Detected(());

impl Vectors {
    pub(super) fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("f16c")
        {
            return Self::Avx2(Detected(()));
        }
        Self::Portable
    }

    /// The best, unless shortcuts are off.
    pub(crate) fn under(takes_shortcuts: bool) -> Self {
        match takes_shortcuts {
            true => Self::best(),
            false => Self::Portable,
        }
    }

    /// `body`, and all that matters in it, must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn call(self, body: impl FnOnce()) {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        #[inline(never)]
        fn portably(body: impl FnOnce()) {
            body();
        }
        match self {
            // SAFETY: the processor has every feature that the function is compiled for.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => unsafe { with_avx2(body) },
            Self::Portable => portably(body),
        }
    }

    /// Without a fused multiply-add in hardware, estimating a function is slower than computing it.
    pub(super) fn has_fma(self) -> bool {
        !matches!(self, Self::Portable) || cfg!(target_arch = "aarch64")
    }

    /// `body`, and all that matters in it, must be `#[inline(always)]`.
    pub(super) fn step<'a>(self, body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c")]
        fn with_avx2<'a>(body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
            // A closure has the features of the function that it is written in.
            Box::new(move |run| body(run))
        }
        match self {
            // SAFETY: the processor has every feature that the function is compiled for.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => unsafe { with_avx2(body) },
            Self::Portable => Box::new(body),
        }
    }

    /// For an instruction that can raise no finding.
    pub(super) fn pure<'a>(self, body: impl Fn(&mut Run) + Sync + 'a) -> Step<'a> {
        self.step(
            #[inline(always)]
            move |run| {
                body(run);
                Ok(())
            },
        )
    }
}

fn step_of<'a>(machine: &Machine, action: &'a Action, sifting: Sifting) -> Step<'a> {
    let vectors = machine.vectors;
    let direct = |access| Direct::new(machine, access, sifting);
    match *action {
        Action::Compute {
            operation,
            to,
            operands,
        } => {
            let computation = Computation {
                operation,
                to,
                operands,
                vectors,
            };
            let quick = machine.takes_shortcuts.then(|| computation.quickly());
            quick.flatten().unwrap_or_else(|| computation.by_lane())
        }
        Action::Move { to, from } => vectors.pure(
            #[inline(always)]
            move |run| run.copy(to, from),
        ),
        Action::Select {
            to,
            condition,
            choices: [if_set, if_clear],
        } => {
            let named = Named::new(to, [condition, if_set, if_clear]);
            vectors.pure(
                #[inline(always)]
                move |run| run.select(&named),
            )
        }
        Action::Taint {
            to,
            from,
            condition,
            bits,
            origin,
        } => vectors.pure(
            #[inline(always)]
            move |run| run.taint(to, from, condition, bits, origin),
        ),
        Action::Freeze { to, from } => vectors.pure(
            #[inline(always)]
            move |run| {
                run.copy(to, from);
                run.registers.mark_defined(to, run.active);
            },
        ),
        Action::Forbid {
            condition,
            ref violation,
        } => vectors.step(
            #[inline(always)]
            move |run| run.forbid(condition, violation),
        ),
        Action::Require { value, purpose } => Box::new(move |run| run.require(value, purpose)),
        Action::Load { to, ref access } => {
            let general = vectors.step(
                #[inline(always)]
                move |run| run.load(to, access, sifting),
            );
            let Some(direct) = direct(access) else {
                return general;
            };
            vectors.step(
                #[inline(always)]
                move |run| {
                    run.load_directly(to, &direct)
                        .unwrap_or_else(|| general(run))
                },
            )
        }
        Action::Store { from, ref access } => {
            let general = vectors.step(
                #[inline(always)]
                move |run| run.store(from, access, sifting),
            );
            let Some(direct) = direct(access) else {
                return general;
            };
            vectors.step(
                #[inline(always)]
                move |run| {
                    run.store_directly(from, &direct)
                        .unwrap_or_else(|| general(run))
                },
            )
        }
        Action::Atomic(ref atomic) => vectors.step(
            #[inline(always)]
            move |run| run.atomic(atomic, sifting),
        ),
        Action::Reset(object) => vectors.pure(
            #[inline(always)]
            move |run| run.reset(object),
        ),
        Action::Describe {
            to,
            object,
            property,
        } => Box::new(move |run| run.describe(to, object, property)),
        Action::Fence(fence) => Box::new(move |run| run.fence(fence, run.active)),
        Action::SubgroupBarrier(fence) => Box::new(move |run| run.subgroup_barrier(fence)),
        Action::Shuffle {
            to,
            from,
            lane,
            bits,
            origin,
        } => vectors.pure(
            #[inline(always)]
            move |run| run.shuffle(to, from, lane, bits, run.origin(origin)),
        ),
        Action::QuadDifference(it) => quads::step(vectors, machine.takes_shortcuts, it),
        Action::Match { to, value, wanted } => vectors.pure(
            #[inline(always)]
            move |run| run.match_lanes(to, value, wanted),
        ),
        Action::Scan(ref scan) => vectors.pure(
            #[inline(always)]
            move |run| run.scan(scan),
        ),
        Action::Locate(ref locate) => vectors.step(
            #[inline(always)]
            move |run| run.locate(locate),
        ),
        Action::ReadTexel(ref texel) => vectors.step(
            #[inline(always)]
            move |run| run.read_texel(texel),
        ),
        Action::WriteTexel(ref texel) => vectors.step(
            #[inline(always)]
            move |run| run.write_texel(texel),
        ),
        Action::Sample(ref sample) => vectors.step(
            #[inline(always)]
            move |run| run.sample(sample),
        ),
        Action::Copy(ref step) => Box::new(move |run| run.copy_step(step)),
        Action::Proceed(ref step) => vectors.step(
            #[inline(always)]
            move |run| run.proceed(step),
        ),
        Action::MatrixProduct(ref product) => vectors.pure(
            #[inline(always)]
            move |run| run.multiply_matrices(product),
        ),
        Action::Print {
            ref values,
            ends_line,
        } => Box::new(move |run| run.print(values, ends_line)),
        Action::Output { port, from } => vectors.pure(
            #[inline(always)]
            move |run| run.output(port, from),
        ),
        Action::Demote => vectors.pure(|run| run.progress.helpers |= run.active),
        Action::Ask { to, question } => vectors.pure(
            #[inline(always)]
            move |run| run.ask(to, question),
        ),
        Action::Step => vectors.step(
            #[inline(always)]
            |run| run.count_step(),
        ),
        Action::Observe(ref values) => vectors.pure(move |run| run.observe(values)),
        Action::Mark(ref range) => {
            vectors.pure(move |run| run.worker.records.mark(range.start as usize, range.end))
        }
    }
}
