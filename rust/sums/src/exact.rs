//! The sum without any rounding.

use exactnet_float::{decompose, print};
use num_bigint::BigInt;
use num_traits::{Pow, Signed};

use crate::Sum;

/// Every product of two `f64` is a multiple of `2^-SCALE`.
const SCALE: u32 = 2 * 1074;

impl Sum {
    /// The real value, with all of its decimal digits.
    pub fn exact_decimal(&self) -> String {
        let products = self.products.iter().copied().chain([(1.0, self.bias)]);
        let infinite: f64 =
            products.clone().filter(|(_, x)| !x.is_finite()).map(|(w, x)| w * x).sum();
        if !infinite.is_finite() {
            return print(infinite);
        }
        let scaled = |(w, x): (f64, f64)| {
            let ((a, a_exponent), (b, b_exponent)) = (decompose(w), decompose(x));
            let magnitude = (BigInt::from(a) * b) << (a_exponent + b_exponent + SCALE as i32);
            if (w < 0.0) == (x < 0.0) { magnitude } else { -magnitude }
        };
        let total: BigInt = products.map(scaled).sum();
        let places = SCALE as usize;
        let digits =
            format!("{:0>width$}", total.abs() * BigInt::from(5).pow(SCALE), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if total.is_negative() { "-" } else { "" };
        format!("{sign}{whole}.{:0<1}", fraction.trim_end_matches('0'))
    }
}
