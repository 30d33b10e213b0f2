//! Takes a primitive from clip coordinates to quads.

use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::draw::{PolygonMode, Rasterization};

use crate::clip::{Clipped, Side};
use crate::interpolate::{Piece, Plane};
use crate::scan::{Point, SUBPIXELS, Scanner, doubled_area};
use crate::{Lines, Quad, Quads, Rules};

/// Triangles are clipped this many pixels from the viewport's centre, so that products of positions
/// fit in 64 bits.
const GUARD_BAND: f64 = (1 << 20) as f64;
const POINT_SIZES: [f32; 2] = [1.0, 1024.0];

/// What the last shader before rasterisation gave a vertex.
#[derive(Clone, Copy, Debug)]
pub struct Vertex<'a> {
    pub position: [f32; 4],
    pub point_size: f32,
    pub clip_distances: &'a [f32],
    pub cull_distances: &'a [f32],
}

impl From<[f32; 4]> for Vertex<'_> {
    fn from(position: [f32; 4]) -> Self {
        Self {
            position,
            point_size: 1.0,
            clip_distances: &[],
            cull_distances: &[],
        }
    }
}

/// A vertex in the framebuffer.
#[derive(Clone, Copy)]
struct Projected {
    point: Point,
    depth: f64,
    /// Its share of each corner, divided by its w.
    weights: [f64; 3],
}

impl Projected {
    fn pixels(&self) -> [f64; 2] {
        self.point.map(|it| it as f64 / SUBPIXELS as f64)
    }
}

/// The quads of a draw, in the order of its primitives.
pub struct Raster {
    pub quads: Quads,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) state: Rasterization,
    pub(crate) rules: Rules,
    pub(crate) scanner: Scanner,
    pub(crate) size: [u32; 2],
    depth_format: Option<TexelFormat>,
    sides: Vec<Side>,
    /// These two only keep their memory from one primitive to the next.
    clipped: Vec<Clipped>,
    projected: Vec<Projected>,
}

impl Raster {
    /// `positions` are the [`crate::sample_positions`] of the targets, whose size is `size`.
    pub fn new(
        state: Rasterization,
        rules: Rules,
        size: [u32; 2],
        positions: &'static [[u8; 2]],
        depth_format: Option<TexelFormat>,
    ) -> Self {
        let viewport = state.viewport;
        let bounds = [0, 1].map(|axis| {
            let ends = [0.0, viewport.size[axis]].map(|it| viewport.corner[axis] + it);
            let pixel = |edge: f32| ((edge - 0.5).ceil() as i64).clamp(0, size[axis].into());
            pixel(ends[0].min(ends[1]))..pixel(ends[0].max(ends[1]))
        });
        let [x, y] = viewport
            .size
            .map(|it| 2.0 * GUARD_BAND / f64::from(it.abs()).max(1.0));
        let mut normals = vec![
            [1.0, 0.0, 0.0, x],
            [-1.0, 0.0, 0.0, x],
            [0.0, 1.0, 0.0, y],
            [0.0, -1.0, 0.0, y],
        ];
        if !state.clamps_depth {
            normals.extend([[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, -1.0, 1.0]]);
        }
        let in_front = Side::Fixed([0.0, 0.0, 0.0, 1.0], f32::from_bits(1).into());
        let sides = normals.into_iter().map(|normal| Side::Fixed(normal, 0.0));
        Self {
            quads: Quads::default(),
            pieces: Vec::new(),
            state,
            rules,
            scanner: Scanner {
                bounds,
                positions,
                owns_top_left: rules.owns_top_left,
            },
            size,
            depth_format,
            sides: sides.chain([in_front]).collect(),
            clipped: Vec::new(),
            projected: Vec::new(),
        }
    }

    /// Adds a point, a line or a triangle. `number` is what [`Self::primitive`] gives for its quads.
    pub fn add(&mut self, number: u32, corners: &[Vertex]) {
        let mut projected = std::mem::take(&mut self.projected);
        projected.clear();
        if self.clip(corners) {
            projected.extend(self.clipped.iter().map(|it| self.project(it)));
        }
        let piece = Piece {
            primitive: number,
            is_front: true,
            ws: [0, 1, 2].map(|it| corners[it % corners.len()].position[3].into()),
            ..Piece::default()
        };
        match (corners, &projected[..]) {
            ([only], [point]) => self.point(piece, point, only.point_size),
            ([_, _], [from, to]) => self.line(piece, [*from, *to]),
            ([_, _, _], [_, _, _, ..]) => self.polygon(piece, &mut projected, corners),
            _ => {}
        }
        self.projected = projected;
    }

