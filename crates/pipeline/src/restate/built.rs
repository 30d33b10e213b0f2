//! The YAML of a pipeline that had another format, such as an Amber script's.

use super::{blank, values};
use crate::job::{Binding, Dispatch, ResourceId, Step};
use crate::parse::format_name;
use crate::scalar::{Class, Scalar};
use crate::{Pipeline, Yaml};

struct Writer<'a>(&'a Pipeline);

pub(super) fn document(pipeline: &Pipeline) -> Result<Yaml, String> {
    let (writer, mut steps, mut reads) = (Writer(pipeline), Vec::new(), 0..);
    for step in &pipeline.steps {
        let (key, fields) = match step {
            Step::Dispatch(dispatch) => ("Dispatch", writer.dispatch(dispatch)?),
            Step::Copy {
                from,
                to,
                offset: 0,
            } => (
                "Copy",
                Yaml::map([("From", writer.name(*from)), ("To", writer.name(*to))]),
            ),
            Step::Copy { .. } => return Err("it copies to the middle of a buffer".into()),
            Step::Draw(_) | Step::Clear(_) => return Err("it draws".into()),
            Step::Read(id) => {
                let read = reads.next();
                if !pipeline
                    .expectations
                    .iter()
                    .any(|it| it.actual.read == read)
                {
                    continue;
                }
                let count = pipeline.resources[id.0].bytes.len() / writer.format(*id)?.1.size;
                (
                    "Check",
                    Yaml::map([("Name", writer.name(*id)), ("Expect", blank(count))]),
                )
            }
        };
        steps.push(Yaml::map([(key, fields)]));
    }
    let buffers = (0..pipeline.resources.len()).map(|index| writer.buffer(ResourceId(index)));
    let buffers = Yaml::List(buffers.collect::<Result<_, _>>()?);
    Ok(Yaml::map([
        ("Buffers", buffers),
        ("Steps", Yaml::List(steps)),
    ]))
}

