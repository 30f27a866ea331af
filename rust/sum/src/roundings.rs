//! Interval arithmetic over every way in which an operation may be rounded.
//!
//! Products, sums and roundings are all monotone, so the ends of the operands determine the ends of
//! the result. The exceptions make NaN: `∞ − ∞`, `0 · ∞`, and overflow in some formats.
//! Such an overflow is carried as an infinity with NaN possible, until the sum is finished.

use exactnet_float::{Bound, Format, Operator, Overflow, Rounding, bracket_product};

use crate::cut_affine::CutAffine;
use crate::cutting::Cutting;

/// What products and partial sums are rounded to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accumulation {
    /// Each to the format.
    Paper,
    /// Each sum to the wider format, or without one to the format. A product may also stay exact.
    Fixed,
    /// Each may stay exact, or be rounded to float64, the wider format and the format, in turn.
    Mixed,
}

/// The choices open to each product and partial sum of a neuron. [`crate::Scope::roundings`]
/// finds them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roundings {
    pub(crate) format: Format,
    pub(crate) accumulation: Accumulation,
    pub(crate) wider: Option<Format>,
    /// Whether the bias may be a term of the sum, anywhere in the tree.
    pub(crate) bias_joins: bool,
    /// Whether it may be added in the format, after the sum has been rounded to that.
    pub(crate) bias_follows: bool,
    /// The modes that produce the least results and the greatest.
    pub(crate) modes: [Rounding; 2],
    pub(crate) operands: Option<Format>,
    pub(crate) operand_modes: [Rounding; 2],
    /// Present if an engine may add some of the terms.
    pub(crate) cutting: Option<Cutting>,
    /// Whether weights and inputs may also stay as they are.
    pub(crate) may_keep_operands: bool,
    pub(crate) may_flush: bool,
    /// Whether a finished result may also keep more precision and range than the format has. Its
    /// bounds are then rounded outwards, and contain real numbers.
    pub(crate) may_stay_wide: bool,
    /// Whether `f64` represents each product. A sum that is rounded to nearest in `f64` and then in
    /// the format is then rounded as if once (Figueroa, "When is double rounding innocuous?",
    /// 1995).
    pub(crate) holds_products: bool,
    /// Whether the same holds for `wider`, and neither flushing nor an overflow to NaN can follow.
    pub(crate) sums_round_once: bool,
}

impl Roundings {
    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn may_flush(&self) -> bool {
        self.may_flush
    }

    pub fn may_stay_wide(&self) -> bool {
        self.may_stay_wide
    }

    /// The same, where a result may also be left wider than the format. The roundings must be mixed.
    pub fn or_wider(self) -> Self {
        assert_eq!(self.accumulation, Accumulation::Mixed, "a partial sum may stay wide too");
        Self { may_stay_wide: true, sums_round_once: false, ..self }
    }

    /// The modes that round the ends of a finished result.
    #[inline(always)]
    pub(crate) fn final_modes(&self) -> [Rounding; 2] {
        if self.may_stay_wide { [Rounding::Down, Rounding::Up] } else { self.modes }
    }

    /// The format to which weights and inputs may be rounded first.
    pub fn operand_format(&self) -> Option<&Format> {
        self.operands.as_ref()
    }

    /// Whether negating all terms negates the results.
    pub fn is_symmetric(&self) -> bool {
        [self.modes, self.operand_modes].iter().all(|[lower, upper]| lower.mirrored() == *upper)
    }

    /// The coarsest format that a partial sum may be rounded to.
    #[inline(always)]
    pub fn coarsest(&self) -> &Format {
        self.wider
            .as_ref()
            .filter(|_| self.accumulation == Accumulation::Fixed)
            .unwrap_or(&self.format)
    }

    /// Whether ties go to even, and operands stay as they are. Short cuts assume that.
    #[inline(always)]
    pub(crate) fn is_plain_nearest(&self) -> bool {
        self.modes == [Rounding::NearestEven; 2] && self.operands.is_none()
    }

    /// The pre-activation of a neuron with one input.
    #[inline(always)]
    pub fn affine(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        match &self.cutting {
            Some(cutting) => {
                CutAffine { roundings: self, cutting, weight, bias }.over(input).in_registers()
            }
            None => self.affine_without_cuts(weight, input, bias),
        }
    }

