//! Compiles the shader, to learn which directives it needs and which resources it has.

use std::collections::HashSet;
use std::sync::Arc;

use compilers::Compiled;
use evaluate::Backend;
use pipeline::device::Api;
use pipeline::job::Register;
use testfile::{Language, ShaderStage, ShortForm};

use crate::alpha::ThreeChannels;
use crate::draw::Draw;
use crate::resource::{Interface, Layout, Resource, Shape};
use crate::{Error, Shader, Workshop, companion, dxil_resources, spirv_resources};

/// The lines with which HLSL is tried, until it compiles.
const REQUIREMENTS: [&[&str]; 6] = [
    &[],
    &["Half"],
    &["SM_6_6"],
    &["Half", "SM_6_6"],
    &["SM_6_8"],
    &["Half", "SM_6_8"],
];
/// In SPIR-V, `t0` and `u0` are both binding 0 unless the classes are moved apart.
const SHIFTS: [&str; 2] = [
    "FLAGS({dxc,slang}-spirv): -fvk-t-shift 100 all -fvk-u-shift 200 all -fvk-s-shift 300 all",
    "UNSUPPORTED: clang-spirv",
];
/// So that one buffer serves both targets.
const DIRECTX_LAYOUT: &str = "FLAGS({dxc,slang}-spirv): -fvk-use-dx-layout";
/// No flag gives push constants the layout of the constant buffer that DXIL has for them.
const OTHER_LAYOUT: [&str; 2] = [
    "DXIL lays the push constants out in another way.",
    "UNSUPPORTED: DXIL",
];
/// clang names a kernel's arguments only if it is asked to.
const KEEP_NAMES: &str = "FLAGS(clang-opencl): -fno-discard-value-names";

const SETS_LIMIT: u32 = 1024;
const ARRAY_LIMIT: u32 = 1024;

pub(crate) struct Probed {
    pub(crate) interface: Interface,
    /// One for each API that the shader compiles for. Inputs and sizes are tried on these.
    pub(crate) backends: Vec<Backend>,
    pub(crate) draw: Option<Draw>,
    pub(crate) three_channels: ThreeChannels,
    /// The source, without comments.
    pub(crate) code: String,
}

/// The error is the compiler's complaint.
type Output = Result<Arc<Compiled>, String>;

fn compile(workshop: &Workshop<'_>, form: &ShortForm, backend: &Backend) -> Result<Output, Error> {
    let backend = Backend::new(backend.compiler.clone(), None, backend.variant, backend.api);
    workshop.run(form, &backend, |seen, _| {
        let failure = seen.outcome.failures.first().map(|it| it.message.clone());
        let complaint = || {
            format!(
                "{}: {}",
                backend.name,
                failure.or(seen.outcome.remark()).unwrap_or_default()
            )
        };
        seen.modules.first().cloned().ok_or_else(complaint)
    })
}

fn with_lines(form: &ShortForm, lines: impl IntoIterator<Item: ToString>) -> ShortForm {
    let mut form = form.clone();
    form.head.extend(lines.into_iter().map(|it| it.to_string()));
    form
}

