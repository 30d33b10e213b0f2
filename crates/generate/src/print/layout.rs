//! Where each scalar of a value lies in a buffer.

use crate::tree::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rules {
    /// WGSL's too.
    Std430,
    Std140,
    /// Direct3D's structured buffers, where only scalars are aligned.
    Packed,
    /// Direct3D's constant buffers, where no vector crosses the end of a row.
    Rows,
    OpenCl,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) rules: Rules,
    /// Whether the tree's rows lie together, and not its columns.
    pub(super) is_transposed: bool,
}

const ROW: usize = 16;

impl Layout {
    /// The offset of each scalar, and the stride of an array of such values.
    pub(super) fn of(self, ty: &Type) -> (Vec<usize>, usize) {
        let mut offsets = Vec::new();
        let end = self.place(ty, 0, &mut offsets);
        (offsets, end.next_multiple_of(self.alignment(ty)))
    }

    /// The vectors in which a matrix is stored.
    fn as_array(self, matrix: &Type) -> Type {
        let (mut count, mut lanes) = (matrix.part_count(), matrix.part(0).lanes());
        if self.is_transposed {
            (count, lanes) = (lanes, count);
        }
        Type::Array(Type::Vector(matrix.scalar(), lanes).into(), count)
    }

    pub(super) fn alignment(self, ty: &Type) -> usize {
        let least = if matches!(self.rules, Rules::Std140 | Rules::Rows) {
            ROW
        } else {
            1
        };
        match *ty {
            Type::Vector(scalar, _) if matches!(self.rules, Rules::Packed | Rules::Rows) => {
                scalar.bytes()
            }
            Type::Vector(scalar, lanes) => scalar.bytes() * lanes.next_power_of_two(),
            Type::Matrix { .. } => self.alignment(&self.as_array(ty)),
            _ => ty
                .parts()
                .map(|it| self.alignment(&it))
                .fold(least, usize::max),
        }
    }

    /// Puts a value at or after `from`, and gives its end.
    fn place(self, ty: &Type, from: usize, offsets: &mut Vec<usize>) -> usize {
        let alignment = self.alignment(ty);
        let mut at = from.next_multiple_of(alignment);
        match *ty {
            Type::Vector(scalar, lanes) => {
                let size = scalar.bytes() * lanes;
                if self.rules == Rules::Rows && at % ROW + size > ROW {
                    at = at.next_multiple_of(ROW);
                }
                offsets.extend((0..lanes).map(|it| at + it * scalar.bytes()));
                return at
                    + if self.rules == Rules::OpenCl {
                        alignment
                    } else {
                        size
                    };
            }
            Type::Matrix { columns, rows, .. } => {
                let mut stored = Vec::new();
                at = self.place(&self.as_array(ty), at, &mut stored);
                offsets.extend((0..columns * rows).map(|it| match self.is_transposed {
                    true => stored[it % rows * columns + it / rows],
                    false => stored[it],
                }));
            }
            Type::Array(..) => {
                for element in ty.parts() {
                    at = self.place(&element, at.next_multiple_of(alignment), offsets);
                }
            }
            Type::Struct(_) => ty.parts().for_each(|it| at = self.place(&it, at, offsets)),
        }
        // In a constant buffer, what follows may share the last row.
        if self.rules == Rules::Rows {
            at
        } else {
            at.next_multiple_of(alignment)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::{Scalar, Struct};

    #[test]
    fn each_api_places_a_struct_in_its_own_way() {
        let members = vec![
            Type::U32,
            Type::Vector(Scalar::F32, 3),
            Type::Array(Type::U32.into(), 2),
            Type::U32,
        ];
        let ty = Type::Struct(Struct { number: 0, members }.into());
        let of = |rules| {
            Layout {
                rules,
                is_transposed: false,
            }
            .of(&ty)
        };
        assert_eq!(of(Rules::Std430), (vec![0, 16, 20, 24, 28, 32, 36], 48));
        assert_eq!(of(Rules::Std140), (vec![0, 16, 20, 24, 32, 48, 64], 80));
        assert_eq!(of(Rules::Packed), (vec![0, 4, 8, 12, 16, 20, 24], 28));
        assert_eq!(of(Rules::Rows), (vec![0, 4, 8, 12, 16, 32, 36], 48));
        assert_eq!(of(Rules::OpenCl), (vec![0, 16, 20, 24, 32, 36, 40], 48));
    }
}
