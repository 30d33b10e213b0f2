//! Instructions that only rearrange scalars.

use std::ops::Range;

use pipeline::finding::FindingKind;
use spirv::Op;

use super::types::{Kind, Type};
use super::{Lowering, Node, Parts, Recipe};
use crate::ir::{Action, Scalar, Violation};
use crate::lower::recipe::transpose;
use crate::lower::{Builder, Error, Result};

static COMPONENT_OUTSIDE: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the index of a component is outside its vector",
    rule: "behaviour is undefined if the index of OpVectorExtractDynamic or OpVectorInsertDynamic is not that of a component",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::CompositeConstruct
        | Op::ConstantComposite
        | Op::SpecConstantComposite
        | Op::SampledImage => |l, node| {
            let (mut parts, count) = (Vec::new(), node.ty.count()?);
            for index in 0..node.operands.len() {
                parts.extend(l.parts(node, index)?.iter().take(count + 1 - parts.len()));
            }
            Ok(parts)
        },
        Op::CompositeConstructReplicateEXT
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => |l, node| {
            Ok(l.parts(node, 0)?
                .iter()
                .copied()
                .cycle()
                .take(node.ty.count()?)
                .collect())
        },
        Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => |l, node| {
            let value = l.value(node, 0)?;
            l.result_matrix = value.matrix;
            Ok(value.parts.to_vec())
        },
        Op::FreezeKHR => |l, node| {
            let b = l.b;
            l.each(node, |[x]| {
                b.by_halves(x.width, |shift| {
                    let to = b.register();
                    b.emit(Action::Freeze {
                        to,
                        from: if shift == 0 { x.low } else { x.high },
                    });
                    to
                })
            })
        },
        Op::CompositeExtract => |l, node| {
            let composite = l.value(node, 0)?;
            Ok(composite.parts[member_range(&composite.ty, node.rest(1))?].to_vec())
        },
        Op::CompositeInsert => |l, node| {
            let (object, composite) = (l.parts(node, 0)?, l.value(node, 1)?);
            let mut parts = composite.parts.to_vec();
            parts.splice(
                member_range(&composite.ty, node.rest(2))?,
                object.iter().copied(),
            );
            Ok(parts)
        },
        Op::VectorShuffle => |l, node| {
            let (both, width) = (
                [l.parts(node, 0)?, l.parts(node, 1)?].concat(),
                node.ty.width()?,
            );
            let component = |&index: &u32| match index {
                u32::MAX => {
                    Ok(l.b.undefined(width, "a component of an OpVectorShuffle has no source"))
                }
                _ => both
                    .get(index as usize)
                    .copied()
                    .ok_or_else(|| Error::invalid("a component is outside both vectors")),
            };
            node.rest(2).iter().map(component).collect()
        },
        Op::VectorExtractDynamic => |l, node| {
            let (vector, index) = l.dynamic_component(node, 1)?;
            Ok(vec![l.b.pick(&vector, index)])
        },
        Op::VectorInsertDynamic => |l, node| {
            let (b, (vector, index), new) =
                (l.b, l.dynamic_component(node, 2)?, l.scalar(node, 1)?);
            Ok((0..)
                .zip(vector)
                .map(|(n, old)| b.select(b.eq(index, b.like(index, n)), new, old))
                .collect())
        },
        Op::Transpose => |l, node| {
            let matrix = l.value(node, 0)?;
            Ok(transpose(&matrix.parts, columns(&matrix.ty)?))
        },
        Op::Select => return Some(Recipe::Three(Builder::select)),
        _ => return None,
    }))
}

pub(super) fn columns(matrix: &Type) -> Result<usize> {
    match matrix.kind {
        Kind::Matrix(_, columns) => Ok(columns as usize),
        _ => Err(Error::invalid("a matrix is needed")),
    }
}

/// The scalars of the member that literal indices select.
fn member_range(mut ty: &Type, indices: &[u32]) -> Result<Range<usize>> {
    let mut first = 0;
    for &index in indices {
        let (inner, before) = match (&ty.kind, ty.elements()) {
            (Kind::Struct { members, .. }, _) if (index as usize) < members.len() => {
                (&members[index as usize].ty, members[index as usize].first)
            }
            (_, Some((element, Some(length)))) if index < length => {
                (element, index as usize * element.count()?)
            }
            _ => return Err(Error::invalid("an index is outside its composite")),
        };
        (ty, first) = (inner, first + before);
    }
    Ok(first..first + ty.count()?)
}

impl Lowering<'_> {
    fn dynamic_component(&mut self, node: &Node, index: usize) -> Result<(Parts, Scalar)> {
        let (b, vector, index) = (self.b, self.parts(node, 0)?, self.scalar(node, index)?);
        let outside = b.le(b.like(index, vector.len() as i64), index);
        Ok((
            vector.to_vec(),
            self.undefined_behaviour(outside, index, &COMPONENT_OUTSIDE),
        ))
    }

    /// Makes it undefined behaviour for `condition` to hold. LLVM calls these cases poison, and
    /// computes them speculatively, so in a kernel only the value is undefined.
    pub(super) fn undefined_behaviour(
        &self,
        condition: Scalar,
        value: Scalar,
        violation: &'static Violation,
    ) -> Scalar {
        if self.declared.is_kernel {
            return self.b.undefined_if(condition, value, violation.message);
        }
        self.b.forbid_if_defined(condition, violation);
        value
    }
}
