//! The operations of a neuron, and the softfloat's version of them, which defines the results.

use crate::{Format, Rounding};

/// Where and how results are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The format of weights, inputs and narrowed results.
    pub format: Format,
    /// The format of products and sums.
    pub accumulator: Format,
    /// A narrower format to which weights and inputs are rounded before they are multiplied.
    pub operands: Option<Format>,
    /// The mode of every rounding.
    pub rounding: Rounding,
    /// Whether subnormal operands and results become zero.
    pub flush_subnormals: bool,
}

/// Arithmetic at some [`Precision`], on single values, on blocks of them or on intervals.
pub trait Arithmetic: Copy {
    type Value: Copy;

    /// A weight or an input, as a product sees it.
    fn operand(self, x: f64) -> Self::Value;
    /// A bias, as a sum sees it.
    fn bias(self, x: f64) -> Self::Value;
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
    pub fn plain(format: Format, rounding: Rounding) -> Self {
        Self { format, accumulator: format, operands: None, rounding, flush_subnormals: false }
    }

    /// Whether a product sees some weights or inputs otherwise than they are.
    #[inline]
    pub fn changes_operands(&self) -> bool {
        self.operands.is_some() || self.flush_subnormals
    }

    #[inline]
    fn flushed(&self, format: &Format, x: f64) -> f64 {
        if self.flush_subnormals { format.flush(x) } else { x }
    }
}

impl Arithmetic for &Precision {
    type Value = f64;

    #[inline]
    fn operand(self, x: f64) -> f64 {
        let rounded = |to: &Format| self.flushed(to, to.round_by(x, self.rounding));
        self.flushed(&self.format, self.operands.as_ref().map_or(x, rounded))
    }

    #[inline]
    fn bias(self, x: f64) -> f64 {
        self.flushed(&self.format, x)
    }

    fn add(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.add_by(a, b, self.rounding))
    }

    fn mul(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.mul_by(a, b, self.rounding))
    }

    fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        self.flushed(&self.accumulator, self.accumulator.fma_by(a, b, c, self.rounding))
    }

    #[inline]
    fn narrow(self, x: f64) -> f64 {
        self.flushed(&self.format, self.format.round_by(x, self.rounding))
    }

    fn add_narrow(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.format, self.format.add_by(a, b, self.rounding))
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

    fn bias(self, x: f64) -> [f64; 2] {
        [self.0.bias(x); 2]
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
