//! What a job's shaders use and its steps do not bind.

use std::collections::{BTreeSet, HashMap};

use pipeline::job::{Arguments, Binding, BindingKind, Job, Step};

use crate::{Interface, Place, Resource};

/// One line for each resource, with its place as a pipeline would write it. A shader that has a
/// root signature, or that cannot be read, gives none.
pub fn unbound(job: &Job) -> Vec<String> {
    let (mut lines, mut interfaces) = (BTreeSet::new(), HashMap::new());
    let shaders = job.steps.iter().filter_map(Step::shading);
    for (shader, arguments) in
        shaders.flat_map(|(all, arguments)| all.iter().map(move |it| (it, arguments)))
    {
        let interface = interfaces
            .entry((shader.module, &shader.entry, shader.stage))
            .or_insert_with(|| Interface::of(job.modules.get(shader.module.0)?, shader).ok());
        let plain = interface.iter().filter(|it| it.root_parameters.is_none());
        let resources = plain.flat_map(|it| &it.resources);
        let missing = resources.filter(|it| it.is_used && !it.is_bound(arguments));
        lines.extend(missing.map(|it| (it.place.order(), it.line())));
    }
    lines.into_iter().map(|(_, line)| line).collect()
}

impl Place {
    fn order(&self) -> (u32, u32) {
        match *self {
            Self::Registers { first, .. } => (first.space, first.index),
            Self::Descriptor { set, binding } => (set, binding),
        }
    }
}

impl Resource {
    fn is_bound(&self, arguments: &Arguments) -> bool {
        let class = self.declared.kind.register_class();
        let serves = |binding: &Binding| match self.place {
            Place::Descriptor { set, binding: own } => {
                (binding.set, binding.vulkan_binding) == (set, Some(own))
            }
            Place::Registers { first, count } => binding.has_register(class, first, count),
        };
        arguments.bindings.iter().any(serves)
    }

    fn line(&self) -> String {
        let name = self
            .name
            .iter()
            .map(|it| format!("{}, ", pipeline::quote(it)));
        let place = match self.place {
            Place::Descriptor { set, binding } => {
                format!("in set {set}, `VulkanBinding: {{ Binding: {binding} }}`")
            }
            Place::Registers { first, .. } => format!(
                "at {}{index}, `DirectXBinding: {{ Register: {index}, Space: {} }}`",
                self.declared.kind.register_class(),
                first.space,
                index = first.index,
            ),
        };
        format!(
            "{}{} {place}",
            String::from_iter(name),
            described(self.declared.kind)
        )
    }
}

fn described(kind: BindingKind) -> &'static str {
    match kind {
        BindingKind::ConstantBuffer => "a constant buffer",
        BindingKind::StructuredBuffer(_) | BindingKind::ByteAddressBuffer(_) => "a buffer",
        BindingKind::TexelBuffer(_) => "a texel buffer",
        BindingKind::Image(_) => "a texture",
        BindingKind::Sampler => "a sampler",
        BindingKind::CombinedImageSampler => "a texture with its sampler",
        BindingKind::AccelerationStructure => "an acceleration structure",
    }
}
