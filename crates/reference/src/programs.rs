//! Lowers a module once for all the dispatches that can share its program, and binds each of them.
//!
//! Two dispatches share one if they differ only in their numbers of groups, the values of their
//! push constants, and which resources of the same size and format they bind.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use numerics::texel::TexelFormat;
use pipeline::device::{DeviceError, Shortcuts};
use pipeline::job::{Arguments, ResourceId, RootArgument};
use pipeline::resource::ImageShape;
use pipeline::shader::{Shader, ShaderStage};
use rays::Traversable;
use rustc_hash::FxHashMap;

use crate::ir::{Initial, Launch, Program, Storage};
use crate::lower::{self, Request, Source, Surroundings, volume};
use crate::optimize::{self, Effort};

/// The programs that are kept. A job seldom takes turns between more.
const MOST_KEPT: usize = 16;
/// The invocations of a dispatch from which [`Effort::Full`] pays.
const WORTH_OPTIMIZING: u64 = 128;

/// What one job has prepared for its dispatches.
#[derive(Default)]
pub(crate) struct Programs {
    /// Those that it has used last, from the newest on.
    kept: VecDeque<Lowered>,
    scenes: FxHashMap<ResourceId, Arc<Traversable>>,
}

struct Lowered {
    signature: Signature,
    /// The resources that it was lowered with, in the order of the signature.
    resources: Vec<ResourceId>,
    effort: Effort,
    program: Rc<Program>,
}

/// What lowering sees of a dispatch.
#[derive(PartialEq)]
struct Signature {
    shader: Shader,
    surroundings: Surroundings,
    /// Its resources are numbered as they first appear.
    arguments: Arguments,
    kinds: Vec<Option<ResourceKind>>,
}

/// The size, the format and the shape of a resource, and whether it is an acceleration structure.
type ResourceKind = (usize, Option<TexelFormat>, Option<ImageShape>, bool);

impl Programs {
    pub(crate) fn launch(
        &mut self,
        source: &Source,
        request: Request,
        number: u16,
    ) -> Result<(Rc<Program>, Launch), DeviceError> {
        let (signature, resources) = Signature::of(request);
        let serves = |kept: &Lowered| {
            kept.signature == signature
                && kept.effort >= effort(request, &kept.program)
                && kept.has_same_constants(request, &resources)
        };
        let kept = self.kept.iter().position(serves);
        let lowered = match kept.and_then(|index| self.kept.remove(index)) {
            Some(kept) => kept,
            None => Lowered::new(source, request, signature, resources.clone())
                .map_err(|error| error.explain(source))?,
        };
        let launch = lowered.bind(request, &resources, number);
        let program = Rc::clone(&lowered.program);
        self.kept.push_front(lowered);
        self.kept.truncate(MOST_KEPT);
        let mut launch = launch.map_err(|error| error.explain(source))?;
        self.add_scenes(request, &mut launch);
        Ok((program, launch))
    }

    fn add_scenes(&mut self, request: Request, launch: &mut Launch) {
        for (index, object) in launch.objects.iter().enumerate() {
            if let Storage::Resource { resource, .. } = object.storage
                && let Some(scene) = &request.job.resources[resource.0].scene
            {
                let built = self.scenes.entry(resource);
                let built = built.or_insert_with(|| Traversable::new(scene.clone()).into());
                launch.scenes.resize(index, None);
                launch.scenes.push(Some(built.clone()));
            }
        }
    }
}

fn effort(request: Request, program: &Program) -> Effort {
    let invocations = match request.shader.stage {
        ShaderStage::Compute => program.shape.group_invocations().into(),
        // The last group of a stage is seldom full.
        _ => WORTH_OPTIMIZING / 2,
    };
    match request.options.shortcuts {
        Shortcuts::None => Effort::None,
        Shortcuts::Auto
            if volume(request.groups).saturating_mul(invocations) < WORTH_OPTIMIZING =>
        {
            Effort::Basic
        }
        Shortcuts::Auto | Shortcuts::All | Shortcuts::Compare => Effort::Full,
    }
}

impl Signature {
    /// Also gives the resources, by their new numbers.
    fn of(request: Request) -> (Self, Vec<ResourceId>) {
        let mut arguments = request.arguments.clone();
        arguments.push_constants.fill(0);
        let (mut resources, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut renumber = |id: &mut ResourceId| {
            *id = *numbers.entry(*id).or_insert_with(|| {
                resources.push(*id);
                ResourceId(resources.len() - 1)
            });
        };
        let bindings = arguments.bindings.iter_mut();
        let mut descriptors = Vec::from_iter(bindings.flat_map(|binding| &mut binding.elements));
        for argument in &mut arguments.root_arguments {
            match argument {
                RootArgument::Constants(id) => renumber(id),
                RootArgument::Descriptor(descriptor) => descriptors.push(descriptor),
                RootArgument::Table => {}
            }
        }
        for descriptor in descriptors {
            let both = [&mut descriptor.resource, &mut descriptor.counter];
            both.into_iter().flatten().for_each(&mut renumber);
        }
        // A pointer names its resource by number, so these keep theirs in the signature.
        for mut id in arguments.addressed.iter().copied() {
            renumber(&mut id);
        }
        let kinds = resources.iter().map(|id| {
            let resource = request.job.resources.get(id.0)?;
            Some((
                resource.bytes.len(),
                resource.texel,
                resource.image,
                resource.scene.is_some(),
            ))
        });
        let signature = Self {
            shader: request.shader.clone(),
            surroundings: request.surroundings,
            arguments,
            kinds: kinds.collect(),
        };
        (signature, resources)
    }
}

impl Lowered {
    fn new(
        source: &Source,
        request: Request,
        signature: Signature,
        resources: Vec<ResourceId>,
    ) -> lower::Result<Self> {
        let program = source.lower(request)?;
        let effort = effort(request, &program);
        let program = optimize::finish(program, effort)?;
        if cfg!(debug_assertions) || request.options.shortcuts == Shortcuts::All {
            program.verify().map_err(lower::Error::internal)?;
        }
        Ok(Self {
            signature,
            resources,
            effort,
            program: Rc::new(program),
        })
    }

    fn has_same_constants(&self, request: Request, resources: &[ResourceId]) -> bool {
        let bytes = |id: &ResourceId| request.job.resources.get(id.0).map(|it| &it.bytes);
        let mut pairs = self.resources.iter().zip(resources);
        pairs.all(|(old, new)| !self.program.folded.contains(old) || bytes(old) == bytes(new))
    }

    fn bind(
        &self,
        request: Request,
        resources: &[ResourceId],
        number: u16,
    ) -> lower::Result<Launch> {
        let program = &self.program;
        let replacements = FxHashMap::from_iter(self.resources.iter().zip(resources));
        let mut objects = program.objects.clone();
        for object in &mut objects {
            if let Storage::Resource { resource, .. } = &mut object.storage {
                *resource = *replacements[&*resource];
                object
                    .name
                    .clone_from(&request.job.resources[resource.0].name);
            }
        }
        for id in &program.push_constants {
            let initial = Initial::from_bytes(&request.arguments.push_constants);
            objects[id.index()].storage = Storage::Global(initial);
        }
        Ok(Launch {
            number,
            groups: request.groups(&program.shape)?,
            objects,
            scenes: Vec::new(),
            uneven_size: request.uneven_size(&program.shape),
        })
    }
}
