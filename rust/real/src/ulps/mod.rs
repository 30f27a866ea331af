//! Real values, from which errors in ulps are measured.

mod formula;

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Format, Overflow, power_of_two};

use crate::interval::Enclosure;
use crate::{Function, RealFunction};

/// How close a slowly computed value must be, in last places.
const ACCURACY: f64 = power_of_two(-18);

/// A real number, to within `2⁻¹⁷` last places of some format.
#[derive(Clone, Copy)]
pub struct RealValue {
    pub near: f64,
    /// What it exceeds `near` by, in last places of `near` as an `f64`, so that it cannot underflow.
    rest: f64,
}

/// Many [`RealValue`]s, laid out for SIMD.
pub struct RealValues {
    near: Vec<f64>,
    rest: Vec<f64>,
}

impl RealValues {
    pub(crate) fn of(near: Vec<f64>) -> Self {
        Self { rest: vec![0.0; near.len()], near }
    }

    pub fn at(&self, index: usize) -> RealValue {
        RealValue { near: self.near[index], rest: self.rest[index] }
    }

    #[inline(always)]
    pub fn starting_at(&self, index: usize) -> impl Iterator<Item = RealValue> {
        self.near[index..]
            .iter()
            .zip(&self.rest[index..])
            .map(|(&near, &rest)| RealValue { near, rest })
    }

    /// Computes again, `slowly`, each value that is NaN although its input is not.
    pub(crate) fn fill_gaps(mut self, inputs: &[f64], slowly: impl Fn(usize) -> RealValue) -> Self {
        if self.near.iter().map(|near| u64::from(near.is_nan())).sum::<u64>() > 0 {
            for (index, (near, rest)) in self.near.iter_mut().zip(&mut self.rest).enumerate() {
                if near.is_nan() && !inputs[index].is_nan() {
                    RealValue { near: *near, rest: *rest } = slowly(index);
                }
            }
        }
        self
    }
}

/// The greatest power of two up to this magnitude, within the format's normal range.
#[inline(always)]
pub fn binade(size: f64, format: &Format) -> f64 {
    let size = if size > format.least_normal() { size } else { format.least_normal() };
    let size = if size < format.greatest() { size } else { format.greatest() };
    f64::from_bits(size.to_bits() & (!0 << 52))
}

/// A last place of the format at this magnitude.
#[inline(always)]
pub fn last_place(size: f64, format: &Format) -> f64 {
    binade(size, format) * power_of_two(-(format.fraction_bits() as i32))
}

impl RealValue {
    #[inline(always)]
    pub(crate) fn of(near: f64) -> Self {
        Self { near, rest: 0.0 }
    }

    /// The distance from this number to `y`, in last places of this number. Where the format
    /// saturates, the number is first clamped to it, so that saturating is not an error.
    #[inline(always)]
    pub fn ulps_to(self, y: f64, format: &Format) -> f64 {
        let (greatest, size) = (format.greatest(), self.near.abs());
        let saturates = format.overflow() == Overflow::Saturate && size > greatest;
        let Self { near, rest } =
            if saturates { Self::of(greatest.copysign(self.near)) } else { self };
        // Just below a power of two, the last place is the finer one.
        let falls_short = (rest != 0.0) & ((rest < 0.0) != (near < 0.0));
        let inner = f64::from_bits(size.to_bits().saturating_sub(falls_short.into()));
        let rest = if rest == 0.0 {
            0.0
        } else {
            rest * (binade(size, &Format::FLOAT64) / binade(inner, format))
        };
        let finer = power_of_two(format.fraction_bits() as i32 - 52);
        ((y - near) / last_place(inner, format) - rest * finer).abs()
    }
}

