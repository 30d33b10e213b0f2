//! What a module declares before its functions: the entry point, its modes, and decorations.

use std::ops::Range;

use pipeline::shader::{Shader, ShaderStage};
use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Decoration, EntryPoint, ExecutionMode, ExecutionModel, GroupSize, Instruction,
    LinkageType, MemoryModel, Module, Op, literal_string,
};

use super::{Lowering, types};
use crate::ir::{Shape, Site};
use crate::limits;
use crate::lower::{Error, Result};

/// An id, or a member of it.
type Target = (u32, Option<u32>);

pub(super) struct Declarations<'m> {
    pub entry: u32,
    pub stage: ShaderStage,
    /// The variables that the entry point lists.
    pub interface: &'m [u32],
    pub is_kernel: bool,
    /// Pointers take 32 bits in memory and as integers.
    pub narrow_pointers: bool,
    pub memory_model: MemoryModel,
    /// Some structure is packed, so an access that states no alignment may have none.
    pub has_packed: bool,
    pub first_function: usize,
    /// The instructions of each function, without its end.
    pub functions: FxHashMap<u32, Range<usize>>,
    modes: Vec<(ExecutionMode, &'m [u32])>,
    /// The first operand, or 0, of each decoration.
    decorations: FxHashMap<Target, Vec<(Decoration, u32)>>,
    names: FxHashMap<u32, &'m [u32]>,
    /// The operands of each decoration that says that something is imported.
    imports: FxHashMap<u32, &'m [u32]>,
}

/// Whether an instruction is read here, or only describes the module.
pub(super) fn is_declaration(op: Op) -> bool {
    types::is_type(op)
        || matches!(
            op,
            Op::Capability
                | Op::Extension
                | Op::ExtInstImport
                | Op::MemoryModel
                | Op::EntryPoint
                | Op::ExecutionMode
                | Op::ExecutionModeId
                | Op::Source
                | Op::SourceContinued
                | Op::SourceExtension
                | Op::String
                | Op::Name
                | Op::MemberName
                | Op::ModuleProcessed
                | Op::Decorate
                | Op::DecorateId
                | Op::DecorateString
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::DecorationGroup
                | Op::GroupDecorate
                | Op::GroupMemberDecorate
                | Op::TypeForwardPointer
        )
}

impl<'m> Declarations<'m> {
    pub(super) fn read(module: &'m Module, shader: &Shader) -> Result<Self> {
        let entry = choose_entry(module, shader)?;
        let mut declared = Self {
            entry: entry.function,
            stage: shader.stage,
            interface: entry.interface,
            is_kernel: entry.model == ExecutionModel::Kernel,
            narrow_pointers: false,
            memory_model: MemoryModel::GLSL450,
            has_packed: false,
            first_function: module.len(),
            functions: FxHashMap::default(),
            modes: Vec::new(),
            decorations: FxHashMap::default(),
            names: FxHashMap::default(),
            imports: FxHashMap::default(),
        };
        let mut function = None;
        for instruction in module.instructions() {
            match instruction.opcode {
                Op::Function => {
                    declared.first_function = declared.first_function.min(instruction.index);
                    function = instruction.result.map(|id| (id, instruction.index));
                }
                Op::FunctionEnd => declared.functions.extend(
                    function
                        .take()
                        .map(|(id, start)| (id, start..instruction.index)),
                ),
                _ => declared.note(instruction),
            }
        }
        Ok(declared)
    }

    fn note(&mut self, instruction: Instruction<'m>) {
        match (instruction.opcode, instruction.operands) {
            (Op::MemoryModel, &[addressing, model]) => {
                self.narrow_pointers = AddressingModel(addressing) == AddressingModel::Physical32;
                self.memory_model = MemoryModel(model);
            }
            (Op::ExecutionMode | Op::ExecutionModeId, [entry, mode, operands @ ..])
                if *entry == self.entry =>
            {
                self.modes.push((ExecutionMode(*mode), operands))
            }
            (Op::Name, [id, name @ ..]) => drop(self.names.insert(*id, name)),
            (Op::Decorate, [id, decoration, name @ .., linkage])
                if (Decoration(*decoration), LinkageType(*linkage))
                    == (Decoration::LinkageAttributes, LinkageType::Import) =>
            {
                self.imports.insert(*id, name);
            }
            (Op::Decorate | Op::DecorateId, [id, decoration, operands @ ..]) => {
                self.decorate((*id, None), Decoration(*decoration), operands.first())
            }
            (Op::MemberDecorate, [id, member, decoration, operands @ ..]) => self.decorate(
                (*id, Some(*member)),
                Decoration(*decoration),
                operands.first(),
            ),
            (Op::GroupDecorate, [group, ids @ ..]) => ids
                .iter()
                .for_each(|&id| self.apply_group(*group, (id, None))),
            (Op::GroupMemberDecorate, [group, pairs @ ..]) => pairs
                .chunks_exact(2)
                .for_each(|pair| self.apply_group(*group, (pair[0], Some(pair[1])))),
            _ => {}
        }
    }

