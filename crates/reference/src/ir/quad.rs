//! The four lanes of a quad: top left, top right, bottom left and bottom right.

use serde::{Deserialize, Serialize};

use super::{Origin, Register};

/// The row or the column of a quad along which a difference is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum QuadLine {
    /// The lane's own.
    Own,
    /// The top row or the left column.
    First,
    Last,
}

impl QuadLine {
    /// The bits that are cleared in a lane's number, and those that are then set, to give the line's start.
    #[inline(always)]
    pub(crate) fn start(self, axis: u32) -> [u32; 2] {
        match self {
            Self::Own => [1 << axis, 0],
            Self::First => [3, 0],
            Self::Last => [3, 3 ^ 1 << axis],
        }
    }

    /// The lanes at the end and at the start of the line.
    #[inline(always)]
    pub(crate) fn lanes(self, lane: usize, axis: u32) -> [usize; 2] {
        let [cleared, set] = self.start(axis);
        let start = lane & !(cleared as usize) | set as usize;
        [start | 1 << axis, start]
    }
}

/// The float32 at the end of a line, minus that at its start. From an inactive lane it is undefined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuadDifference {
    pub to: Register,
    pub from: Register,
    /// 0 for a row, and 1 for a column.
    pub axis: u32,
    pub line: QuadLine,
    pub origin: Origin,
}
