//! The instance, and the physical device that the configuration selects. They last as long as the worker.

use std::collections::BTreeSet;
use std::ffi::{CStr, FromBytesUntilNulError};

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::shader::ShaderStage;

use super::features::Features;
use super::floats::FloatControls;
use super::graphics_pipeline::stage_flag;
use super::names::{self, Identity};
use super::validation;
use crate::config::{DeviceConfig, Offered};
use crate::protocol::Description;
use crate::reflect::Entry;

/// The newest version whose features `features.txt` has.
const NEWEST: u32 = vk::make_api_version(0, 1, 4, 0);

/// offload-test-suite's names for features.
const SUITE_FEATURES: [(&str, &str); 10] = [
    ("MeshShader", "meshShader"),
    ("Int16", "shaderInt16"),
    ("Half", "shaderFloat16"),
    ("Double", "shaderFloat64"),
    ("Int64", "shaderInt64"),
    ("Int8", "shaderInt8"),
    ("acceleration-structure", "rayQuery"),
    ("Int64GroupSharedAtomics", "shaderSharedInt64Atomics"),
    ("VulkanInt64BufferAtomics", "shaderBufferInt64Atomics"),
    ("Int64TypedResourceAtomics", "shaderImageInt64Atomics"),
];

/// Every feature that some Vulkan device can have, but for extensions and numbered families.
pub(crate) fn possible_features() -> impl Iterator<Item = &'static str> {
    let structures = super::features::TABLE
        .lines()
        .filter(|it| !it.starts_with('#'));
    (structures.flat_map(|line| line.split(' ').skip(3)))
        .chain(SUITE_FEATURES.map(|(name, _)| name))
        .chain(names::possible())
}

pub(super) struct Physical {
    /// Keeps the loader loaded.
    _entry: ash::Entry,
    pub instance: ash::Instance,
    pub handle: vk::PhysicalDevice,
    pub limits: vk::PhysicalDeviceLimits,
    pub largest_allocation: u64,
    pub subgroups: Subgroups,
    pub floats: FloatControls,
    pub features: Features,
    pub queue_family: u32,
    /// That of its version of Vulkan.
    pub minor: u32,
    is_cpu: bool,
    suite_names: Vec<String>,
    name: String,
    version: String,
}

pub(super) struct Subgroups {
    pub usual: u32,
    pub min: u32,
    pub max: u32,
    /// Whether a compute pipeline can ask for a size.
    pub is_selectable: bool,
    /// The most subgroups in a group, when it does.
    pub per_group: u32,
    stages: vk::ShaderStageFlags,
    has_quads_in_all_stages: bool,
}

impl Subgroups {
    /// VUID-RuntimeSpirv-None-06342 and 06343.
    pub(super) fn check_stage(&self, entry: &Entry) -> crate::Result<()> {
        let stage = entry.shader.stage;
        let lacks = |name: &&str| match name
            .strip_prefix("OpGroupNonUniform")
            .or(name.strip_prefix("OpSubgroup"))
        {
            Some(_) if !self.stages.contains(stage_flag(stage)) => true,
            Some(rest) => {
                rest.starts_with("Quad")
                    && stage != ShaderStage::Fragment
                    && !self.has_quads_in_all_stages
            }
            None => false,
        };
        let code = entry.functions.iter().flat_map(|it| entry.body(*it));
        match code.filter_map(|it| it.opcode.name()).find(lacks) {
            Some(name) => Err(DeviceError::Unsupported(format!(
                "the device lacks {name} in {stage} shaders"
            ))),
            None => Ok(()),
        }
    }
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn names(extensions: Vec<vk::ExtensionProperties>) -> BTreeSet<String> {
    extensions
        .iter()
        .map(|extension| text(extension.extension_name_as_c_str()))
        .collect()
}

impl Physical {
    pub(super) fn open(config: &DeviceConfig, validation_layers: bool) -> Result<Self, String> {
        // SAFETY: the user names this library as Vulkan's loader.
        let entry = unsafe { ash::Entry::load_from(config.loader()) };
        let entry = entry.map_err(|error| {
            format!(
                "cannot load Vulkan's loader {}: {error}",
                config.loader().display()
            )
        })?;
        let (instance, instance_extensions) = create_instance(&entry, validation_layers)?;
        // SAFETY: this only queries a live instance.
        let handles = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        let all = handles.into_iter().map(|handle| offered(&instance, handle));
        let Offered { name, handle, .. } = config.choose(all.collect())?;
        // SAFETY: these only query one of its devices.
        let (properties, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_queue_family_properties(handle),
                names(
                    instance
                        .enumerate_device_extension_properties(handle)
                        .unwrap_or_default(),
                ),
            )
        };
        let minor = vk::api_version_minor(properties.api_version.min(NEWEST));
        // Only a queue that has graphics can fill a depth image.
        let having = |flags| (families.iter()).position(|it| it.queue_flags.contains(flags));
        let compute = vk::QueueFlags::COMPUTE;
        let family = having(compute | vk::QueueFlags::GRAPHICS).or_else(|| having(compute));
        let Some(queue_family) = family.filter(|_| minor >= 1) else {
            return Err(format!("{name} needs Vulkan 1.1 and a compute queue"));
        };

        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut control = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut sizes = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut subgroup)
            .push_next(&mut sizes);
        if minor >= 3 || extensions.contains("VK_EXT_subgroup_size_control") {
            all = all.push_next(&mut control);
        }
        if minor >= 2 || extensions.contains("VK_KHR_shader_float_controls") {
            all = all.push_next(&mut floats);
        }
        if minor >= 2 || extensions.contains("VK_KHR_driver_properties") {
            all = all.push_next(&mut driver);
        }
        // SAFETY: the device knows each structure in the chain.
        unsafe { instance.get_physical_device_properties2(handle, &mut all) };

