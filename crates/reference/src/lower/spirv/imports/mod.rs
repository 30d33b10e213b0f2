//! OpenCL C's builtins, where a compiler has left a call of an import for the driver to link.
//!
//! Each becomes the instruction that it stands for, with operands that the module does not have.

mod mangling;

use std::rc::Rc;

use spirv::{ImageOperands, MemorySemantics, Op, Scope, StorageClass};

use self::mangling::{Mangled, demangle};
use super::conversions::{Manner, rounding};
use super::types::{Kind, Type};
use super::{Lowering, Node, Parts, Value};
use crate::arithmetic::Number;
use crate::ir::Scalar;
use crate::lower::{Error, Result};

/// An operand of the instruction that stands for a builtin.
#[derive(Clone)]
enum Operand {
    /// An id of the module, or a literal.
    Word(u32),
    Constant(u32),
    Value(Value),
}

use Operand::{Constant, Word};

/// What the `cl_mem_fence_flags` name, from the lowest bit.
const FENCE_FLAGS: [MemorySemantics; 3] = [
    MemorySemantics::WorkgroupMemory,
    MemorySemantics::CrossWorkgroupMemory,
    MemorySemantics::ImageMemory,
];

/// OpenCL C numbers these as SPIR-V does, but from another start.
const CLK_R: u32 = 0x10b0;
const CLK_SNORM_INT8: u32 = 0x10d0;

