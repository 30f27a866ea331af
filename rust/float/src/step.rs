//! One step of a matrix engine. `docs/reference/engines.md` describes it.
//!
//! Products of `f32` values are exact in `f64`, and so is the sum of a step's terms once they are
//! cut. So the CPU's own operations serve, on one value or on many independent lanes.

use std::borrow::Borrow;

use exactnet_base::{Result, reject};
use pulp::{Scalar, Simd, bytemuck};

use crate::{Datapath, Engine, Format, Products, amd, exponent_of, power_of_two};

/// An engine, set up for a format of operands and an accumulator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stepper {
    pub engine: Engine,
    pub datapath: Datapath,
    pub operands: Format,
    /// The format of each product's second factor. Only a matrix product may have two formats.
    pub other_operands: Format,
    pub accumulator: Format,
    /// The binade that a term counts as if it is zero.
    pub zero_binade: f64,
    /// The last place that a term keeps, as a share of the step's greatest binade.
    pub kept: f64,
    /// The last place of a step's result, as a share of its own binade.
    pub last_place: f64,
    /// Whether a step's result is rounded to nearest, and not cut.
    pub rounds_to_nearest: bool,
}

/// Operands, each with the exponent that its exponent field stands for.
#[derive(Clone, Copy, Debug)]
pub struct Factors<const N: usize> {
    values: [f64; N],
    /// Narrow integers, so that a vector instruction compares many products at once.
    exponents: [i16; N],
}

/// The exponent of a zero, which puts any product with it below the range of `f64`. A product has
/// at most four factors, so no sum of exponents overflows.
const ZERO_EXPONENT: i16 = -5000;

/// The exponent of zero or of a normal power of two.
#[inline(always)]
fn exponent_of_binade(binade: f64) -> i16 {
    if binade == 0.0 { ZERO_EXPONENT } else { exponent_of(binade) as i16 }
}

/// The inverse, without branches.
#[inline(always)]
fn binade_of(exponent: i16) -> f64 {
    f64::from_bits(((exponent + 1023).clamp(0, 2047) as u64) << 52)
}

impl Factors<1> {
    pub(crate) fn new(value: f64, binade: f64) -> Self {
        Self { values: [value], exponents: [exponent_of_binade(binade)] }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        Self {
            values: [self.values[0] * other.values[0]],
            exponents: [self.exponents[0] + other.exponents[0]],
        }
    }
}

/// The products of a step. Each lane has a second factor of its own.
pub trait Block<const N: usize>:
    ExactSizeIterator<Item = (Factors<1>, Self::Lanes)> + Clone
{
    type Lanes: Borrow<Factors<N>>;
}

impl<const N: usize, L, I> Block<N> for I
where
    L: Borrow<Factors<N>>,
    I: ExactSizeIterator<Item = (Factors<1>, L)> + Clone,
{
    type Lanes = L;
}

#[inline(always)]
fn factors<const N: usize>(values: [f64; N], format: &Format) -> Factors<N> {
    let mut exponents = [0; N];
    for (exponent, x) in exponents.iter_mut().zip(values) {
        *exponent = exponent_of_binade(if x == 0.0 { 0.0 } else { binade(x, format) });
    }
    Factors { values, exponents }
}

/// The greatest power of two up to `|x|`, within the format's normal exponents.
#[inline(always)]
pub fn binade(x: f64, format: &Format) -> f64 {
    binades(Scalar, x, format)
}

#[inline(always)]
fn binades<S: Simd>(simd: S, x: S::f64s, format: &Format) -> S::f64s {
    let exponent = simd.splat_f64s(f64::INFINITY);
    let top = simd.and_f64s(simd.splat_f64s(format.greatest()), exponent);
    let normal = simd.max_f64s(simd.and_f64s(x, exponent), simd.splat_f64s(format.least_normal()));
    simd.min_f64s(normal, top)
}

/// The reciprocal of a power of two, by negating its exponent. A division takes far longer.
#[inline(always)]
fn reciprocal<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    let mirror = simd.splat_u64s(2 * 1f64.to_bits());
    simd.transmute_f64s_u64s(simd.sub_u64s(mirror, simd.transmute_u64s_f64s(x)))
}

/// Applies `round` to each lane. pulp has no rounding, and the compiler makes one instruction of
/// this.
#[inline(always)]
fn rounded<S: Simd>(mut x: S::f64s, round: impl Fn(f64) -> f64) -> S::f64s {
    for lane in bytemuck::cast_slice_mut::<_, f64>(std::slice::from_mut(&mut x)) {
        *lane = round(*lane);
    }
    x
}

