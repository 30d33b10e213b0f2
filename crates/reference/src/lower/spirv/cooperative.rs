//! SPV_KHR_cooperative_matrix. A value is the elements that one lane holds, so an instruction that
//! works on each component needs nothing of its own.

use std::rc::Rc;

use pipeline::finding::FindingKind;
use pipeline::variation::Variation;
use spirv::{CooperativeMatrixOperands as Operands, Op, StorageClass};

use super::types::{Kind, Type};
use super::{Lowering, Node, Parts, Recipe, Value, arithmetic, conversions};
use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{Action, MatrixProduct, Scalar, Spread, Sum, Violation};
use crate::lower::recipe::Place;
use crate::lower::{Error, Result};

static VARYING: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an operand of a cooperative matrix's instruction differs between invocations",
    rule: "the pointer and the stride of a cooperative matrix's load or store, and the value that fills one, must be uniform within the subgroup",
};

static MISALIGNED: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the pointer or the stride of a cooperative matrix is misaligned",
    rule: "both must be aligned to the size of a row or column, or to 16 bytes if that is less (VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986)",
};

static BAD_STRIDE: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the stride of a cooperative matrix is negative, or is zero in a store",
    rule: "the stride of OpCooperativeMatrixStoreKHR must be above 0, and that of OpCooperativeMatrixLoadKHR at least 0",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::CooperativeMatrixLengthKHR => {
            |l, node| Ok(vec![l.b.word(l.type_by_id(node.word(0)?)?.count()? as u32)])
        }
        Op::CooperativeMatrixLoadKHR => |l, node| {
            let (pointer, width) = (l.value(node, 0)?, node.ty.width()?);
            let places = l.element_places(&pointer, &node.ty, &node.skip(1), 0)?;
            Ok(places
                .into_iter()
                .map(|it| l.b.load(it, 0, width))
                .collect())
        },
        Op::CooperativeMatrixStoreKHR => |l, node| {
            let (pointer, matrix) = (l.value(node, 0)?, l.value(node, 1)?);
            let places = l.element_places(&pointer, &matrix.ty, &node.skip(2), 1)?;
            for (place, element) in places.into_iter().zip(matrix.parts.iter()) {
                l.b.store(place, 0, *element);
            }
            Ok(Vec::new())
        },
        Op::CooperativeMatrixMulAddKHR => |l, node| l.multiply_add(node),
        _ => return None,
    }))
}

/// The rows and the columns.
fn sizes(ty: &Type) -> Result<[u32; 2]> {
    ty.check()?;
    match ty.kind {
        Kind::Cooperative { sizes, .. } => Ok(sizes),
        _ => Err(Error::invalid("a cooperative matrix is needed")),
    }
}

