//! The ids of a thread, barriers, and operations across a wave or a quad.

use super::handles::Part;
use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, Number, Width};
use crate::ir::{Action, Fence, Input, Scalar, Scope, Span};
use crate::lower::Result;
use crate::lower::recipe::{Combine, Derivative};

const SUM: Combine = Combine::Integer(IntegerOp::Add);

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    Some(Recipe::Whole(match name {
        "ThreadId" => |l, call| {
            Ok(vec![
                l.b.global_id(&l.shape, l.choice(call, 0, &[0, 1, 2])?),
            ])
        },
        "GroupId" => |l, call| {
            Ok(vec![l.b.input(Input::GroupId(l.choice(
                call,
                0,
                &[0, 1, 2],
            )?))])
        },
        "ThreadIdInGroup" => |l, call| {
            Ok(vec![l.b.input(Input::LocalId(l.choice(
                call,
                0,
                &[0, 1, 2],
            )?))])
        },
        "FlattenedThreadIdInGroup" => |l, _| Ok(vec![l.b.local_index(&l.shape)]),

        "Barrier" => |l, call| {
            let [syncs, global, group, shared] = bits(l.literal(call, 0)?);
            l.barrier(
                syncs,
                Fence::full(
                    if global { Scope::Device } else { Scope::Group },
                    [shared, global || group, global || group],
                ),
            )
        },
        "BarrierByMemoryType" => |l, call| {
            let [resources, shared] = bits(l.literal(call, 0)?);
            l.barrier_with_semantics(call, [shared, resources, resources])
        },
        "BarrierByMemoryHandle" => |l, call| {
            let has_texels = l.bound(call, 0, Part::Contents)?.viewed.has_texels();
            l.barrier_with_semantics(call, [false, !has_texels, has_texels])
        },

        "WaveIsFirstLane" => |l, _| Ok(vec![l.b.elect(&l.shape)]),
        "WaveGetLaneIndex" => |l, _| Ok(vec![l.b.lane(&l.shape)]),
        "WaveGetLaneCount" => |l, _| {
            l.b.note_subgroup_shape();
            Ok(vec![l.b.word(l.shape.subgroup_size)])
        },
        "WaveAnyTrue" => return Some(Recipe::One(|b, x| b.any_lane(x))),
        "WaveAllTrue" => return Some(Recipe::One(|b, x| b.all_lanes(x))),
        "WaveAllBitCount" => {
            return Some(Recipe::One(|b, x| {
                b.scan(SUM, Span::All, b.resize(x, Width::WORD))
            }));
        }
        "WavePrefixBitCount" => {
            return Some(Recipe::One(|b, x| {
                b.scan(SUM, Span::Exclusive, b.resize(x, Width::WORD))
            }));
        }
        "WaveActiveAllEqual" => |l, call| {
            let (b, shape, is_float) = (l.b, l.shape, l.is_float(call)?);
            l.each([call.id(0)?], |[x]| b.all_equal(&shape, x, is_float))
        },
        "WaveActiveBallot" => |l, call| Ok(l.b.ballot(l.argument(call, 0)?).to_vec()),
        "WaveMatch" => |l, call| Ok(l.b.matching_lanes(&l.parts(call.id(0)?)?).to_vec()),
        "WaveReadLaneAt" => return Some(Recipe::Two(|b, x, lane| b.shuffle(x, lane))),
        "WaveReadLaneFirst" => |l, call| {
            let (b, first) = (l.b, l.b.first_lane(&l.shape));
            l.each([call.id(0)?], |[x]| b.shuffle(x, first))
        },
        "WaveActiveOp" | "WavePrefixOp" => |l, call| {
            use IntegerOp::*;
            let combine = match (l.is_float(call)?, l.literal(call, 2)?) {
                (true, _) => Combine::Float(l.choice(
                    call,
                    1,
                    &[FloatOp::Add, FloatOp::Multiply, FloatOp::Min, FloatOp::Max],
                )?),
                (false, 0) => {
                    Combine::Integer(l.choice(call, 1, &[Add, Multiply, SignedMin, SignedMax])?)
                }
                (false, _) => Combine::Integer(l.choice(call, 1, &[Add, Multiply, Min, Max])?),
            };
            l.scan(
                call,
                combine,
                if call.name == "WaveActiveOp" {
                    Span::All
                } else {
                    Span::Exclusive
                },
                None,
            )
        },
        "WaveActiveBit" => |l, call| {
            l.scan(
                call,
                Combine::Integer(l.choice(
                    call,
                    1,
                    &[IntegerOp::And, IntegerOp::Or, IntegerOp::Xor],
                )?),
                Span::All,
                None,
            )
        },
        "WaveMultiPrefixOp" => |l, call| {
            use IntegerOp::*;
            let combine = match (
                l.is_float(call)?,
                l.choice(call, 5, &[Add, And, Or, Xor, Multiply])?,
            ) {
                (true, Add) => Combine::Float(FloatOp::Add),
                (true, Multiply) => Combine::Float(FloatOp::Multiply),
                (_, op) => Combine::Integer(op),
            };
            let mask = l.arguments(call, 1)?;
            l.scan(call, combine, Span::Exclusive, Some(mask))
        },
        "WaveMultiPrefixBitCount" => |l, call| {
            let (bit, mask) = (l.argument(call, 0)?, l.arguments(call, 1)?);
            Ok(vec![l.b.scan_within(
                SUM,
                Span::Exclusive,
                l.b.resize(bit, Width::WORD),
                u32::MAX,
                Some(mask),
            )])
        },

        "QuadReadLaneAt" => |l, call| {
            let (b, shape) = (l.b, l.shape);
            l.each([call.id(0)?, call.id(1)?], |[x, lane]| {
                b.quad_read(&shape, x, lane)
            })
        },
        "QuadOp" => |l, call| {
            let (b, shape, direction) = (l.b, l.shape, l.choice(call, 1, &[0, 1, 2])?);
            l.each([call.id(0)?], |[x]| b.quad_swap(&shape, x, direction))
        },
        "QuadVote" => |l, call| {
            let (b, combine) = (
                l.b,
                Combine::Integer(l.choice(call, 1, &[IntegerOp::Or, IntegerOp::And])?),
            );
            l.each([call.id(0)?], |[x]| {
                b.scan_within(combine, Span::All, x, 4, None)
            })
        },
        "DerivCoarseX" | "DerivCoarseY" | "DerivFineX" | "DerivFineY" => |l, call| {
            let (b, shape, axis) = (l.b, l.shape, u32::from(call.name.ends_with('Y')));
            let kind = if call.name.starts_with("DerivFine") {
                Derivative::Fine
            } else {
                Derivative::Coarse
            };
            l.each([call.id(0)?], |[x]| b.derivative(&shape, x, axis, kind))
        },
        _ => return None,
    }))
}

