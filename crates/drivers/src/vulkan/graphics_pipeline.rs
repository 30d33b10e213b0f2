//! From a draw's shaders and state to a Vulkan pipeline.

use std::ffi::CString;

use ash::vk::{self, FormatFeatureFlags2 as Feature};
use numerics::texel::{Numeric, TexelFormat};
use pipeline::device::DeviceError;
use pipeline::draw::{Draw, Geometry, Merging, Rasterization, StencilTest, Topology, Viewport};
use pipeline::shader::ShaderStage;
use spirv::{AssembleOptions, Version};

use super::device::Scope;
use super::dispatch::{Constants, shader_module};
use super::format::format;
use super::physical::Physical;
use super::texels::require_features;
use crate::memory::Arena;
use crate::reflect::Entry;
use crate::{Result, within};

/// The vertex shader of [`Geometry::Cover`]. `FAR` is a coordinate of its second and third corners.
const COVER: &str = r#"OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main" %index %position
    OpDecorate %index BuiltIn VertexIndex
    OpDecorate %position BuiltIn Position
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %bool = OpTypeBool
    %int = OpTypeInt 32 1
    %float = OpTypeFloat 32
    %float4 = OpTypeVector %float 4
    %input = OpTypePointer Input %int
    %output = OpTypePointer Output %float4
    %index = OpVariable %input Input
    %position = OpVariable %output Output
    %second = OpConstant %int 1
    %third = OpConstant %int 2
    %low = OpConstant %float -1
    %high = OpConstant %float FAR
    %z = OpConstant %float 0
    %w = OpConstant %float 1
    %main = OpFunction %void None %function
    %start = OpLabel
    %corner = OpLoad %int %index
    %is_right = OpIEqual %bool %corner %second
    %is_up = OpIEqual %bool %corner %third
    %x = OpSelect %float %is_right %high %low
    %y = OpSelect %float %is_up %high %low
    %all = OpCompositeConstruct %float4 %x %y %z %w
    OpStore %position %all
    OpReturn
    OpFunctionEnd"#;

pub(super) fn stage_flag(stage: ShaderStage) -> vk::ShaderStageFlags {
    match stage {
        ShaderStage::Compute => vk::ShaderStageFlags::COMPUTE,
        ShaderStage::Task => vk::ShaderStageFlags::TASK_EXT,
        ShaderStage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        ShaderStage::Vertex => vk::ShaderStageFlags::VERTEX,
        ShaderStage::Hull => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        ShaderStage::Domain => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        ShaderStage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        ShaderStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
    }
}

fn blends(draw: &Draw, format: TexelFormat) -> bool {
    draw.merging.blend.is_some() && !matches!(format.numeric, Numeric::UInt | Numeric::SInt)
}

fn colour_formats(arena: &Arena, draw: &Draw) -> Vec<TexelFormat> {
    let formats = draw
        .targets
        .colours
        .iter()
        .map(|it| arena.job.resources[it.resource.0].texel);
    formats.flatten().collect()
}

/// Refuses a draw that is beyond the device.
pub(super) fn check(
    physical: &Physical,
    arena: &Arena,
    draw: &Draw,
    entries: &[Entry],
) -> Result<()> {
    let limits = &physical.limits;
    for entry in entries {
        physical.floats.check(entry)?;
        physical.subgroups.check_stage(entry)?;
    }
    for texel in colour_formats(arena, draw)
        .into_iter()
        .filter(|&it| blends(draw, it))
    {
        require_features(
            physical,
            format(texel)?,
            false,
            Feature::COLOR_ATTACHMENT_BLEND,
        )?;
    }
    let sizes = draw
        .rasterization
        .viewport
        .size
        .into_iter()
        .zip(limits.max_viewport_dimensions);
    for (size, most) in sizes {
        within("maxViewportDimensions", size.abs().ceil() as u64, most)?;
    }
    let Some(vertices) = draw.vertices() else {
        return Ok(());
    };
    if let Topology::PatchList(points) = vertices.topology {
        within(
            "maxTessellationPatchSize",
            points.into(),
            limits.max_tessellation_patch_size,
        )?;
    }
    for attribute in &vertices.attributes {
        within(
            "maxVertexInputAttributes",
            u64::from(attribute.location) + 1,
            limits.max_vertex_input_attributes,
        )?;
        within(
            "maxVertexInputAttributeOffset",
            attribute.offset.into(),
            limits.max_vertex_input_attribute_offset,
        )?;
        within(
            "maxVertexInputBindingStride",
            attribute.stride.into(),
            limits.max_vertex_input_binding_stride,
        )?;
        require_features(
            physical,
            format(attribute.format)?,
            true,
            Feature::VERTEX_BUFFER,
        )?;
    }
    within(
        "maxVertexInputBindings",
        vertices.attributes.len() as u64,
        limits.max_vertex_input_bindings,
    )
}

