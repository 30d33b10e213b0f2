//! The built-in WGSL compiler. This code runs in a worker.

use naga::back::{hlsl, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use pipeline::job::{Register, Specialization};
use serde::{Deserialize, Serialize};
use testfile::{Entry, ShaderStage};

use crate::worker::Answer;

/// The major version of the naga that is linked in.
pub(crate) const VERSION: &str = "31";

/// Where naga's HLSL reads `num_workgroups`, which HLSL lacks, from a constant buffer.
pub(crate) const GROUP_COUNT_REGISTER: Register = Register {
    space: u8::MAX as u32,
    index: 0,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Translation {
    pub(crate) bytes: Vec<u8>,
    /// naga may rename the entry point.
    pub(crate) entry: String,
    /// Whether it needs a buffer at [`GROUP_COUNT_REGISTER`].
    pub(crate) reads_group_count: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Task<'a> {
    pub(crate) file_name: &'a str,
    pub(crate) text: &'a str,
    pub(crate) entry: Entry,
    pub(crate) constants: Vec<Specialization>,
    pub(crate) output: Output,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Output {
    SpirV {
        version: (u8, u8),
    },
    Hlsl,
    /// HLSL whose samplers have registers, as every other resource has.
    BindableHlsl,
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
            Output::Hlsl | Output::BindableHlsl => self.hlsl(&module, &info),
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
            // WGSL defines an access out of bounds, so the module must not leave it to the device.
            bounds_check_policies: BoundsCheckPolicies {
                index: BoundsCheckPolicy::Restrict,
                buffer: BoundsCheckPolicy::Restrict,
                image_load: BoundsCheckPolicy::Restrict,
                binding_array: BoundsCheckPolicy::Unchecked,
            },
            // Or any use of `f16` needs a device feature that only inputs and outputs use.
            use_storage_input_output_16: false,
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
                space: GROUP_COUNT_REGISTER.space as u8,
                register: GROUP_COUNT_REGISTER.index,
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
        if let Output::BindableHlsl = self.output {
            text = text.lines().map(bind_sampler).collect();
            if text.contains("SamplerHeap[") {
                let why = "naga reaches an array of samplers through a heap that only wgpu fills";
                return Ok(Answer::Unable(why.into()));
            }
        }
        Ok(Answer::Translated(Translation {
            bytes: text.into_bytes(),
            entry: name.map_err(|error| error.to_string())?,
            reads_group_count,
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

/// naga reaches a sampler through a heap and a table of indices that only wgpu fills. This turns
/// such a declaration into one with the sampler's own register, and drops the heaps.
fn bind_sampler(line: &str) -> String {
    let rebound = || {
        let (declaration, value) = line.strip_prefix("static const ")?.split_once(" = naga")?;
        let (_, index) = value.split_once("SamplerHeap[nagaGroup")?;
        let (group, register) = index.split_once("SamplerIndexArray[")?;
        let register = register.strip_suffix("]];")?;
        Some(format!(
            "{declaration} : register(s{register}, space{group});\n"
        ))
    };
    let is_heap = line.starts_with("Sampler") && line.contains("SamplerHeap[2048]");
    match rebound() {
        Some(line) => line,
        None if is_heap => String::new(),
        None => format!("{line}\n"),
    }
}
