//! Whole registers of `f32`, for the loops that the compiler does not vectorise well by itself.

/// A value of the type proves that the CPU has the instructions.
pub trait Vectors: Copy {
    type Vector: Copy;
    const WIDTH: usize;

    fn splat(self, x: f32) -> Self::Vector;
    /// From the first `WIDTH` values.
    fn load(self, values: &[f32]) -> Self::Vector;
    fn store(self, vector: Self::Vector, values: &mut [f32]);
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Fused where that is quick, so `a · b` must be exact.
    fn exact_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// The greatest power of two up to `|x|`, or `least` if that is greater.
    fn binade(self, x: Self::Vector, least: Self::Vector) -> Self::Vector;
}

/// Work on `ROWS` rows of [`ROW`] lanes at a time, each in `ACROSS` vectors. They fill about half
/// of the registers. Mark `run` and all that it calls `#[inline(always)]`.
pub trait VectorKernel {
    type Output;

    fn run<V: Vectors, const ACROSS: usize, const ROWS: usize>(self, vectors: V) -> Self::Output;
}

pub const ROW: usize = 32;

impl Vectors for super::lanes::Baseline {
    type Vector = [f32; 4];
    const WIDTH: usize = 4;

    #[inline(always)]
    fn splat(self, x: f32) -> [f32; 4] {
        [x; 4]
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> [f32; 4] {
        std::array::from_fn(|lane| values[lane])
    }

    #[inline(always)]
    fn store(self, vector: [f32; 4], values: &mut [f32]) {
        values[..4].copy_from_slice(&vector);
    }

    #[inline(always)]
    fn add(self, a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn mul(self, a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
        std::array::from_fn(|lane| a[lane] * b[lane])
    }

    #[inline(always)]
    fn exact_mul_add(self, a: [f32; 4], b: [f32; 4], c: [f32; 4]) -> [f32; 4] {
        self.add(self.mul(a, b), c)
    }

    #[inline(always)]
    fn binade(self, x: [f32; 4], least: [f32; 4]) -> [f32; 4] {
        std::array::from_fn(|lane| {
            let power = f32::from_bits(x[lane].to_bits() & f32::INFINITY.to_bits());
            if power > least[lane] { power } else { least[lane] }
        })
    }
}