impl Writer<'_> {
    /// Two resources may have one name.
    fn name(&self, id: ResourceId) -> Yaml {
        let (all, own) = (&self.0.resources, &self.0.resources[id.0].name);
        match all[..id.0].iter().any(|it| it.name == *own) {
            true => Yaml::scalar(format!("{own}_{}", id.0)),
            false => Yaml::scalar(own),
        }
    }

    /// That of its texels, or else that in which it is compared; and its channels.
    fn format(&self, id: ResourceId) -> Result<(&'static str, Scalar, u32), String> {
        let resource = &self.0.resources[id.0];
        let compared = self
            .0
            .expectations
            .iter()
            .find(|it| it.actual.resource == id)
            .map(|it| it.scalar);
        let mut scalars = compared
            .into_iter()
            .chain([4, 1].map(|size| Scalar::new(Class::Unsigned, size)));
        let scalar = scalars.find(|it| resource.bytes.len().is_multiple_of(it.size));
        let known = format_name(scalar, resource.texel)
            .or_else(|| format_name(scalar, None).filter(|_| resource.image.is_none()));
        known.ok_or_else(|| format!("`{}` has a format that YAML has no name for", resource.name))
    }

    fn buffer(&self, id: ResourceId) -> Result<Yaml, String> {
        let (resource, (format, scalar, channels)) = (&self.0.resources[id.0], self.format(id)?);
        let mut buffer = Yaml::map([("Name", self.name(id)), ("Format", Yaml::scalar(format))]);
        if channels > 1 {
            buffer.set("Channels", Yaml::scalar(channels));
        }
        if let Some(image) = resource.image {
            let [width, height, depth] = image.extent;
            let keys = ["Width", "Height", "Depth", "Layers", "MipLevels", "Samples"];
            let sizes = [
                width,
                height,
                depth,
                image.layers,
                image.mip_levels,
                image.samples,
            ];
            buffer.set(
                "OutputProps",
                Yaml::map(keys.into_iter().zip(sizes.map(Yaml::scalar))),
            );
        }
        match &resource.bytes {
            bytes if resource.poisoned => buffer.set("Size", Yaml::scalar(bytes.len())),
            bytes if bytes.iter().all(|it| *it == 0) => {
                buffer.set("FillSize", Yaml::scalar(bytes.len()))
            }
            bytes => buffer.set("Data", values(scalar, bytes)),
        }
        Ok(buffer)
    }

    fn dispatch(&self, dispatch: &Dispatch) -> Result<Yaml, String> {
        let last_set = dispatch.arguments.bindings.iter().map(|it| it.set).max();
        let sets = last_set.into_iter().flat_map(|last| 0..=last).map(|set| {
            let own = dispatch
                .arguments
                .bindings
                .iter()
                .filter(|it| it.set == set)
                .map(|it| self.binding(it));
            Ok(Yaml::map([(
                "Resources",
                Yaml::List(own.collect::<Result<_, String>>()?),
            )]))
        });
        let constants = dispatch.shader.specialization.iter().map(|it| {
            let scalar = Scalar::new(Class::Unsigned, it.bytes.len());
            let fields = [
                it.id.to_string(),
                format!("UInt{}", 8 * scalar.size),
                scalar.load(&it.bytes).to_string(),
            ];
            Yaml::map(
                ["ConstantID", "Type", "Value"]
                    .into_iter()
                    .zip(fields.map(Yaml::Scalar)),
            )
        });
        let pushed = [
            ("Format", Yaml::scalar("UInt8")),
            ("Data", Yaml::scalars(&dispatch.arguments.push_constants)),
        ];
        let pushed = Yaml::List(vec![Yaml::map([(
            "Values",
            Yaml::List(vec![Yaml::map(pushed)]),
        )])]);
        let keys = [
            ("Entry", dispatch.shader.entry.as_ref().map(Yaml::scalar)),
            ("DispatchGroupCount", Some(Yaml::scalars(dispatch.groups))),
            ("GroupSize", dispatch.group_size.map(Yaml::scalars)),
            ("SubgroupSize", dispatch.subgroup_size.map(Yaml::scalar)),
            (
                "FullSubgroups",
                dispatch.full_subgroups.then(|| Yaml::scalar(true)),
            ),
            (
                "SpecializationConstants",
                Some(Yaml::List(constants.collect())).filter(|it| !it.items().is_empty()),
            ),
            (
                "PushConstants",
                Some(pushed).filter(|_| !dispatch.arguments.push_constants.is_empty()),
            ),
            (
                "DescriptorSets",
                Some(Yaml::List(sets.collect::<Result<_, String>>()?)),
            ),
        ];
        Ok(Yaml::map(
            keys.into_iter()
                .filter_map(|(key, value)| Some((key, value?))),
        ))
    }

    fn binding(&self, binding: &Binding) -> Result<Yaml, String> {
        let [descriptor] = &binding.elements[..] else {
            return Err("it binds several buffers as one array".into());
        };
        let (Some(resource), None) = (descriptor.resource, descriptor.sampler) else {
            return Err("it has a sampler".into());
        };
        let range = descriptor.range.as_ref();
        let keys = [
            ("Name", Some(self.name(resource))),
            (
                "VulkanBinding",
                (binding.vulkan_binding).map(|it| Yaml::map([("Binding", Yaml::scalar(it))])),
            ),
            ("KernelArgument", binding.kernel_argument.map(Yaml::scalar)),
            ("Offset", range.map(|it| Yaml::scalar(it.start))),
            ("Range", range.map(|it| Yaml::scalar(it.end - it.start))),
            (
                "BaseMipLevel",
                Some(descriptor.base_level)
                    .filter(|it| *it > 0)
                    .map(Yaml::scalar),
            ),
        ];
        Ok(Yaml::map(
            keys.into_iter()
                .filter_map(|(key, value)| Some((key, value?))),
        ))
    }
}
