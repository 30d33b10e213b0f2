//! Conversions between numbers and between pointers.

use numerics::float::Rounding;
use pipeline::finding::FindingKind;
use spirv::{Decoration, MemorySemantics, Op, StorageClass};

use super::types::{Kind, Type};
use super::{Lowering, Node, Parts, Recipe, arithmetic};
use crate::arithmetic::Number::{Float, Signed, Unsigned};
use crate::arithmetic::{Number, Width};
use crate::ir::{ObjectId, Property, Scalar, Violation};
use crate::lower::{Error, Result};

static OUT_OF_RANGE: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "a float is converted to an integer type that cannot hold it",
    rule: "behaviour is undefined if the result type of OpConvertFToU or OpConvertFToS is not wide enough for the value",
};

/// The bits of a 32-bit pointer that hold its offset. The rest number its object.
const NARROW_OFFSET_BITS: u32 = 24;

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::ConvertFToU => |l, node| l.convert(node, Float, Unsigned),
        Op::ConvertFToS => |l, node| l.convert(node, Float, Signed),
        Op::ConvertUToF => |l, node| l.convert(node, Unsigned, Float),
        Op::ConvertSToF => |l, node| l.convert(node, Signed, Float),
        Op::FConvert => |l, node| l.convert(node, Float, Float),
        Op::UConvert => |l, node| l.convert(node, Unsigned, Unsigned),
        Op::SConvert => |l, node| l.convert(node, Signed, Signed),
        Op::SatConvertSToU => |l, node| l.convert(node, Signed, Unsigned),
        Op::SatConvertUToS => |l, node| l.convert(node, Unsigned, Signed),
        Op::PtrCastToGeneric | Op::GenericCastToPtr => |l, node| Ok(l.parts(node, 0)?.to_vec()),
        Op::Bitcast | Op::ConvertPtrToU | Op::ConvertUToPtr => |l, node| l.reinterpret(node),
        Op::GenericCastToPtrExplicit => |l, node| {
            let (b, pointer) = (l.b, l.scalar(node, 0)?);
            let [private, shared] = [Property::IsPrivate, Property::IsShared]
                .map(|property| b.is_set(b.describe(pointer.high, property)));
            let matches = match StorageClass(node.word(1)?) {
                StorageClass::Function => private,
                StorageClass::Workgroup => shared,
                _ => b.not(b.or(private, shared)),
            };
            Ok(vec![b.select(matches, pointer, b.like(pointer, 0))])
        },
        Op::GenericPtrMemSemantics => |l, node| {
            let (b, pointer) = (l.b, l.scalar(node, 0)?);
            let is = |property| b.is_set(b.describe(pointer.high, property));
            let [shared, global] = [
                MemorySemantics::WorkgroupMemory,
                MemorySemantics::CrossWorkgroupMemory,
            ]
            .map(|class| b.word(class.0));
            Ok(vec![b.select(
                is(Property::IsShared),
                shared,
                b.select(is(Property::IsPrivate), b.word(0), global),
            )])
        },
        _ => return None,
    }))
}

/// SPIR-V's FP Rounding Mode.
pub(super) fn rounding(mode: u32) -> Rounding {
    [
        Rounding::NearestEven,
        Rounding::TowardZero,
        Rounding::Up,
        Rounding::Down,
    ][mode as usize % 4]
}

/// What a conversion asks for beside its types.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub rounding: Option<Rounding>,
    pub saturates: bool,
}

