//! The softfloat: each operation is computed exactly in integers and rounded once.

use crate::{Format, Rounding, decompose, power_of_two};

/// `±significand · 2^exponent`. Where bits were cut off, the lowest one left is set ("sticky").
#[derive(Clone, Copy)]
pub(crate) struct Unrounded {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Unrounded {
    pub fn of(x: f64) -> Self {
        let (significand, exponent) = decompose(x);
        Self { negative: x.is_sign_negative(), significand: significand.into(), exponent }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// The divisor is not zero. Each significand is that of an `f64`.
    fn over(self, other: Self) -> Self {
        let negative = self.negative != other.negative;
        if self.significand == 0 {
            return Self { negative, ..self };
        }
        // The quotient has at least 73 bits, so its lowest is far below the rounding place.
        let Self { significand, exponent, .. } = self.raised();
        let sticky = !significand.is_multiple_of(other.significand);
        let significand = (significand / other.significand) | u128::from(sticky);
        Self { negative, significand, exponent: exponent - other.exponent }
    }

    /// Moves the leading bit to position 125, which leaves room for a carry.
    fn raised(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self.significand, other.significand) {
            (0, 0) => return Self { negative: self.negative && other.negative, ..self },
            (0, _) => return other,
            (_, 0) => return self,
            _ => {}
        }
        let (a, b) = (self.raised(), other.raised());
        let a_is_larger = (a.exponent, a.significand) >= (b.exponent, b.significand);
        let (large, small) = if a_is_larger { (a, b) } else { (b, a) };
        // Operands have at most 106 bits, so bits are lost only in a shift of 20 or more. Then
        // at most one leading bit cancels, and the sticky bit stays far below the rounding place.
        let shift = (large.exponent - small.exponent).min(127) as u32;
        let sticky = small.significand.trailing_zeros() < shift;
        let aligned = small.significand >> shift | u128::from(sticky);
        let significand = if large.negative == small.negative {
            large.significand + aligned
        } else {
            large.significand - aligned
        };
        Self { negative: large.negative && significand != 0, significand, ..large }
    }

    /// The sum, with the sign that IEEE 754 (clause 6.3) gives an exact zero in this mode.
    fn plus_by(self, other: Self, rounding: Rounding) -> Self {
        let mut sum = self.plus(other);
        if sum.significand == 0 && rounding == Rounding::Down {
            sum.negative = self.negative || other.negative;
        }
        sum
    }
}

impl Format {
    /// The nearest value of the format, ties to even.
    #[inline(always)]
    pub fn round(&self, x: f64) -> f64 {
        let magnitude = x.abs();
        let rounded = if magnitude >= self.least_normal() {
            self.round_normal(x, Rounding::NearestEven)
        } else {
            // The last place of this number is the format's least value.
            let shifter = power_of_two(self.least_exponent() + 52);
            (magnitude + shifter) - shifter
        };
        let rounded = if rounded > self.greatest() { self.overflow_value() } else { rounded };
        self.with_sign(rounded, x.is_sign_negative())
    }

    /// The value of the format that `x` becomes in this mode.
    #[inline(always)]
    pub fn round_by(&self, x: f64, rounding: Rounding) -> f64 {
        if rounding == Rounding::NearestEven || !x.is_finite() {
            self.round(x)
        } else if x.abs() >= self.least_normal() {
            self.within_range(self.round_normal(x, rounding), x < 0.0, rounding)
        } else {
            self.round_once(Unrounded::of(x), rounding)
        }
    }

    /// The rounded magnitude. A fixed number of bits goes, and a carry lands in the exponent.
    #[inline(always)]
    fn round_normal(&self, x: f64, rounding: Rounding) -> f64 {
        let (bits, dropped) = (x.abs().to_bits(), 52 - self.fraction_bits());
        // This has the bits of `f64` that the pattern has, since the least normal's field is 1.
        let pattern = (bits - self.least_normal().to_bits() + (1 << 52)) >> dropped;
        let mask = (1 << dropped) - 1;
        f64::from_bits((bits + rounding.increment(mask, x < 0.0, pattern & 1 == 1)) & !mask)
    }

