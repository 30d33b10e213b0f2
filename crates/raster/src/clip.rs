//! Cuts away the parts of a primitive that lie outside the clip volume.

/// A vertex of a clipped primitive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clipped {
    pub position: [f64; 4],
    /// How much of each of the original corners it is.
    pub shares: [f64; 3],
}

/// One side of the clip volume. A vertex is inside where its distance is not negative.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    /// The distance is this sum of x, y, z and w, less the last number.
    Fixed([f64; 4], f64),
    /// The distances that the shader gave the corners.
    Given([f64; 3]),
}

impl Side {
    pub(crate) fn distance(self, vertex: &Clipped) -> f64 {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        match self {
            Self::Fixed(normal, least) => dot(&normal, &vertex.position) - least,
            Self::Given(distances) => dot(&distances, &vertex.shares),
        }
    }

    /// Where an edge crosses it. Two primitives that share the edge get the same point, since it is
    /// always measured from the inside.
    fn crossing(self, inside: &Clipped, outside: &Clipped) -> Clipped {
        let (near, far) = (self.distance(inside), self.distance(outside));
        let mix = |a: f64, b: f64| a + near / (near - far) * (b - a);
        Clipped {
            position: std::array::from_fn(|n| mix(inside.position[n], outside.position[n])),
            shares: std::array::from_fn(|n| mix(inside.shares[n], outside.shares[n])),
        }
    }

    /// Clips a point, a line or a convex polygon.
    pub(crate) fn clip(self, vertices: &mut Vec<Clipped>, corners: usize) {
        let is_inside = |vertex: &Clipped| self.distance(vertex) >= 0.0;
        if vertices.iter().all(is_inside) {
            return;
        }
        let before = std::mem::take(vertices);
        for (index, here) in before.iter().enumerate() {
            vertices.extend(Some(here).filter(|it| is_inside(it)));
            // A line has no edge back to its start.
            let next = before
                .get(index + 1)
                .or(before.first().filter(|_| corners == 3));
            match next.map(|next| (is_inside(here), is_inside(next), next)) {
                Some((true, false, next)) => vertices.push(self.crossing(here, next)),
                Some((false, true, next)) => vertices.push(self.crossing(next, here)),
                _ => {}
            }
        }
    }
}