impl RealFunction {
    /// The correctly rounded result and the real value at each finite input. `measured` has the
    /// results whose errors are wanted.
    pub fn results_and_reals(
        &self,
        inputs: &[f64],
        format: &Format,
        measured: &[Vec<f64>],
        progress: &Progress,
    ) -> Result<(Vec<f64>, RealValues)> {
        match self {
            Self::Formula(formula) => {
                let (expected, enclosures) = formula.round_each(inputs, format, false, progress)?;
                let is_missed = |i: usize| measured.iter().any(|got| got[i] != expected[i]);
                let reals = formula.real_values(inputs, &enclosures, &expected, format, is_missed);
                Ok((expected, reals))
            }
            Self::BuiltIn(function) => Ok(function.results_and_reals(inputs, format)),
        }
    }
}

impl Function {
    /// The correctly rounded result and the real value at each finite input, from one estimate.
    fn results_and_reals(self, inputs: &[f64], format: &Format) -> (Vec<f64>, RealValues) {
        let mut reals = RealValues::of(self.estimates(inputs, format));
        let results = self.round_estimates(inputs, reals.near.clone(), format);
        let short = self.falls_short_outside();
        Backend::current().vectorise(
            #[inline(always)]
            || {
                let own = *format;
                for ((near, rest), &x) in reals.near.iter_mut().zip(&mut reals.rest).zip(inputs) {
                    // The estimate of cosh stops growing where it has long since overflowed.
                    let estimate = RealValue::of(if near.abs() < 1e80 { *near } else { f64::NAN });
                    RealValue { near: *near, rest: *rest } = estimate.on_its_side(x, short, &own);
                }
            },
        );
        let slowly =
            |i: usize| self.real_value(inputs[i], format).on_its_side(inputs[i], short, format);
        (results, reals.fill_gaps(inputs, slowly))
    }

    fn real_value(self, x: f64, format: &Format) -> RealValue {
        // Beyond its cutoff a function is within far less than a last place of its result.
        let x = if self == Self::Selu { x.max(-self.cutoff()) } else { x };
        let is_open = x.abs() < self.cutoff()
            || matches!(self, Self::Selu | Self::Sin | Self::Cos | Self::OnePlusSquare);
        let near = self.round(x, &Format::FLOAT64);
        if format.fraction_bits() <= 35 || x == 0.0 || !is_open || !near.is_finite() {
            return RealValue::of(near);
        }
        let place = last_place(near.abs(), &Format::FLOAT64);
        match self.formula().ball(x).map(|ball| ball.plus(-near).round_ends(&Format::FLOAT64)) {
            Some((low, high)) if high - low <= ACCURACY * place => {
                let has_side = low > 0.0 || high < 0.0;
                RealValue { near, rest: if has_side { low.midpoint(high) / place } else { 0.0 } }
            }
            _ => self.formula().real_value(x, format).expect("a built-in is defined everywhere"),
        }
    }

    /// Where the function comes very close to a power of two, it is the lesser in magnitude, except
    /// at inputs from the first of these up to the second.
    fn falls_short_outside(self) -> [f64; 2] {
        match self {
            Self::Tanh | Self::Sin | Self::Cos | Self::Gaussian => [0.0, 0.0],
            Self::Elu => [0.0, f64::INFINITY],
            Self::Sigmoid | Self::Gelu | Self::GeluTanh | Self::Swish | Self::Mish => [0.0, 1.0],
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        }
    }
}

impl RealValue {
    /// Near zero and far from it, a function may come closer to a power of two than an estimate
    /// shows. The side decides the size of a last place, and follows from the function's shape.
    #[inline(always)]
    fn on_its_side(self, x: f64, [from, to]: [f64; 2], format: &Format) -> Self {
        let closeness = power_of_two(-(format.fraction_bits() as i32) - 18);
        let power = f64::from_bits((self.near * (1.0 + 2.0 * closeness)).to_bits() & (!0 << 52));
        let distance = (self.near - power) / power.abs() + self.rest * f64::EPSILON;
        let is_close = (power.abs() > format.least_normal()) & (distance.abs() <= closeness);
        let is_extreme = (x != 0.0) & ((x.abs() < 0.01) | (x.abs() >= 4.0));
        let rest = if (x < from) | (x >= to) { -f64::EPSILON.copysign(power) } else { 0.0 };
        if is_close & is_extreme { Self { near: power, rest } } else { self }
    }
}
