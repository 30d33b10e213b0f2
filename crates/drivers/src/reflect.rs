//! What a driver must know of a SPIR-V entry point before it can be given one safely.

use std::collections::{BTreeSet, HashMap};

use pipeline::device::DeviceError;
use pipeline::job::{Arguments, Specialization};
use pipeline::shader::Shader;
use spirv::{Decoration, Dim, ExecutionModel, GroupSize, ImageType, Instruction, Module, Op};

use crate::Result;

/// An entry point, as one step specialises it.
pub(crate) struct Entry<'a> {
    pub module: &'a Module,
    pub shader: &'a Shader,
    pub arguments: &'a Arguments,
    pub name: String,
    pub function: u32,
    /// Its own function, and all that it may call.
    pub functions: BTreeSet<u32>,
    /// The first operand of each decoration, or 0.
    decorations: HashMap<(u32, Decoration), u32>,
}

/// Refuses an image that a variable of the declared type cannot view.
pub(crate) fn check_shape(
    declared: ImageType,
    name: &str,
    shape: pipeline::resource::ImageShape,
) -> Result<()> {
    let [width, height, depth] = shape.extent;
    let fits = match declared.dim {
        Dim::Dim1D | Dim::Buffer => height == 1 && depth == 1,
        Dim::Dim3D => shape.layers == 1,
        Dim::Cube => width == height && depth == 1 && shape.layers.is_multiple_of(6),
        _ => depth == 1,
    };
    if fits && declared.multisampled == (shape.samples > 1) {
        return Ok(());
    }
    let (kind, dim) = (
        if declared.multisampled {
            "multisampled "
        } else {
            ""
        },
        declared.dim,
    );
    let (layers, samples) = (shape.layers, shape.samples);
    Err(DeviceError::InvalidJob(format!(
        "the module takes {name} as a {kind}{dim} image, but it is {width} by {height} by {depth}, with {layers} layers and {samples} samples"
    )))
}

impl<'a> Entry<'a> {
    pub(crate) fn find(
        modules: &'a [Module],
        shader: &'a Shader,
        arguments: &'a Arguments,
        model: ExecutionModel,
    ) -> Result<Self> {
        let module = &modules[shader.module.0];
        let is_wanted = |name: &String| shader.entry.as_ref().is_none_or(|wanted| wanted == name);
        let mut found = module
            .entry_points()
            .filter(|entry| entry.model == model && is_wanted(&entry.name));
        let entry = match (found.next(), found.next(), &shader.entry) {
            (Some(entry), None, _) => entry,
            (None, _, Some(name)) => {
                return Err(DeviceError::InvalidJob(format!(
                    "the module has no {model} entry point named {}",
                    pipeline::quote(name)
                )));
            }
            (None, ..) => {
                return Err(DeviceError::InvalidJob(format!(
                    "the module has no {model} entry point"
                )));
            }
            _ => {
                return Err(DeviceError::InvalidJob(
                    "the module has several entry points, and the pipeline names none".to_owned(),
                ));
            }
        };
        let mut found = Self {
            module,
            shader,
            arguments,
            name: entry.name,
            function: entry.function,
            functions: BTreeSet::new(),
            decorations: decorations(module),
        };
        found.functions = found.call_tree();
        found.check_specialization()?;
        Ok(found)
    }

    fn call_tree(&self) -> BTreeSet<u32> {
        let (mut seen, mut pending) = (BTreeSet::from([self.function]), vec![self.function]);
        while let Some(function) = pending.pop() {
            let calls = self
                .body(function)
                .filter(|it| it.opcode == Op::FunctionCall);
            let callees = calls.filter_map(|call| call.operands.first());
            pending.extend(callees.filter(|callee| seen.insert(**callee)));
        }
        seen
    }

    /// A Vulkan driver would take the bytes that a value lacks from whatever follows it.
    fn check_specialization(&self) -> Result<()> {
        for (constant, given) in self.specialized() {
            let ty = self.definition(constant.result_type.unwrap_or_default())?;
            if let (Op::TypeInt | Op::TypeFloat, [bits, ..]) = (ty.opcode, ty.operands)
                && *bits as usize != 8 * given.bytes.len()
            {
                return Err(DeviceError::InvalidJob(format!(
                    "specialization constant {} has {} bytes, but the pipeline gives it {}",
                    given.id,
                    bits / 8,
                    given.bytes.len()
                )));
            }
        }
        Ok(())
    }

    /// The module's constants that the step gives a value.
    pub(crate) fn specialized(
        &self,
    ) -> impl Iterator<Item = (Instruction<'a>, &'a Specialization)> {
        let declarations = self
            .module
            .instructions()
            .take_while(|it| it.opcode != Op::Function);
        declarations.filter_map(|constant| Some((constant, self.given(constant.result?)?)))
    }

