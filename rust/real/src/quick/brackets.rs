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

#[cfg(test)]
mod tests {
    use exactnet_float::Format;

    use super::*;
    use crate::interval::{End, Interval, Ratio};

    /// With half of each tolerance to spare, so that a sample can speak for the inputs between.
    #[test]
    fn brackets_hold_with_room_to_spare() {
        use Elementary::*;
        let double = Format::FLOAT64;
        let spread = |low, high, count| {
            let ranks = double.ranks_between(low, high);
            let step = ((ranks.end() - ranks.start()) / count) as usize | 1;
            ranks.step_by(step).map(move |rank| double.at_rank(rank))
        };
        let sizes = spread(1e-310, 1e308, 200).chain(spread(1e-18, 1e-2, 200));
        let sizes = sizes.chain(spread(1e-2, 800.0, 1200)).chain(spread(0.99, 1.01, 100));
        let inputs: Vec<f64> = sizes.flat_map(|x| [x, -x]).collect();
        let all = [
            Exp,
            ExpMinusOne,
            Log,
            LogOnePlus,
            Tanh,
            Erf,
            Erfc,
            Sin,
            Cos,
            Softplus,
            Softsign,
            Tanhshrink,
        ];
        for function in all {
            let mut checked = 0;
            for &x in &inputs {
                let real = Interval::exactly(Ratio::of(x).with_precision(256)).apply(function);
                let (real, [low, high]) = (real.to_doubles(), bracket(function, x));
                if !real.is_defined() || low.is_nan() {
                    continue;
                }
                let room = if high.is_finite() { (high - low) / 4.0 } else { 0.0 };
                let holds = low + room <= real.high && real.low <= high - room;
                assert!(holds, "{function:?}({x:e}) is {real:?}, not {low:e} to {high:e}");
                checked += 1;
            }
            assert!(checked > inputs.len() / 3, "{function:?}");
        }
    }
}
