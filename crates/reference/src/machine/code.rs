//! Turns each instruction into a closure, once for a dispatch.
//!
//! A closure holds its operands and has its formula inlined, so running it decodes nothing. A few
//! neighbouring instructions may share one, as [`pairs`], [`super::extremes`] and
//! [`super::tuples`] do.

use super::batch::Run;
use super::calls::{self, Compiled};
use super::compute::{Computation, choose, on_whole_batch};
use super::direct::Direct;
use super::dispatch::Machine;
use super::extremes::Extreme;
use super::fault::OrHalt;
use super::lanes::{BATCH_LANES, CHUNK_LANES};
use super::race::{Intervals, Kind, Sifting};
use super::registers::Named;
use super::tuples::{Part, Tuples};
use super::{pairs, quads};
use crate::ir::{Action, Site};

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
        let sifting = |place, action| match &intervals {
            _ if machine.vector_cells.covers(index, place) => Sifting::Needless,
            Some(intervals) => intervals.sifting(machine, index, action),
            None => Sifting::Needed,
        };
        let (mut apart, mut parts) = (Vec::new(), Vec::new());
        for (place, it) in block.instructions.iter().enumerate() {
            let sifting = sifting(place, &it.action);
            let part = part_of(machine, &it.action, sifting);
            apart.push((it.site, step_of(machine, &it.action, sifting, part)));
            parts.push(part);
        }
        let pairs = temporaries.map_or_else(Vec::new, |it| pairs::find(machine.program, block, it));
        let (mut apart, mut steps) = (apart.into_iter(), Vec::new());
        while let Some(&(site, _)) = apart.as_slice().first() {
            let place = parts.len() - apart.len();
            let mut next = |count| in_turn(apart.by_ref().take(count).collect());
            let step = if let Some(&Some(pair)) = pairs.get(place) {
                pair.step(machine.vectors, next(2))
            } else if let Some(extreme) = (pairs.get(place..))
                .and_then(|pairs| Extreme::starting(&block.instructions[place..], pairs))
            {
                let apart = next(extreme.len());
                extreme.step(machine.vectors, apart)
            } else if let Some(tuples) = Tuples::starting(&parts[place..]) {
                let apart = next(tuples.len());
                tuples.step(machine.vectors, apart)
            } else {
                steps.extend(apart.next());
                continue;
            };
            steps.push((site, step));
        }
        steps
    }))
}

/// Runs some steps one after the other.
fn in_turn<'a>(steps: Vec<(Site, Step<'a>)>) -> Step<'a> {
    Box::new(move |run| {
        steps.iter().try_for_each(|(site, step)| {
            run.site = *site;
            step(run)
        })
    })
}

/// `None` for anything but a load or a store that can be [`Direct`].
fn part_of(machine: &Machine, action: &Action, sifting: Sifting) -> Option<Part> {
    let (kind, register) = match *action {
        Action::Load { to, .. } => (Kind::READ, to),
        Action::Store { from, .. } => (Kind::WRITE, from),
        _ => return None,
    };
    Some(Part {
        direct: Direct::new(machine, action.access()?, sifting)?,
        kind,
        register,
    })
}

fn step_of<'a>(
    machine: &Machine,
    action: &'a Action,
    sifting: Sifting,
    part: Option<Part>,
) -> Step<'a> {
    let vectors = machine.vectors;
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
            let general = vectors.pure(
                #[inline(always)]
                move |run| run.select(&named),
            );
            match machine.takes_shortcuts {
                true => on_whole_batch(vectors, named, choose, general),
                false => general,
            }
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
            match part {
                Some(Part { direct, .. }) => direct.load_step(vectors, to, general),
                None => general,
            }
        }
        Action::Store { from, ref access } => {
            let general = vectors.step(
                #[inline(always)]
                move |run| run.store(from, access, sifting),
            );
            match part {
                Some(Part { direct, .. }) => direct.store_step(vectors, from, general),
                None => general,
            }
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
