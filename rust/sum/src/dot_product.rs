//! Bounds on a dot product whose result has a format of its own, and whose operands may be infinite
//! or NaN. Its sum is bounded as a neuron in the accumulator's format, and is then narrowed.

use exactnet_float::{Bound, Format, Overflow, Stepper, binade, lowest_bit, power_of_two};

use crate::coverage::either;
use crate::cutting::Cutting;
use crate::outer::MARGIN;
use crate::{NeuronBounder, Roundings, Totals};

/// Additions to spend on trying every tree of a short sum.
const BUDGET: usize = 1000;

/// The choices open to a dot product. [`crate::Scope::dot_product_roundings`] finds them.
#[derive(Clone, Copy, Debug)]
pub struct DotProductRoundings {
    /// Those of the products and their sum, in the accumulator's format.
    pub(crate) sums: Roundings,
    /// Those of the finished sum and of the bias, in the result's format.
    pub(crate) result: Roundings,
    /// Whether a sum may reach the result's format without being rounded to the accumulator's.
    pub(crate) may_be_finer: bool,
}

impl DotProductRoundings {
    pub fn accumulator(&self) -> &Format {
        self.sums.format()
    }

    pub fn may_flush(&self) -> bool {
        self.sums.may_flush()
    }

    pub fn nominal_of_subnormals(&self, largest: f64) -> f64 {
        self.sums.nominal_of_subnormals(largest)
    }

    /// The same, where this engine may add some of the terms too.
    pub fn with_engine(mut self, stepper: &Stepper) -> Self {
        self.sums.cutting = either(self.sums.cutting, Some(Cutting::new(stepper, false)));
        self
    }

    /// No engine moves a term by more than this share of the greatest size in the sum.
    pub fn coarsest_cut(&self) -> f64 {
        self.sums.cutting.map_or(0.0, |cutting| cutting.ratio)
    }

    /// The working memory of [`Self::bound_terms`].
    pub fn bounder(&self) -> NeuronBounder {
        NeuronBounder::new(self.sums, BUDGET)
    }

    /// Bounds the result from the two factors of each product.
    pub fn bound_terms(
        &self,
        factors: impl Iterator<Item = (f64, f64)> + Clone,
        bias: f64,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        let is_finite = |&(a, b): &(f64, f64)| a.is_finite() && b.is_finite();
        self.narrowed(bias, |bias| {
            let finite = factors.clone().filter(is_finite).map(|(a, b)| (a, Bound::of(b)));
            let sum = bounder.bound(finite, if bias.is_finite() { bias } else { 0.0 });
            let others = factors.clone().filter(|pair| !is_finite(pair));
            self.with_non_finite(self.unrounded(sum), others, bias)
        })
    }

    /// Bounds the result from the totals of finite products. `None` if a sum may overflow.
    /// Each product is a multiple of `unit`, which is a power of two, or zero if none is known.
    #[inline]
    pub fn bound_totals(&self, totals: Totals, unit: f64, bias: f64) -> Option<Bound> {
        let mut may_overflow = false;
        let bound = self.narrowed(bias, |bias| {
            if let Some(sum) = self.exact_sum(totals, unit, bias) {
                return Bound::of(sum);
            }
            let totals = if bias == 0.0 { totals } else { totals.with(Bound::of(bias)) };
            let sum = self.sums.bound_totals(totals);
            may_overflow |= sum.is_none();
            self.unrounded(sum.unwrap_or(Bound::ANYTHING))
        });
        (!may_overflow).then_some(bound)
    }

    /// The same, where up to `count` partial sums may be rounded to the result's format on the way.
    /// The products of none of those add up to more than `span` in size.
    pub fn bound_split_totals(
        &self,
        totals: Totals,
        unit: f64,
        bias: f64,
        (count, span): (f64, f64),
    ) -> Option<Bound> {
        let reach = span + bias.abs();
        let is_exact = |bias| self.exact_sum(totals, unit, bias).is_some();
        if is_exact(0.0) && is_exact(bias) && self.result.holds_multiples(finer(unit, bias), reach)
        {
            return self.bound_totals(totals, unit, bias);
        }
        // Each such rounding acts as one more term, whose size depends on the errors before it.
        let mut distance = self.result.narrowing_distance(reach);
        while distance.is_finite() {
            let moved = totals.with(Bound::within(count * distance));
            let moved = Totals { count: totals.count + count, ..moved };
            let (_, error) = self.sums.unrounded_sum(moved.with(Bound::of(bias)))?;
            let needed =
                self.result.narrowing_distance((reach + count * distance + error) * MARGIN);
            if needed <= distance {
                return self.bound_totals(moved, 0.0, bias);
            }
            distance = needed;
        }
        None
    }

