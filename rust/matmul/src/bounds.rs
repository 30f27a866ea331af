//! Bounds on every element of a product.

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, power_of_two};
use exactnet_sum::{DotProductRoundings, Scope, Totals};
use ndarray::{ArrayView1, ArrayView2, s};
use rayon::prelude::*;

use crate::Product;

/// A product with up to this many terms in all is bounded term by term. That is tighter than
/// bounding from totals, and far slower.
const MOST_SINGLE_TERMS: usize = 1 << 16;
/// The same limit for 8-bit operands. There, bounding term by term is several times tighter, since
/// many products lie on an engine's grid.
const MOST_SINGLE_8_BIT_TERMS: usize = 1 << 24;
/// The rows that a thread takes at a time.
const ROWS: usize = 256;

/// How many values of a row of `a` or a column of `b` are not zero or subnormal, and the largest.
#[derive(Clone, Copy, Default)]
struct Magnitudes {
    not_zero: f64,
    subnormal: f64,
    largest: f64,
}

impl Magnitudes {
    #[inline]
    fn count(&mut self, size: f64, least_normal: f64) {
        self.not_zero += f64::from(size != 0.0);
        self.subnormal += f64::from(size != 0.0 && size < least_normal);
        self.largest = if size > self.largest { size } else { self.largest };
    }
}

impl Product {
    /// What ordinary kernels do: any order or engine, with a float32 accumulator if that holds the
    /// operands. CPUs and GPUs may flush the subnormals of float32 and bfloat16 without being asked
    /// to, so that is allowed unless the operands or the result have a narrower range.
    pub fn usual_scope(&self) -> Scope {
        let is_held = Format::FLOAT32.contains(&self.format);
        self.scope_with(if is_held { Format::FLOAT32 } else { Format::FLOAT64 })
    }

    /// The usual scope, with this accumulator.
    pub(crate) fn scope_with(&self, accumulator: Format) -> Scope {
        let single = Format::FLOAT32;
        let scope = Scope::with_accumulator(accumulator).with_engines();
        let may_flush = self.format.min_exponent() == single.min_exponent()
            && self.result.min_exponent() <= single.min_exponent();
        if may_flush { scope.with_optional_flushing() } else { scope }
    }

    /// For each element, bounds that hold it in every execution of the scope.
    pub fn bounds(&self, scope: &Scope, progress: &Progress) -> Result<Vec<Bound>> {
        if let Some(execution) = scope.only_execution() {
            let results = self.evaluate(&execution, Backend::current(), progress)?;
            return Ok(results.into_iter().map(Bound::of).collect());
        }
        self.bounds_by(scope, self.is_small(), progress)
    }

    pub(crate) fn is_small(&self) -> bool {
        let most =
            if self.format.width() <= 8 { MOST_SINGLE_8_BIT_TERMS } else { MOST_SINGLE_TERMS };
        self.elements().saturating_mul(self.terms()) <= most
    }

    pub(crate) fn bounds_by(
        &self,
        scope: &Scope,
        by_terms: bool,
        progress: &Progress,
    ) -> Result<Vec<Bound>> {
        let roundings = &scope.dot_product_roundings(&self.format, &self.result)?;
        self.require_bias(roundings.accumulator())?;
        let ((_, m, n), mut bounds) = (self.shape(), vec![Bound::EMPTY; self.elements()]);
        progress.begin("bounding", bounds.len());
        if !by_terms {
            let matrices = bounds.par_chunks_mut(m * n).enumerate();
            matrices.try_for_each(|(matrix, bounds)| {
                self.by_totals(roundings, matrix, bounds, progress)
            })?;
        }
        let open = bounds.par_iter_mut().enumerate().filter(|(_, bound)| **bound == Bound::EMPTY);
        open.try_for_each_init(
            || roundings.bounder(),
            |bounder, (element, bound)| {
                let ([a, b], bias) = self.operands(element);
                let factors = a.iter().zip(b).map(|(&a, &b)| (a, b));
                *bound = roundings.bound_terms(factors, bias, bounder);
                progress.advance(1)
            },
        )?;
        Ok(bounds)
    }

    /// From `a · b` and `|a| · |b|` in float64. An element that may not be finite is left empty.
    fn by_totals(
        &self,
        roundings: &DotProductRoundings,
        matrix: usize,
        bounds: &mut [Bound],
        progress: &Progress,
    ) -> Result<()> {
        let (b, least_normal) = (self.b.slice(s![matrix, .., ..]), self.format.least_normal());
        let (sizes_of_b, n) = (b.mapv(f64::abs), b.ncols());
        let columns = of_columns(sizes_of_b.view(), least_normal);
        let terms = self.terms() as f64;
        // In any order, a float64 dot product errs by less than this share of its terms' sizes,
        // and by a step for each term that underflows.
        let share = (terms + 4.0) * power_of_two(-53) * 1.001;
        let underflow =
            if self.format.least_exponent() < -500 { terms * power_of_two(-1073) } else { 0.0 };
        let totals = |row: Magnitudes, column: Magnitudes, sum: f64, magnitude: f64| {
            let mut error = share * magnitude + underflow;
            let magnitude = magnitude + error;
            let beside_subnormals = [(row, column), (column, row)].map(|(own, other)| {
                (own.subnormal, least_normal * other.largest.max(least_normal))
            });
            let mut nominal = 0.0;
            for (count, size) in beside_subnormals.into_iter().filter(|&(count, _)| count > 0.0) {
                nominal = size.max(nominal);
                error += if roundings.may_flush() { 2.0 * count * size } else { 0.0 };
            }
            let count = row.not_zero.min(column.not_zero);
            Totals { sum: Bound::between(sum - error, sum + error), magnitude, count, nominal }
        };
        bounds.par_chunks_mut(ROWS * n).enumerate().try_for_each(|(task, bounds)| {
            let rows = task * ROWS..task * ROWS + bounds.len() / n;
            let a = self.a.slice(s![matrix, rows.clone(), ..]);
            let sizes_of_a = a.mapv(f64::abs);
            let (sums, magnitudes) = (a.dot(&b), sizes_of_a.dot(&sizes_of_b));
            for (i, (row, bounds)) in rows.zip(bounds.chunks_mut(n)).enumerate() {
                let of_a = of_row(sizes_of_a.row(i), least_normal);
                let products = sums.row(i).into_iter().zip(magnitudes.row(i));
                for (column, (bound, (&sum, &magnitude))) in
                    bounds.iter_mut().zip(products).enumerate()
                {
                    let bias = self.bias_at(matrix, row, column);
                    if magnitude.is_finite() && bias.is_finite() {
                        let totals = totals(of_a, columns[column], sum, magnitude);
                        *bound = roundings.bound_totals(totals, bias).unwrap_or(Bound::EMPTY);
                    }
                }
            }
            progress.advance(bounds.len())
        })
    }
}

fn of_row(sizes: ArrayView1<f64>, least_normal: f64) -> Magnitudes {
    let mut row = Magnitudes::default();
    sizes.for_each(|&size| row.count(size, least_normal));
    row
}

/// This reads the matrix row by row, as it lies in memory.
fn of_columns(sizes: ArrayView2<f64>, least_normal: f64) -> Vec<Magnitudes> {
    let mut columns = vec![Magnitudes::default(); sizes.ncols()];
    for row in sizes.rows() {
        columns.iter_mut().zip(row).for_each(|(column, &size)| column.count(size, least_normal));
    }
    columns
}