/// A driver that clips [`Geometry::Cover`] may cut it in two, through the quads of the diagonal. In
/// a viewport of twice the size it needs no clipping, and a scissor keeps it to the right pixels.
fn unclipped_cover(
    draw: &Draw,
    limits: &vk::PhysicalDeviceLimits,
) -> Option<(Viewport, vk::Rect2D)> {
    let own @ Viewport { corner, size, .. } = draw.rasterization.viewport;
    let fits = |axis: usize| {
        let is_whole = corner[axis].fract() == 0.0 && size[axis].fract() == 0.0;
        is_whole && 2.0 * size[axis].abs() <= limits.max_viewport_dimensions[axis] as f32
    };
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
        let (start, end) = (corner[axis], corner[axis] + size[axis]);
        [start.min(end), start.max(end)].map(|it| (it as u32).min(draw.targets.size[axis]))
    });
    let (x, y, width, height) = (left as i32, top as i32, right - left, bottom - top);
    let scissor = vk::Rect2D {
        offset: vk::Offset2D { x, y },
        extent: vk::Extent2D { width, height },
    };
    let size = size.map(|it| 2.0 * it);
    (draw.geometry == Geometry::Cover && fits(0) && fits(1))
        .then_some((Viewport { size, ..own }, scissor))
}

/// `entries` are those of the draw's shaders.
pub(super) fn create(
    (scope, physical): (&Scope, &Physical),
    (arena, draw): (&Arena, &Draw),
    entries: &[Entry],
    (layout, pass): (vk::PipelineLayout, vk::RenderPass),
) -> Result<vk::Pipeline> {
    let names = Vec::from_iter(
        entries
            .iter()
            .map(|it| CString::new(it.name.as_str()).unwrap_or_default()),
    );
    let constants = Vec::from_iter(
        entries
            .iter()
            .map(|it| Constants::new(&it.shader.specialization)),
    );
    let constants = Vec::from_iter(constants.iter().map(Constants::info));
    let mut stages = Vec::new();
    let unclipped = unclipped_cover(draw, &physical.limits);
    if draw.geometry == Geometry::Cover {
        let text = COVER.replace("FAR", if unclipped.is_some() { "1" } else { "3" });
        let module = spirv::assemble(&text, &AssembleOptions::for_test(Some(Version::FIRST)));
        let module = module.map_err(|error| DeviceError::Unresolved(error.to_string()))?;
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::VERTEX);
        stages.push(stage.name(c"main").module(shader_module(scope, &module)?));
    }
    // A fragment shader is not allowed where nothing is rasterised.
    let is_run =
        |entry: &Entry| !draw.rasterization.discards || entry.shader.stage != ShaderStage::Fragment;
    for ((entry, name), constants) in entries
        .iter()
        .zip(&names)
        .zip(&constants)
        .filter(|it| is_run(it.0.0))
    {
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(stage_flag(entry.shader.stage));
        let module = shader_module(scope, entry.module)?;
        stages.push(
            stage
                .name(name)
                .module(module)
                .specialization_info(constants),
        );
    }

    let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
    for (binding, attribute) in (0..).zip(draw.vertices().iter().flat_map(|it| &it.attributes)) {
        bindings.push(vk::VertexInputBindingDescription {
            binding,
            stride: attribute.stride,
            input_rate: vk::VertexInputRate::from_raw(attribute.is_per_instance.into()),
        });
        attributes.push(vk::VertexInputAttributeDescription {
            location: attribute.location,
            binding,
            format: format(attribute.format)?,
            offset: attribute.offset,
        });
    }
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let (topology, patch_points) = topology(
        draw.vertices()
            .map_or(Topology::TriangleList, |it| it.topology),
    );
    let restarts = draw
        .vertices()
        .and_then(|it| it.indices)
        .is_some_and(|it| it.restarts);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(topology)
        .primitive_restart_enable(restarts);
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(patch_points);

    let [width, height] = draw.targets.size;
    let whole = vk::Extent2D { width, height }.into();
    let (viewport, scissor) = unclipped.unwrap_or((draw.rasterization.viewport, whole));
    let viewports = [vk::Viewport {
        x: viewport.corner[0],
        y: viewport.corner[1],
        width: viewport.size[0],
        height: viewport.size[1],
        min_depth: viewport.depths[0],
        max_depth: viewport.depths[1],
    }];
    let scissors = [scissor];
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&scissors);
    let samples = vk::SampleCountFlags::from_raw(draw.targets.samples(&arena.job.resources));
    let multisample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
    let (rasterization, depth_stencil) = (
        rasterization(&draw.rasterization),
        depth_stencil(&draw.merging),
    );
    let formats = colour_formats(arena, draw).into_iter();
    let targets =
        Vec::from_iter(formats.map(|it| blend(&draw.merging).blend_enable(blends(draw, it))));
    let blending = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&targets)
        .logic_op_enable(draw.merging.logic_op.is_some())
        .logic_op(vk::LogicOp::from_raw(
            draw.merging.logic_op.unwrap_or(0).into(),
        ))
        .blend_constants(draw.merging.blend.unwrap_or_default().constant);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&blending)
        .layout(layout)
        .render_pass(pass);
    // SAFETY: the layout has every descriptor that the shaders use, and the device their features.
    unsafe {
        let made = scope
            .device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        let made = made.map(|made| made[0]).map_err(|(_, error)| error);
        scope.own(
            "vkCreateGraphicsPipelines",
            made,
            ash::Device::destroy_pipeline,
        )
    }
}

