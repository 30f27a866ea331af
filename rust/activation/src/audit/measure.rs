//! The error of one result.

use exactnet_float::{Format, same};

use super::Case;
use super::real::Real;

/// Infinite for a NaN on one side only, and for an infinity in place of a number.
#[inline]
pub fn steps(got: f64, expected: f64, format: &Format) -> f64 {
    if same(got, expected) {
        0.0
    } else if got.is_finite() && !expected.is_nan() {
        format.rank(got).abs_diff(format.rank(expected)) as f64
    } else {
        f64::INFINITY
    }
}

#[inline]
pub fn measure(input: f64, got: f64, expected: f64, real: Option<Real>, format: &Format) -> Case {
    let steps = steps(got, expected, format);
    let ulps = real.map_or(0.0, |real| {
        if !got.is_finite() || steps.is_infinite() {
            return steps;
        }
        let ulps = real.ulps_to(got, format);
        // The estimate must not contradict the correct rounding, which is certain.
        if steps == 0.0 { ulps.min(0.5) } else { ulps.max(0.5) }
    });
    Case { input, got, expected, steps, ulps }
}