    /// The sum of the products and the bias, if their grid is so coarse that nothing is rounded.
    #[inline]
    fn exact_sum(&self, totals: Totals, unit: f64, bias: f64) -> Option<f64> {
        let (sum, unit) = (totals.sum.point()?, finer(unit, bias));
        // The terms of the heavier sign.
        let reach = 0.5 * (totals.magnitude + bias.abs() + (sum + bias).abs()) * MARGIN;
        let is_uncut = |cutting: &Cutting| {
            let top = binade(reach.max(totals.nominal), &Format::FLOAT64);
            (top * cutting.ratio).max(cutting.least_grid) <= unit && reach <= cutting.greatest
        };
        (self.sums.holds_multiples(unit, reach) && self.sums.cutting.iter().all(is_uncut))
            .then_some(sum + bias)
    }

    /// `sum` bounds the products together with a given bias, before they are narrowed.
    #[inline]
    fn narrowed(&self, bias: f64, mut sum: impl FnMut(f64) -> Bound) -> Bound {
        let Self { sums, result, .. } = self;
        if bias == 0.0 {
            return result.finish(sum(0.0));
        }
        result.with_bias(result.flushable(sums.flushable(Bound::of(bias))), |joining| {
            // A bias that may be flushed is either itself or zero.
            let values = [bias, 0.0].into_iter().filter(|&value| joining.includes(value));
            values.map(|value| result.finish(sum(value))).collect()
        })
    }

    /// Contains the sum as it may be before the rounding to the accumulator's format.
    #[inline]
    fn unrounded(&self, sum: Bound) -> Bound {
        if !self.may_be_finer {
            return sum;
        }
        let format = self.accumulator();
        let hides_overflow = format.overflow() != Overflow::Infinity;
        if !sum.has_numbers() || (hides_overflow && sum.magnitude() >= format.greatest()) {
            return Bound::ANYTHING;
        }
        let top = format.rank(format.top());
        let beside = |end, step: i64| format.at_rank((format.rank(end) + step).clamp(-top, top));
        Bound { least: beside(sum.least, -1), greatest: beside(sum.greatest, 1), ..sum }
    }

    /// Adds to the sum of the `finite` terms the products that have a factor that is not finite, and
    /// the bias if that is not finite.
    fn with_non_finite(
        &self,
        finite: Bound,
        factors: impl Iterator<Item = (f64, f64)> + Clone,
        bias: f64,
    ) -> Bound {
        let total = factors.clone().map(|(a, b)| a * b).sum::<f64>() + bias;
        if total.is_finite() {
            return finite;
        }
        let mut operands =
            factors.flat_map(|(a, b)| [a, b]).map(|x| (x, self.sums.operand(Bound::of(x))));
        let is_lost = |(x, operand): (f64, Bound)| x.is_infinite() && operand != Bound::of(x);
        let may_saturate =
            self.accumulator().overflow() == Overflow::Saturate || operands.clone().any(is_lost);
        if may_saturate && !bias.is_nan() && !operands.clone().any(|(x, _)| x.is_nan()) {
            return Bound::ANYTHING;
        }
        // An infinity stays, unless it meets the other one, or a factor that became zero or NaN.
        let nan_possible = total.is_nan()
            || finite.nan_possible
            || finite.includes(-total)
            || operands.any(|(_, operand)| operand.includes(0.0) || operand.nan_possible);
        Bound { nan_possible, ..Bound::of(total) }
    }
}

/// A power of two that divides both the unit and the bias.
fn finer(unit: f64, bias: f64) -> f64 {
    if bias == 0.0 { unit } else { unit.min(power_of_two(lowest_bit(bias))) }
}