impl Lowering<'_> {
    /// The value of a scalar of `ty`, as a float that the machine can compute with.
    pub(super) fn decoded(&self, ty: &Type, x: Scalar) -> Scalar {
        (ty.encoding).map_or(x, |encoding| self.b.decode_float(x, encoding))
    }

    /// The result of arithmetic on bfloat16 or 8-bit floats, of which only a dot product is valid.
    pub(super) fn on_encoded_floats(&mut self, node: &Node) -> Result<Option<Parts>> {
        let computes = || node.opcode == Op::ExtInst || arithmetic::recipe(node.opcode).is_some();
        let Some(encoding) = node.ty.encoding.filter(|_| computes()) else {
            return Ok(None);
        };
        if node.opcode != Op::Dot {
            return Err(Error::unimplemented(format!(
                "{} on {encoding:?}",
                node.opcode
            )));
        }
        let [x, y] = [self.parts(node, 0)?, self.parts(node, 1)?]
            .map(|all| Vec::from_iter(all.iter().map(|it| self.decoded(&node.ty, *it))));
        Ok(Some(vec![self.b.encode_float(
            self.b.dot(&x, &y),
            encoding,
            None,
            false,
        )]))
    }

    fn convert(&mut self, node: &Node, from: Number, to: Number) -> Result<Parts> {
        let mode = |id| {
            self.declared
                .decoration(id, None, Decoration::FPRoundingMode)
        };
        let manner = Manner {
            rounding: node.result.and_then(mode).map(rounding),
            saturates: self.is_decorated(node, Decoration::SaturatedConversion),
        };
        self.convert_in(manner, node, from, to)
    }

    pub(super) fn convert_in(
        &mut self,
        Manner {
            rounding,
            saturates,
        }: Manner,
        node: &Node,
        from: Number,
        to: Number,
    ) -> Result<Parts> {
        let (b, width) = (self.b, node.ty.width()?);
        let converted = |x| b.convert_rounding(x, from, to, width, rounding);
        let is_open =
            !self.declared.is_kernel && rounding.or(b.floats.mode(width).rounding).is_none();
        let operand = self.value(node, 0)?;
        let operands = Vec::from_iter(
            operand
                .parts
                .iter()
                .map(|it| self.decoded(&operand.ty, *it)),
        );
        if let Some(encoding) = node.ty.encoding {
            let saturates = self.is_decorated(
                node,
                Decoration::SaturatedToLargestFloat8NormalConversionEXT,
            );
            let exact = |x| b.unvaried(|| b.convert_rounding(x, from, Float, Width::LONG, None));
            let each = operands
                .into_iter()
                .map(|x| b.encode_float(exact(x), encoding, rounding, saturates));
            return Ok(each.collect());
        }
        let each = |&x: &Scalar| match (from, to) {
            _ if saturates => converted(x),
            (Unsigned, Unsigned) | (Signed, Signed) => b.extend(x, width, to == Signed),
            (Float, Unsigned | Signed) => self.undefined_behaviour(
                b.misses_integer(x, to, width, rounding),
                converted(x),
                &OUT_OF_RANGE,
            ),
            (_, Float) if is_open => b.convert_either_way(x, from, width),
            _ => converted(x),
        };
        Ok(operands.iter().map(each).collect())
    }

    fn reinterpret(&mut self, node: &Node) -> Result<Parts> {
        let (b, value, width) = (self.b, self.value(node, 0)?, node.ty.width()?);
        let is_narrow =
            |kind: &Kind| self.declared.narrow_pointers && matches!(kind, Kind::Pointer { .. });
        let (from_narrow, to_narrow) = (is_narrow(&value.ty.kind), is_narrow(&node.ty.kind));
        let mut parts = value.parts.to_vec();
        if from_narrow && !to_narrow {
            parts = vec![self.narrow_pointer(parts[0])];
        }
        let widens = to_narrow && !from_narrow;
        if node.opcode == Op::Bitcast {
            parts = b.regroup(&parts, if widens { Width::WORD } else { width });
        }
        Ok(parts
            .into_iter()
            .map(|part| {
                if widens {
                    self.widen_pointer(part)
                } else {
                    part
                }
            })
            .collect())
    }

    /// A pointer as the 32 bits that the Physical32 model gives it.
    pub(super) fn narrow_pointer(&self, pointer: Scalar) -> Scalar {
        let b = self.b;
        let object = b.shr(pointer.high.word(), b.word(ObjectId::SPACING.ilog2()));
        b.add(
            b.shl(object, b.word(NARROW_OFFSET_BITS)),
            pointer.low.word(),
        )
    }

    pub(super) fn widen_pointer(&self, narrow: Scalar) -> Scalar {
        let (b, narrow) = (self.b, narrow.low.word());
        let object = b.shr(narrow, b.word(NARROW_OFFSET_BITS));
        let handle = b.add(
            b.mul(object, b.word(ObjectId::SPACING)),
            b.word(ObjectId::NULL.handle()),
        );
        Scalar::pair(
            b.and(narrow, b.word((1 << NARROW_OFFSET_BITS) - 1)).low,
            b.select(b.is_zero(object), Scalar::ZERO, handle).low,
        )
    }

    /// Refuses objects that a 32-bit pointer cannot tell apart.
    pub(super) fn check_narrow_pointers(&self) -> Result<()> {
        let fits = |index: usize, size: u32| {
            index >> (32 - NARROW_OFFSET_BITS) == 0 && size >> NARROW_OFFSET_BITS == 0
        };
        if !self.declared.narrow_pointers
            || self
                .b
                .object_sizes()
                .into_iter()
                .enumerate()
                .all(|(index, size)| fits(index, size))
        {
            return Ok(());
        }
        Err(Error::limit(
            "the memory of a kernel with 32-bit pointers",
            "254 objects of under 16 MiB",
        ))
    }
}
