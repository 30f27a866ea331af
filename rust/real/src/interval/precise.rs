//! The elementary functions at a fraction of any size, to its precision.
//!
//! Each argument is brought to a moderate size here, and the series of [`crate::real`] do the rest.

use exactnet_float::{Format, Rounding};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Elementary, End, Interval, Ratio};
use crate::real::{BALL_PRECISION, Ball, Constant, Enclosure, Wide, series};

type Real = Interval<Ratio>;

/// `exp`, `sin` and `cos` are only bounded roughly at an argument beyond `2^GREATEST_SIZE`.
/// Reducing it would take as many more bits of `ln 2` or π.
const GREATEST_SIZE: i64 = 2100;

/// A series as a function of a `Wide`. It runs on a `Ball` if that is precise enough, which is many
/// times quicker.
macro_rules! summed {
    (|$x:ident| $series:expr) => {
        |$x: Wide| match $x.precision() <= BALL_PRECISION {
            true => {
                let $x = Ball::around($x);
                $series.to_wide()
            }
            false => $series,
        }
    };
}

/// Where this gives the whole line, the function's known bracket says all that there is to say.
pub fn enclose(function: Elementary, x: &Ratio) -> Real {
    use Elementary::*;
    let (exact, one) = (Real::exactly(x.clone()), Real::of(1.0));
    match function {
        _ if x.is_infinite() => Real::whole(),
        Softplus => {
            let small = exact.abs().negated().apply(Exp).apply(LogOnePlus);
            if x.is_positive() { exact.plus(&small) } else { small }
        }
        _ if exact.is_zero() && function == Sqrt => exact,
        _ if exact.is_zero() => Real::whole(),
        Log | Sqrt if x.is_negative() => Real::whole(),
        Tanh | Erf if x.is_negative() => enclose(function, &-x.clone()).negated(),
        // These three are within `exp(−|x|)` of their limits, and erf even within `exp(−x²)`.
        Erf if *x > Ratio::of((x.precision() as f64).sqrt()) => near_one(x.precision()),
        Tanh if *x > Ratio::of(x.precision() as f64) => near_one(x.precision()),
        ExpMinusOne if *x < Ratio::of(-(x.precision() as f64)) => near_one(x.precision()).negated(),
        Exp if is_small(x) => enclose(ExpMinusOne, x).plus(&one),
        Exp => exp(x),
        ExpMinusOne if is_small(x) => near_identity(x, summed!(|x| series::exp_minus_one(x))),
        ExpMinusOne => exp(x).minus(&one),
        Log => log(x),
        LogOnePlus if is_small(x) => near_identity(x, summed!(|x| series::log_one_plus(x))),
        LogOnePlus => exact.plus(&one).apply(Log),
        Sqrt => Real::between(x.square_root()),
        Tanh => {
            let growth = enclose(ExpMinusOne, &x.clone().times_power_of_two(&1.into()));
            growth.over(&growth.plus(&Real::of(2.0)))
        }
        Erf if suits_series(x) => erf(x),
        Erf => one.minus(&erfc(x)),
        Erfc if x.is_negative() || suits_series(x) => one.minus(&exact.apply(Erf)),
        Erfc => erfc(x),
        Sin | Cos => sine(x, u8::from(function == Cos)),
        Softsign => exact.over(&exact.abs().plus(&one)),
        Tanhshrink => exact.minus(&exact.apply(Tanh)),
    }
}

pub fn pi(precision: u64) -> Real {
    Real::around(Constant::HalfPi.at(precision).times_power_of_two(1), precision)
}

/// [`Ratio::size`], or a number as good for comparing with precisions.
fn size(x: &Ratio) -> i64 {
    x.size().clamp(i32::MIN.into(), i32::MAX.into()).to_i64().expect("it was clamped")
}

/// Whether `x` is small. A small number is below 1/2 in magnitude, and any other is above 1/4.
fn is_small(x: &Ratio) -> bool {
    size(x) < -1
}

/// Whether even a small multiple of it is lost beside 1.
fn is_negligible(x: &Ratio) -> bool {
    size(x) < -(x.precision() as i64) - 4
}

/// The numbers within `2^−precision` of 1.
fn near_one(precision: u64) -> Real {
    let unit = BigInt::from(1) << precision;
    let end = |end| Ratio::new(end, 1.into(), -(precision as i64)).with_precision(precision);
    Real::between([end(&unit - 1), end(unit + 1)])
}

