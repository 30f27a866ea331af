use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, SQRT_2};

use super::polynomial::{odd_inverses, polynomial};

/// Within `20u`.
///
/// It is a multiple of `π/4` plus `atan t`, where `|t| < 0.42` and `t` errs by `3u`. The series leaves
/// under `u`, and since its terms fall fivefold Horner's rule adds under `5u`. Adding the multiple
/// cancels at most half of it.
#[inline(always)]
pub fn arctangent(x: f64) -> f64 {
    let size = x.abs();
    let (angle, above, below) = match () {
        _ if size < SQRT_2 - 1.0 => (0.0, size, 1.0),
        _ if size < SQRT_2 + 1.0 => (FRAC_PI_4, size - 1.0, size + 1.0),
        _ => (FRAC_PI_2, -1.0, size),
    };
    let t = above / below;
    (angle + t * polynomial(-t * t, &const { odd_inverses::<20>() })).copysign(x)
}
