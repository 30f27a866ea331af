//! One value of a reference, and its arithmetic.

use exactnet_float::{Bound, Format, Operator};
use exactnet_prove::FLOAT32_UNIT;
use exactnet_sum::MARGIN;

pub(crate) const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;
/// A quotient may be a product with a reciprocal, or a GPU's division, which errs by two ulps.
const QUOTIENT_ERROR: f64 = 4.0 * FLOAT32_UNIT;

/// What is known of one value that a reference computes.
#[derive(Clone, Copy, Debug)]
pub struct Traced {
    /// Contains what any kernel in the scope computes. Its ends are float32 values, so the product
    /// of two is exact. Only this field can refute a result.
    pub bound: Bound,
    /// The value without rounding, to about the precision of `f64`.
    pub real: f64,
    /// What a plain kernel computes: in float32, with running sums, and rounding wherever it may.
    pub ordinary: f64,
    /// The square of the error to expect, if each rounding errs in full but with a sign of its own.
    pub variance: f64,
}

impl Traced {
    #[inline]
    pub fn exact(x: f64) -> Self {
        Self { bound: Bound::of(x), real: x, ordinary: x, variance: 0.0 }.rounded()
    }

    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.bound.is_single()
    }

    /// How far from the real value the bound reaches.
    #[inline(always)]
    pub fn radius(&self) -> f64 {
        (self.bound.greatest - self.real).max(self.real - self.bound.least)
    }

    /// After an operation's own rounding, which is to float32 or finer, and may flush.
    #[inline(always)]
    pub(crate) fn rounded(self) -> Self {
        let mut bound = self.bound;
        (bound.least, bound.greatest) = (below(bound.least), -below(-bound.greatest));
        let size = self.real.abs();
        let error = if size < LEAST_NORMAL { size } else { FLOAT32_UNIT * size };
        if bound.least < LEAST_NORMAL && bound.greatest > -LEAST_NORMAL {
            bound = bound.hull(Bound::ZERO);
        }
        let ordinary = f64::from(self.ordinary as f32);
        let error = if size > f64::from(f32::MAX) { f64::INFINITY } else { error };
        Self { bound, ordinary, ..self }.with_error(error)
    }

    /// With one more error to expect. All of them together cannot pass the bound.
    #[inline(always)]
    pub(crate) fn with_error(self, error: f64) -> Self {
        let is_known = self.is_exact() || !self.real.is_finite();
        let most = if is_known { 0.0 } else { self.radius().powi(2) };
        // This also replaces a NaN, which comes from zero times an infinite variance.
        Self { variance: (self.variance + error * error).min(most), ..self }
    }

    /// With an error of up to the `most` share of a size, and the `usual` one in an ordinary kernel.
    /// A size that is not finite comes with a value that is not either, which stays as it is.
    #[inline]
    pub fn blurred(self, size: f64, [most, usual]: [f64; 2]) -> Self {
        let size = if size.is_finite() { size } else { 0.0 };
        let bound = self.bound.plus(Bound::within(most * size * MARGIN));
        Self { bound, ..self }.with_error(usual * size).rounded()
    }

    /// Where a kernel may round it to the format, or leave it as it is.
    #[inline]
    pub fn narrowed(self, format: &Format) -> Self {
        let (bound, ordinary) = (self.bound.hull(self.legal(format)), format.round(self.ordinary));
        Self { bound, ordinary, ..self }.with_error(0.5 * format.gap_at(self.real.abs()))
    }

    /// The same for a power in a softmax, whose row has this `total`. A kernel may round it before
    /// or after it divides by the total, and may take the total from the rounded powers.
    #[inline]
    pub fn narrowed_as_weight(self, total: Self, format: &Format) -> Self {
        let unit = 0.5 * format.gap_at(1.0);
        let lost = 0.5 * format.least_positive() * total.bound.greatest.max(1.0);
        let lost = if self.bound == Bound::ZERO { 0.0 } else { lost };
        let bound = widened(self.bound, 3.0 * unit).plus(Bound::within(lost));
        let ordinary = format.round(self.ordinary / total.ordinary) * total.ordinary;
        let weight = Self { bound, ordinary, ..self };
        weight.with_error(0.75 * unit * self.real + lost.min(self.real)).rounded()
    }

    /// The values of the format that a kernel can return for it.
    #[inline]
    pub fn legal(&self, format: &Format) -> Bound {
        let Bound { least, greatest, nan_possible } = self.bound;
        if !self.bound.has_numbers() {
            return self.bound;
        }
        let ends = Bound::of(format.round(least)).hull(Bound::of(format.round(greatest)));
        let ends = Bound { nan_possible: ends.nan_possible | nan_possible, ..ends };
        if format.has_infinity() {
            return ends;
        }
        // An overflow may saturate, and if it is NaN it hides how far the numbers go.
        let saturated = |end: f64| format.round(end.clamp(-format.greatest(), format.greatest()));
        ends.hull(Bound::between(saturated(least), saturated(greatest)))
    }

    #[inline]
    pub fn combined(self, operator: Operator, other: Self) -> Self {
        let (a, b) = (self, other);
        let exact = match operator {
            Operator::Minimum => return -(-a).maximum(-b),
            Operator::Maximum => return a.maximum(b),
            Operator::Add => a.plus(b),
            Operator::Subtract => a.plus(-b),
            Operator::Multiply => Self {
                bound: corners(a.bound, b.bound, |a, b| a * b),
                real: a.real * b.real,
                ordinary: a.ordinary * b.ordinary,
                variance: a.variance * b.real.powi(2) + b.variance * a.real.powi(2),
            },
            Operator::Divide => Self {
                bound: quotients(a.bound, b.bound),
                real: a.real / b.real,
                ordinary: a.ordinary / b.ordinary,
                variance: (a.variance + b.variance * (a.real / b.real).powi(2)) / b.real.powi(2),
            },
        };
        exact.rounded()
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self {
            bound: self.bound.plus(other.bound),
            real: self.real + other.real,
            ordinary: self.ordinary + other.ordinary,
            variance: self.variance + other.variance,
        }
    }

    /// Unlike a product of two values, it is never negative, and both factors err alike.
    #[inline]
    pub fn squared(self) -> Self {
        let size = self.abs();
        let variance = 4.0 * self.variance * self.real.powi(2) + self.variance.powi(2);
        Self { variance, ..size.combined(Operator::Multiply, size) }.rounded()
    }

    #[inline]
    pub fn abs(self) -> Self {
        let size = self.maximum(-self);
        Self { bound: Bound { least: size.bound.least.max(0.0), ..size.bound }, ..size }
    }
}