#[inline(always)]
fn vectors<S: Simd, const N: usize>(lanes: &[f64; N]) -> &[S::f64s] {
    S::as_simd_f64s(lanes).0
}

#[inline(always)]
fn vectors_mut<S: Simd, const N: usize>(lanes: &mut [f64; N]) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(lanes).0
}

impl Stepper {
    pub fn new(engine: Engine, operands: Format, accumulator: Format) -> Result<Self> {
        let Some(datapath) = engine.datapath(&operands) else {
            reject!("the {engine} engine does not accept {operands} operands");
        };
        let (zero_exponent, result_bits) = match accumulator {
            Format::FLOAT32 => (-108, datapath.result_bits),
            _ if Engine::AMD.contains(&engine) => {
                reject!("the {engine} engine accumulates in float32, not in {accumulator}")
            }
            Format::FLOAT16 => (4, accumulator.fraction_bits()),
            _ => reject!("an engine accumulates in float32 or float16, not in {accumulator}"),
        };
        let [kept, last_place] =
            [datapath.kept_bits, result_bits].map(|bits| power_of_two(-(bits as i32)));
        // An engine that keeps fewer bits of FP8 products still gives a zero its 16-bit exponent.
        let widest = engine.datapath(&Format::FLOAT16).expect("every engine takes float16");
        let zero_binade = power_of_two(zero_exponent - widest.kept_bits as i32);
        let rounds_to_nearest = accumulator == Format::FLOAT16;
        Ok(Self {
            engine,
            datapath,
            operands,
            other_operands: operands,
            accumulator,
            zero_binade,
            kept,
            last_place,
            rounds_to_nearest,
        })
    }

    /// For factors of two formats. `None` unless the engine has an instruction that mixes them.
    pub fn of_pair(engine: Engine, [a, b]: [Format; 2], accumulator: Format) -> Option<Self> {
        let mixes = a.width().max(b.width()) <= 8 && engine.datapath(&a) == engine.datapath(&b);
        let stepper = Self::new(engine, a, accumulator).ok().filter(|_| mixes)?;
        Some(Self { other_operands: b, ..stepper })
    }

    /// Whether [`Self::step_lanes`] applies.
    pub fn has_lanes(&self) -> bool {
        !Engine::AMD.contains(&self.engine) && self.operands == self.other_operands
    }

    #[inline(always)]
    pub fn factors<const N: usize>(&self, values: [f64; N]) -> Factors<N> {
        factors(values, &self.operands)
    }

    #[inline(always)]
    pub(crate) fn factors_of_pair(&self, a: f64, b: f64) -> (Factors<1>, Factors<1>) {
        (self.factors([a]), factors([b], &self.other_operands))
    }

    /// Adds up to a block of products to `sum`. Those that are left out are zero.
    pub(crate) fn step(&self, sum: f64, products: impl Products<f64>) -> f64 {
        match self.engine {
            Engine::Mi100 => amd::exact_step(sum, products),
            Engine::Mi200 => amd::pairwise_step(&self.operands, sum, products),
            Engine::Mi300x => amd::late_step(self, sum, products),
            _ => self.step_factors(sum, products.map(|(a, b)| self.factors_of_pair(a, b))),
        }
    }

    pub(crate) fn step_factors(&self, sum: f64, block: impl Block<1>) -> f64 {
        self.step_lanes(Scalar, [sum], block)[0]
    }

    /// The same in each lane. The lanes must fill whole registers.
    #[inline(always)]
    pub fn step_lanes<S: Simd, const N: usize>(
        &self,
        simd: S,
        mut sums: [f64; N],
        block: impl Block<N>,
    ) -> [f64; N] {
        const { assert!(N.is_multiple_of(S::F64_LANES)) };
        let (mut grids, mut scales) = (self.tops(simd, sums, block.clone()), [0.0; N]);
        let (grids, scales) = (vectors_mut::<S, N>(&mut grids), vectors_mut::<S, N>(&mut scales));
        let totals = vectors_mut::<S, N>(&mut sums);
        for i in 0..totals.len() {
            grids[i] = simd.mul_f64s(grids[i], simd.splat_f64s(self.kept));
            scales[i] = reciprocal(simd, grids[i]);
            totals[i] = rounded::<S>(simd.mul_f64s(totals[i], scales[i]), f64::trunc);
        }
        for (a, b) in block {
            let (a, b) = (simd.splat_f64s(a.values[0]), vectors::<S, N>(&b.borrow().values));
            for i in 0..totals.len() {
                let term = simd.mul_f64s(simd.mul_f64s(a, b[i]), scales[i]);
                totals[i] = simd.add_f64s(totals[i], rounded::<S>(term, f64::trunc));
            }
        }
        // With the branch outside, the compiler keeps the lanes in registers.
        if self.rounds_to_nearest {
            for i in 0..totals.len() {
                totals[i] = self.result(simd, simd.mul_f64s(totals[i], grids[i]), true);
            }
        } else {
            for i in 0..totals.len() {
                totals[i] = self.result(simd, simd.mul_f64s(totals[i], grids[i]), false);
            }
        }
        sums
    }

