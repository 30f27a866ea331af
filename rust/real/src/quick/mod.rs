//! Estimates of the elementary functions in `f64`, with bounds on their errors.
//!
//! The comments add up the relative errors, with `u = 2⁻⁵³`. Most of the code has no branches, so
//! that loops over it are vectorised.

mod arctangent;
mod brackets;
mod error_function;
mod exponential;
mod logarithm;
mod polynomial;
mod sine;

use exactnet_float::{Format, power_of_two};

pub use self::brackets::bracket;
pub use self::error_function::{MILLS, NORMAL_END, normal_distribution};
pub use self::exponential::{exp_minus_one_within, exp_within, tanh};
pub use self::sine::{TURNS, sine};

/// In these formats the square of an input is exact in `f64`, and no estimate leaves its normal range.
pub fn is_supported(format: &Format) -> bool {
    format.is_ieee_style() && format.exponent_bits() <= 8 && format.fraction_bits() <= 25
}

/// Adding and subtracting this rounds a magnitude to the format, since its last place as an `f64` is
/// the format's last place at that size. The format needs from 1 to 50 fraction bits.
#[inline(always)]
pub fn shifter(size: f64, format: &Format) -> f64 {
    let binade = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    power_of_two(52 - format.fraction_bits() as i32) * at_least(binade, format.least_normal())
}

#[inline(always)]
pub fn at_least(x: f64, least: f64) -> f64 {
    if x > least { x } else { least }
}

#[inline(always)]
pub fn within(x: f64, end: f64) -> f64 {
    -at_least(-at_least(x, -end), -end)
}
