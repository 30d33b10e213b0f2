//! Takes ray queries on, a lane at a time.

use rays::{Hit, HitKind, Query, Ray, RayFlags};

use super::batch::Run;
use super::fault::OrHalt;
use super::lanes::{BATCH_LANES, Plane};
use crate::ir::{ObjectId, Phase, Proceed, hit, query};

impl Run<'_, '_> {
    #[inline(always)]
    pub(super) fn proceed(&mut self, step: &Proceed) -> OrHalt {
        for &word in &step.before {
            self.require(word, "a ray query")?;
        }
        let mut after = [[0; BATCH_LANES]; query::WORDS - query::T_MAX];
        for lane in self.active.iter() {
            let mut words = step.before.map(|it| self.registers.word(it, lane));
            let id = ObjectId::near(words[query::SCENE]);
            let scene = self.launch.scenes.get(id.index()).and_then(Option::as_ref);
            if scene.is_none() && !self.progress.helpers.has(lane) {
                self.report_unbound(lane, id, "an acceleration structure")?;
            }
            let (mut state, goes_on) = (read(&words), words[query::PHASE] < Phase::Aborted as u32);
            let has_candidate = scene.is_some_and(|it| goes_on && state.proceed(it, step.choices));
            let phase = if has_candidate {
                Phase::AtCandidate
            } else {
                Phase::Finished
            };
            (words[query::PHASE], words[query::T_MAX]) = (phase as u32, state.ray.t_max.to_bits());
            write_hit(state.candidate, &mut words[query::CANDIDATE..]);
            write_hit(state.committed, &mut words[query::COMMITTED..]);
            for (plane, word) in after.iter_mut().zip(&words[query::T_MAX..]) {
                plane[lane] = *word;
            }
            self.worker.work += 4;
        }
        for (&to, values) in step.after.iter().zip(after) {
            let values: Plane = bytemuck::cast(values);
            self.registers.define(to, self.active, |it| values[it]);
        }
        Ok(())
    }
}

fn read(words: &[u32; query::WORDS]) -> Query {
    let float = |index: usize| f32::from_bits(words[index]);
    let point = |first: usize| [0, 1, 2].map(|axis| float(first + axis));
    Query {
        ray: Ray {
            flags: RayFlags(words[query::FLAGS]),
            mask: words[query::MASK] as u8,
            origin: point(query::ORIGIN),
            direction: point(query::DIRECTION),
            t_min: float(query::T_MIN),
            t_max: float(query::T_MAX),
        },
        candidate: read_hit(&words[query::CANDIDATE..]),
        committed: read_hit(&words[query::COMMITTED..]),
    }
}

fn read_hit(words: &[u32]) -> Option<Hit> {
    let mut kinds = [HitKind::Triangle, HitKind::Box].into_iter();
    Some(Hit {
        kind: kinds.find(|it| *it as u32 == words[hit::KIND])?,
        t: f32::from_bits(words[hit::T]),
        instance: words[hit::INSTANCE],
        geometry: words[hit::GEOMETRY],
        primitive: words[hit::PRIMITIVE],
        barycentrics: [0, 1].map(|it| f32::from_bits(words[hit::BARYCENTRICS + it])),
        is_front: words[hit::IS_FRONT] != 0,
        is_opaque: words[hit::IS_OPAQUE] != 0,
    })
}

fn write_hit(found: Option<Hit>, words: &mut [u32]) {
    let Some(it) = found else { return };
    words[hit::KIND] = it.kind as u32;
    words[hit::T] = it.t.to_bits();
    words[hit::INSTANCE] = it.instance;
    words[hit::GEOMETRY] = it.geometry;
    words[hit::PRIMITIVE] = it.primitive;
    words[hit::BARYCENTRICS..][..2].copy_from_slice(&it.barycentrics.map(f32::to_bits));
    words[hit::IS_FRONT] = it.is_front.into();
    words[hit::IS_OPAQUE] = it.is_opaque.into();
}
