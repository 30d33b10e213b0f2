//! SPV_KHR_ray_query.

use spirv::Op;

use super::{Lowering, Node, Parts, Recipe};
use crate::ir::query;
use crate::lower::recipe::{HitPart, RayQuery, Which, transpose};
use crate::lower::{Error, Result};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::RayQueryInitializeKHR => |l, node| {
            let operands = (1..8).map(|index| l.parts(node, index));
            let ray = operands.collect::<Result<Vec<_>>>()?.concat().try_into();
            let ray = ray.map_err(|_| Error::invalid("the operands are not those of a ray"))?;
            l.ray_query(node)?.start(ray);
            Ok(Vec::new())
        },
        Op::RayQueryProceedKHR => |l, node| Ok(vec![l.ray_query(node)?.proceed()]),
        Op::RayQueryTerminateKHR => |l, node| {
            l.ray_query(node)?.abort();
            Ok(Vec::new())
        },
        Op::RayQueryConfirmIntersectionKHR => |l, node| {
            l.ray_query(node)?.commit(None);
            Ok(Vec::new())
        },
        Op::RayQueryGenerateIntersectionKHR => |l, node| {
            l.ray_query(node)?.commit(Some(l.scalar(node, 1)?));
            Ok(Vec::new())
        },
        Op::RayQueryGetRayFlagsKHR => |l, node| Ok(vec![l.ray_query(node)?.word(query::FLAGS)]),
        Op::RayQueryGetRayTMinKHR => |l, node| Ok(vec![l.ray_query(node)?.word(query::T_MIN)]),
        Op::RayQueryGetWorldRayOriginKHR => {
            |l, node| Ok(l.ray_query(node)?.vector(query::ORIGIN).into())
        }
        Op::RayQueryGetWorldRayDirectionKHR => {
            |l, node| Ok(l.ray_query(node)?.vector(query::DIRECTION).into())
        }
        _ => return hit_part(op).map(|_| Recipe::Whole(|l, node| l.read_hit(node))),
    }))
}

fn hit_part(op: Op) -> Option<HitPart> {
    Some(match op {
        Op::RayQueryGetIntersectionTypeKHR => HitPart::Kind,
        Op::RayQueryGetIntersectionTKHR => HitPart::T,
        Op::RayQueryGetIntersectionInstanceIdKHR => HitPart::InstanceIndex,
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => HitPart::InstanceId,
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            HitPart::HitGroupOffset
        }
        Op::RayQueryGetIntersectionGeometryIndexKHR => HitPart::Geometry,
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => HitPart::Primitive,
        Op::RayQueryGetIntersectionBarycentricsKHR => HitPart::Barycentrics,
        Op::RayQueryGetIntersectionFrontFaceKHR => HitPart::IsFront,
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => HitPart::IsOpaqueBox,
        Op::RayQueryGetIntersectionObjectRayOriginKHR => HitPart::ObjectOrigin,
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => HitPart::ObjectDirection,
        Op::RayQueryGetIntersectionObjectToWorldKHR => HitPart::ObjectToWorld,
        Op::RayQueryGetIntersectionWorldToObjectKHR => HitPart::WorldToObject,
        _ => return None,
    })
}

impl<'m> Lowering<'m> {
    fn ray_query(&mut self, node: &Node) -> Result<RayQuery<'m>> {
        Ok(RayQuery {
            b: self.b,
            pointer: self.scalar(node, 0)?,
        })
    }

    fn read_hit(&mut self, node: &Node) -> Result<Parts> {
        let part = hit_part(node.opcode).ok_or_else(|| Error::unimplemented(node.opcode))?;
        let which = match part == HitPart::IsOpaqueBox || self.constant(node, 1)? == 0 {
            true => Which::Candidate,
            false => Which::Committed,
        };
        let parts = self.ray_query(node)?.read(which, part);
        Ok(match part {
            // SPIR-V has four columns of three.
            HitPart::ObjectToWorld | HitPart::WorldToObject => transpose(&parts, 3),
            _ => parts,
        })
    }
}
