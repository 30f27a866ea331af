//! Sums and matrix products, in any order.

use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, power_of_two};
use exactnet_matmul::Product;
use exactnet_prove::{FLOAT32_UNIT, with_sign_of};
use exactnet_sum::{DotProductRoundings, Execution, Freedom, Scope, Totals};
use ndarray::{Array2, ArrayView2, ArrayView3, Axis, s};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::traced::LEAST_NORMAL;
use crate::{Traced, TracedArray};

/// The rows of a product that a thread takes at a time.
const ROWS: usize = 64;
/// A term may be rounded, and a scale or a divisor may be applied to it in place of to the sum.
const TERM_ERROR: f64 = 6.0 * FLOAT32_UNIT;

/// Sums whose sizes agree in this many leading bits share one bound on their error.
const SIZE_BITS: u32 = 5;

/// Totals over the terms of one sum.
#[derive(Clone, Copy, Default)]
struct Terms {
    real: f64,
    /// Of the real terms' sizes, and of the greatest sizes that their bounds allow.
    size: f64,
    reach: f64,
    square: f64,
    variance: f64,
    ordinary: f32,
}

/// How a kernel may add.
#[derive(Clone)]
struct Adder {
    roundings: DotProductRoundings,
    count: f64,
    has_engines: bool,
    /// As in [`Totals`].
    nominal: f64,
    /// By the leading bits of two sizes.
    errors: FxHashMap<(u32, u32), f64>,
}

impl Adder {
    /// Engines may take the `operands` if those have 16 bits. None passes `largest`.
    fn new(count: usize, operands: &Format, largest: f64) -> Result<Self> {
        let scope = Scope::with_accumulator(Format::FLOAT32).with(Freedom::Flushing);
        let has_engines = *operands != Format::FLOAT32;
        let scope = if has_engines { scope.with(Freedom::Engines) } else { scope };
        let roundings = scope.dot_product_roundings(operands, &Format::FLOAT32)?;
        let nominal = roundings.nominal_of_subnormals(largest);
        Ok(Self {
            roundings,
            count: count as f64,
            has_engines,
            nominal,
            errors: FxHashMap::default(),
        })
    }

    /// How far any order can be from the exact sum, which is at most `total` in size, of terms whose
    /// sizes add up to at most `magnitude`. Infinite if it may overflow.
    #[inline]
    fn error(&mut self, total: f64, magnitude: f64) -> f64 {
        const DROPPED: u32 = 52 - SIZE_BITS;
        let leading = |size: f64| (size.to_bits() >> DROPPED) as u32;
        let least_with = |bits: u32| f64::from_bits(u64::from(bits) << DROPPED);
        // The error depends on the two together, so a small total needs few bits.
        let (of_magnitude, of_both) = (leading(magnitude), leading((magnitude + total).next_up()));
        *self.errors.entry((of_magnitude, of_both)).or_insert_with(|| {
            let magnitude = least_with(of_magnitude + 1);
            let total = least_with(of_both + 1) - least_with(of_magnitude);
            let totals = Totals {
                sum: Bound::within(total),
                magnitude,
                count: self.count,
                nominal: self.nominal,
            };
            let end = self
                .roundings
                .bound_totals(totals, 0.0, 0.0)
                .map_or(f64::INFINITY, Bound::magnitude);
            // The end was rounded, perhaps inward.
            end * (1.0 + 2.0 * FLOAT32_UNIT) - total + LEAST_NORMAL
        })
    }

    #[inline]
    fn sum(&mut self, Terms { real, size, reach, square, variance, ordinary }: Terms) -> Traced {
        let Self { count, nominal, .. } = *self;
        // The totals come from sums in `f64`.
        let inexact = (4.0 * (count + 4.0) * power_of_two(-53) + TERM_ERROR) * reach;
        let spread = (reach - size).max(0.0) + inexact;
        let bound = match reach {
            0.0 => Bound::ZERO,
            _ if reach.is_finite() => {
                let radius = spread + self.error(real.abs() + spread, reach + inexact);
                if radius.is_finite() {
                    Bound::between(real - radius, real + radius)
                } else {
                    Bound::ANYTHING
                }
            }
            _ => Bound::ANYTHING,
        };
        // A running sum grows as the norm where signs are mixed, and as the total where they are not.
        let (norm, total) = (square.sqrt(), real.abs());
        let mut units = (count / 9.0) * (norm + total).powi(2) + square;
        // An engine cuts toward zero, and equal terms all round one way. Such errors add up in full.
        let are_equal =
            count * square <= total * total * (1.0 + (count * FLOAT32_UNIT).powi(2) + 1e-12);
        if self.has_engines || are_equal {
            units += (count * (norm / 16.0 + total / 4.0 + nominal)).powi(2);
        }
        let variance =
            variance * if are_equal { count } else { 1.0 } + units * FLOAT32_UNIT.powi(2);
        let sum = Traced::new(bound, real, ordinary, variance);
        sum.with_error(count * LEAST_NORMAL).rounded()
    }
}