    fn decorate(&mut self, target: Target, decoration: Decoration, operand: Option<&u32>) {
        let operand = operand.copied().unwrap_or(0);
        self.has_packed |= decoration == Decoration::CPacked;
        // Only repeats can make a list longer than the grammar's own.
        let list = self.decorations.entry(target).or_default();
        if list.len() < limits::NESTING {
            list.push((decoration, operand));
        }
    }

    fn apply_group(&mut self, group: u32, target: Target) {
        for (decoration, operand) in self
            .decorations
            .get(&(group, None))
            .cloned()
            .unwrap_or_default()
        {
            self.decorate(target, decoration, Some(&operand));
        }
    }

    /// The first operand of each such decoration.
    pub(super) fn decorations(
        &self,
        id: u32,
        member: Option<u32>,
        wanted: Decoration,
    ) -> impl Iterator<Item = u32> {
        let all = self.decorations.get(&(id, member)).into_iter().flatten();
        all.filter(move |(decoration, _)| *decoration == wanted)
            .map(|&(_, operand)| operand)
    }

    pub(super) fn decoration(
        &self,
        id: u32,
        member: Option<u32>,
        wanted: Decoration,
    ) -> Option<u32> {
        self.decorations(id, member, wanted).next()
    }

    pub(super) fn modes(&self, wanted: ExecutionMode) -> impl Iterator<Item = &'m [u32]> {
        self.modes
            .iter()
            .filter(move |(mode, _)| *mode == wanted)
            .map(|&(_, operands)| operands)
    }

    /// The name by which a function is imported.
    pub(super) fn import(&self, id: u32) -> Option<String> {
        self.imports.get(&id).map(|words| literal_string(words).0)
    }

    pub(super) fn name(&self, id: u32) -> String {
        let name = self.names.get(&id).map(|words| literal_string(words).0);
        name.filter(|name| !name.is_empty())
            .unwrap_or_else(|| format!("%{id}"))
    }
}

fn choose_entry<'m>(module: &'m Module, shader: &Shader) -> Result<EntryPoint<'m>> {
    let stage = shader.stage;
    let is_of_stage = |it: &EntryPoint| ShaderStage::of_execution_model(it.model.0) == Some(stage);
    let mut all = Vec::from_iter(module.entry_points().filter(is_of_stage));
    let names = Vec::from_iter(all.iter().map(|entry| format!("`{}`", entry.name))).join(", ");
    let problem = match (&shader.entry, all.len()) {
        (_, 0) => format!("the module has no {stage} entry point"),
        (None, 1) => return Ok(all.remove(0)),
        (None, _) => format!("the pipeline must name one of the module's entry points: {names}"),
        (Some(name), _) => match all.into_iter().find(|entry| entry.name == *name) {
            Some(entry) => return Ok(entry),
            None => format!("the module has no entry point `{name}`; it has {names}"),
        },
    };
    Err(Error::mismatch(problem))
}

impl<'m> Lowering<'m> {
    /// Takes in an instruction from before the functions. Variables, and constants that no type
    /// needs, wait until they are used.
    pub(super) fn declare_types(&mut self) -> Result<()> {
        let is_type = |it: &Instruction| {
            it.result_type.is_none()
                && (it.opcode.name()).is_some_and(|it| it.starts_with("OpType"))
        };
        let (module, b) = (self.module, self.b);
        for instruction in module.instructions().take(self.declared.first_function) {
            let site = Site(instruction.index as u32);
            b.begin(site).map_err(|error| error.at(site))?;
            if is_type(&instruction) {
                self.declare_type(instruction)
                    .map_err(|error| error.at(site))?;
            }
        }
        Ok(())
    }

    pub(super) fn dispatch_shape(&mut self) -> Result<Shape> {
        let declared = self.declared;
        if declared.stage != ShaderStage::Compute {
            return self.request.shape(None, None);
        }
        let mode = |mode| declared.modes(mode).next();
        let size: Option<Vec<u32>> = match self.module.group_size(declared.entry) {
            None => None,
            Some(GroupSize::Literals(sizes)) => Some(sizes.to_vec()),
            Some(GroupSize::Scalars(ids)) => {
                let sizes = ids.iter().map(|&id| Ok(self.constant_by_id(id)? as u32));
                Some(sizes.collect::<Result<_>>()?)
            }
            Some(GroupSize::Vector(id)) => {
                let vector = self.value_by_id(id)?;
                let sizes = vector
                    .parts
                    .iter()
                    .map(|&part| self.b.known(part).unwrap_or(0));
                Some(sizes.map(|size| size as u32).collect())
            }
        };
        if size.is_none() && !declared.is_kernel {
            return Err(Error::invalid("the entry point declares no workgroup size"));
        }
        let size = size
            .map(|size| {
                size.try_into()
                    .map_err(|_| Error::invalid("a workgroup size does not have three components"))
            })
            .transpose()?;
        let mut shape = self.request.shape(
            size,
            mode(ExecutionMode::SubgroupSize).and_then(|operands| operands.first().copied()),
        )?;
        shape.square_quads = mode(ExecutionMode::DerivativeGroupQuadsKHR).is_some();
        if shape.square_quads && (shape.group_size[0] | shape.group_size[1]) % 2 == 1 {
            return Err(Error::invalid(
                "derivatives in quads need an even workgroup width and height",
            ));
        }
        Ok(shape)
    }
}