fn bits<const N: usize>(flags: u32) -> [bool; N] {
    std::array::from_fn(|bit| flags >> bit & 1 != 0)
}

impl Lowering<'_> {
    fn is_float(&self, call: &Call) -> Result<bool> {
        Ok(self.first_number(self.module[call.id(0)?].ty)?.0 == Number::Float)
    }

    fn scan(
        &mut self,
        call: &Call,
        combine: Combine,
        span: Span,
        mask: Option<[Scalar; 4]>,
    ) -> Result<Parts> {
        let b = self.b;
        self.each([call.id(0)?], |[x]| {
            b.scan_within(combine, span, x, u32::MAX, mask)
        })
    }

    fn barrier(&self, syncs: bool, fence: Fence) -> Result<Parts> {
        if syncs {
            self.b.barrier(fence)
        } else {
            self.b.emit(Action::Fence(fence))
        }
        Ok(Vec::new())
    }

    fn barrier_with_semantics(&self, call: &Call, classes: [bool; 3]) -> Result<Parts> {
        let [syncs, group, device] = bits(self.literal(call, 1)?);
        self.barrier(
            syncs,
            Fence::full(
                if device { Scope::Device } else { Scope::Group },
                classes.map(|class| class && (group || device)),
            ),
        )
    }
}
