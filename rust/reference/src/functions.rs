//! Real functions, as libraries compute them.

use exactnet_activation::{Activation, RealFunction};
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format};
use exactnet_matmul::MAX_EXCESS;
use exactnet_prove::{EXP_ERROR, Envelope, FLOAT32_UNIT, KERNEL_UNDERFLOW};
use rayon::prelude::*;

use crate::traced::widened;
use crate::{Traced, TracedArray};

/// The values that are estimated at a time.
const BATCH: usize = 1024;
/// The share of its envelope that an ordinary kernel's error counts as.
const USUAL_SHARE: f64 = 1.0 / 3.0;

impl Traced {
    /// `exp(self − shift)`. A kernel may take `exp2` of a product, and may multiply the two apart,
    /// so the argument errs in proportion to both.
    #[inline]
    pub fn exponential(self, shift: Self) -> Self {
        let [x, apart] = [self.bound, -shift.bound].map(|it| widened(it, 4.0 * FLOAT32_UNIT));
        let argument = x.plus(apart);
        let mut bound = argument;
        if argument.has_numbers() {
            let powers =
                Bound { least: argument.least.exp(), greatest: argument.greatest.exp(), ..bound };
            bound = widened(powers, EXP_ERROR);
            if bound.least < KERNEL_UNDERFLOW && argument.greatest > f64::NEG_INFINITY {
                bound = bound.hull(Bound::between(0.0, KERNEL_UNDERFLOW));
            }
        }
        // In a softmax, a value that overflows is taken off itself.
        bound.nan_possible |= self.bound.greatest == f64::INFINITY && shift.real != 0.0;
        let (distance, units) = (self.real - shift.real, 4.0 + self.real.abs() + shift.real.abs());
        let error = (self.variance + shift.variance + (units * FLOAT32_UNIT).powi(2)).sqrt();
        let real = distance.exp();
        // A large error is magnified upwards, so it is taken where several times as much leads.
        let error = match error < 0.01 {
            true => error * real,
            false => ((distance + MAX_EXCESS * error).exp() - real) / MAX_EXCESS,
        };
        let ordinary = f64::from(self.ordinary - shift.ordinary).exp() as f32;
        let lost = if real < KERNEL_UNDERFLOW { KERNEL_UNDERFLOW } else { 0.0 };
        Self::new(bound, real, ordinary, error * error).with_error(lost).rounded()
    }
}

impl TracedArray {
    /// The function of each value, within the envelope of a runtime's kernel.
    pub fn applied(&self, function: RealFunction, progress: &Progress) -> Result<Self> {
        let formula = function.formula();
        let activation = Activation::correctly_rounded(function, Format::FLOAT32, progress)?;
        let envelope = Envelope::new(&activation, progress)?.expect("it is a real function");
        let mut values = self.values().to_vec();
        values.par_chunks_mut(BATCH).try_for_each(|values| {
            let at = |input: fn(&Traced) -> f64| {
                formula.estimates(&Vec::from_iter(values.iter().map(input)))
            };
            let (real, ordinary) = (at(|x| x.real)?, at(|x| x.ordinary.into())?);
            let beside = at(|x| x.real + x.variance.sqrt())?;
            for (index, x) in values.iter_mut().enumerate() {
                let (real, ordinary) = (real[index], ordinary[index]);
                let own = envelope.radius(Bound::of(finite(x.real)), Bound::of(real));
                // A gated function may multiply an infinite input by zero.
                let is_lost = x.ordinary.is_infinite() && own.is_infinite() && real.is_finite();
                let ordinary = if is_lost { f64::NAN } else { ordinary };
                let variance = (beside[index] - real).powi(2);
                let y = Traced::new(range(&envelope, x.bound), real, ordinary as f32, variance);
                *x = y.with_error(USUAL_SHARE * own).rounded();
            }
            progress.check()
        })?;
        Self::new(self.shape(), values)
    }
}

/// An envelope is known only at finite inputs. At an infinity a kernel may also return the limit.
fn range(envelope: &Envelope, x: Bound) -> Bound {
    // At a pole, kernels return the infinity that IEEE 754 prescribes.
    if x == Bound::ZERO && !envelope.reference.range(x).is_finite() {
        return envelope.reference.range(x);
    }
    if x.is_finite() || !x.has_numbers() {
        return envelope.range(x);
    }
    let within = Bound { least: finite(x.least), greatest: finite(x.greatest), ..x };
    envelope.range(within).hull(envelope.reference.range(x))
}

fn finite(x: f64) -> f64 {
    x.clamp(f32::MIN.into(), f32::MAX.into())
}