    fn given(&self, constant: u32) -> Option<&'a Specialization> {
        let id = self.decoration(constant, Decoration::SpecId)?;
        self.shader
            .specialization
            .iter()
            .find(|given| given.id == id)
    }

    pub(crate) fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, decoration)).copied()
    }

    pub(crate) fn definition(&self, id: u32) -> Result<Instruction<'a>> {
        self.module
            .definition(id)
            .ok_or_else(|| DeviceError::InvalidModule(format!("%{id} is not defined")))
    }

    /// The instructions of a function, after its `OpFunction`.
    pub(crate) fn body(&self, function: u32) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let module = self.module;
        let start = module
            .definition(function)
            .map_or(module.len(), |function| function.index + 1);
        let instructions = (start..module.len()).map(|index| module.instruction(index));
        instructions
            .take_while(|instruction| !matches!(instruction.opcode, Op::FunctionEnd | Op::Function))
    }

    pub(crate) fn parameters(
        &self,
        function: u32,
    ) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        self.body(function)
            .take_while(|instruction| instruction.opcode != Op::Label)
            .filter(|instruction| instruction.opcode == Op::FunctionParameter)
    }

    /// The variables that the entry point and the functions that it calls name.
    pub(crate) fn variables(&self) -> Vec<Instruction<'a>> {
        let instructions = self
            .functions
            .iter()
            .flat_map(|function| self.body(*function));
        let operands = instructions.flat_map(|it| self.module.operands(it).map_while(|it| it.ok()));
        let mut seen = BTreeSet::new();
        operands
            .filter_map(|operand| self.module.definition(operand.id()?))
            .filter(|named| matches!(named.opcode, Op::Variable | Op::UntypedVariableKHR))
            .filter(|variable| seen.insert(variable.index))
            .collect()
    }

    /// The value of an integer constant, unless an operation computes it.
    pub(crate) fn constant(&self, id: u32) -> Option<u32> {
        let constant = self
            .module
            .definition(id)
            .filter(|constant| matches!(constant.opcode, Op::Constant | Op::SpecConstant))?;
        match self.given(id) {
            Some(given) => Some(
                given
                    .bytes
                    .iter()
                    .take(4)
                    .rev()
                    .fold(0, |value, byte| value << 8 | u32::from(*byte)),
            ),
            None => constant.operands.first().copied(),
        }
    }

    /// The size of a group: the module's where that is known, else the one that is given.
    pub(crate) fn group_size(&self, given: Option<[u32; 3]>) -> Result<Option<[u32; 3]>> {
        match (self.declared_group_size(), given) {
            (Some(declared), Some(given)) if declared != given => {
                Err(DeviceError::InvalidJob(format!(
                    "the pipeline's GroupSize is {given:?}, and the module declares {declared:?}"
                )))
            }
            (declared, given) => Ok(declared.or(given)),
        }
    }

    fn declared_group_size(&self) -> Option<[u32; 3]> {
        let constants = |ids: &[u32]| {
            ids.iter()
                .map(|id| self.constant(*id))
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        };
        match self.module.group_size(self.function)? {
            GroupSize::Literals(sizes) => sizes.try_into().ok(),
            GroupSize::Scalars(ids) => constants(ids),
            GroupSize::Vector(id) => {
                let vector = self.module.definition(id)?;
                let is_composite = [Op::ConstantComposite, Op::SpecConstantComposite];
                constants(
                    is_composite
                        .contains(&vector.opcode)
                        .then_some(vector.operands)?,
                )
            }
        }
    }
}

fn decorations(module: &Module) -> HashMap<(u32, Decoration), u32> {
    const READ: [Decoration; 5] = [
        Decoration::Binding,
        Decoration::DescriptorSet,
        Decoration::BufferBlock,
        Decoration::SpecId,
        Decoration::InputAttachmentIndex,
    ];
    let mut decorations = HashMap::new();
    for instruction in module
        .instructions()
        .take_while(|instruction| instruction.opcode != Op::Function)
    {
        match (instruction.opcode, instruction.operands) {
            (Op::Decorate, &[id, decoration, ref operands @ ..])
                if READ.contains(&Decoration(decoration)) =>
            {
                decorations.insert(
                    (id, Decoration(decoration)),
                    operands.first().copied().unwrap_or(0),
                );
            }
            (Op::GroupDecorate, &[group, ref targets @ ..]) => {
                for decoration in READ {
                    if let Some(value) = decorations.get(&(group, decoration)).copied() {
                        decorations.extend(targets.iter().map(|id| ((*id, decoration), value)));
                    }
                }
            }
            _ => {}
        }
    }
    decorations
}