pub(crate) fn probe(
    workshop: &mut Workshop<'_>,
    shader: &Shader,
    compilers: &[Backend],
) -> Result<Probed, Error> {
    let is_hlsl = [Language::HLSL, Language::SLANG].contains(&shader.language);
    // Any other language has the same bindings under each API.
    let apis = Api::ALL
        .into_iter()
        .filter(|it| is_hlsl || *it != Api::DirectX);
    let serving = |api| compilers.iter().filter(move |it| it.api == Some(api));
    if is_hlsl {
        require(
            workshop,
            &Vec::from_iter(apis.clone().filter_map(|api| serving(api).next())),
        )?;
    }
    let (code, mut complaint) = (shader.code(), None);
    let (mut interface, mut backends) = (None::<Interface>, Vec::new());
    for api in apis {
        for backend in serving(api) {
            let read = |module: &Compiled| match &module.spirv {
                Some(spirv) => spirv_resources::read(spirv.as_ref().ok()?, shader, &code),
                None => dxil_resources::read(&module.bytes, shader.stage(), &code),
            };
            let form = with_lines(&workshop.form, (api == Api::OpenCl).then_some(KEEP_NAMES));
            let module = match compile(workshop, &form, backend)? {
                Ok(module) if is_hlsl && api == Api::Vulkan => {
                    for_both_targets(workshop, backend, module, &read)?
                }
                Ok(module) => module,
                Err(why) => {
                    complaint.get_or_insert(shader.relocate(&why, workshop.name, form.head.len()));
                    continue;
                }
            };
            let own = read(&module)
                .ok_or(Error::Stage(format!("{} writes none for it", backend.name)))?;
            if interface
                .as_ref()
                .is_some_and(|it| it.pushes_other_layout_than(&own))
            {
                workshop.form.head.extend(OTHER_LAYOUT.map(String::from));
                break;
            }
            interface = Some(match interface {
                Some(first) => first.joined(own),
                None => own,
            });
            backends.push(backend.clone());
            break;
        }
    }
    let mut interface = interface.ok_or(Error::Refused(
        complaint.unwrap_or("none writes a module that can be executed".into()),
    ))?;
    if !is_hlsl && serving(Api::DirectX).next().is_some() {
        for places in interface.resources.iter_mut().map(|it| &mut it.places) {
            places.register = places
                .vulkan
                .map(|(space, index)| ('u', Register { space, index }));
        }
    }
    let is_past_limit = |it: &&Resource| {
        it.count > ARRAY_LIMIT || it.places.vulkan.is_some_and(|(set, _)| set >= SETS_LIMIT)
    };
    if let Some(Resource { name, .. }) = interface.resources.iter().find(is_past_limit) {
        return Err(Error::Form(format!(
            "`{name}` is past the limit of {SETS_LIMIT} descriptor sets, or of {ARRAY_LIMIT} descriptors in an array"
        )));
    }
    interface.tidy();
    let mut three_channels = ThreeChannels::in_source(&code);
    let draw = (shader.stage() != ShaderStage::Compute)
        .then(|| {
            Draw::new(
                shader.stage(),
                interface.signature.clone(),
                &interface.resources,
            )
        })
        .transpose()?;
    if let Some(draw) = &draw {
        interface.group_size = Some(draw.range());
        three_channels.names.extend(draw.padded());
    }
    if let Some(other) = draw.as_ref().and_then(Draw::companion) {
        let (form, language) = (&mut workshop.form, &shader.language);
        if *language != Language::GLSL {
            form.head
                .push(format!("ENTRY: {} {}", companion::ENTRY, other.stage));
        }
        form.sections
            .push((language.section(other.stage), other.source(language)));
    }
    Ok(Probed {
        draw,
        three_channels,
        interface,
        backends,
        code,
    })
}

/// Adds the first of [`REQUIREMENTS`] with which the most of `backends` compile.
fn require(workshop: &mut Workshop<'_>, backends: &[&Backend]) -> Result<(), Error> {
    let mut best = (0, workshop.form.clone());
    for names in REQUIREMENTS {
        let form = with_lines(
            &workshop.form,
            (!names.is_empty()).then(|| format!("REQUIRES: {}", names.join(", "))),
        );
        let outputs = backends
            .iter()
            .map(|it| compile(workshop, &form, it))
            .collect::<Result<Vec<_>, _>>()?;
        let count = outputs.iter().flatten().count();
        if count > best.0 {
            best = (count, form);
        }
        if count == backends.len() {
            break;
        }
    }
    workshop.form = best.1;
    Ok(())
}

/// Adds the flags with which HLSL's SPIR-V takes the buffers that its DXIL does, if it needs them.
fn for_both_targets(
    workshop: &mut Workshop<'_>,
    backend: &Backend,
    mut module: Arc<Compiled>,
    read: &dyn Fn(&Compiled) -> Option<Interface>,
) -> Result<Arc<Compiled>, Error> {
    let (mut seen, resources) = (HashSet::new(), read(&module).unwrap_or_default().resources);
    let has_clash = !resources.iter().all(|it| seen.insert(it.places.vulkan));
    for lines in [
        &SHIFTS[..if has_clash { SHIFTS.len() } else { 0 }],
        &[DIRECTX_LAYOUT],
    ] {
        let form = with_lines(&workshop.form, lines);
        if let Some(new) = compile(workshop, &form, backend)?
            .ok()
            .filter(|it| it.bytes != module.bytes)
        {
            (workshop.form, module) = (form, new);
        }
    }
    Ok(module)
}

