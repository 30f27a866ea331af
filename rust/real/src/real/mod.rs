//! Real numbers as intervals that are certain to hold them.
//!
//! The functions are written once, in [`formulas`], and run on pairs of `f64` or on ends of any
//! length. Both round outwards at every step, and neither calls a maths library.

mod ball;
mod constants;
pub mod formulas;
pub mod series;
pub mod tables;
mod wide;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub use ball::{BALL_PRECISION, Ball};
pub use constants::{Constant, PRECISIONS};
use exactnet_float::Format;
pub use wide::Wide;

/// An interval. Each operation returns one that holds every possible result.
/// A divisor must be positive.
pub trait Enclosure:
    Clone
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The finite number `x`, at the precision of `self`.
    fn number(&self, x: f64) -> Self;
    fn constant(&self, constant: Constant) -> Self;
    fn precision(&self) -> u64;
    fn hull(self, other: Self) -> Self;
    /// An exponent `e` with every member below `2^e` in magnitude.
    fn size(&self) -> i64;
    /// Whether adding `self` to `sum` would gain no precision. Only speed depends on it.
    fn is_negligible_beside(&self, sum: &Self) -> bool;
    /// `k mod 4` and `r`, with `x = k·π/2 + r` and `|r| ≤ 1`.
    fn quarter_turns(&self, x: f64) -> (u8, Self);
    fn round_ends(&self, format: &Format) -> (f64, f64);

    fn plus(self, x: f64) -> Self {
        self.number(x) + self
    }

    fn times(self, x: f64) -> Self {
        self.number(x) * self
    }

    fn over(self, x: f64) -> Self {
        let divisor = self.number(x);
        self / divisor
    }

    fn squared(self) -> Self {
        self.clone() * self
    }

    fn inverse(self) -> Self {
        self.number(1.0) / self
    }
}