    #[inline(always)]
    pub(crate) fn affine_without_cuts(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        // If the format represents both ends of the product, every execution rounds just the sum.
        let (format, ends) = (&self.format, [weight * input.least, weight * input.greatest]);
        let holds = |x: f64| x.abs() <= format.greatest() && format.round(x) == x;
        if self.sums_round_once && !input.nan_possible && holds(ends[0]) {
            let first = format.round(ends[0] + bias);
            if ends[0] == ends[1] {
                return Bound::between(first, first);
            }
            if holds(ends[1]) {
                let last = format.round(ends[1] + bias);
                let (least, greatest) = if weight < 0.0 { (last, first) } else { (first, last) };
                return Bound::between(least, greatest);
            }
        }
        if !self.holds_products && self.has_two_affine_forms() && input.is_finite() {
            return self.float64_affine(weight, input, bias).in_registers();
        }
        let (product, bias) =
            (self.product(weight, input), self.flushable(Bound::between(bias, bias)));
        if !self.bias_follows || self.accumulation == Accumulation::Paper {
            return self.last_add(product, bias);
        }
        let follows = self.add_narrow(self.finish(product), bias).in_registers();
        if self.bias_joins { follows.hull(self.last_add(product, bias)) } else { follows }
    }

    /// The same for one finite input, as a few narrow bounds: after cancellation, a great many
    /// values may lie between the fused and the unfused result.
    pub fn affine_parts(&self, weight: f64, x: f64, bias: f64, mut each: impl FnMut(Bound)) {
        let whole = self.affine(weight, Bound::of(x), bias);
        let is_plain = self.holds_products && self.is_plain_nearest() && self.cutting.is_none();
        if whole.is_single() || !is_plain || self.format.overflow() != Overflow::Infinity {
            return each(whole);
        }
        let or_flushed = |x: f64| {
            let is_subnormal = x != 0.0 && x.abs() < self.format.least_normal();
            std::iter::once(x).chain((self.may_flush && is_subnormal).then_some(0.0))
        };
        let exact = or_flushed(weight).flat_map(|w| or_flushed(x).map(move |x| w * x));
        let wide = exact.flat_map(|p| [p, self.wider.map_or(p, |wider| wider.round(p))]);
        let products = wide.flat_map(|p| [p, self.format.round(p)]).flat_map(or_flushed);
        let unflushed = Self { may_flush: false, ..*self };
        for (product, bias) in products.flat_map(|p| or_flushed(bias).map(move |b| (p, b))) {
            each(unflushed.last_add(Bound::of(product), Bound::of(bias)));
            if self.may_flush && (product + bias).abs() <= self.format.least_normal() {
                each(Bound::ZERO);
            }
        }
    }

    fn has_two_affine_forms(&self) -> bool {
        self.format == Format::FLOAT64
            && self.accumulation != Accumulation::Paper
            && !(self.may_flush || self.may_stay_wide)
            && self.is_plain_nearest()
    }

    /// In float64 the neuron is either fused or not. Trying both is tighter by a last place than
    /// bracketing the exact product.
    fn float64_affine(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        let both = |x: f64| Bound::of(weight * x + bias).hull(Bound::of(weight.mul_add(x, bias)));
        both(input.least).hull(both(input.greatest))
    }

    /// `weight ⊗ input`, as a term of a sum.
    #[inline(always)]
    pub fn product(&self, weight: f64, input: Bound) -> Bound {
        match self.operands {
            None => self.product_of_operands(weight, self.flushable(input)),
            Some(_) => {
                self.product_of_rounded(self.operand(Bound::of(weight)), self.operand(input))
            }
        }
    }

    fn product_of_rounded(&self, weights: Bound, input: Bound) -> Bound {
        if !weights.is_finite() {
            return Bound::ANYTHING;
        }
        let at = |weight| self.product_of_operands(weight, input);
        at(weights.least).hull(at(weights.greatest))
    }

