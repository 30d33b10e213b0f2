//! Puts a job in offloader's terms, or says what in it has none. The limits here are those of
//! offloader's source at commit 0703aa82.

use std::collections::HashMap;

use dxil::{ResourceClass, RootParameter};
use interface::{Declared, Interface, access};
use pipeline::device::{Api, Options};
use pipeline::draw::{Clear, Draw, Geometry};
use pipeline::finding::FindingKind;
use pipeline::job::{
    Access, Arguments, Binding, BindingKind, Descriptor, Dispatch, Job, Module, Register,
    ResourceId, RootArgument, Step, SubgroupChoice,
};
use pipeline::resource::{Resource, Sampler};
use pipeline::scalar::Scalar;
use pipeline::shader::Shader;

use crate::formats::{View, as_double, numbers_of, sampler, view};
use crate::{Result, unsupported};

/// Printed as text, this much still fits in what is captured of a program's output.
const BUFFER_BYTES: usize = 32 << 20;
const SETS: u32 = 64;

pub(crate) struct Description<'a> {
    pub(crate) api: Api,
    pub(crate) stages: Vec<Stage<'a>>,
    pub(crate) arguments: &'a Arguments,
    pub(crate) launch: Launch<'a>,
    /// Each is named by its index, and so is each sampler.
    pub(crate) buffers: Vec<Buffer<'a>>,
    pub(crate) samplers: Vec<(Name, Sampler)>,
    pub(crate) sets: Vec<Vec<Bound<'a>>>,
    pub(crate) roots: Vec<Root>,
    job: &'a Job,
}

pub(crate) struct Stage<'a> {
    pub(crate) shader: &'a Shader,
    pub(crate) module: &'a Module,
    pub(crate) entry: String,
}

pub(crate) enum Launch<'a> {
    Dispatch([u32; 3]),
    Draw {
        geometry: &'a Geometry,
        target: Name,
        vertex_buffer: Option<Name>,
        /// The type and the channels of each attribute.
        formats: Vec<(Scalar, u8)>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Name {
    Buffer(usize),
    Sampler(usize),
}

/// What one binding holds. offloader gives each binding memory of its own.
pub(crate) struct Buffer<'a> {
    pub(crate) elements: Vec<(ResourceId, &'a Resource)>,
    pub(crate) counters: Vec<ResourceId>,
    pub(crate) scalar: Scalar,
    pub(crate) view: View,
    pub(crate) is_written: bool,
}

pub(crate) struct Bound<'a> {
    pub(crate) name: Name,
    pub(crate) kind: BindingKind,
    pub(crate) binding: &'a Binding,
    /// Where Vulkan has its counters.
    pub(crate) counter_binding: Option<u32>,
}

pub(crate) enum Root {
    Constants(Name),
    Table,
    Descriptor(Name, BindingKind),
}

impl<'a> Description<'a> {
    pub(crate) fn of(job: &'a Job, api: Api, options: &Options) -> Result<Self> {
        let (mut work, mut clears) = (Vec::new(), Vec::new());
        for step in &job.steps {
            match step {
                Step::Read(_) => {}
                Step::Clear(clear) if work.is_empty() => clears.push(clear),
                _ => work.push(step),
            }
        }
        let (shaders, arguments) = match (&work[..], &clears[..]) {
            ([Step::Dispatch(it)], []) => (std::slice::from_ref(&it.shader), &it.arguments),
            ([Step::Draw(it)], _) => (&it.shaders[..], &it.arguments),
            _ => return unsupported("more than one step"),
        };
        let (mut stages, mut joined) = (Vec::new(), None::<Interface>);
        for shader in shaders {
            let module = &job.modules[shader.module.0];
            let own = Interface::of(module, shader)?;
            let entry = own.entry.clone();
            stages.push(Stage {
                shader,
                module,
                entry,
            });
            match &mut joined {
                Some(joined) => joined.absorb(own),
                None => joined = Some(own),
            }
        }
        let Some(interface) = joined else {
            return unsupported("a draw with no shader");
        };
        if job.resources.iter().any(|it| it.scene.is_some()) {
            return unsupported("an acceleration structure that has been built");
        } else if let Some(feature) = job.features.first() {
            return unsupported(format_args!("that `{feature}` is to be enabled"));
        } else if api == Api::Vulkan
            && options
                .allow
                .iter()
                .any(|it| it.kind == FindingKind::OutOfBounds)
        {
            return unsupported("that accesses out of bounds are to be harmless");
        }
        let mut own = Self {
            api,
            stages,
            arguments,
            launch: Launch::Dispatch([1; 3]),
            buffers: Vec::new(),
            samplers: Vec::new(),
            sets: Vec::new(),
            roots: Vec::new(),
            job,
        };
        match api {
            Api::OpenCl => own.add_arguments()?,
            Api::Vulkan => own.add_bindings(&interface)?,
            Api::DirectX => {
                own.add_bindings(&interface)?;
                own.add_roots(&interface)?;
                own.check_heaps(&interface)?;
            }
        }
        match work[0] {
            Step::Draw(draw) => own.add_draw(draw, &clears)?,
            Step::Dispatch(dispatch) => own.add_dispatch(dispatch, &interface)?,
            Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => {}
        }
        own.check_memory()?;
        Ok(own)
    }

