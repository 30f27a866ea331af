//! One value of a reference, and its arithmetic.

use exactnet_float::{Bound, Format, Operator};
use exactnet_prove::{EXP_ERROR, FLOAT32_UNIT};
use exactnet_sum::MARGIN;

pub(crate) const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;
/// A quotient may be a product with a reciprocal, or a GPU's division, which errs by two ulps.
const QUOTIENT_ERROR: f64 = 4.0 * FLOAT32_UNIT;

/// A few additions or products in a row may be regrouped, and a factor may be taken into a sum. So
/// each operand may err by this share, even where the operation as it is written is exact.
const REGROUPING: f64 = 2.0 * FLOAT32_UNIT;

/// What is known of one value that a reference computes.
#[derive(Clone, Copy, Debug)]
pub struct Traced {
    /// Contains what any kernel in the scope computes. Its ends are float32 values, so the product
    /// of two is exact. Only this field can refute a result.
    pub bound: Bound,
    /// The value without rounding, to about the precision of `f64`.
    pub real: f64,
    /// What a plain kernel computes: in float32, with running sums, and rounding wherever it may.
    pub ordinary: f32,
    /// The square of the error to expect, if each rounding errs in full but with a sign of its own.
    pub variance: f64,
    /// A further error, which counts only if a kernel regroups the operation that made this value
    /// with the next. So a single operation keeps its one legal result.
    pub slack: f32,
}

impl Traced {
    #[inline]
    pub(crate) fn new(bound: Bound, real: f64, ordinary: f32, variance: f64) -> Self {
        Self { bound, real, ordinary, variance, slack: 0.0 }
    }

    #[inline]
    pub fn exact(x: f64) -> Self {
        Self::new(Bound::of(x), x, x as f32, 0.0).rounded()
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
        let error = if size > f64::from(f32::MAX) { f64::INFINITY } else { error };
        Self { bound, ..self }.with_error(error)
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
        let (bound, ordinary) = (self.bound.hull(self.legal(format)), self.ordinary_in(format));
        Self { bound, ordinary, ..self }.with_error(0.5 * format.gap_at(self.real.abs()))
    }

    /// A power's share of its row's total, in a softmax.
    #[inline]
    pub fn share_of(self, total: Self) -> Self {
        let mut share = self.combined(Operator::Divide, total);
        // The plain kernel's greatest value overflowed, and would be taken off itself.
        share.ordinary = if total.ordinary.is_infinite() { f32::NAN } else { share.ordinary };
        // The powers may be known so badly that they seem to overflow, as where a great number masks
        // a whole row. But a kernel takes off its own greatest value.
        if !total.bound.nan_possible && share.real.is_finite() && share.ordinary.is_finite() {
            let most = 1.0 + 2.0 * EXP_ERROR;
            share.bound =
                Bound::between(share.bound.least.max(0.0), share.bound.greatest.min(most));
        }
        share.with_error(0.0)
    }

    /// Where a kernel may round a weight to the format, before or after it divides by the total,
    /// and may take the total from the rounded powers.
    #[inline]
    pub fn narrowed_as_weight(self, format: &Format) -> Self {
        let (unit, lost) = (0.5 * format.gap_at(1.0), 0.5 * format.least_positive());
        let lost = if self.bound == Bound::ZERO { 0.0 } else { lost };
        let bound = widened(self.bound, 3.0 * unit).plus(Bound::within(lost));
        let weight = Self { bound, ordinary: self.ordinary_in(format), ..self };
        weight.with_error(0.75 * unit * self.real + lost.min(self.real)).rounded()
    }

    #[inline]
    pub(crate) fn ordinary_in(&self, format: &Format) -> f32 {
        format.round(self.ordinary.into()) as f32
    }

    /// The values of the format that a kernel can return for it.
    #[inline]
    pub(crate) fn legal(&self, format: &Format) -> Bound {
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
        let pair = [self, other];
        let are_chained = self.slack + other.slack > 0.0;
        let operands = if are_chained { pair.map(Self::regrouped) } else { pair };
        let exact = match (operator, operands) {
            (Operator::Minimum, _) => return -(-self).maximum(-other),
            (Operator::Maximum, _) => return self.maximum(other),
            (Operator::Add, [a, b]) => a.plus(b),
            (Operator::Subtract, [a, b]) => a.plus(-b),
            (Operator::Multiply, [a, b]) => Self {
                bound: corners(a.bound, b.bound, |a, b| a * b),
                real: a.real * b.real,
                ordinary: a.ordinary * b.ordinary,
                variance: a.variance * b.real.powi(2) + b.variance * a.real.powi(2),
                slack: slack(a.real * b.real),
            },
            (Operator::Divide, [a, b]) => Self {
                bound: quotients(a.bound, b.bound),
                real: a.real / b.real,
                ordinary: a.ordinary / b.ordinary,
                variance: (a.variance + b.variance * (a.real / b.real).powi(2)) / b.real.powi(2),
                slack: slack(a.real / b.real),
            },
        };
        exact.rounded()
    }

    #[inline]
    fn regrouped(self) -> Self {
        let bound = widened(self.bound, REGROUPING).plus(Bound::within(self.slack.into()));
        let usual = 0.25 * (f64::from(self.slack) + REGROUPING * self.real.abs());
        Self { bound, ..self }.with_error(usual)
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self {
            bound: self.bound.plus(other.bound),
            real: self.real + other.real,
            ordinary: self.ordinary + other.ordinary,
            variance: self.variance + other.variance,
            slack: slack(self.real.abs() + other.real.abs()),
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

#[inline]
fn slack(size: f64) -> f32 {
    if size.abs() <= f32::MAX.into() { (REGROUPING * size.abs()) as f32 } else { 0.0 }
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
        // The sign of a zero is not tracked, but no such quotient is NaN.
        true if b == Bound::ZERO && !a.includes(0.0) && !a.nan_possible => Bound::NUMBERS,
        true => Bound::ANYTHING,
        false => widened(corners(a, b, |a, b| a / b), QUOTIENT_ERROR),
    }
}
