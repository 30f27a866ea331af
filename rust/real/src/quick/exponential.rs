//! The exponential, and the functions that are made of it.

use std::f64::consts::{LN_2, LOG2_E};

use exactnet_float::power_of_two;

use super::polynomial::{inverse_factorials, polynomial};
use super::within;

/// Adding it rounds to an integer, which lands in the low bits with the exponent's bias.
const SHIFTER: f64 = 1.5 * power_of_two(52) + 1023.0;

/// `2ᵏ` and `q`, with `eˣ = 2ᵏ(1 + q)`, for `|x|` up to 700.
///
/// The reduction is exact for `k = 0` and otherwise errs by under `u`. With `|r| < 0.35` the series
/// leaves under `5u` of `q`, and Horner's rule adds under `35u`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    /// `ln 2` in two parts. The first has 32 bits, so its multiples are exact.
    const PARTS: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
    let shifted = x * LOG2_E + SHIFTER;
    let k = shifted - SHIFTER;
    parts(shifted, (x - k * PARTS[0]) - k * PARTS[1])
}

/// The same, from `k + SHIFTER` and `r = x − k·ln 2`.
#[inline(always)]
fn parts(shifted: f64, r: f64) -> (f64, f64) {
    let q = r * polynomial(r, &const { inverse_factorials::<12>(1, 1) });
    (f64::from_bits(shifted.to_bits() << 52), q)
}

/// Within `25u`, after clamping `x` to `±end`.
#[inline(always)]
pub fn exp_within(x: f64, end: f64) -> f64 {
    let (power, q) = exp_parts(within(x, end));
    power * (1.0 + q)
}

/// `2ˣ`, as accurately: the distance to an integer is exact, and `r` errs by under `u`.
#[inline(always)]
pub fn exp2_within(x: f64, end: f64) -> f64 {
    let x = within(x, end);
    let shifted = x + SHIFTER;
    let (power, q) = parts(shifted, (x - (shifted - SHIFTER)) * LN_2);
    power * (1.0 + q)
}

/// Within `70u`: unless `k = 0`, the result is at least 0.29 and cancellation at most 1.5-fold.
#[inline(always)]
pub fn exp_minus_one_within(x: f64, end: f64) -> f64 {
    let (power, q) = exp_parts(within(x, end));
    power * q + (power - 1.0)
}

/// `x − tanh x`, within `240u`. From 1 on, the subtraction magnifies the error of tanh at most
/// 3.2-fold. Below 1 it is `(x·cosh x − sinh x) / cosh x`, by two series of positive terms.
#[inline(always)]
pub fn tanhshrink(x: f64) -> f64 {
    const NUMERATOR: [f64; 9] = {
        let (mut series, mut k) = (inverse_factorials::<9>(3, 2), 0);
        while k < series.len() {
            series[k] *= (2 * k + 2) as f64;
            k += 1;
        }
        series
    };
    let square = x * x;
    let cosh = polynomial(square, &const { inverse_factorials::<10>(0, 2) });
    if square < 1.0 { x * square * polynomial(square, &NUMERATOR) / cosh } else { x - tanh(x) }
}

/// Within `73u`, since the quotient does not magnify the error of `m`.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let m = exp_minus_one_within(2.0 * x.abs(), 200.0);
    (m / (m + 2.0)).copysign(x)
}
