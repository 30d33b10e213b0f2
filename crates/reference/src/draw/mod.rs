//! Runs a draw: the vertex shader, then the `raster` crate's stages around the fragment shader.

mod fragments;
mod turns;
mod vertices;

use numerics::texel::TexelFormat;
use pipeline::device::{DeviceError, Shortcuts};
use pipeline::draw::{Attachment, Clear, Draw, Geometry};
use pipeline::finding::{Finding, FindingKind, Place, Shaded};
use pipeline::job::{Job, ResourceId, Target};
use pipeline::shader::{Shader, ShaderStage};
use pipeline::variation::Variation;
use raster::{DepthRange, Lines, Merger, Raster, Rules};

use self::fragments::{Fragments, Gaps};
use self::vertices::{ShadedVertices, Unplaced, VertexFeed};
use crate::arithmetic::End;
use crate::ir::{Interface, Launch, Origin, Storage};
use crate::launcher::Launcher;
use crate::limits;
use crate::lower::{Request, Surroundings, enables};
use crate::machine::{Halt, Memory, Texels};

/// One draw of a job.
struct Drawing<'a, 'l> {
    launcher: &'l mut Launcher<'a>,
    memories: &'l [Memory],
    draw: &'a Draw,
    /// The draws of the job up to this one.
    number: usize,
}

/// Why the reference device cannot make a draw, if it cannot.
pub(crate) fn lack(job: &Job, draw: &Draw) -> Option<String> {
    let is_other = |it: &&Shader| ![ShaderStage::Vertex, ShaderStage::Fragment].contains(&it.stage);
    let what = if let Some(shader) = draw.shaders.iter().find(is_other) {
        format!("{} shaders", shader.stage)
    } else if draw.merging.logic_op.is_some() {
        "logicOp".into()
    } else if raster::sample_positions(draw.targets.samples(&job.resources)).is_none() {
        "targets of more than 16 samples".into()
    } else {
        return None;
    };
    Some(format!("the reference device lacks {what}"))
}

fn is_direct3d(job: &Job, draw: &Draw) -> bool {
    let mut modules = draw
        .shaders
        .iter()
        .filter_map(|it| job.modules.get(it.module.0));
    modules.any(|it| it.target == Target::Dxil)
}

/// The variations of the fixed-function stages that a draw can feel.
pub(crate) fn variations(job: &Job, draw: &Draw) -> Vec<Variation> {
    let mut felt = Vec::new();
    if draw.rasterization.discards {
        return felt;
    } else if draw.vertices().is_some() && !is_direct3d(job, draw) {
        felt.push(Variation::OtherEdges);
        felt.extend(Variation::snappings());
    }
    let mut formats = draw
        .targets
        .colours
        .iter()
        .filter_map(|it| job.resources.get(it.resource.0)?.texel);
    if formats.any(Texels::rounds) {
        felt.extend([Variation::InexactLow, Variation::InexactHigh]);
    }
    felt
}

fn rules(job: &Job, draw: &Draw, variation: Option<Variation>) -> Rules {
    if is_direct3d(job, draw) {
        return Rules::DIRECT3D;
    }
    let mut rules = Rules::VULKAN;
    if enables(job, "VK_EXT_depth_range_unrestricted") {
        rules.depth_range = DepthRange::Unrestricted;
    } else if enables(job, "depthClampZeroOne") {
        rules.depth_range = DepthRange::ZeroToOne;
    }
    match variation {
        Some(Variation::OtherEdges) => {
            (rules.owns_top_left, rules.lines) = (false, Lines::Rectangles)
        }
        Some(Variation::Snapping { right, down }) => rules.coarse_snapping = Some([right, down]),
        _ => {}
    }
    rules
}

/// The first layer of a target's level, and its number of texels.
fn texels<'m>(
    job: &Job,
    memories: &'m [Memory],
    target: Attachment,
) -> Result<(Texels<'m>, u32), DeviceError> {
    let resource = job.resources.get(target.resource.0);
    let image = resource.and_then(|it| it.image.zip(it.texel));
    let is_whole = |(shape, format): &(pipeline::resource::ImageShape, TexelFormat)| {
        let bytes = shape
            .texels_before(shape.mip_levels)
            .saturating_mul(format.size() as u64);
        target.level < shape.mip_levels && resource.is_some_and(|it| it.bytes.len() as u64 == bytes)
    };
    let (shape, format) = image
        .filter(is_whole)
        .ok_or_else(|| DeviceError::InvalidJob("a target is not an image".into()))?;
    let ([width, height, _], size) = (shape.extent_at(target.level), format.size() as u32);
    if !(1..=16).contains(&size) {
        return Err(DeviceError::Unsupported(
            "the reference device lacks targets of more than 16 bytes a texel".into(),
        ));
    }
    let start = shape.texels_before(target.level) as u32 * size;
    let texels = Texels::new(&memories[target.resource.0], format, start, size);
    Ok((texels, width * height * shape.samples))
}

