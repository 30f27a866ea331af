//! Interval arithmetic over every way in which an operation may be rounded.
//!
//! Products, sums and roundings are all monotone, so the ends of the operands give the ends of
//! the result. The exceptions make NaN: `∞ − ∞`, `0 · ∞`, and overflow in some formats.
//! Such an overflow is carried as an infinity with NaN possible, until the sum is finished.

use exactnet_float::{Bound, Format, Overflow, bracket_product, bracket_sum};
use exactnet_job::Result;

use crate::{Accumulator, BiasPosition, Choice, Scope};

/// The choices open to each product and partial sum of a neuron.
#[derive(Clone, Copy, Debug)]
pub struct Roundings {
    format: Format,
    /// Whether a value may also stay exact or be rounded to float64 or to `wider`, and the bias
    /// may join anywhere. Otherwise this is the paper's arithmetic.
    mixed: bool,
    wider: Option<Format>,
    may_flush: bool,
    /// Whether `f64` holds each product, and is wide enough that a sum which is rounded to it and
    /// then to the format is rounded as if once (Figueroa, "When is double rounding innocuous?").
    is_narrow: bool,
    /// Whether the same holds for `wider`, and neither flushing nor an overflow to NaN can follow.
    sums_round_once: bool,
}

impl Scope {
    /// Roundings that, taken over every tree, include all executions of this scope.
    pub fn roundings(&self, format: &Format) -> Result<Roundings> {
        let Self { order: _, fma, accumulator, bias_position, flush_subnormals } = *self;
        let own = self.plainest().precision(format)?.accumulator;
        let bias_is_last = bias_position.is_some_and(|position| position != BiasPosition::First);
        let is_paper = fma == Choice::Never && bias_is_last && own == *format;
        let (mixed, wider) = match accumulator {
            Accumulator::Fixed(_) if is_paper => (false, None),
            Accumulator::Fixed(_) => (true, Some(own)),
            Accumulator::Mixed(_) => {
                // The ends of an exact value are float64 already, so that format adds nothing.
                let mut wider = accumulator.optional(format).filter(|&it| it != Format::FLOAT64);
                let only = wider.next();
                assert!(wider.next().is_none(), "bounds cover one wider format besides float64");
                (true, only)
            }
        };
        let may_flush = flush_subnormals != Choice::Never;
        let is_narrow = format.fraction_bits() <= 24 && format.exponent_bits() <= 9;
        let is_harmless = |wider: Format| {
            wider == *format
                || (wider.fraction_bits() >= 2 * format.fraction_bits() + 3
                    && wider.min_exponent() <= format.min_exponent())
        };
        let sums_round_once = is_narrow
            && wider.is_none_or(is_harmless)
            && !may_flush
            && format.overflow() != Overflow::Nan;
        Ok(Roundings { format: *format, mixed, wider, may_flush, is_narrow, sums_round_once })
    }
}

impl Roundings {
    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    pub(crate) fn wider(&self) -> Option<&Format> {
        self.wider.as_ref()
    }

    pub fn is_mixed(&self) -> bool {
        self.mixed
    }

    pub fn may_flush(&self) -> bool {
        self.may_flush
    }

    /// The pre-activation of a neuron with one input.
    #[inline(always)]
    pub fn affine(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        // If the format holds both ends of the product, every execution rounds just the sum.
        let (format, ends) = (&self.format, [weight * input.least, weight * input.greatest]);
        let holds = |x: f64| x.abs() <= format.greatest() && format.round(x) == x;
        if self.sums_round_once && holds(ends[0]) && holds(ends[1]) && !input.nan_possible {
            let (least, greatest) =
                if weight < 0.0 { (ends[1], ends[0]) } else { (ends[0], ends[1]) };
            return Bound::between(format.round(least + bias), format.round(greatest + bias));
        }
        if !self.is_narrow && self.has_two_affine_forms() && input.is_finite() {
            return self.float64_affine(weight, input, bias);
        }
        self.last_add(self.product(weight, input), self.operand(Bound::between(bias, bias)))
    }

