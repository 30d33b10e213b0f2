//! A draw: its objects are made, its images go up, it runs, and the images come back.

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::draw::{Draw, Geometry, Vertices};
use pipeline::shader::ShaderStage;
use spirv::ExecutionModel;

use super::descriptors::{Binder, Bound, Visibility, layouts};
use super::device::Scope;
use super::graphics_pipeline::{self, stage_flag};
use super::image::{Direction, upload};
use super::session::{PipelineKey, Session};
use super::{interface, push_constants, texels};
use crate::Result;
use crate::reflect::Entry;

impl Session<'_> {
    pub(super) fn make_draw(&mut self, draw: &Draw) -> Result<()> {
        let (physical, device) = (self.physical, self.scope.device);
        draw.check(&self.arena.job.resources)
            .map_err(DeviceError::InvalidJob)?;
        let entries = draw.shaders.iter().map(|shader| {
            let model = ExecutionModel(shader.stage.execution_model());
            Entry::find(self.modules, shader, &draw.arguments, model)
        });
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let slots = interface::slots(&entries, &physical.limits)?;
        texels::check(physical, self.arena, &slots)?;
        graphics_pipeline::check(physical, self.arena, draw, &entries)?;
        let push_constants =
            push_constants::padded(&entries, physical.limits.max_push_constants_size)?;
        let stages = draw.shaders.iter().map(|it| stage_flag(it.stage));
        let visibility = Visibility {
            stages: stages.fold(vk::ShaderStageFlags::empty(), |all, it| all | it),
            push_constant_bytes: push_constants.len() as u32,
        };
        let key = PipelineKey::Graphics(Box::new(without_counts(draw)), visibility);
        let resident = self.resident_target(&draw.targets)?;

        let scope = Scope::new(device);
        let binder = Binder::new(self, &scope, &slots)?;
        if let Some(target) = draw
            .targets
            .all()
            .find(|it| binder.images.contains_key(&it.resource))
        {
            let name = &self.arena.job.resources[target.resource.0].name;
            return Err(DeviceError::InvalidJob(format!(
                "a shader uses `{name}` while it is a target of the draw"
            )));
        }
        let writes = binder.writes()?;
        let bound = Bound::new(&scope, &writes, visibility)?;
        let inputs = binder.input_attachments(&writes)?;
        let framebuffer = self.framebuffer(&scope, &draw.targets, resident, &inputs)?;
        let (pipeline, owner) = match self.kept_pipeline(&key) {
            Some(pipeline) => (pipeline, None),
            None => {
                let owner = Scope::new(device);
                let (layout, _) = layouts(&owner, &writes, visibility)?;
                let made = graphics_pipeline::create(
                    (&owner, self.physical),
                    (self.arena, draw),
                    &entries,
                    (layout, framebuffer.pass),
                )?;
                (made, Some(owner))
            }
        };
        scope.submit(|commands| {
            let images = || binder.images.values().chain(&framebuffer.images);
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { upload(self, &scope, commands, images()) }?;
            let [width, height] = draw.targets.size;
            let begin = vk::RenderPassBeginInfo::default()
                .render_pass(framebuffer.pass)
                .framebuffer(framebuffer.handle)
                .render_area(vk::Extent2D { width, height }.into());
            // SAFETY: the buffer is being recorded, and the framebuffer was made for the pass.
            unsafe { device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE) };
            bound.bind(
                &scope,
                commands,
                (vk::PipelineBindPoint::GRAPHICS, pipeline),
                &push_constants,
            );
            self.record_geometry(commands, &draw.geometry);
            // SAFETY: the pass has just begun.
            unsafe { device.cmd_end_render_pass(commands) };
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[]) };
            let mut written = images().filter(|image| image.blueprint.is_written());
            written.try_for_each(|image| image.copy(self, &scope, commands, Direction::ToArena))
        })?;
        drop((framebuffer, binder));
        if let Some(owner) = owner {
            self.keep_pipeline(key, pipeline, owner);
        }
        Ok(())
    }

    fn record_geometry(&self, commands: vk::CommandBuffer, geometry: &Geometry) {
        let device = self.scope.device;
        let start = |id| self.arena.place(id).start as u64;
        // SAFETY: a pipeline for this geometry is bound, and the indices lie within their resource.
        unsafe {
            let vertices = match geometry {
                Geometry::Cover => return device.cmd_draw(commands, 3, 1, 0, 0),
                &Geometry::Groups([x, y, z]) => {
                    let mesh = ash::ext::mesh_shader::Device::new(&self.physical.instance, device);
                    return mesh.cmd_draw_mesh_tasks(commands, x, y, z);
                }
                Geometry::Vertices(vertices) => vertices,
            };
            for (binding, attribute) in (0..).zip(&vertices.attributes) {
                device.cmd_bind_vertex_buffers(
                    commands,
                    binding,
                    &[self.buffer],
                    &[start(attribute.resource)],
                );
            }
            let Vertices {
                first,
                count,
                first_instance,
                instances,
                ..
            } = *vertices;
            let Some(indices) = vertices.indices else {
                return device.cmd_draw(commands, count, instances, first, first_instance);
            };
            let ty = match indices.size {
                1 => vk::IndexType::UINT8_KHR,
                2 => vk::IndexType::UINT16,
                _ => vk::IndexType::UINT32,
            };
            device.cmd_bind_index_buffer(commands, self.buffer, start(indices.resource), ty);
            device.cmd_draw_indexed(commands, count, instances, 0, first as i32, first_instance);
        }
    }
}

