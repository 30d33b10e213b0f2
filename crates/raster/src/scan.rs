//! Finds the samples that a convex polygon covers, exactly, a row at a time.

use std::ops::Range;

/// Positions are whole numbers of this part of a pixel.
pub(crate) const SUBPIXELS: i64 = 256;

pub(crate) type Point = [i64; 2];

/// The standard positions of Vulkan and Direct3D, in sixteenths of a pixel. There are none for more
/// than 16 samples.
pub fn sample_positions(samples: u32) -> Option<&'static [[u8; 2]]> {
    #[rustfmt::skip]
    let positions: &[_] = match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        16 => &[
            [9, 9], [7, 5], [5, 10], [12, 7], [3, 6], [10, 13], [13, 11], [11, 3],
            [6, 14], [8, 1], [4, 2], [2, 12], [0, 8], [15, 4], [14, 15], [1, 0],
        ],
        _ => return None,
    };
    Some(positions)
}

/// Twice the area of a polygon. It is positive for one that runs clockwise, with Y down.
pub(crate) fn doubled_area(points: &[Point]) -> i64 {
    let Some(([x, y], rest)) = points.split_first() else {
        return 0;
    };
    let cross =
        |pair: &[Point]| (pair[0][0] - x) * (pair[1][1] - y) - (pair[1][0] - x) * (pair[0][1] - y);
    rest.windows(2).map(cross).fold(0, i64::saturating_add)
}

/// The sample at (x, y) is on the inner side if `along_x * x + along_y * y >= least`.
#[derive(Clone, Copy, Default)]
struct Edge {
    along_x: i64,
    along_y: i64,
    least: i64,
}

pub(crate) struct Scanner {
    /// The columns and the rows that may be drawn to.
    pub bounds: [Range<i64>; 2],
    pub positions: &'static [[u8; 2]],
    pub owns_top_left: bool,
}

impl Scanner {
    /// Calls `found` with each run of the quads that a triangle or a convex quadrilateral touches:
    /// the corner of the first, the coverage of each, and their number.
    pub(crate) fn scan(&self, points: &[Point], mut found: impl FnMut([u16; 2], [u16; 4], usize)) {
        let turn = doubled_area(points).signum();
        let mut edges = [Edge::default(); 4];
        for (index, (edge, from)) in edges.iter_mut().zip(points).enumerate() {
            let to = points[(index + 1) % points.len()];
            let (along_x, along_y) = (turn * (from[1] - to[1]), turn * (to[0] - from[0]));
            let is_top_left = along_x > 0 || along_x == 0 && along_y > 0;
            let is_open = is_top_left != self.owns_top_left && *from != to;
            *edge = Edge {
                along_x,
                along_y,
                least: along_x * from[0] + along_y * from[1] + i64::from(is_open),
            };
        }
        let rows = points.iter().map(|point| point[1].div_euclid(SUBPIXELS));
        let (Some(top), Some(bottom), false) = (rows.clone().min(), rows.max(), turn == 0) else {
            return;
        };
        let (edges, samples) = (&edges[..points.len()], self.positions.len());
        let mut spans: [[Range<i64>; 16]; 2] = Default::default();
        for y in (top.max(self.bounds[1].start) & !1..self.bounds[1].end.min(bottom + 1)).step_by(2)
        {
            let (mut left, mut right) = (i64::MAX, 0);
            let (mut all_left, mut all_right) = (0, i64::MAX);
            for (row, spans) in (y..).zip(&mut spans) {
                for (span, &position) in spans.iter_mut().zip(self.positions) {
                    *span = self.span(edges, row, position);
                    (all_left, all_right) = (all_left.max(span.start), all_right.min(span.end));
                    if !span.is_empty() {
                        (left, right) = (left.min(span.start), right.max(span.end));
                    }
                }
            }
            let mut x = left & !1;
            while x < right {
                let covered = |lane: usize| {
                    let spans = spans[lane / 2][..samples].iter().rev();
                    spans.fold(0, |bits, it| {
                        bits << 1 | u16::from(it.contains(&(x + lane as i64 % 2)))
                    })
                };
                let (coverage, count) = match all_left <= x && x + 1 < all_right {
                    true => ([u16::MAX >> (16 - samples); 4], (all_right - x) / 2),
                    false => (std::array::from_fn(covered), 1),
                };
                if coverage != [0; 4] {
                    found([x as u16, y as u16], coverage, count as usize);
                }
                x += 2 * count;
            }
        }
    }

    /// The pixels of a row whose sample at `position` is inside.
    fn span(&self, edges: &[Edge], row: i64, position: [u8; 2]) -> Range<i64> {
        let [x, y] = position.map(|it| i64::from(it) * SUBPIXELS / 16);
        let Range { mut start, mut end } = self.bounds[0];
        for edge in edges {
            // The column must satisfy `step * column >= needed`.
            let needed = edge.least - edge.along_y * (row * SUBPIXELS + y) - edge.along_x * x;
            match edge.along_x * SUBPIXELS {
                0 if needed > 0 => return 0..0,
                0 => {}
                step @ 1.. => start = start.max(-(-needed).div_euclid(step)),
                step => end = end.min((-needed).div_euclid(-step) + 1),
            }
        }
        if self.bounds[1].contains(&row) {
            start..end
        } else {
            0..0
        }
    }
}
