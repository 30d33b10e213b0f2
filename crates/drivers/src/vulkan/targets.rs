//! The images that a draw writes, its render pass, and clears.
//!
//! A target's texels go back to the arena after each step. Vulkan cannot copy a multisampled depth or
//! stencil image, so such a one is *resident*: it stays on the device for the whole job.

use std::collections::BTreeMap;

use ash::vk::{self, ImageUsageFlags as Usage};
use numerics::texel::{Layout, Numeric};
use pipeline::device::DeviceError;
use pipeline::draw::{Attachment, Clear, Targets};
use pipeline::job::{Descriptor, ResourceId, Step};

use super::device::Scope;
use super::image::{Blueprint, Direction, Image, Stencil};
use super::session::Session;
use crate::{Result, within};

pub(super) struct Framebuffer {
    pub handle: vk::Framebuffer,
    pub pass: vk::RenderPass,
    /// Those that are not resident.
    pub images: Vec<Image>,
}

/// An image that each fragment reads at its own pixel. The view is that of its descriptor.
pub(super) struct InputAttachment {
    pub blueprint: Blueprint,
    pub level: u32,
    pub view: vk::ImageView,
}

/// By their index in the subpass.
pub(super) type InputAttachments = BTreeMap<u32, InputAttachment>;

fn description(blueprint: Blueprint) -> Result<vk::AttachmentDescription> {
    Ok(vk::AttachmentDescription {
        format: blueprint.format()?,
        samples: vk::SampleCountFlags::from_raw(blueprint.shape.samples),
        initial_layout: vk::ImageLayout::GENERAL,
        final_layout: vk::ImageLayout::GENERAL,
        // The other members are zero, which loads and stores.
        ..Default::default()
    })
}

