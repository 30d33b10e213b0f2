//! `RayQuery`. Its handle is that of its variable's object.

use super::handles::Part;
use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::Width;
use crate::ir::{Action, Initial, Register, Scalar, Storage, query};
use crate::lower::recipe::{HitPart, Place, RayQuery, Which};
use crate::lower::{Error, Result};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    if matches!(name, "AllocateRayQuery" | "AllocateRayQuery2") {
        return Some(Recipe::Whole(|l, call| l.allocate_ray_query(call)));
    }
    Some(Recipe::Whole(match name.strip_prefix("RayQuery_")? {
        "TraceRayInline" => |l, call| {
            let (b, query, mut ray) = (
                l.b,
                l.ray_query(call)?,
                l.arguments::<{ query::PHASE }>(call, 1)?,
            );
            let declared = b.load(
                Place::aligned(query.pointer, 4),
                RayQuery::BYTES,
                Width::WORD,
            );
            ray[query::SCENE] = l.bound(call, 1, Part::Contents)?.handle.register.word();
            ray[query::FLAGS] = b.or(ray[query::FLAGS], declared);
            query.start(ray);
            Ok(Vec::new())
        },
        "Proceed" => |l, call| Ok(vec![l.ray_query(call)?.proceed()]),
        "Abort" => |l, call| {
            l.ray_query(call)?.abort();
            Ok(Vec::new())
        },
        "CommitNonOpaqueTriangleHit" => |l, call| {
            l.ray_query(call)?.commit(None);
            Ok(Vec::new())
        },
        "CommitProceduralPrimitiveHit" => |l, call| {
            l.ray_query(call)?.commit(Some(l.argument(call, 1)?));
            Ok(Vec::new())
        },
        "RayFlags" => |l, call| Ok(vec![l.ray_query(call)?.word(query::FLAGS)]),
        "RayTMin" => |l, call| Ok(vec![l.ray_query(call)?.word(query::T_MIN)]),
        "WorldRayOrigin" => |l, call| l.component_of_ray(call, query::ORIGIN),
        "WorldRayDirection" => |l, call| l.component_of_ray(call, query::DIRECTION),
        _ => return hit_part(name).map(|_| Recipe::Whole(|l, call| l.read_hit(call))),
    }))
}

fn hit_part(name: &str) -> Option<(Which, HitPart)> {
    let candidate = name
        .strip_prefix("RayQuery_Candidate")
        .map(|it| (Which::Candidate, it));
    let committed = name
        .strip_prefix("RayQuery_Committed")
        .map(|it| (Which::Committed, it));
    let (which, part) = candidate.or(committed)?;
    let part = match part {
        "Type" | "Status" => HitPart::Kind,
        "TriangleRayT" | "RayT" => HitPart::T,
        "InstanceIndex" => HitPart::InstanceIndex,
        "InstanceID" => HitPart::InstanceId,
        "InstanceContributionToHitGroupIndex" => HitPart::HitGroupOffset,
        "GeometryIndex" => HitPart::Geometry,
        "PrimitiveIndex" => HitPart::Primitive,
        "TriangleBarycentrics" => HitPart::Barycentrics,
        "TriangleFrontFace" => HitPart::IsFront,
        "ProceduralPrimitiveNonOpaque" => HitPart::IsOpaqueBox,
        "ObjectRayOrigin" => HitPart::ObjectOrigin,
        "ObjectRayDirection" => HitPart::ObjectDirection,
        "ObjectToWorld3x4" => HitPart::ObjectToWorld,
        "WorldToObject3x4" => HitPart::WorldToObject,
        _ => return None,
    };
    Some((which, part))
}

impl<'m> Lowering<'m> {
    /// The word after the query has the flags of its declaration.
    fn allocate_ray_query(&mut self, call: &Call) -> Result<Parts> {
        let (b, invocations) = (self.b, self.shape.group_invocations());
        let size = (self.allocator).reserve((RayQuery::BYTES + 4).into(), invocations)?;
        let object = b.add_variable(
            "a ray query".into(),
            Storage::Private(Initial::default()),
            size,
        )?;
        b.emit(Action::Reset(object));
        let place = Place::aligned(b.pointer_to(object), 4);
        b.store(place, RayQuery::BYTES, self.argument(call, 0)?);
        Ok(vec![b.handle(object).word()])
    }

    fn ray_query(&mut self, call: &Call) -> Result<RayQuery<'m>> {
        let pointer = Scalar::pair(Register::ZERO, self.argument(call, 0)?.low);
        Ok(RayQuery { b: self.b, pointer })
    }

    fn component_of_ray(&mut self, call: &Call, first: usize) -> Result<Parts> {
        let axis = self.choice(call, 1, &[0, 1, 2])?;
        Ok(vec![self.ray_query(call)?.word(first + axis)])
    }

    fn read_hit(&mut self, call: &Call) -> Result<Parts> {
        let (which, part) = hit_part(call.name).ok_or_else(|| Error::unimplemented(call.name))?;
        let (b, all) = (self.b, self.ray_query(call)?.read(which, part));
        let wide = |it| b.resize(it, Width::WORD);
        Ok(vec![match call.arguments.len() {
            1 if part == HitPart::IsOpaqueBox => b.not(all[0]),
            1 => all[0],
            2 => b.pick(&all, self.argument(call, 1)?),
            _ => {
                let [row, column] = self.arguments(call, 1)?.map(wide);
                b.pick(&all, b.add(b.mul(row, b.word(4)), column))
            }
        }])
    }
}
