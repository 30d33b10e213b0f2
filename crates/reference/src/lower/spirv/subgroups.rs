//! Non-uniform group instructions.

use pipeline::finding::FindingKind;
use spirv::{GroupOperation, Op};

use super::uniformity::VARYING_OPERAND;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, Number, Width};
use crate::ir::{Scalar, Scope, Span, Violation};
use crate::lower::recipe::Combine;
use crate::lower::{Builder, Error, Result};

static BAD_CLUSTER: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "a cluster is larger than the subgroup, or its size is not a power of two",
    rule: "behaviour is undefined unless ClusterSize is a power of two that is no greater than the subgroup's size",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    let is_scoped = combination(op).is_some() || scoped(op).is_some();
    if !is_scoped {
        return unscoped(op).map(Recipe::Whole);
    }
    Some(Recipe::Whole(|l, node| {
        if l.scope(node, 0)? != Scope::Subgroup {
            return Err(Error::invalid(
                "a non-uniform group operation must have subgroup scope",
            ));
        }
        match (scoped(node.opcode), combination(node.opcode)) {
            (Some(lower), _) => lower(l, &node.skip(1)),
            (_, combine) => l.subgroup_scan(
                &node.skip(1),
                combine.unwrap_or(Combine::Integer(IntegerOp::Add)),
            ),
        }
    }))
}

type Lower = fn(&mut Lowering, &Node) -> Result<Parts>;

/// Each gets its operands after the scope.
fn scoped(op: Op) -> Option<Lower> {
    Some(match op {
        Op::GroupNonUniformElect => |l, _| Ok(vec![l.b.elect(&l.shape)]),
        Op::GroupNonUniformAll => unscoped(Op::SubgroupAllKHR)?,
        Op::GroupNonUniformAny => unscoped(Op::SubgroupAnyKHR)?,
        Op::GroupNonUniformAllEqual => unscoped(Op::SubgroupAllEqualKHR)?,
        Op::GroupNonUniformBallot => unscoped(Op::SubgroupBallotKHR)?,
        Op::GroupNonUniformBroadcastFirst => unscoped(Op::SubgroupFirstInvocationKHR)?,
        Op::GroupNonUniformBroadcast => unscoped(Op::SubgroupReadInvocationKHR)?,
        Op::GroupNonUniformShuffle => |l, node| l.shuffle(node, |_, _, id| id),
        Op::GroupNonUniformShuffleXor => |l, node| l.shuffle(node, Builder::xor),
        Op::GroupNonUniformShuffleUp => |l, node| {
            l.shuffle(node, |b, lane, delta| {
                b.sub(lane, b.min(delta, b.word(256)))
            })
        },
        Op::GroupNonUniformShuffleDown => |l, node| {
            l.shuffle(node, |b, lane, delta| {
                b.add(lane, b.min(delta, b.word(256)))
            })
        },
        Op::GroupNonUniformRotateKHR => |l, node| {
            l.require_uniform(node, 1)?;
            let size = if node.operands.len() > 2 {
                l.cluster(node, 2)?
            } else {
                l.shape.subgroup_size
            };
            l.shuffle(node, |b, lane, delta| {
                b.or(
                    b.and(lane, b.word(!(size - 1))),
                    b.and(b.add(lane, delta), b.word(size - 1)),
                )
            })
        },
        Op::GroupNonUniformQuadBroadcast => |l, node| {
            let (b, shape, index) = (l.b, l.shape, l.scalar(node, 1)?);
            b.forbid_if_defined(b.varies_in_quad(index), &VARYING_OPERAND);
            l.each(node, |[value]| b.quad_read(&shape, value, index))
        },
        Op::GroupNonUniformQuadSwap => |l, node| {
            let (b, shape, direction) = (l.b, l.shape, l.constant(node, 1)?);
            l.each(node, |[value]| b.quad_swap(&shape, value, direction))
        },
        Op::GroupNonUniformInverseBallot => |l, node| {
            l.require_uniform(node, 0)?;
            Ok(vec![ballot_bit(l.b, l.array(node, 0)?, l.b.lane(&l.shape))])
        },
        Op::GroupNonUniformBallotBitExtract => |l, node| {
            let (b, ballot, index) = (l.b, l.array(node, 0)?, l.scalar(node, 1)?);
            let outside = b.le(b.like(index, l.shape.subgroup_size.into()), index);
            Ok(vec![b.undefined_if(
                outside,
                ballot_bit(b, ballot, index),
                "the index of a ballot's bit is outside the subgroup",
            )])
        },
        Op::GroupNonUniformBallotBitCount => |l, node| {
            let (b, lane) = (l.b, l.b.lane(&l.shape));
            let end = match span(node.word(0)?)? {
                Span::All => b.word(l.shape.subgroup_size),
                Span::Inclusive => b.add(lane, b.word(1)),
                Span::Exclusive => lane,
            };
            let words = l.ballot_below(node, 1, end)?;
            Ok(vec![words.into_iter().fold(Scalar::ZERO, |sum, word| {
                b.add(sum, b.compute(IntegerOp::CountOnes, &[word]))
            })])
        },
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => |l, node| {
            let b = l.b;
            let mut words: Vec<_> = (0..)
                .step_by(32)
                .zip(l.ballot_below(node, 0, b.word(l.shape.subgroup_size))?)
                .collect();
            let lowest = node.opcode == Op::GroupNonUniformBallotFindLSB;
            if lowest {
                words.reverse();
            }
            let none = b.undefined(Width::WORD, "a ballot that is searched has no bit set");
            Ok(vec![words.into_iter().fold(
                none,
                |found, (first, word)| {
                    let bit = if lowest {
                        b.compute(IntegerOp::TrailingZeros, &[word])
                    } else {
                        b.highest_bit(word)
                    };
                    b.select(b.is_set(word), b.add(bit, b.word(first)), found)
                },
            )])
        },
        _ => return None,
    })
}