pub(crate) fn clear(job: &Job, memories: &[Memory], clear: &Clear) -> Result<(), DeviceError> {
    texels(job, memories, clear.target).map(|(texels, count)| texels.fill(count, clear.value))
}

pub(crate) fn run<'a>(
    launcher: &mut Launcher<'a>,
    memories: &[Memory],
    draw: &'a Draw,
    number: usize,
) -> Result<(), Halt> {
    let mut drawing = Drawing {
        launcher,
        memories,
        draw,
        number,
    };
    if (draw.vertices()).is_some_and(|it| it.count == 0 || it.instances == 0) {
        return Ok(());
    }
    let vertices = drawing.shade_vertices()?;
    if draw.rasterization.discards {
        return Ok(());
    }
    match drawing.rasterize(&vertices)? {
        Ok(raster) => drawing.shade_fragments(&vertices, raster),
        Err(unplaced) => drawing.spoil_targets(&unplaced),
    }
}

impl<'a, 'l> Drawing<'a, 'l> {
    fn request(&self, shader: &'a Shader, invocations: usize) -> Request<'a> {
        let groups = invocations.div_ceil(raster::LANES) as u32;
        Request::of_draw(
            self.launcher.job,
            (self.draw, shader),
            groups,
            self.launcher.options,
        )
    }

    fn label(&self, part: &str) -> String {
        format!("the {part} of draw {}", self.number)
    }

    /// Stops with a finding of the fixed-function stages, unless the test allows it.
    fn report(
        &self,
        kind: FindingKind,
        name: Option<&str>,
        complete: impl FnOnce(&mut Finding),
    ) -> Result<(), Halt> {
        if self.launcher.options.allows(kind, name) {
            return Ok(());
        }
        let mut finding = Finding {
            printed: String::new(),
            kind,
            message: String::new(),
            place: Place::default(),
            related: None,
            rule: String::new(),
        };
        complete(&mut finding);
        Err(DeviceError::Finding(Box::new(finding)).into())
    }

    fn report_mismatch(&self, message: String, rule: &str) -> Result<(), Halt> {
        self.report(FindingKind::UndefinedOperation, None, |it| {
            (it.message, it.rule) = (message, rule.into())
        })
    }

    /// `origin` is `None` where the shader has no such output at all.
    fn report_undefined(
        &self,
        what: &str,
        shaded: Shaded,
        origin: Option<Origin>,
    ) -> Result<(), Halt> {
        self.report(FindingKind::UndefinedValue, None, |finding| {
            finding.message = match origin {
                Some(_) => format!("{what} depends on an undefined value"),
                None => {
                    format!("{what} is undefined, since the vertex shader has no output for it")
                }
            };
            finding.place.shaded = Some(shaded);
            finding.related = origin.map(|it| {
                self.launcher
                    .context
                    .origin(it, "the depth or stencil buffer")
            });
            finding.rule =
                "which fragments a draw has must not depend on an undefined value".into();
        })
    }

    /// Neither API lets a shader use an image while it is drawn to.
    fn check_feedback(&self, launch: &Launch) -> Result<(), DeviceError> {
        let is_target = |id| self.draw.targets.all().any(|it| it.resource == id);
        match used(launch).find(|&(id, _)| is_target(id)) {
            Some((_, name)) => Err(DeviceError::InvalidJob(format!(
                "a shader uses `{name}` while it is a target of the draw"
            ))),
            None => Ok(()),
        }
    }

    fn shade_vertices(&mut self) -> Result<ShadedVertices, Halt> {
        let (Geometry::Vertices(vertices), Some(shader)) =
            (&self.draw.geometry, self.draw.shader(ShaderStage::Vertex))
        else {
            return Ok(ShadedVertices::cover());
        };
        let plan = self.plan_vertices(vertices)?;
        let request = self.request(shader, plan.invocations());
        let (program, launch) = self.launcher.prepare(request)?;
        self.check_feedback(&launch)?;
        let feed = VertexFeed::new(self, vertices, plan, &program.interface)?;
        let label = self.label("vertex shader");
        (self.launcher).run(
            request,
            &program,
            launch,
            self.memories,
            (label, Some(&feed)),
        )?;
        Ok(feed.into_shaded())
    }

    fn rasterize(&self, vertices: &ShadedVertices) -> Result<Result<Raster, Unplaced>, Halt> {
        let (job, targets) = (self.launcher.job, &self.draw.targets);
        let positions = raster::sample_positions(targets.samples(&job.resources));
        let mut raster = Raster::new(
            self.draw.rasterization,
            rules(job, self.draw, self.launcher.options.variation),
            targets.size,
            positions.unwrap_or_default(),
            targets
                .depth
                .and_then(|it| job.resources[it.resource.0].texel),
        );
        let needs_size =
            Surroundings::of_draw(job, self.draw).draws_points && !is_direct3d(job, self.draw);
        let unplaced = vertices.rasterize(self, needs_size, &mut raster)?;
        Ok(unplaced.map_or(Ok(raster), Err))
    }

    /// Any pixel may have been drawn. That is a finding at once only if fragments write memory.
    fn spoil_targets(&mut self, unplaced: &Unplaced) -> Result<(), Halt> {
        if let Some(shader) = self.draw.shader(ShaderStage::Fragment) {
            let (_, launch) = self.launcher.prepare(self.request(shader, 0))?;
            if used(&launch).any(|(id, _)| self.draw.arguments.writable().any(|it| it == id)) {
                return self.report_undefined(unplaced.what, unplaced.vertex, unplaced.origin);
            }
        }
        let label = self.label("fixed-function stages");
        let reason = "the vertex shader gives no position, or no size for a point";
        let [missing] = self.launcher.context.add_fixed(label, [reason]);
        for target in self.draw.targets.all() {
            let (texels, count) = texels(self.launcher.job, self.memories, target)?;
            texels.spoil(count, unplaced.origin.unwrap_or(missing));
        }
        Ok(())
    }

    fn target(&self, target: Attachment) -> Result<Texels<'l>, DeviceError> {
        let (mut texels, _) = texels(self.launcher.job, self.memories, target)?;
        texels.takes_shortcuts = self.launcher.options.shortcuts != Shortcuts::None;
        texels.end = match self.launcher.options.variation {
            Some(Variation::InexactLow) => Some(End::Low),
            Some(Variation::InexactHigh) => Some(End::High),
            _ => None,
        };
        Ok(texels.for_testing())
    }

