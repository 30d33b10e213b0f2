//! The built-in WGSL compiler. This code runs in a worker.

use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use pipeline::job::Specialization;
use serde::{Deserialize, Serialize};
use testfile::{Entry, ShaderStage};

use crate::bindings::GROUP_COUNT;
use crate::worker::Answer;

/// The major version of the naga that is linked in.
pub(crate) const VERSION: &str = "31";

/// WGSL defines an access out of bounds, so the module must not leave it to the device.
const BOUNDS_CHECKS: BoundsCheckPolicies = BoundsCheckPolicies {
    index: BoundsCheckPolicy::Restrict,
    buffer: BoundsCheckPolicy::Restrict,
    image_load: BoundsCheckPolicy::Restrict,
    binding_array: BoundsCheckPolicy::Unchecked,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Translation {
    pub(crate) bytes: Vec<u8>,
    /// naga may rename the entry point.
    pub(crate) entry: String,
    /// Whether it needs a buffer at [`GROUP_COUNT`].
    pub(crate) reads_group_count: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Task<'a> {
    pub(crate) file_name: &'a str,
    pub(crate) text: &'a str,
    pub(crate) entry: Entry,
    pub(crate) constants: Vec<Specialization>,
    /// Whether SPIR-V is to have an `OpLine` for each statement.
    pub(crate) writes_lines: bool,
    /// Whether SPIR-V is to leave an access out of bounds to the device.
    pub(crate) omits_bounds_checks: bool,
    pub(crate) output: Output,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Output {
    SpirV { version: (u8, u8) },
    Hlsl,
    Msl,
}

impl Task<'_> {
    pub(crate) fn run(&self) -> Answer {
        self.translate().unwrap_or_else(Answer::Refused)
    }

    fn translate(&self) -> Result<Answer, String> {
        let (text, path) = (self.text, self.file_name);
        let module = naga::front::wgsl::parse_str(text)
            .map_err(|error| error.emit_to_string_with_path(text, path))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| error.emit_to_string_with_path(text, path))?;
        let (name, stage) = (self.entry.name.as_str(), self.stage()?);
        if !(module.entry_points.iter()).any(|entry| entry.name == name && entry.stage == stage) {
            return Err(format!(
                "{path}:1: there is no {} entry point `{name}`; name one with `ENTRY: NAME STAGE`",
                self.entry.stage.name()
            ));
        }
        let values = match self.overrides(&module) {
            Ok(values) => values,
            Err(why) => return Ok(Answer::Unable(why)),
        };
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, Some((stage, name)), &values)
                .map_err(|error| error.to_string())?;
        match self.output {
            Output::SpirV { version } => self.spirv(&module, &info, version),
            Output::Hlsl => self.hlsl(&module, &info),
            Output::Msl => self.msl(&module, &info),
        }
    }

    /// The value of each override that the pipeline sets. As in Vulkan, a constant that the source
    /// lacks has no effect.
    fn overrides(&self, module: &naga::Module) -> Result<naga::back::PipelineConstants, String> {
        let mut values = naga::back::PipelineConstants::default();
        for (_, declared) in module.overrides.iter() {
            let is_its = |it: &&Specialization| Some(it.id) == declared.id.map(u32::from);
            let scalar = module.types[declared.ty].inner.scalar();
            if let (Some(given), Some(scalar)) = (self.constants.iter().find(is_its), scalar) {
                let value = override_value(scalar, &given.bytes).ok_or_else(|| {
                    format!(
                        "the override with @id({}) cannot hold the pipeline's constant; give that \
                         the override's type, and a finite value",
                        given.id
                    )
                })?;
                values.insert(given.id.to_string(), value);
            }
        }
        Ok(values)
    }

    fn stage(&self) -> Result<naga::ShaderStage, String> {
        match self.entry.stage {
            ShaderStage::Compute => Ok(naga::ShaderStage::Compute),
            ShaderStage::Vertex => Ok(naga::ShaderStage::Vertex),
            ShaderStage::Fragment => Ok(naga::ShaderStage::Fragment),
            ShaderStage::Mesh => Ok(naga::ShaderStage::Mesh),
            ShaderStage::Task => Ok(naga::ShaderStage::Task),
            other => Err(format!("WGSL has no {} stage", other.name())),
        }
    }

    fn spirv(
        &self,
        module: &naga::Module,
        info: &ModuleInfo,
        version: (u8, u8),
    ) -> Result<Answer, String> {
        let options = spv::Options {
            lang_version: version,
            // The default flags depend on how naga was built.
            flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
            bounds_check_policies: match self.omits_bounds_checks {
                true => BoundsCheckPolicies::default(),
                false => BOUNDS_CHECKS,
            },
            // Or any use of `f16` needs a device feature that only inputs and outputs use.
            use_storage_input_output_16: false,
            debug_info: self.writes_lines.then_some(spv::DebugInfo {
                source_code: self.text,
                file_name: self.file_name,
                language: spv::SourceLanguage::WGSL,
            }),
            ..spv::Options::default()
        };
        let entry = spv::PipelineOptions {
            shader_stage: self.stage()?,
            entry_point: self.entry.name.clone(),
        };
        let words = spv::write_vec(module, info, &options, Some(&entry));
        let words = words.map_err(|error| error.to_string())?;
        Ok(Answer::Translated(Translation {
            bytes: words.into_iter().flat_map(u32::to_le_bytes).collect(),
            entry: entry.entry_point,
            reads_group_count: false,
        }))
    }

    fn hlsl(&self, module: &naga::Module, info: &ModuleInfo) -> Result<Answer, String> {
        let reads_group_count = self.reads_group_count(module);
        let options = hlsl::Options {
            special_constants_binding: reads_group_count.then(|| hlsl::BindTarget {
                space: GROUP_COUNT.space as u8,
                register: GROUP_COUNT.index,
                ..hlsl::BindTarget::default()
            }),
            shader_model: hlsl::ShaderModel::V6_6,
            immediates_target: Some(hlsl::BindTarget::default()),
            ..hlsl::Options::default()
        };
        let entry = hlsl::PipelineOptions {
            entry_point: Some((self.stage()?, self.entry.name.clone())),
            ..hlsl::PipelineOptions::default()
        };
        let mut text = String::new();
        let reflection = hlsl::Writer::new(&mut text, &options, &entry).write(module, info, None);
        let names = reflection.map_err(|e| e.to_string())?.entry_point_names;
        let name = names
            .into_iter()
            .next()
            .ok_or("naga wrote no entry point")?;
        Ok(Answer::Translated(Translation {
            bytes: text.into_bytes(),
            entry: name.map_err(|error| error.to_string())?,
            reads_group_count,
        }))
    }

    fn msl(&self, module: &naga::Module, info: &ModuleInfo) -> Result<Answer, String> {
        let name = self.entry.name.clone();
        let Some(slots) = metal_slots(module) else {
            return Ok(Answer::Unable(
                "naga numbers Metal's resources only up to 255".into(),
            ));
        };
        let options = msl::Options {
            lang_version: (3, 1),
            per_entry_point_map: [(name.clone(), slots)].into(),
            fake_missing_bindings: false,
            bounds_check_policies: BOUNDS_CHECKS,
            ..msl::Options::default()
        };
        let entry = msl::PipelineOptions {
            entry_point: Some((self.stage()?, name)),
            ..msl::PipelineOptions::default()
        };
        let (text, written) =
            msl::write_string(module, info, &options, &entry).map_err(|error| error.to_string())?;
        let name = written.entry_point_names.into_iter().next();
        let name = name.ok_or("naga wrote no entry point")?;
        Ok(Answer::Translated(Translation {
            bytes: text.into_bytes(),
            entry: name.map_err(|error| error.to_string())?,
            reads_group_count: false,
        }))
    }

    fn reads_group_count(&self, module: &naga::Module) -> bool {
        let wanted = Some(naga::Binding::BuiltIn(naga::BuiltIn::NumWorkGroups));
        let own = (module.entry_points.iter()).filter(|entry| entry.name == self.entry.name);
        let mut arguments = own.flat_map(|entry| &entry.function.arguments);
        arguments.any(|argument| match &module.types[argument.ty].inner {
            naga::TypeInner::Struct { members, .. } => {
                members.iter().any(|it| it.binding == wanted)
            }
            _ => argument.binding == wanted,
        })
    }
}

