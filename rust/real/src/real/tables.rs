//! Coefficients for the quick estimates, computed here rather than copied in.

use std::ops::RangeInclusive;

use exactnet_float::Format;

use super::series::{exp, normal_distribution};
use super::{Ball, Constant, Enclosure};

pub const MILLS_NODES_PER_UNIT: f64 = 16.0;

/// The Taylor coefficients of `m(a) = Φ(−a)·exp(a²/2)` at a node.
pub fn mills_series(node: usize) -> [f64; 8] {
    let a = node as f64 / MILLS_NODES_PER_UNIT;
    let half_square = Ball::of(0.5 * a * a);
    let mut term = normal_distribution(-a, &half_square) * exp(half_square);
    let (low, high) = term.round_ends(&Format::FLOAT64);
    assert!(high <= low.next_up(), "m({a}) is known to a last place");
    // `m′ = a·m − 1/√(2π)`, so each coefficient follows from the two before it.
    let mut before = -term.constant(Constant::NormalPeak);
    std::array::from_fn(|degree| {
        let next = (term.times(a) + before).over(degree as f64 + 1.0);
        before = std::mem::replace(&mut term, next);
        before.round_ends(&Format::FLOAT64).0
    })
}

/// For each exponent, the fraction of `2^exponent / 2π` in units of `2⁻¹²⁸`, to within two.
pub fn turns_of_powers(exponents: RangeInclusive<i32>) -> Vec<u128> {
    let turn = Constant::HalfPi.at(512).times(4.0).inverse();
    exponents.map(|exponent| turn.low_bits(128 + i64::from(exponent))).collect()
}