    pub(crate) fn round_once(&self, x: Unrounded, rounding: Rounding) -> f64 {
        if x.significand == 0 {
            return self.with_sign(0.0, x.negative);
        }
        let exponent = (x.exponent + x.significand.ilog2() as i32).max(self.min_exponent());
        let quantum = exponent - self.fraction_bits() as i32;
        // Two more bits are kept: the half, and one that records whether anything lies below that.
        let quarters = match quantum - 2 - x.exponent {
            shift @ ..=0 => x.significand << -shift,
            128.. => 1,
            shift => {
                x.significand >> shift | u128::from(x.significand.trailing_zeros() < shift as u32)
            }
        } as u64;
        let binades = (exponent - self.min_exponent()) as u64;
        let is_odd = ((quarters >> 2) ^ (binades << self.fraction_bits())) & 1 == 1;
        let quanta = (quarters + rounding.increment(3, x.negative, is_odd)) >> 2;
        // Exact, or infinite: the format is a subset of f64.
        self.within_range(quanta as f64 * power_of_two(quantum), x.negative, rounding)
    }

    /// Gives a rounded magnitude its sign, after an overflow if it is too large.
    #[inline(always)]
    fn within_range(&self, magnitude: f64, negative: bool, rounding: Rounding) -> f64 {
        let overflows = magnitude > self.greatest() && !rounding.stays_finite(negative);
        let magnitude =
            if overflows { self.overflow_value() } else { magnitude.min(self.greatest()) };
        self.with_sign(magnitude, negative)
    }

    #[inline(always)]
    fn with_sign(&self, magnitude: f64, negative: bool) -> f64 {
        if magnitude.is_nan() {
            return f64::NAN;
        }
        let unsigned = !self.has_negative_zero() && magnitude == 0.0;
        f64::from_bits(magnitude.to_bits() | u64::from(negative && !unsigned) << 63)
    }

    /// `a + b`, rounded once. The operands may be any `f64`, here and in `mul_by` and `fma_by`.
    pub fn add_by(&self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a + b);
        }
        self.round_once(Unrounded::of(a).plus_by(Unrounded::of(b), rounding), rounding)
    }

    /// `a · b`, rounded once.
    pub fn mul_by(&self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a * b);
        }
        self.round_once(Unrounded::of(a).times(Unrounded::of(b)), rounding)
    }

    /// `a / b`, rounded once.
    pub fn div_by(&self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite()) || b == 0.0 {
            return self.round(a / b);
        }
        self.round_once(Unrounded::of(a).over(Unrounded::of(b)), rounding)
    }

    /// `a · b + c`, rounded once.
    pub fn fma_by(&self, a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a * b + c);
        }
        if !c.is_finite() {
            return self.round(c);
        }
        let product = Unrounded::of(a).times(Unrounded::of(b));
        self.round_once(product.plus_by(Unrounded::of(c), rounding), rounding)
    }

    /// The paper's `a ⊕ b`. Like `mul` and `fma`, it rounds to nearest, ties to even.
    pub fn add(&self, a: f64, b: f64) -> f64 {
        self.add_by(a, b, Rounding::NearestEven)
    }

    pub fn mul(&self, a: f64, b: f64) -> f64 {
        self.mul_by(a, b, Rounding::NearestEven)
    }

    pub fn fma(&self, a: f64, b: f64, c: f64) -> f64 {
        self.fma_by(a, b, c, Rounding::NearestEven)
    }

    /// Zero for a subnormal `x`, otherwise `x`.
    #[inline]
    pub fn flush(&self, x: f64) -> f64 {
        if x.abs() < self.least_normal() { self.with_sign(0.0, x.is_sign_negative()) } else { x }
    }
}
