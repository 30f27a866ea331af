//! Two float64 matrix products, from which both the bounds and the errors of a result follow.

use exactnet_base::{Progress, Result};
use ndarray::{Array2, ArrayView2, CowArray, Ix2, s};
use rayon::prelude::*;

use crate::Product;
use crate::scales::Place;

/// The rows that a thread takes at a time.
const ROWS: usize = 256;

/// Some rows of one matrix. Each operand has been multiplied by its scale.
pub(crate) struct Rows<'a> {
    matrix: usize,
    first: usize,
    a: ArrayView2<'a, f64>,
    b: ArrayView2<'a, f64>,
    sums: Array2<f64>,
    sizes: Array2<f64>,
}

impl Rows<'_> {
    /// Each element's place, the sum of its products, and the sum of their sizes.
    pub fn elements(&self) -> impl Iterator<Item = (Place, f64, f64)> {
        let both = self.sums.indexed_iter().zip(&self.sizes);
        both.map(|(((row, column), &sum), &size)| {
            ((self.matrix, self.first + row, column), sum, size)
        })
    }

    /// For each element, the greatest size of a sum of consecutive products.
    pub fn spans(&self) -> Vec<f64> {
        let (n, b) = (self.b.ncols(), self.b.as_standard_layout());
        let b = b.as_slice().expect("the layout is standard");
        let mut spans = Vec::with_capacity(self.sums.len());
        for row in self.a.rows() {
            let [mut sums, mut lows, mut highs] = [(); 3].map(|()| vec![0.0; n]);
            for (&x, ys) in row.iter().zip(b.chunks(n)) {
                for (((sum, low), high), y) in
                    sums.iter_mut().zip(&mut lows).zip(&mut highs).zip(ys)
                {
                    *sum += x * y;
                    *low = if *sum < *low { *sum } else { *low };
                    *high = if *sum > *high { *sum } else { *high };
                }
            }
            spans.extend(highs.iter().zip(lows).map(|(high, low)| high - low));
        }
        spans
    }
}

impl Product {
    /// Fills in a value for each element, some rows at a time. `size` measures an operand of `a`
    /// (side 0) or of `b` (side 1), given its scale. A product's size is the product of those two.
    pub(crate) fn by_rows<T: Send>(
        &self,
        values: &mut [T],
        size: impl Fn(usize, f64, f64) -> f64 + Sync,
        progress: &Progress,
        fill: impl Fn(&Rows, &mut [T]) + Sync,
    ) -> Result<()> {
        let (_, m, n) = self.shape();
        values.par_chunks_mut((m * n).max(1)).enumerate().try_for_each(|(matrix, values)| {
            let scale = |(term, column)| self.scale_of_b((matrix, term, column));
            let b = self.b.slice(s![matrix, .., ..]);
            let (b, sizes_of_b) = self.measured(b, scale, |x, scale| size(1, x, scale));
            values.par_chunks_mut(ROWS * n).enumerate().try_for_each(|(task, values)| {
                let first = task * ROWS;
                let scale = |(row, term)| self.scale_of_a((matrix, first + row, term));
                let a = self.a.slice(s![matrix, first..first + values.len() / n, ..]);
                let (a, sizes_of_a) = self.measured(a, scale, |x, scale| size(0, x, scale));
                let (sums, sizes) = (a.dot(&b), sizes_of_a.dot(&sizes_of_b));
                fill(&Rows { matrix, first, a: a.view(), b: b.view(), sums, sizes }, values);
                progress.advance(values.len())
            })
        })
    }

    /// The scaled operands, and their sizes.
    fn measured<'a>(
        &self,
        operands: ArrayView2<'a, f64>,
        scale: impl Fn((usize, usize)) -> f64,
        size: impl Fn(f64, f64) -> f64,
    ) -> (CowArray<'a, f64, Ix2>, Array2<f64>) {
        if self.scales.is_none() {
            return (operands.into(), operands.mapv(|x| size(x, 1.0)));
        }
        let scaled = Array2::from_shape_fn(operands.dim(), |it| operands[it] * scale(it));
        (scaled.into(), Array2::from_shape_fn(operands.dim(), |it| size(operands[it], scale(it))))
    }
}
