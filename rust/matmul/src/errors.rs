//! The errors of a product's result.

use exactnet_base::{Progress, Result};
use exactnet_float::{Format, two_sum};
use exactnet_sum::{BiasPosition, Freedom};
use rayon::prelude::*;

use crate::excess::{Ending, Real};
use crate::{Product, ProductScope};

impl Product {
    pub(crate) fn ending(&self, scope: &ProductScope) -> Ending {
        let plainest = scope.sums.plainest();
        let accumulator = plainest.accumulator.filter(|it| it.contains(&self.wide()));
        // Scales are applied in float32, whatever the accumulator.
        let accumulator = accumulator.filter(|_| self.scales.is_none()).unwrap_or(self.wide());
        let may_flush = plainest.flush_subnormals || scope.sums.allows(Freedom::Flushing);
        let (of_term, of_result) = match may_flush {
            true => (accumulator.least_normal(), self.result.least_normal()),
            false => (accumulator.least_positive(), 0.0),
        };
        let position = scope.sums.bias_position();
        Ending {
            format: self.result,
            accumulator,
            truncates: false,
            bias_may_follow: position.is_none_or(|it| it == BiasPosition::AfterNarrowing),
            underflow: 2.0 * (self.terms() as f64 * of_term + of_result),
        }
    }

    /// The two factors of each of an element's terms, with their scales.
    pub(crate) fn factors(&self, element: usize) -> impl Iterator<Item = (f64, f64)> {
        let (([a, b], _), (matrix, row, column)) = (self.operands(element), self.place(element));
        a.into_iter().zip(b).enumerate().map(move |(term, (a, b))| {
            (a * self.scale_of_a((matrix, row, term)), b * self.scale_of_b((matrix, term, column)))
        })
    }

    /// One element, to about twice the precision of `f64`. Its scale is `√Σt² + |Σt| + |bias|`: a
    /// running sum grows as the first where signs are mixed, and as the second where they are not.
    pub(crate) fn real(&self, element: usize) -> Real {
        let bias = self.operands(element).1;
        let (mut value, mut remainder, mut largest) = (bias, 0.0, f64::MIN_POSITIVE);
        let mut terms = Vec::with_capacity(self.terms());
        for (a, b) in self.factors(element) {
            let (sum, lost) = two_sum(value, a * b);
            (value, remainder) = (sum, remainder + lost + a.mul_add(b, -(a * b)));
            largest = largest.max((a * b).abs());
            terms.push(a * b);
        }
        let norm = largest * terms.iter().map(|term| (term / largest).powi(2)).sum::<f64>().sqrt();
        Real { value, remainder, bias, scale: norm + (value - bias).abs() + bias.abs() }
    }

    /// As [`Ending::error`], but an overflow is no error where a partial sum may overflow too.
    #[inline]
    pub(crate) fn error(&self, ending: &Ending, result: f64, real: Real) -> f64 {
        let reach = || real.scale * (self.terms() as f64).sqrt();
        let is_excused = !result.is_finite() && reach() >= ending.accumulator.greatest();
        if is_excused { 0.0 } else { ending.error(result, real) }
    }

    /// `measure` of each element's result and real value. Those come from products in float64, which
    /// err about as much as an ordinary float64 kernel does.
    pub(crate) fn measure_all<T: Send + Clone + Default>(
        &self,
        c: &[f64],
        progress: &Progress,
        measure: impl Fn(f64, Real) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (mut measures, (_, m, n)) = (vec![T::default(); c.len()], self.shape());
        let may_leave_range = !Format::FLOAT32.contains(&self.format);
        progress.begin("measuring", c.len());
        self.by_rows(
            &mut measures,
            |_, x, scale| (x * scale).powi(2),
            progress,
            |rows, measures| {
                for ((place, sum, squares), measured) in rows.elements().zip(measures) {
                    let (element, bias) =
                        ((place.0 * m + place.1) * n + place.2, self.bias_at(place));
                    let scale = squares.sqrt() + sum.abs() + bias.abs();
                    let real = match may_leave_range && !squares.is_normal() {
                        true => self.real(element),
                        false => Real { value: sum + bias, remainder: 0.0, bias, scale },
                    };
                    *measured = measure(c[element], real);
                }
            },
        )?;
        Ok(measures)
    }

    pub(crate) fn errors(
        &self,
        c: &[f64],
        ending: &Ending,
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        self.measure_all(c, progress, |result, real| self.error(ending, result, real) as f32)
    }

    /// The precise errors of some elements.
    pub(crate) fn errors_at(&self, c: &[f64], ending: &Ending, elements: &[usize]) -> Vec<f64> {
        elements.par_iter().map(|&it| self.error(ending, c[it], self.real(it))).collect()
    }
}
