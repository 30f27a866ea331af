//! The softfloat: each operation is computed exactly in integers and rounded once.

use crate::{Format, decompose, power_of_two};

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
}

impl Format {
    /// The nearest value of the format, ties to even. A short cut for `mul(x, 1.0)`.
    #[inline(always)]
    pub fn round(&self, x: f64) -> f64 {
        let magnitude = x.abs();
        let rounded = if magnitude >= self.least_normal() {
            // A fixed number of bits goes, and a carry lands in the exponent.
            let (bits, dropped) = (magnitude.to_bits(), 52 - self.fraction_bits());
            let mask = (1 << dropped) - 1;
            let is_odd = (bits >> dropped) & mask & 1;
            f64::from_bits((bits + (mask >> 1) + is_odd) & !mask)
        } else {
            // The last place of this number is the format's least value.
            let shifter = power_of_two(self.least_exponent() + 52);
            (magnitude + shifter) - shifter
        };
        let rounded = if rounded > self.greatest() { self.overflow_value() } else { rounded };
        self.with_sign(rounded, x.is_sign_negative())
    }

    pub(crate) fn round_once(&self, x: Unrounded) -> f64 {
        if x.significand == 0 {
            return self.with_sign(0.0, x.negative);
        }
        let leading = x.exponent + x.significand.ilog2() as i32;
        let quantum = leading.max(self.min_exponent()) - self.fraction_bits() as i32;
        let quanta = match quantum - x.exponent {
            shift @ ..=0 => x.significand << -shift,
            128.. => 0,
            shift => {
                let kept = x.significand >> shift;
                let (rest, half) = (x.significand - (kept << shift), 1 << (shift - 1));
                kept + u128::from(rest > half || (rest == half && kept & 1 == 1))
            }
        };
        // Exact, or infinite: the format is a subset of f64.
        let magnitude = quanta as u64 as f64 * power_of_two(quantum);
        let fits = magnitude <= self.greatest();
        self.with_sign(if fits { magnitude } else { self.overflow_value() }, x.negative)
    }

    #[inline(always)]
    fn with_sign(&self, magnitude: f64, negative: bool) -> f64 {
        if magnitude.is_nan() {
            return f64::NAN;
        }
        let unsigned = !self.has_negative_zero() && magnitude == 0.0;
        f64::from_bits(magnitude.to_bits() | u64::from(negative && !unsigned) << 63)
    }

    /// `a + b`, rounded once. The operands may be any `f64`, here and in `mul` and `fma`.
    pub fn add(&self, a: f64, b: f64) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a + b);
        }
        self.round_once(Unrounded::of(a).plus(Unrounded::of(b)))
    }

    /// `a · b`, rounded once.
    pub fn mul(&self, a: f64, b: f64) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a * b);
        }
        self.round_once(Unrounded::of(a).times(Unrounded::of(b)))
    }

    /// `a · b + c`, rounded once.
    pub fn fma(&self, a: f64, b: f64, c: f64) -> f64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.round(a * b + c);
        }
        if !c.is_finite() {
            return self.round(c);
        }
        self.round_once(Unrounded::of(a).times(Unrounded::of(b)).plus(Unrounded::of(c)))
    }

    /// Zero for a subnormal `x`, otherwise `x`.
    #[inline]
    pub fn flush(&self, x: f64) -> f64 {
        if x.abs() < self.least_normal() { self.with_sign(0.0, x.is_sign_negative()) } else { x }
    }
}
