//! Features and extensions by name: which the device has, and which one job needs enabled.
//!
//! Every feature structure is a header and a run of booleans, so `features.txt` describes them and
//! no binding is needed for the newer ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;

use ash::vk;
use numerics::texel::Layout;
use pipeline::device::DeviceError;
use pipeline::draw::Topology;
use pipeline::job::{Job, Step, SubgroupChoice};
use pipeline::resource::{AddressMode, Sampler};
use spirv::Environment;
use spirv::capabilities::{Support, analyse};

use super::draw;
use crate::Result;
use crate::protocol::Bounds;

pub(super) const TABLE: &str = include_str!("features.txt");
/// A device that has this, as MoltenVK does, may lack things that all others have.
const PORTABILITY: &str = "VK_KHR_portability_subset";
/// More members than any structure has.
const MEMBERS: usize = 64;

/// What has to be enabled beside a feature or an extension, where the device has it.
const COMPANIONS: &[(&str, &str)] = &[
    ("VK_EXT_descriptor_indexing", "descriptorIndexing"),
    (
        "VK_KHR_sampler_mirror_clamp_to_edge",
        "samplerMirrorClampToEdge",
    ),
    ("VK_EXT_shader_atomic_float2", "VK_EXT_shader_atomic_float"),
    ("VK_KHR_spirv_1_4", "VK_KHR_shader_float_controls"),
    (
        "VK_KHR_shader_float_controls2",
        "VK_KHR_shader_float_controls",
    ),
    (
        "VK_KHR_shader_quad_control",
        "VK_KHR_shader_maximal_reconvergence",
    ),
    ("VK_KHR_cooperative_matrix", "vulkanMemoryModel"),
    (
        "VK_EXT_primitive_topology_list_restart",
        "primitiveTopologyListRestart",
    ),
    ("VK_EXT_mesh_shader", "VK_KHR_spirv_1_4"),
    ("VK_KHR_ray_query", "accelerationStructure"),
    ("VK_KHR_ray_tracing_pipeline", "accelerationStructure"),
    (
        "VK_KHR_acceleration_structure",
        "VK_KHR_deferred_host_operations",
    ),
    ("VK_KHR_acceleration_structure", "bufferDeviceAddress"),
    ("robustBufferAccess2", "robustBufferAccess"),
    ("variablePointers", "variablePointersStorageBuffer"),
    ("vulkanMemoryModelDeviceScope", "vulkanMemoryModel"),
    (
        "workgroupMemoryExplicitLayout",
        "workgroupMemoryExplicitLayoutScalarBlockLayout",
    ),
    (
        "samplerMirrorClampToEdge",
        "VK_KHR_sampler_mirror_clamp_to_edge",
    ),
];

/// A feature structure that the device knows.
struct Structure {
    ty: i32,
    /// The extension that it needs, unless it is in the device's core.
    extension: Option<&'static str>,
    members: Vec<&'static str>,
}

#[repr(C)]
struct RawStructure {
    ty: i32,
    next: *mut c_void,
    members: [vk::Bool32; MEMBERS],
}

pub(super) struct Features {
    pub minor_version: u32,
    extensions: BTreeSet<String>,
    /// What holds without being enabled: properties, and the instance's extensions.
    given: BTreeSet<String>,
    structures: Vec<Structure>,
    /// The structure and member of each feature that the device has.
    supported: BTreeMap<&'static str, (usize, usize)>,
}

/// What a logical device is made with.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Enabled {
    pub extensions: BTreeSet<String>,
    members: BTreeSet<(usize, usize)>,
}

/// A chain of feature structures that starts with a `VkPhysicalDeviceFeatures2`.
pub(super) struct Chain(Vec<RawStructure>);

impl Chain {
    fn new(types: impl Iterator<Item = i32>) -> Self {
        Self(
            types
                .map(|ty| RawStructure {
                    ty,
                    next: std::ptr::null_mut(),
                    members: [0; MEMBERS],
                })
                .collect(),
        )
    }

