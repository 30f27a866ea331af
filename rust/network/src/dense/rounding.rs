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

use exactnet_float::simd::Vectors;
use exactnet_float::{Format, power_of_two};

pub trait Rounding: Copy {
    fn product<V: Vectors>(self, v: V, weight: V::Vector, x: V::Vector) -> V::Vector;
    fn sum<V: Vectors>(self, v: V, a: V::Vector, b: V::Vector) -> V::Vector;
}

/// `f32` is the accumulator.
#[derive(Clone, Copy)]
pub struct Native;

impl Rounding for Native {
    #[inline(always)]
    fn product<V: Vectors>(self, v: V, weight: V::Vector, x: V::Vector) -> V::Vector {
        v.mul(weight, x)
    }

    #[inline(always)]
    fn sum<V: Vectors>(self, v: V, a: V::Vector, b: V::Vector) -> V::Vector {
        v.add(a, b)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub factor: f32,
    /// `2ˢ`.
    split: f32,
    /// Scaled.
    pub least_normal: f32,
}

impl Scaling {
    /// For the formats in which `f32` and then narrowing equals rounding once.
    pub fn new(format: &Format) -> Option<Self> {
        let (p, exponent_bits) = (format.fraction_bits() as i32, format.exponent_bits());
        let suits = (exponent_bits <= 7 && p <= 10)
            || (exponent_bits == 8 && p <= 7 && format.has_infinity());
        let factor = power_of_two((128 - (23 - p) - format.max_exponent()).max(0));
        suits.then(|| Self {
            factor: factor as f32,
            split: power_of_two(23 - p) as f32,
            least_normal: (format.least_normal() * factor) as f32,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Narrowed<const MAY_UNDERFLOW: bool>(pub Scaling);

impl Scaling {
    #[inline(always)]
    fn round<V: Vectors>(self, v: V, x: V::Vector) -> V::Vector {
        v.exact_mul_add(x, v.splat(self.split), v.mul(x, v.splat(1.0 - self.split)))
    }
}

impl<const MAY_UNDERFLOW: bool> Rounding for Narrowed<MAY_UNDERFLOW> {
    #[inline(always)]
    fn product<V: Vectors>(self, v: V, weight: V::Vector, x: V::Vector) -> V::Vector {
        let exact = v.mul(weight, x);
        if !MAY_UNDERFLOW {
            return self.0.round(v, exact);
        }
        let (binade, factor) = (v.binade(exact, v.splat(self.0.least_normal)), 1.5 * self.0.split);
        v.exact_mul_add(binade, v.splat(-factor), v.exact_mul_add(binade, v.splat(factor), exact))
    }

    #[inline(always)]
    fn sum<V: Vectors>(self, v: V, a: V::Vector, b: V::Vector) -> V::Vector {
        self.0.round(v, v.add(a, b))
    }
}
