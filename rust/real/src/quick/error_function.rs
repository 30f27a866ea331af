use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::brackets::FAR;
use super::exponential::exp_within;
use super::normal::{MILLS, normal_distribution};
use super::polynomial::{inverse_factorials, polynomial};
use super::{GAUSSIAN_END, within};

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
    let tail = if a * SQRT_2 < GAUSSIAN_END {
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