    /// Links the structures. The pointer is good until the chain is next used.
    pub(super) fn head(&mut self) -> *mut c_void {
        let first = self.0.as_mut_ptr();
        for index in 1..self.0.len() {
            // SAFETY: both indices are within the vector.
            unsafe { (*first.add(index - 1)).next = first.add(index).cast() };
        }
        first.cast()
    }
}

/// The line's structure, if a device of this version and with these extensions takes it.
fn structure(
    line: &'static str,
    minor_version: u32,
    extensions: &BTreeSet<String>,
) -> Option<Structure> {
    let mut fields = line.split(' ');
    let ty = fields.next()?.parse().ok()?;
    let core = fields
        .next()?
        .strip_prefix("1.")
        .and_then(|minor| minor.parse::<u32>().ok());
    let is_core = core.is_some_and(|minor| minor <= minor_version);
    let extension = match fields.next()? {
        "-" => is_core.then_some(None)?,
        // From 1.2 on, one structure for each version replaces those of the promoted extensions.
        _ if is_core => (minor_version < 2).then_some(None)?,
        names => Some(names.split(',').find(|name| extensions.contains(*name))?),
    };
    let ty = if ty == 0 {
        vk::StructureType::PHYSICAL_DEVICE_FEATURES_2.as_raw()
    } else {
        ty
    };
    Some(Structure {
        ty,
        extension,
        members: fields.collect(),
    })
}

