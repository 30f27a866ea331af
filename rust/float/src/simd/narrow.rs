//! Rounding `f32` lanes to a narrower format.
//!
//! Adding or multiplying in `f32` and then narrowing equals rounding once when `f32` has at least
//! `2(p + 1) + 2` bits (Figueroa), so `p ≤ 10`, and when products that matter do not underflow.

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::{Format, power_of_two};

pub trait Narrow: Copy {
    fn narrow<const N: usize>(self, lanes: [f32; N]) -> [f32; N];
}

/// `float32` itself.
#[derive(Clone, Copy)]
pub struct Keep;

impl Narrow for Keep {
    #[inline(always)]
    fn narrow<const N: usize>(self, lanes: [f32; N]) -> [f32; N] {
        lanes
    }
}

/// `float16`, by whatever conversion `half` has on this machine.
#[derive(Clone, Copy)]
pub struct Half;

impl Narrow for Half {
    #[inline(always)]
    fn narrow<const N: usize>(self, mut lanes: [f32; N]) -> [f32; N] {
        let mut halves = [f16::ZERO; N];
        halves.convert_from_f32_slice(&lanes);
        halves.convert_to_f32_slice(&mut lanes);
        lanes
    }
}

/// Formats with the exponents of `f32`, such as `bfloat16`: round the low bits away.
#[derive(Clone, Copy)]
pub struct DropBits(u32);

impl DropBits {
    /// With more than 7 fraction bits, a product among the subnormals would round twice.
    pub fn new(format: &Format) -> Option<Self> {
        (format.has_infinity() && format.exponent_bits() == 8 && format.fraction_bits() <= 7)
            .then(|| Self(23 - format.fraction_bits()))
    }
}

impl Narrow for DropBits {
    #[inline(always)]
    fn narrow<const N: usize>(self, mut lanes: [f32; N]) -> [f32; N] {
        let mask = (1 << self.0) - 1;
        for lane in &mut lanes {
            // NaNs here have only their top fraction bit set, so they pass through.
            let bits = lane.to_bits();
            *lane = f32::from_bits(bits.wrapping_add((mask >> 1) + ((bits >> self.0) & 1)) & !mask);
        }
        lanes
    }
}

/// Formats with fewer exponent bits: add and subtract a power of two so large that `f32` keeps
/// just the format's bits.
#[derive(Clone, Copy)]
pub struct AddAndSubtract {
    least_normal: f32,
    greatest: f32,
    scale: f32,
    overflow: f32,
    /// Added last: −0 changes nothing, and +0 removes the sign of zero.
    zero: f32,
}

impl AddAndSubtract {
    pub fn new(format: &Format) -> Option<Self> {
        (format.exponent_bits() <= 7 && format.fraction_bits() <= 10).then(|| Self {
            least_normal: format.least_normal() as f32,
            greatest: format.greatest() as f32,
            scale: power_of_two(23 - format.fraction_bits() as i32) as f32,
            overflow: format.overflow_value() as f32,
            zero: if format.has_negative_zero() { -0.0 } else { 0.0 },
        })
    }
}

impl Narrow for AddAndSubtract {
    #[inline(always)]
    fn narrow<const N: usize>(self, mut lanes: [f32; N]) -> [f32; N] {
        for lane in &mut lanes {
            let magnitude = lane.abs();
            let capped = if magnitude < self.greatest { magnitude } else { self.greatest };
            let binade = f32::from_bits(capped.to_bits() & f32::INFINITY.to_bits());
            let binade = if binade > self.least_normal { binade } else { self.least_normal };
            let rounded = (magnitude + binade * self.scale) - binade * self.scale;
            let rounded = if rounded > self.greatest { self.overflow } else { rounded };
            *lane = rounded.copysign(*lane) + self.zero;
        }
        lanes
    }
}