    #[inline(always)]
    fn product_of_operands(&self, weight: f64, input: Bound) -> Bound {
        let by_zero = Bound { nan_possible: !input.is_finite(), ..Bound::ZERO };
        if weight == 0.0 {
            return by_zero;
        }
        let (size, input) = if weight < 0.0 { (-weight, -input) } else { (weight, input) };
        let (least, greatest) = if self.holds_products {
            (size * input.least, size * input.greatest)
        } else {
            self.wide_product(size, input.least, input.greatest)
        };
        let exact = Bound { least, greatest, ..input };
        let product = match self.accumulation {
            Accumulation::Fixed => exact.hull(self.round(exact)),
            _ => self.round(exact),
        };
        if self.may_flush && size < self.format.least_normal() {
            product.hull(by_zero)
        } else {
            product
        }
    }

    fn wide_product(&self, size: f64, least: f64, greatest: f64) -> (f64, f64) {
        if self.accumulation != Accumulation::Paper || self.may_flush {
            return (bracket_product(size, least).0, bracket_product(size, greatest).1);
        }
        let rounded = |x, mode| signed_overflow(self.format.mul_by(size, x, mode), x);
        (rounded(least, self.modes[0]), rounded(greatest, self.modes[1]))
    }

    /// A partial sum.
    #[inline(always)]
    pub fn add(&self, a: Bound, b: Bound) -> Bound {
        self.round(self.sum(a, b, self.accumulation != Accumulation::Paper))
    }

    /// The sum that ends a neuron, rounded to the format.
    #[inline(always)]
    pub fn last_add(&self, a: Bound, b: Bound) -> Bound {
        // In float64 the one rounding is known, so the sum needs no bracket.
        let bracket = self.accumulation != Accumulation::Paper
            && (self.holds_products || self.format != Format::FLOAT64);
        self.finish(self.widen(self.sum(a, b, bracket)))
    }

    /// The pre-activation, wherever the bias may be added. `narrowed_sum` bounds the sum of the
    /// products and of the term that it is given, rounded to the format.
    #[inline]
    pub(crate) fn with_bias(
        &self,
        bias: Bound,
        mut narrowed_sum: impl FnMut(Bound) -> Bound,
    ) -> Bound {
        let mut result = Bound::EMPTY;
        if self.bias_follows || bias == Bound::ZERO {
            result = self.add_narrow(narrowed_sum(Bound::ZERO), bias);
        }
        if self.bias_joins && bias != Bound::ZERO {
            result = result.hull(narrowed_sum(bias));
        }
        result
    }

    /// The sum of two values of the format, in the format.
    pub(crate) fn add_narrow(&self, a: Bound, b: Bound) -> Bound {
        self.finish(self.sum(a, b, false))
    }

    /// Ends that enclose the exact sum or, without `bracket`, that round to the format as it does.
    #[inline(always)]
    fn sum(&self, a: Bound, b: Bound, bracket: bool) -> Bound {
        if bracket || self.may_stay_wide {
            return a.plus(b);
        }
        let (least, greatest) = if self.holds_products && self.modes == [Rounding::NearestEven; 2] {
            (a.least + b.least, a.greatest + b.greatest)
        } else {
            let end = |a, b, mode| signed_overflow(self.format.add_by(a, b, mode), a + b);
            (end(a.least, b.least, self.modes[0]), end(a.greatest, b.greatest, self.modes[1]))
        };
        a.sum_with_ends(b, least, greatest)
    }

    /// One operation in the format on `x` and a finite constant, which is no subnormal divisor.
    pub fn elementwise(&self, operator: Operator, x: Bound, constant: f64) -> Bound {
        if !x.has_numbers() {
            return x;
        }
        // Rounding outwards keeps in sight a result that is subnormal only before it is rounded.
        let [lower, upper] =
            if self.may_flush { [Rounding::Down, Rounding::Up] } else { self.final_modes() };
        let (x, constants) = (self.flushable(x), self.flushable(Bound::of(constant)));
        let with = |constant: f64| {
            if operator == Operator::Multiply && constant == 0.0 {
                return Bound { nan_possible: !x.is_finite(), ..Bound::ZERO };
            }
            let end = |x, mode| {
                let result = |format| operator.apply(x, constant, format, mode);
                signed_overflow(result(&self.format), result(&Format::FLOAT64))
            };
            let (first, last) = match operator.reverses(constant) {
                true => (x.greatest, x.least),
                false => (x.least, x.greatest),
            };
            Bound { least: end(first, lower), greatest: end(last, upper), ..x }
        };
        self.finish(with(constants.least).hull(with(constants.greatest)))
    }