impl Lowering<'_> {
    /// Lowers a call of a function that has no body. The call's operands are its arguments.
    pub(super) fn import(&mut self, symbol: &str, call: &Node) -> Result<Parts> {
        let Some(builtin) = demangle(symbol).filter(|_| self.declared.is_kernel) else {
            return Err(match symbol.starts_with("__") && self.declared.is_kernel {
                true => Error::unimplemented(format!("the builtin `{symbol}`")),
                false => Error::mismatch(format!(
                    "the module calls `{symbol}`, which it does not define and nothing links it with"
                )),
            });
        };
        for family in [
            Self::import_atomic,
            Self::import_fence,
            Self::import_image,
            Self::import_conversion,
        ] {
            if let Some(parts) = family(self, &builtin, call)? {
                return Ok(parts);
            }
        }
        Err(Error::unimplemented(format!(
            "the builtin `{}`, which the module imports as `{symbol}`",
            builtin.name
        )))
    }

    /// Lowers an instruction that has the call's result type.
    fn stand_in(&mut self, opcode: Op, call: &Node, operands: &[Operand]) -> Result<Option<Parts>> {
        // No module has ids this large.
        let spare = (0..u32::MAX).rev();
        let words = operands.iter().zip(spare).map(|(operand, id)| {
            let value = match operand {
                Word(word) => return *word,
                Constant(word) => Value::new(Rc::new(Type::word()), vec![self.b.word(*word)]),
                Operand::Value(value) => value.clone(),
            };
            self.values.insert(id, value);
            id
        });
        let words: Vec<_> = words.collect();
        let node = Node {
            opcode,
            operands: &words,
            ..call.skip(0)
        };
        self.lower_node(&node).map(Some)
    }

    /// An optional `memory_order` argument.
    fn memory_order(&mut self, call: &Node, index: usize) -> Result<MemorySemantics> {
        if call.operands.len() <= index {
            return Ok(MemorySemantics::SequentiallyConsistent);
        }
        Ok(match self.constant(call, index)? {
            0 => MemorySemantics(0),
            1 | 2 => MemorySemantics::Acquire,
            3 => MemorySemantics::Release,
            4 => MemorySemantics::AcquireRelease,
            _ => MemorySemantics::SequentiallyConsistent,
        })
    }

    /// An optional `memory_scope` argument.
    fn memory_scope(&mut self, call: &Node, index: usize, default: Scope) -> Result<Operand> {
        if call.operands.len() <= index {
            return Ok(Constant(default.0));
        }
        let scope = match self.constant(call, index)? {
            0 => Scope::Invocation,
            1 => Scope::Workgroup,
            4 => Scope::Subgroup,
            _ => Scope::Device,
        };
        Ok(Constant(scope.0))
    }

    fn import_atomic(&mut self, builtin: &Mangled, call: &Node) -> Result<Option<Parts>> {
        let Some(name) =
            (builtin.name.strip_prefix("atomic_")).or(builtin.name.strip_prefix("atom_"))
        else {
            return Ok(None);
        };
        let name = name.strip_suffix("_explicit").unwrap_or(name);
        let is_float = call.ty.number() == Number::Float;
        // The arguments after the pointer, in the order of the instruction's operands.
        let (opcode, arguments): (_, &[usize]) = match name.strip_prefix("fetch_").unwrap_or(name) {
            "add" if is_float => (Op::AtomicFAddEXT, &[1]),
            "min" if is_float => (Op::AtomicFMinEXT, &[1]),
            "max" if is_float => (Op::AtomicFMaxEXT, &[1]),
            "add" => (Op::AtomicIAdd, &[1]),
            "sub" if !is_float => (Op::AtomicISub, &[1]),
            "min" if builtin.is_signed => (Op::AtomicSMin, &[1]),
            "max" if builtin.is_signed => (Op::AtomicSMax, &[1]),
            "min" => (Op::AtomicUMin, &[1]),
            "max" => (Op::AtomicUMax, &[1]),
            "and" => (Op::AtomicAnd, &[1]),
            "or" => (Op::AtomicOr, &[1]),
            "xor" => (Op::AtomicXor, &[1]),
            "inc" => (Op::AtomicIIncrement, &[]),
            "dec" => (Op::AtomicIDecrement, &[]),
            "xchg" | "exchange" => (Op::AtomicExchange, &[1]),
            "cmpxchg" => (Op::AtomicCompareExchange, &[2, 1]),
            "load" => (Op::AtomicLoad, &[]),
            "store" => (Op::AtomicStore, &[1]),
            _ => return Ok(None),
        };
        // The functions of OpenCL 1.1 are relaxed.
        let is_c11 = name.starts_with("fetch_") || matches!(name, "exchange" | "load" | "store");
        let order = match is_c11 {
            true => self.memory_order(call, 1 + arguments.len())?,
            false => MemorySemantics(0),
        };
        let memory = match self.value(call, 0)?.storage()? {
            StorageClass::Workgroup => FENCE_FLAGS[0],
            StorageClass::Generic => FENCE_FLAGS[0] | FENCE_FLAGS[1],
            _ => FENCE_FLAGS[1],
        };
        let scope = self.memory_scope(call, 2 + arguments.len(), Scope::Device)?;
        let mut operands = vec![Word(call.word(0)?), scope, Constant((order | memory).0)];
        if opcode == Op::AtomicCompareExchange {
            operands.push(Constant(memory.0));
        }
        for &index in arguments {
            operands.push(Word(call.word(index)?));
        }
        let mut parts = self.stand_in(opcode, call, &operands)?;
        parts
            .iter_mut()
            .for_each(|parts| parts.truncate(usize::from(opcode != Op::AtomicStore)));
        Ok(parts)
    }

    fn import_fence(&mut self, builtin: &Mangled, call: &Node) -> Result<Option<Parts>> {
        let both = MemorySemantics::AcquireRelease;
        let (waits, order, scope_at) = match builtin.name {
            "mem_fence" => (None, both, 1),
            "read_mem_fence" => (None, MemorySemantics::Acquire, 1),
            "write_mem_fence" => (None, MemorySemantics::Release, 1),
            "atomic_work_item_fence" => (None, self.memory_order(call, 1)?, 2),
            "barrier" | "work_group_barrier" => (Some(Scope::Workgroup), both, 1),
            "sub_group_barrier" => (Some(Scope::Subgroup), both, 1),
            "get_fence" => {
                // The two flags are those of the semantics, eight bits lower.
                let pointer = [Word(call.word(0)?)];
                let semantics = self.stand_in(Op::GenericPtrMemSemantics, call, &pointer)?;
                let flags = |x: Scalar| self.b.shr(x, self.b.word(8));
                return Ok(semantics.map(|parts| parts.into_iter().map(flags).collect()));
            }
            _ => return Ok(None),
        };
        let flags = self.constant(call, 0)?;
        let named = (0..)
            .zip(FENCE_FLAGS)
            .filter(|(bit, _)| flags >> bit & 1 != 0);
        let semantics = Constant(named.fold(order, |all, (_, memory)| all | memory).0);
        let scope = self.memory_scope(call, scope_at, waits.unwrap_or(Scope::Workgroup))?;
        match waits {
            Some(waits) => self.stand_in(
                Op::ControlBarrier,
                call,
                &[Constant(waits.0), scope, semantics],
            ),
            None => self.stand_in(Op::MemoryBarrier, call, &[scope, semantics]),
        }
    }

    fn import_image(&mut self, builtin: &Mangled, call: &Node) -> Result<Option<Parts>> {
        let (opcode, first) = match builtin.name {
            "get_image_channel_order" => (Op::ImageQueryOrder, CLK_R),
            "get_image_channel_data_type" => (Op::ImageQueryFormat, CLK_SNORM_INT8),
            _ => return self.import_texel_access(builtin, call),
        };
        let (b, answer) = (self.b, self.stand_in(opcode, call, &[Word(call.word(0)?)])?);
        Ok(answer.map(|parts| parts.into_iter().map(|x| b.add(x, b.word(first))).collect()))
    }

    fn import_texel_access(&mut self, builtin: &Mangled, call: &Node) -> Result<Option<Parts>> {
        let Some((verb @ ("read" | "write"), suffix)) = builtin.name.split_once("_image") else {
            return Ok(None);
        };
        let extension = match suffix {
            "f" | "h" => ImageOperands(0),
            "i" => ImageOperands::SignExtend,
            "ui" => ImageOperands::ZeroExtend,
            _ => return Ok(None),
        };
        let mask = |other: ImageOperands| Word((extension | other).0);
        let (none, lod) = (mask(ImageOperands(0)), mask(ImageOperands::Lod));
        let (image, second) = (self.value(call, 0)?, self.value(call, 1)?);
        let arguments: Vec<_> = call.operands.iter().map(|&id| Word(id)).collect();
        let (opcode, operands) = match (verb, &image.ty.kind, &second.ty.kind, &arguments[..]) {
            ("read", &Kind::Image(ty), Kind::Sampler, [_, _, at, detail @ ..]) => {
                let both = [image.parts[0], second.parts[0]].into();
                let sampled = Value::new(Rc::new(Type::sampled_image(ty)), both);
                let detail = match detail {
                    [] => vec![lod, Constant(0)],
                    [level] => vec![lod, level.clone()],
                    gradients => [&[mask(ImageOperands::Grad)], gradients].concat(),
                };
                (
                    Op::ImageSampleExplicitLod,
                    [vec![Operand::Value(sampled), at.clone()], detail].concat(),
                )
            }
            ("read", .., [image, at]) => {
                (Op::ImageRead, [image, at, &none].map(Clone::clone).into())
            }
            ("read", .., [image, at, sample]) => {
                let operands = [image, at, &mask(ImageOperands::Sample), sample];
                (Op::ImageRead, operands.map(Clone::clone).into())
            }
            ("write", .., [image, at, texel]) => (
                Op::ImageWrite,
                [image, at, texel, &none].map(Clone::clone).into(),
            ),
            ("write", .., [image, at, level, texel]) => (
                Op::ImageWrite,
                [image, at, texel, &lod, level].map(Clone::clone).into(),
            ),
            _ => return Ok(None),
        };
        self.stand_in(opcode, call, &operands)
    }

    /// `convert_TYPE`, which may go on with `_sat` and with a rounding.
    fn import_conversion(&mut self, builtin: &Mangled, call: &Node) -> Result<Option<Parts>> {
        let Some(name) = builtin.name.strip_prefix("convert_") else {
            return Ok(None);
        };
        let number = |ty: &Type, is_signed| match ty.number() {
            Number::Float => Number::Float,
            _ if is_signed => Number::Signed,
            _ => Number::Unsigned,
        };
        let from = number(&self.value(call, 0)?.ty, builtin.is_signed);
        let to = number(&call.ty, !name.starts_with('u'));
        let mode = (0..)
            .zip(["_rte", "_rtz", "_rtp", "_rtn"])
            .find(|(_, suffix)| name.ends_with(suffix));
        let manner = Manner {
            rounding: mode.map(|(mode, _)| rounding(mode)),
            saturates: name.contains("_sat"),
        };
        // Without saturation, an integer is only extended or cut.
        let is_resize = from != Number::Float && to != Number::Float && !manner.saturates;
        self.convert_in(manner, call, from, if is_resize { from } else { to })
            .map(Some)
    }
}
