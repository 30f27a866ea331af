//! The two modes that no CPU has: to nearest with ties away from zero, and to odd.
//!
//! Each operation finds its nearest `f32` and what that leaves out, so no product may come near to
//! underflowing, and one that is fused must be exact.

use exactnet_float::simd::{Simd, outward, to_odd, two_sum};

use crate::operations::Operations;
use crate::rounding::Scaling;

/// Rounds to odd, or else to nearest with ties away. It narrows if the format is the accumulator.
#[derive(Clone, Copy)]
pub struct Rare<const TO_ODD: bool, const NARROWS: bool>(pub Scaling);

impl<const TO_ODD: bool, const NARROWS: bool> Rare<TO_ODD, NARROWS> {
    /// For an exact value that is `nearest + error`.
    #[inline(always)]
    fn round<S: Simd>(self, simd: S, nearest: S::f32s, error: S::f32s) -> S::f32s {
        match (NARROWS, TO_ODD) {
            (true, _) => self.narrow(simd, to_odd(simd, nearest, error)),
            (false, true) => unless_overflowed(simd, to_odd(simd, nearest, error), error),
            (false, false) => ties_away(simd, nearest, error),
        }
    }

    /// For a value that is exact, or was rounded to odd.
    #[inline(always)]
    fn narrow<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        if TO_ODD {
            return self.0.round_to_odd(simd, x);
        }
        // Setting the last bit moves a tie outward, and moves no other value across one.
        self.0.round_gradually(simd, simd.or_f32s(x, simd.splat_f32s(f32::from_bits(1))))
    }
}

impl<const TO_ODD: bool, const NARROWS: bool> Operations for Rare<TO_ODD, NARROWS> {
    type Lane = f32;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        let nearest = simd.mul_f32s(weight, x);
        match NARROWS {
            true => self.narrow(simd, nearest),
            false => {
                self.round(simd, nearest, simd.mul_add_f32s(weight, x, simd.neg_f32s(nearest)))
            }
        }
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        // The nearest `f32` to a sum of two narrow values is a tie only if that sum is.
        if NARROWS && !TO_ODD {
            return self.narrow(simd, simd.add_f32s(a, b));
        }
        let (nearest, error) = two_sum(simd, a, b);
        if NARROWS {
            return self.0.round_sum_to_odd(simd, to_odd(simd, nearest, error));
        }
        self.round(simd, nearest, error)
    }

    #[inline(always)]
    fn fuse<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s, sum: S::f32s) -> S::f32s {
        let (nearest, error) = two_sum(simd, simd.mul_f32s(weight, x), sum);
        self.round(simd, nearest, error)
    }
}

/// Adding this changes no result, but makes it NaN where the error is not finite.
#[inline(always)]
fn unless_overflowed<S: Simd>(simd: S, result: S::f32s, error: S::f32s) -> S::f32s {
    simd.add_f32s(result, simd.sub_f32s(error, error))
}

#[inline(always)]
fn ties_away<S: Simd>(simd: S, nearest: S::f32s, error: S::f32s) -> S::f32s {
    // At a tie, and only there, twice the error leads exactly to the neighbour.
    let step = simd.add_f32s(error, error);
    let neighbour = simd.add_f32s(nearest, step);
    let is_tie = simd.equal_f32s(simd.sub_f32s(neighbour, nearest), step);
    let is_outward = simd.greater_than_f32s(outward(simd, nearest, error), simd.splat_f32s(0.0));
    let away = simd.select_f32s(simd.and_m32s(is_tie, is_outward), neighbour, nearest);
    unless_overflowed(simd, away, error)
}