impl Lowering<'_> {
    /// A group must have whole subgroups, and each lane as many elements as the others. Where the
    /// pipeline leaves the size of a subgroup open, it is one that allows that.
    pub(super) fn fit_subgroups_to_matrices(&mut self) -> Result<()> {
        let (size, width) = (self.shape.subgroup_size, self.shape.group_size[0]);
        let fitting = 1 << (size | width | self.matrix_elements).trailing_zeros();
        if fitting != size && self.request.surroundings.subgroup_size.is_some() {
            return Err(match width.is_multiple_of(size) {
                true => Error::unsupported(format!(
                    "cooperative matrices that subgroups of {size} cannot share evenly"
                )),
                false => Error::mismatch(format!(
                    "cooperative matrices need whole subgroups, and a group of width {width} has none of {size}"
                )),
            });
        }
        self.shape.subgroup_size = fitting;
        Ok(())
    }

    fn spread(&self) -> Spread {
        match self.b.floats.offers(Variation::OtherMatrices) {
            true => Spread::ByColumnsBackward,
            false => Spread::ByRows,
        }
    }

    /// The rules for an ordinary instruction whose result is a cooperative matrix. Returns the result
    /// where it is not what the instruction gives for a vector.
    pub(super) fn on_cooperative_matrix(&mut self, node: &Node) -> Result<Option<Parts>> {
        let (b, op) = (self.b, node.opcode);
        let constructs = matches!(
            op,
            Op::CompositeConstruct | Op::CompositeConstructReplicateEXT
        );
        if constructs || arithmetic::recipe(op).or(conversions::recipe(op)).is_some() {
            self.require_whole_subgroup();
        }
        Ok(match op {
            _ if constructs || matches!(op, Op::ConstantComposite | Op::SpecConstantComposite) => {
                let value = self.scalar(node, 0)?;
                if constructs {
                    b.forbid_if_defined(b.varies(&self.shape, value), &VARYING);
                }
                Some(vec![value; node.ty.count()?])
            }
            Op::MatrixTimesScalar if node.ty.number() != Number::Float => {
                Some(self.each(node, |[x, y]| b.mul(x, y))?)
            }
            _ => None,
        })
    }

    /// Where each of this lane's elements is. `operands` starts at the layout.
    fn element_places(
        &mut self,
        pointer: &Value,
        ty: &Type,
        operands: &Node,
        least_stride: u32,
    ) -> Result<Vec<Place>> {
        let (b, [rows, columns], bytes) = (self.b, sizes(ty)?, ty.width()?.bytes());
        let is_by_rows = match self.constant(operands, 0)? {
            layout @ (0 | 1) => layout == 0,
            _ => return Err(Error::unimplemented("this layout of a cooperative matrix")),
        };
        let stride = b.resize_signed(self.scalar(operands, 1)?, Width::WORD);
        let unit = match pointer.ty.kind {
            Kind::Pointer { pointee: None, .. } => bytes,
            _ => self.pointee(&pointer.ty)?.size as u32,
        };
        let place = Place {
            alignment: bytes.min(4),
            ..self.place(pointer, ty, &mut operands.rest(2))?
        };
        let (start, pitch) = (place.pointer, b.mul(stride, b.word(unit)));
        self.require_whole_subgroup();
        let is_fixed = b.sole_object(start.high).is_some();
        let operands = [start.low.word(), stride]
            .into_iter()
            .chain((!is_fixed).then(|| start.high.word()));
        b.forbid(
            b.any(operands.map(|it| b.varies(&self.shape, it))),
            &VARYING,
        );
        b.forbid(b.slt(stride, b.word(least_stride)), &BAD_STRIDE);
        let line = bytes * if is_by_rows { columns } else { rows };
        let low_bits = b.word((1 << (line | 16).trailing_zeros()) - 1);
        b.forbid(
            b.is_set(b.and(b.or(start.low.word(), pitch), low_bits)),
            &MISALIGNED,
        );
        let (lane, spread) = (b.lane(&self.shape), self.spread());
        let is_physical = pointer.storage()? == StorageClass::PhysicalStorageBuffer;
        let split = |number, by: u32| match by.is_power_of_two() {
            true => [
                b.shr(number, b.word(by.ilog2())),
                b.and(number, b.word(by - 1)),
            ],
            false => [IntegerOp::Divide, IntegerOp::Remainder]
                .map(|op| b.compute(op, &[number, b.word(by)])),
        };
        let each = (0..ty.count()? as u32).map(|slot| {
            let number = b.add(lane, b.word(slot * self.shape.subgroup_size));
            let [row, column] = match spread {
                Spread::ByRows => split(number, columns),
                Spread::ByColumnsBackward => {
                    let [column, row] = split(b.sub(b.word(rows * columns - 1), number), rows);
                    [row, column]
                }
            };
            let (line, within) = if is_by_rows {
                (row, column)
            } else {
                (column, row)
            };
            let lines = b.mul(line, stride);
            let pointer = match is_physical {
                true => b.advance(b.advance(start, lines, unit.into()), within, bytes.into()),
                false => b.index(b.index(start, lines, unit, None), within, bytes, None),
            };
            Place { pointer, ..place }
        });
        Ok(each.collect())
    }

    fn multiply_add(&mut self, node: &Node) -> Result<Parts> {
        let (b, width) = (self.b, node.ty.width()?);
        let matrices = [
            self.value(node, 0)?,
            self.value(node, 1)?,
            self.value(node, 2)?,
        ];
        let ([rows, depth], [_, columns]) = (sizes(&matrices[0].ty)?, sizes(&node.ty)?);
        let wanted = [
            [rows, depth],
            [depth, columns],
            [rows, columns],
            [rows, columns],
        ];
        let types = matrices.iter().map(|it| &it.ty).chain([&node.ty]);
        for (ty, wanted) in types.zip(wanted) {
            if sizes(ty)? != wanted || is_float(ty) != is_float(&node.ty) {
                return Err(Error::invalid(
                    "the matrices of a product do not fit together",
                ));
            } else if ty.width()? > Width::WORD {
                return Err(Error::unimplemented(
                    "a product of 64-bit cooperative matrices",
                ));
            }
        }
        self.require_whole_subgroup();
        let has = |flag| Operands(node.operands.get(3).copied().unwrap_or(0)).contains(flag);
        let signs = [
            Operands::MatrixASignedComponentsKHR,
            Operands::MatrixBSignedComponentsKHR,
            Operands::MatrixCSignedComponentsKHR,
        ];
        let mut wide = [0, 1, 2].map(|index| {
            let Value { ty, parts, .. } = &matrices[index];
            let widen = |&x: &Scalar| match is_float(ty) {
                true => b.resize_float(self.decoded(ty, x), Width::WORD),
                false => b.extend(x, Width::WORD, has(signs[index])),
            };
            Vec::from_iter(parts.iter().map(widen))
        });
        let saturates = has(Operands::SaturatingAccumulationKHR) && !is_float(&node.ty);
        let addends = saturates.then(|| {
            let zeros = vec![Scalar::ZERO; wide[2].len()];
            std::mem::replace(&mut wide[2], zeros)
        });
        let spread = self.spread();
        let product = MatrixProduct {
            to: wide[2].iter().map(|_| b.register()).collect(),
            operands: wide.map(|all| all.iter().map(|it| it.low).collect()),
            sizes: [rows, depth, columns].map(|it| it as usize),
            spread,
            sum: match spread {
                _ if !is_float(&node.ty) => Sum::Integers,
                Spread::ByRows => Sum::Floats,
                _ if node.ty.component == Some((Number::Float, Width::HALF)) => Sum::HalvesBackward,
                _ => Sum::FloatsBackward,
            },
        };
        let sums = Vec::from_iter(product.to.iter().map(|it| it.word()));
        b.emit(Action::MatrixProduct(Box::new(product)));
        let is_signed = has(Operands::MatrixResultSignedComponentsKHR);
        let each =
            sums.into_iter()
                .enumerate()
                .map(|(index, sum)| match (&addends, node.ty.encoding) {
                    (Some(all), _) => b.saturating(
                        IntegerOp::Add,
                        b.resize(sum, width),
                        b.resize(all[index], width),
                        is_signed,
                    ),
                    (_, Some(encoding)) => b.encode_float(sum, encoding, None, false),
                    _ if is_float(&node.ty) => b.resize_float(sum, width),
                    _ => b.resize(sum, width),
                });
        Ok(each.collect())
    }
}

fn is_float(ty: &Rc<Type>) -> bool {
    ty.number() == Number::Float || ty.encoding.is_some()
}