    /// The same for one finite input, as a few narrow bounds: after cancellation, a great many
    /// values may lie between the fused and the unfused result.
    pub fn affine_parts(&self, weight: f64, x: f64, bias: f64, mut each: impl FnMut(Bound)) {
        let whole = self.affine(weight, Bound::of(x), bias);
        if whole.is_single() || !self.is_narrow || self.format.overflow() != Overflow::Infinity {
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
        self.format == Format::FLOAT64 && self.mixed && !self.may_flush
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
        let input = self.operand(input);
        let by_zero = Bound { nan_possible: !input.is_finite(), ..Bound::ZERO };
        if weight == 0.0 {
            return by_zero;
        }
        let (size, input) = if weight < 0.0 { (-weight, -input) } else { (weight, input) };
        let (least, greatest) = if self.is_narrow {
            (size * input.least, size * input.greatest)
        } else {
            self.wide_product(size, input.least, input.greatest)
        };
        let product = self.round(Bound { least, greatest, ..input });
        if self.may_flush && size < self.format.least_normal() {
            product.hull(by_zero)
        } else {
            product
        }
    }

    fn wide_product(&self, size: f64, least: f64, greatest: f64) -> (f64, f64) {
        if self.mixed || self.may_flush {
            return (bracket_product(size, least).0, bracket_product(size, greatest).1);
        }
        let nearest = |x| signed_overflow(self.format.mul(size, x), x);
        (nearest(least), nearest(greatest))
    }

    /// A partial sum.
    #[inline(always)]
    pub fn add(&self, a: Bound, b: Bound) -> Bound {
        self.round(self.sum(a, b, self.mixed))
    }

    /// The sum that ends a neuron, rounded to the format.
    #[inline(always)]
    pub fn last_add(&self, a: Bound, b: Bound) -> Bound {
        // In float64 the one rounding is known, so the sum needs no bracket.
        let bracket = self.mixed && (self.is_narrow || self.format != Format::FLOAT64);
        self.finish(self.widen(self.operand(self.sum(a, b, bracket))))
    }

    /// Ends that hold the exact sum or, without `bracket`, that round to the format as it does.
    #[inline(always)]
    fn sum(&self, a: Bound, b: Bound, bracket: bool) -> Bound {
        let nan_possible = a.nan_possible | b.nan_possible | a.may_oppose(b);
        let (least, greatest) = if bracket {
            (bracket_sum(a.least, b.least).0, bracket_sum(a.greatest, b.greatest).1)
        } else if self.is_narrow {
            (a.least + b.least, a.greatest + b.greatest)
        } else {
            let nearest = |a, b| signed_overflow(self.format.add(a, b), a + b);
            (nearest(a.least, b.least), nearest(a.greatest, b.greatest))
        };
        // An end is `∞ − ∞` only if one operand is always that infinity. Every sum that is not NaN
        // is then that infinity too.
        let least = if least.is_nan() { f64::INFINITY } else { least };
        let greatest = if greatest.is_nan() { f64::NEG_INFINITY } else { greatest };
        Bound { least, greatest, nan_possible }
    }

    /// Rounds a finished sum to the format.
    #[inline(always)]
    pub fn finish(&self, sum: Bound) -> Bound {
        let rounded = self.narrow(sum);
        if self.format.overflow() != Overflow::Nan {
            return rounded;
        }
        let limit = self.format.greatest();
        Bound { least: rounded.least.max(-limit), greatest: rounded.greatest.min(limit), ..rounded }
    }

    /// An input or a bias, as an operation sees it.
    #[inline(always)]
    pub fn operand(&self, x: Bound) -> Bound {
        let normal = self.format.least_normal();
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
    fn round(&self, exact: Bound) -> Bound {
        let wide = self.widen(self.operand(exact));
        if self.mixed { wide.hull(self.narrow(wide)) } else { self.narrow(wide) }
    }

    /// The values as they are, or rounded to the wider format.
    #[inline(always)]
    fn widen(&self, x: Bound) -> Bound {
        match &self.wider {
            Some(wider) => x.hull(round_ends(wider, x)),
            None => x,
        }
    }

    #[inline(always)]
    fn narrow(&self, x: Bound) -> Bound {
        round_ends(&self.format, x)
    }
}

#[inline(always)]
fn round_ends(format: &Format, x: Bound) -> Bound {
    let (least, greatest) = (format.round(x.least), format.round(x.greatest));
    Bound {
        least: signed_overflow(least, x.least),
        greatest: signed_overflow(greatest, x.greatest),
        nan_possible: x.nan_possible | least.is_nan() | greatest.is_nan(),
    }
}

/// `rounded`, with an overflow to NaN shown as the infinity that has the sign of `rough`.
#[inline(always)]
fn signed_overflow(rounded: f64, rough: f64) -> f64 {
    if rounded.is_nan() { rough * f64::INFINITY } else { rounded }
}
