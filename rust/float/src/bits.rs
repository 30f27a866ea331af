//! Bit patterns.

use crate::{Encoding, Format};

impl Format {
    /// The bit pattern of a value of the format. NaN maps to the format's quiet NaN.
    #[inline]
    pub fn to_bits(&self, x: f64) -> u64 {
        let sign = 1 << (self.width() - 1);
        if x.is_nan() {
            return match self.encoding() {
                Encoding::Ieee => self.rank(f64::INFINITY) as u64 | 1 << (self.fraction_bits() - 1),
                Encoding::TopNan => sign - 1,
                _ => sign,
            };
        }
        let steps = self.rank(x).unsigned_abs();
        let signed = steps != 0 || self.has_negative_zero();
        if signed && x.is_sign_negative() { sign | steps } else { steps }
    }

    /// The value of a bit pattern. Bits above the format's width are ignored.
    #[inline]
    pub fn from_bits(&self, bits: u64) -> f64 {
        let sign = 1 << (self.width() - 1);
        let (negative, steps) = (bits & sign != 0, (bits & (sign - 1)) as i64);
        let is_nan = match self.has_negative_zero() {
            false => negative && steps == 0,
            true => steps > self.greatest_rank() + i64::from(self.has_infinity()),
        };
        match (is_nan, negative) {
            (true, _) => f64::NAN,
            (false, true) => -self.at_rank(steps),
            (false, false) => self.at_rank(steps),
        }
    }

    /// The value of each bit pattern in turn.
    pub fn values_by_pattern(&self) -> impl Iterator<Item = f64> {
        (0..=u64::MAX >> (64 - self.width())).map(|bits| self.from_bits(bits))
    }

    /// Whether `bits` has no bit above the format's width.
    pub fn is_pattern(&self, bits: u64) -> bool {
        u64::BITS - bits.leading_zeros() <= self.width()
    }
}
