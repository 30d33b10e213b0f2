//! Which variations a job can feel. One that is left out cannot change what comes of the job.

use std::collections::BTreeSet;

use pipeline::device::Options;
use pipeline::finding::FindingKind;
use pipeline::job::{Dispatch, Job, Step};
use pipeline::variation::Variation;

use crate::arithmetic::{IntegerOp, Operation};
use crate::ir::{Action, Atomic, Program, Scope, Update};
use crate::lower::{Request, Source};
use crate::optimize;

/// A dispatch that cannot be lowered feels nothing: executing it gives the error.
pub(crate) fn felt_by(job: &Job, options: &Options) -> Vec<Variation> {
    let sources: Vec<_> = job.modules.iter().map(Source::parse).collect();
    let mut felt = BTreeSet::new();
    for step in &job.steps {
        if let Step::Dispatch(dispatch) = step
            && let Some(Ok(source)) = sources.get(dispatch.module.0)
        {
            let one = JobDispatch {
                job,
                dispatch,
                options,
                source,
            };
            felt.extend(one.variations());
        }
    }
    felt.into_iter().collect()
}

/// One dispatch of a job.
struct JobDispatch<'a> {
    job: &'a Job,
    dispatch: &'a Dispatch,
    options: &'a Options,
    source: &'a Source,
}

impl JobDispatch<'_> {
    fn variations(&self) -> Vec<Variation> {
        let Some(program) = self.program(None) else {
            return Vec::new();
        };
        // Each family of variations adds its own here.
        let mut felt = self.subgroup_sizes(&program);
        felt.extend(self.orders(&program));
        felt.extend(self.floats(&program));
        felt
    }

    fn program(&self, variation: Option<Variation>) -> Option<Program> {
        let options = Options {
            variation,
            ..self.options.clone()
        };
        let request = Request {
            job: self.job,
            dispatch: self.dispatch,
            options: &options,
            number: 0,
        };
        let (draft, shape) = self.source.lower(request).ok()?;
        optimize::finish(draft, shape).ok()
    }

    /// Lowering settles the size, so it is asked which ones the module and the pipeline allow.
    fn subgroup_sizes(&self, program: &Program) -> Vec<Variation> {
        if !feels_subgroups(program) {
            return Vec::new();
        }
        let is_another = |&size: &u32| {
            let varied = || self.program(Some(Variation::SubgroupSize(size)));
            size != program.shape.subgroup_size
                && varied().is_some_and(|varied| varied.shape.subgroup_size == size)
        };
        let sizes = Variation::SUBGROUP_SIZES.into_iter().filter(is_another);
        sizes.map(Variation::SubgroupSize).collect()
    }

    /// Lowering notes each choice that it could have made. Products meet their sums only later.
    fn floats(&self, program: &Program) -> Vec<Variation> {
        let has_arithmetic = program.felt.contains(&Variation::OtherNans);
        let fused = has_arithmetic.then(|| self.program(Some(Variation::Fused)));
        fused
            .flatten()
            .map_or(program.felt.clone(), |fused| fused.felt)
    }

    /// Without a race, only atomics let one invocation see how far another has come.
    fn orders(&self, program: &Program) -> Vec<Variation> {
        let shape = program.shape;
        let mut allowed = self.options.allow.iter();
        let may_race = allowed.any(|allowed| allowed.kind == FindingKind::DataRace);
        let mut felt = Vec::new();
        if shape.group_count() > 1 || shape.group_invocations() > 1 {
            let by_atomics = order_of_atomics_shows(program);
            if by_atomics || may_race {
                felt.push(Variation::Backward);
            }
            if by_atomics
                && (shape.group_count() > 1 || shape.group_invocations() > shape.subgroup_size)
            {
                felt.push(Variation::Interleaved);
            }
        }
        felt
    }
}

fn feels_subgroups(program: &Program) -> bool {
    let by_action = |action: &Action| match action {
        Action::Load { access, .. } | Action::Store { access, .. } => access.object.must_be_uniform,
        Action::Atomic(atomic) => atomic.access.object.must_be_uniform,
        Action::Locate(locate) => locate.image.must_be_uniform,
        Action::Sample(sample) => sample.image.must_be_uniform || sample.sampler.must_be_uniform,
        _ => action.crosses_lanes(),
    };
    program.reads_subgroup_shape
        || program.actions().any(by_action)
        || program.fences().any(|fence| fence.scope == Scope::Subgroup)
}

/// It does not if every result is ignored, and all the updates commute.
fn order_of_atomics_shows(program: &Program) -> bool {
    use IntegerOp::*;
    let commuting = |atomic: &Atomic| match atomic.update {
        _ if atomic.access.volatile => None,
        Update::Combine(Operation::Integer(Subtract)) => Some((Add, atomic.access.size)),
        Update::Combine(Operation::Integer(op)) => Some((op, atomic.access.size)),
        _ => None,
    };
    let mut updates = program.actions().filter_map(|action| match action {
        Action::Atomic(atomic) => Some(commuting(atomic)),
        _ => None,
    });
    updates
        .next()
        .is_some_and(|first| first.is_none() || updates.any(|other| other != first))
}
