//! A tree of bounding boxes, so that a ray looks at few of a large scene's primitives.

use crate::Point;
use crate::intersect::Line;

/// The most items of a leaf.
const LEAF: usize = 4;
/// No tree is deeper, since each level halves its items.
const DEPTH: usize = 40;

pub(crate) type Bounds = [Point; 2];

pub(crate) struct Hierarchy<T> {
    /// An inner node's first child follows it.
    nodes: Vec<Node>,
    items: Vec<(Bounds, T)>,
}

struct Node {
    bounds: Bounds,
    /// The first item of a leaf, or the second child of an inner node.
    link: u32,
    /// The items of a leaf. An inner node has none.
    count: u32,
}

/// The least box around some points.
pub(crate) fn around(points: impl IntoIterator<Item = Point>) -> Bounds {
    let none = [[f32::INFINITY; 3], [f32::NEG_INFINITY; 3]];
    points.into_iter().fold(none, |[least, most], point| {
        [
            [0, 1, 2].map(|axis| least[axis].min(point[axis])),
            [0, 1, 2].map(|axis| most[axis].max(point[axis])),
        ]
    })
}

impl<T> Hierarchy<T> {
    pub(crate) fn new(mut items: Vec<(Bounds, T)>) -> Self {
        let mut nodes = Vec::new();
        if !items.is_empty() {
            split(&mut items, 0, &mut nodes);
        }
        Self { nodes, items }
    }

    pub(crate) fn bounds(&self) -> Option<Bounds> {
        self.nodes.first().map(|it| it.bounds)
    }

    /// Visits at least the items that `line` meets within `window`, which a visit may narrow. It goes
    /// along the line, or against it if `is_reversed`.
    pub(crate) fn visit(
        &self,
        line: &Line,
        (window, is_reversed): (&mut [f32; 2], bool),
        mut visit: impl FnMut(&T, &mut [f32; 2]),
    ) {
        let entry = |index: usize| (index, line.span(&self.nodes[index].bounds));
        if self.nodes.is_empty() {
            return;
        }
        let (mut stack, mut height) = ([entry(0); DEPTH], 1);
        while height > 0 {
            height -= 1;
            let (index, [enter, leave]) = stack[height];
            let (first, last) = (enter.max(window[0].into()), leave.min(window[1].into()));
            // A hit's `t` is rounded to single precision, and so may lie just outside its box.
            if first > last + (first.abs() + last.abs()).min(f32::MAX.into()) * 1e-6 {
                continue;
            }
            let Node { link, count, .. } = self.nodes[index];
            if count > 0 {
                let items = &self.items[link as usize..][..count as usize];
                items.iter().for_each(|(_, item)| visit(item, window));
                continue;
            }
            let (mut sooner, mut later) = (entry(index + 1), entry(link as usize));
            if (sooner.1[0] > later.1[0]) != is_reversed {
                (sooner, later) = (later, sooner);
            }
            (stack[height], stack[height + 1]) = (later, sooner);
            height += 2;
        }
    }
}

/// Adds the node of `items`, of which the first has the number `start`, and all those below it.
fn split<T>(items: &mut [(Bounds, T)], start: usize, nodes: &mut Vec<Node>) {
    let (index, half) = (nodes.len(), items.len() / 2);
    nodes.push(Node {
        bounds: around(items.iter().flat_map(|it| it.0)),
        link: start as u32,
        count: items.len() as u32,
    });
    if items.len() <= LEAF {
        return;
    }
    let centre = |[least, most]: &Bounds| [0, 1, 2].map(|it| least[it] / 2.0 + most[it] / 2.0);
    let [least, most] = around(items.iter().map(|it| centre(&it.0)));
    let spread = |axis: &usize| most[*axis] - least[*axis];
    let axis = (0..3).max_by(|a, b| spread(a).total_cmp(&spread(b)));
    let place = |item: &(Bounds, T)| centre(&item.0)[axis.unwrap_or(0)];
    items.select_nth_unstable_by(half, |a, b| place(a).total_cmp(&place(b)));
    let (first, second) = items.split_at_mut(half);
    split(first, start, nodes);
    (nodes[index].link, nodes[index].count) = (nodes.len() as u32, 0);
    split(second, start + half, nodes);
}
