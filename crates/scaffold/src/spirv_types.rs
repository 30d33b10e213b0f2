//! The numbers that a type of SPIR-V is made of, and where each lies.

use std::collections::HashMap;

use pipeline::scalar::{Class, Scalar};
use spirv::{Decoration, Instruction, Module, Op, literal_string};

use crate::resource::{Field, Layout, WORD};

/// The numbers of one type that are listed, and how deep types are followed.
const FIELDS_LIMIT: usize = 1 << 16;
const DEPTH_LIMIT: usize = 32;

pub(crate) struct Types<'a> {
    pub(crate) module: &'a Module,
    /// By id, member and decoration. One that has no operand has 0.
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
    names: HashMap<(u32, Option<u32>), String>,
}

/// A type's size, and its alignment by the rules of OpenCL C.
type Extent = (u32, u32);

impl<'a> Types<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        let (mut decorations, mut names) = (HashMap::new(), HashMap::new());
        for instruction in module.instructions() {
            let first = |rest: &[u32]| rest.first().copied().unwrap_or(0);
            match (instruction.opcode, instruction.operands) {
                (Op::Decorate, [id, kind, rest @ ..]) => {
                    _ = decorations.insert((*id, None, *kind), first(rest))
                }
                (Op::MemberDecorate, [id, member, kind, rest @ ..]) => {
                    _ = decorations.insert((*id, Some(*member), *kind), first(rest))
                }
                (Op::Name, [id, name @ ..]) => {
                    _ = names.insert((*id, None), literal_string(name).0)
                }
                (Op::MemberName, [id, member, name @ ..]) => {
                    _ = names.insert((*id, Some(*member)), literal_string(name).0)
                }
                _ => {}
            }
        }
        names.retain(|_, name: &mut String| !name.is_empty());
        Self {
            module,
            decorations,
            names,
        }
    }

    pub(crate) fn decoration(&self, id: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, kind.0)).copied()
    }

    pub(crate) fn name(&self, id: u32, member: Option<u32>) -> Option<String> {
        self.names.get(&(id, member)).cloned()
    }

    /// What operand `index` of an instruction names.
    pub(crate) fn operand(
        &self,
        instruction: Instruction<'_>,
        index: usize,
    ) -> Option<Instruction<'a>> {
        self.module.definition(*instruction.operands.get(index)?)
    }

    /// The type that a pointer points to.
    pub(crate) fn pointee(&self, value: Instruction<'_>) -> Option<Instruction<'a>> {
        self.operand(self.module.definition(value.result_type?)?, 1)
    }

    /// A specialisation constant has its default. One that is computed has no value here.
    pub(crate) fn constant(&self, id: u32) -> Option<u32> {
        let constant = self.module.definition(id)?;
        constant
            .operands
            .first()
            .copied()
            .filter(|_| matches!(constant.opcode, Op::Constant | Op::SpecConstant))
    }

    pub(crate) fn scalar(ty: Instruction<'_>) -> Option<Scalar> {
        let (class, bits) = match (ty.opcode, ty.operands) {
            (Op::TypeInt, &[bits, 1]) => (Class::Signed, bits),
            (Op::TypeInt, &[bits, _]) | (Op::TypeFloat, &[bits @ 8, ..]) => (Class::Unsigned, bits),
            (Op::TypeFloat, &[bits, ..]) => (Class::Float, bits),
            (Op::TypePointer, _) => (Class::Unsigned, 64),
            (Op::TypeBool, _) => return Some(WORD),
            _ => return None,
        };
        [8, 16, 32, 64]
            .contains(&bits)
            .then(|| Scalar::new(class, bits as usize / 8))
    }

    /// That of a block, whose last member may be an array with no length.
    pub(crate) fn layout(&self, ty: Instruction<'a>) -> Layout {
        let mut layout = Layout::default();
        layout.head_size = self.flatten(ty, 0, None, &mut layout.head, 0).0;
        layout.members = self.members(ty);
        let index = ty.operands.len().saturating_sub(1);
        let last = if ty.opcode == Op::TypeStruct {
            self.operand(ty, index)
        } else {
            Some(ty)
        };
        let array = last.filter(|it| it.opcode == Op::TypeRuntimeArray);
        if let Some((array, element)) =
            array.and_then(|it| Some((it.result?, self.operand(it, 0)?)))
        {
            let matrix = ty.result.map(|id| (id, index as u32));
            let (size, _) = self.flatten(element, 0, matrix, &mut layout.element, 0);
            layout.stride = self
                .decoration(array, None, Decoration::ArrayStride)
                .unwrap_or(size);
            if layout.head.is_empty() {
                layout.members = self.members(element);
            }
        }
        layout
    }

    /// That of what a kernel's pointer points to.
    pub(crate) fn layout_of_elements(&self, ty: Instruction<'a>) -> Layout {
        let Layout {
            head,
            head_size,
            members,
            ..
        } = self.layout(ty);
        Layout {
            element: head,
            stride: head_size.max(1),
            members,
            ..Layout::default()
        }
    }

    fn members(&self, ty: Instruction<'_>) -> Vec<String> {
        // naga wraps a buffer's struct in another.
        let only = self.operand(ty, 0).filter(|it| {
            ty.operands.len() == 1 && it.opcode == Op::TypeStruct && it.index < ty.index
        });
        let ty = only.unwrap_or(ty);
        let members = (0..ty.operands.len() as u32).filter(|_| ty.opcode == Op::TypeStruct);
        members
            .filter_map(|member| self.name(ty.result?, Some(member)))
            .collect()
    }

    /// Adds the numbers of a value at `at`. `matrix` is the member whose decorations lay a matrix out.
    fn flatten(
        &self,
        ty: Instruction<'a>,
        at: u32,
        matrix: Option<(u32, u32)>,
        fields: &mut Vec<Field>,
        depth: usize,
    ) -> Extent {
        let (Some(id), true) = (ty.result, depth < DEPTH_LIMIT) else {
            return (0, 1);
        };
        if let Some(scalar) = Self::scalar(ty) {
            fields.push(Field {
                offset: at,
                scalar,
                cell: None,
            });
            return (scalar.size as u32, scalar.size as u32);
        }
        let known = fields.len();
        let of_matrix =
            |kind| matrix.and_then(|(id, member)| self.decoration(id, Some(member), kind));
        let mut repeat =
            |element: Option<Instruction<'a>>, count: u32, stride: Option<u32>, start: u32| {
                let mut first = Vec::new();
                let (size, alignment) = element.map_or((0, 1), |it| {
                    self.flatten(it, 0, matrix, &mut first, depth + 1)
                });
                let (stride, room) = (
                    stride.unwrap_or(size),
                    FIELDS_LIMIT.saturating_sub(fields.len()),
                );
                let starts = (0..count)
                    .take(room)
                    .map(|index| start.saturating_add(index.saturating_mul(stride)));
                let all = starts.flat_map(|start| {
                    first.iter().map(move |it| Field {
                        offset: start.saturating_add(it.offset),
                        ..*it
                    })
                });
                fields.extend(all.take(room));
                (stride.saturating_mul(count), alignment)
            };
        match (ty.opcode, ty.operands) {
            (Op::TypeVector, &[_, count]) => {
                let (size, _) = repeat(self.operand(ty, 0), count, None, at);
                (size.next_power_of_two(), size.next_power_of_two())
            }
            (Op::TypeMatrix, &[_, columns]) => {
                let column = self.operand(ty, 0);
                let rows = column
                    .and_then(|it| it.operands.get(1).copied())
                    .unwrap_or(0);
                let (lines, length) = if of_matrix(Decoration::RowMajor).is_some() {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                let stride = of_matrix(Decoration::MatrixStride).unwrap_or(16);
                for line in 0..lines.min(4) {
                    repeat(
                        column.and_then(|it| self.operand(it, 0)),
                        length,
                        None,
                        at.saturating_add(line.saturating_mul(stride)),
                    );
                }
                let cells = (0..lines).flat_map(|line| (0..length).map(move |place| [line, place]));
                (fields[known..].iter_mut().zip(cells)).for_each(|(it, cell)| it.cell = Some(cell));
                (lines.saturating_mul(stride), 1)
            }
            (Op::TypeArray, &[_, length]) => {
                let stride = self.decoration(id, None, Decoration::ArrayStride);
                repeat(
                    self.operand(ty, 0),
                    self.constant(length).unwrap_or(1),
                    stride,
                    at,
                )
            }
            (Op::TypeStruct, _) => self.flatten_members(ty, id, at, fields, depth),
            _ => (0, 1),
        }
    }

    fn flatten_members(
        &self,
        ty: Instruction<'a>,
        id: u32,
        at: u32,
        fields: &mut Vec<Field>,
        depth: usize,
    ) -> Extent {
        let is_packed = self.decoration(id, None, Decoration::CPacked).is_some();
        let (mut end, mut widest) = (0_u32, 1);
        for (index, member) in (0..).zip(
            ty.operands
                .iter()
                .filter_map(|it| self.module.definition(*it)),
        ) {
            let mut own = Vec::new();
            let (size, alignment) = self.flatten(member, 0, Some((id, index)), &mut own, depth + 1);
            let stated = self.decoration(id, Some(index), Decoration::Offset);
            let alignment = if is_packed || stated.is_some() {
                1
            } else {
                alignment
            };
            let offset = stated
                .or(end.checked_next_multiple_of(alignment))
                .unwrap_or(end);
            own.truncate(FIELDS_LIMIT.saturating_sub(fields.len()));
            fields.extend(own.iter().map(|it| Field {
                offset: at.saturating_add(offset).saturating_add(it.offset),
                ..*it
            }));
            (end, widest) = (end.max(offset.saturating_add(size)), widest.max(alignment));
        }
        (end.checked_next_multiple_of(widest).unwrap_or(end), widest)
    }
}
