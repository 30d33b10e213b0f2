//! Turns each instruction into a closure, once for a dispatch.
//!
//! A closure holds its operands and has its formula inlined, so running it decodes nothing. Each is
//! compiled twice, and uses AVX2 where the processor has it.

use super::batch::Run;
use super::compute;
use super::fault::OrHalt;
use crate::ir::{Action, Program, Site};

pub(super) type Step<'a> = Box<dyn Fn(&mut Run) -> OrHalt + Sync + 'a>;

/// The steps of each block.
pub(super) fn compile(program: &Program) -> Vec<Vec<(Site, Step<'_>)>> {
    let blocks = program.blocks.iter().map(|block| block.instructions.iter());
    blocks
        .map(|instructions| {
            instructions
                .map(|instruction| (instruction.site, step_of(&instruction.action)))
                .collect()
        })
        .collect()
}

/// The processor has the features that every `target_feature` attribute in this crate enables.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(super) fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
}

/// `body`, and all that matters in it, must be `#[inline(always)]`.
pub(super) fn vectorized<'a>(body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn with_avx2<'a>(body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
            // A closure has the features of the function that it is written in.
            Box::new(move |run| body(run))
        }
        // SAFETY: the processor has every feature that the function is compiled for.
        return unsafe { with_avx2(body) };
    }
    Box::new(body)
}

/// For an instruction that can raise no finding.
pub(super) fn pure<'a>(body: impl Fn(&mut Run) + Sync + 'a) -> Step<'a> {
    vectorized(
        #[inline(always)]
        move |run| {
            body(run);
            Ok(())
        },
    )
}

fn step_of(action: &Action) -> Step<'_> {
    match *action {
        Action::Compute {
            operation,
            to,
            operands,
        } => compute::step(operation, to, operands),
        Action::Move { to, from } => pure(
            #[inline(always)]
            move |run| run.copy(to, from),
        ),
        Action::Select {
            to,
            condition,
            choices,
        } => pure(
            #[inline(always)]
            move |run| run.select(to, condition, choices),
        ),
        Action::Taint {
            to,
            from,
            condition,
            bits,
            origin,
        } => pure(
            #[inline(always)]
            move |run| run.taint(to, from, condition, bits, origin),
        ),
        Action::Freeze { to, from } => pure(move |run| {
            run.copy(to, from);
            run.registers.mark_defined(to, run.active);
        }),
        Action::Forbid {
            condition,
            violation,
        } => vectorized(
            #[inline(always)]
            move |run| run.forbid(condition, violation),
        ),
        Action::Require { value, purpose } => Box::new(move |run| run.require(value, purpose)),
        Action::Load { to, ref access } => vectorized(
            #[inline(always)]
            move |run| run.load(to, access),
        ),
        Action::Store { from, ref access } => vectorized(
            #[inline(always)]
            move |run| run.store(from, access),
        ),
        Action::Atomic(ref atomic) => vectorized(
            #[inline(always)]
            move |run| run.atomic(atomic),
        ),
        Action::Reset(object) => pure(move |run| run.reset(object)),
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
        } => pure(
            #[inline(always)]
            move |run| run.shuffle(to, from, lane, bits, origin),
        ),
        Action::Match { to, value, wanted } => pure(
            #[inline(always)]
            move |run| run.match_lanes(to, value, wanted),
        ),
        Action::Scan(ref scan) => pure(
            #[inline(always)]
            move |run| run.scan(scan),
        ),
        Action::Locate(ref locate) => vectorized(
            #[inline(always)]
            move |run| run.locate(locate),
        ),
        Action::ReadTexel(ref texel) => vectorized(
            #[inline(always)]
            move |run| run.read_texel(texel),
        ),
        Action::WriteTexel(ref texel) => Box::new(move |run| run.write_texel(texel)),
        Action::Sample(ref sample) => vectorized(
            #[inline(always)]
            move |run| run.sample(sample),
        ),
        Action::Copy(ref step) => Box::new(move |run| run.copy_step(step)),
        Action::Observe(ref values) => pure(move |run| run.observe(values)),
        Action::Mark(ref range) => {
            pure(move |run| run.worker.records.mark(range.start as usize, range.end))
        }
    }
}
