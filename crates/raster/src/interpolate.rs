//! The values that a fragment has by its place in its primitive.

use serde::{Deserialize, Serialize};

use crate::quads::PIXELS;
use crate::{Batch, LANES, Quad, Raster};

/// For each lane of a span, where its pixel's centre is from the span's corner, along x and y.
static CENTRES: [[f64; LANES]; 2] = {
    let (mut centres, mut index) = ([[0.0; LANES]; 2], 0);
    while index < 2 * LANES {
        let (axis, lane) = (index / LANES, index % LANES);
        centres[axis][lane] = PIXELS[axis][lane] as f64 + 0.5;
        index += 1;
    }
    centres
};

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
    pub fn interpolate(&self, wanted: Interpolant, quads: Batch, into: &mut [u32; LANES]) {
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
        quads: Batch,
        at: At,
        into: &mut [u32; LANES],
        value: impl Fn(&Piece, [f64; 2]) -> f64,
    ) {
        let is_central = at == At::Centre || self.scanner.positions.len() == 1;
        for span in quads.spans {
            let (quad, lanes) = (&span.first, &mut into[span.lanes()]);
            let piece = self.pieces[quad.piece as usize];
            // Every term of an offset is a multiple of a subpixel, so the sums are exact.
            let x = f64::from(quad.corner[0]) - piece.anchor[0];
            let y = f64::from(quad.corner[1]) - piece.anchor[1];
            let centres = CENTRES[0].iter().zip(&CENTRES[1]);
            // Apart, the first loop has no branch, and so becomes vector code.
            if is_central {
                for (bits, (right, down)) in lanes.iter_mut().zip(centres) {
                    *bits = (value(&piece, [x + right, y + down]) as f32).to_bits();
                }
                continue;
            }
            let shifts = self.off_centre(quad, at).into_iter().cycle();
            for ((bits, (right, down)), shift) in lanes.iter_mut().zip(centres).zip(shifts) {
                let offset = [x + right + shift[0], y + down + shift[1]];
                *bits = (value(&piece, offset) as f32).to_bits();
            }
        }
    }

    /// How far from the centre of each of a quad's pixels its value is taken.
    fn off_centre(&self, quad: &Quad, at: At) -> [[f64; 2]; 4] {
        let positions = self.scanner.positions;
        quad.coverage.map(|covered| {
            let sample = match at {
                At::Centroid if covered.count_ones() as usize != positions.len() => {
                    Some(covered.trailing_zeros() as usize)
                }
                At::Centre | At::Centroid => None,
                At::Sample => quad.sample.map(usize::from),
                At::Numbered(sample) => Some(sample),
            };
            let position = sample.and_then(|it| positions.get(it));
            position.map_or([0.0; 2], |it| it.map(|at| f64::from(at) / 16.0 - 0.5))
        })
    }
}