    fn add_dispatch(&mut self, dispatch: &Dispatch, interface: &Interface) -> Result<()> {
        if dispatch.subgroup_size.is_some()
            || dispatch.subgroup_choice != SubgroupChoice::Default
            || dispatch.full_subgroups
        {
            return unsupported("a size of subgroups");
        } else if dispatch.group_size.is_some() && dispatch.group_size != interface.group_size {
            return unsupported("a size of groups");
        } else if dispatch.indirect.is_some() || dispatch.range != Default::default() {
            return unsupported("an indirect dispatch, or a kernel's range");
        }
        self.launch = Launch::Dispatch(dispatch.groups);
        Ok(())
    }

    fn add_draw(&mut self, draw: &'a Draw, clears: &[&Clear]) -> Result<()> {
        let target = crate::draw::target(self.job, draw, clears, self.api)?;
        if self.api == Api::Vulkan && !self.arguments.push_constants.is_empty() {
            return unsupported("push constants that several stages share");
        }
        let attributes = draw.vertices().map_or(&[][..], |it| &it.attributes);
        let formats = attributes.iter().map(|it| {
            numbers_of(it.format).map_or_else(|| unsupported("the format of an attribute"), Ok)
        });
        let mut add = |id, kind| self.add_buffer(&[whole(id)], Declared::of(kind));
        let bytes = BindingKind::ByteAddressBuffer(Access::ReadOnly);
        self.launch = Launch::Draw {
            geometry: &draw.geometry,
            target: add(target, BindingKind::Image(Access::ReadWrite))?,
            vertex_buffer: (attributes.first().map(|it| add(it.resource, bytes))).transpose()?,
            formats: formats.collect::<Result<_>>()?,
        };
        Ok(())
    }

    /// The YAML has no key for a kernel's arguments, so they are the buffers, in order.
    fn add_arguments(&mut self) -> Result<()> {
        let mut bindings = Vec::from_iter(&self.arguments.bindings);
        bindings.sort_by_key(|it| it.kernel_argument);
        for (binding, position) in bindings.into_iter().zip(0..) {
            let ([only], true) = (
                &binding.elements[..],
                binding.kernel_argument == Some(position),
            ) else {
                return unsupported("arguments that are not one buffer each, in order");
            };
            if only
                .resource
                .is_none_or(|id| self.job.resources[id.0].image.is_some())
            {
                return unsupported("a kernel's images and samplers");
            }
            self.add_buffer(
                &binding.elements,
                Declared::of(BindingKind::ByteAddressBuffer(Access::ReadWrite)),
            )?;
        }
        Ok(())
    }

    fn add_bindings(&mut self, interface: &Interface) -> Result<()> {
        let bindings = &self.arguments.bindings;
        let counts = |counters: &Binding, counted: &Binding| {
            let first = |of: fn(&Descriptor) -> Option<ResourceId>, it: &Binding| {
                it.elements.first().and_then(of)
            };
            first(|it| it.counter, counted)
                .is_some_and(|id| first(|it| it.resource, counters) == Some(id))
        };
        // Vulkan's binding of a buffer's counters follows the buffer's own.
        for (index, binding) in bindings.iter().enumerate() {
            if index > 0 && counts(binding, &bindings[index - 1]) {
                continue;
            } else if binding.set >= SETS {
                return unsupported(format_args!("set {}", binding.set));
            }
            let counters = bindings.get(index + 1).filter(|next| counts(next, binding));
            for declared in self.kinds(binding, interface)? {
                let name = match declared.kind {
                    BindingKind::Sampler => Name::Sampler(self.samplers.len()),
                    _ => self.add_buffer(&binding.elements, declared)?,
                };
                if matches!(
                    declared.kind,
                    BindingKind::Sampler | BindingKind::CombinedImageSampler
                ) {
                    self.samplers.push((name, sampler(&binding.elements)?));
                }
                let set = binding.set as usize;
                self.sets
                    .resize_with(self.sets.len().max(set + 1), Vec::new);
                self.sets[set].push(Bound {
                    name,
                    kind: declared.kind,
                    binding,
                    counter_binding: counters.and_then(|it| it.vulkan_binding),
                });
            }
        }
        Ok(())
    }

