//! OpenCL's group instructions, which a whole workgroup or subgroup executes together.

use pipeline::finding::FindingKind;
use spirv::Op;

use super::subgroups::span;
use super::uniformity::VARYING_OPERAND;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, Width};
use crate::ir::{Fence, Initial, Scalar, Scope, Span, Storage, Violation};
use crate::lower::Result;
use crate::lower::recipe::{Combine, Place};

static NO_SUCH_INVOCATION: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "a broadcast names an invocation outside the group",
    rule: "behaviour is undefined if the LocalId of OpGroupBroadcast is not below the size of the group in each dimension",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::GroupAll => {
            |l, node| l.group_scan(node, 1, Combine::Integer(IntegerOp::And), Span::All)
        }
        Op::GroupAny => |l, node| l.group_scan(node, 1, Combine::Integer(IntegerOp::Or), Span::All),
        Op::GroupBroadcast => |l, node| l.group_broadcast(node),
        _ if combination(op).is_some() => |l, node| {
            let combine = combination(node.opcode).unwrap_or(Combine::Integer(IntegerOp::Add));
            l.group_scan(node, 2, combine, span(node.word(1)?)?)
        },
        _ => return None,
    }))
}

fn combination(op: Op) -> Option<Combine> {
    Some(match op {
        Op::GroupIAdd => Combine::Integer(IntegerOp::Add),
        Op::GroupIMulKHR => Combine::Integer(IntegerOp::Multiply),
        Op::GroupSMin => Combine::Integer(IntegerOp::SignedMin),
        Op::GroupUMin => Combine::Integer(IntegerOp::Min),
        Op::GroupSMax => Combine::Integer(IntegerOp::SignedMax),
        Op::GroupUMax => Combine::Integer(IntegerOp::Max),
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => Combine::Integer(IntegerOp::And),
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => Combine::Integer(IntegerOp::Or),
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => Combine::Integer(IntegerOp::Xor),
        Op::GroupFAdd => Combine::Float(FloatOp::Add),
        Op::GroupFMulKHR => Combine::Float(FloatOp::Multiply),
        Op::GroupFMin => Combine::Float(FloatOp::Min),
        Op::GroupFMax => Combine::Float(FloatOp::Max),
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Shows each invocation's value to the group. `read` gets a function from a position to the
    /// value there. The barriers order none of the program's memory.
    pub(super) fn exchange(
        &mut self,
        value: Scalar,
        read: impl FnOnce(&dyn Fn(Scalar) -> Scalar) -> Scalar,
    ) -> Result<Scalar> {
        let (b, count) = (self.b, self.shape.group_invocations());
        let size = self.allocator.reserve(8 * u64::from(count), 1)?;
        let object = b.add_variable(
            "the values of the group".into(),
            Storage::Shared(Initial::default()),
            size,
        )?;
        b.with_object(object, |object| object.internal = true);
        let slot =
            |position| Place::aligned(b.index(b.pointer_to(object), position, 8, Some(count)), 8);
        b.store(slot(b.position()), 0, value);
        b.barrier(Fence::default());
        let result = read(&|position| b.load(slot(position), 0, value.width));
        b.barrier(Fence::default());
        Ok(result)
    }

    fn group_scan(
        &mut self,
        node: &Node,
        operand: usize,
        combine: Combine,
        span: Span,
    ) -> Result<Parts> {
        let (b, values) = (self.b, self.parts(node, operand)?);
        if self.scope(node, 0)? == Scope::Subgroup {
            self.require_whole_subgroup();
            return Ok(values
                .iter()
                .map(|&value| b.scan(combine, span, value))
                .collect());
        }
        let end = match span {
            Span::All => self.invocations(),
            Span::Inclusive => b.add(b.position(), b.word(1)),
            Span::Exclusive => b.position(),
        };
        let scan = |&value: &Scalar| {
            self.exchange(value, |value_at| {
                let total = b.scalar(value.width);
                b.assign(
                    total,
                    b.constant(value.width, combine.identity(value.width)),
                );
                b.repeat([Scalar::ZERO, end, b.word(1)], |position| {
                    b.assign(
                        total,
                        b.compute(combine.operation(), &[total, value_at(position)]),
                    )
                });
                total
            })
        };
        values.iter().map(scan).collect()
    }

    fn group_broadcast(&mut self, node: &Node) -> Result<Parts> {
        if self.scope(node, 0)? == Scope::Subgroup {
            self.require_whole_subgroup();
            self.require_uniform(node, 2)?;
            return self.shuffle(&node.skip(1), |_, _, id| id);
        }
        let (b, id) = (self.b, self.parts(node, 2)?);
        self.require_same_in_group(&id, &VARYING_OPERAND)?;
        for (&x, size) in id.iter().zip(self.local_size()) {
            b.forbid(b.le(b.resize(size, x.width), x), &NO_SUCH_INVOCATION);
        }
        let position = b.flatten(
            std::array::from_fn(|axis| {
                id.get(axis)
                    .map_or(Scalar::ZERO, |&x| b.resize(x, Width::WORD))
            }),
            self.local_size(),
        );
        self.parts(node, 1)?
            .iter()
            .map(|&value| self.exchange(value, |value_at| value_at(position)))
            .collect()
    }
}