    /// Makes one quad for each sample of each, as a shader that runs per sample needs.
    pub fn split_by_sample(&mut self) {
        let samples = 0..self.scanner.positions.len() as u8;
        let whole = std::mem::take(&mut self.quads);
        self.quads.extend(whole.iter().flat_map(|quad| {
            samples.clone().map(move |sample| Quad {
                coverage: quad.coverage.map(|it| it & 1 << sample),
                sample: Some(sample),
                ..quad
            })
        }));
    }

    /// Returns whether anything may be left.
    fn clip(&mut self, corners: &[Vertex]) -> bool {
        let is_culled = |index| corners.iter().all(|it| it.cull_distances[index] < 0.0);
        let is_finite = |it: &Vertex| it.position.iter().all(|it| it.is_finite());
        if (0..corners[0].cull_distances.len()).any(is_culled) || !corners.iter().all(is_finite) {
            return false;
        }
        self.clipped.clear();
        (self.clipped).extend(corners.iter().enumerate().map(|(index, corner)| Clipped {
            position: corner.position.map(f64::from),
            shares: [0, 1, 2].map(|other| f64::from(other == index)),
        }));
        let given = (0..corners[0].clip_distances.len()).map(|index| {
            let of = |it: &Vertex| it.clip_distances[index].clamp(f32::MIN, f32::MAX).into();
            Side::Given([0, 1, 2].map(|corner| corners.get(corner).map_or(0.0, of)))
        });
        for side in self.sides.iter().copied().chain(given) {
            side.clip(&mut self.clipped, corners.len());
        }
        let is_seen = |it: &Clipped| it.position[..2].iter().all(|at| at.abs() <= it.position[3]);
        corners.len() > 1 || self.clipped.iter().all(is_seen)
    }

    fn project(&self, Clipped { position, shares }: &Clipped) -> Projected {
        let (viewport, w) = (self.state.viewport, position[3]);
        let pixels = [0, 1].map(|axis| {
            let half = f64::from(viewport.size[axis]) / 2.0;
            f64::from(viewport.corner[axis]) + half + half * position[axis] / w
        });
        let [near, far] = viewport.depths.map(f64::from);
        Projected {
            point: self.snap(pixels),
            depth: near + (far - near) * (position[2] / w),
            weights: shares.map(|share| share / w),
        }
    }

    fn snap(&self, pixels: [f64; 2]) -> Point {
        const COARSE: i64 = SUBPIXELS / 16;
        [0, 1].map(|axis| {
            let place = pixels[axis].clamp(-2.0 * GUARD_BAND, 2.0 * GUARD_BAND);
            let fine = (place * SUBPIXELS as f64).round_ties_even() as i64;
            self.rules.coarse_snapping.map_or(fine, |is_higher| {
                (fine + i64::from(is_higher[axis]) * (COARSE - 1)).div_euclid(COARSE) * COARSE
            })
        })
    }

    fn polygon(&mut self, mut piece: Piece, vertices: &mut [Projected], corners: &[Vertex]) {
        let triangle =
            |vertices: &[Projected], at: usize| [vertices[0], vertices[at], vertices[at + 1]];
        let areas = (1..vertices.len() - 1)
            .map(|at| (doubled_area(&triangle(vertices, at).map(|it| it.point)), at));
        let (area, largest) = areas.max_by_key(|it| it.0.abs()).unwrap_or_default();
        piece.is_front = area != 0 && (area > 0) == self.state.front_is_clockwise;
        if self.state.culls[usize::from(!piece.is_front)] {
            return;
        }
        let bias = self.depth_bias(triangle(vertices, largest));
        vertices.iter_mut().for_each(|it| it.depth += bias);
        for (at, vertex) in vertices.iter().enumerate() {
            match (self.state.polygon_mode, vertices.get(at + 1)) {
                (PolygonMode::Fill, Some(_)) if at > 0 => {
                    let vertices = triangle(vertices, at);
                    let points = vertices.map(|it| it.point);
                    // Snapping can turn a sliver of a clipped triangle over.
                    if doubled_area(&points).signum() == area.signum() {
                        self.cover(&points, || planes(piece, &vertices, gradients(&vertices)));
                    }
                }
                (PolygonMode::Fill, _) => {}
                (PolygonMode::Line, next) => {
                    self.line(piece, [*vertex, *next.unwrap_or(&vertices[0])])
                }
                (PolygonMode::Point, _) => {
                    let sizes = corners.iter().zip(vertex.weights).zip(piece.ws);
                    let size = sizes.map(|((it, weight), w)| f64::from(it.point_size) * weight * w);
                    self.point(piece, vertex, size.sum::<f64>() as f32);
                }
            }
        }
    }

