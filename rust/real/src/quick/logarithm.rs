use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use exactnet_float::power_of_two;

use super::polynomial::{odd_inverses, polynomial};

/// Within `24u`, or NaN unless `x` is a positive normal number.
///
/// With `x = 2ᵏm` and `m` within a factor `√2` of 1, `log m = 2·atanh s` for `s = (m − 1)/(m + 1)`.
/// `s` errs by `2u`, the series leaves under `u`, and since its terms fall 30-fold Horner's rule adds
/// under `4u`. Adding `k·ln 2`, which is within `2u`, cancels at most half of that term.
#[inline(always)]
pub fn log(x: f64) -> f64 {
    let (one, shifter) = (1f64.to_bits(), power_of_two(52));
    let field = x.to_bits().wrapping_add(one - FRAC_1_SQRT_2.to_bits()) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(field << 52).wrapping_add(one));
    // An integer in the low bits of the shifter becomes an `f64` without a conversion.
    let k = f64::from_bits(shifter.to_bits() | field) - (shifter + 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    let estimate = k * LN_2 + 2.0 * s * polynomial(s * s, &const { odd_inverses::<11>() });
    if (f64::MIN_POSITIVE..=f64::MAX).contains(&x) { estimate } else { f64::NAN }
}

/// Within `56u`. The second term restores what the sum lost, and cancels at most half of the first.
#[inline(always)]
pub fn log_one_plus(x: f64) -> f64 {
    let sum = 1.0 + x;
    log(sum) + (x - (sum - 1.0)) / sum
}
