//! The rules and limits that every draw keeps, whatever format it came from.

use numerics::texel::Layout;

use super::{Attribute, Draw, Geometry, Indices, Targets, Topology, Vertices, Viewport};
use crate::limits;
use crate::resource::Resource;
use crate::shader::ShaderStage;

impl Draw {
    /// Refuses a draw that no API can make, or that is past a limit.
    pub fn check(&self, resources: &[Resource]) -> Result<(), String> {
        self.check_stages()?;
        self.targets.check(resources)?;
        let Viewport {
            corner,
            size,
            depths,
        } = self.rasterization.viewport;
        let is_in_reach = |it: &f32| it.abs() <= 2.0 * limits::TARGET_SIDE as f32;
        let numbers = [corner, size, depths, [self.rasterization.line_width; 2]];
        if !numbers.as_flattened().iter().all(is_in_reach) || size[0] <= 0.0 {
            return Err("the viewport is empty, or it or the line width is out of range".into());
        } else if self.fetched().any(|id| id.0 >= resources.len()) {
            return Err("a vertex buffer is not among the resources".into());
        }
        self.vertices().map_or(Ok(()), |it| it.check(resources))
    }

    fn check_stages(&self) -> Result<(), &'static str> {
        use ShaderStage::*;
        let stages = Vec::from_iter(self.shaders.iter().map(|it| it.stage));
        let before_fragments = stages.strip_suffix(&[Fragment]).unwrap_or(&stages);
        let has_patches = |it: &Vertices| matches!(it.topology, Topology::PatchList(_));
        match (&self.geometry, before_fragments) {
            (self::Geometry::Cover, []) | (self::Geometry::Groups(_), [Mesh] | [Task, Mesh]) => {
                Ok(())
            }
            (self::Geometry::Vertices(it), [Vertex] | [Vertex, Geometry]) if !has_patches(it) => {
                Ok(())
            }
            (
                self::Geometry::Vertices(it),
                [Vertex, Hull, Domain] | [Vertex, Hull, Domain, Geometry],
            ) if has_patches(it) => Ok(()),
            (_, [Vertex] | [Vertex, Geometry] | [Vertex, Hull, Domain, ..]) => {
                Err("the topology is a list of patches if the draw has tessellation, and only then")
            }
            _ => Err(
                "a draw has at most one shader of each stage; hull and domain shaders go together, \
                 and they and a geometry shader need a vertex shader",
            ),
        }
    }
}

impl Vertices {
    fn check(&self, resources: &[Resource]) -> Result<(), String> {
        let ends = [
            (self.first, self.count),
            (self.first_instance, self.instances),
        ];
        if u64::from(self.count) * u64::from(self.instances) > limits::VERTICES {
            let limit = limits::VERTICES;
            return Err(format!(
                "the limit is {limit} vertices in a draw, over all its instances"
            ));
        } else if ends
            .iter()
            .any(|(first, count)| first.checked_add(*count).is_none())
        {
            return Err("the last vertex or instance has a number of more than 32 bits".into());
        } else if self.attributes.len() > limits::ATTRIBUTES {
            return Err(format!(
                "the limit is {} vertex attributes",
                limits::ATTRIBUTES
            ));
        }
        for (index, Attribute { location, .. }) in self.attributes.iter().enumerate() {
            if self.attributes[..index]
                .iter()
                .any(|it| it.location == *location)
            {
                return Err(format!("two vertex attributes have location {location}"));
            }
        }
        let Some(Indices { resource, size, .. }) = self.indices else {
            return Ok(());
        };
        let Resource { name, bytes, .. } = &resources[resource.0];
        if ![1, 2, 4].contains(&size) {
            Err(format!("the indices in {name} must have 8, 16 or 32 bits"))
        } else if bytes.len() / (size as usize) < self.count as usize {
            Err(format!(
                "the draw takes {} indices, and {name} has fewer",
                self.count
            ))
        } else {
            Ok(())
        }
    }
}

impl Targets {
    fn check(&self, resources: &[Resource]) -> Result<(), String> {
        if self
            .size
            .iter()
            .any(|it| !(1..=limits::TARGET_SIDE).contains(it))
        {
            let limit = limits::TARGET_SIDE;
            return Err(format!("a render target has sides of 1 to {limit} pixels"));
        } else if self.colours.len() > limits::COLOUR_TARGETS {
            let limit = limits::COLOUR_TARGETS;
            return Err(format!("the limit is {limit} render targets"));
        } else if self.resolves.len() > self.colours.len() {
            return Err("there are more resolve targets than render targets".into());
        }
        let (samples, drawn) = (self.samples(resources), self.drawn().count());
        for (index, target) in self.all().enumerate() {
            let resource = resources.get(target.resource.0);
            let resource = resource.ok_or("a render target is not among the resources")?;
            let (name, is_depth) = (&resource.name, Some(target) == self.depth);
            let Some((shape, format)) = resource.image.zip(resource.texel) else {
                return Err(format!(
                    "{name} is drawn to, so it needs a size and a texel format"
                ));
            };
            let [width, height, depth] = shape.extent_at(target.level);
            let resolved = index.checked_sub(drawn).map(|it| self.colours[it].resource);
            let texels = shape.texels_before(shape.mip_levels);
            let problem = if self
                .all()
                .take(index)
                .any(|it| it.resource == target.resource)
            {
                "is a target of the draw twice"
            } else if shape.check().is_err()
                || texels.saturating_mul(format.size() as u64) != resource.bytes.len() as u64
            {
                "does not have the bytes of its texels"
            } else if target.level >= shape.mip_levels || depth > 1 {
                "has no flat mip level to draw to there"
            } else if [width, height] != self.size {
                "does not have the size of the other targets"
            } else if is_depth != matches!(format.layout, Layout::Depth { .. }) {
                "needs a depth format if it is the depth buffer, and only then"
            } else if Some(target) == self.stencil && format != Targets::STENCIL_FORMAT {
                "is the stencil buffer, so its texels are one UInt8"
            } else if resolved.is_none() && shape.samples != samples {
                "does not have the number of samples of the other targets"
            } else if resolved.is_some_and(|it| {
                samples == 1 || shape.samples > 1 || resources[it.0].texel != Some(format)
            }) {
                "must have one sample, and resolve a multisampled target of its own format"
            } else {
                continue;
            };
            return Err(format!("{name} {problem}"));
        }
        Ok(())
    }
}
