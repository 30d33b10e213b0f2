//! Which samples primitives cover.

use crosslit_raster::{At, Interpolant, LANES, Lines, Raster, Rules, Vertex, sample_positions};
use fastrand::Rng;
use pipeline::draw::{Rasterization, Viewport};

fn raster(rules: Rules, size: [u32; 2], samples: u32) -> Raster {
    let state = Rasterization {
        viewport: Viewport::whole(size),
        ..Rasterization::default()
    };
    Raster::new(state, rules, size, sample_positions(samples).unwrap(), None)
}

/// How often each sample is covered.
fn counts(raster: &Raster, [width, height]: [u32; 2], samples: u32) -> Vec<u32> {
    let mut counts = vec![0; (width * height * samples) as usize];
    for (quad, lane) in raster
        .quads
        .iter()
        .flat_map(|it| (0..4).map(move |lane| (it, lane)))
    {
        let [x, y] = quad.pixel(lane);
        for sample in (0..samples).filter(|it| quad.coverage[lane] >> it & 1 != 0) {
            counts[((y * width + x) * samples + sample) as usize] += 1;
        }
    }
    counts
}

/// The triangles of a grid that reaches past the viewport, each of whose points has been moved.
fn mesh(rng: &mut Rng, size: [u32; 2]) -> Vec<[[f32; 4]; 3]> {
    let (cells, reach) = (rng.usize(1..6), [1.125, 3.0, 1e7][rng.usize(..3)]);
    let is_aligned = rng.bool();
    let mut point = |at: [usize; 2]| {
        let [x, y] = [0, 1].map(|axis| {
            let moved = (at[axis] as f32 + 0.4 * (rng.f32() - 0.5)) / cells as f32 * 2.0 - 1.0;
            match at[axis] {
                0 => -reach,
                last if last == cells => reach,
                // Edges then pass through the centres of pixels.
                _ if is_aligned => (moved * size[axis] as f32).round() / size[axis] as f32,
                _ => moved,
            }
        });
        let w = [1.0, 0.25, 8.0][rng.usize(..3)];
        [x * w, y * w, rng.f32() * w, w]
    };
    let side = cells + 1;
    let points = Vec::from_iter((0..side * side).map(|index| point([index % side, index / side])));
    let mut triangles = Vec::new();
    for first in (0..cells).flat_map(|y| (0..cells).map(move |x| y * side + x)) {
        let ring = [first, first + 1, first + side + 1, first + side].map(|it| points[it]);
        let turn = |a: [f32; 4], b: [f32; 4], c: [f32; 4]| {
            let [a, b, c] = [a, b, c].map(|it| [it[0], it[1]].map(|at| f64::from(at / it[3])));
            (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        };
        // A cell that is not convex can be split along one diagonal only.
        let halves = |at: usize| [[0, 1, 2], [0, 2, 3]].map(|it| it.map(|n| ring[(at + n) % 4]));
        let least = |at: usize| {
            halves(at)
                .map(|[a, b, c]| turn(a, b, c))
                .into_iter()
                .fold(f64::MAX, f64::min)
        };
        for mut triangle in halves(usize::from(least(1) > least(0))) {
            rng.shuffle(&mut triangle);
            triangles.push(triangle);
        }
    }
    triangles
}

#[test]
fn a_mesh_covers_each_sample_exactly_once() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (size, samples) = ([rng.u32(24..48), rng.u32(24..48)], 1 << rng.u32(0..5));
        let rules = Rules {
            coarse_snapping: rng.bool().then(|| [rng.bool(), rng.bool()]),
            owns_top_left: rng.bool(),
            ..Rules::VULKAN
        };
        let mut raster = raster(rules, size, samples);
        for triangle in mesh(rng, size) {
            raster.add(0, &triangle.map(Vertex::from));
        }
        let counts = counts(&raster, size, samples);
        assert_eq!(counts.iter().position(|&it| it != 1), None, "seed {seed}");
    }
}

/// What primitives with these corners, in pixels, cover of a target of 4 by 4.
fn picture(rules: Rules, corners: &[[f32; 2]]) -> String {
    let mut raster = raster(rules, [4, 4], 1);
    let vertex = |[x, y]: &[f32; 2]| Vertex::from([x / 2.0 - 1.0, y / 2.0 - 1.0, 0.0, 1.0]);
    raster.add(0, &Vec::from_iter(corners.iter().map(vertex)));
    let counts = counts(&raster, [4, 4], 1);
    let row = |row: &[u32]| String::from_iter(row.iter().map(|&it| ['.', '#'][it as usize]));
    Vec::from_iter(counts.chunks(4).map(row)).join(" ")
}

#[test]
fn a_sample_on_an_edge_goes_to_the_top_left_or_the_other_way() {
    let triangle = [[0.5, 0.5], [3.5, 0.5], [0.5, 3.5]];
    assert_eq!(picture(Rules::DIRECT3D, &triangle), "###. ##.. #... ....");
    let other = Rules {
        owns_top_left: false,
        ..Rules::VULKAN
    };
    assert_eq!(picture(other, &triangle), ".... .##. .#.. ....");
}

#[test]
fn a_line_of_direct3d_covers_the_diamonds_that_it_leaves() {
    let line = [[0.7, 1.5], [3.7, 1.5]];
    assert_eq!(picture(Rules::DIRECT3D, &line), ".... ###. .... ....");
    assert_eq!(
        picture(Rules::DIRECT3D, &[line[1], line[0]]),
        ".... .### .... ...."
    );
    assert_eq!(picture(Rules::VULKAN, &line), ".... .### .... ....");
    let strict = Rules {
        lines: Lines::Rectangles,
        ..Rules::VULKAN
    };
    assert_eq!(
        picture(strict, &[[0.0, 0.0], [4.0, 4.0]]),
        "#... .#.. ..#. ...#"
    );
}

#[test]
fn a_triangle_that_passes_behind_the_eye_keeps_its_weights() {
    let corners = [
        [-1.0, -0.5, 0.5, 1.0],
        [1.0, -0.5, 0.5, 1.0],
        [0.0, 3.0, -0.5, -1.0],
    ];
    let mut raster = raster(Rules::VULKAN, [16, 16], 1);
    raster.add(0, &corners.map(Vertex::from));
    assert!(raster.quads.count() > 20);
    for (index, quad) in raster.quads.iter().enumerate() {
        let (batch, lane) = (raster.quads.batch(4 * index / LANES), 4 * index % LANES);
        assert_eq!(batch.quad(lane), quad);
        let weights = [0, 1, 2].map(|corner| {
            let mut bits = [0; LANES];
            raster.interpolate(Interpolant::Weight(corner, At::Centre), batch, &mut bits);
            f32::from_bits(bits[lane])
        });
        // The point with these weights must lie on the ray through the pixel.
        let mixed = |axis: usize| {
            (0..3)
                .map(|it| weights[it] * corners[it][axis])
                .sum::<f32>()
        };
        for (axis, pixel) in quad.pixel(0).into_iter().enumerate() {
            let seen = (mixed(axis) / mixed(3) + 1.0) * 8.0;
            assert!((seen - pixel as f32 - 0.5).abs() < 0.01, "{quad:?}");
        }
    }
}
