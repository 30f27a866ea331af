//! Bounds on a dot product whose result has a format of its own, and whose operands may be infinite
//! or NaN. Its sum is bounded as a neuron in the accumulator's format, and is then narrowed.

use exactnet_float::{Bound, Format, Overflow};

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
    #[inline]
    pub fn bound_totals(&self, totals: Totals, bias: f64) -> Option<Bound> {
        let mut may_overflow = false;
        let bound = self.narrowed(bias, |bias| {
            let totals = if bias == 0.0 { totals } else { totals.with(Bound::of(bias)) };
            let sum = self.sums.bound_totals(totals);
            may_overflow |= sum.is_none();
            self.unrounded(sum.unwrap_or(Bound::ANYTHING))
        });
        (!may_overflow).then_some(bound)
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

    /// Holds the sum as it may be before the rounding to the accumulator's format.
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