/// For a function that is within `x²` of `x` near zero.
fn near_identity(x: &Ratio, function: impl Fn(Wide) -> Wide) -> Real {
    match is_negligible(x) {
        true => Real::exactly(x.clone()).times(&near_one(x.precision())),
        false => Real::around(function(x.to_wide(x.precision())), x.precision()),
    }
}

/// An integer `k`, and `x − k·period`, which is at most about half a period.
fn reduce(x: &Ratio, period: Constant) -> (BigInt, Wide) {
    // The subtraction cancels every bit of `x` above the point.
    let (count, rest) = x.to_wide(x.precision() + size(x).max(0) as u64).reduce(period);
    (count, rest.with_precision(x.precision()))
}

fn exp(x: &Ratio) -> Real {
    if size(x) > GREATEST_SIZE {
        let huge = Ratio::of(1.0).times_power_of_two(&(BigInt::from(1) << GREATEST_SIZE));
        let beyond = Real::between([huge.with_precision(x.precision()), Ratio::of(f64::INFINITY)]);
        return if x.is_negative() { Real::of(1.0).over(&beyond) } else { beyond };
    }
    let (doublings, rest) = reduce(x, Constant::LogTwo);
    let Real { low, high, .. } = Real::around(summed!(|x| series::exp(x))(rest), x.precision());
    Real::between([low, high].map(|end| end.times_power_of_two(&doublings)))
}

fn log(x: &Ratio) -> Real {
    let precision = x.precision();
    // Between 3/4 and 3/2, the series is quick and nothing cancels.
    let mut doublings = x.size();
    let fraction = |doublings: &BigInt| x.clone().times_power_of_two(&-doublings);
    let first = fraction(&doublings);
    doublings += i8::from(first > Ratio::of(1.5)) - i8::from(first < Ratio::of(0.75));
    let near_one = Real::exactly(fraction(&doublings)).minus(&Real::of(1.0)).rising(|excess| {
        match *excess == Ratio::of(0.0) {
            true => Real::of(0.0),
            false => near_identity(excess, summed!(|x| series::log_one_plus(x))),
        }
    });
    let log_two = Real::around(Constant::LogTwo.at(precision), precision);
    near_one.plus(&Real::exactly(Ratio::new(doublings, 1.into(), 0)).times(&log_two))
}

fn sine(x: &Ratio, quarter_turns: u8) -> Real {
    if size(x) > GREATEST_SIZE {
        return Real::whole();
    }
    if is_negligible(x) && quarter_turns == 1 {
        return near_one(x.precision());
    }
    if is_small(x) {
        return near_identity(x, summed!(|x| series::turned_sine(x, quarter_turns)));
    }
    let (turns, rest) = reduce(x, Constant::HalfPi);
    let turns = (turns & BigInt::from(3)).to_u8().expect("two bits") + quarter_turns;
    Real::around(summed!(|x| series::turned_sine(x, turns))(rest), x.precision())
}

/// `√2·x`, roughly. That is the argument of the normal distribution which `x` stands for.
fn deviations(x: &Ratio) -> f64 {
    x.round(&Format::FLOAT64, Rounding::NearestEven) * std::f64::consts::SQRT_2
}

fn suits_series(x: &Ratio) -> bool {
    series::suits_normal_series(deviations(x), x.precision())
}

/// The derivative of erf.
fn bell(x: &Ratio) -> Real {
    let exact = Real::exactly(x.clone());
    Elementary::Erf.slope(&exact, &exact)
}

fn root_two(precision: u64) -> Wide {
    Wide::of(2.0, precision).sqrt()
}

fn erf(x: &Ratio) -> Real {
    let root = root_two(x.precision());
    let series = summed!(|a| series::normal_series(a, deviations(x)));
    let sum = |wide| series(wide * root.clone()) / root.clone();
    bell(x).times(&near_identity(x, sum))
}

/// For a positive `x` that does not suit the series.
fn erfc(x: &Ratio) -> Real {
    let precision = x.precision();
    // The divisor lies between `2x` and `2x + 1/x`.
    let divisor = if size(x) > precision as i64 {
        Real::exactly(x.clone()).times(&Real::of(2.0)).times(&near_one(precision))
    } else {
        let root = root_two(precision);
        let fraction = summed!(|a| series::laplace_fraction(a, deviations(x)));
        Real::around(fraction(x.to_wide(precision) * root.clone()) * root, precision)
    };
    bell(x).over(&divisor)
}

impl Real {
    fn rising(&self, function: impl Fn(&Ratio) -> Self) -> Self {
        let [[low, _], [_, high]] = self.at_ends(|end| {
            let Self { low, high, .. } = function(end);
            [low, high]
        });
        Self::between([low, high])
    }
}
