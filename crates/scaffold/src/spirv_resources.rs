//! The resources of a SPIR-V shader, and the arguments of a kernel.

use std::sync::LazyLock;

use pipeline::scalar::{Class, Scalar};
use regex::Regex;
use spirv::{
    AccessQualifier, Decoration, Dim, ExecutionModel, GroupSize, ImageType, Instruction, Kind,
    Module, Op, StorageClass,
};
use testfile::ShaderStage;

use crate::resource::{FLOAT, Image, Interface, OPEN_ARRAY, Places, Resource, Shape, Texel, WORD};
use crate::shader::{Shader, pattern};
use crate::signature::Signature;
use crate::spirv_types::Types;

/// What DXC calls the counter of a buffer, before the buffer's name; and what Slang does, after it.
const COUNTER_AFFIXES: (&str, &str) = ("counter.var.", "_counter");

/// `code` is the source, for what the module does not say. `None` if it has no shader of that stage.
pub(crate) fn read(module: &Module, shader: &Shader, code: &str) -> Option<Interface> {
    let is_wanted =
        |model: ExecutionModel| ShaderStage::of_execution_model(model.0) == Some(shader.stage());
    let name = shader.entry.as_ref().map(|it| &it.name);
    // A compiler may rename the one entry point that it was asked for.
    let entry = (module.entry_points().filter(|it| is_wanted(it.model)))
        .min_by_key(|it| Some(&it.name) != name)?;
    let reader = Reader {
        types: Types::of(module),
        code,
    };
    let asks_size = |it: Instruction<'_>| {
        matches!(
            it.opcode,
            Op::ArrayLength | Op::ImageQuerySize | Op::ImageQuerySizeLod
        )
    };
    let mut interface = Interface {
        group_size: reader.group_size(entry.function),
        reads_sizes: module.instructions().any(asks_size),
        signature: Signature::of_spirv(&reader.types, &entry),
        ..Interface::default()
    };
    for variable in module.instructions().filter(|it| it.opcode == Op::Variable) {
        if variable.operands[0] == StorageClass::PushConstant.0 {
            let block = reader.types.pointee(variable)?;
            interface.push_constants =
                Some((reader.name(variable, block), reader.types.layout(block)));
        }
        interface.resources.extend(reader.descriptor(variable));
    }
    let parameters = module
        .instructions()
        .skip(module.definition(entry.function)?.index + 1);
    let parameters = parameters
        .filter(|it| it.opcode != Op::Line)
        .take_while(|it| it.opcode == Op::FunctionParameter);
    interface.resources.extend(
        parameters
            .zip(0..)
            .filter_map(|(it, index)| reader.argument(it, index)),
    );
    join_counters(&mut interface.resources);
    Some(interface)
}

fn join_counters(resources: &mut Vec<Resource>) {
    for index in (0..resources.len()).rev() {
        let (counter, (prefix, suffix)) = (resources[index].clone(), COUNTER_AFFIXES);
        let name = counter.name.strip_prefix(prefix).or(counter
            .name
            .strip_suffix(suffix)
            .filter(|_| !counter.is_sized_by_test()));
        if let Some(owner) = resources
            .iter_mut()
            .find(|it| Some(it.name.as_str()) == name)
        {
            owner.places.counter = Some(counter.places.vulkan.map(|(_, binding)| binding));
            resources.remove(index);
        }
    }
}

struct Reader<'a> {
    types: Types<'a>,
    code: &'a str,
}

impl<'a> Reader<'a> {
    fn group_size(&self, function: u32) -> Option<[u32; 3]> {
        let module = self.types.module;
        let ids = match module.group_size(function)? {
            GroupSize::Literals(sizes) => return sizes.try_into().ok(),
            GroupSize::Scalars(ids) => ids,
            GroupSize::Vector(id) => module.definition(id)?.operands,
        };
        Some(
            <[u32; 3]>::try_from(ids)
                .ok()?
                .map(|id| self.types.constant(id).unwrap_or(1)),
        )
    }

    /// A block of GLSL may have no name but its type's.
    fn name(&self, variable: Instruction<'_>, ty: Instruction<'_>) -> String {
        let mut ids = [variable.result, ty.result].into_iter().flatten();
        ids.find_map(|id| self.types.name(id, None))
            .unwrap_or_default()
    }

