//! Brackets of the elementary functions at any `f64`, from estimates and bounds on their errors.

use exactnet_float::power_of_two;

use super::error_function::{erf, erfc};
use super::exponential::{exp_minus_one_within, exp_within, tanh, tanhshrink};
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
    // Each tolerance, in units of `u`, is above the error that stands beside the estimate.
    let (estimate, tolerance) = match function {
        Elementary::Exp => (exp_within(x, FAR), 32.0),
        Elementary::ExpMinusOne => (exp_minus_one_within(x, FAR), 80.0),
        Elementary::Log => (log(x), 32.0),
        Elementary::LogOnePlus => (log_one_plus(x), 64.0),
        Elementary::Sqrt => (x.sqrt(), 4.0),
        Elementary::Tanh => (tanh(x), 96.0),
        Elementary::Erf => (erf(x), 128.0),
        Elementary::Erfc => (erfc(x), 128.0),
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
    let is_clamped = matches!(function, Elementary::Exp | Elementary::ExpMinusOne) & (x > FAR);
    [low, if is_clamped { f64::INFINITY } else { high }]
}