    /// How a binding is to be made. One that has no kind, and that the module lacks, is left out.
    fn kinds(&self, binding: &Binding, interface: &Interface) -> Result<Vec<Declared>> {
        use BindingKind::{CombinedImageSampler, Image, Sampler};
        let has_sampler = binding.elements.iter().any(|it| it.sampler.is_some());
        let has_resource = binding.elements.iter().any(|it| it.resource.is_some());
        let mut declared = Vec::from_iter(interface.at(binding));
        declared.retain(|it| {
            if it.kind == Sampler {
                has_sampler
            } else {
                has_resource
            }
        });
        let find = |kind| (declared.iter().copied()).find(|it| it.kind == kind);
        let as_given = |kind| find(kind).unwrap_or(Declared::of(kind));
        let image = Image(Access::ReadOnly);
        let combined = |it: Declared| Declared {
            kind: CombinedImageSampler,
            ..it
        };
        Ok(match (binding.kind, self.api) {
            (Some(CombinedImageSampler), Api::DirectX) => vec![as_given(image), as_given(Sampler)],
            (Some(kind), Api::DirectX) => vec![as_given(kind)],
            (None, Api::DirectX)
                if interface.indexes_a_heap || interface.root_parameters.is_some() =>
            {
                return unsupported(
                    "a binding with no `Kind`, for a module with a root signature or a heap",
                );
            }
            (None, Api::DirectX) => declared,
            // On Vulkan the shader decides the type of a descriptor.
            _ => match (find(CombinedImageSampler), find(image), find(Sampler)) {
                (Some(it), ..) | (_, Some(it), Some(_)) => vec![combined(it)],
                _ => declared.into_iter().take(1).collect(),
            },
        })
    }

    fn add_buffer(&mut self, descriptors: &[Descriptor], declared: Declared) -> Result<Name> {
        let job = self.job;
        let whole = |it: &Descriptor| {
            let resource = &job.resources[it.resource?.0];
            let is_whole =
                (it.range.as_ref()).is_none_or(|it| *it == (0..resource.bytes.len() as u64));
            (is_whole && it.base_level == 0).then_some((it.resource?, resource))
        };
        let elements = Option::<Vec<_>>::from_iter(descriptors.iter().map(whole));
        let Some(elements) = elements.filter(|it| !it.is_empty()) else {
            return unsupported("a binding of a part of a resource");
        };
        let first = elements[0].1;
        let shape = |it: &Resource| (it.bytes.len(), it.stride, it.texel, it.image);
        if first.bytes.is_empty() || elements.iter().any(|(_, it)| shape(it) != shape(first)) {
            return unsupported(format_args!(
                "{}, which is empty or unlike the rest of its array",
                first.name
            ));
        }
        let is_written = Binding {
            kind: Some(declared.kind),
            ..Binding::default()
        }
        .is_writable();
        let (scalar, view) = view(first, declared, is_written)?;
        let is_exact = |bytes: &[u8]| {
            !scalar.real(scalar.load(bytes)).is_nan()
                || scalar.load(bytes) << 33 == 0x7fc0_0000 << 33
        };
        if scalar.float().is_some()
            && !(elements.iter()).all(|(_, it)| it.bytes.chunks_exact(scalar.size).all(is_exact))
        {
            return unsupported(format_args!("the payload of a NaN in {}", first.name));
        }
        self.buffers.push(Buffer {
            counters: descriptors.iter().filter_map(|it| it.counter).collect(),
            elements,
            scalar,
            view,
            is_written,
        });
        Ok(Name::Buffer(self.buffers.len() - 1))
    }

