//! Ray queries. Vulkan and Direct3D differ only in which calls they allow in which state.

use pipeline::device::Api;
use pipeline::finding::FindingKind;
use pipeline::variation::Variation;
use rays::{Choices, HitKind, Instance, RayFlags};

use super::Place;
use crate::arithmetic::{End, Width};
use crate::ir::{Action, Phase, Proceed, Scalar, Violation, hit, query};
use crate::lower::Builder;

const fn violation(message: &'static str, rule: &'static str) -> Violation {
    Violation {
        kind: FindingKind::UndefinedOperation,
        message,
        rule,
    }
}

static BAD_RAY: Violation = violation(
    "a ray has an origin or a direction that is not finite, or a range that is negative or backward",
    "a ray's origin and direction must be finite, and 0 <= TMin <= TMax (VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06348 to 06351; DXR, Ray description structure)",
);
static BAD_FLAGS: Violation = violation(
    "a ray has flags that exclude each other",
    "a ray has at most one flag for opacity, and at most one that skips or culls triangles, and does not skip both kinds of primitive",
);
static NO_CANDIDATE: Violation = violation(
    "the ray query has no candidate of the kind that this needs",
    "a candidate may be read, committed or (in Vulkan) aborted only while the query's last Proceed has returned true, and by the calls for its kind",
);
static NOT_COMMITTED: Violation = violation(
    "the ray query has committed no hit of the kind that this needs",
    "a committed hit may be read only if there is one, and only a triangle has barycentrics and a face",
);
static FINISHED: Violation = violation(
    "a ray query proceeds after it has ended",
    "behaviour is undefined if an earlier OpRayQueryProceedKHR of the same query returned false",
);
static HIT_OUTSIDE: Violation = violation(
    "a generated hit is before the ray's TMin, or beyond its committed hit or its TMax",
    "a generated hit must be within the ray's present range (VUID-RuntimeSpirv-OpRayQueryGenerateIntersectionKHR-06353; DXR, CommitProceduralPrimitiveHit)",
);

/// Neither API bounds the error of a hit. The variations move it by this much of itself, and of 1.
const STRAY: f64 = 1.0 / (1 << 20) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::lower) enum Which {
    Candidate,
    Committed,
}

/// What can be asked about a hit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::lower) enum HitPart {
    Kind,
    T,
    InstanceIndex,
    InstanceId,
    HitGroupOffset,
    Geometry,
    Primitive,
    Barycentrics,
    IsFront,
    IsOpaqueBox,
    ObjectOrigin,
    ObjectDirection,
    /// These two are three rows of four.
    ObjectToWorld,
    WorldToObject,
}

#[derive(Clone, Copy)]
pub(in crate::lower) struct RayQuery<'b> {
    pub b: &'b Builder,
    /// To its variable.
    pub pointer: Scalar,
}