/// All of a draw that its pipeline depends on, and a little more.
fn without_counts(draw: &Draw) -> Draw {
    let mut key = draw.clone();
    key.arguments.push_constants.clear();
    match &mut key.geometry {
        Geometry::Vertices(it) => {
            (it.first, it.count, it.first_instance, it.instances) = (0, 0, 0, 0)
        }
        Geometry::Groups(groups) => *groups = [0; 3],
        Geometry::Cover => {}
    }
    key
}

/// What a device has if it can draw at all.
pub(super) const QUEUE: &str = "VK_QUEUE_GRAPHICS_BIT";

/// The features without which a draw is invalid.
pub(super) fn needs(draw: &Draw) -> Vec<&'static str> {
    use pipeline::draw::{PolygonMode, Topology::*};
    let (state, merging) = (&draw.rasterization, &draw.merging);
    let has = |stage| draw.shader(stage).is_some();
    let indices = draw.vertices().and_then(|it| it.indices);
    let topology = draw.vertices().map(|it| it.topology);
    let restarted = topology.filter(|_| indices.is_some_and(|it| it.restarts));
    let has_adjacency = matches!(
        topology,
        Some(
            LineListWithAdjacency
                | LineStripWithAdjacency
                | TriangleListWithAdjacency
                | TriangleStripWithAdjacency
        )
    );
    let is_list = matches!(
        restarted,
        Some(
            PointList | LineList | TriangleList | LineListWithAdjacency | TriangleListWithAdjacency
        )
    );
    let needs = [
        (QUEUE, true),
        (
            "geometryShader",
            has(ShaderStage::Geometry) || has_adjacency,
        ),
        ("tessellationShader", has(ShaderStage::Hull)),
        ("meshShader", has(ShaderStage::Mesh)),
        ("taskShader", has(ShaderStage::Task)),
        ("indexTypeUint8", indices.is_some_and(|it| it.size == 1)),
        ("primitiveTopologyListRestart", is_list),
        (
            "primitiveTopologyPatchListRestart",
            matches!(restarted, Some(PatchList(_))),
        ),
        ("fillModeNonSolid", state.polygon_mode != PolygonMode::Fill),
        ("wideLines", state.line_width != 1.0),
        ("depthClamp", state.clamps_depth),
        (
            "depthBiasClamp",
            state.depth_bias.is_some_and(|it| it.clamp != 0.0),
        ),
        (
            "VK_EXT_depth_range_unrestricted",
            state
                .viewport
                .depths
                .iter()
                .any(|it| !(0.0..=1.0).contains(it)),
        ),
        ("depthBounds", merging.depth_bounds.is_some()),
        ("logicOp", merging.logic_op.is_some()),
        (
            "dualSrcBlend",
            merging.blend.is_some_and(|it| it.has_two_sources()),
        ),
    ];
    needs
        .into_iter()
        .filter_map(|(name, is_needed)| is_needed.then_some(name))
        .collect()
}

/// The features that many tests which draw rely on without saying so.
pub(super) const USUAL_FEATURES: [&str; 6] = [
    // A fragment shader may then read fewer components than the vertex shader writes.
    "maintenance4",
    "fragmentStoresAndAtomics",
    "vertexPipelineStoresAndAtomics",
    "independentBlend",
    "largePoints",
    "shaderTessellationAndGeometryPointSize",
];
