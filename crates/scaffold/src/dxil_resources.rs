//! The resources of a DXIL shader. DXIL has the size of a struct but not its members.

use dxil::{ComponentType, ResourceClass, ResourceKind};
use pipeline::job::Register;
use pipeline::scalar::{Class, Scalar};
use testfile::ShaderStage;

use crate::resource::{
    FLOAT, Image, Interface, Layout, OPEN_ARRAY, Places, Resource, Shape, Texel,
};
use crate::signature::Signature;

/// `code` is the source, for what the module does not say.
pub(crate) fn read(bytes: &[u8], stage: ShaderStage, code: &str) -> Option<Interface> {
    let module = dxil::Module::read(bytes).ok()?;
    let entry = module
        .shader
        .entry_points
        .iter()
        .find(|it| it.is_compute == (stage == ShaderStage::Compute))?;
    let named = dxil::Module::reflection(bytes).map(|it| it.shader.resources);
    let resources = named.unwrap_or_else(|| module.shader.resources.clone());
    Some(Interface {
        resources: resources.iter().filter_map(resource).collect(),
        push_constants: None,
        group_size: entry.threads,
        signature: Signature::of_dxil(entry),
        reads_sizes: code.contains("GetDimensions"),
    })
}

fn resource(declared: &dxil::Resource) -> Option<Resource> {
    use ResourceKind as Kind;
    let texel = || Texel::of(declared.element_type.map_or(FLOAT, scalar), 4);
    let image = |axes, is_array| Shape::Image {
        texel: texel(),
        image: Image {
            axes,
            is_cube: matches!(declared.kind, Kind::TextureCube | Kind::TextureCubeArray),
            is_array,
            is_multisampled: matches!(declared.kind, Kind::Texture2DMS | Kind::Texture2DMSArray),
        },
        is_combined: false,
    };
    let shape = match declared.kind {
        Kind::CBuffer => {
            Shape::Parameters(Layout::of_words(declared.constant_bytes.min(1 << 16), 0))
        }
        Kind::StructuredBuffer => Shape::Buffer(Layout::of_words(0, declared.stride?.min(1 << 16))),
        Kind::RawBuffer => Shape::Buffer(Layout::of_words(0, 4)),
        Kind::TypedBuffer | Kind::TBuffer => Shape::Texels(texel()),
        Kind::Sampler => Shape::Sampler,
        Kind::Texture1D => image(1, false),
        Kind::Texture1DArray => image(1, true),
        Kind::Texture2D | Kind::Texture2DMS | Kind::TextureCube => image(2, false),
        Kind::Texture2DArray | Kind::Texture2DMSArray | Kind::TextureCubeArray => image(2, true),
        Kind::Texture3D => image(3, false),
        Kind::AccelerationStructure => Shape::Scene,
        Kind::FeedbackTexture2D | Kind::FeedbackTexture2DArray => return None,
    };
    let class = match declared.class {
        ResourceClass::Srv => 't',
        ResourceClass::Uav => 'u',
        ResourceClass::ConstantBuffer => 'b',
        ResourceClass::Sampler => 's',
    };
    let register = Register {
        space: declared.space,
        index: declared.lower_bound,
    };
    Some(Resource {
        name: declared.name.clone(),
        shape,
        is_writable: class == 'u',
        is_raw: declared.kind == Kind::RawBuffer,
        count: if declared.size == u32::MAX {
            OPEN_ARRAY
        } else {
            declared.size
        },
        places: Places {
            register: Some((class, register)),
            counter: declared.has_counter.then_some(None),
            ..Places::default()
        },
    })
}

pub(crate) fn scalar(component: ComponentType) -> Scalar {
    let (class, size) = match component {
        ComponentType::I16 => (Class::Signed, 2),
        ComponentType::U16 => (Class::Unsigned, 2),
        ComponentType::I32 => (Class::Signed, 4),
        ComponentType::I1 | ComponentType::U32 => (Class::Unsigned, 4),
        ComponentType::I64 => (Class::Signed, 8),
        ComponentType::U64 => (Class::Unsigned, 8),
        ComponentType::F16 => (Class::Float, 2),
        ComponentType::F64 => (Class::Float, 8),
        _ => return FLOAT,
    };
    Scalar::new(class, size)
}