    fn shade_fragments(
        &mut self,
        vertices: &ShadedVertices,
        mut raster: Raster,
    ) -> Result<(), Halt> {
        let targets = &self.draw.targets;
        let label = self.label("fixed-function stages");
        let gaps = Gaps::new(self.launcher.context.add_fixed(label, Gaps::REASONS));
        let mut merger = Merger {
            state: self.draw.merging,
            colours: (targets.colours.iter().map(|&it| self.target(it)))
                .collect::<Result<_, _>>()?,
            depth: targets.depth.map(|it| self.target(it)).transpose()?,
            stencil: targets.stencil.map(|it| self.target(it)).transpose()?,
            causes: gaps.causes,
        };
        match self.draw.shader(ShaderStage::Fragment) {
            None => Fragments::new(
                self,
                &Interface::default(),
                (vertices, &raster),
                &merger,
                gaps,
            )?
            .merge_unshaded(),
            Some(shader) => {
                let request = self.request(shader, 4 * raster.quads.count());
                let (program, mut launch) = self.launcher.prepare(request)?;
                self.check_feedback(&launch)?;
                self.prepare_quads(&program.interface, vertices, &mut raster, &mut merger)?;
                launch.groups = [raster.quads.batches().len() as u32, 1, 1];
                let feed =
                    Fragments::new(self, &program.interface, (vertices, &raster), &merger, gaps)?;
                let label = self.label("fragment shader");
                (self.launcher).run(
                    request,
                    &program,
                    launch,
                    self.memories,
                    (label, Some(&feed)),
                )?;
            }
        }
        for (index, &target) in targets.resolves.iter().enumerate() {
            merger.resolve(&raster, index, &self.target(target)?);
        }
        Ok(())
    }

    /// Leaves the quads that the shader is to run on.
    fn prepare_quads(
        &self,
        interface: &Interface,
        vertices: &ShadedVertices,
        raster: &mut Raster,
        merger: &mut Merger<Texels>,
    ) -> Result<(), Halt> {
        if interface.tests_early {
            let mut first = None;
            merger.test_early(raster, |quad, lane, origin| {
                _ = first.get_or_insert((quad, lane, origin))
            });
            if let Some((quad, lane, origin)) = first {
                let shaded = fragments::describe(vertices, raster, &quad, lane);
                self.report_undefined(
                    "an early depth or stencil test",
                    shaded,
                    Some(Origin(origin.0)),
                )?;
            }
        }
        let samples = self.draw.targets.samples(&self.launcher.job.resources) as usize;
        if interface.is_per_sample && samples > 1 {
            check_quads(raster.quads.count() * samples)?;
            raster.split_by_sample();
        }
        Ok(())
    }
}

/// The resources that a shader uses, with its names for them.
fn used(launch: &Launch) -> impl Iterator<Item = (ResourceId, &str)> {
    launch.objects.iter().filter_map(|it| match it.storage {
        Storage::Resource { resource, .. } => Some((resource, &*it.name)),
        _ => None,
    })
}

fn check_quads(count: usize) -> Result<(), DeviceError> {
    match 4 * count <= limits::FRAGMENTS {
        true => Ok(()),
        false => Err(DeviceError::Unresolved(format!(
            "the fragments of one draw are past the reference device's limit of {}",
            limits::FRAGMENTS
        ))),
    }
}
