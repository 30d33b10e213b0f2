//! The values that a fragment has by its place in its primitive.

use serde::{Deserialize, Serialize};

use crate::{LANES, Quad, Raster};

/// A value that changes evenly across the framebuffer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plane {
    /// At the piece's anchor.
    start: f64,
    /// Along x and y.
    pub slopes: [f64; 2],
}

impl Plane {
    /// It is exact where the three values are equal.
    pub(crate) fn through([first, second, third]: [f64; 3], gradients: [[f64; 2]; 2]) -> Self {
        let slope = |axis: usize| {
            (second - first) * gradients[0][axis] + (third - first) * gradients[1][axis]
        };
        Self {
            start: first,
            slopes: [slope(0), slope(1)],
        }
    }

    #[inline]
    fn at(&self, [x, y]: [f64; 2]) -> f64 {
        self.start + self.slopes[0] * x + self.slopes[1] * y
    }
}

/// A triangle, a line or a point that a primitive has been cut into.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Piece {
    pub primitive: u32,
    pub is_front: bool,
    /// The position of its first vertex, from which its planes are measured.
    pub anchor: [f64; 2],
    /// For each corner of the primitive, its weight in perspective, divided by the fragment's w.
    pub weights: [Plane; 3],
    /// The w of each corner.
    pub ws: [f64; 3],
    pub depth: Plane,
    /// Zero unless it is a point.
    pub point_size: f64,
}

impl Piece {
    #[inline]
    fn inverse_w(&self, offset: [f64; 2]) -> f64 {
        self.weights[0].at(offset) + self.weights[1].at(offset) + self.weights[2].at(offset)
    }

    /// The bits of a value at four places, which are measured from the quad's corner.
    #[inline(always)]
    fn at_places(
        &self,
        quad: &Quad,
        places: [[f64; 2]; 4],
        value: &impl Fn(&Self, [f64; 2]) -> f64,
    ) -> [u32; 4] {
        let x = f64::from(quad.corner[0]) - self.anchor[0];
        let y = f64::from(quad.corner[1]) - self.anchor[1];
        let mut lanes = [0; 4];
        for (lane, place) in lanes.iter_mut().zip(places) {
            *lane = (value(self, [x + place[0], y + place[1]]) as f32).to_bits();
        }
        lanes
    }
}

/// Where in its pixel a fragment's value is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum At {
    Centre,
    /// The centre if the whole pixel is covered, or else its first covered sample.
    Centroid,
    /// The sample that is shaded, or the centre if shading is not per sample.
    Sample,
    /// This sample.
    Numbered(usize),
}

/// A float that the rasteriser gives each fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolant {
    /// x, y, depth, or one over w.
    Coordinate(usize, At),
    /// The weight of a corner in a value that is interpolated with perspective.
    Weight(usize, At),
    LinearWeight(usize, At),
    /// [`Self::Weight`] at the centre, divided by w. It changes evenly, by the next.
    WeightOverW(usize),
    /// For a corner and an axis.
    Slope(usize, usize),
    /// The w of a corner.
    W(usize),
    /// From 0 to 1 across a point, along an axis.
    PointCoordinate(usize),
}

impl Raster {
    /// The number that the quad's primitive was added under.
    #[inline]
    pub fn primitive(&self, quad: &Quad) -> u32 {
        self.pieces[quad.piece as usize].primitive
    }

    #[inline]
    pub fn is_front(&self, quad: &Quad) -> bool {
        self.pieces[quad.piece as usize].is_front
    }

    /// Gives the four lanes of each quad the bits of a float.
    #[inline(always)]
    pub fn interpolate(&self, wanted: Interpolant, quads: &[Quad], into: &mut [u32; LANES]) {
        match wanted {
            Interpolant::Coordinate(axis @ (0 | 1), at) => {
                self.each(quads, at, into, |piece, offset| {
                    piece.anchor[axis] + offset[axis]
                })
            }
            Interpolant::Coordinate(2, at) => {
                self.each(quads, at, into, |piece, offset| piece.depth.at(offset))
            }
            Interpolant::Coordinate(_, at) => self.each(quads, at, into, Piece::inverse_w),
            Interpolant::Weight(corner, at) => self.each(
                quads,
                at,
                into,
                #[inline(always)]
                |piece, offset| {
                    let weight = piece.weights[corner].at(offset);
                    match piece.ws[0] == piece.ws[1] && piece.ws[0] == piece.ws[2] {
                        true => weight * piece.ws[0],
                        false => weight / piece.inverse_w(offset),
                    }
                },
            ),
            Interpolant::LinearWeight(corner, at) => self.each(quads, at, into, |piece, offset| {
                piece.weights[corner].at(offset) * piece.ws[corner]
            }),
            Interpolant::WeightOverW(corner) => {
                self.each(quads, At::Centre, into, |piece, offset| {
                    piece.weights[corner].at(offset)
                })
            }
            Interpolant::Slope(corner, axis) => self.each(quads, At::Centre, into, |piece, _| {
                piece.weights[corner].slopes[axis]
            }),
            Interpolant::W(corner) => {
                self.each(quads, At::Centre, into, |piece, _| piece.ws[corner])
            }
            Interpolant::PointCoordinate(axis) => {
                self.each(quads, At::Sample, into, |piece, offset| {
                    0.5 + offset[axis] / piece.point_size
                })
            }
        }
    }

    /// `value` takes a fragment's offset from the anchor of its piece.
    #[inline(always)]
    fn each(
        &self,
        quads: &[Quad],
        at: At,
        into: &mut [u32; LANES],
        value: impl Fn(&Piece, [f64; 2]) -> f64,
    ) {
        const CENTRES: [[f64; 2]; 4] = [[0.5, 0.5], [1.5, 0.5], [0.5, 1.5], [1.5, 1.5]];
        let is_central = at == At::Centre || self.scanner.positions.len() == 1;
        let mut into = into.as_chunks_mut::<4>().0.iter_mut();
        for run in Quad::by_piece(quads) {
            let piece = self.pieces[run[0].piece as usize];
            // Apart, the first loop has no branch, and so becomes vector code.
            if is_central {
                for (quad, lanes) in run.iter().zip(&mut into) {
                    *lanes = piece.at_places(quad, CENTRES, &value);
                }
            } else {
                for (quad, lanes) in run.iter().zip(&mut into) {
                    *lanes = piece.at_places(quad, self.places(quad, at), &value);
                }
            }
        }
    }

    /// Measured from the quad's corner.
    fn places(&self, quad: &Quad, at: At) -> [[f64; 2]; 4] {
        let positions = self.scanner.positions;
        std::array::from_fn(|lane| {
            let covered = quad.coverage[lane];
            let sample = match at {
                At::Centroid if covered.count_ones() as usize != positions.len() => {
                    Some(covered.trailing_zeros() as usize)
                }
                At::Centre | At::Centroid => None,
                At::Sample => quad.sample.map(usize::from),
                At::Numbered(sample) => Some(sample),
            };
            let [x, y] = sample
                .and_then(|it| positions.get(it))
                .unwrap_or(&[8, 8])
                .map(f64::from);
            [(lane % 2) as f64 + x / 16.0, (lane / 2) as f64 + y / 16.0]
        })
    }
}
