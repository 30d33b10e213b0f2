//! The bytes of a step's push constants.

use std::collections::HashMap;

use spirv::{Decoration, Op, StorageClass};

use super::interface::contents;
use crate::reflect::Entry;
use crate::{Result, within};

/// The step's bytes, and poison for the rest of the module's block. The range must cover all of
/// the block, even members that are never read (VUID-VkComputePipelineCreateInfo-layout-10069).
pub(super) fn padded(entries: &[Entry], limit: u32) -> Result<Vec<u8>> {
    let mut bytes = entries
        .first()
        .map(|it| it.arguments.push_constants.clone())
        .unwrap_or_default();
    let mut size = bytes.len() as u64;
    for (entry, variable) in entries
        .iter()
        .flat_map(|it| it.variables().into_iter().map(move |own| (it, own)))
    {
        if StorageClass(variable.operands[0]) == StorageClass::PushConstant {
            let block = contents(entry, variable)?.result.unwrap_or_default();
            size = size.max(size_of_type(entry, block));
        }
    }
    within("maxPushConstantsSize", size, limit)?;
    bytes.resize(size as usize, pipeline::POISON);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    Ok(bytes)
}

/// Where the last member of an explicitly laid out type ends.
fn size_of_type(entry: &Entry, wanted: u32) -> u64 {
    let mut decorations = HashMap::new();
    let mut sizes = HashMap::<u32, u64>::new();
    for instruction in entry.module.instructions() {
        let id = instruction.result.unwrap_or_default();
        let size_of = |id: &u32| sizes.get(id).copied().unwrap_or(0);
        let of =
            |member, decoration: Decoration| decorations.get(&(id, member, decoration.0)).copied();
        let member_end = |(member, ty): (u32, &u32)| {
            let of = |decoration| of(Some(member), decoration);
            let size = match (entry.module.definition(*ty), of(Decoration::MatrixStride)) {
                (Some(matrix), Some(stride)) if matrix.opcode == Op::TypeMatrix => {
                    let is_row_major = of(Decoration::RowMajor).is_some();
                    let column =
                        (matrix.operands.first()).and_then(|&it| entry.module.definition(it));
                    let counted = column.filter(|_| is_row_major).unwrap_or(matrix);
                    u64::from(counted.operands.get(1).copied().unwrap_or(1)) * stride
                }
                _ => size_of(ty),
            };
            size.saturating_add(of(Decoration::Offset).unwrap_or(0))
        };
        let size = match (instruction.opcode, instruction.operands) {
            (Op::TypeInt | Op::TypeFloat, [width, ..]) => u64::from(width / 8),
            (Op::TypePointer, _) => 8,
            (Op::TypeVector | Op::TypeMatrix, [part, count]) => {
                size_of(part).saturating_mul((*count).into())
            }
            (Op::TypeArray, [part, length]) => {
                let stride = of(None, Decoration::ArrayStride).unwrap_or(size_of(part));
                stride.saturating_mul(entry.constant(*length).unwrap_or(1).into())
            }
            (Op::TypeStruct, members) => (0..).zip(members).map(member_end).max().unwrap_or(0),
            (Op::Decorate, &[id, decoration, value]) => {
                decorations.insert((id, None, decoration), u64::from(value));
                continue;
            }
            (Op::MemberDecorate, &[id, member, decoration, ref values @ ..]) => {
                let value = values.first().copied().unwrap_or(0);
                decorations.insert((id, Some(member), decoration), value.into());
                continue;
            }
            _ => continue,
        };
        if id == wanted {
            return size;
        }
        sizes.insert(id, size);
    }
    0
}
