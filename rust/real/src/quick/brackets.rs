//! Brackets of the elementary functions at any `f64`, from estimates and bounds on their errors.

use std::f64::consts::LOG2_E;

use exactnet_float::power_of_two;

use super::arctangent::arctangent;
use super::error_function::{erf, erfc, inverse_erf};
use super::exponential::{exp_minus_one_within, exp_within, exp2_within, tanh, tanhshrink};
use super::logarithm::{log, log_one_plus};
use super::sine::{TURNS, sine};
use crate::interval::Elementary;

/// The argument of an exponential is clamped to this.
pub const FAR: f64 = 660.0;
/// More than `exp(−FAR)`, so it covers that clamping and whatever underflows.
const SLACK: f64 = power_of_two(-940);

/// A number below the function's value and one above it. Either may be NaN, which says nothing.
#[inline(always)]
pub fn bracket(function: Elementary, x: f64) -> [f64; 2] {
    match function {
        Elementary::ErfInverse => checked_inverse_erf(x),
        _ => around_estimate(function, x),
    }
}

/// Since erf rises, two numbers lie around the root if erf is below `y` at one and above at the other.
#[inline(always)]
fn checked_inverse_erf(y: f64) -> [f64; 2] {
    let size = y.abs();
    let [low, high] = around_estimate(Elementary::ErfInverse, size);
    let [low, high] = [low - 2.0 * SLACK, high + 2.0 * SLACK];
    let holds = match size > 0.5 {
        true => {
            around_estimate(Elementary::Erfc, low)[0] >= 1.0 - size
                && around_estimate(Elementary::Erfc, high)[1] <= 1.0 - size
        }
        false => {
            around_estimate(Elementary::Erf, low)[1] <= size
                && around_estimate(Elementary::Erf, high)[0] >= size
        }
    };
    match (holds, y < 0.0) {
        (false, _) => [f64::NAN; 2],
        (true, false) => [low, high],
        (true, true) => [-high, -low],
    }
}

#[inline(always)]
fn around_estimate(function: Elementary, x: f64) -> [f64; 2] {
    // Each tolerance, in units of `u`, is above the error that stands beside the estimate.
    let (estimate, tolerance) = match function {
        Elementary::Exp => (exp_within(x, FAR), 32.0),
        Elementary::Exp2 => (exp2_within(x, FAR * LOG2_E), 32.0),
        Elementary::ExpMinusOne => (exp_minus_one_within(x, FAR), 80.0),
        Elementary::Log => (log(x), 32.0),
        Elementary::Log2 => (log(x) * LOG2_E, 32.0),
        Elementary::LogOnePlus => (log_one_plus(x), 64.0),
        Elementary::Sqrt => (x.sqrt(), 4.0),
        Elementary::Tanh => (tanh(x), 96.0),
        Elementary::Erf => (erf(x), 128.0),
        Elementary::Erfc => (erfc(x), 128.0),
        // This one only has to be wide enough for erf to distinguish its ends from the root.
        Elementary::ErfInverse => (inverse_erf(x), 256.0),
        Elementary::Atan => (arctangent(x), 32.0),
        Elementary::Sin => (sine(x, 0, &TURNS), 80.0),
        Elementary::Cos => (sine(x, 1, &TURNS), 80.0),
        Elementary::Softplus => {
            (log_one_plus(exp_within(-x.abs(), FAR)) + if x > 0.0 { x } else { 0.0 }, 96.0)
        }
        Elementary::Softsign => (x / (1.0 + x.abs()), 8.0),
        Elementary::Tanhshrink => (tanhshrink(x), 320.0),
    };
    let error = tolerance * power_of_two(-53).copysign(estimate);
    let (low, high) = (estimate * (1.0 - error) - SLACK, estimate * (1.0 + error) + SLACK);
    let is_clamped = match function {
        Elementary::Exp | Elementary::ExpMinusOne => x > FAR,
        Elementary::Exp2 => x > FAR * LOG2_E,
        _ => false,
    };
    [low, if is_clamped { f64::INFINITY } else { high }]
}