impl Session<'_> {
    fn blueprint(&self, target: Attachment, usage: Usage) -> Result<Blueprint> {
        let descriptor = Descriptor {
            resource: Some(target.resource),
            base_level: target.level,
            ..Descriptor::default()
        };
        let (resource, shape, texel) = self.arena.image(&descriptor)?;
        Ok(Blueprint::of_target(resource, shape, texel, usage))
    }

    /// Depth and stencil make one image.
    fn tested(&self, targets: &Targets) -> Result<Option<(Blueprint, u32)>> {
        let Some(first) = targets.depth.or(targets.stencil) else {
            return Ok(None);
        };
        let mut blueprint = self.blueprint(first, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        blueprint.stencil = match (targets.depth, targets.stencil) {
            (Some(_), Some(stencil)) => {
                let other = self.blueprint(stencil, Usage::empty())?;
                if (other.shape, stencil.level) != (blueprint.shape, first.level) {
                    let why =
                        "on a driver, the depth and the stencil buffer have the same mip levels";
                    return Err(DeviceError::Unsupported(why.into()));
                }
                Stencil::Beside(stencil.resource)
            }
            (None, _) => Stencil::Alone,
            (_, None) => Stencil::None,
        };
        Ok(Some((blueprint, first.level)))
    }

    fn is_resident(&self, id: ResourceId) -> bool {
        let job = self.arena.job;
        let tests_with_it = |step: &Step| matches!(step, Step::Draw(it) if [it.targets.depth, it.targets.stencil].contains(&Some(id.into())));
        job.resources[id.0].image.is_some_and(|it| it.samples > 1)
            && job.steps.iter().any(tests_with_it)
    }

    /// The value that a resident resource starts with. Nothing but draws and clears may touch it.
    fn first_value(&self, id: ResourceId) -> Result<u32> {
        let (job, resource) = (self.arena.job, &self.arena.job.resources[id.0]);
        let touches = |step: &Step| match *step {
            Step::Read(other) => other == id,
            Step::Copy { from, to, .. } => [from, to].contains(&id),
            Step::Clear(_) => false,
            Step::Dispatch(_) | Step::Draw(_) => step
                .shading()
                .is_some_and(|(_, it)| it.descriptors().any(|it| it.resource == Some(id))),
        };
        let size = resource.texel.map_or(1, |it| it.size());
        let first = &resource.bytes[..size];
        if job.steps.iter().any(touches) || resource.bytes.chunks(size).any(|it| it != first) {
            return Err(DeviceError::Unsupported(format!(
                "Vulkan cannot copy to or from {}, which is a multisampled depth or stencil buffer",
                resource.name
            )));
        }
        let bits = first
            .iter()
            .rev()
            .fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        Ok(match resource.texel.map(|it| (it.layout, it.numeric)) {
            Some((Layout::Depth { bits: width }, Numeric::UNorm)) => {
                (bits as f32 / ((1 << width) - 1) as f32).to_bits()
            }
            _ => bits,
        })
    }

    /// The draw's resident image, if it has one, with every clear so far done.
    pub(super) fn resident_target(&mut self, targets: &Targets) -> Result<Option<Image>> {
        let Some((blueprint, _)) = self.tested(targets)?.filter(|it| it.0.shape.samples > 1) else {
            return Ok(None);
        };
        let parts = [targets.depth, targets.stencil].map(|it| it.map(|it| it.resource));
        let shares = |image: &&Image| {
            image
                .blueprint
                .parts()
                .any(|(id, _)| parts.contains(&Some(id)))
        };
        let known = self.residents.iter().find(shares).copied();
        if known.is_some_and(|it| !it.blueprint.parts().eq(blueprint.parts())) {
            let why =
                "on a driver, a multisampled depth buffer goes with one stencil buffer throughout";
            return Err(DeviceError::Unsupported(why.into()));
        }
        let image = known.map_or_else(|| Image::create(self, &self.scope, blueprint), Ok)?;
        let mut clears = Vec::new();
        for (id, aspect) in blueprint.parts() {
            let first = known.is_none().then(|| self.first_value(id)).transpose()?;
            clears.extend(
                self.pending_clears
                    .remove(&id)
                    .or(first)
                    .map(|it| (aspect, it)),
            );
        }
        let scope = Scope::new(self.scope.device);
        scope.submit(|commands| {
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe {
                scope.barrier(
                    commands,
                    &Vec::from_iter(known.is_none().then(|| image.first_barrier())),
                )
            };
            for (aspect, value) in clears {
                image.clear(&scope, commands, (aspect, 0), [value; 4]);
                // SAFETY: `commands` is recording, and no render pass is open.
                unsafe { scope.barrier(commands, &[]) };
            }
            Ok(())
        })?;
        self.residents.extend(known.is_none().then_some(image));
        Ok(Some(image))
    }

    pub(super) fn make_clear(&mut self, &Clear { target, value }: &Clear) -> Result<()> {
        if self.is_resident(target.resource) {
            self.pending_clears.insert(target.resource, value[0]);
            return Ok(());
        }
        let scope = Scope::new(self.scope.device);
        let image = Image::create(self, &scope, self.blueprint(target, Usage::empty())?)?;
        scope.submit(|commands| {
            let shape = image.blueprint.shape;
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[image.first_barrier()]) };
            if shape.mip_levels > 1 || shape.layers > 1 {
                image.copy(self, &scope, commands, Direction::ToImage)?;
                // SAFETY: `commands` is recording, and no render pass is open.
                unsafe { scope.barrier(commands, &[]) };
            }
            image.clear(
                &scope,
                commands,
                (image.blueprint.aspect(), target.level),
                value,
            );
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[]) };
            image.copy(self, &scope, commands, Direction::ToArena)
        })
    }

    fn check_covers(&self, input: &InputAttachment, [width, height]: [u32; 2]) -> Result<()> {
        let [own_width, own_height, _] = input.blueprint.shape.extent_at(input.level);
        if own_width >= width && own_height >= height {
            return Ok(());
        }
        let name = &self.arena.job.resources[input.blueprint.resource.0].name;
        Err(DeviceError::InvalidJob(format!(
            "the input attachment `{name}` is {own_width} by {own_height}, and the draw is {width} by {height}"
        )))
    }

    /// Its attachments are the colour targets, the resolve targets, depth and stencil, and the inputs.
    pub(super) fn framebuffer(
        &self,
        scope: &Scope,
        targets: &Targets,
        resident: Option<Image>,
        inputs: &InputAttachments,
    ) -> Result<Framebuffer> {
        let limits = &self.physical.limits;
        within(
            "maxColorAttachments",
            targets.colours.len() as u64,
            limits.max_color_attachments,
        )?;
        within(
            "maxFramebufferWidth",
            targets.size[0].into(),
            limits.max_framebuffer_width,
        )?;
        within(
            "maxFramebufferHeight",
            targets.size[1].into(),
            limits.max_framebuffer_height,
        )?;
        let mut images = Vec::new();
        for &target in targets.colours.iter().chain(&targets.resolves) {
            let blueprint = self.blueprint(target, Usage::COLOR_ATTACHMENT)?;
            images.push((Image::create(self, scope, blueprint)?, target.level));
        }
        let tested = self.tested(targets)?;
        if let Some((blueprint, level)) = tested {
            images.push((
                resident.map_or_else(|| Image::create(self, scope, blueprint), Ok)?,
                level,
            ));
        }
        let (mut views, mut descriptions) = (Vec::new(), Vec::new());
        for (image, level) in &images {
            views.push(image.attachment_view(scope, *level)?);
            descriptions.push(description(image.blueprint)?);
        }
        let (mut read, unused) = (Vec::new(), vk::ATTACHMENT_UNUSED as usize);
        for (&index, input) in inputs {
            let most = limits.max_per_stage_descriptor_input_attachments;
            within(
                "maxPerStageDescriptorInputAttachments",
                u64::from(index) + 1,
                most,
            )?;
            self.check_covers(input, targets.size)?;
            read.resize(index as usize, unused);
            read.push(views.len());
            views.push(input.view);
            descriptions.push(description(input.blueprint)?);
        }
        let reference = |index: usize| vk::AttachmentReference {
            attachment: index as u32,
            layout: vk::ImageLayout::GENERAL,
        };
        let read = Vec::from_iter(read.into_iter().map(reference));
        let count = targets.colours.len();
        let colours = Vec::from_iter((0..count).map(reference));
        let resolves = (0..count).map(|it| {
            if it < targets.resolves.len() {
                count + it
            } else {
                unused
            }
        });
        let resolves = Vec::from_iter(resolves.map(reference));
        let depth = reference(if tested.is_some() {
            images.len() - 1
        } else {
            unused
        });
        let subpasses = [vk::SubpassDescription::default()
            .input_attachments(&read)
            .resolve_attachments(&resolves)
            .color_attachments(&colours)
            .depth_stencil_attachment(&depth)];
        let pass = vk::RenderPassCreateInfo::default()
            .attachments(&descriptions)
            .subpasses(&subpasses);
        // SAFETY: the views are alive, and each has the size and the format that the pass describes.
        unsafe {
            let made = scope.device.create_render_pass(&pass, None);
            let pass = scope.own("vkCreateRenderPass", made, ash::Device::destroy_render_pass)?;
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(pass)
                .attachments(&views)
                .width(targets.size[0])
                .height(targets.size[1])
                .layers(1);
            let made = scope.device.create_framebuffer(&info, None);
            images.truncate(images.len() - usize::from(resident.is_some()));
            Ok(Framebuffer {
                handle: scope.own(
                    "vkCreateFramebuffer",
                    made,
                    ash::Device::destroy_framebuffer,
                )?,
                pass,
                images: images.into_iter().map(|it| it.0).collect(),
            })
        }
    }
}