    /// Ends that enclose the result, for a `sum` and inputs anywhere between their ends.
    ///
    /// Cutting is not monotone: a greater term can coarsen the grid, and so lower the result. But
    /// every grid divides the coarsest, so no cut takes a term past a multiple of that one.
    pub(crate) fn enclose(&self, sum: [f64; 2], products: impl Products<[f64; 2]>) -> [f64; 2] {
        if sum[0] == sum[1] && products.clone().all(|(_, b)| b[0] == b[1]) {
            return [self.step(sum[0], products.map(|(a, b)| (a, b[0]))); 2];
        }
        let block = products.clone().map(|(a, b)| (self.factors([a]), self.factors(b)));
        let [low, high] = self.tops(Scalar, sum, block);
        let grid = self.kept * low.max(high).max(self.zero_binade);
        let terms = products.map(|(a, b)| if a < 0.0 { [b[1], b[0]] } else { b }.map(|b| a * b));
        let add = |totals: [f64; 2], [low, high]: [f64; 2]| {
            [totals[0] + (low / grid).floor(), totals[1] + (high / grid).ceil()]
        };
        terms
            .chain([sum])
            .fold([0.0; 2], add)
            .map(|total| self.result(Scalar, total * grid, self.rounds_to_nearest))
    }

    /// Brings an exact total into the accumulator. It overflows to infinity even where it is cut.
    #[inline(always)]
    fn result<S: Simd>(&self, simd: S, total: S::f64s, rounds_to_nearest: bool) -> S::f64s {
        let last_place = simd.splat_f64s(self.last_place);
        let place = simd.mul_f64s(binades(simd, total, &self.accumulator), last_place);
        let places = simd.mul_f64s(total, reciprocal(simd, place));
        let whole = match rounds_to_nearest {
            true => rounded::<S>(places, f64::round_ties_even),
            false => rounded::<S>(places, f64::trunc),
        };
        let result = simd.add_f64s(simd.mul_f64s(whole, place), simd.splat_f64s(0.0));
        // pulp's own `abs` is not always inlined.
        let size = simd.and_f64s(result, simd.splat_f64s(f64::from_bits(u64::MAX >> 1)));
        let overflows = simd.less_than_f64s(simd.splat_f64s(self.accumulator.greatest()), size);
        simd.select_f64s(overflows, simd.mul_f64s(result, simd.splat_f64s(f64::INFINITY)), result)
    }

    /// The greatest binade among each lane's terms.
    #[inline(always)]
    fn tops<S: Simd, const N: usize, B: Block<N>>(
        &self,
        simd: S,
        sums: [f64; N],
        block: B,
    ) -> [f64; N] {
        let Stepper { ref accumulator, zero_binade, datapath, .. } = *self;
        let (mut tops, zero) = (sums, simd.splat_f64s(0.0));
        for top in vectors_mut::<S, N>(&mut tops) {
            let own = binades(simd, *top, accumulator);
            *top = simd.select_f64s(simd.equal_f64s(*top, zero), simd.splat_f64s(zero_binade), own);
        }
        let mut greatest = [ZERO_EXPONENT; N];
        for (a, b) in block.clone() {
            for (greatest, b) in greatest.iter_mut().zip(b.borrow().exponents) {
                // A check for overflow would keep the dev build from vectorising this.
                *greatest = a.exponents[0].wrapping_add(b).max(*greatest);
            }
        }
        let mut products = [0.0; N];
        for (binade, exponent) in products.iter_mut().zip(greatest) {
            *binade = binade_of(exponent);
        }
        for (top, &product) in
            vectors_mut::<S, N>(&mut tops).iter_mut().zip(vectors::<S, N>(&products))
        {
            *top = simd.max_f64s(*top, product);
        }
        // Otherwise the running sum always counts for at least as much as a zero product does.
        if zero_binade > accumulator.least_normal() {
            let is_short = block.len() < datapath.block_size as usize;
            tops = std::array::from_fn(|lane| {
                let is_zero =
                    |(a, b): B::Item| binade_of(a.exponents[0] + b.borrow().exponents[lane]) == 0.0;
                let counts = tops[lane] < zero_binade && (is_short || block.clone().any(is_zero));
                if counts { zero_binade } else { tops[lane] }
            });
        }
        tops
    }
}
