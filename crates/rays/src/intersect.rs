//! Where one ray meets one box or one triangle. All of it is in double precision.

use crate::Point;

/// The points `origin + t * direction`.
pub(crate) struct Line {
    origin: [f64; 3],
    direction: [f64; 3],
    reciprocal: [f64; 3],
    /// The last is the axis along which it runs fastest.
    axes: [usize; 3],
}

pub(crate) struct Crossing {
    pub t: f32,
    /// The weights of the second and the third corner.
    pub barycentrics: [f32; 2],
    /// The corners run anticlockwise as the ray sees them, in a right-handed space.
    pub is_front: bool,
}

impl Line {
    pub(crate) fn new(origin: [f64; 3], direction: [f64; 3]) -> Self {
        let speed = |axis: &usize| direction[*axis].abs();
        let z = (0..3).max_by(|a, b| speed(a).total_cmp(&speed(b)));
        let z = z.unwrap_or(0);
        Self {
            origin,
            direction,
            reciprocal: direction.map(f64::recip),
            axes: [(z + 1) % 3, (z + 2) % 3, z],
        }
    }

    /// The first and the last `t` within a box. The first is the greater if the line misses it.
    #[inline]
    pub(crate) fn span(&self, [least, most]: &[Point; 2]) -> [f64; 2] {
        let (mut enter, mut leave) = (f64::NEG_INFINITY, f64::INFINITY);
        for axis in 0..3 {
            let at = |side: f32| (f64::from(side) - self.origin[axis]) * self.reciprocal[axis];
            let (near, far) = match self.reciprocal[axis] < 0.0 {
                true => (at(most[axis]), at(least[axis])),
                false => (at(least[axis]), at(most[axis])),
            };
            // A line that lies in a face gives a NaN, which changes neither.
            enter = if near > enter { near } else { enter };
            leave = if far < leave { far } else { leave };
        }
        [enter, leave]
    }

    /// A line through an edge counts as a little to one side of it, so it meets exactly one of two
    /// triangles that share the edge. `other_side` chooses which.
    pub(crate) fn crossing(&self, corners: &[Point], other_side: bool) -> Option<Crossing> {
        let [x, y, z] = self.axes;
        // In this space the line is the z axis, and z is its `t`.
        let sheared = |corner: &Point| {
            let from = |axis: usize| f64::from(corner[axis]) - self.origin[axis];
            let t = from(z) * self.reciprocal[z];
            let across = |axis: usize| from(axis) - t * self.direction[axis];
            [across(x), across(y), t]
        };
        let [a, b, c] = [0, 1, 2].map(|it| sheared(&corners[it]));
        let edges = [(b, c), (c, a), (a, b)];
        let areas = edges.map(|(p, q)| p[0] * q[1] - p[1] * q[0]);
        let is_positive = |edge: usize| {
            let (p, q) = edges[edge];
            match areas[edge] {
                0.0 if p[1] != q[1] => (p[1] > q[1]) != other_side,
                0.0 => (q[0] > p[0]) != other_side,
                area => area > 0.0,
            }
        };
        let (whole, sign) = (areas.iter().sum::<f64>(), is_positive(0));
        (whole != 0.0 && is_positive(1) == sign && is_positive(2) == sign).then(|| Crossing {
            t: ((areas[0] * a[2] + areas[1] * b[2] + areas[2] * c[2]) / whole) as f32,
            barycentrics: [1, 2].map(|it| (areas[it] / whole).abs() as f32),
            is_front: (whole > 0.0) == (self.direction[z] < 0.0),
        })
    }
}
