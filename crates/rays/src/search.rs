//! Finds the next hit of a ray. Hits are in the order of their distances, and then of their numbers,
//! so a query needs to remember only the last.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::hierarchy::{Hierarchy, around};
use crate::intersect::Line;
use crate::{
    Choices, Hit, HitKind, Instance, InstanceFlags, Primitives, Ray, RayFlags, Scene, Structure,
    Transform,
};

pub struct Traversable {
    scene: Arc<Scene>,
    /// For each structure: the numbers of a geometry and of a primitive.
    primitives: Vec<Hierarchy<[u32; 2]>>,
    /// The number of an instance, and the transform into its space.
    instances: Hierarchy<(u32, Transform)>,
}

fn primitives_of(structure: &Structure) -> Hierarchy<[u32; 2]> {
    let mut items = Vec::new();
    for (number, geometry) in (0..).zip(&structure.geometries) {
        for index in 0..geometry.primitives.count() {
            let points = geometry.primitives.points(index);
            if !points.as_flattened().iter().any(|it| it.is_nan()) {
                items.push((around(points.iter().copied()), [number, index as u32]));
            }
        }
    }
    Hierarchy::new(items)
}

fn order(a: &Hit, b: &Hit) -> Ordering {
    let numbers = |it: &Hit| [it.instance, it.geometry, it.primitive];
    (a.t.total_cmp(&b.t)).then_with(|| numbers(a).cmp(&numbers(b)))
}

impl Traversable {
    pub fn new(scene: Arc<Scene>) -> Self {
        let primitives = Vec::from_iter(scene.structures.iter().map(|it| primitives_of(it)));
        let placed = (0..).zip(&scene.instances).filter_map(|(number, it)| {
            let sides = primitives.get(it.structure)?.bounds()?;
            let corner = |bits: usize| [0, 1, 2].map(|axis| sides[bits >> axis & 1][axis]);
            let [least, most] = around((0..8).map(|bits| it.transform.of_point(corner(bits))));
            // The transform and its inverse are each rounded.
            let slack = (least.iter().chain(&most)).fold(0.0, |all, it| it.abs().max(all)) * 1e-5;
            let bounds = [least.map(|it| it - slack), most.map(|it| it + slack)];
            Some((bounds, (number, it.transform.inverse()?)))
        });
        Self {
            instances: Hierarchy::new(placed.collect()),
            primitives,
            scene,
        }
    }

    /// The first hit after `last` that the ray does not cull.
    pub(crate) fn next_hit(&self, ray: &Ray, last: Option<&Hit>, choices: Choices) -> Option<Hit> {
        let precedes = |a: &Hit, b: &Hit| match choices.far_first {
            true => order(a, b).is_gt(),
            false => order(a, b).is_lt(),
        };
        // The end of the window that the search has reached, and the one that a hit moves.
        let (reached, narrowed) = (
            usize::from(choices.far_first),
            usize::from(!choices.far_first),
        );
        let (mut window, mut best) = ([ray.t_min, ray.t_max], None::<Hit>);
        if let Some(last) = last {
            window[reached] = last.t.min(ray.t_max);
        }
        let [origin, direction] = [ray.origin, ray.direction].map(|it| it.map(f64::from));
        let world = Line::new(origin, direction);
        let in_instance = |(number, to_object): &(u32, Transform), window: &mut [f32; 2]| {
            let instance = &self.scene.instances[*number as usize];
            if instance.mask & ray.mask == 0 {
                return;
            }
            let line = Line::new(
                to_object.times(origin, 1.0),
                to_object.times(direction, 0.0),
            );
            let meeting = Meeting {
                ray,
                line: &line,
                instance: (*number, instance),
                structure: &self.scene.structures[instance.structure],
                choices,
            };
            let at_primitive = |numbers: &[u32; 2], window: &mut [f32; 2]| {
                if let Some(hit) = meeting.hit(*numbers)
                    && last.is_none_or(|last| precedes(last, &hit))
                    && best.as_ref().is_none_or(|best| precedes(&hit, best))
                {
                    (window[narrowed], best) = (hit.t, Some(hit));
                }
            };
            (self.primitives[instance.structure]).visit(
                &line,
                (window, choices.far_first),
                at_primitive,
            );
        };
        (self.instances).visit(&world, (&mut window, choices.far_first), in_instance);
        best
    }
}

/// A ray in the space of one instance.
struct Meeting<'a> {
    ray: &'a Ray,
    line: &'a Line,
    instance: (u32, &'a Instance),
    structure: &'a Structure,
    choices: Choices,
}

impl Meeting<'_> {
    fn hit(&self, [geometry, primitive]: [u32; 2]) -> Option<Hit> {
        let (ray, (instance, Instance { flags, .. })) = (self.ray, self.instance);
        let (own, has) = (&self.structure.geometries[geometry as usize], |it| {
            ray.flags.has(it)
        });
        let is_opaque = match () {
            () if has(RayFlags::OPAQUE) || has(RayFlags::NON_OPAQUE) => has(RayFlags::OPAQUE),
            () if flags.has(InstanceFlags::FORCE_OPAQUE) => true,
            () => own.is_opaque && !flags.has(InstanceFlags::FORCE_NON_OPAQUE),
        };
        if has(if is_opaque {
            RayFlags::CULL_OPAQUE
        } else {
            RayFlags::CULL_NON_OPAQUE
        }) {
            return None;
        }
        let hit = |kind, t: f32| Hit {
            kind,
            // A ray may start at -0.
            t: t + 0.0,
            instance,
            geometry,
            primitive,
            barycentrics: [0.0; 2],
            is_front: false,
            is_opaque,
        };
        match &own.primitives {
            Primitives::Boxes(all) if !has(RayFlags::SKIP_BOXES) => {
                let [enter, leave] = self.line.span(&all[primitive as usize]);
                let first = enter.max(ray.t_min.into());
                (first <= leave.min(ray.t_max.into()) && first.is_finite())
                    .then(|| hit(HitKind::Box, first as f32))
            }
            Primitives::Triangles(all) if !has(RayFlags::SKIP_TRIANGLES) => {
                let crossing = self
                    .line
                    .crossing(&all[primitive as usize], self.choices.other_edges)?;
                let is_front = crossing.is_front != flags.has(InstanceFlags::FLIP_FACING);
                let is_culled = !flags.has(InstanceFlags::NO_FACE_CULLING)
                    && has(if is_front {
                        RayFlags::CULL_FRONT
                    } else {
                        RayFlags::CULL_BACK
                    });
                (!is_culled && ray.t_min < crossing.t && crossing.t < ray.t_max).then(|| Hit {
                    barycentrics: crossing.barycentrics,
                    is_front,
                    ..hit(HitKind::Triangle, crossing.t)
                })
            }
            Primitives::Boxes(_) | Primitives::Triangles(_) => None,
        }
    }
}
