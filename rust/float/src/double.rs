//! The parts of an `f64`.

const SIGN: u64 = 1 << 63;

/// `2^exponent`, or zero or infinity outside `f64`.
#[inline]
pub const fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        1024.. => f64::INFINITY,
        -1022.. => f64::from_bits(((exponent + 1023) as u64) << 52),
        -1074.. => f64::from_bits(1 << (exponent + 1074)),
        _ => 0.0,
    }
}

/// Integers with `|x| = significand · 2^exponent`, for finite `x`.
#[inline]
pub fn decompose(x: f64) -> (u64, i32) {
    let bits = x.to_bits() & !SIGN;
    let fraction = bits & ((1 << 52) - 1);
    match (bits >> 52) as i32 {
        0 => (fraction, -1074),
        field => (fraction | 1 << 52, field - 1075),
    }
}

/// `⌊log₂ |x|⌋`, for finite non-zero `x`.
#[inline]
pub fn exponent_of(x: f64) -> i32 {
    let (significand, exponent) = decompose(x);
    exponent + 63 - significand.leading_zeros() as i32
}

/// The exponent of the lowest bit that is set in a finite non-zero `x`.
#[inline]
pub fn lowest_bit(x: f64) -> i32 {
    let (significand, exponent) = decompose(x);
    exponent + significand.trailing_zeros() as i32
}

/// Equality under which the zeros are alike, and so are all NaNs.
#[inline(always)]
pub fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}
