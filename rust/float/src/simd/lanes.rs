//! Arithmetic on blocks of independent values. The usual operations are inlined, so that they
//! get the instructions of a caller that runs under [`Backend::vectorise`].

use super::{Backend, F32Subset};
use crate::{Arithmetic, Format, Precision, Products, Rounding};

/// Starts on a cache line. A vector that straddles two is slow to load, and slower to store.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Arithmetic whose every value is a block of `WIDTH` numbers.
pub trait Lanes: Arithmetic {
    const WIDTH: usize;

    /// Fills the first `count` lanes with values of the format, and the rest with zero.
    fn load(self, value: impl Fn(usize) -> f64, count: usize) -> Self::Value;
    fn get(block: &Self::Value, lane: usize) -> f64;
}

impl Lanes for &Precision {
    const WIDTH: usize = 1;

    fn load(self, value: impl Fn(usize) -> f64, _count: usize) -> f64 {
        self.operand(value(0))
    }

    fn get(block: &f64, _lane: usize) -> f64 {
        *block
    }
}

type Block = [f32; 32];

/// Computes in `f32`, and then rounds each result again where the precision is narrower.
pub struct F32Lanes {
    format: F32Subset,
    precision: Precision,
}

impl F32Lanes {
    /// `None` where the softfloat is asked for, or lanes would not reproduce its bits.
    pub fn new(precision: Precision, backend: Backend) -> Option<Self> {
        let format = F32Subset::for_arithmetic(&precision)?;
        let is_nearest = precision.rounding == Rounding::NearestEven;
        (is_nearest && backend != Backend::Soft).then_some(Self { format, precision })
    }

    #[inline(always)]
    fn to_accumulator(&self, block: Block) -> Block {
        match self.precision.accumulator == Format::FLOAT32 {
            true => self.flushed(&Format::FLOAT32, block),
            false => self.narrow(block),
        }
    }

    #[inline(always)]
    fn flushed(&self, format: &Format, block: Block) -> Block {
        if self.precision.flush_subnormals {
            return each(block, |x| format.flush(x.into()) as f32);
        }
        block
    }
}

/// Unlike `map`, it is always inlined.
#[inline(always)]
fn each(block: Block, operation: impl Fn(f32) -> f32) -> Block {
    zip(block, block, |x, _| operation(x))
}

#[inline(always)]
fn zip(mut a: Block, b: Block, operation: impl Fn(f32, f32) -> f32) -> Block {
    for lane in 0..a.len() {
        a[lane] = operation(a[lane], b[lane]);
    }
    a
}

impl Arithmetic for &F32Lanes {
    type Value = Block;

    #[inline(always)]
    fn operand(self, x: f64) -> Block {
        [self.precision.operand(x) as f32; _]
    }

    #[inline(always)]
    fn bias(self, x: f64) -> Block {
        [self.precision.bias(x) as f32; _]
    }

    #[inline(always)]
    fn add(self, a: Block, b: Block) -> Block {
        self.to_accumulator(zip(a, b, |a, b| a + b))
    }

    #[inline(always)]
    fn mul(self, a: Block, b: Block) -> Block {
        self.to_accumulator(zip(a, b, |a, b| a * b))
    }

    /// By the softfloat: an `f32` FMA followed by narrowing would round twice.
    fn fma(self, a: Block, b: Block, c: Block) -> Block {
        std::array::from_fn(|i| self.precision.fma(a[i].into(), b[i].into(), c[i].into()) as f32)
    }

    fn step(self, sum: Block, products: impl Products<Block>) -> Block {
        let stepper = self.precision.stepper();
        let factors = |(a, b): (f64, Block)| {
            (stepper.factors([self.precision.operand(a)]), stepper.factors(b.map(f64::from)))
        };
        stepper
            .step_lanes(pulp::Scalar128b, sum.map(f64::from), products.map(factors))
            .map(|x| self.precision.accumulated(x) as f32)
    }

    #[inline(always)]
    fn narrow(self, block: Block) -> Block {
        let format = self.format;
        // Most operations of a constructed network are exact.
        let is_exact = block.iter().fold(true, |all, &x| all & format.surely_holds(x));
        let rounded = if is_exact { block } else { each(block, move |x| format.round(x)) };
        self.flushed(&self.precision.format, rounded)
    }

    #[inline(always)]
    fn add_narrow(self, a: Block, b: Block) -> Block {
        if self.precision.accumulator == self.precision.format {
            return self.add(a, b);
        }
        // Beside an `f32` accumulator, the format may be too fine to be rounded twice.
        zip(a, b, |a, b| self.precision.add_narrow(a.into(), b.into()) as f32)
    }
}

impl Lanes for &F32Lanes {
    const WIDTH: usize = size_of::<Block>() / size_of::<f32>();

    #[inline(always)]
    fn load(self, value: impl Fn(usize) -> f64, count: usize) -> Block {
        let mut block: Block = [0.0; _];
        for (index, lane) in block.iter_mut().enumerate().take(count) {
            *lane = value(index) as f32;
        }
        if self.precision.changes_operands() {
            block = each(block, |x| self.precision.operand(x.into()) as f32);
        }
        block
    }

    #[inline(always)]
    fn get(block: &Block, lane: usize) -> f64 {
        block[lane].into()
    }
}