impl std::ops::Neg for Traced {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { bound: -self.bound, real: -self.real, ordinary: -self.ordinary, ..self }
    }
}

/// The greatest float32 that is not above `x`. A branch here could not be predicted.
#[inline(always)]
fn below(x: f64) -> f64 {
    let nearest = x as f32;
    let bits = nearest.to_bits().cast_signed();
    let step = i32::from(f64::from(nearest) > x) * ((bits >> 31) | 1);
    f32::from_bits((bits - step).cast_unsigned()).into()
}

/// Contains each member with a relative error of up to `share`, which is below 1.
#[inline]
pub(crate) fn widened(x: Bound, share: f64) -> Bound {
    let lower = |end: f64| end * (1.0 - (share * MARGIN).copysign(end));
    Bound { least: lower(x.least), greatest: -lower(-x.greatest), ..x }
}

/// The products, or the quotients by numbers of one sign.
#[inline]
fn corners(a: Bound, b: Bound, operation: impl Fn(f64, f64) -> f64) -> Bound {
    if !(a.has_numbers() && b.has_numbers()) {
        return Bound::NAN;
    }
    let at = |a, b| Bound::of(operation(a, b));
    let with = |a| at(a, b.least).hull(at(a, b.greatest));
    let mut all = with(a.least).hull(with(a.greatest));
    if !(a.is_finite() && b.is_finite()) {
        // A zero between the ends may meet an infinity, or a finite number between the other ends.
        if a.includes(0.0) {
            all = all.hull(with(0.0)).hull(Bound::ZERO);
        }
        if b.includes(0.0) {
            all = all.hull(at(a.least, 0.0)).hull(at(a.greatest, 0.0)).hull(Bound::ZERO);
        }
        all.nan_possible |= a.nan_possible | b.nan_possible;
    }
    all
}

#[inline]
fn quotients(a: Bound, b: Bound) -> Bound {
    match b.includes(0.0) {
        true => Bound::ANYTHING,
        false => widened(corners(a, b, |a, b| a / b), QUOTIENT_ERROR),
    }
}
