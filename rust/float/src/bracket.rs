//! The two `f64` around a real number.

use num_bigint::{BigInt, BigUint};

use crate::soft::Unrounded;
use crate::{Format, Rounding};

/// The `f64` values next below and next above the real `a + b`; equal when the sum is exact.
#[inline]
pub fn bracket_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    if !(a.is_finite() && b.is_finite()) {
        return (sum, sum);
    }
    // If the sum overflowed, the error is the opposite infinity, which is right too.
    let (_, error) = two_sum(a, b);
    bracket(sum, error < 0.0, error > 0.0)
}

/// `a + b` in `f64`, and what its rounding left out, by Dekker's method.
#[inline]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    (a + b, small - (a + b - large))
}

/// The `f64` values next below and next above the real `a · b`; equal when the product is exact.
pub fn bracket_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    if !(a.is_finite() && b.is_finite()) {
        return (product, product);
    }
    if product.is_infinite() {
        return bracket(product, product > 0.0, product < 0.0);
    }
    let error = Unrounded::of(a).times(Unrounded::of(b)).plus(Unrounded::of(-product));
    let inexact = error.significand != 0;
    bracket(product, inexact && error.negative, inexact && !error.negative)
}

/// The `f64` values next below and next above a ratio, whose denominator is not zero.
pub fn bracket_ratio(numerator: &BigInt, denominator: &BigUint) -> (f64, f64) {
    let round = |rounding| Format::FLOAT64.round_ratio_by(numerator, denominator, 0, rounding);
    (round(Rounding::Down), round(Rounding::Up))
}

#[inline]
fn bracket(nearest: f64, too_high: bool, too_low: bool) -> (f64, f64) {
    (
        if too_high { nearest.next_down() } else { nearest },
        if too_low { nearest.next_up() } else { nearest },
    )
}
