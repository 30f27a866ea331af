use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};
use std::sync::LazyLock;

use exactnet_float::{Format, power_of_two};

use super::brackets::FAR;
use super::exponential::exp_within;
use super::logarithm::log;
use super::polynomial::{inverse_factorials, polynomial};
use super::within;
use crate::interval::series::exp;
use crate::interval::{Ball, Constant, Dyadic, Elementary, Enclosure};

/// The table of series reaches this many standard deviations.
pub const NORMAL_END: f64 = 15.5;
const NODES_PER_UNIT: f64 = 16.0;

/// At each node, the Taylor coefficients of `m(a) = Φ(−a)·exp(a²/2)`.
pub static MILLS: LazyLock<[[f64; 8]; 256]> = LazyLock::new(|| {
    let root_half = Ball::around(Dyadic::of(0.5, 128).sqrt());
    let peak = Ball::around(Constant::ErfSlope.at(128)) * root_half.times(0.5);
    std::array::from_fn(|node| {
        let a = node as f64 / NODES_PER_UNIT;
        let tail = root_half.times(a).apply(Elementary::Erfc).expect("a moderate argument");
        let (mut before, mut term) = (-peak, tail.times(0.5) * exp(Ball::of(0.5 * a * a)));
        let (low, high) = term.round_ends(&Format::FLOAT64);
        assert!(high <= low.next_up(), "m({a}) is known to a last place");
        // `m′ = a·m − 1/√(2π)`, so each coefficient follows from the two before it.
        std::array::from_fn(|degree| {
            (before, term) = (term, (term.times(a) + before).over(degree as f64 + 1.0));
            before.round_ends(&Format::FLOAT64).0
        })
    })
});

/// `Φ(−a) = exp(−a²/2)·m(a)`, with `m` by its Taylor series at the nearest node.
///
/// `m⁽⁸⁾/m` is at most the eighth moment of the normal distribution, 105, so with `|h| ≤ 1/32` the
/// series leaves under `25u`. In all it is within `80u`.
#[inline(always)]
pub fn normal_distribution(x: f64, gaussian: f64, mills: &[[f64; 8]; 256]) -> f64 {
    let a = within(x, NORMAL_END).abs();
    // Adding it leaves the nearest integer in the low bits.
    let shifted = a * NODES_PER_UNIT + power_of_two(52);
    let h = a - (shifted - power_of_two(52)) / NODES_PER_UNIT;
    // Vectorised, this loop would need eight gathers, which are slower than plain loads.
    let series = std::hint::black_box(&mills[usize::from(shifted.to_bits() as u8)]);
    let tail = gaussian * polynomial(h, series);
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// Within `100u`. Beyond the table of series it uses the asymptotic one, which alternates, so that
/// its 14 terms leave under `u`.
#[inline(always)]
pub fn erfc(x: f64) -> f64 {
    const DOUBLE_FACTORIALS: [f64; 14] = {
        let (mut series, mut k) = ([1.0; 14], 1);
        while k < series.len() {
            series[k] = series[k - 1] * (2 * k - 1) as f64;
            k += 1;
        }
        series
    };
    let a = within(x, FAR).abs();
    let square = a * a;
    // The last factor restores what rounding the square lost.
    let gaussian = exp_within(-square, FAR) * (1.0 - a.mul_add(a, -square));
    let tail = if a * SQRT_2 < NORMAL_END {
        2.0 * normal_distribution(-a * SQRT_2, gaussian, &MILLS)
    } else {
        gaussian * (0.5 * FRAC_2_SQRT_PI / a) * polynomial(-0.5 / square, &DOUBLE_FACTORIALS)
    };
    if x < 0.0 { 2.0 - tail } else { tail }
}

/// Within `100u`: from 1/2 on, erfc is the smaller of the two.
#[inline(always)]
pub fn erf(x: f64) -> f64 {
    const SERIES: [f64; 13] = {
        let (mut series, mut k) = (inverse_factorials::<13>(0, 1), 0);
        while k < series.len() {
            series[k] *= FRAC_2_SQRT_PI / (2 * k + 1) as f64;
            k += 1;
        }
        series
    };
    match x.abs() {
        ..0.5 => x * polynomial(-x * x, &SERIES),
        // Here erfc is below `u`.
        6.0.. => 1f64.copysign(x),
        size => (1.0 - erfc(size)).copysign(x),
    }
}

/// By Newton's method, on the logarithm of erfc in the tails. Its error is not derived, so a bracket
/// around it has to be checked.
#[inline(always)]
pub fn inverse_erf(y: f64) -> f64 {
    let run = |t: f64| exp_within(t * t, FAR) / FRAC_2_SQRT_PI;
    let (size, tail) = (y.abs(), 1.0 - y.abs());
    let root = match size {
        // The next term of the series is below `u`.
        ..1e-8 => size / FRAC_2_SQRT_PI,
        ..=0.5 => (0..4).fold(size / FRAC_2_SQRT_PI, |t, _| t + (size - erf(t)) * run(t)),
        ..1.0 => (0..5).fold((-log(tail * (1.0 + size))).sqrt(), |t, _| {
            let value = erfc(t);
            t + log(value / tail) * value * run(t)
        }),
        _ => f64::NAN,
    };
    root.copysign(y)
}
