//! The softfloat as a back end of one lane.

use super::{Arithmetic, Precision};
use crate::Format;

impl Precision {
    #[inline]
    fn flushed(&self, format: &Format, x: f64) -> f64 {
        if self.flush_subnormals { format.flush(x) } else { x }
    }
}

impl Arithmetic for &Precision {
    type Lanes = f64;
    const WIDTH: usize = 1;

    fn load(self, value: impl Fn(usize) -> f64, _count: usize) -> f64 {
        self.splat(value(0))
    }

    fn splat(self, value: f64) -> f64 {
        self.flushed(&self.format, value)
    }

    fn get(lanes: &f64, _lane: usize) -> f64 {
        *lanes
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