    fn descriptor(&self, variable: Instruction<'a>) -> Option<Resource> {
        let (types, id) = (&self.types, variable.result?);
        let place = (
            types
                .decoration(id, None, Decoration::DescriptorSet)
                .unwrap_or(0),
            types.decoration(id, None, Decoration::Binding)?,
        );
        let (mut ty, mut count) = (types.pointee(variable)?, 1_u32);
        while matches!(ty.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            let length = ty.operands.get(1).and_then(|it| types.constant(*it));
            (ty, count) = (
                types.operand(ty, 0).filter(|it| it.index < ty.index)?,
                count.saturating_mul(length.unwrap_or(OPEN_ARRAY)),
            );
        }
        let has = |id, member, kind| types.decoration(id, member, kind).is_some();
        let is_read_only = has(id, None, Decoration::NonWritable)
            || has(ty.result?, Some(0), Decoration::NonWritable);
        let is_storage = variable.operands[0] == StorageClass::StorageBuffer.0
            || has(ty.result?, None, Decoration::BufferBlock);
        let (shape, is_writable) = match ty.opcode {
            Op::TypeStruct if is_storage => (Shape::Buffer(types.layout(ty)), true),
            Op::TypeStruct => (Shape::Parameters(types.layout(ty)), false),
            Op::TypeAccelerationStructureKHR => (Shape::Scene, false),
            _ => self.opaque(ty)?,
        };
        Some(Resource {
            name: self.name(variable, ty),
            shape,
            is_writable: is_writable && !is_read_only,
            is_raw: false,
            count,
            places: Places {
                vulkan: Some(place),
                ..Places::default()
            },
        })
    }

    fn argument(&self, parameter: Instruction<'a>, index: u32) -> Option<Resource> {
        let (types, ty) = (
            &self.types,
            self.types.module.definition(parameter.result_type?)?,
        );
        let class = StorageClass(ty.operands.first().copied().unwrap_or(0));
        let (shape, is_writable) = match (ty.opcode, class) {
            (Op::TypePointer, StorageClass::Workgroup) => (
                Shape::Local(types.layout(types.operand(ty, 1)?).head_size.max(4)),
                false,
            ),
            (Op::TypePointer, StorageClass::Function) => (
                Shape::Parameters(types.layout(types.operand(ty, 1)?)),
                false,
            ),
            (Op::TypePointer, _) => (
                Shape::Buffer(types.layout_of_elements(types.operand(ty, 1)?)),
                class == StorageClass::CrossWorkgroup,
            ),
            _ => self
                .opaque(ty)
                .unwrap_or_else(|| (Shape::Parameters(types.layout(ty)), false)),
        };
        Some(Resource {
            name: types.name(parameter.result?, None).unwrap_or_default(),
            shape,
            is_writable,
            is_raw: false,
            count: 1,
            places: Places {
                argument: Some(index),
                ..Places::default()
            },
        })
    }

    /// A sampler or an image, and whether it may be written.
    fn opaque(&self, ty: Instruction<'a>) -> Option<(Shape, bool)> {
        let is_combined = ty.opcode == Op::TypeSampledImage;
        let ty = match ty.opcode {
            Op::TypeSampler => return Some((Shape::Sampler, false)),
            Op::TypeSampledImage => self.types.operand(ty, 0)?,
            _ => ty,
        };
        let declared = ImageType::of(ty)?;
        // A kernel's image has no type, but each of its builtins does.
        let by_builtin = [
            ("_imageui", WORD),
            ("_imagei", Scalar::new(Class::Signed, 4)),
        ];
        let by_builtin = by_builtin
            .into_iter()
            .find(|(end, _)| self.code.contains(end))
            .map(|(_, it)| it);
        let scalar = Types::scalar(self.types.operand(ty, 0)?)
            .or(by_builtin)
            .unwrap_or(FLOAT);
        let name = Kind::ImageFormat
            .entry(declared.format.0)
            .map_or("", |it| it.name());
        let texel = texel(name).unwrap_or(Texel::of(scalar, 4));
        let image = Image {
            axes: match declared.dim {
                Dim::Dim1D => 1,
                Dim::Dim3D => 3,
                _ => 2,
            },
            is_cube: declared.dim == Dim::Cube,
            is_array: declared.arrayed,
            is_multisampled: declared.multisampled,
        };
        let shape = match declared.dim {
            Dim::Buffer => Shape::Texels(texel),
            _ => Shape::Image {
                texel,
                image,
                is_combined,
            },
        };
        Some((
            shape,
            declared.storage
                || declared
                    .access
                    .is_some_and(|it| it != AccessQualifier::ReadOnly),
        ))
    }
}

/// The texel of an image format of SPIR-V, such as `Rgba16f` or `Rg8Snorm`.
fn texel(name: &str) -> Option<Texel> {
    static PLAIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(R|Rg|Rgba)(8|16|32|64)(f|i|ui|Snorm|)$"));
    let packed = |format: &str| Texel {
        format: format.into(),
        scalar: Scalar::new(Class::Hex, 4),
        channels: 1,
    };
    let (_, [channels, bits, suffix]) = match name {
        "R11fG11fB10f" => return Some(packed("RG11B10Float")),
        "Rgb10A2" => return Some(packed("RGB10A2UNorm")),
        "Rgb10a2ui" => return Some(packed("RGB10A2UInt")),
        _ => PLAIN.captures(name)?.extract(),
    };
    let (class, format) = match suffix {
        "f" => (Class::Float, "Float"),
        "i" => (Class::Signed, "Int"),
        "ui" => (Class::Unsigned, "UInt"),
        "Snorm" => (Class::Signed, "SNorm"),
        _ => (Class::Unsigned, "UNorm"),
    };
    Some(Texel {
        format: format!("{format}{bits}"),
        scalar: Scalar::new(class, bits.parse::<usize>().ok()? / 8),
        channels: channels.len() as u32,
    })
}
