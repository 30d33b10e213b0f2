//! Variables, descriptors and kernel arguments.

use std::rc::Rc;

use pipeline::address::Address;
use pipeline::job::{Access, Binding, BindingKind, Descriptor, ModuleId, ResourceId, Step};
use pipeline::shader::ShaderStage;
use spirv::{BuiltIn, Decoration, Dim, Op, StorageClass};

use super::types::{ImageType, Kind, MatrixLayout, Type};
use super::{Lowering, Node, Parts, Value};
use crate::ir::{Action, Initial, Object, ObjectId, Objects, Register, Scalar, Site, Storage};
use crate::lower::bindings::View;
use crate::lower::recipe::Place;
use crate::lower::{Error, Result};

impl Lowering<'_> {
    pub(super) fn variable(&mut self, node: &Node) -> Result<Parts> {
        let (id, storage) = (node.result.unwrap_or(0), StorageClass(node.word(0)?));
        let (ty, initializer) = match node.opcode {
            Op::Variable => (self.pointee(&node.ty)?, node.operands.get(1)),
            _ => (
                node.operands
                    .get(1)
                    .map_or_else(|| Ok(Rc::clone(&self.void)), |&ty| self.type_by_id(ty))?,
                node.operands.get(2),
            ),
        };
        ty.check()?;
        match storage {
            _ if self.declared.stage == ShaderStage::Compute => {}
            StorageClass::Input => return self.input_variable(id, &ty),
            StorageClass::Output => return self.initialized_private(id, &ty, initializer),
            _ => {}
        }
        if let Some(builtin) = self.declared.decoration(id, None, Decoration::BuiltIn) {
            let (parts, width) = (self.builtin(BuiltIn(builtin))?, ty.width()?);
            let parts: Parts = parts
                .into_iter()
                .map(|part| self.b.resize(part, width))
                .collect();
            return self.private_variable(id, &ty, Some(&parts));
        }
        let name = self.declared.name(id);
        let object = match storage {
            StorageClass::Function | StorageClass::Private => {
                return self.initialized_private(id, &ty, initializer);
            }
            StorageClass::Workgroup if matches!(ty.kind, Kind::Struct { block: Some(_), .. }) => {
                self.shared_block(name, &ty)?
            }
            StorageClass::Workgroup => {
                let size = self.allocator.reserve(ty.size, 1)?;
                let initial = self.initial(&ty, initializer)?.unwrap_or_default();
                self.b.add_variable(name, Storage::Shared(initial), size)?
            }
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant
                if self.declared.is_kernel =>
            {
                let size = self.allocator.reserve(ty.size, 1)?;
                let initial = self
                    .initial(&ty, initializer)?
                    .unwrap_or_else(|| Initial::zeros(size));
                let object = self.b.add_variable(name, Storage::Global(initial), size)?;
                let lasts = storage == StorageClass::CrossWorkgroup;
                self.b.with_object(object, |object| object.lasts = lasts);
                object
            }
            StorageClass::PushConstant => {
                let bytes = &self.request.arguments.push_constants;
                let size = self.allocator.reserve(ty.size.max(bytes.len() as u64), 1)?;
                let storage = Storage::Global(Initial::default());
                let object = self.b.add_variable(name, storage, size)?;
                self.b.note_push_constants(object);
                object
            }
            StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::UniformConstant => {
                return self.descriptor_variable(id, storage, &ty);
            }
            other => {
                return Err(Error::unimplemented(format!(
                    "variables in the {other} storage class"
                )));
            }
        };
        Ok(vec![self.b.pointer_to(object)])
    }

    /// Defines the first objects, so that each has the handle of its resource's [`Address`].
    pub(super) fn define_addressed_buffers(&mut self) -> Result<()> {
        let addressed = &self.request.arguments.addressed;
        let Some(last) = addressed.last() else {
            return Ok(());
        };
        let sharing = self.address_sharing();
        for resource in (0..=last.0).map(ResourceId) {
            let mut object = Object {
                name: "a buffer whose address was not given".into(),
                ..Object::default()
            };
            if addressed.binary_search(&resource).is_ok() {
                let whole = Descriptor {
                    resource: Some(resource),
                    ..Descriptor::default()
                };
                object = self.request.object(&whole, View::Buffer, "an address")?;
                object.sharing = sharing.clone();
            }
            let handle = self.b.add_objects([object])?.first.handle();
            if u64::from(handle) << 32
                != (Address {
                    resource,
                    offset: 0,
                })
                .stand_in()
            {
                return Err(Error::internal("a buffer's handle is not its address"));
            }
        }
        Ok(())
    }

    /// Where a module's variables outlast this dispatch, defines them all before any other object.
    /// Each then has the same handle in every dispatch, so a pointer to one may last too.
    pub(super) fn define_program_variables(&mut self) -> Result<()> {
        let (module, request) = (self.module, self.request);
        let own = request.shader.module;
        let bytes = |module: ModuleId| &request.job.modules[module.0].bytes;
        let mut dispatches = request
            .job
            .steps
            .iter()
            .flat_map(Step::shaders)
            .filter(|other| other.module == own || bytes(other.module) == bytes(own));
        if !self.declared.is_kernel || dispatches.nth(1).is_none() {
            return Ok(());
        }
        let declared = self.declared;
        let of_class = |wanted: StorageClass| {
            let globals = module.instructions().take(declared.first_function);
            globals
                .filter(|global| matches!(global.opcode, Op::Variable | Op::UntypedVariableKHR))
                .filter(move |variable| variable.operands.first() == Some(&wanted.0))
                .filter_map(|variable| variable.result)
                .filter(|&id| declared.decoration(id, None, Decoration::BuiltIn).is_none())
        };
        if of_class(StorageClass::CrossWorkgroup).next().is_some() {
            for id in of_class(StorageClass::CrossWorkgroup)
                .chain(of_class(StorageClass::UniformConstant))
            {
                self.value_by_id(id)?;
            }
        }
        Ok(())
    }

    /// Blocks lie over each other, so one's initializer counts even if nothing names that block.
    fn zeroed_shared_bytes(&mut self) -> Result<u32> {
        let mut bytes = 0;
        let module = self.module;
        for variable in module.instructions().take(self.declared.first_function) {
            if let (Op::Variable, &[storage, _], Some(pointer)) =
                (variable.opcode, variable.operands, variable.result_type)
                && StorageClass(storage) == StorageClass::Workgroup
            {
                bytes = bytes.max(self.pointee(&*self.type_by_id(pointer)?)?.size);
            }
        }
        self.allocator.reserve(bytes, 1)
    }

    /// The first contents of a variable that has a constant initializer.
    fn initial(&mut self, ty: &Type, initializer: Option<&u32>) -> Result<Option<Initial>> {
        let Some(&initializer) = initializer else {
            return Ok(None);
        };
        let mut initial = Initial::zeros(ty.size as u32);
        if self
            .module
            .definition(initializer)
            .is_some_and(|definition| definition.opcode == Op::ConstantNull)
        {
            return Ok(Some(initial));
        }
        for (leaf, &part) in ty
            .leaves(MatrixLayout::default())?
            .into_iter()
            .zip(self.value_by_id(initializer)?.parts.iter())
        {
            let stored = self.to_stored(self.with_known_address(part), leaf);
            self.b
                .initialize(&mut initial, leaf.offset, stored)
                .ok_or_else(|| Error::unimplemented("an initializer that is not constant"))?;
        }
        Ok(Some(initial))
    }

    /// A constant pointer, as a number that can be folded.
    fn with_known_address(&self, part: Scalar) -> Scalar {
        let handle = self.b.sole_object(part.high).map(ObjectId::handle);
        handle.map_or(part, |handle| Scalar {
            high: self.b.word(handle).low,
            ..part
        })
    }

    fn initialized_private(
        &mut self,
        id: u32,
        ty: &Type,
        initializer: Option<&u32>,
    ) -> Result<Parts> {
        let holds_pointers = initializer.is_some()
            && ty
                .leaves(MatrixLayout::default())
                .is_ok_and(|leaves| leaves.iter().any(|leaf| leaf.width.0 == 64));
        match initializer {
            // These are stored like any value, so that a pointer among them is seen to escape.
            Some(&initializer)
                if holds_pointers
                    || ty.is_opaque()
                    || self
                        .module
                        .definition(initializer)
                        .is_none_or(|definition| {
                            definition.index > self.declared.first_function
                        }) =>
            {
                let parts = self.value_by_id(initializer)?.parts;
                self.private_variable(id, ty, Some(&parts))
            }
            _ => {
                let pointer = self.private_variable(id, ty, None)?;
                if let (Some(initial), Some(&object)) =
                    (self.initial(ty, initializer)?, self.locals.get(&id))
                {
                    self.b
                        .with_object(object, |object| object.storage = Storage::Private(initial));
                }
                Ok(pointer)
            }
        }
    }

    /// Starts the life of a variable that each invocation has, and returns a pointer to it.
    pub(super) fn private_variable(
        &mut self,
        id: u32,
        ty: &Type,
        contents: Option<&[Scalar]>,
    ) -> Result<Parts> {
        let object = match self.locals.get(&id) {
            Some(&object) => object,
            None => {
                let size = self
                    .allocator
                    .reserve(ty.size, self.shape.group_invocations())?;
                self.b.add_variable(
                    self.declared.name(id),
                    Storage::Private(Initial::default()),
                    size,
                )?
            }
        };
        self.locals.insert(id, object);
        self.b.emit(Action::Reset(object));
        let pointer = self.b.pointer_to(object);
        if let Some(parts) = contents {
            self.write(
                Place::aligned(pointer, ty.alignment),
                ty,
                MatrixLayout::default(),
                parts,
            )?;
        }
        Ok(vec![pointer])
    }

    fn shared_block(&mut self, name: String, ty: &Type) -> Result<ObjectId> {
        let size = self.allocator.reserve(ty.size, 1)?;
        let id = match self.shared_blocks {
            Some(id) => id,
            None => {
                let zeroed = self.zeroed_shared_bytes()?;
                let storage = Storage::Shared(Initial::zeros(zeroed));
                *self
                    .shared_blocks
                    .insert(self.b.add_variable(name, storage, zeroed)?)
            }
        };
        self.b
            .with_object(id, |object| object.size = object.size.max(size));
        Ok(id)
    }

    fn descriptor_variable(
        &mut self,
        id: u32,
        storage: StorageClass,
        ty: &Rc<Type>,
    ) -> Result<Parts> {
        let decoration = |wanted| self.declared.decoration(id, None, wanted);
        let (set, number, name) = (
            decoration(Decoration::DescriptorSet).unwrap_or(0),
            decoration(Decoration::Binding),
            self.declared.name(id),
        );
        let number = number.ok_or_else(|| Error::invalid(format!("`{name}` has no binding")))?;
        let binding = self
            .request
            .arguments
            .bindings
            .iter()
            .find(|binding| binding.set == set && binding.vulkan_binding == Some(number));
        let binding = binding.ok_or_else(|| Error::mismatch(format!("the shader uses `{name}` at set {set}, binding {number}, where the pipeline binds nothing")))?;
        let element = ty.innermost();
        let (view, wanted) = descriptor_kind(storage, element);
        if let Some(given) = binding.kind.filter(|&given| !fits(given, wanted)) {
            return Err(Error::mismatch(format!(
                "`{name}` at set {set}, binding {number} is a {}, but the pipeline binds a {}",
                vulkan_name(wanted),
                vulkan_name(given)
            )));
        }
        let sharing = self.variable_sharing(id, element);
        let format = match element.kind {
            Kind::Image(image) if image.is_storage => image.format,
            _ => None,
        };
        let objects = self.bind(binding, element, view, &name)?;
        for index in objects.indices() {
            self.b.with_object(ObjectId(index as u16), |object| {
                object.sharing = sharing.clone();
                object.checks_indices = object.texture.is_none();
                object.robust |= self.request.enables("robustBufferAccess");
                object.misdeclared = (object.texture.zip(format))
                    .is_some_and(|(texture, declared)| !texture.format.serves_as(declared));
            });
        }
        let first = self.b.choose(objects, Scalar::ZERO);
        self.descriptor_arrays.insert(first, objects);
        Ok(vec![Scalar::pair(Register::ZERO, first)])
    }

    fn bind(&self, binding: &Binding, ty: &Type, view: View, name: &str) -> Result<Objects> {
        let objects = binding.elements.iter().map(|descriptor| {
            let object = self.request.object(descriptor, view, name)?;
            if let Kind::Image(image) | Kind::SampledImage(image) = ty.kind {
                object.check_shape(image.dimension()?, image.multisampled)?;
            }
            Ok(object)
        });
        self.b.add_objects(objects.collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn kernel_arguments(&mut self) -> Result<Vec<Value>> {
        let body = self
            .declared
            .functions
            .get(&self.declared.entry)
            .cloned()
            .unwrap_or_default();
        let parameters = body
            .map(|index| self.module.instruction(index))
            .filter(|instruction| instruction.opcode == Op::FunctionParameter);
        let mut arguments = Vec::new();
        for (number, parameter) in (0..).zip(parameters.collect::<Vec<_>>()) {
            let site = Site(parameter.index as u32);
            let node = self.b.begin(site).and_then(|()| self.node(parameter))?;
            let parts = self
                .kernel_argument(number, &node)
                .map_err(|error| error.at(site))?;
            arguments.push(Value::new(node.ty, parts));
        }
        Ok(arguments)
    }

    fn kernel_argument(&mut self, number: u32, node: &Node) -> Result<Parts> {
        let name = format!("argument {number}");
        let binding = self.request.arguments.bindings.iter().find(|binding| {
            binding.kernel_argument == Some(number) && !binding.elements.is_empty()
        });
        let binding = binding
            .ok_or_else(|| Error::mismatch(format!("the pipeline gives the kernel no {name}")))?;
        let (b, request) = (self.b, self.request);
        let bytes = || {
            b.note_folded(binding.elements[0].resource);
            request
                .resource(binding.elements[0].resource, &name)
                .map(|resource| &resource.bytes[..])
        };
        let bound = |view| {
            let id = self.bind(binding, &node.ty, view, &name)?.first;
            let sharing = self.argument_sharing(node, binding);
            self.b.with_object(id, |object| object.sharing = sharing);
            Ok::<_, Error>(id)
        };
        Ok(vec![match node.ty.kind {
            Kind::Pointer {
                storage: StorageClass::Workgroup,
                ..
            } => {
                let size = self.allocator.reserve(bytes()?.len() as u64, 1)?;
                self.b.pointer_to(self.b.add_variable(
                    name.clone(),
                    Storage::Shared(Initial::default()),
                    size,
                )?)
            }
            // A structure that is passed by value. The kernel takes its own copy.
            Kind::Pointer {
                storage: StorageClass::Function,
                ..
            } => {
                let size = self
                    .allocator
                    .reserve(bytes()?.len() as u64, self.shape.group_invocations())?;
                let object = self.b.add_variable(
                    name.clone(),
                    Storage::Private(Initial::from_bytes(bytes()?)),
                    size,
                )?;
                self.b.emit(Action::Reset(object));
                self.b.pointer_to(object)
            }
            Kind::Pointer { .. } => self.b.pointer_to(bound(View::Buffer)?),
            Kind::Image(image) => self.b.handle(bound(image_view(image))?).word(),
            Kind::Sampler => self.b.handle(bound(View::Sampler)?).word(),
            _ => {
                let (bytes, leaves) = (bytes()?, node.ty.leaves(MatrixLayout::default())?);
                let least = leaves.last().map_or(0, |leaf| {
                    u64::from(leaf.offset) + u64::from(leaf.stored.bytes())
                });
                if !(least..=node.ty.size).contains(&(bytes.len() as u64)) {
                    return Err(Error::mismatch(format!(
                        "{name} has {} bytes, but the pipeline gives it {}",
                        node.ty.size,
                        bytes.len()
                    )));
                }
                return Ok(leaves
                    .into_iter()
                    .map(|leaf| {
                        self.constant_from_bytes(
                            bytes.get(leaf.offset as usize..).unwrap_or_default(),
                            leaf.width,
                        )
                    })
                    .collect());
            }
        }])
    }
}

fn image_view(image: ImageType) -> View {
    if image.dim == Dim::Buffer {
        View::TexelBuffer
    } else {
        View::Image
    }
}

fn descriptor_kind(storage: StorageClass, element: &Type) -> (View, BindingKind) {
    match element.kind {
        Kind::Sampler => (View::Sampler, BindingKind::Sampler),
        Kind::Scene => (View::Scene, BindingKind::AccelerationStructure),
        Kind::SampledImage(image) if image.dim != Dim::Buffer => {
            (View::SampledImage, BindingKind::CombinedImageSampler)
        }
        Kind::Image(image) | Kind::SampledImage(image) => {
            let access = if image.is_storage {
                Access::ReadWrite
            } else {
                Access::ReadOnly
            };
            (
                image_view(image),
                if image.dim == Dim::Buffer {
                    BindingKind::TexelBuffer(access)
                } else {
                    BindingKind::Image(access)
                },
            )
        }
        Kind::Struct {
            block: Some(Decoration::BufferBlock),
            ..
        } => (
            View::Buffer,
            BindingKind::StructuredBuffer(Access::ReadWrite),
        ),
        _ if storage == StorageClass::Uniform => (View::Buffer, BindingKind::ConstantBuffer),
        _ => (
            View::Buffer,
            BindingKind::StructuredBuffer(Access::ReadWrite),
        ),
    }
}

/// Vulkan lets a combined descriptor serve as either of its halves.
fn fits(given: BindingKind, wanted: BindingKind) -> bool {
    let is_half = matches!(
        wanted,
        BindingKind::Sampler | BindingKind::Image(Access::ReadOnly)
    );
    vulkan_name(given) == vulkan_name(wanted)
        || given == BindingKind::CombinedImageSampler && is_half
}

fn vulkan_name(kind: BindingKind) -> &'static str {
    match kind {
        BindingKind::ConstantBuffer => "uniform buffer",
        BindingKind::StructuredBuffer(_) | BindingKind::ByteAddressBuffer(_) => "storage buffer",
        BindingKind::TexelBuffer(Access::ReadOnly) => "uniform texel buffer",
        BindingKind::TexelBuffer(Access::ReadWrite) => "storage texel buffer",
        BindingKind::Image(Access::ReadOnly) => "sampled image",
        BindingKind::Image(Access::ReadWrite) => "storage image",
        BindingKind::Sampler => "sampler",
        BindingKind::CombinedImageSampler => "combined image sampler",
        BindingKind::AccelerationStructure => "acceleration structure",
    }
}
