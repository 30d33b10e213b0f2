//! Groups vertices into points, lines and triangles.

use pipeline::draw::Topology;

/// One, two or three vertices. The first is the provoking one, and the rest of `corners` repeats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    pub corners: [u32; 3],
    pub count: usize,
}

/// The primitives of a run of vertices that no restart divides. Adjacent vertices are passed over,
/// and patches make none.
pub fn assemble(topology: Topology, vertices: &[u32]) -> impl Iterator<Item = Primitive> {
    // The corners of a primitive, the vertices that the first takes, and those that each other adds.
    let (count, first, step) = match topology {
        Topology::PointList => (1, 1, 1),
        Topology::LineList => (2, 2, 2),
        Topology::LineStrip => (2, 2, 1),
        Topology::LineListWithAdjacency => (2, 4, 4),
        Topology::LineStripWithAdjacency => (2, 4, 1),
        Topology::TriangleList => (3, 3, 3),
        Topology::TriangleStrip | Topology::TriangleFan => (3, 3, 1),
        Topology::TriangleListWithAdjacency => (3, 6, 6),
        Topology::TriangleStripWithAdjacency => (3, 6, 2),
        Topology::PatchList(_) => (0, usize::MAX, 1),
    };
    let primitives = vertices
        .len()
        .checked_sub(first)
        .map_or(0, |rest| rest / step + 1);
    (0..primitives).map(move |number| {
        let (at, odd) = (number * step, number % 2);
        let places = match topology {
            Topology::PointList | Topology::PatchList(_) => [at; 3],
            Topology::LineList | Topology::LineStrip => [at, at + 1, at],
            Topology::LineListWithAdjacency | Topology::LineStripWithAdjacency => {
                [at + 1, at + 2, at + 1]
            }
            Topology::TriangleList => [at, at + 1, at + 2],
            Topology::TriangleStrip => [at, at + 1 + odd, at + 2 - odd],
            Topology::TriangleFan => [at + 1, at + 2, 0],
            Topology::TriangleListWithAdjacency => [at, at + 2, at + 4],
            Topology::TriangleStripWithAdjacency => [at, at + 2 + 2 * odd, at + 4 - 2 * odd],
        };
        Primitive {
            corners: places.map(|place| vertices[place]),
            count,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_topology_has_the_vertices_that_vulkan_lists() {
        for (topology, wanted) in [
            (Topology::PointList, "0 1 2 3 4 5 6 7"),
            (Topology::LineList, "01 23 45 67"),
            (Topology::LineStrip, "01 12 23 34 45 56 67"),
            (Topology::LineListWithAdjacency, "12 56"),
            (Topology::LineStripWithAdjacency, "12 23 34 45 56"),
            (Topology::TriangleList, "012 345"),
            (Topology::TriangleStrip, "012 132 234 354 456 576"),
            (Topology::TriangleFan, "120 230 340 450 560 670"),
            (Topology::TriangleListWithAdjacency, "024"),
            (Topology::TriangleStripWithAdjacency, "024 264"),
        ] {
            let word = |it: Primitive| {
                String::from_iter(it.corners[..it.count].iter().map(u32::to_string))
            };
            let words = Vec::from_iter(assemble(topology, &[0, 1, 2, 3, 4, 5, 6, 7]).map(word));
            assert_eq!(words.join(" "), wanted, "{topology:?}");
        }
    }
}