/// With the control points of a patch.
fn topology(topology: Topology) -> (vk::PrimitiveTopology, u32) {
    use vk::PrimitiveTopology as Vk;
    let own = match topology {
        Topology::PointList => Vk::POINT_LIST,
        Topology::LineList => Vk::LINE_LIST,
        Topology::LineStrip => Vk::LINE_STRIP,
        Topology::TriangleList => Vk::TRIANGLE_LIST,
        Topology::TriangleStrip => Vk::TRIANGLE_STRIP,
        Topology::TriangleFan => Vk::TRIANGLE_FAN,
        Topology::LineListWithAdjacency => Vk::LINE_LIST_WITH_ADJACENCY,
        Topology::LineStripWithAdjacency => Vk::LINE_STRIP_WITH_ADJACENCY,
        Topology::TriangleListWithAdjacency => Vk::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::TriangleStripWithAdjacency => Vk::TRIANGLE_STRIP_WITH_ADJACENCY,
        Topology::PatchList(points) => return (Vk::PATCH_LIST, points),
    };
    (own, 1)
}

fn rasterization(state: &Rasterization) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    let ([front, back], bias) = (
        state.culls.map(u32::from),
        state.depth_bias.unwrap_or_default(),
    );
    vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(state.discards)
        .depth_clamp_enable(state.clamps_depth)
        .polygon_mode(vk::PolygonMode::from_raw(state.polygon_mode as i32))
        .cull_mode(vk::CullModeFlags::from_raw(front | back << 1))
        .front_face(vk::FrontFace::from_raw(state.front_is_clockwise.into()))
        .line_width(state.line_width)
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(bias.constant)
        .depth_bias_slope_factor(bias.slope)
        .depth_bias_clamp(bias.clamp)
}

fn depth_stencil(state: &Merging) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let face = |test: StencilTest| vk::StencilOpState {
        fail_op: vk::StencilOp::from_raw(test.on_fail as i32),
        pass_op: vk::StencilOp::from_raw(test.on_pass as i32),
        depth_fail_op: vk::StencilOp::from_raw(test.on_depth_fail as i32),
        compare_op: vk::CompareOp::from_raw(test.compare as i32),
        compare_mask: test.compare_mask.into(),
        write_mask: test.write_mask.into(),
        reference: test.reference.into(),
    };
    let ([front, back], [least, most]) = (
        state.stencil.unwrap_or_default().map(face),
        state.depth_bounds.unwrap_or_default(),
    );
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth.is_some())
        .depth_write_enable(state.depth.is_some_and(|it| it.writes))
        .depth_compare_op(vk::CompareOp::from_raw(
            state.depth.map_or(0, |it| it.compare as i32),
        ))
        .depth_bounds_test_enable(state.depth_bounds.is_some())
        .min_depth_bounds(least)
        .max_depth_bounds(most)
        .stencil_test_enable(state.stencil.is_some())
        .front(front)
        .back(back)
}

fn blend(state: &Merging) -> vk::PipelineColorBlendAttachmentState {
    let (blend, writes) = (state.blend.unwrap_or_default(), state.writes.iter().rev());
    vk::PipelineColorBlendAttachmentState::default()
        .src_color_blend_factor(vk::BlendFactor::from_raw(blend.colour.source as i32))
        .dst_color_blend_factor(vk::BlendFactor::from_raw(blend.colour.target as i32))
        .color_blend_op(vk::BlendOp::from_raw(blend.colour.op as i32))
        .src_alpha_blend_factor(vk::BlendFactor::from_raw(blend.alpha.source as i32))
        .dst_alpha_blend_factor(vk::BlendFactor::from_raw(blend.alpha.target as i32))
        .alpha_blend_op(vk::BlendOp::from_raw(blend.alpha.op as i32))
        .color_write_mask(vk::ColorComponentFlags::from_raw(
            writes.fold(0, |mask, &it| mask << 1 | u32::from(it)),
        ))
}