impl RayQuery<'_> {
    pub(in crate::lower) const BYTES: u32 = 4 * query::WORDS as u32;

    pub(in crate::lower) fn word(self, index: usize) -> Scalar {
        (self.b).load(
            Place::aligned(self.pointer, 4),
            4 * index as u32,
            Width::WORD,
        )
    }

    pub(in crate::lower) fn vector(self, first: usize) -> [Scalar; 3] {
        [0, 1, 2].map(|axis| self.word(first + axis))
    }

    fn set(self, first: usize, values: impl IntoIterator<Item = Scalar>) {
        for (index, value) in (first as u32..).zip(values) {
            (self.b).store(Place::aligned(self.pointer, 4), 4 * index, value.low.word());
        }
    }

    fn holds(self, index: usize, value: u32) -> Scalar {
        self.b.eq(self.word(index), self.b.word(value))
    }

    /// `ray` has the words of a query up to its `T_MAX`.
    pub(in crate::lower) fn start(self, ray: [Scalar; query::PHASE]) {
        let b = self.b;
        let is_sound = b.unvaried(|| {
            let (t_min, t_max) = (ray[query::T_MIN], ray[query::T_MAX]);
            let vectors = [query::ORIGIN, query::DIRECTION]
                .into_iter()
                .flat_map(|it| &ray[it..it + 3]);
            let range = [b.fle(Scalar::ZERO, t_min), b.fle(t_min, t_max)];
            b.all(vectors.map(|it| b.is_finite(*it)).chain(range))
        });
        b.forbid(b.not(is_sound), &BAD_RAY);
        let has_two = RayFlags::EXCLUSIVE.map(|set| {
            let own = b.and(ray[query::FLAGS], b.word(set.0));
            b.is_set(b.and(own, b.sub(own, b.word(1))))
        });
        b.forbid(b.any(has_two), &BAD_FLAGS);
        let rest = std::iter::repeat_n(Scalar::ZERO, query::WORDS - query::CANDIDATE);
        self.set(
            0,
            ray.into_iter()
                .chain([b.word(Phase::Started as u32)])
                .chain(rest),
        );
    }

    pub(in crate::lower) fn proceed(self) -> Scalar {
        let b = self.b;
        if b.floats.api == Api::Vulkan {
            b.forbid(self.holds(query::PHASE, Phase::Finished as u32), &FINISHED);
        }
        let step = Proceed {
            before: std::array::from_fn(|index| self.word(index).low),
            after: std::array::from_fn(|_| b.register()),
            choices: Choices {
                far_first: b.floats.offers(Variation::FarHitsFirst),
                other_edges: b.floats.offers(Variation::OtherEdges),
            },
        };
        let after = step.after.map(|it| it.word());
        b.emit(Action::Proceed(Box::new(step)));
        self.set(query::T_MAX, after);
        b.eq(
            after[query::PHASE - query::T_MAX],
            b.word(Phase::AtCandidate as u32),
        )
    }

    pub(in crate::lower) fn abort(self) {
        let b = self.b;
        let phase = self.word(query::PHASE);
        b.require(phase, "a ray query");
        if b.floats.api == Api::Vulkan {
            b.forbid(b.eq(phase, b.word(Phase::Finished as u32)), &NO_CANDIDATE);
        }
        // It keeps its candidate, which a shader may still read and commit.
        let aborted = b.word(Phase::Aborted as u32);
        self.set(query::PHASE, [b.max(phase, aborted)]);
    }

    /// Makes it undefined behaviour for there to be no such hit, or none of `kind`.
    fn require(self, which: Which, kind: Option<HitKind>) -> usize {
        let (b, first) = (
            self.b,
            match which {
                Which::Candidate => query::CANDIDATE,
                Which::Committed => query::COMMITTED,
            },
        );
        let is_other = match kind {
            Some(kind) => b.not(self.holds(first + hit::KIND, kind as u32)),
            None => self.holds(first + hit::KIND, 0),
        };
        match which {
            Which::Committed => b.forbid(is_other, &NOT_COMMITTED),
            Which::Candidate => {
                let is_over = self.holds(query::PHASE, Phase::Finished as u32);
                b.forbid(b.or(is_other, is_over), &NO_CANDIDATE);
            }
        }
        first
    }

    /// Commits the candidate: a box at `t`, or else a triangle.
    pub(in crate::lower) fn commit(self, t: Option<Scalar>) {
        let b = self.b;
        let first = self.require(
            Which::Candidate,
            Some(t.map_or(HitKind::Triangle, |_| HitKind::Box)),
        );
        let mut words: [_; hit::WORDS] = std::array::from_fn(|index| self.word(first + index));
        if let Some(t) = t {
            let (least, most) = (self.word(query::T_MIN), self.committed_t());
            b.forbid(
                b.unvaried(|| b.not(b.and(b.fle(least, t), b.fle(t, most)))),
                &HIT_OUTSIDE,
            );
            words[hit::T] = t;
        }
        self.set(query::COMMITTED, words);
        self.set(query::T_MAX, [words[hit::T]]);
    }

    pub(in crate::lower) fn read(self, which: Which, part: HitPart) -> Vec<Scalar> {
        let b = self.b;
        match (which, part) {
            (Which::Committed, HitPart::Kind) => {
                return vec![self.word(query::COMMITTED + hit::KIND)];
            }
            (Which::Committed, HitPart::T) => return vec![self.committed_t()],
            _ => {}
        }
        let kind = match part {
            HitPart::T | HitPart::Barycentrics | HitPart::IsFront => Some(HitKind::Triangle),
            HitPart::IsOpaqueBox => Some(HitKind::Box),
            _ => None,
        };
        let first = self.require(which, kind);
        let word = |index| self.word(first + index);
        let of_instance = |start: u32, count: u32| {
            let table = Scalar::pair(Scalar::ZERO.low, self.word(query::SCENE).low);
            let row = b.index(table, word(hit::INSTANCE), 4 * Instance::WORDS, None);
            Vec::from_iter(
                (start..start + count)
                    .map(|it| b.load(Place::aligned(row, 4), 4 * it, Width::WORD)),
            )
        };
        let in_object = |vector: usize, is_point: bool| {
            let (matrix, vector) = (
                of_instance(Instance::WORLD_TO_OBJECT, 12),
                self.vector(vector),
            );
            let moved = |row: &[Scalar]| match is_point {
                true => b.fadd(b.dot(&row[..3], &vector), row[3]),
                false => b.dot(&row[..3], &vector),
            };
            matrix.chunks(4).map(moved).collect()
        };
        match part {
            HitPart::Kind => vec![b.sub(word(hit::KIND), b.word(HitKind::Triangle as u32))],
            HitPart::T => vec![self.strayed(word(hit::T))],
            HitPart::InstanceIndex => vec![word(hit::INSTANCE)],
            HitPart::InstanceId => of_instance(Instance::ID, 1),
            HitPart::HitGroupOffset => of_instance(Instance::HIT_GROUP_OFFSET, 1),
            HitPart::Geometry => vec![word(hit::GEOMETRY)],
            HitPart::Primitive => vec![word(hit::PRIMITIVE)],
            HitPart::Barycentrics => [0, 1]
                .map(|it| self.strayed(word(hit::BARYCENTRICS + it)))
                .into(),
            HitPart::IsFront => vec![b.is_set(word(hit::IS_FRONT))],
            HitPart::IsOpaqueBox => vec![b.is_set(word(hit::IS_OPAQUE))],
            HitPart::ObjectOrigin => in_object(query::ORIGIN, true),
            HitPart::ObjectDirection => in_object(query::DIRECTION, false),
            HitPart::ObjectToWorld => of_instance(Instance::OBJECT_TO_WORLD, 12),
            HitPart::WorldToObject => of_instance(Instance::WORLD_TO_OBJECT, 12),
        }
    }

    /// With no hit it is the ray's `TMax`. SPV_KHR_ray_query leaves that undefined, but Vulkan's
    /// rule for a generated hit relies on it, and Direct3D defines it.
    fn committed_t(self) -> Scalar {
        let (t, is_triangle) = (
            self.word(query::T_MAX),
            self.holds(query::COMMITTED + hit::KIND, HitKind::Triangle as u32),
        );
        self.b.select(is_triangle, self.strayed(t), t)
    }

    fn strayed(self, x: Scalar) -> Scalar {
        let b = self.b;
        let Some(end) = b.floats.end() else { return x };
        let share = b.float(x, if end == End::Low { -STRAY } else { STRAY });
        b.unvaried(|| b.fma(b.fadd(x, b.float(x, 1.0)), share, x))
    }
}
