//! Cooperative matrices, whose elements are spread over the lanes of a subgroup.

use serde::{Deserialize, Serialize};

use super::{Register, Role};

/// Which lane holds which element. Slot `s` of lane `l` is number `s * lanes + l` in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Spread {
    #[default]
    ByRows,
    /// Column by column, from the last element to the first.
    ByColumnsBackward,
}

impl Spread {
    /// The place, row by row, of the element with this number.
    pub(crate) fn place(self, number: usize, [rows, columns]: [usize; 2]) -> usize {
        match self {
            Self::ByRows => number,
            Self::ByColumnsBackward => {
                let forward = rows * columns - 1 - number;
                forward % rows * columns + forward / rows
            }
        }
    }
}

/// How the products of a row and a column are added to an element. All values have 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sum {
    #[default]
    Integers,
    /// From the first product on, each rounded once.
    Floats,
    /// From the last product on, with each product and each sum rounded.
    FloatsBackward,
    /// The same, with each sum rounded to 16 bits.
    HalvesBackward,
}

/// `to = a × b + c`, for an `a` of `rows × depth` and a `b` of `depth × columns`.
#[derive(Clone, Debug, Default)]
pub(crate) struct MatrixProduct {
    pub to: Vec<Register>,
    /// `a`, `b` and `c`.
    pub operands: [Vec<Register>; 3],
    /// `rows`, `depth` and `columns`.
    pub sizes: [usize; 3],
    pub spread: Spread,
    pub sum: Sum,
}

impl MatrixProduct {
    pub(super) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        (self.operands.iter_mut().flatten()).for_each(|it| visit(it, Role::Read));
        self.to.iter_mut().for_each(|it| visit(it, Role::Written));
    }
}