impl Interface {
    /// The push constants, if DXIL has a constant buffer of this name for them.
    fn pushed_as(&self, name: &str) -> Option<&Layout> {
        let (own, layout) = self.push_constants.as_ref()?;
        (own == name || name == "$Globals").then_some(layout)
    }

    fn pushes_other_layout_than(&self, dxil: &Self) -> bool {
        dxil.resources
            .iter()
            .any(|it| match (self.pushed_as(&it.name), &it.shape) {
                (Some(pushed), Shape::Parameters(own)) => pushed.head_size != own.head_size,
                _ => false,
            })
    }

    /// Adds what another target has. This one's types stand, since SPIR-V comes first and says more.
    fn joined(mut self, other: Self) -> Self {
        let known = self.resources.len();
        let names = HashSet::<_>::from_iter(other.resources.iter().map(|it| it.name.clone()));
        for mut new in other.resources {
            // A module may lack names. `SHIFTS` moves a binding by hundreds.
            let is_in_its_place = |it: &Resource| {
                let places = it
                    .places
                    .vulkan
                    .zip(new.places.register)
                    .filter(|_| it.places.register.is_none());
                places.is_some_and(|((set, binding), (class, own))| {
                    let shift = 100 * "btus".find(class).unwrap_or(0) as u32;
                    set == own.space
                        && [Some(binding), binding.checked_sub(shift)].contains(&Some(own.index))
                })
            };
            let own = &mut self.resources[..known];
            let twin = own.iter().position(|it| it.name == new.name);
            let twin = twin.or_else(|| {
                own.iter()
                    .position(|it| !names.contains(&it.name) && is_in_its_place(it))
            });
            let twin = twin.map(|index| &mut own[index]);
            let Some(Resource {
                places,
                shape,
                is_raw,
                ..
            }) = twin
            else {
                if let (Some(layout), Shape::Parameters(own)) =
                    (self.pushed_as(&new.name), &mut new.shape)
                {
                    own.clone_from(layout);
                }
                self.resources.push(new);
                continue;
            };
            (places.register, places.counter) =
                (new.places.register, places.counter.or(new.places.counter));
            *is_raw = new.is_raw;
            match (shape, new.shape) {
                (Shape::Parameters(own), Shape::Parameters(its)) => {
                    own.head_size = own.head_size.max(its.head_size)
                }
                (Shape::Buffer(own), Shape::Buffer(its)) if own.stride > 0 => {
                    own.stride = its.stride
                }
                _ => {}
            }
        }
        Self {
            push_constants: self.push_constants.or(other.push_constants),
            group_size: self.group_size.or(other.group_size),
            signature: self.signature.joined(other.signature),
            reads_sizes: self.reads_sizes || other.reads_sizes,
            ..self
        }
    }

    /// Puts the resources in order, leaves one for each place, and gives each a name of its own.
    fn tidy(&mut self) {
        let order = |it: &Resource| {
            (
                it.places.argument,
                it.places.vulkan,
                it.places
                    .register
                    .map(|(class, it)| (it.space, it.index, class)),
            )
        };
        self.resources
            .sort_by_key(|it| (order(it), !it.is_writable));
        // GLSL may view one buffer as several types.
        self.resources.dedup_by_key(|it| order(it));
        let mut taken = HashSet::new();
        for (index, resource) in self.resources.iter_mut().enumerate() {
            let name = &mut resource.name;
            name.retain(|c| c.is_alphanumeric() || c == '_');
            while name.is_empty() || !taken.insert(name.clone()) {
                *name = format!(
                    "{}{index}",
                    if name.is_empty() {
                        "buffer"
                    } else {
                        name.as_str()
                    }
                );
            }
        }
    }
}
