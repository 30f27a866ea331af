//! The fewest instructions that round an `f32` lane to the format, if nothing overflows.
//!
//! Let `s` be the number of bits to drop. `2ˢx − x` has the format's last place for `x`, and `2ˢx`
//! is an even multiple of that wherever `x` is a tie. So `2ˢx − (2ˢx − x)` is `x` rounded to nearest
//! even. Just above a power of two the place is finer, and with `p ≤ 10` the result is the same.
//! That suits every sum, as one that is subnormal is exact. A product that may underflow adds and
//! subtracts a number that is never finer than the subnormals.
//!
//! Weights and biases are scaled up so far that a value in the format's top binade overflows `f32`
//! in these steps. An overflow then shows in the result, at no cost, and that row is done again.

use exactnet_float::simd::Simd;
use exactnet_float::{Format, power_of_two};

/// `a · b + c`, where the product is exact. The portable back end has no FMA instruction.
#[inline(always)]
fn exact_mul_add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
    if S::F32_LANES > 4 {
        simd.mul_add_f32s(a, b, c)
    } else {
        simd.add_f32s(simd.mul_f32s(a, b), c)
    }
}

/// The greater of two numbers. The portable `max_f32s` spends instructions on NaN.
#[inline(always)]
fn max<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    if S::F32_LANES > 4 {
        simd.max_f32s(a, b)
    } else {
        simd.select_f32s(simd.greater_than_f32s(a, b), a, b)
    }
}

pub trait Rounding: Copy {
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s;
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s;
}

/// `f32` is the accumulator.
#[derive(Clone, Copy)]
pub struct Native;

impl Rounding for Native {
    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        simd.mul_f32s(weight, x)
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        simd.add_f32s(a, b)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// What weights and biases are multiplied by.
    pub factor: f32,
    /// `2ˢ`.
    split: f32,
    /// The format's, times `factor`.
    pub least_normal: f32,
}

impl Scaling {
    pub fn new(format: &Format) -> Self {
        let dropped = 23 - format.fraction_bits() as i32;
        let factor = power_of_two((128 - dropped - format.max_exponent()).max(0));
        Self {
            factor: factor as f32,
            split: power_of_two(dropped) as f32,
            least_normal: (format.least_normal() * factor) as f32,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Narrowed<const MAY_UNDERFLOW: bool>(pub Scaling);

impl Scaling {
    #[inline(always)]
    fn round<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        exact_mul_add(
            simd,
            x,
            simd.splat_f32s(self.split),
            simd.mul_f32s(x, simd.splat_f32s(1.0 - self.split)),
        )
    }
}

impl<const MAY_UNDERFLOW: bool> Rounding for Narrowed<MAY_UNDERFLOW> {
    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        let exact = simd.mul_f32s(weight, x);
        if !MAY_UNDERFLOW {
            return self.0.round(simd, exact);
        }
        let power_of_two = simd.and_f32s(exact, simd.splat_f32s(f32::INFINITY));
        let binade = max(simd, power_of_two, simd.splat_f32s(self.0.least_normal));
        let factor = 1.5 * self.0.split;
        exact_mul_add(
            simd,
            binade,
            simd.splat_f32s(-factor),
            exact_mul_add(simd, binade, simd.splat_f32s(factor), exact),
        )
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        self.0.round(simd, simd.add_f32s(a, b))
    }
}
