//! Correct rounding for nearly every input, from one `f64` estimate.
//!
//! Each estimate is within a relative `2⁻⁴³` of the real value; the comments add up the errors,
//! with `u = 2⁻⁵³`. An estimate decides a result only if all numbers within [`TOLERANCE`] of it
//! round alike. Most of the code has no branches, so that loops over it are vectorised.

mod brackets;
mod error_function;
mod exponential;
mod logarithm;
mod normal;
mod polynomial;
mod sine;

use exactnet_float::simd::Backend;
use exactnet_float::{Format, power_of_two};

pub use self::brackets::bracket;
use self::exponential::{exp, exp_minus_one, sigmoid, tanh, tanh_of_softplus};
use self::normal::{MILLS, normal_distribution, tanh_distribution};
use self::sine::{TURNS, sine};
use crate::Function;

const TOLERANCE: f64 = power_of_two(-41);
/// Beyond these, in a supported format, a function stays within `2⁻²⁰` last places of its value at
/// the limit, or else both overflow the format. So inputs can be clamped to them.
const EXPONENTIAL_END: f64 = 200.0;
const GAUSSIAN_END: f64 = 15.5;

/// In these formats the square of an input is exact in `f64`, and no estimate leaves its normal range.
pub fn is_supported(format: &Format) -> bool {
    format.is_ieee_style() && format.exponent_bits() <= 8 && format.fraction_bits() <= 25
}

/// Writes each correctly rounded result, or NaN where the estimate does not decide it.
pub fn round_each(function: Function, inputs: &[f64], results: &mut [f64], format: &Format) {
    Backend::current().vectorise(
        #[inline(always)]
        || round_inline(function, inputs, results, format),
    );
}

/// The estimates themselves, for finite inputs. NaN where there is none.
pub fn estimates(function: Function, inputs: &[f64], format: &Format) -> Vec<f64> {
    let mut results = vec![f64::NAN; inputs.len()];
    if is_supported(format) {
        Backend::current().vectorise(
            #[inline(always)]
            || estimate_each(function, inputs, &mut results),
        );
    }
    results
}

pub fn round(function: Function, x: f64, format: &Format) -> Option<f64> {
    let mut result = [0.0];
    round_inline(function, &[x], &mut result, format);
    Some(result[0]).filter(|result| !result.is_nan())
}

#[inline(always)]
fn round_inline(function: Function, inputs: &[f64], results: &mut [f64], format: &Format) {
    if !is_supported(format) {
        return results.fill(f64::NAN);
    }
    estimate_each(function, inputs, results);
    decide_each(inputs, results, format);
}

/// [`round_each`], given the [`estimates`] in `results`.
pub fn round_estimates(inputs: &[f64], results: &mut [f64], format: &Format) {
    Backend::current().vectorise(
        #[inline(always)]
        || decide_each(inputs, results, format),
    );
}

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

/// Adding and subtracting this rounds a magnitude to the format, since its last place as an `f64` is
/// the format's last place at that size. The format needs from 1 to 50 fraction bits.
#[inline(always)]
pub fn shifter(size: f64, format: &Format) -> f64 {
    let binade = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    power_of_two(52 - format.fraction_bits() as i32) * at_least(binade, format.least_normal())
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
        Function::Elu => each!(|x| if x > 0.0 { x } else { exp_minus_one(x) }),
        Function::Selu => {
            each!(|x| if x > 0.0 { SELU_SCALE * x } else { SELU_SCALE_ALPHA * exp_minus_one(x) })
        }
        Function::Gelu => {
            each!(|x| {
                let x = within(x, GAUSSIAN_END);
                exp(-0.5 * x * x)
            });
            let mills = &*MILLS;
            for (result, &x) in results.iter_mut().zip(inputs) {
                *result = at_least(x, -GAUSSIAN_END) * normal_distribution(x, *result, mills);
            }
        }
        Function::GeluTanh => each!(|x| at_least(x, -GAUSSIAN_END) * tanh_distribution(x)),
        Function::Swish => each!(|x| at_least(x, -EXPONENTIAL_END) * sigmoid(x)),
        Function::Mish => each!(|x| at_least(x, -EXPONENTIAL_END) * tanh_of_softplus(x)),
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
fn at_least(x: f64, least: f64) -> f64 {
    if x > least { x } else { least }
}

#[inline(always)]
fn within(x: f64, end: f64) -> f64 {
    -at_least(-at_least(x, -end), -end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::real::formulas::enclose;
    use crate::real::{Enclosure, Wide};

    #[test]
    fn estimates_are_as_close_as_claimed() {
        let single = Format::FLOAT32;
        for function in Function::all() {
            let reach = match function {
                Function::Sin | Function::Cos => single.greatest(),
                Function::Gelu | Function::GeluTanh | Function::Gaussian => 11.0,
                _ => 110.0,
            };
            let ranks = single.ranks_between(power_of_two(-30), reach).step_by(400_009);
            for x in ranks.flat_map(|rank| [single.at_rank(rank), single.at_rank(-rank)]) {
                let mut estimate = [0.0];
                estimate_each(function, &[x], &mut estimate);
                let real = enclose(function, x, Wide::of(x, 128)).round_ends(&Format::FLOAT64).0;
                let error = (estimate[0] - real).abs();
                assert!(error <= real.abs() * power_of_two(-43), "{function}({x}) errs by {error}");
            }
        }
    }
}