fn unscoped(op: Op) -> Option<Lower> {
    Some(match op {
        Op::SubgroupAllKHR => |l, node| Ok(vec![l.b.all_lanes(l.scalar(node, 0)?)]),
        Op::SubgroupAnyKHR => |l, node| Ok(vec![l.b.any_lane(l.scalar(node, 0)?)]),
        Op::SubgroupAllEqualKHR => |l, node| {
            let (b, shape, is_float) =
                (l.b, l.shape, l.value(node, 0)?.ty.number() == Number::Float);
            Ok(vec![b.all(l.each(node, |[value]| {
                b.all_equal(&shape, value, is_float)
            })?)])
        },
        Op::SubgroupBallotKHR => |l, node| Ok(l.b.ballot(l.scalar(node, 0)?).into()),
        Op::SubgroupFirstInvocationKHR => |l, node| {
            let (b, first) = (l.b, l.b.first_lane(&l.shape));
            l.each(node, |[value]| b.shuffle(value, first))
        },
        Op::SubgroupReadInvocationKHR => |l, node| {
            l.require_uniform(node, 1)
                .and_then(|()| l.shuffle(node, |_, _, id| id))
        },
        Op::GroupNonUniformPartitionEXT => {
            |l, node| Ok(l.b.matching_lanes(&l.parts(node, 0)?).into())
        }
        Op::GroupNonUniformQuadAllKHR => |l, node| {
            Ok(vec![l.b.scan_within(
                Combine::Integer(IntegerOp::And),
                Span::All,
                l.scalar(node, 0)?,
                4,
                None,
            )])
        },
        Op::GroupNonUniformQuadAnyKHR => |l, node| {
            Ok(vec![l.b.scan_within(
                Combine::Integer(IntegerOp::Or),
                Span::All,
                l.scalar(node, 0)?,
                4,
                None,
            )])
        },
        _ => return None,
    })
}

