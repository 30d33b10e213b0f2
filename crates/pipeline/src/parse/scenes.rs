//! `AccelerationStructures`. They are built from the first contents of their buffers.

use std::collections::HashMap;
use std::sync::Arc;

use rays::{Geometry, Instance, InstanceFlags, Point, Primitives, Scene, Structure, Transform};

use super::draw_state::floats;
use super::{Parser, at, declare, find};
use crate::job::ResourceId;
use crate::limits;
use crate::resource::Resource;
use crate::yaml::{Fields, Node, Result};

const TRIANGLE_KEYS: &[&str] = &[
    "VertexBuffer",
    "VertexFormat",
    "VertexStride",
    "VertexCount",
    "IndexBuffer",
    "IndexFormat",
    "IndexCount",
    "Opaque",
    "Transform",
];
const BOX_KEYS: &[&str] = &["AABBBuffer", "AABBCount", "AABBStride", "Opaque"];
const INSTANCE_KEYS: &[&str] = &[
    "BLAS",
    "Transform",
    "InstanceID",
    "InstanceMask",
    "InstanceContributionToHitGroupIndex",
    "InstanceFlags",
];
const INSTANCE_FLAGS: &[(&str, InstanceFlags)] = &[
    ("TriangleCullDisable", InstanceFlags::NO_FACE_CULLING),
    ("TriangleFrontCounterclockwise", InstanceFlags::FLIP_FACING),
    ("ForceOpaque", InstanceFlags::FORCE_OPAQUE),
    ("ForceNonOpaque", InstanceFlags::FORCE_NON_OPAQUE),
];

/// The bottom-level structures, and the number of each by its name.
type Structures<'a> = (Vec<Arc<Structure>>, HashMap<&'a str, usize>);

impl<'a> Parser<'a> {
    pub(super) fn add_scenes(&mut self) -> Result<()> {
        let all = (self.root).fields("AccelerationStructures", &["BLAS", "TLAS"])?;
        let mut structures = Structures::default();
        for (index, node) in all.list("BLAS")?.iter().enumerate() {
            let fields = node.fields(&["Name", "Triangles", "AABBs"])?;
            declare(&mut structures.1, fields.require("Name")?, index)?;
            structures.0.push(self.structure(fields)?.into());
        }
        for (index, node) in all.list("TLAS")?.iter().enumerate() {
            let fields = node.fields(&["Name", "ArraySize", "Instances"])?;
            let name = declare(&mut self.scene_names, fields.require("Name")?, index)?;
            if self.buffer_names.contains_key(name) || self.sampler_names.contains_key(name) {
                return Err(node.fault("a buffer or a sampler has this name too"));
            }
            let (count, instances) = (
                fields.optional("ArraySize", Node::positive)?,
                fields.require("Instances")?,
            );
            let lists = match count {
                None | Some(1) => std::slice::from_ref(instances),
                Some(count) if instances.list()?.len() == count as usize => instances.list()?,
                Some(count) => {
                    return Err(instances.fault(format!("expected {count} lists of instances")));
                }
            };
            let each = lists.iter().enumerate().map(|(element, list)| {
                let name = match lists.len() {
                    1 => name.into(),
                    _ => format!("{name}[{element}]"),
                };
                self.add_scene(name, list, &structures)
            });
            let resources = each.collect::<Result<_>>()?;
            self.scenes.push(resources);
        }
        Ok(())
    }

    fn add_scene(
        &mut self,
        name: String,
        list: &Node,
        structures: &Structures,
    ) -> Result<ResourceId> {
        let (mut scene, mut numbers) = (Scene::default(), HashMap::new());
        for node in list.list()? {
            let mut instance = instance(node.fields(INSTANCE_KEYS)?, structures)?;
            let structure = &structures.0[instance.structure];
            let mut count = 1;
            instance.structure = *numbers.entry(instance.structure).or_insert_with(|| {
                count +=
                    (structure.geometries.iter().map(|it| it.primitives.count())).sum::<usize>();
                scene.structures.push(structure.clone());
                scene.structures.len() - 1
            });
            self.count_primitives(count, node)?;
            scene.instances.push(instance);
        }
        let resource = Resource {
            name,
            bytes: scene.table(),
            scene: Some(scene.into()),
            ..Resource::default()
        };
        (self.builder.reserve(resource.bytes.len() as u64))
            .and_then(|()| self.builder.add_resource(resource))
            .map_err(at(list.mark))
    }

    fn count_primitives(&mut self, count: usize, node: &Node) -> Result<()> {
        self.primitives = self.primitives.saturating_add(count);
        match self.primitives > limits::PRIMITIVES {
            true => Err(node.fault(format!(
                "this takes the pipeline past the limit of {} triangles, boxes and instances",
                limits::PRIMITIVES
            ))),
            false => Ok(()),
        }
    }

    fn structure(&mut self, fields: Fields<'a>) -> Result<Structure> {
        let (triangles, boxes) = (fields.list("Triangles")?, fields.list("AABBs")?);
        if triangles.is_empty() == boxes.is_empty() {
            return Err(fields.mark.fault("a BLAS has either Triangles or AABBs"));
        }
        let geometry = |node: &'a Node<'a>| {
            let fields = node.fields(if boxes.is_empty() {
                TRIANGLE_KEYS
            } else {
                BOX_KEYS
            })?;
            Ok(Geometry {
                is_opaque: fields.optional("Opaque", Node::flag)?.unwrap_or(true),
                primitives: match boxes.is_empty() {
                    true => self.triangles(fields)?,
                    false => self.boxes(fields)?,
                },
            })
        };
        let geometries = triangles.iter().chain(boxes).map(geometry);
        Ok(Structure {
            geometries: geometries.collect::<Result<_>>()?,
        })
    }

