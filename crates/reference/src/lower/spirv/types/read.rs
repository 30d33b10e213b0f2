//! Makes a [`Type`] from the instruction that declares it.

use std::rc::Rc;

use numerics::texel::TexelFormat;
use spirv::{Decoration, Dim, FPEncoding, ImageFormat, Instruction, Op, StorageClass};

use super::{ImageType, Kind, MatrixLayout, Member, Type};
use crate::arithmetic::{Number, Width};
use crate::limits;
use crate::lower::recipe::{Encoding, RayQuery};
use crate::lower::spirv::{Lowering, Node};
use crate::lower::{Error, Result};

pub(in crate::lower::spirv) fn is_type(op: Op) -> bool {
    matches!(
        op,
        Op::TypeVoid
            | Op::TypeFunction
            | Op::TypeOpaque
            | Op::TypeBool
            | Op::TypeInt
            | Op::TypeFloat
            | Op::TypeVector
            | Op::TypeVectorIdEXT
            | Op::TypeMatrix
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeStruct
            | Op::TypePointer
            | Op::TypeUntypedPointerKHR
            | Op::TypeImage
            | Op::TypeSampler
            | Op::TypeSampledImage
            | Op::TypeEvent
            | Op::TypeAccelerationStructureKHR
            | Op::TypeRayQueryKHR
            | Op::TypeCooperativeMatrixKHR
    )
}

impl<'m> Lowering<'m> {
    pub(in crate::lower::spirv) fn declare_type(
        &mut self,
        instruction: Instruction<'m>,
    ) -> Result<()> {
        let node = self.node(instruction)?;
        let (id, ty) = match node.opcode {
            Op::TypeForwardPointer => (node.word(0)?, self.forward_pointer(node.word(0)?)?),
            _ => (node.result.unwrap_or(0), self.read_type(&node)?),
        };
        if ty.depth > limits::NESTING {
            return Err(Error::limit("the depth of a type", limits::NESTING));
        }
        self.types.insert(id, Rc::new(ty));
        Ok(())
    }

    fn forward_pointer(&mut self, id: u32) -> Result<Type> {
        let definition = self.module.definition(id).filter(|definition| {
            matches!(
                definition.opcode,
                Op::TypePointer | Op::TypeUntypedPointerKHR
            )
        });
        self.read_type(&self.node(
            definition.ok_or_else(|| Error::invalid("a forward pointer is never defined"))?,
        )?)
    }

