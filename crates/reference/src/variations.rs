//! Which variations a job can feel. One that is left out cannot change what comes of the job.

use std::collections::BTreeSet;

use pipeline::device::Options;
use pipeline::finding::FindingKind;
use pipeline::job::{Dispatch, Job, Step};
use pipeline::variation::Variation;

use crate::ir::{Atomic, Program};
use crate::lower::{Request, Source, volume};
use crate::optimize::{self, Effort};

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
        };
        let program = self.source.lower(request).ok()?;
        request.groups(&program.shape).ok()?;
        optimize::finish(program, Effort::Basic).ok()
    }

    /// Lowering settles the size, so it is asked which ones the module and the pipeline allow.
    fn subgroup_sizes(&self, program: &Program) -> Vec<Variation> {
        if !program.feels_subgroups() {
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
        let (shape, has_groups) = (program.shape, volume(self.dispatch.groups) > 1);
        let mut allowed = self.options.allow.iter();
        let may_race = allowed.any(|allowed| allowed.kind == FindingKind::DataRace);
        let mut felt = Vec::new();
        if has_groups || shape.group_invocations() > 1 {
            let by_atomics = Atomic::order_shows(program.atomics());
            if by_atomics || may_race {
                felt.push(Variation::Backward);
            }
            if by_atomics && (has_groups || shape.group_invocations() > shape.subgroup_size) {
                felt.push(Variation::Interleaved);
            }
        }
        felt
    }
}
