//! The operations of a neuron, and the softfloat's version of them, which defines the results.

use crate::Format;

/// Where results are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The format of operands and of narrowed results.
    pub format: Format,
    /// The format of products and sums.
    pub accumulator: Format,
    /// Whether subnormal operands and results become zero.
    pub flush_subnormals: bool,
}

/// Arithmetic at some [`Precision`], on single values, on blocks of them or on intervals.
pub trait Arithmetic: Copy {
    type Value: Copy;

    /// A value of the format, as an operation sees it.
    fn operand(self, x: f64) -> Self::Value;
    fn add(self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn mul(self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn fma(self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value;
    /// Rounds to the format.
    fn narrow(self, x: Self::Value) -> Self::Value;
    /// Adds two values of the format in the format, not in the accumulator.
    fn add_narrow(self, a: Self::Value, b: Self::Value) -> Self::Value;
}

impl Precision {
    /// Every operation rounds to the format, and nothing is flushed.
    pub fn plain(format: Format) -> Self {
        Self { format, accumulator: format, flush_subnormals: false }
    }

    #[inline]
    fn flushed(&self, format: &Format, x: f64) -> f64 {
        if self.flush_subnormals { format.flush(x) } else { x }
    }
}

impl Arithmetic for &Precision {
    type Value = f64;

    fn operand(self, x: f64) -> f64 {
        self.flushed(&self.format, x)
    }

    fn add(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.add(a, b))
    }

    fn mul(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.mul(a, b))
    }

    fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.fma(a, b, c))
    }

    fn narrow(self, x: f64) -> f64 {
        self.flushed(&self.format, self.format.round(x))
    }

    fn add_narrow(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.format, self.format.add(a, b))
    }
}

/// The softfloat on both ends of an interval. Every operation is monotone, so the ends of the
/// operands give the ends of the result, unless NaN arises. A first factor must be a single value.
#[derive(Clone, Copy)]
pub struct Endpoints<'a>(pub &'a Precision);

/// The ends in the order that makes their products with `factor` ascend.
fn facing([factor, _]: [f64; 2], [low, high]: [f64; 2]) -> [f64; 2] {
    if factor.is_sign_negative() { [high, low] } else { [low, high] }
}

impl Arithmetic for Endpoints<'_> {
    type Value = [f64; 2];

    fn operand(self, x: f64) -> [f64; 2] {
        [self.0.operand(x); 2]
    }

    fn add(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|end| self.0.add(a[end], b[end]))
    }

    fn mul(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        facing(a, b).map(|b| self.0.mul(a[0], b))
    }

    fn fma(self, a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|end| self.0.fma(a[0], facing(a, b)[end], c[end]))
    }

    fn narrow(self, x: [f64; 2]) -> [f64; 2] {
        x.map(|x| self.0.narrow(x))
    }

    fn add_narrow(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|end| self.0.add_narrow(a[end], b[end]))
    }
}
