//! Moves the samples of a multisampled image with a shader, since Vulkan has no command for it.

use ash::vk;
use pipeline::device::DeviceError;
use spirv::{AssembleOptions, Dim, ImageFormat, ImageType, Version};

use super::descriptors::{Bound, Visibility, Write};
use super::device::Scope;
use super::dispatch::{compute_pipeline, record_dispatch};
use super::image::{Direction, Image};
use super::session::Session;
use crate::Result;

pub(super) fn copy(
    session: &Session,
    scope: &Scope,
    commands: vk::CommandBuffer,
    image: &Image,
    direction: Direction,
) -> Result<()> {
    let (shape, words) = (image.blueprint.shape, image.blueprint.texel.size() / 4);
    let (format, format_name) = match image.blueprint.texel.size() {
        4 => (vk::Format::R32_UINT, "R32ui"),
        8 => (vk::Format::R32G32_UINT, "Rg32ui"),
        16 => (vk::Format::R32G32B32A32_UINT, "Rgba32ui"),
        _ => {
            return Err(DeviceError::Unsupported(
                "on a driver, a multisampled image has texels of 4, 8 or 16 bytes".to_owned(),
            ));
        }
    };
    let options = AssembleOptions::for_test(Some(Version::FIRST));
    let module = spirv::assemble(
        shader(format_name, words, shape.samples, direction),
        &options,
    );
    let module = module.map_err(|error| DeviceError::Unresolved(error.to_string()))?;

    let declared = ImageType {
        dim: Dim::Dim2D,
        arrayed: true,
        multisampled: true,
        storage: true,
        format: ImageFormat::Unknown,
        access: None,
    };
    let view = vk::DescriptorImageInfo::default()
        .image_view(image.view(scope, declared, format, 0..1)?)
        .image_layout(vk::ImageLayout::GENERAL);
    let writes = [
        (
            (0, 0),
            vk::DescriptorType::STORAGE_IMAGE,
            Write::Images(vec![view]),
        ),
        (
            (0, 1),
            vk::DescriptorType::STORAGE_BUFFER,
            Write::Buffers(vec![
                session.buffer_info(session.arena.place(image.blueprint.resource)),
            ]),
        ),
    ];
    let bound = Bound::new(scope, &writes, Visibility::compute(0))?;
    let pipeline = compute_pipeline(
        scope,
        &module,
        vk::PipelineShaderStageCreateInfo::default().name(c"main"),
        bound.layout,
    )?;
    record_dispatch(
        scope,
        commands,
        pipeline,
        &bound,
        &[],
        [shape.extent[0], shape.extent[1], shape.layers],
    );
    Ok(())
}

/// A group for each texel, and in it an invocation for each sample.
fn shader(format: &str, words: usize, samples: u32, direction: Direction) -> String {
    let each_word = |line: &dyn Fn(usize) -> String| (0..words).map(line).collect::<String>();
    let pointers = each_word(&|n| {
        format!(
            "%at{n} = OpIAdd %uint %first %c{n} %pointer{n} = OpAccessChain %word_pointer %buffer %c0 %at{n}\n"
        )
    });
    let body = match direction {
        Direction::ToImage => {
            let loads = each_word(&|n| format!("%word{n} = OpLoad %uint %pointer{n}\n"));
            let components: String = (0..4)
                .map(|n| format!(" %word{}", n.min(words - 1)))
                .collect();
            format!(
                "{loads} %texel = OpCompositeConstruct %uint4{components} OpImageWrite %view %group %texel Sample %sample"
            )
        }
        Direction::ToArena => {
            let stores = each_word(&|n| {
                format!(
                    "%word{n} = OpCompositeExtract %uint %texel {n} OpStore %pointer{n} %word{n}\n"
                )
            });
            format!("%texel = OpImageRead %uint4 %view %group Sample %sample {stores}")
        }
    };
    format!(
        r#"OpCapability Shader
        OpCapability StorageImageMultisample
        OpCapability ImageMSArray
        OpCapability StorageImageExtendedFormats
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %group_id %group_count %local_index
        OpExecutionMode %main LocalSize {samples} 1 1
        OpDecorate %group_id BuiltIn WorkgroupId
        OpDecorate %group_count BuiltIn NumWorkgroups
        OpDecorate %local_index BuiltIn LocalInvocationIndex
        OpDecorate %image DescriptorSet 0
        OpDecorate %image Binding 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 1
        OpDecorate %array ArrayStride 4
        OpDecorate %block BufferBlock
        OpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %uint3 = OpTypeVector %uint 3
        %uint4 = OpTypeVector %uint 4
        %array = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %array
        %image_type = OpTypeImage %uint 2D 0 1 1 2 {format}
        %image_pointer = OpTypePointer UniformConstant %image_type
        %block_pointer = OpTypePointer Uniform %block
        %word_pointer = OpTypePointer Uniform %uint
        %input = OpTypePointer Input %uint
        %input3 = OpTypePointer Input %uint3
        %c0 = OpConstant %uint 0
        %c1 = OpConstant %uint 1
        %c2 = OpConstant %uint 2
        %c3 = OpConstant %uint 3
        %samples = OpConstant %uint {samples}
        %words = OpConstant %uint {words}
        %image = OpVariable %image_pointer UniformConstant
        %buffer = OpVariable %block_pointer Uniform
        %group_id = OpVariable %input3 Input
        %group_count = OpVariable %input3 Input
        %local_index = OpVariable %input Input
        %main = OpFunction %void None %function
        %start = OpLabel
        %view = OpLoad %image_type %image
        %group = OpLoad %uint3 %group_id
        %size = OpLoad %uint3 %group_count
        %sample = OpLoad %uint %local_index
        %x = OpCompositeExtract %uint %group 0
        %y = OpCompositeExtract %uint %group 1
        %layer = OpCompositeExtract %uint %group 2
        %width = OpCompositeExtract %uint %size 0
        %height = OpCompositeExtract %uint %size 1
        %rows_before = OpIMul %uint %layer %height
        %row = OpIAdd %uint %rows_before %y
        %texels_before = OpIMul %uint %row %width
        %texel_index = OpIAdd %uint %texels_before %x
        %samples_before = OpIMul %uint %texel_index %samples
        %sample_index = OpIAdd %uint %samples_before %sample
        %first = OpIMul %uint %sample_index %words
        {pointers}
        {body}
        OpReturn
        OpFunctionEnd"#
    )
}
