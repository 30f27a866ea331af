//! Correct rounding for nearly every input, from one `f64` estimate.
//!
//! Each estimate is within a relative `2⁻⁴³` of the real value; the comments add up the errors,
//! with `u = 2⁻⁵³`. An estimate decides a result only if all numbers within [`TOLERANCE`] of it
//! round alike. Most of the code has no branches, so that loops over it are vectorised.

use std::f64::consts::{FRAC_PI_2, LOG2_E};
use std::sync::LazyLock;

use exactnet_float::simd::Backend;
use exactnet_float::{Format, decompose, power_of_two};

use crate::Function;
use crate::real::tables::{self, MILLS_NODES_PER_UNIT};

const TOLERANCE: f64 = power_of_two(-41);
/// Beyond these, in a format that [`suits`], a function rounds as it does there.
const EXPONENTIAL_END: f64 = 200.0;
const GAUSSIAN_END: f64 = 15.0;

/// Squares of inputs are exact, and no estimate leaves the normal range of `f64`.
fn suits(format: &Format) -> bool {
    format.has_infinity() && format.exponent_bits() <= 8 && format.fraction_bits() <= 25
}

/// Writes each correctly rounded result, or NaN where the estimate does not decide it.
pub fn round_each(function: Function, inputs: &[f64], results: &mut [f64], format: &Format) {
    Backend::fastest().vectorise(
        #[inline(always)]
        || round_inline(function, inputs, results, format),
    );
}

