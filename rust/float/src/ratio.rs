//! Rounding numbers that `f64` cannot represent.

use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

use crate::soft::Unrounded;
use crate::{Format, Rounding};

/// Enough for any format, with room below for the sticky bit.
const KEPT_BITS: i64 = 100;

impl Format {
    /// `numerator / denominator · 2^exponent`, rounded once to nearest. The denominator is not zero.
    pub fn round_ratio(&self, numerator: &BigInt, denominator: &BigUint, exponent: i64) -> f64 {
        self.round_ratio_by(numerator, denominator, exponent, Rounding::NearestEven)
    }

    /// The same in any rounding mode.
    pub fn round_ratio_by(
        &self,
        numerator: &BigInt,
        denominator: &BigUint,
        exponent: i64,
        rounding: Rounding,
    ) -> f64 {
        let shift = KEPT_BITS + denominator.bits() as i64 - numerator.bits() as i64;
        let (quotient, remainder) = if shift >= 0 {
            (numerator.magnitude() << shift).div_rem(denominator)
        } else {
            numerator.magnitude().div_rem(&(denominator << -shift))
        };
        let quotient = quotient.to_u128().expect("the shift leaves about KEPT_BITS bits");
        let unrounded = Unrounded {
            negative: numerator.sign() == Sign::Minus,
            significand: quotient | u128::from(!remainder.is_zero()),
            // Beyond this every format has long since overflowed or underflowed.
            exponent: exponent.saturating_sub(shift).clamp(-5000, 5000) as i32,
        };
        self.round_once(unrounded, rounding)
    }
}
