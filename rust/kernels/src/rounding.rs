//! The fewest instructions that round an `f32` lane to the format, if nothing overflows.
//!
//! Let `s` be the number of bits to drop. `2ˢx − x` has the format's last place for `x`, and `2ˢx`
//! is an even multiple of that wherever `x` is a tie. So `2ˢx − (2ˢx − x)` is `x` rounded to nearest
//! even. Just above a power of two the place is finer, and with `p ≤ 10` the result is the same.
//! That suits every sum, as one that is subnormal is exact. A product that may underflow adds and
//! subtracts a number that is never finer than the subnormals. So does an FMA, which is first rounded
//! to odd, and so does every result in a directed mode, since rounding twice in one direction is
//! the same as rounding once.
//!
//! Weights and biases are scaled up so far that a value in the format's top binade overflows `f32`
//! in these steps. An overflow then shows in the result, at no cost, and that row is done again.

use exactnet_float::simd::{Directed, Simd};
use exactnet_float::{Format, power_of_two};

use crate::operations::Operations;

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

/// Rounds `x` to the last place of `factor · binade`.
#[inline(always)]
fn shifted_and_back<S: Simd>(simd: S, x: S::f32s, binade: S::f32s, factor: f32) -> S::f32s {
    let shifted = exact_mul_add(simd, binade, simd.splat_f32s(factor), x);
    exact_mul_add(simd, binade, simd.splat_f32s(-factor), shifted)
}

#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// What weights and biases are multiplied by.
    pub factor: f32,
    /// `2ˢ`.
    split: f32,
    /// The format's least normal value, times `factor`.
    pub least_normal: f32,
}

impl Scaling {
    /// `None` if the format's values are so small that the factor would not be an `f32`.
    pub fn new(format: &Format) -> Option<Self> {
        let dropped = 23 - format.fraction_bits() as i32;
        let factor = power_of_two((128 - dropped - format.max_exponent()).max(0));
        (factor <= power_of_two(126)).then(|| Self {
            factor: factor as f32,
            split: power_of_two(dropped) as f32,
            least_normal: (format.least_normal() * factor) as f32,
        })
    }

    /// Rounds a value that is in the format's normal range, or that it represents exactly.
    #[inline(always)]
    fn round<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        let rest = simd.mul_f32s(x, simd.splat_f32s(1.0 - self.split));
        exact_mul_add(simd, x, simd.splat_f32s(self.split), rest)
    }

    /// Rounds any value, subnormals included.
    #[inline(always)]
    pub fn round_gradually<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        shifted_and_back(simd, x, self.binade(simd, x), 1.5 * self.split)
    }

    /// The nearest even value is the result if it is exact, and is otherwise next to the result.
    #[inline(always)]
    pub fn round_to_odd<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        let binade = self.binade(simd, x);
        let even = shifted_and_back(simd, x, binade, 3.0 * self.split);
        let sign = simd.and_f32s(simd.sub_f32s(x, even), simd.splat_f32s(-0.0));
        let last_place = simd.splat_f32s(self.split * f32::EPSILON);
        let odd = exact_mul_add(simd, simd.or_f32s(binade, sign), last_place, even);
        simd.select_f32s(simd.equal_f32s(x, even), even, odd)
    }

    /// The same for a value that is in the format's normal range, or that it represents exactly.
    #[inline(always)]
    pub fn round_sum_to_odd<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        let (bits, dropped) = (simd.transmute_u32s_f32s(x), self.split as u32 - 1);
        let [dropped, kept] = [simd.splat_u32s(dropped), simd.splat_u32s(!dropped)];
        // This carries into the last place if any dropped bit is set.
        let sticky = simd.add_u32s(simd.and_u32s(bits, dropped), dropped);
        let odd = simd.transmute_f32s_u32s(simd.and_u32s(simd.or_u32s(bits, sticky), kept));
        let overflow = simd.mul_f32s(x, simd.splat_f32s(self.split));
        exact_mul_add(simd, overflow, simd.splat_f32s(0.0), odd)
    }

    /// The power of two whose last place in the format is that of `x`.
    #[inline(always)]
    fn binade<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        let power_of_two = simd.and_f32s(x, simd.splat_f32s(f32::INFINITY));
        max(simd, power_of_two, simd.splat_f32s(self.least_normal))
    }
}

/// The format is the accumulator, and rounds to nearest.
#[derive(Clone, Copy)]
pub struct Narrowed<const MAY_UNDERFLOW: bool>(pub Scaling, pub Directed);

impl<const MAY_UNDERFLOW: bool> Operations for Narrowed<MAY_UNDERFLOW> {
    type Lane = f32;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        let exact = simd.mul_f32s(weight, x);
        if MAY_UNDERFLOW { self.0.round_gradually(simd, exact) } else { self.0.round(simd, exact) }
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        self.0.round(simd, simd.add_f32s(a, b))
    }

    #[inline(always)]
    fn fuse<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s, sum: S::f32s) -> S::f32s {
        self.0.round_gradually(simd, self.1.fma_to_odd(simd, weight, x, sum))
    }
}

/// The same in a directed mode.
#[derive(Clone, Copy)]
pub struct NarrowedToward<const MODE: i32>(pub Scaling, pub Directed);

impl<const MODE: i32> NarrowedToward<MODE> {
    /// `binade` has the sign of `x`, so that adding a multiple of it moves `x` away from zero.
    #[inline(always)]
    fn round_within<S: Simd>(self, simd: S, x: S::f32s, binade: S::f32s) -> S::f32s {
        // This product rounds to nearest, so it shows an overflow that the mode would hide.
        let shift = simd.mul_f32s(binade, simd.splat_f32s(self.0.split));
        simd.sub_f32s(self.1.add::<S, MODE>(simd, x, shift), shift)
    }

    #[inline(always)]
    fn round_gradually<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        let sign = simd.and_f32s(x, simd.splat_f32s(-0.0));
        self.round_within(simd, x, simd.or_f32s(self.0.binade(simd, x), sign))
    }
}

impl<const MODE: i32> Operations for NarrowedToward<MODE> {
    type Lane = f32;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        self.round_gradually(simd, self.1.mul::<S, MODE>(simd, weight, x))
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        let sum = self.1.add::<S, MODE>(simd, a, b);
        self.round_within(simd, sum, simd.and_f32s(sum, simd.splat_f32s(f32::NEG_INFINITY)))
    }

    #[inline(always)]
    fn fuse<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s, sum: S::f32s) -> S::f32s {
        self.round_gradually(simd, self.1.fma::<S, MODE>(simd, weight, x, sum))
    }
}
