//! `f32` operations that round down, up or toward zero, whatever the control register says.
//!
//! AVX-512 has the mode in the instruction. Elsewhere the result is rounded to nearest, and moved
//! by one step if it lies on the wrong side of the exact value. That needs the product's error, so
//! there no product may come near to underflowing, and one that is fused must be exact.

use pulp::Simd;
#[cfg(target_arch = "x86_64")]
use pulp::{bytemuck::cast, x86::V4};

use super::Backend;

/// The modes, as AVX-512 spells them with exceptions suppressed.
pub const DOWN: i32 = 9;
const UP: i32 = 10;
pub const TOWARD_ZERO: i32 = 11;

#[derive(Clone, Copy, Debug)]
pub struct Directed {
    #[cfg(target_arch = "x86_64")]
    avx512: Option<V4>,
}

/// Returns the instruction's result if the vectors are those of AVX-512.
macro_rules! by_instruction {
    ($self:ident, $name:ident($($operand:ident),*)) => {
        #[cfg(target_arch = "x86_64")]
        if const { S::F32_LANES == 16 } {
            let instructions = $self.avx512.expect("the CPU has these vectors").avx512f;
            return cast(instructions.$name::<MODE>($(cast($operand)),*));
        }
    };
}

impl Directed {
    pub fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx512: V4::try_new(),
        }
    }

    /// Whether this back end corrects a nearest result, so that products must keep to the limits
    /// above.
    pub fn is_emulated(backend: Backend) -> bool {
        backend != Backend::Avx512
    }

    #[inline(always)]
    pub fn add<S: Simd, const MODE: i32>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        by_instruction!(self, _mm512_add_round_ps(a, b));
        let sum = simd.add_f32s(a, b);
        // Subtracting the larger operand is exact, and shows on which side the sum erred.
        // Subtracting the smaller one never shows the opposite side.
        let (without_a, without_b) = (simd.sub_f32s(sum, a), simd.sub_f32s(sum, b));
        let too_high = simd
            .or_m32s(simd.greater_than_f32s(without_a, b), simd.greater_than_f32s(without_b, a));
        let too_low =
            simd.or_m32s(simd.less_than_f32s(without_a, b), simd.less_than_f32s(without_b, a));
        corrected::<S, MODE>(simd, sum, too_high, too_low)
    }

    #[inline(always)]
    pub fn mul<S: Simd, const MODE: i32>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        by_instruction!(self, _mm512_mul_round_ps(a, b));
        let (product, zero) = (simd.mul_f32s(a, b), simd.splat_f32s(0.0));
        let error = simd.mul_add_f32s(a, b, simd.neg_f32s(product));
        let too_high = simd.less_than_f32s(error, zero);
        corrected::<S, MODE>(simd, product, too_high, simd.greater_than_f32s(error, zero))
    }

    #[inline(always)]
    pub fn fma<S: Simd, const MODE: i32>(
        self,
        simd: S,
        a: S::f32s,
        b: S::f32s,
        c: S::f32s,
    ) -> S::f32s {
        by_instruction!(self, _mm512_fmadd_round_ps(a, b, c));
        self.add::<S, MODE>(simd, simd.mul_f32s(a, b), c)
    }

    /// Rounds to odd. Rounding that to two bits fewer, or more, is as good as rounding just once
    /// (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008).
    #[inline(always)]
    pub fn fma_to_odd<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        if const { S::F32_LANES < 16 } {
            let (nearest, error) = two_sum(simd, simd.mul_f32s(a, b), c);
            return to_odd(simd, nearest, error);
        }
        let (down, up) = (self.fma::<S, DOWN>(simd, a, b, c), self.fma::<S, UP>(simd, a, b, c));
        let last_bit = simd.and_u32s(simd.transmute_u32s_f32s(down), simd.splat_u32s(1));
        simd.select_f32s(simd.equal_u32s(last_bit, simd.splat_u32s(0)), up, down)
    }
}

/// The nearest `f32` to a sum, and what that leaves out.
#[inline(always)]
pub fn two_sum<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> (S::f32s, S::f32s) {
    let sum = simd.add_f32s(a, b);
    let of_b = simd.sub_f32s(sum, a);
    let of_a = simd.sub_f32s(sum, of_b);
    (sum, simd.add_f32s(simd.sub_f32s(a, of_a), simd.sub_f32s(b, of_b)))
}

/// The error as it points away from zero. It is NaN if anything overflowed.
#[inline(always)]
pub fn outward<S: Simd>(simd: S, nearest: S::f32s, error: S::f32s) -> S::f32s {
    simd.xor_f32s(error, simd.and_f32s(nearest, simd.splat_f32s(-0.0)))
}

/// Rounds `nearest + error` to odd, unless something overflowed.
#[inline(always)]
pub fn to_odd<S: Simd>(simd: S, nearest: S::f32s, error: S::f32s) -> S::f32s {
    let (zero, one) = (simd.splat_f32s(0.0), simd.splat_u32s(1));
    let bits = simd.transmute_u32s_f32s(nearest);
    let is_past = simd.less_than_f32s(outward(simd, nearest, error), zero);
    let truncated = simd.select_u32s(is_past, simd.sub_u32s(bits, one), bits);
    let odd = simd.transmute_f32s_u32s(simd.or_u32s(truncated, one));
    simd.select_f32s(simd.equal_f32s(error, zero), nearest, odd)
}

/// Moves `nearest` to its neighbour where it lies on the wrong side for the mode. Zero never does,
/// since nothing underflows.
#[inline(always)]
fn corrected<S: Simd, const MODE: i32>(
    simd: S,
    nearest: S::f32s,
    too_high: S::m32s,
    too_low: S::m32s,
) -> S::f32s {
    let (bits, zero) = (simd.transmute_u32s_f32s(nearest), simd.splat_f32s(0.0));
    let (is_negative, is_positive) =
        (simd.less_than_f32s(nearest, zero), simd.greater_than_f32s(nearest, zero));
    let smaller = simd.sub_u32s(bits, simd.splat_u32s(1));
    let larger = simd.add_u32s(bits, simd.splat_u32s(1));
    let (is_wrong, neighbour) = match MODE {
        DOWN => (too_high, simd.select_u32s(is_negative, larger, smaller)),
        UP => (too_low, simd.select_u32s(is_negative, smaller, larger)),
        _ => {
            let sides = (simd.and_m32s(too_high, is_positive), simd.and_m32s(too_low, is_negative));
            (simd.or_m32s(sides.0, sides.1), smaller)
        }
    };
    simd.transmute_f32s_u32s(simd.select_u32s(is_wrong, neighbour, bits))
}
