//! The two distribution functions of GELU.

use std::sync::LazyLock;

use exactnet_float::power_of_two;

use super::exponential::sigmoid;
use super::polynomial::polynomial;
use super::{GAUSSIAN_END, within};
use crate::real::tables::{self, MILLS_NODES_PER_UNIT};

/// Its argument errs by up to `6u` of itself, which adds `750u` where the result is not lost anyway.
#[inline(always)]
pub fn tanh_distribution(x: f64) -> f64 {
    const TWICE_ROOT_TWO_OVER_PI: f64 = 1.5957691216057308;
    let x = within(x, GAUSSIAN_END);
    sigmoid(TWICE_ROOT_TWO_OVER_PI * x * (1.0 + 0.044715 * (x * x)))
}

pub static MILLS: LazyLock<[[f64; 8]; 256]> =
    LazyLock::new(|| std::array::from_fn(tables::mills_series));

/// `Φ(−a) = exp(−a²/2)·m(a)`, with `m` by its Taylor series at the nearest node.
///
/// `m⁽⁸⁾/m` is at most the eighth moment of the normal distribution, 105, so with `|h| ≤ 1/32` the
/// series leaves under `25u`. In all it is within `80u`.
#[inline(always)]
pub fn normal_distribution(x: f64, gaussian: f64, mills: &[[f64; 8]; 256]) -> f64 {
    let a = within(x, GAUSSIAN_END).abs();
    // Adding it leaves the nearest integer in the low bits.
    let shifted = a * MILLS_NODES_PER_UNIT + power_of_two(52);
    let h = a - (shifted - power_of_two(52)) / MILLS_NODES_PER_UNIT;
    // Vectorised, this loop would need eight gathers, which are slower than plain loads.
    let series = std::hint::black_box(&mills[usize::from(shifted.to_bits() as u8)]);
    let tail = gaussian * polynomial(h, series);
    if x < 0.0 { tail } else { 1.0 - tail }
}
