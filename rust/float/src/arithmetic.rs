//! The operations of a neuron, and the softfloat's version of them, which defines the results.

use crate::{Format, Rounding, Stepper};

/// Where and how results are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The format of weights, inputs and narrowed results.
    pub format: Format,
    /// The format of products and sums.
    pub accumulator: Format,
    /// A narrower format to which weights and inputs are rounded before they are multiplied.
    pub operands: Option<Format>,
    pub operand_rounding: Rounding,
    /// The mode of every other rounding outside an engine.
    pub rounding: Rounding,
    /// Whether subnormal operands and results become zero.
    pub flush_subnormals: bool,
    pub engine: Option<Stepper>,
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
    /// One step of the engine. Each product is a weight, as `operand` takes it, and an input.
    fn step(self, sum: Self::Value, products: impl Products<Self::Value>) -> Self::Value;
    /// Rounds to the format.
    fn narrow(self, x: Self::Value) -> Self::Value;
    /// Adds two values of the format in the format, not in the accumulator.
    fn add_narrow(self, a: Self::Value, b: Self::Value) -> Self::Value;
}

pub trait Products<V>: ExactSizeIterator<Item = (f64, V)> + Clone {}

impl<V, I: ExactSizeIterator<Item = (f64, V)> + Clone> Products<V> for I {}

impl Precision {
    /// Every operation rounds to the format, and nothing is flushed.
    pub fn plain(format: Format, rounding: Rounding) -> Self {
        Self {
            format,
            accumulator: format,
            operands: None,
            operand_rounding: rounding,
            rounding,
            flush_subnormals: false,
            engine: None,
        }
    }

    /// Whether a product sees some weights or inputs otherwise than they are.
    #[inline]
    pub fn changes_operands(&self) -> bool {
        self.operands.is_some() || self.flush_subnormals
    }

    /// The engine. It panics if there is none, but then no program has a step that would ask.
    #[inline]
    pub fn stepper(&self) -> &Stepper {
        self.engine.as_ref().expect("a step needs an engine")
    }

    /// A result of the accumulator, as the next operation sees it.
    #[inline]
    pub fn accumulated(&self, x: f64) -> f64 {
        self.flushed(&self.accumulator, x)
    }

    /// Zero for a subnormal of this format, if subnormals are flushed.
    #[inline]
    fn flushed(&self, format: &Format, x: f64) -> f64 {
        if self.flush_subnormals { format.flush(x) } else { x }
    }
}

impl Arithmetic for &Precision {
    type Value = f64;

    #[inline]
    fn operand(self, x: f64) -> f64 {
        let rounded = |to: &Format| self.flushed(to, to.round_by(x, self.operand_rounding));
        self.flushed(&self.format, self.operands.as_ref().map_or(x, rounded))
    }

    #[inline]
    fn bias(self, x: f64) -> f64 {
        self.flushed(&self.format, x)
    }

    fn add(self, a: f64, b: f64) -> f64 {
        self.accumulated(self.accumulator.add_by(a, b, self.rounding))
    }

    fn mul(self, a: f64, b: f64) -> f64 {
        self.accumulated(self.accumulator.mul_by(a, b, self.rounding))
    }

    fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        self.accumulated(self.accumulator.fma_by(a, b, c, self.rounding))
    }

    fn step(self, sum: f64, products: impl Products<f64>) -> f64 {
        self.accumulated(self.stepper().step(sum, products.map(|(a, b)| (self.operand(a), b))))
    }

    #[inline(always)]
    fn narrow(self, x: f64) -> f64 {
        self.flushed(&self.format, self.format.round_by(x, self.rounding))
    }

    fn add_narrow(self, a: f64, b: f64) -> f64 {
        self.flushed(&self.format, self.format.add_by(a, b, self.rounding))
    }
}

/// The softfloat on both ends of an interval. Every operation but an engine's step is monotone,
/// so the ends of the operands determine the ends of the result, unless NaN arises. A first factor
/// must be a single value.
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

    fn step(self, sum: [f64; 2], products: impl Products<[f64; 2]>) -> [f64; 2] {
        let products = products.map(|(a, b)| (self.0.operand(a), b));
        self.0.stepper().enclose(sum, products).map(|end| self.0.accumulated(end))
    }

    fn narrow(self, x: [f64; 2]) -> [f64; 2] {
        x.map(|x| self.0.narrow(x))
    }

    fn add_narrow(self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|end| self.0.add_narrow(a[end], b[end]))
    }
}