impl Features {
    pub(super) fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        minor_version: u32,
        extensions: BTreeSet<String>,
        given: BTreeSet<String>,
    ) -> Self {
        let structures: Vec<_> = TABLE
            .lines()
            .filter_map(|line| structure(line, minor_version, &extensions))
            .collect();
        let mut chain = Chain::new(structures.iter().map(|structure| structure.ty));
        // SAFETY: each link has the header of the structure that its type names, and room for its members.
        unsafe { (instance.fp_v1_1().get_physical_device_features2)(device, chain.head().cast()) };
        let mut supported = BTreeMap::new();
        for (index, (structure, raw)) in structures.iter().zip(&chain.0).enumerate() {
            for (member, name) in structure
                .members
                .iter()
                .enumerate()
                .filter(|(member, _)| raw.members[*member] == vk::TRUE)
            {
                supported.entry(*name).or_insert((index, member));
            }
        }
        Self {
            minor_version,
            extensions,
            given,
            structures,
            supported,
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.supported.keys().copied().chain(
            self.extensions
                .iter()
                .chain(&self.given)
                .map(String::as_str),
        )
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.supported.contains_key(name)
            || self.extensions.contains(name)
            || self.given.contains(name)
    }

    pub(super) fn chain(&self, enabled: &Enabled) -> Chain {
        let used: BTreeSet<_> = enabled
            .members
            .iter()
            .map(|(structure, _)| *structure)
            .chain([0])
            .collect();
        let mut chain = Chain::new(used.iter().map(|index| self.structures[*index].ty));
        for (structure, member) in &enabled.members {
            chain.0[used.range(..structure).count()].members[*member] = vk::TRUE;
        }
        chain
    }

    /// Exactly what the job needs, or else the name of the first thing that the device lacks.
    pub(super) fn for_job(
        &self,
        job: &Job,
        modules: &[spirv::Module],
        bounds: Bounds,
    ) -> Result<Enabled> {
        let mut enabled = Enabled::default();
        let lacks = |what| DeviceError::Unsupported(format!("the device lacks {what}"));
        for name in job
            .features
            .iter()
            .map(String::as_str)
            .chain(needs_of_steps(job, self.extensions.contains(PORTABILITY)))
        {
            if !self.enable(name, &mut enabled) {
                return Err(lacks(name.escape_debug().to_string()));
            }
        }
        for module in modules {
            let report = analyse(module, Environment::VULKAN);
            let mut meets = |support: &Support| match support {
                Support::VulkanVersion(version) => u32::from(version.minor) <= self.minor_version,
                named => self.enable(&named.to_string(), &mut enabled),
            };
            let mut needs = report.device.iter();
            let Some(need) = needs.find(|need| !need.any_of.iter().any(&mut meets)) else {
                continue;
            };
            let is_unused = (report.unneeded.iter()).any(|unneeded| unneeded.name == need.reason);
            return Err(match (need.any_of.is_empty(), is_unused) {
                (true, _) => DeviceError::InvalidModule(need.to_string()),
                (_, true) => lacks(format!(
                    "{need}, which the module declares and does not use"
                )),
                _ => lacks(need.to_string()),
            });
        }
        let mut wanted = vec![PORTABILITY];
        if modules.iter().any(super::dispatch::needs_full_subgroups) {
            wanted.push("computeFullSubgroups");
        }
        if job.steps.iter().any(|step| matches!(step, Step::Draw(_))) {
            wanted.extend(draw::USUAL_FEATURES);
        }
        if bounds == Bounds::Robust {
            wanted.extend([
                "robustBufferAccess",
                "robustBufferAccess2",
                "robustImageAccess",
                "robustImageAccess2",
            ]);
        }
        for name in wanted {
            self.enable(name, &mut enabled);
        }
        Ok(enabled)
    }

    /// Returns whether the device has it.
    fn enable(&self, name: &str, enabled: &mut Enabled) -> bool {
        let mut companions: Vec<_> = COMPANIONS
            .iter()
            .filter(|(of, _)| *of == name)
            .map(|(_, companion)| *companion)
            .collect();
        let is_new = if let Some(&(structure, member)) = self.supported.get(name) {
            companions.extend(self.structures[structure].extension);
            enabled.members.insert((structure, member))
        } else if self.extensions.contains(name) {
            // An extension with a single feature does nothing without it.
            let own = self.structures.iter().filter(|structure| {
                structure.extension == Some(name) && structure.members.len() == 1
            });
            companions.extend(own.map(|structure| structure.members[0]));
            enabled.extensions.insert(name.to_owned())
        } else {
            return self.given.contains(name);
        };
        for companion in companions.into_iter().filter(|_| is_new) {
            self.enable(companion, enabled);
        }
        true
    }
}

/// The features that the steps need, whatever their modules are.
fn needs_of_steps(job: &Job, is_subset: bool) -> BTreeSet<&'static str> {
    let has_scenes = job.resources.iter().any(|it| it.scene.is_some());
    let mut needs = BTreeSet::from_iter(has_scenes.then_some("accelerationStructure"));
    for step in &job.steps {
        match step {
            Step::Dispatch(dispatch) => {
                let has_size = dispatch.subgroup_size.is_some()
                    || dispatch.subgroup_choice != SubgroupChoice::Default;
                needs.extend(has_size.then_some("subgroupSizeControl"));
                needs.extend(dispatch.full_subgroups.then_some("computeFullSubgroups"));
            }
            Step::Draw(it) => {
                needs.extend(draw::needs(it));
                let is_multisampled = it.targets.samples(&job.resources) > 1;
                needs.extend(is_multisampled.then_some("shaderStorageImageMultisample"));
                let is_fan = it
                    .vertices()
                    .is_some_and(|it| it.topology == Topology::TriangleFan);
                needs.extend((is_subset && is_fan).then_some("triangleFans"));
            }
            Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => {}
        }
        for descriptor in step.shading().iter().flat_map(|it| it.1.descriptors()) {
            if descriptor
                .sampler
                .is_some_and(|sampler| sampler.address.contains(&AddressMode::MirrorOnce))
            {
                needs.insert("samplerMirrorClampToEdge");
            }
            let resource = descriptor.resource.map(|id| &job.resources[id.0]);
            let image = resource.and_then(|resource| resource.image);
            let multisampled = image.filter(|image| image.samples > 1);
            needs.extend(multisampled.map(|_| "shaderStorageImageMultisample"));
            let sampler = |has: fn(Sampler) -> bool| descriptor.sampler.is_some_and(has);
            let beyond_subset = [
                (
                    "mutableComparisonSamplers",
                    sampler(|it| it.compare.is_some()),
                ),
                (
                    "samplerMipLodBias",
                    sampler(|it| it.normalized && it.lod_bias != 0.0),
                ),
                (
                    "multisampleArrayImage",
                    multisampled.is_some_and(|it| it.layers > 1),
                ),
                // Its samples are copied through a view of whole words.
                (
                    "imageViewFormatReinterpretation",
                    multisampled
                        .and(resource.and_then(|it| it.texel))
                        .is_some_and(|texel| {
                            !matches!(texel.layout, Layout::Rgba { bits: 32, .. })
                        }),
                ),
            ];
            let needed = beyond_subset
                .into_iter()
                .filter(|(_, is_needed)| is_subset && *is_needed);
            needs.extend(needed.map(|(name, _)| name));
        }
    }
    debug_assert!(
        (needs.iter()).all(|it| TABLE.contains(it) || *it == super::draw::QUEUE),
        "{needs:?}"
    );
    needs
}

