//! Ends that are `f64`. What an operation lost is computed exactly, and shows which way it rounded.
//!
//! `exactnet_float::bracket_product` finds the tightest bracket through integers. These give up
//! tightness among the tiniest numbers in order to run on SIMD lanes.

use std::f64::consts::PI;

use exactnet_float::power_of_two;

use super::{Elementary, End};
use crate::quick;

/// Below this, the error of a product or a quotient may itself be lost to underflow.
const TINY: f64 = power_of_two(-960);

/// `excess` has the sign of the true result minus `nearest`, or is NaN if that is not known.
/// A `nearest` of zero is exact.
#[inline(always)]
fn bracket(nearest: f64, excess: f64) -> [f64; 2] {
    let inward = f64::from_bits(nearest.to_bits().wrapping_sub(1));
    let outward = f64::from_bits(nearest.to_bits().wrapping_add(1));
    let outward = if nearest.abs() < f64::INFINITY { outward } else { nearest };
    let (below, above) = if nearest > 0.0 { (inward, outward) } else { (outward, inward) };
    [if excess >= 0.0 { nearest } else { below }, if excess <= 0.0 { nearest } else { above }]
}

/// The same for a product or a quotient, which keeps its sign even if it has underflowed.
#[inline(always)]
fn scaled_bracket(nearest: f64, excess: f64, is_zero: bool) -> [f64; 2] {
    let beyond = (2.0 * TINY).copysign(nearest);
    let tiny = if beyond > 0.0 { [0.0, beyond] } else { [beyond, 0.0] };
    let [low, high] = if nearest.abs() < TINY { tiny } else { bracket(nearest, excess) };
    [if is_zero { 0.0 } else { low }, if is_zero { 0.0 } else { high }]
}

impl End for f64 {
    #[inline(always)]
    fn of(x: f64) -> Self {
        x
    }

    #[inline(always)]
    fn is_negative(&self) -> bool {
        *self < 0.0
    }

    #[inline(always)]
    fn is_positive(&self) -> bool {
        *self > 0.0
    }

    #[inline(always)]
    fn just_below(&self) -> Self {
        if *self == 0.0 { -TINY } else { bracket(*self, -1.0)[0] }
    }

    #[inline(always)]
    fn sum(&self, &b: &Self) -> [Self; 2] {
        let (a, sum) = (*self, self + b);
        let part = sum - a;
        bracket(sum, (a - (sum - part)) + (b - part))
    }

    #[inline(always)]
    fn product(&self, &b: &Self) -> [Self; 2] {
        let product = self * b;
        scaled_bracket(product, self.mul_add(b, -product), (*self == 0.0) | (b == 0.0))
    }

    #[inline(always)]
    fn quotient(&self, divisor: &Self) -> [Self; 2] {
        let (a, b) = (*self, divisor.abs());
        let quotient = a / b;
        let excess = if a.abs() < TINY { f64::NAN } else { (-quotient).mul_add(b, a) };
        scaled_bracket(quotient, excess, a == 0.0)
    }

    #[inline(always)]
    fn image(&self, function: Elementary) -> [Self; 2] {
        if function != Elementary::Sqrt {
            return quick::bracket(function, *self);
        }
        let root = self.sqrt();
        let excess = if *self < TINY { f64::NAN } else { (-root).mul_add(root, *self) };
        scaled_bracket(root, excess, *self == 0.0)
    }

    #[inline(always)]
    fn floor(&self) -> Option<Self> {
        self.is_finite().then(|| f64::floor(*self))
    }

    /// Only a tie needs an exact power, and that is left to the precise intervals.
    #[inline(always)]
    fn exact_power(&self, _: &Self) -> Option<Self> {
        None
    }

    #[inline(always)]
    fn pi(&self) -> [Self; 2] {
        [PI, PI.next_up()]
    }
}