    /// The first `size` bytes of each of `count` items that lie `stride` apart in a buffer.
    fn items(
        &mut self,
        name: &'a Node<'a>,
        count: u32,
        [size, stride]: [usize; 2],
    ) -> Result<impl Iterator<Item = &[u8]>> {
        let id = self.only_resource(name)?;
        self.geometry_buffers.insert(name.text()?);
        let Resource {
            bytes, poisoned, ..
        } = self.builder.resource(id);
        let needed =
            (count.checked_sub(1)).map_or(0, |last| u64::from(last) * stride as u64 + size as u64);
        if needed > bytes.len() as u64 || *poisoned {
            let given = if *poisoned { 0 } else { bytes.len() };
            return Err(name.fault(format!(
                "this needs {needed} bytes of data, and the buffer has {given}"
            )));
        }
        Ok((0..count as usize).map(move |index| &bytes[index * stride..][..size]))
    }

    fn triangles(&mut self, fields: Fields<'a>) -> Result<Primitives> {
        let formats = [("RGB32Float", 12), ("RG32Float", 8), ("RGBA32Float", 12)];
        let size = fields.optional("VertexFormat", |it| it.choice(&formats))?;
        let stride = fields
            .optional("VertexStride", Node::positive)?
            .unwrap_or(12);
        let transform = fields.optional("Transform", floats)?.map(Transform);
        let (name, count) = (
            fields.require("VertexBuffer")?,
            fields.require("VertexCount")?,
        );
        let corners = fields
            .get("IndexBuffer")
            .map_or(Ok(count), |_| fields.require("IndexCount"))?;
        if !corners.count()?.is_multiple_of(3) {
            return Err(corners.fault("triangles need a multiple of three"));
        }
        self.count_primitives(corners.count()?.max(count.count()?) as usize / 3, corners)?;
        let vertices = self.items(name, count.count()?, [size.unwrap_or(12), stride as usize])?;
        let placed = vertices.map(|it| transform.map_or(point(it), |by| by.of_point(point(it))));
        let mut points = Vec::from_iter(placed);
        if let Some(name) = fields.get("IndexBuffer") {
            let size = fields.optional("IndexFormat", |it| {
                it.choice(&[("Uint16", 2), ("Uint32", 4)])
            })?;
            let indices = self.items(name, corners.count()?, [size.unwrap_or(4); 2])?;
            let indexed = indices.map(|bytes| {
                let index = (bytes.iter().rev()).fold(0, |all, it| all << 8 | usize::from(*it));
                let lack = || name.fault(format!("the index {index} is not below VertexCount"));
                points.get(index).copied().ok_or_else(lack)
            });
            points = indexed.collect::<Result<_>>()?;
        }
        Ok(Primitives::Triangles(points.as_chunks().0.to_vec()))
    }

    fn boxes(&mut self, fields: Fields<'a>) -> Result<Primitives> {
        let (name, count) = (fields.require("AABBBuffer")?, fields.require("AABBCount")?);
        let stride = fields.optional("AABBStride", Node::positive)?.unwrap_or(24);
        self.count_primitives(count.count()? as usize, count)?;
        let items = self.items(name, count.count()?, [24, stride as usize])?;
        let all = Vec::from_iter(items.map(|it| [point(&it[..12]), point(&it[12..])]));
        let is_inverted = |[least, most]: &[Point; 2]| (0..3).any(|it| least[it] > most[it]);
        match all.iter().position(is_inverted) {
            Some(index) => Err(name.fault(format!(
                "box {index} has a minimum that is above its maximum"
            ))),
            None => Ok(Primitives::Boxes(all)),
        }
    }
}

/// A coordinate that is left out is zero.
fn point(bytes: &[u8]) -> Point {
    let words = bytes.as_chunks().0;
    [0, 1, 2].map(|axis| words.get(axis).map_or(0.0, |it| f32::from_le_bytes(*it)))
}

/// Its structure has the number that it has in the pipeline.
fn instance(fields: Fields, (_, names): &Structures) -> Result<Instance> {
    let number = |key, bits: u32| {
        fields.optional(key, |node| match node.count()? {
            value if value >> bits == 0 => Ok(value),
            _ => Err(node.fault(format!("{key} has {bits} bits"))),
        })
    };
    let transform = fields
        .optional("Transform", floats)?
        .map_or(Transform::IDENTITY, Transform);
    if transform.inverse().is_none() {
        return Err(fields
            .mark
            .fault("an instance's Transform must have an inverse"));
    }
    let mut flags = InstanceFlags::default();
    for node in fields.list("InstanceFlags")? {
        flags.0 |= node.choice(INSTANCE_FLAGS)?.0;
        if flags.has(InstanceFlags::FORCE_OPAQUE) && flags.has(InstanceFlags::FORCE_NON_OPAQUE) {
            return Err(node.fault("an instance is not both ForceOpaque and ForceNonOpaque"));
        }
    }
    Ok(Instance {
        structure: find(names, fields.require("BLAS")?, "BLAS")?,
        transform,
        id: number("InstanceID", 24)?.unwrap_or(0),
        hit_group_offset: number("InstanceContributionToHitGroupIndex", 24)?.unwrap_or(0),
        mask: number("InstanceMask", 8)?.unwrap_or(0xff) as u8,
        flags,
    })
}
