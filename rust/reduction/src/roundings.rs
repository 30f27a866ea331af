//! Interval arithmetic over every way in which an operation may be rounded.
//!
//! Products, sums and roundings are all monotone, so the ends of the operands give the ends of
//! the result. The exceptions make NaN: `∞ − ∞`, `0 · ∞`, and overflow in some formats.

use exactnet_float::{Bound, Format, bracket_product, bracket_sum};

/// The choices open to each product and partial sum of a neuron.
#[derive(Clone, Copy, Debug)]
pub struct Roundings {
    format: Format,
    /// Whether a value may also stay exact or be rounded to float64 or to `wider`, and the bias
    /// may join anywhere. Otherwise this is the paper's arithmetic.
    mixed: bool,
    wider: Option<Format>,
    may_flush: bool,
    /// `f64` holds each product, and rounding a sum through it is harmless (Figueroa).
    is_narrow: bool,
}

impl Roundings {
    pub(crate) fn paper(format: Format, may_flush: bool) -> Self {
        let is_narrow = format.fraction_bits() <= 24 && format.exponent_bits() <= 9;
        Self { format, mixed: false, wider: None, may_flush, is_narrow }
    }

    pub(crate) fn mixed(format: Format, wider: Option<Format>, may_flush: bool) -> Self {
        Self { mixed: true, wider, ..Self::paper(format, may_flush) }
    }

    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn is_mixed(&self) -> bool {
        self.mixed
    }

    pub fn may_flush(&self) -> bool {
        self.may_flush
    }

    /// The pre-activation of a neuron with one input.
    #[inline]
    pub fn affine(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        self.last_add(self.product(weight, input), self.operand(Bound::of(bias)))
    }

    /// `weight ⊗ input`, as a term of a sum.
    #[inline]
    pub fn product(&self, weight: f64, input: Bound) -> Bound {
        let input = self.operand(input);
        if weight == 0.0 || (self.may_flush && weight.abs() < self.format.least_normal()) {
            return self.product_with_vanishing_weight(weight, input);
        }
        self.scale(weight, input)
    }

    fn product_with_vanishing_weight(&self, weight: f64, input: Bound) -> Bound {
        let by_zero = Bound { nan_possible: !input.is_finite(), ..Bound::ZERO };
        if weight == 0.0 { by_zero } else { by_zero.hull(self.scale(weight, input)) }
    }

    #[inline]
    fn scale(&self, weight: f64, input: Bound) -> Bound {
        let (weight, input) = if weight < 0.0 { (-weight, -input) } else { (weight, input) };
        let (least, greatest) = if self.is_narrow {
            (weight * input.least, weight * input.greatest)
        } else if self.mixed || self.may_flush {
            (bracket_product(weight, input.least).0, bracket_product(weight, input.greatest).1)
        } else {
            let nearest = |x| signed_overflow(self.format.mul(weight, x), weight * x);
            (nearest(input.least), nearest(input.greatest))
        };
        self.round(Bound { least, greatest, ..input })
    }

    /// A partial sum.
    #[inline]
    pub fn add(&self, a: Bound, b: Bound) -> Bound {
        self.sum(a, b, self.mixed)
    }

    /// The sum that ends a neuron, rounded to the format.
    #[inline]
    pub fn last_add(&self, a: Bound, b: Bound) -> Bound {
        // In float64 the one rounding is known, so the sum needs no bracket.
        let bracket = self.mixed && self.format != Format::FLOAT64;
        self.settle(self.sum(a, b, bracket))
    }

    #[inline]
    fn sum(&self, a: Bound, b: Bound, bracket: bool) -> Bound {
        let opposed =
            |a: Bound, b: Bound| a.greatest == f64::INFINITY && b.least == f64::NEG_INFINITY;
        let nan_possible = a.nan_possible | b.nan_possible | opposed(a, b) | opposed(b, a);
        if !(a.has_numbers() && b.has_numbers()) {
            return Bound { nan_possible, ..Bound::EMPTY };
        }
        let (least, greatest) = if bracket {
            (bracket_sum(a.least, b.least).0, bracket_sum(a.greatest, b.greatest).1)
        } else if self.is_narrow {
            (a.least + b.least, a.greatest + b.greatest)
        } else {
            let nearest = |a, b| signed_overflow(self.format.add(a, b), a + b);
            (nearest(a.least, b.least), nearest(a.greatest, b.greatest))
        };
        // At an end, `∞ − ∞` means that one operand is that infinity alone, and so is every sum.
        let least = if least.is_nan() { f64::INFINITY } else { least };
        let greatest = if greatest.is_nan() { f64::NEG_INFINITY } else { greatest };
        self.round(Bound { least, greatest, nan_possible })
    }

    /// Rounds a finished sum to the format.
    #[inline]
    pub fn settle(&self, sum: Bound) -> Bound {
        if self.mixed { self.round_ends(sum, |x| Bound::of(self.format.round(x))) } else { sum }
    }

    /// An input or a bias, as an operation sees it.
    #[inline]
    pub fn operand(&self, x: Bound) -> Bound {
        if !self.may_flush {
            return x;
        }
        let normal = self.format.least_normal();
        let has_subnormals = x.least < normal && x.greatest > -normal && x.has_numbers();
        if has_subnormals { x.hull(Bound::ZERO) } else { x }
    }

    #[inline]
    fn round(&self, exact: Bound) -> Bound {
        // Hardware may judge a result subnormal before rounding it or after.
        self.operand(self.round_ends(self.operand(exact), |x| self.choices(x)))
    }

    #[inline]
    fn round_ends(&self, x: Bound, choices: impl Fn(f64) -> Bound) -> Bound {
        if !x.has_numbers() {
            return x;
        }
        let low = choices(x.least);
        let high = if x.least == x.greatest { low } else { choices(x.greatest) };
        let ends = low.hull(high);
        if ends.nan_possible {
            // An end overflowed to NaN. Values short of it may still reach `±Ω`.
            let limit = |end: f64| {
                Bound::of(
                    self.format.round(end.clamp(-self.format.greatest(), self.format.greatest())),
                )
            };
            return ends.hull(limit(x.least)).hull(limit(x.greatest));
        }
        Bound { nan_possible: x.nan_possible, ..ends }
    }

    /// What the exact value `x` may become. Adding a zero can round it again, to a narrower format.
    #[inline]
    fn choices(&self, x: f64) -> Bound {
        let rounded = self.format.round(x);
        if rounded == x || !self.mixed {
            return Bound::of(rounded);
        }
        let direct = Bound::of(x).hull(Bound::of(rounded));
        match self.wider.map(|wider| wider.round(x)) {
            Some(wide) if wide != x => {
                direct.hull(Bound::of(wide)).hull(Bound::of(self.format.round(wide)))
            }
            _ => direct,
        }
    }
}

/// `rounded`, with an overflow to NaN shown as the infinity of the sign of `rough`.
fn signed_overflow(rounded: f64, rough: f64) -> f64 {
    if rounded.is_nan() { rough * f64::INFINITY } else { rounded }
}