impl TracedArray {
    /// The sum of each row along the last axis.
    pub fn sums(&self) -> Result<Self> {
        let adder = Adder::new(self.shape().last().copied().unwrap_or(1), &Format::FLOAT32, 0.0)?;
        self.reduced_with(adder, |adder, row| {
            let (mut terms, mut all) = (Terms::default(), Bound::EMPTY);
            for x in row {
                terms.real += x.real;
                terms.size += x.real.abs();
                terms.reach += reach(x);
                terms.square += x.real * x.real;
                terms.variance += x.variance;
                terms.ordinary += x.ordinary;
                all = all.hull(x.bound);
            }
            let sum = adder.sum(terms);
            let has_one_sign = all.least >= 0.0 || all.greatest <= 0.0;
            let nan_possible = all.nan_possible || sum.bound.nan_possible && !has_one_sign;
            Traced { bound: with_sign_of(all, Bound { nan_possible, ..sum.bound }), ..sum }
        })
    }

    /// For each row along the last axis, the sum of the values that are within a relative `gap` of
    /// the one before them. Such values tend to round the same way.
    pub fn repeats(&self, gap: f64) -> Result<Self> {
        self.reduced(|row| {
            let pairs = row.windows(2).map(|pair| (pair[0].real, pair[1].real));
            Traced::exact(pairs.filter(|(a, b)| (a - b).abs() <= gap * b).map(|it| it.1).sum())
        })
    }

    /// Matrix products of two arrays, shaped (matrices, rows, terms) and (matrices, terms, columns).
    /// If `operands` is a 16-bit format, a kernel may run them on an engine for that format.
    pub fn products(&self, other: &Self, operands: &Format, progress: &Progress) -> Result<Self> {
        let (&[count, m, k], &[others, rows, n]) = (self.shape(), other.shape()) else {
            reject!("a product takes two stacks of matrices");
        };
        if (count, k) != (others, rows) || count * m * k * n == 0 {
            reject!("the shapes of the operands do not make a product");
        }
        let [a, b] = [(self, (count, m, k)), (other, (count, k, n))].map(|(it, shape)| {
            ArrayView3::from_shape(shape, it.values()).expect("it has that shape")
        });
        let sizes = self.values().par_iter().chain(other.values()).map(reach);
        let largest = sizes.filter(|it| it.is_finite()).reduce(|| 0.0, f64::max);
        let adder = Adder::new(k, operands, largest)?;
        let mut results =
            rayon::iter::repeat_n(Traced::exact(0.0), count * m * n).collect::<Vec<_>>();
        results.par_chunks_mut(m * n).enumerate().try_for_each(|(matrix, results)| {
            let [a, b] = [&a, &b].map(|it| it.index_axis(Axis(0), matrix));
            let (ordinary, b) =
                rayon::join(|| running_products(a, b, progress), || Factors::new(b));
            let ordinary = ordinary?;
            let blocks = results.par_chunks_mut(ROWS * n).zip(ordinary.par_chunks(ROWS * n));
            blocks.enumerate().try_for_each(|(block, (results, ordinary))| {
                let a = Factors::new(a.slice(s![block * ROWS..m.min((block + 1) * ROWS), ..]));
                let mut adder = adder.clone();
                a.multiply(&b, ordinary, |index, terms| results[index] = adder.sum(terms));
                progress.check()
            })
        })?;
        Self::new(&[count, m, n], results)
    }
}

/// At or above the size of the real value, plus its distance from any member of the bound.
#[inline]
fn reach(x: &Traced) -> f64 {
    if x.bound.is_finite() { x.real.abs() + x.radius() } else { f64::INFINITY }
}

fn running_products(
    a: ArrayView2<Traced>,
    b: ArrayView2<Traced>,
    progress: &Progress,
) -> Result<Vec<f64>> {
    let operands =
        [a.view(), b.view()].map(|it| it.map(|x| x.ordinary.into()).insert_axis(Axis(0)));
    let product = Product::new(operands, None, Format::FLOAT32, Format::FLOAT32)?;
    product.evaluate(&Execution::default(), Backend::current(), progress)
}

/// One operand of a product, as the matrices whose products are the [`Terms`].
struct Factors {
    real: Array2<f64>,
    size: Array2<f64>,
    square: Array2<f64>,
    /// The reach and the variance, unless every value is exact.
    inexact: Option<[Array2<f64>; 2]>,
}

impl Factors {
    fn new(x: ArrayView2<Traced>) -> Self {
        let real = x.map(|x| x.real);
        let is_exact = x.iter().all(|x| x.bound.point() == Some(x.real));
        let inexact = (!is_exact).then(|| [x.map(reach), x.map(|x| x.variance)]);
        Self { size: real.abs(), square: real.pow2(), real, inexact }
    }

    fn reach(&self) -> &Array2<f64> {
        self.inexact.as_ref().map_or(&self.size, |[reach, _]| reach)
    }

    /// Hands over each element's terms, with its place in row-major order.
    fn multiply(&self, b: &Self, ordinary: &[f64], mut each: impl FnMut(usize, Terms)) {
        let a = self;
        let [real, size, square] =
            [a.real.dot(&b.real), a.size.dot(&b.size), a.square.dot(&b.square)];
        let of_a = a.inexact.as_ref().map(|[_, variance]| variance.dot(&b.square));
        let of_b = b.inexact.as_ref().map(|[_, variance]| a.square.dot(variance));
        let reach = (of_a.is_some() || of_b.is_some()).then(|| a.reach().dot(b.reach()));
        let reach = reach.as_ref().unwrap_or(&size);
        for (index, (at, &real)) in real.indexed_iter().enumerate() {
            let variance = [&of_a, &of_b].into_iter().flatten().map(|it| it[at]).sum();
            let (size, reach, square) = (size[at], reach[at], square[at]);
            each(
                index,
                Terms { real, size, reach, square, variance, ordinary: ordinary[index] as f32 },
            );
        }
    }
}
