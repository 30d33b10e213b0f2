//! Multiplies cooperative matrices, a subgroup at a time.

use super::batch::Run;
use super::lanes::{BATCH_LANES, Plane};
use super::tracked::Tracked;
use crate::arithmetic::Width;
use crate::ir::{MatrixProduct, Origin, Register, Spread, Sum};

/// The columns that are summed side by side.
const BLOCK: usize = 8;

/// Room for the matrices of one subgroup, row by row, and for the results of a batch.
#[derive(Default)]
pub(super) struct Matrices {
    operands: [Vec<u32>; 3],
    results: Vec<[u32; BATCH_LANES]>,
}

impl MatrixProduct {
    /// The rows and columns of each operand.
    fn shapes(&self) -> [[usize; 2]; 3] {
        let [rows, depth, columns] = self.sizes;
        [[rows, depth], [depth, columns], [rows, columns]]
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    pub(super) fn multiply_matrices(&mut self, product: &MatrixProduct) {
        let (size, shapes) = (self.program.shape.subgroup_size as usize, product.shapes());
        let mut room = std::mem::take(&mut self.worker.matrices);
        room.results.resize(product.to.len(), [0; BATCH_LANES]);
        let (active, mut spoilt) = (self.active, Vec::new());
        let all = product.operands.iter().flatten();
        let has_undefined = self.registers.has_shadows()
            && all
                .into_iter()
                .any(|it| (self.registers.undefined(*it) & active).any());
        for subgroup in active.split(size) {
            let first = subgroup.first().unwrap_or(0) & !(size - 1);
            for ((matrix, slots), shape) in
                room.operands.iter_mut().zip(&product.operands).zip(shapes)
            {
                matrix.resize(shape[0] * shape[1], 0);
                for (slot, &register) in slots.iter().enumerate() {
                    let lanes = &self.registers.plane(register)[first..first + size];
                    if product.spread == Spread::ByRows {
                        copy_lanes(&mut matrix[slot * size..][..size], lanes);
                        continue;
                    }
                    for (number, bits) in (slot * size..).zip(lanes) {
                        matrix[product.spread.place(number, shape)] = *bits;
                    }
                }
            }
            let [a, b, c] = &mut room.operands;
            accumulate(product, a, b, c);
            for (slot, plane) in room.results.iter_mut().enumerate() {
                let lanes = &mut plane[first..first + size];
                if product.spread == Spread::ByRows {
                    copy_lanes(lanes, &c[slot * size..][..size]);
                    continue;
                }
                for (number, bits) in (slot * size..).zip(lanes) {
                    *bits = c[product.spread.place(number, shapes[2])];
                }
            }
            if has_undefined {
                spoilt.extend(self.undefined_elements(product, first));
            }
        }
        for (&to, values) in product.to.iter().zip(&room.results) {
            let values: Plane = bytemuck::cast(*values);
            self.registers.define(to, active, |it| values[it]);
        }
        for (to, lane, origin) in spoilt.into_iter().filter(|it| active.has(it.1)) {
            (self.registers).put_word(to, lane, Tracked::undefined(u32::MAX.into(), origin));
        }
        self.worker.work += (product.to.len() * product.sizes[1]) as u64;
        self.worker.matrices = room;
    }

    /// The results of the subgroup from lane `first` on whose row, column or addend has an undefined bit.
    #[cold]
    fn undefined_elements(
        &self,
        product: &MatrixProduct,
        first: usize,
    ) -> Vec<(Register, usize, Origin)> {
        let (size, shapes) = (self.program.shape.subgroup_size as usize, product.shapes());
        let [rows, depth, columns] = product.sizes;
        let mut origins = [rows, columns, rows * columns].map(|count| vec![None; count]);
        for (operand, slots) in product.operands.iter().enumerate() {
            for number in 0..slots.len() * size {
                let found = (self.registers).get_word(slots[number / size], first + number % size);
                let place = product.spread.place(number, shapes[operand]);
                if found.value.undefined != 0 {
                    origins[operand][[place / depth, place % columns, place][operand]]
                        .get_or_insert(found.origin);
                }
            }
        }
        let each = (0..rows * columns).filter_map(|number| {
            let place = product.spread.place(number, shapes[2]);
            let origin = origins[0][place / columns]
                .or(origins[1][place % columns])
                .or(origins[2][place])?;
            Some((product.to[number / size], first + number % size, origin))
        });
        each.collect()
    }
}

/// A call to copy so few words would take longer than the copy.
#[inline(always)]
fn copy_lanes(to: &mut [u32], from: &[u32]) {
    match (to.as_chunks_mut::<BLOCK>(), from.as_chunks::<BLOCK>()) {
        (([to], []), ([from], [])) => *to = *from,
        _ => to.copy_from_slice(from),
    }
}

/// Adds `a × b` to `c`.
#[inline(always)]
fn accumulate(product: &MatrixProduct, a: &[u32], b: &[u32], c: &mut [u32]) {
    let (float, all) = (f32::from_bits, (product.sizes, a, b));
    let apart = |x, y, sum| float(x) * float(y) + float(sum);
    match product.sum {
        Sum::Integers => {
            return add_rows::<false>(all, c, |x, y, sum| x.wrapping_mul(y).wrapping_add(sum));
        }
        Sum::Floats => add_rows::<false>(all, c, |x, y, sum| {
            float(x).mul_add(float(y), float(sum)).to_bits()
        }),
        Sum::FloatsBackward => add_rows::<true>(all, c, |x, y, sum| apart(x, y, sum).to_bits()),
        Sum::HalvesBackward => add_rows::<true>(all, c, |x, y, sum| {
            let half = Width::HALF.float_bits(apart(x, y, sum).into());
            (Width::HALF.float(half) as f32).to_bits()
        }),
    }
    // Processors differ in the NaN that they make.
    for it in c {
        *it = if float(*it).is_nan() {
            f32::NAN.to_bits()
        } else {
            *it
        };
    }
}

#[inline(always)]
fn add_rows<const BACKWARD: bool>(
    ([_, depth, columns], a, b): ([usize; 3], &[u32], &[u32]),
    c: &mut [u32],
    step: impl Fn(u32, u32, u32) -> u32,
) {
    for (sums, row) in c.chunks_exact_mut(columns).zip(a.chunks_exact(depth)) {
        let order = (0..depth).map(|k| if BACKWARD { depth - 1 - k } else { k });
        let (blocks, rest) = sums.as_chunks_mut::<BLOCK>();
        for (start, block) in (0..).step_by(BLOCK).zip(blocks.iter_mut()) {
            let mut sums = *block;
            for k in order.clone() {
                let ys = &b[k * columns + start..][..BLOCK];
                for it in 0..BLOCK {
                    sums[it] = step(row[k], ys[it], sums[it]);
                }
            }
            *block = sums;
        }
        for (column, sum) in (blocks.len() * BLOCK..).zip(rest) {
            *sum = (order.clone()).fold(*sum, |sum, k| step(row[k], b[k * columns + column], sum));
        }
    }
}
