//! Vectors and matrices of floats. Sums run from the first component.

use crate::arithmetic::{Function, MathOp, Width};
use crate::ir::Scalar;
use crate::lower::Builder;

impl Builder {
    pub(in crate::lower) fn dot(&self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let products = a.iter().zip(b).map(|(&a, &b)| self.fmul(a, b));
        products
            .reduce(|sum, product| self.fadd(sum, product))
            .unwrap_or(Scalar::ZERO)
    }

    pub(in crate::lower) fn scale(&self, vector: &[Scalar], factor: Scalar) -> Vec<Scalar> {
        vector.iter().map(|&x| self.fmul(x, factor)).collect()
    }

    pub(in crate::lower) fn difference(&self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        a.iter().zip(b).map(|(&a, &b)| self.fsub(a, b)).collect()
    }

    /// No intermediate result overflows or is rounded to the operands' width, unless that is 64.
    pub(in crate::lower) fn length(&self, vector: &[Scalar]) -> Scalar {
        let width = vector.first().map_or(Width::WORD, |x| x.width);
        let length = self.unvaried(|| self.wide_length(vector));
        self.round_inexactly(Function::Length, length, width)
    }

    fn round_inexactly(&self, function: Function, wide: Scalar, width: Width) -> Scalar {
        let nearest = self.resize_float(wide, width);
        (self.inexact(function, width)).map_or(nearest, |inexact| self.compute(inexact, &[nearest]))
    }

    fn wide_length(&self, vector: &[Scalar]) -> Scalar {
        let wide: Vec<_> = vector
            .iter()
            .map(|&x| self.resize_float(x, Width::LONG))
            .collect();
        match vector {
            [only] => self.fabs(self.resize_float(*only, Width::LONG)),
            [first, ..] if first.is_wide() => wide
                .into_iter()
                .reduce(|all, x| self.math(MathOp::Hypot, &[all, x]))
                .unwrap_or(*first),
            _ => self.sqrt(self.dot(&wide, &wide)),
        }
    }

    pub(in crate::lower) fn normalize(&self, vector: &[Scalar]) -> Vec<Scalar> {
        let length = self.unvaried(|| self.wide_length(vector));
        let component = |&x: &Scalar| {
            let wide = self.unvaried(|| self.fdiv(self.resize_float(x, Width::LONG), length));
            self.round_inexactly(Function::Normalize, wide, x.width)
        };
        vector.iter().map(component).collect()
    }

    /// A fourth component, as OpenCL allows, becomes zero.
    pub(in crate::lower) fn cross(&self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        let term = |i: usize, j: usize| self.fmul(a[i % 3], b[j % 3]);
        let component = |n| {
            if n < 3 {
                self.fsub(term(n + 1, n + 2), term(n + 2, n + 1))
            } else {
                self.float(a[0], 0.0)
            }
        };
        if a.len() < 3 || b.len() < 3 {
            Vec::new()
        } else {
            (0..a.len()).map(component).collect()
        }
    }

    /// Matrices are lists of columns. `a` has `inner` columns, and `b` has that many rows.
    pub(in crate::lower) fn matrix_product(
        &self,
        a: &[Scalar],
        b: &[Scalar],
        inner: usize,
    ) -> Vec<Scalar> {
        let rows = transpose(a, inner);
        let columns = b.chunks_exact(inner.max(1));
        columns
            .flat_map(|column| {
                rows.chunks_exact(inner.max(1))
                    .map(|row| self.dot(row, column))
            })
            .collect()
    }

    /// The determinant of a square matrix of `size` columns.
    pub(in crate::lower) fn determinant(&self, matrix: &[Scalar], size: usize) -> Scalar {
        if size == 1 {
            return matrix[0];
        }
        let cofactors: Vec<_> = (0..size)
            .map(|row| self.cofactor(matrix, size, 0, row))
            .collect();
        self.dot(&matrix[..size], &cofactors)
    }

    fn cofactor(&self, matrix: &[Scalar], size: usize, column: usize, row: usize) -> Scalar {
        let rest: Vec<_> = (0..size * size)
            .filter(|n| n / size != column && n % size != row)
            .map(|n| matrix[n])
            .collect();
        let minor = self.determinant(&rest, size - 1);
        if (column + row) % 2 == 1 {
            self.fneg(minor)
        } else {
            minor
        }
    }

    pub(in crate::lower) fn inverse(&self, matrix: &[Scalar], size: usize) -> Vec<Scalar> {
        let determinant = self.determinant(matrix, size);
        let singular = self.feq(determinant, self.float(determinant, 0.0));
        // Vulkan states no precision, but its conformance tests want nearly the rounded quotient.
        let element = |n| {
            let cofactor = self.cofactor(matrix, size, n % size, n / size);
            self.unvaried(|| self.fdiv(cofactor, determinant))
        };
        (0..size * size)
            .map(|n| self.undefined_if(singular, element(n), "a singular matrix is inverted"))
            .collect()
    }
}

/// The transpose of a matrix that has `columns` columns.
pub(in crate::lower) fn transpose(matrix: &[Scalar], columns: usize) -> Vec<Scalar> {
    let rows = matrix.len() / columns.max(1);
    (0..rows * columns)
        .map(|n| matrix[n % columns * rows + n / columns])
        .collect()
}
