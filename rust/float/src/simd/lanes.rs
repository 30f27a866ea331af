//! Blocks of `f32` lanes, narrowed after every operation. The compiler vectorises the loops.

use super::narrow::{AddAndSubtract, DropBits, Keep, Narrow};
use super::{Arithmetic, Kernel, Precision};
use crate::Format;

/// An instruction set: compiles a kernel for `f32` lanes with the given roundings.
pub trait InstructionSet: Copy {
    fn float16(self) -> impl Narrow;
    fn enter<K: Kernel, S: Narrow, F: Narrow>(
        self,
        kernel: K,
        roundings: Roundings<S, F>,
    ) -> K::Output;
}

/// `sum` rounds to the accumulator and `result` to the format.
#[derive(Clone, Copy)]
pub struct Roundings<S, F> {
    sum: S,
    result: F,
    accumulator: Format,
}

/// Runs the kernel on lanes where they can give the softfloat's bits, and else on the softfloat.
pub fn dispatch<K: Kernel>(
    set: impl InstructionSet,
    precision: &Precision,
    kernel: K,
) -> K::Output {
    let format = &precision.format;
    if *format == Format::FLOAT32 {
        with_format(set, Keep, precision, kernel)
    } else if *format == Format::FLOAT16 {
        with_format(set, set.float16(), precision, kernel)
    } else if let Some(result) = DropBits::new(format) {
        with_format(set, result, precision, kernel)
    } else if let Some(result) = AddAndSubtract::new(format) {
        with_format(set, result, precision, kernel)
    } else {
        kernel.run(precision)
    }
}

fn with_format<K: Kernel>(
    set: impl InstructionSet,
    result: impl Narrow,
    precision: &Precision,
    kernel: K,
) -> K::Output {
    let accumulator = precision.accumulator;
    if precision.flush_subnormals {
        kernel.run(precision)
    } else if accumulator == precision.format {
        set.enter(kernel, Roundings { sum: result, result, accumulator })
    } else if accumulator == Format::FLOAT32 {
        set.enter(kernel, Roundings { sum: Keep, result, accumulator })
    } else {
        kernel.run(precision)
    }
}

#[derive(Clone, Copy)]
pub struct Block<'a, S, F, const N: usize>(pub &'a Roundings<S, F>);

#[inline(always)]
fn zip<const N: usize>(
    mut a: [f32; N],
    b: [f32; N],
    operation: impl Fn(f32, f32) -> f32,
) -> [f32; N] {
    for lane in 0..N {
        a[lane] = operation(a[lane], b[lane]);
    }
    a
}

impl<S: Narrow, F: Narrow, const N: usize> Arithmetic for Block<'_, S, F, N> {
    type Lanes = [f32; N];
    const WIDTH: usize = N;

    #[inline(always)]
    fn load(self, value: impl Fn(usize) -> f64, count: usize) -> [f32; N] {
        let mut lanes = [0.0; N];
        for (index, lane) in lanes.iter_mut().enumerate().take(count) {
            // One NaN for all, since a payload could round to a number.
            let value = value(index);
            *lane = if value.is_nan() { f32::NAN } else { value as f32 };
        }
        lanes
    }

    #[inline(always)]
    fn splat(self, value: f64) -> [f32; N] {
        [value as f32; N]
    }

    #[inline(always)]
    fn get(lanes: &[f32; N], lane: usize) -> f64 {
        lanes[lane].into()
    }

    #[inline(always)]
    fn add(self, a: [f32; N], b: [f32; N]) -> [f32; N] {
        self.0.sum.narrow(zip(a, b, |a, b| a + b))
    }

    #[inline(always)]
    fn mul(self, a: [f32; N], b: [f32; N]) -> [f32; N] {
        self.0.sum.narrow(zip(a, b, |a, b| a * b))
    }

    /// By the softfloat: an `f32` FMA followed by narrowing would round twice.
    #[inline(never)]
    fn fma(self, a: [f32; N], b: [f32; N], c: [f32; N]) -> [f32; N] {
        std::array::from_fn(|i| {
            self.0.accumulator.fma(a[i].into(), b[i].into(), c[i].into()) as f32
        })
    }

    #[inline(always)]
    fn narrow(self, x: [f32; N]) -> [f32; N] {
        self.0.result.narrow(x)
    }

    #[inline(always)]
    fn add_narrow(self, a: [f32; N], b: [f32; N]) -> [f32; N] {
        self.narrow(zip(a, b, |a, b| a + b))
    }
}

/// Whatever the compilation target always has.
#[derive(Clone, Copy)]
pub struct Baseline;

impl InstructionSet for Baseline {
    fn float16(self) -> impl Narrow {
        super::narrow::Half
    }

    fn enter<K: Kernel, S: Narrow, F: Narrow>(
        self,
        kernel: K,
        roundings: Roundings<S, F>,
    ) -> K::Output {
        kernel.run(Block::<_, _, 16>(&roundings))
    }
}