    /// Rounds a finished sum to the format.
    #[inline(always)]
    pub fn finish(&self, sum: Bound) -> Bound {
        let rounded = round_ends(&self.format, self.flushable(sum), self.final_modes());
        if self.format.overflow() != Overflow::Nan {
            return rounded;
        }
        let limit = self.format.greatest();
        Bound { least: rounded.least.max(-limit), greatest: rounded.greatest.min(limit), ..rounded }
    }

    /// A weight or an input, as a product sees it.
    #[inline(always)]
    pub fn operand(&self, x: Bound) -> Bound {
        match &self.operands {
            None => self.flushable(x),
            Some(operands) => self.flushable(self.flushable_in(operands, self.converted(x))),
        }
    }

    /// The same, before any flushing. Converting twice changes nothing.
    #[inline(always)]
    pub fn converted(&self, x: Bound) -> Bound {
        match &self.operands {
            None => x,
            Some(_) if !x.has_numbers() => x,
            Some(operands) if !self.may_keep_operands => {
                round_ends(operands, x, self.operand_modes)
            }
            Some(operands) if x.is_finite() => x.hull(round_ends(operands, x, self.operand_modes)),
            Some(_) => Bound::ANYTHING,
        }
    }

    /// With zero, if a value may be subnormal in the format and be flushed.
    #[inline(always)]
    pub fn flushable(&self, x: Bound) -> Bound {
        self.flushable_in(&self.format, x)
    }

    #[inline(always)]
    fn flushable_in(&self, format: &Format, x: Bound) -> Bound {
        let normal = format.least_normal();
        if self.may_flush && x.least < normal && x.greatest > -normal {
            x.hull(Bound::ZERO)
        } else {
            x
        }
    }

    /// What an exact value may become. It may be rounded more than once, as when it is added to a
    /// zero in a narrower format.
    /// Hardware may flush a result that is subnormal before rounding, even if it is not after.
    #[inline(always)]
    pub(crate) fn round(&self, exact: Bound) -> Bound {
        let exact = self.flushable_in(self.coarsest(), exact);
        if self.accumulation != Accumulation::Mixed {
            return round_ends(self.coarsest(), exact, self.modes);
        }
        let wide = self.widen(exact);
        wide.hull(self.narrow(wide))
    }

    /// The values as they are, or rounded to the wider format.
    #[inline(always)]
    fn widen(&self, x: Bound) -> Bound {
        match &self.wider {
            Some(wider) => x.hull(round_ends(wider, x, self.modes)),
            None => x,
        }
    }

    #[inline(always)]
    fn narrow(&self, x: Bound) -> Bound {
        round_ends(&self.format, x, self.modes)
    }
}

#[inline(always)]
fn round_ends(format: &Format, x: Bound, modes: [Rounding; 2]) -> Bound {
    let (least, greatest) = if modes == [Rounding::NearestEven; 2] {
        (format.round(x.least), format.round(x.greatest))
    } else {
        round_in_modes(format, x, modes)
    };
    Bound {
        least: signed_overflow(least, x.least),
        greatest: signed_overflow(greatest, x.greatest),
        nan_possible: x.nan_possible | least.is_nan() | greatest.is_nan(),
    }
}

/// Kept out of line, so that the usual mode's code stays small.
#[inline(never)]
fn round_in_modes(format: &Format, x: Bound, [lower, upper]: [Rounding; 2]) -> (f64, f64) {
    (format.round_by(x.least, lower), format.round_by(x.greatest, upper))
}

/// `rounded`, with an overflow to NaN shown as the infinity that has the sign of `rough`.
#[inline(always)]
fn signed_overflow(rounded: f64, rough: f64) -> f64 {
    if rounded.is_nan() { rough * f64::INFINITY } else { rounded }
}