/// Binding *n* of group 0 is Metal's buffer, texture or sampler *n*. Each later group follows the
/// one before it, and naga's own two buffers come last.
fn metal_slots(module: &naga::Module) -> Option<msl::EntryPointResources> {
    let variables = module.global_variables.iter();
    let mut bound = Vec::from_iter(variables.filter_map(|(_, it)| Some((it.binding?, it))));
    bound.sort_by_key(|(place, _)| *place);
    let mut slots = msl::EntryPointResources::default();
    let (mut group, mut first, mut next) = (0, 0_u8, 0);
    for (place, variable) in bound {
        if place.group != group {
            (group, first) = (place.group, next);
        }
        let slot = first.checked_add(place.binding.try_into().ok()?)?;
        next = slot.checked_add(1)?;
        let target = slots.resources.entry(place).or_default();
        (target.buffer, target.texture) = (Some(slot), Some(slot));
        target.sampler = Some(msl::BindSamplerTarget::Resource(slot));
        target.mutable |= matches!(
            variable.space,
            naga::AddressSpace::Storage { access } if access.contains(naga::StorageAccess::STORE)
        );
    }
    (slots.sizes_buffer, slots.immediates_buffer) = (Some(next), Some(next.checked_add(1)?));
    Some(slots)
}

/// naga takes the value of an override of any type as a float64.
fn override_value(scalar: naga::Scalar, bytes: &[u8]) -> Option<f64> {
    use naga::ScalarKind::{Bool, Float, Sint, Uint};
    let mut padded = [0; 8];
    padded.get_mut(..bytes.len())?.copy_from_slice(bytes);
    let bits = u64::from_le_bytes(padded);
    let value = match (scalar.kind, bytes.len()) {
        (Bool, _) => f64::from(bits != 0),
        (_, size) if size != usize::from(scalar.width) => return None,
        (Uint, _) => Some(bits as f64).filter(|&value| value as u64 == bits)?,
        (Sint, size) => {
            let signed = (bits << (64 - 8 * size)) as i64 >> (64 - 8 * size);
            Some(signed as f64).filter(|&value| value as i64 == signed)?
        }
        (Float, 2) => half::f16::from_bits(bits as u16).into(),
        (Float, 4) => f32::from_bits(bits as u32).into(),
        (Float, _) => f64::from_bits(bits),
        _ => return None,
    };
    value.is_finite().then_some(value)
}