#[cfg(test)]
mod tests {
    use pipeline::device::Api;
    use pipeline::job::{Module, Target};
    use pipeline::{Origin, Pipeline};

    use super::*;

    /// A device that has these extensions, and these features of theirs.
    fn device(extensions: &[&str], has: &[&str]) -> Features {
        let extensions = extensions.iter().map(|&name| name.to_owned()).collect();
        let structures = TABLE
            .lines()
            .filter_map(|line| structure(line, 2, &extensions));
        let structures = Vec::from_iter(structures);
        let mut supported = BTreeMap::new();
        for (index, structure) in structures.iter().enumerate() {
            let members = structure
                .members
                .iter()
                .zip(0..)
                .filter(|(name, _)| has.contains(name));
            supported.extend(members.map(|(name, member)| (*name, (index, member))));
        }
        Features {
            minor_version: 2,
            extensions,
            given: BTreeSet::new(),
            structures,
            supported,
        }
    }

    #[test]
    fn every_feature_that_a_capability_needs_can_be_asked_for() {
        let known = BTreeSet::from_iter(TABLE.lines().flat_map(|it| it.split(' ').skip(3)));
        let ways = include_str!("../../../spirv/src/capabilities/device/vulkan.tsv").lines();
        let features = ways.filter_map(|it| it.split_once("\tfeature\t")?.1.split('\t').next());
        let unknown = Vec::from_iter(features.filter(|it| !known.contains(it)));
        assert!(unknown.is_empty(), "{unknown:?}");
    }

    #[test]
    fn a_portability_subset_gets_only_what_it_has() {
        let yaml = "Buffers: []\nSamplers: [{ Name: s, MipLODBias: 1 }]";
        let pipeline = Pipeline::parse(
            yaml,
            Origin {
                file: "",
                first_line: 1,
            },
        )
        .unwrap();
        let module = Module {
            target: Target::SpirV,
            bytes: [].into(),
        };
        let job = pipeline.job(Api::Vulkan, vec![module]).unwrap();
        let enabled = |device: Features| device.for_job(&job, &[], Bounds::Guarded).ok();
        assert!(enabled(device(&[], &[])).is_some_and(|it| it == Enabled::default()));
        assert!(enabled(device(&[PORTABILITY], &[])).is_none());
        let enabled = enabled(device(&[PORTABILITY], &["samplerMipLodBias"])).unwrap();
        assert_eq!((enabled.extensions.len(), enabled.members.len()), (1, 1));
    }
}