fn combination(op: Op) -> Option<Combine> {
    Some(match op {
        Op::GroupNonUniformIAdd => Combine::Integer(IntegerOp::Add),
        Op::GroupNonUniformIMul => Combine::Integer(IntegerOp::Multiply),
        Op::GroupNonUniformSMin => Combine::Integer(IntegerOp::SignedMin),
        Op::GroupNonUniformUMin => Combine::Integer(IntegerOp::Min),
        Op::GroupNonUniformSMax => Combine::Integer(IntegerOp::SignedMax),
        Op::GroupNonUniformUMax => Combine::Integer(IntegerOp::Max),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => {
            Combine::Integer(IntegerOp::And)
        }
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => {
            Combine::Integer(IntegerOp::Or)
        }
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => {
            Combine::Integer(IntegerOp::Xor)
        }
        Op::GroupNonUniformFAdd => Combine::Float(FloatOp::Add),
        Op::GroupNonUniformFMul => Combine::Float(FloatOp::Multiply),
        Op::GroupNonUniformFMin => Combine::Float(FloatOp::Min),
        Op::GroupNonUniformFMax => Combine::Float(FloatOp::Max),
        _ => return None,
    })
}

pub(super) fn span(operation: u32) -> Result<Span> {
    Ok(match GroupOperation(operation) {
        GroupOperation::Reduce
        | GroupOperation::ClusteredReduce
        | GroupOperation::PartitionedReduceEXT => Span::All,
        GroupOperation::InclusiveScan | GroupOperation::PartitionedInclusiveScanEXT => {
            Span::Inclusive
        }
        GroupOperation::ExclusiveScan | GroupOperation::PartitionedExclusiveScanEXT => {
            Span::Exclusive
        }
        other => {
            return Err(Error::invalid(format!(
                "the group operation {other} is unknown"
            )));
        }
    })
}

fn ballot_bit(b: &Builder, ballot: [Scalar; 4], index: Scalar) -> Scalar {
    let index = b.resize(index, Width::WORD);
    b.resize(
        b.shr(b.pick(&ballot, b.shr(index, b.word(5))), index),
        Width::BOOL,
    )
}

impl Lowering<'_> {
    /// Reads the first operand from the lane that `source` computes from this one and the second.
    pub(super) fn shuffle(
        &mut self,
        node: &Node,
        source: impl Fn(&Builder, Scalar, Scalar) -> Scalar,
    ) -> Result<Parts> {
        let b = self.b;
        let source = source(
            b,
            b.lane(&self.shape),
            b.convert(
                self.scalar(node, 1)?,
                Number::Unsigned,
                Number::Unsigned,
                Width::WORD,
            ),
        );
        self.each(node, |[value]| b.shuffle(value, source))
    }

    fn cluster(&mut self, node: &Node, index: usize) -> Result<u32> {
        let size = self.constant(node, index)?;
        let is_valid = size.is_power_of_two() && size <= self.shape.subgroup_size;
        self.b.forbid(self.b.boolean(!is_valid), &BAD_CLUSTER);
        Ok(if is_valid {
            size
        } else {
            self.shape.subgroup_size
        })
    }

    /// The bits of a ballot that belong to the lanes below `end`.
    fn ballot_below(&mut self, node: &Node, index: usize, end: Scalar) -> Result<[Scalar; 4]> {
        let (ballot, mask) = (self.array::<4>(node, index)?, self.b.lanes_below(end));
        Ok(std::array::from_fn(|word| {
            self.b.and(ballot[word], mask[word])
        }))
    }

    /// The operands are the group operation, the value, and a cluster size or a partition.
    pub(super) fn subgroup_scan(&mut self, node: &Node, combine: Combine) -> Result<Parts> {
        let (b, operation) = (self.b, GroupOperation(node.word(0)?));
        let cluster = if operation == GroupOperation::ClusteredReduce {
            self.cluster(node, 2)?
        } else {
            u32::MAX
        };
        let partition = (operation >= GroupOperation::PartitionedReduceEXT)
            .then(|| self.array(node, 2))
            .transpose()?;
        let span = span(operation.0)?;
        self.each(&node.skip(1), |[value]| {
            b.scan_within(combine, span, value, cluster, partition)
        })
    }
}