/// The estimates themselves, for finite inputs. NaN where there is none.
pub fn estimates(function: Function, inputs: &[f64], format: &Format) -> Vec<f64> {
    let mut results = vec![f64::NAN; inputs.len()];
    if suits(format) {
        Backend::fastest().vectorise(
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
    if !suits(format) {
        return results.fill(f64::NAN);
    }
    estimate_each(function, inputs, results);
    let (least_normal, greatest) = (format.least_normal(), format.greatest());
    let scale = power_of_two(52 - format.fraction_bits() as i32);
    for (result, x) in results.iter_mut().zip(inputs) {
        let size = result.abs();
        let binade = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
        // Its last place is the format's last place at this size.
        let shifter = scale * if binade > least_normal { binade } else { least_normal };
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

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

/// `1/first!`, `1/(first + step)!` and so on. The factorials are exact.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut inverses, mut factorial, mut k) = ([1.0; N], 1.0, 1);
    while k <= first + step * (N - 1) {
        factorial *= k as f64;
        if k >= first && (k - first).is_multiple_of(step) {
            inverses[(k - first) / step] = 1.0 / factorial;
        }
        k += 1;
    }
    inverses
}

/// `2ᵏ` and `q`, with `eˣ = 2ᵏ(1 + q)`.
///
/// The reduction is exact for `k = 0` and otherwise errs by under `u`. With `|r| < 0.35` the series
/// leaves under `5u` of `q`, and Horner's rule adds under `35u`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    /// Adding it rounds to an integer, which lands in the low bits with the exponent's bias.
    const SHIFTER: f64 = 1.5 * power_of_two(52) + 1023.0;
    /// `ln 2` in two parts. The first has 32 bits, so its multiples are exact.
    const LN_2: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
    let x = within(x, EXPONENTIAL_END);
    let shifted = x * LOG2_E + SHIFTER;
    let k = shifted - SHIFTER;
    let r = (x - k * LN_2[0]) - k * LN_2[1];
    let q = r * polynomial(r, &const { inverse_factorials::<12>(1, 1) });
    (f64::from_bits(shifted.to_bits() << 52), q)
}

/// Within `25u`.
#[inline(always)]
fn exp(x: f64) -> f64 {
    let (power, q) = exp_parts(x);
    power * (1.0 + q)
}

/// Within `70u`: unless `k = 0`, the result is at least 0.29 and cancellation at most 1.5-fold.
#[inline(always)]
fn exp_minus_one(x: f64) -> f64 {
    let (power, q) = exp_parts(x);
    power * q + (power - 1.0)
}

// The next four add and divide positive numbers, which keeps them within `200u`.

#[inline(always)]
fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    let m = exp_minus_one(2.0 * x.abs());
    (m / (m + 2.0)).copysign(x)
}

#[inline(always)]
fn tanh_of_softplus(x: f64) -> f64 {
    let t = exp(x);
    let n = t * (t + 2.0);
    n / (n + 2.0)
}

/// Its argument errs by up to `6u` of itself, which adds `750u` where the result is not lost anyway.
#[inline(always)]
fn tanh_distribution(x: f64) -> f64 {
    const TWICE_ROOT_TWO_OVER_PI: f64 = 1.5957691216057308;
    let x = within(x, GAUSSIAN_END);
    sigmoid(TWICE_ROOT_TWO_OVER_PI * x * (1.0 + 0.044715 * (x * x)))
}

static MILLS: LazyLock<[[f64; 8]; 256]> =
    LazyLock::new(|| std::array::from_fn(tables::mills_series));

/// `Φ(−a) = exp(−a²/2)·m(a)`, with `m` by its Taylor series at the nearest node.
///
/// `m⁽⁸⁾/m` is at most the eighth moment of the normal distribution, 105, so with `|h| ≤ 1/32` the
/// series leaves under `25u`. In all it is within `80u`.
#[inline(always)]
fn normal_distribution(x: f64, gaussian: f64, mills: &[[f64; 8]; 256]) -> f64 {
    let a = within(x, GAUSSIAN_END).abs();
    // Adding it leaves the nearest integer in the low bits.
    let shifted = a * MILLS_NODES_PER_UNIT + power_of_two(52);
    let h = a - (shifted - power_of_two(52)) / MILLS_NODES_PER_UNIT;
    // Vectorised, this loop would need eight gathers, which are slower than plain loads.
    let series = std::hint::black_box(&mills[usize::from(shifted.to_bits() as u8)]);
    let tail = gaussian * polynomial(h, series);
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// Inputs from 1/2 up are 26-bit integers times `2^FINEST` or more.
const FINEST: i32 = -26;
static TURNS: LazyLock<Vec<u128>> = LazyLock::new(|| tables::turns_of_powers(FINEST..=127));

/// `sin(x + shift·π/2)`, within `60u`: the reduction is within `5u`, the series leave under `15u`
/// and Horner's rule adds under `40u`.
#[inline(always)]
fn sine(x: f64, shift: u32, turns: &[u128]) -> f64 {
    let (quarters, r) = if x.abs() < 0.5 { (0, x) } else { reduce(x, turns) };
    let quarters = quarters + shift;
    let value = if quarters.is_multiple_of(2) {
        r * polynomial(-r * r, &const { inverse_factorials::<8>(1, 2) })
    } else {
        polynomial(-r * r, &const { inverse_factorials::<8>(0, 2) })
    };
    f64::from_bits(value.to_bits() ^ u64::from(quarters & 2) << 62)
}

/// `k mod 4` and `r`, with `x = k·π/2 + r`. Whole turns wrap away in 128-bit fixed point, which is
/// then right to `2⁻⁹⁸` quarter turns; `r` is NaN if that is too little.
#[inline(always)]
fn reduce(x: f64, turns: &[u128]) -> (u32, f64) {
    let (significand, exponent) = decompose(x);
    let Some(unit) = turns.get((exponent + 27 - FINEST) as usize) else { return (0, f64::NAN) };
    let turn = unit.wrapping_mul((significand >> 27).into());
    let turn = if x < 0.0 { turn.wrapping_neg() } else { turn };
    let rest = (turn << 2) as i128;
    let (high, low) = ((rest >> 64) as i64, ((rest as u64) >> 1) as i64);
    let r = (high as f64 + low as f64 * power_of_two(-63)) * (FRAC_PI_2 * power_of_two(-64));
    let quarters = (turn.wrapping_add(1 << 125) >> 126) as u32;
    (quarters, if r.abs() > power_of_two(-40) { r } else { f64::NAN })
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
