//! Properties of the search, on seeded scenes.

use std::sync::Arc;

use crosslit_rays::{
    Choices, Geometry, Hit, Instance, InstanceFlags, Point, Primitives, Query, Ray, Scene,
    Structure, Transform, Traversable,
};

fn scene(primitives: Primitives, transform: Transform) -> Traversable {
    let geometry = Geometry {
        primitives,
        is_opaque: false,
    };
    let instance = Instance {
        structure: 0,
        transform,
        id: 0,
        hit_group_offset: 0,
        mask: 1,
        flags: InstanceFlags::default(),
    };
    Traversable::new(Arc::new(Scene {
        structures: vec![Arc::new(Structure {
            geometries: vec![geometry],
        })],
        instances: vec![instance],
    }))
}

fn candidates(scene: &Traversable, origin: Point, direction: Point, choices: Choices) -> Vec<Hit> {
    let ray = Ray {
        mask: 1,
        origin,
        direction,
        t_max: 100.0,
        ..Ray::default()
    };
    let mut query = Query {
        ray,
        ..Query::default()
    };
    std::iter::from_fn(|| {
        query
            .proceed(scene, choices)
            .then_some(query.candidate)
            .flatten()
    })
    .collect()
}

#[test]
fn a_hit_has_its_distance_its_weights_and_its_face() {
    let corners = [[0., 0., 0.], [4., 0., 0.], [0., 4., 0.]];
    let moved = Transform([2., 0., 0., 0., 0., 2., 0., 0., 0., 0., 2., -1.]);
    let scene = scene(Primitives::Triangles(vec![corners]), moved);
    let seen = |z: f32| {
        let hits = candidates(
            &scene,
            [2., 4., z],
            [0., 0., -z.signum()],
            Choices::default(),
        );
        Vec::from_iter(hits.iter().map(|it| (it.t, it.barycentrics, it.is_front)))
    };
    assert_eq!(seen(2.0), [(3.0, [0.25, 0.5], true)]);
    assert_eq!(seen(-3.0), [(2.0, [0.25, 0.5], false)]);
}

#[test]
fn a_ray_through_an_edge_or_a_corner_of_a_mesh_meets_one_triangle() {
    let squares = (0..16).map(|it| [(it % 4) as f32, (it / 4) as f32]);
    let mesh = squares.flat_map(|[x, y]| {
        let at = |right, up| [x + right, y + up, 0.0];
        [
            [at(0., 0.), at(1., 0.), at(1., 1.)],
            [at(0., 0.), at(1., 1.), at(0., 1.)],
        ]
    });
    let scene = scene(Primitives::Triangles(mesh.collect()), Transform::IDENTITY);
    for (place, other_edges) in (0..49).flat_map(|it| [(it, false), (it, true)]) {
        let [x, y] = [place % 7, place / 7].map(|it| (it + 1) as f32 / 2.0);
        let choices = Choices {
            other_edges,
            ..Choices::default()
        };
        for [dx, dy, dz] in [[0., 0., -1.], [0.5, 0.25, 1.], [-3., 1., -1.]] {
            let hits = candidates(&scene, [x - dx, y - dy, -dz], [dx, dy, dz], choices);
            assert_eq!(hits.len(), 1, "{x} {y} {dx}");
        }
    }
}

#[test]
fn the_hierarchy_finds_what_each_primitive_alone_does_in_either_order() {
    let (mut random, mut found) = (fastrand::Rng::with_seed(1), 0);
    let mut point = move || [(); 3].map(|()| random.f32() * 8.0 - 4.0);
    for round in 0..20 {
        let triangles = Vec::from_iter((0..60).map(|_| [point(), point(), point()]));
        let some = |range: std::ops::Range<usize>| match round % 2 {
            0 => Primitives::Triangles(triangles[range].to_vec()),
            _ => Primitives::Boxes(Vec::from_iter(
                triangles[range]
                    .iter()
                    .map(|[a, ..]| [*a, a.map(|it| it + 2.0)]),
            )),
        };
        let rows = [point(), point(), point(), point()];
        let transform = Transform(std::array::from_fn(|it| rows.as_flattened()[it] / 2.0));
        let whole = scene(some(0..60), transform);
        let parts = Vec::from_iter((0..60).map(|it| scene(some(it..it + 1), transform)));
        for (origin, direction) in (0..20).map(|_| (point(), point())) {
            let hits = |scene, far_first| {
                candidates(
                    scene,
                    origin,
                    direction,
                    Choices {
                        far_first,
                        other_edges: false,
                    },
                )
            };
            let alone = (0..).zip(&parts).flat_map(|(primitive, part)| {
                (hits(part, false).into_iter()).map(move |it| Hit { primitive, ..it })
            });
            let mut expected = Vec::from_iter(alone);
            expected.sort_by(|a, b| a.t.total_cmp(&b.t));
            assert_eq!(hits(&whole, false), expected);
            expected.reverse();
            assert_eq!(hits(&whole, true), expected);
            found += expected.len();
        }
    }
    assert!(found > 300, "{found}");
}
