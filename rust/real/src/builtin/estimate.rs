//! Correct rounding for nearly every input, from one `f64` estimate.
//!
//! Each estimate is within a relative `2⁻⁴³` of the real value. Most only add and divide positive
//! numbers after an exponential, which keeps them within `200u`, with `u = 2⁻⁵³`.

use exactnet_float::simd::Backend;
use exactnet_float::{Format, power_of_two};

use super::Function;
use crate::quick::{
    MILLS, NORMAL_END, TURNS, at_least, exp_minus_one_within, exp_within, is_supported,
    normal_distribution, shifter, sine, tanh, within,
};

/// An estimate decides a result only if all numbers this close to it round alike.
const TOLERANCE: f64 = power_of_two(-41);
/// Beyond this, in a supported format, a function stays within `2⁻²⁰` last places of its value here,
/// or else both overflow. So inputs can be clamped to it, and those of GELU to [`NORMAL_END`].
const END: f64 = 200.0;

impl Function {
    /// An estimate at each finite input, or NaN where there is none.
    pub(crate) fn estimates(self, inputs: &[f64], format: &Format) -> Vec<f64> {
        let mut results = vec![f64::NAN; inputs.len()];
        if is_supported(format) {
            Backend::current().vectorise(
                #[inline(always)]
                || estimate_each(self, inputs, &mut results),
            );
        }
        results
    }

    /// [`Self::round`] for many inputs, given their [`Self::estimates`].
    pub(crate) fn round_estimates(
        self,
        inputs: &[f64],
        mut values: Vec<f64>,
        format: &Format,
    ) -> Vec<f64> {
        if is_supported(format) {
            Backend::current().vectorise(
                #[inline(always)]
                || decide_each(inputs, &mut values, format),
            );
        }
        // Counting is vectorised, and usually finds none.
        if values.iter().filter(|value| value.is_nan()).count() > 0 {
            for (value, &x) in values.iter_mut().zip(inputs).filter(|(value, _)| value.is_nan()) {
                *value = self.round(x, format);
            }
        }
        values
    }

    pub(super) fn round_by_estimate(self, x: f64, format: &Format) -> Option<f64> {
        let mut result = [f64::NAN];
        if is_supported(format) {
            estimate_each(self, &[x], &mut result);
            decide_each(&[x], &mut result, format);
        }
        Some(result[0]).filter(|result| !result.is_nan())
    }
}

/// Replaces each estimate with the result that it decides, or else with NaN.
#[inline(always)]
fn decide_each(inputs: &[f64], results: &mut [f64], format: &Format) {
    let (format, greatest) = (*format, format.greatest());
    for (result, x) in results.iter_mut().zip(inputs) {
        let size = result.abs();
        let shifter = shifter(size, &format);
        let low = (size * (1.0 - TOLERANCE) + shifter) - shifter;
        let high = (size * (1.0 + TOLERANCE) + shifter) - shifter;
        let rounded = if low > greatest { f64::INFINITY } else { low };
        let decides = (low == high) & (*x != 0.0) & (x.abs() <= greatest);
        *result = if decides { rounded.copysign(*result) } else { f64::NAN };
    }
}

#[inline(always)]
fn estimate_each(function: Function, inputs: &[f64], results: &mut [f64]) {
    macro_rules! each {
        (|$x:ident| $estimate:expr) => {
            for (result, &$x) in results.iter_mut().zip(inputs) {
                *result = $estimate;
            }
        };
    }
    const SELU_SCALE: f64 = 1.0507009873554805;
    const SELU_SCALE_ALPHA: f64 = 1.7580993408473768;
    match function {
        Function::Identity => each!(|x| x),
        Function::Relu => each!(|x| if x < 0.0 { 0.0 } else { x }),
        Function::Sigmoid => each!(|x| sigmoid(x)),
        Function::Tanh => each!(|x| tanh(x)),
        Function::Elu => each!(|x| if x > 0.0 { x } else { exp_minus_one_within(x, END) }),
        Function::Selu => {
            each!(|x| if x > 0.0 {
                SELU_SCALE * x
            } else {
                SELU_SCALE_ALPHA * exp_minus_one_within(x, END)
            })
        }
        Function::Gelu => {
            each!(|x| {
                let x = within(x, NORMAL_END);
                exp(-0.5 * x * x)
            });
            let mills = &*MILLS;
            for (result, &x) in results.iter_mut().zip(inputs) {
                *result = at_least(x, -NORMAL_END) * normal_distribution(x, *result, mills);
            }
        }
        // The argument errs by `6u` of itself, which adds `750u` where the result is not lost anyway.
        Function::GeluTanh => each!(|x| {
            let (scale, t) = (1.5957691216057308, within(x, NORMAL_END));
            at_least(x, -NORMAL_END) * sigmoid(scale * t * (1.0 + 0.044715 * (t * t)))
        }),
        Function::Swish => each!(|x| at_least(x, -END) * sigmoid(x)),
        Function::Mish => each!(|x| {
            let n = exp(x) * (exp(x) + 2.0);
            at_least(x, -END) * (n / (n + 2.0))
        }),
        Function::Sin | Function::Cos => {
            let (turns, shift) = (&*TURNS, u32::from(function == Function::Cos));
            each!(|x| sine(x, shift, turns))
        }
        Function::Cosh => each!(|x| 0.5 * (exp(x) + 1.0 / exp(x))),
        Function::OnePlusSquare => each!(|x| 1.0 + x * x),
        Function::Gaussian => each!(|x| exp(-x * x)),
    }
}

#[inline(always)]
fn exp(x: f64) -> f64 {
    exp_within(x, END)
}

#[inline(always)]
fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}
