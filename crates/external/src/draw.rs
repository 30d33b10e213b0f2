//! The one kind of draw that offloader makes: one cleared colour target, one vertex buffer, and a
//! state that no key changes.

use pipeline::device::Api;
use pipeline::draw::{
    Attachment, Clear, DepthTest, Draw, Geometry, Merging, Rasterization, Topology, Vertices,
    Viewport,
};
use pipeline::job::{Job, ResourceId, Step};
use pipeline::resource::Comparison;

use crate::{Result, unsupported};

/// The render target of a draw, if offloader would make that draw after those clears.
pub(crate) fn target(job: &Job, draw: &Draw, clears: &[&Clear], api: Api) -> Result<ResourceId> {
    let targets = &draw.targets;
    let (&[Attachment { resource, level: 0 }], None, []) =
        (&targets.colours[..], targets.stencil, &targets.resolves[..])
    else {
        return unsupported("a draw that has other than one colour target, or has stencil");
    };
    let is_fresh = |it: &ResourceId| {
        let is_read = (job.steps.iter()).any(|step| matches!(step, Step::Read(read) if read == it));
        let mut depths = job.resources[it.0].bytes.chunks(4);
        !is_read && depths.all(|depth| depth == 1.0_f32.to_le_bytes())
    };
    let cleared = Clear {
        target: resource.into(),
        value: [0; 4],
    };
    let rasterization = Rasterization {
        viewport: Viewport::whole(targets.size).flipped(),
        ..Rasterization::default()
    };
    let compare = match api {
        Api::DirectX => Comparison::Less,
        _ => Comparison::LessEqual,
    };
    let writes = true;
    let merging = Merging {
        depth: Some(DepthTest { compare, writes }),
        ..Merging::default()
    };
    if clears != [&cleared] || !targets.depth.is_some_and(|it| is_fresh(&it.resource)) {
        unsupported("a draw's own depth buffer, or a target that does not start as zeros")
    } else if (draw.rasterization, draw.merging) != (rasterization, merging) {
        unsupported("a `DrawState`")
    } else if draw.geometry == Geometry::Cover {
        unsupported("a draw with no vertex shader")
    } else {
        (draw.vertices()).map_or(Ok(()), |it| check_vertices(job, it, api))?;
        Ok(resource)
    }
}

fn check_vertices(job: &Job, vertices: &Vertices, api: Api) -> Result<()> {
    use Topology::{LineList, PatchList, PointList, TriangleList};
    let Vertices {
        topology,
        attributes,
        count,
        ..
    } = vertices;
    let plain = Vertices {
        attributes: attributes.clone(),
        ..Vertices::new(*topology, *count)
    };
    if *vertices != plain {
        return unsupported("indices, instances or a first vertex");
    } else if !matches!(topology, PointList | LineList | TriangleList | PatchList(_)) {
        return unsupported("strips, fans or adjacency");
    }
    let stride: u32 = attributes.iter().map(|it| it.format.size() as u32).sum();
    for (location, it) in (0..).zip(attributes) {
        let size = job.resources[it.resource.0].bytes.len() as u64;
        // offloader gives each semantic the index 0.
        let is_name = |name: &String| name.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
        if (it.location, it.resource, it.stride) != (location, attributes[0].resource, stride)
            || it.is_per_instance
            || u64::from(*count) * u64::from(stride) > size
        {
            return unsupported("attributes that do not fill one vertex buffer");
        } else if api == Api::DirectX && !it.semantic.as_ref().is_some_and(is_name) {
            return unsupported("an attribute with no `Name`, or with a number in it");
        }
    }
    Ok(())
}
