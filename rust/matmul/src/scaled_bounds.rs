//! Bounds on a product with scales. `docs/reference/scales.md` says which kernels they cover.
//!
//! A scale may be applied to an operand, to any partial sum within its block, or within an engine's
//! step. So partial sums share no grid, and each error is bounded as a share of the terms' sizes.

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format, ScaleFormat, lowest_bit, power_of_two};
use exactnet_sum::Totals;

use crate::bounds::not_finite;
use crate::magnitudes::Lines;
use crate::{Product, ProductScope, Scales};

/// The most that one float32 operation, or one cut at its precision, errs by as a share.
const EPSILON: f64 = power_of_two(-23);
/// At or above the operations on a term other than additions, those in float64 here included.
const MULTIPLICATIONS: f64 = 8.0;

impl Product {
    /// An element that may overflow is left as it is.
    pub(crate) fn bound_scaled(
        &self,
        scales: &Scales,
        scope: &ProductScope,
        bounds: &mut [Bound],
        progress: &Progress,
    ) -> Result<()> {
        let (single, normals, terms) = (Format::FLOAT32, self.least_normals(), self.terms() as f64);
        let roundings = self.roundings(scope)?;
        // It only adds the bias and narrows, since the totals below allow for all other errors.
        let ending = scope.sums.dot_product_roundings(&single, &self.result)?;
        let drift = (terms + MULTIPLICATIONS) * EPSILON;
        if drift >= 0.25 {
            return Ok(());
        }
        let cut = roundings.coarsest_cut();
        let share = (drift + self.block_size() as f64 * cut) / (1.0 - 2.0 * drift);
        let (narrowing, lost) = self.narrowing_errors(scope.splits);
        let operands = Lines::new([&self.a, &self.b], normals);
        let of_blocks = Lines::new([&scales.a, &scales.b], [0.0; 2]);
        let overall = scales.overall.map(|scale| (scale, power_of_two(lowest_bit(scale))));
        // An engine lines up a subnormal operand as if it were the least normal, and likewise a zero
        // among the scales that it applies itself.
        let of_zero = match scales.format {
            Some(ScaleFormat::E4M3) => Format::FLOAT8_E4M3FN.least_normal(),
            _ => 0.0,
        };
        let size = |side: usize, x: f64, scale: f64| {
            let scale = if scale == 0.0 { of_zero * scales.overall[side] } else { scale };
            match x == 0.0 {
                true => 0.0,
                false => scale * if x.abs() < normals[side] { normals[side] } else { x.abs() },
            }
        };
        self.by_rows(bounds, size, progress, |rows, bounds| {
            for ((place, sum, size), bound) in rows.elements().zip(bounds) {
                let (bias, lines) = (self.bias_at(place), operands.at(place));
                let [of_a, of_b] = of_blocks.at(place);
                let of_lines = [lines[0], lines[1], of_a, of_b].map(|it| (it.largest, it.unit()));
                // Any of a term's factors may be multiplied first.
                let factors = || of_lines.iter().chain(&overall);
                let greatest = terms * factors().map(|it| it.0.max(1.0)).product::<f64>();
                let finest: f64 = factors().map(|it| it.1.min(1.0)).product();
                let size = size + bias.abs();
                if !size.is_finite() {
                    // A part's sum may saturate in the result's format.
                    if scope.splits == 1 || self.result.is_ieee_style() {
                        *bound = not_finite(&ending, sum, bias);
                    }
                    continue;
                }
                if 4.0 * (greatest + bias.abs()) >= single.greatest() {
                    continue;
                }
                let unit: f64 = factors().map(|it| it.1).product();
                let is_exact = finest >= single.least_normal()
                    && size * cut.max(EPSILON) < unit
                    && bias % unit == 0.0;
                let underflow = MULTIPLICATIONS * single.least_normal() * greatest;
                let mut error = if is_exact { 0.0 } else { share * size + underflow };
                if roundings.may_flush() {
                    let scale = of_a.largest * of_b.largest * overall[0].0 * overall[1].0;
                    error += self.beside_subnormals(lines).1 * scale;
                }
                if scope.splits > 1 {
                    let reach = size + error;
                    let is_held = error == 0.0
                        && unit >= self.result.least_normal()
                        && reach * self.result.unit_roundoff() < unit;
                    if !is_held {
                        error += narrowing * reach + lost * (1.0 + share);
                    }
                    if size + error >= self.result.greatest() {
                        continue;
                    }
                }
                let (unit, sum) = match error == 0.0 {
                    true => (unit, Bound::of(sum)),
                    false => (0.0, Bound::between(sum - error, sum + error)),
                };
                let totals = Totals { sum, magnitude: sum.magnitude(), count: 1.0, nominal: 0.0 };
                *bound = ending.bound_totals(totals, unit, bias).unwrap_or(Bound::ANYTHING);
            }
        })
    }

    /// What rounding the scaled sums of split-K may lose: a share of the terms' sizes, and an amount
    /// by underflow. A term is rounded with its own run, and again for each run that joins it.
    fn narrowing_errors(&self, splits: usize) -> (f64, f64) {
        // The bias may be a run of its own.
        let runs = splits.min(self.terms() + 1);
        let factor = 1.0 + self.result.unit_roundoff() + EPSILON;
        let growth = (0..runs).fold(1.0, |growth, _| growth * factor);
        (growth - 1.0, growth * 2.0 * runs as f64 * self.result.least_normal())
    }
}