    fn read_type(&mut self, node: &Node) -> Result<Type> {
        let declared = self.declared;
        let stride = node
            .result
            .and_then(|id| declared.decoration(id, None, Decoration::ArrayStride));
        let pointer_size = if declared.narrow_pointers { 4 } else { 8 };
        let handle = |kind| Type::scalar(kind, Number::Unsigned, Width::WORD, 4);
        let number = |number, bits| match bits {
            8 | 16 | 32 | 64 => Type::scalar(Kind::Number, number, Width(bits), bits / 8),
            _ => Type::lacking(node.opcode),
        };
        Ok(match node.opcode {
            Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque => Type::void(),
            Op::TypeBool => Type::scalar(
                Kind::Bool,
                Number::Unsigned,
                Width::BOOL,
                if declared.is_kernel { 1 } else { 4 },
            ),
            Op::TypeInt => number(
                if node.word(1)? == 0 {
                    Number::Unsigned
                } else {
                    Number::Signed
                },
                node.word(0)?,
            ),
            Op::TypeFloat if node.operands.len() == 1 && node.word(0)? >= 16 => {
                number(Number::Float, node.word(0)?)
            }
            Op::TypeFloat if node.operands.len() == 2 => {
                let encoding = match FPEncoding(node.word(1)?) {
                    FPEncoding::BFloat16KHR => Encoding::BFloat16,
                    FPEncoding::Float8E4M3EXT => Encoding::E4M3,
                    FPEncoding::Float8E5M2EXT => Encoding::E5M2,
                    _ => return Ok(Type::lacking(node.opcode)),
                };
                Type {
                    encoding: Some(encoding),
                    ..number(Number::Unsigned, encoding.width().0)
                }
            }
            Op::TypeCooperativeMatrixKHR => self.read_cooperative_matrix(node)?,
            Op::TypeAccelerationStructureKHR => handle(Kind::Scene),
            Op::TypeRayQueryKHR => Type::repeating(
                Kind::RayQuery,
                &Type::word(),
                RayQuery::BYTES / 4,
                RayQuery::BYTES.into(),
            ),
            Op::TypeVector | Op::TypeVectorIdEXT => {
                let element = self.type_by_id(node.word(0)?)?;
                let count = if node.opcode == Op::TypeVector {
                    node.word(1)?
                } else {
                    self.constant(node, 1)?
                };
                let padded = if declared.is_kernel {
                    u64::from(count).next_power_of_two()
                } else {
                    count.into()
                };
                let size = element.size.saturating_mul(padded);
                let alignment = if declared.is_kernel {
                    size.clamp(1, 128).next_power_of_two() as u32
                } else {
                    element.alignment
                };
                Type {
                    alignment,
                    ..Type::repeating(
                        Kind::Vector(Rc::clone(&element), count),
                        &element,
                        count,
                        size,
                    )
                }
            }
            Op::TypeMatrix => {
                let (column, count) = (self.type_by_id(node.word(0)?)?, node.word(1)?);
                if !(2..=4).contains(&count) || !matches!(column.kind, Kind::Vector(_, 2..=4)) {
                    return Err(Error::invalid(
                        "a matrix must have two to four columns and rows",
                    ));
                }
                Type::repeating(
                    Kind::Matrix(Rc::clone(&column), count),
                    &column,
                    count,
                    column.size.saturating_mul(count.into()),
                )
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.type_by_id(node.word(0)?)?;
                let length = (node.opcode == Op::TypeArray)
                    .then(|| self.constant(node, 1))
                    .transpose()?;
                let packed = element.size.try_into().unwrap_or(u32::MAX);
                let stride = (stride.filter(|&stride| stride >= packed || !element.has_bool))
                    .unwrap_or(packed);
                let count = length.unwrap_or(0);
                Type::repeating(
                    Kind::Array {
                        element: Rc::clone(&element),
                        length,
                        stride,
                    },
                    &element,
                    count,
                    u64::from(stride) * u64::from(count),
                )
            }
            Op::TypeStruct => self.read_struct(node)?,
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                let kind = Kind::Pointer {
                    storage: StorageClass(node.word(0)?),
                    pointee: node.operands.get(1).copied(),
                    stride,
                };
                Type::scalar(kind, Number::Unsigned, Width::LONG, pointer_size)
            }
            Op::TypeImage => handle(Kind::Image(ImageType {
                number: (self.type_by_id(node.word(0)?)?.component).map(|(number, _)| number),
                dim: Dim(node.word(1)?),
                arrayed: node.word(3)? != 0,
                multisampled: node.word(4)? != 0,
                is_storage: node.word(5)? == 2 && Dim(node.word(1)?) != Dim::SubpassData,
                format: TexelFormat::from_spirv_name(&ImageFormat(node.word(6)?).to_string()),
            })),
            Op::TypeSampler => handle(Kind::Sampler),
            // LLVM gives an event the room of a pointer, and indexes arrays of them by bytes.
            Op::TypeEvent => Type::scalar(Kind::Event, Number::Unsigned, Width::WORD, pointer_size),
            Op::TypeSampledImage => match self.type_by_id(node.word(0)?)?.kind {
                Kind::Image(image) => Type::sampled_image(image),
                _ => return Err(Error::invalid("a sampled image needs an image type")),
            },
            op => Type::lacking(op),
        })
    }

    fn read_cooperative_matrix(&mut self, node: &Node) -> Result<Type> {
        if self.constant(node, 1)? != spirv::Scope::Subgroup.0 {
            return Err(Error::unsupported(
                "cooperative matrices that span more than a subgroup",
            ));
        }
        let (element, sizes) = (
            self.type_by_id(node.word(0)?)?,
            [self.constant(node, 2)?, self.constant(node, 3)?],
        );
        let count = sizes[0].saturating_mul(sizes[1]);
        if !(1..=limits::VALUE_SCALARS).contains(&(count as usize)) {
            return Err(Error::limit(
                format!("a cooperative matrix of {count} elements"),
                limits::VALUE_SCALARS,
            ));
        }
        self.matrix_elements |= count;
        let length = count / self.shape.subgroup_size;
        let kind = Kind::Cooperative {
            element: Rc::clone(&element),
            length,
            sizes,
        };
        Ok(Type::repeating(
            kind,
            &element,
            length,
            element.size * u64::from(length),
        ))
    }

    fn read_struct(&self, node: &Node) -> Result<Type> {
        let id = node.result.unwrap_or(0);
        let decoration = |member, decoration| self.declared.decoration(id, member, decoration);
        let packed = decoration(None, Decoration::CPacked).is_some();
        let (mut ty, mut members) = (Type::void(), Vec::new());
        for (index, &member) in (0..).zip(node.operands) {
            let member = self.type_by_id(member)?;
            let of_member = |wanted| decoration(Some(index), wanted);
            let alignment = if packed { 1 } else { member.alignment };
            let has_room = |&offset: &u32| {
                !(ty.has_bool || member.has_bool)
                    || u64::from(offset) >= ty.size && offset % alignment == 0
            };
            let offset = of_member(Decoration::Offset).filter(has_room).unwrap_or(
                ty.size
                    .min(limits::OBJECT_BYTES)
                    .next_multiple_of(alignment.into()) as u32,
            );
            let matrix = MatrixLayout {
                stride: of_member(Decoration::MatrixStride).unwrap_or(0),
                row_major: of_member(Decoration::RowMajor).is_some(),
            };
            let size = match &member.kind {
                Kind::Matrix(column, count) if matrix.stride != 0 => {
                    u64::from(matrix.stride)
                        * if matrix.row_major {
                            column.scalars
                        } else {
                            (*count).into()
                        }
                }
                _ => member.size,
            };
            let coherent = of_member(Decoration::Coherent)
                .or(of_member(Decoration::Volatile))
                .is_some()
                || member
                    .innermost()
                    .members()
                    .iter()
                    .any(|part| part.coherent);
            let first = ty.scalars as usize;
            ty = Type {
                scalars: ty.scalars.saturating_add(member.scalars),
                size: ty.size.max(size.saturating_add(offset.into())),
                alignment: ty.alignment.max(alignment),
                has_bool: ty.has_bool || member.has_bool,
                depth: ty.depth.max(member.depth + 1),
                unimplemented: ty.unimplemented.or(member.unimplemented),
                ..ty
            };
            members.push(Member {
                ty: member,
                offset,
                matrix,
                coherent,
                restrict: of_member(Decoration::Restrict).is_some(),
                first,
            });
        }
        let block = [Decoration::Block, Decoration::BufferBlock]
            .into_iter()
            .find(|&block| decoration(None, block).is_some());
        let size = ty
            .size
            .checked_next_multiple_of(ty.alignment.into())
            .unwrap_or(u64::MAX);
        Ok(Type {
            kind: Kind::Struct { members, block },
            size,
            ..ty
        })
    }
}
