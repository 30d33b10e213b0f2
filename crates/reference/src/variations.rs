//! Which variations a job can feel. One that is left out cannot change what comes of the job.

use std::collections::BTreeSet;

use pipeline::device::Options;
use pipeline::finding::FindingKind;
use pipeline::job::{Job, Step};
use pipeline::variation::Variation;

use crate::draw;
use crate::ir::{Atomic, Program};
use crate::lower::{Request, Source, volume};
use crate::optimize::{self, Effort};

/// A dispatch that cannot be lowered feels nothing: executing it gives the error.
pub(crate) fn felt_by(job: &Job, options: &Options) -> Vec<Variation> {
    let sources: Vec<_> = job.modules.iter().map(Source::parse).collect();
    let mut felt = BTreeSet::new();
    let mut add = |request: Request| {
        if let Some(Ok(source)) = sources.get(request.shader.module.0) {
            felt.extend(Launched { request, source }.variations());
        }
    };
    let mut of_draws = Vec::new();
    for step in &job.steps {
        match step {
            Step::Dispatch(dispatch) => {
                let mut request = Request::of_dispatch(job, dispatch, options);
                // Any indirect dispatch may have several groups.
                request.groups = dispatch.indirect.map_or(request.groups, |_| [2, 1, 1]);
                add(request);
            }
            Step::Draw(draw) => {
                of_draws.extend(draw::variations(job, draw));
                // Any draw may have several groups.
                let request = |shader| Request::of_draw(job, (draw, shader), 2, options);
                draw.shaders.iter().map(request).for_each(&mut add);
            }
            Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => {}
        }
    }
    felt.extend(of_draws);
    felt.into_iter().collect()
}

/// One shader of a step.
struct Launched<'a> {
    request: Request<'a>,
    source: &'a Source,
}

impl Launched<'_> {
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
            ..self.request.options.clone()
        };
        let request = Request {
            options: &options,
            ..self.request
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
        let (shape, has_groups) = (program.shape, volume(self.request.groups) > 1);
        let mut allowed = self.request.options.allow.iter();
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