    fn add_roots(&mut self, interface: &Interface) -> Result<()> {
        let parameters = interface.root_parameters.as_deref().unwrap_or_default();
        for (index, argument) in self.arguments.root_arguments.iter().enumerate() {
            let root = match (argument, parameters.get(index)) {
                (RootArgument::Table, _) => Root::Table,
                (&RootArgument::Constants(id), _) => Root::Constants(
                    self.add_buffer(&[whole(id)], Declared::of(BindingKind::ConstantBuffer))?,
                ),
                (
                    RootArgument::Descriptor(descriptor),
                    Some(&RootParameter::Descriptor {
                        class,
                        register,
                        space,
                    }),
                ) => {
                    let place = Binding {
                        register: Some(Register {
                            space,
                            index: register,
                        }),
                        ..Binding::default()
                    };
                    let structured = BindingKind::StructuredBuffer(access(class));
                    let declared = match class {
                        ResourceClass::ConstantBuffer => Declared::of(BindingKind::ConstantBuffer),
                        _ => (interface.at(&place).find(|it| it.kind == structured))
                            .unwrap_or(Declared::of(BindingKind::ByteAddressBuffer(access(class)))),
                    };
                    Root::Descriptor(
                        self.add_buffer(std::slice::from_ref(descriptor), declared)?,
                        declared.kind,
                    )
                }
                (RootArgument::Descriptor(_), _) => {
                    return unsupported("a root descriptor that the module's root signature lacks");
                }
            };
            self.roots.push(root);
        }
        let tables = self
            .roots
            .iter()
            .filter(|it| matches!(it, Root::Table))
            .count();
        if !self.roots.is_empty() && (self.sets.len() > tables || !self.samplers.is_empty()) {
            return unsupported(
                "root parameters beside samplers, or beside a set that is no table of theirs",
            );
        }
        self.sets.resize_with(self.sets.len().max(tables), Vec::new);
        Ok(())
    }

    /// offloader takes a register or a place in a heap, and never both. Descriptors with registers
    /// fill the heaps from the start.
    fn check_heaps(&self, interface: &Interface) -> Result<()> {
        let (mut next, mut has_own_places) = ([0; 2], false);
        for Bound { kind, binding, .. } in self.sets.iter().flatten() {
            let next = &mut next[usize::from(*kind == BindingKind::Sampler)];
            if binding.register.is_none() && binding.elements.len() > 1 {
                return unsupported("an array in a heap");
            } else if binding.register.is_none() {
                has_own_places = true;
                continue;
            } else if interface.indexes_a_heap && binding.heap_index.is_some_and(|it| it != *next) {
                return unsupported("both a register and a place in a heap");
            }
            *next += binding.elements.len() as u32;
        }
        if interface.indexes_a_heap && !has_own_places && interface.root_parameters.is_none() {
            return unsupported(
                "that a heap is indexed, unless some binding has only a `HeapIndex`",
            );
        }
        Ok(())
    }

    fn check_memory(&self) -> Result<()> {
        let (mut uses, mut bytes) = (HashMap::new(), 0);
        for buffer in &self.buffers {
            for (id, resource) in &buffer.elements {
                if uses
                    .insert(*id, buffer.is_written)
                    .is_some_and(|was| was || buffer.is_written)
                {
                    return unsupported(format_args!(
                        "that two bindings share {}, which is written",
                        resource.name
                    ));
                }
                bytes += resource.bytes.len();
            }
            let is_set = |id: &ResourceId| self.job.resources[id.0].bytes.iter().any(|it| *it != 0);
            if buffer.counters.iter().any(is_set) {
                return unsupported("a counter that does not start at 0");
            }
        }
        if bytes > BUFFER_BYTES {
            return unsupported(format_args!(
                "more than {} MiB of buffers",
                BUFFER_BYTES >> 20
            ));
        }
        let mut constants = (self.stages.iter())
            .flat_map(|it| &it.shader.specialization)
            .filter(|_| self.api != Api::DirectX);
        match constants
            .find(|it| !matches!(it.bytes.len(), 2 | 4) && as_double(&it.bytes).is_none())
        {
            Some(it) => unsupported(format_args!(
                "the value of specialization constant {}",
                it.id
            )),
            None => Ok(()),
        }
    }
}

fn whole(id: ResourceId) -> Descriptor {
    Descriptor {
        resource: Some(id),
        ..Descriptor::default()
    }
}