    /// Vulkan's "Depth Bias".
    fn depth_bias(&self, vertices: [Projected; 3]) -> f64 {
        let Some(bias) = self.state.depth_bias else {
            return 0.0;
        };
        let plane = Plane::through(vertices.map(|it| it.depth), gradients(&vertices));
        let slope = plane.slopes.into_iter().map(f64::abs).fold(0.0, f64::max);
        let resolution = match self.depth_format {
            Some(TexelFormat {
                layout: Layout::Depth { bits },
                numeric: Numeric::UNorm,
            }) => 1.0 / f64::from((1 << bits) - 1),
            _ => {
                let deepest = vertices
                    .map(|it| it.depth.abs() as f32)
                    .into_iter()
                    .fold(0.0, f32::max);
                f64::from(deepest.next_up() - deepest)
            }
        };
        let slope = if slope.is_finite() { slope } else { 0.0 };
        let offset = slope * f64::from(bias.slope) + resolution * f64::from(bias.constant);
        match f64::from(bias.clamp) {
            most if most > 0.0 => offset.min(most),
            least if least < 0.0 => offset.max(least),
            _ => offset,
        }
    }

    fn line(&mut self, piece: Piece, ends: [Projected; 2]) {
        let [from, to] = ends.map(|it| it.pixels());
        let along = [to[0] - from[0], to[1] - from[1]];
        let square = along[0] * along[0] + along[1] * along[1];
        if square == 0.0 {
            return;
        }
        let half = f64::from(self.state.line_width) / 2.0;
        let major = usize::from(along[1].abs() > along[0].abs());
        let is_multisampled = self.scanner.positions.len() > 1;
        let aside = match self.rules.lines {
            Lines::Parallelograms | Lines::Diamonds if !is_multisampled => {
                [0, 1].map(|axis| if axis == major { 0.0 } else { half })
            }
            _ => [-along[1], along[0]].map(|it| it * half / square.sqrt()),
        };
        let mut points = ends.map(|it| it.point);
        if self.rules.lines == Lines::Diamonds && !is_multisampled {
            points = points.map(|point| before_diamond(point, along, major));
        }
        let aside = aside.map(|it| (it * SUBPIXELS as f64).round() as i64);
        let corner =
            |end: usize, sign: i64| [0, 1].map(|axis| points[end][axis] + sign * aside[axis]);
        let corners = [corner(0, 1), corner(1, 1), corner(1, -1), corner(0, -1)];
        let gradients = [along.map(|it| it / square), [0.0; 2]];
        self.cover(&corners, || {
            planes(piece, &[ends[0], ends[1], ends[0]], gradients)
        });
    }

    fn point(&mut self, mut piece: Piece, centre: &Projected, size: f32) {
        let [smallest, largest] = POINT_SIZES;
        // Unlike `clamp`, this gives a NaN a size too.
        piece.point_size = size.max(smallest).min(largest).into();
        let ([x, y], half) = (
            centre.point,
            (piece.point_size * SUBPIXELS as f64 / 2.0) as i64,
        );
        let corners = [
            [x - half, y - half],
            [x + half, y - half],
            [x + half, y + half],
            [x - half, y + half],
        ];
        self.cover(&corners, || planes(piece, &[*centre; 3], [[0.0; 2]; 2]));
    }

    fn cover(&mut self, points: &[Point], piece: impl FnOnce() -> Piece) {
        let (before, index) = (self.quads.count(), self.pieces.len() as u32);
        self.scanner.scan(points, |corner, coverage, count| {
            let first = Quad {
                corner,
                piece: index,
                coverage,
                sample: None,
            };
            self.quads.push(first, count);
        });
        if self.quads.count() > before {
            self.pieces.push(piece());
        }
    }
}

/// Moves an end of a line that is within a pixel's diamond to just before that pixel's centre. The
/// line then covers the pixel if it starts there, and not if it ends there.
fn before_diamond(point: Point, along: [f64; 2], major: usize) -> Point {
    let off_centre = point.map(|it| it.rem_euclid(SUBPIXELS) - SUBPIXELS / 2);
    if off_centre[0].abs() + off_centre[1].abs() >= SUBPIXELS / 2 {
        return point;
    }
    let distance = -(off_centre[major] as f64) - along[major].signum();
    [0, 1].map(|axis| point[axis] + (distance * along[axis] / along[major]).round() as i64)
}

/// How the barycentric coordinates of the second and the third vertex change along x and y.
fn gradients(vertices: &[Projected; 3]) -> [[f64; 2]; 2] {
    let [[x, y], second, third] = vertices.map(|it| it.pixels());
    let [[a, b], [c, d]] = [second, third].map(|it| [it[0] - x, it[1] - y]);
    let area = a * d - b * c;
    [[d / area, -c / area], [-b / area, a / area]]
}

fn planes(piece: Piece, vertices: &[Projected; 3], gradients: [[f64; 2]; 2]) -> Piece {
    Piece {
        anchor: vertices[0].pixels(),
        weights: [0, 1, 2]
            .map(|corner| Plane::through(vertices.map(|it| it.weights[corner]), gradients)),
        depth: Plane::through(vertices.map(|it| it.depth), gradients),
        ..piece
    }
}