        let can_draw = families[queue_family]
            .queue_flags
            .contains(vk::QueueFlags::GRAPHICS);
        let given = property_names(&subgroup, &floats)
            .chain(can_draw.then(|| super::draw::QUEUE.to_owned()))
            .chain(instance_extensions)
            .collect();
        let or_usual = |size| {
            if size == 0 {
                subgroup.subgroup_size
            } else {
                size
            }
        };
        let version = format!(
            "Vulkan 1.{}, {}",
            vk::api_version_minor(properties.api_version),
            text(driver.driver_info_as_c_str())
        );
        let identity = Identity {
            name: &name,
            vendor: properties.vendor_id,
            device: properties.device_id,
            driver: driver.driver_id,
        };
        Ok(Self {
            suite_names: identity.names(),
            minor,
            features: Features::query(&instance, handle, minor, extensions, given),
            subgroups: Subgroups {
                usual: subgroup.subgroup_size,
                min: or_usual(control.min_subgroup_size),
                max: or_usual(control.max_subgroup_size),
                is_selectable: control
                    .required_subgroup_size_stages
                    .contains(vk::ShaderStageFlags::COMPUTE),
                per_group: control.max_compute_workgroup_subgroups,
                stages: subgroup.supported_stages,
                has_quads_in_all_stages: subgroup.quad_operations_in_all_stages == vk::TRUE,
            },
            floats: FloatControls::of(&floats),
            is_cpu: properties.device_type == vk::PhysicalDeviceType::CPU,
            limits: properties.limits,
            largest_allocation: sizes.max_memory_allocation_size,
            queue_family: queue_family as u32,
            version: version.trim_end_matches([',', ' ']).to_owned(),
            _entry: entry,
            instance,
            handle,
            name,
        })
    }

    pub(super) fn describe(&self) -> Description {
        let mut features: BTreeSet<String> = self.features.names().map(str::to_owned).collect();
        let suite = SUITE_FEATURES
            .iter()
            .filter(|(_, feature)| self.features.has(feature))
            .map(|(name, _)| *name);
        features.extend(suite.chain(["Vulkan"]).map(str::to_owned));
        features.extend(self.suite_names.iter().cloned());
        // Vulkan has no shader models, so offload-test-suite gives it them all.
        features.extend((0..=9).map(|minor| format!("SM_6_{minor}")));
        // Such a driver generates other code there, with other faults.
        if self.is_cpu && has_avx512() {
            features.insert("AVX512".to_owned());
        }
        let Subgroups {
            usual, min, max, ..
        } = self.subgroups;
        let subgroup_size = (min == max).then_some(usual);
        features.extend(subgroup_size.map(|size| format!("WaveSize_{size}")));
        Description {
            subgroup_size,
            device: self.name.clone(),
            version: self.version.clone(),
            features: features.into_iter().collect(),
        }
    }
}

fn offered(instance: &ash::Instance, handle: vk::PhysicalDevice) -> Offered<vk::PhysicalDevice> {
    // SAFETY: this only queries one of the instance's devices.
    let properties = unsafe { instance.get_physical_device_properties(handle) };
    let uuid = (properties.api_version >= vk::API_VERSION_1_1).then(|| {
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        // SAFETY: a device of this version knows the structure.
        unsafe { instance.get_physical_device_properties2(handle, &mut all) };
        ids.device_uuid
    });
    let name = text(properties.device_name_as_c_str());
    Offered { name, uuid, handle }
}

fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Also returns the names of the extensions that an instance can have.
fn create_instance(
    entry: &ash::Entry,
    validation_layers: bool,
) -> Result<(ash::Instance, BTreeSet<String>), String> {
    // SAFETY: this only queries the loader.
    let offered =
        names(unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default());
    let application = vk::ApplicationInfo::default()
        .application_name(c"crosslit")
        .api_version(NEWEST);
    let (mut layers, mut extensions, mut flags) =
        (Vec::new(), Vec::new(), vk::InstanceCreateFlags::empty());
    if offered.contains("VK_KHR_portability_enumeration") {
        extensions.push(ash::khr::portability_enumeration::NAME.as_ptr());
        flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
    }
    if validation_layers {
        layers.push(validation::LAYER.as_ptr());
        extensions.push(ash::ext::debug_utils::NAME.as_ptr());
        extensions.push(ash::ext::validation_features::NAME.as_ptr());
    }
    let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
    let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
    let mut info = vk::InstanceCreateInfo::default()
        .flags(flags)
        .application_info(&application)
        .enabled_layer_names(&layers)
        .enabled_extension_names(&extensions);
    if validation_layers {
        info = info.push_next(&mut checks);
    }
    // SAFETY: the names are static strings.
    let instance = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
        vk::Result::ERROR_LAYER_NOT_PRESENT => {
            "the loader cannot load Vulkan's validation layer; install it, or set VK_ADD_LAYER_PATH"
                .to_owned()
        }
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
            "the loader found no driver that it can load; check VK_DRIVER_FILES".to_owned()
        }
        other => format!("vkCreateInstance failed with VK_{other:?}"),
    })?;
    if validation_layers {
        validation::listen(entry, &instance)
            .map_err(|error| format!("cannot listen to the validation layer: {error}"))?;
    }
    Ok((instance, offered))
}

/// The properties that hold, as vk.xml names them.
fn property_names(
    subgroup: &vk::PhysicalDeviceSubgroupProperties,
    floats: &vk::PhysicalDeviceFloatControlsProperties,
) -> impl Iterator<Item = String> + use<> {
    const OPERATIONS: [&str; 10] = [
        "BASIC_BIT",
        "VOTE_BIT",
        "ARITHMETIC_BIT",
        "BALLOT_BIT",
        "SHUFFLE_BIT",
        "SHUFFLE_RELATIVE_BIT",
        "CLUSTERED_BIT",
        "QUAD_BIT",
        "PARTITIONED_BIT_NV",
        "ROTATE_BIT",
    ];
    let operations = subgroup.supported_operations.as_raw();
    let operations = (0..)
        .zip(OPERATIONS)
        .filter(move |(bit, _)| operations >> bit & 1 != 0);
    let modes = [
        (
            "SignedZeroInfNanPreserve",
            [
                floats.shader_signed_zero_inf_nan_preserve_float16,
                floats.shader_signed_zero_inf_nan_preserve_float32,
                floats.shader_signed_zero_inf_nan_preserve_float64,
            ],
        ),
        (
            "DenormPreserve",
            [
                floats.shader_denorm_preserve_float16,
                floats.shader_denorm_preserve_float32,
                floats.shader_denorm_preserve_float64,
            ],
        ),
        (
            "DenormFlushToZero",
            [
                floats.shader_denorm_flush_to_zero_float16,
                floats.shader_denorm_flush_to_zero_float32,
                floats.shader_denorm_flush_to_zero_float64,
            ],
        ),
        (
            "RoundingModeRTE",
            [
                floats.shader_rounding_mode_rte_float16,
                floats.shader_rounding_mode_rte_float32,
                floats.shader_rounding_mode_rte_float64,
            ],
        ),
        (
            "RoundingModeRTZ",
            [
                floats.shader_rounding_mode_rtz_float16,
                floats.shader_rounding_mode_rtz_float32,
                floats.shader_rounding_mode_rtz_float64,
            ],
        ),
    ];
    let modes = modes.into_iter().flat_map(|(mode, widths)| {
        let held = [16, 32, 64]
            .into_iter()
            .zip(widths)
            .filter(|(_, holds)| *holds == vk::TRUE);
        held.map(move |(width, _)| format!("shader{mode}Float{width}"))
    });
    operations
        .map(|(_, name)| format!("VK_SUBGROUP_FEATURE_{name}"))
        .chain(modes)
}
