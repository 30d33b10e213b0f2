//! Which of the grammar's entries an instruction uses, and the version that a module needs.

use rustc_hash::FxHashSet;

use crate::behaviour::Behaviour;
use crate::binary::bits;
use crate::grammar::{Category, Entry};
use crate::{Class, Instruction, Kind, Module, ModuleKind, Op, OperandError, Version};

impl Module {
    /// Visits an instruction's opcode and each enumerant among its operands. A scope or memory
    /// semantics counts where a constant gives it. What cannot be decoded ends the visit.
    #[inline]
    pub(crate) fn visit_entries(
        &self,
        instruction: Instruction,
        mut visit: impl FnMut(Kind, &'static Entry),
    ) -> Result<(), OperandError> {
        let opcode = instruction.opcode;
        let entry = opcode.entry().ok_or(OperandError::UnknownOpcode(opcode))?;
        visit(Kind::Op, entry);
        if entry
            .slots()
            .iter()
            .all(|slot| matches!(slot.kind, Kind::IdRef | Kind::IdResult | Kind::IdResultType))
        {
            return Ok(());
        }
        for operand in self.operands(instruction) {
            let operand = operand?;
            let (kind, value) = match operand.kind.given_by_id() {
                Some(kind) => (kind, self.constant(operand.word())),
                None => (operand.kind, Some(operand.word())),
            };
            match (kind.category(), value) {
                (Category::Id | Category::Literal, _) | (_, None) => {}
                (Category::BitEnum, Some(mask)) => {
                    bits(mask)
                        .filter_map(|bit| kind.entry(bit))
                        .for_each(|entry| visit(kind, entry));
                }
                (_, Some(value)) => kind
                    .entry(value)
                    .into_iter()
                    .for_each(|entry| visit(kind, entry)),
            }
        }
        Ok(())
    }

    /// The low word of a scalar constant that cannot be specialised.
    pub(crate) fn constant(&self, id: u32) -> Option<u32> {
        let definition = self.definition(id)?;
        match definition.opcode {
            Op::Constant => Some(definition.operands[0]),
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }

    /// Whether `id` is the result of a constant instruction, which may be specialised.
    pub(crate) fn is_constant(&self, id: u32) -> bool {
        self.definition(id)
            .is_some_and(|value| value.opcode.class() == Class::ConstantCreation)
    }

    /// The earliest version that has all that the module uses, given the extensions that it declares.
    pub(crate) fn required_version(&self) -> Version {
        let declared: FxHashSet<String> = self.extensions().collect();
        let is_shader = self.kind() == ModuleKind::Shader;
        let mut required = Version::FIRST;
        for instruction in self.instructions() {
            let _ = self.visit_entries(instruction, |kind, entry| {
                if let Some(version) = entry.version().filter(|&version| version > required)
                    && !enabling_extensions(kind, entry).any(|name| declared.contains(name))
                {
                    required = version;
                }
            });
            if let Some(behaviour) = Behaviour::of(self, instruction)
                && !behaviour
                    .extensions()
                    .iter()
                    .any(|&name| declared.contains(name))
            {
                required = required.max(behaviour.version());
            }
            if is_shader
                && instruction.opcode == Op::SpecConstantOp
                && Op(instruction.operands[0]) == Op::UConvert
                && !declared.contains("SPV_AMD_gpu_shader_int16")
            {
                required = required.max(Version::new(1, 4));
            }
        }
        required
    }
}

/// The extensions of which any one brings an entry to a version that lacks it. Where the
/// grammar names none, they are those of the capabilities that came with the entry.
pub(crate) fn enabling_extensions(
    kind: Kind,
    entry: &'static Entry,
) -> impl Iterator<Item = &'static str> {
    let inherits = kind != Kind::Capability && entry.extensions().len() == 0;
    let capabilities = entry
        .capabilities()
        .iter()
        .filter_map(|capability| capability.entry());
    let companions = capabilities.filter(move |capability| {
        inherits && (capability.version().is_none() || capability.version() == entry.version())
    });
    entry
        .extensions()
        .chain(companions.flat_map(Entry::extensions))
}
