//! Back ends: the softfloat's results, computed on many independent inputs at once.
//!
//! A [`Kernel`] is written once against [`Arithmetic`] and compiled for each instruction set.
//! Lanes hold separate inputs, never terms of one sum, so the width cannot change a result.

mod backend;
#[allow(unsafe_code)]
mod environment;
mod lanes;
mod narrow;
mod scalar;
mod vectors;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

pub use backend::Backend;
pub use environment::{reset_environment, with_default_environment, with_flushing};
pub use vectors::{ROW, VectorKernel, Vectors};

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

impl Precision {
    pub fn plain(format: Format) -> Self {
        Self { format, accumulator: format, flush_subnormals: false }
    }
}

/// Arithmetic at some [`Precision`] on a block of lanes.
pub trait Arithmetic: Copy {
    type Lanes: Copy;
    const WIDTH: usize;

    /// Fills the first `count` lanes with values of the format, and the rest with zero.
    fn load(self, value: impl Fn(usize) -> f64, count: usize) -> Self::Lanes;
    fn splat(self, value: f64) -> Self::Lanes;
    fn get(lanes: &Self::Lanes, lane: usize) -> f64;

    fn add(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    fn mul(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    fn fma(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes;
    /// Rounds to the format.
    fn narrow(self, x: Self::Lanes) -> Self::Lanes;
    /// Adds two values of the format in the format, not in the accumulator.
    fn add_narrow(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
}

/// Work to run on a back end. Mark `run` and all that it calls `#[inline(always)]`, so that they
/// are compiled with the back end's instructions.
pub trait Kernel {
    type Output;

    fn run<A: Arithmetic>(self, arithmetic: A) -> Self::Output;
}
