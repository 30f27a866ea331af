//! The error of one result.

use exactnet_float::{Format, exponent_of, power_of_two, same};

use super::Case;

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

/// `real` is the real value, as the sum of two parts.
#[inline]
pub fn measure(
    input: f64,
    got: f64,
    expected: f64,
    real: Option<[f64; 2]>,
    format: &Format,
) -> Case {
    let steps = steps(got, expected, format);
    let ulps = real.map_or(0.0, |[high, low]| {
        if !got.is_finite() || steps.is_infinite() {
            return steps;
        }
        // A real value just below a power of two has the finer last place.
        let size = if low != 0.0 && (low < 0.0) != (high < 0.0) {
            high.abs().next_down()
        } else {
            high.abs()
        };
        let exponent = exponent_of(size.clamp(format.least_normal(), format.greatest()));
        let ulps =
            ((got - high) - low).abs() / power_of_two(exponent - format.fraction_bits() as i32);
        // The estimate must not contradict the correct rounding, which is certain.
        if steps == 0.0 { ulps.min(0.5) } else { ulps.max(0.5) }
    });
    Case { input, got, expected, steps, ulps }
}
