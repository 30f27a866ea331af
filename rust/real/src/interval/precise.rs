//! The elementary functions at a fraction of any size, to its precision.
//!
//! Each argument is brought to a moderate size here, and the [`series`] do the rest.

use exactnet_float::{Format, Rounding};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{
    BALL_PRECISION, Ball, Constant, Dyadic, Elementary, Enclosure, End, Precise, Ratio, series,
};

/// `exp`, `sin` and `cos` are only bounded roughly at an argument beyond `2^GREATEST_SIZE`.
/// Reducing it would take as many more bits of `ln 2` or π.
const GREATEST_SIZE: i64 = 2100;

/// A series as a function of a `Dyadic`. It runs on a `Ball` if that is precise enough, which is many
/// times quicker.
macro_rules! summed {
    (|$x:ident| $series:expr) => {
        |$x: Dyadic| match $x.precision() <= BALL_PRECISION {
            true => {
                let $x = Ball::around($x);
                $series.to_dyadic()
            }
            false => $series,
        }
    };
}

/// Where this returns the whole line, the function's known bracket says all that there is to say.
pub fn enclose(function: Elementary, x: &Ratio) -> Precise {
    use Elementary::*;
    let (exact, one) = (Precise::exactly(x.clone()), Precise::of(1.0));
    match function {
        _ if x.is_infinite() => Precise::whole(),
        Softplus => {
            let small = exact.abs().negated().apply(Exp).apply(LogOnePlus);
            if x.is_positive() { exact.plus(&small) } else { small }
        }
        _ if exact.is_zero() && function == Sqrt => exact,
        _ if exact.is_zero() => Precise::whole(),
        Log | Log2 | Sqrt if x.is_negative() => Precise::whole(),
        Tanh | Erf | ErfInverse | Atan if x.is_negative() => {
            enclose(function, &-x.clone()).negated()
        }
        // These three are within `exp(−|x|)` of their limits, and erf even within `exp(−x²)`.
        Erf if *x > Ratio::of((x.precision() as f64).sqrt()) => near_one(x.precision()),
        Tanh if *x > Ratio::of(x.precision() as f64) => near_one(x.precision()),
        ExpMinusOne if *x < Ratio::of(-(x.precision() as f64)) => near_one(x.precision()).negated(),
        Exp if is_small(x) => enclose(ExpMinusOne, x).plus(&one),
        Exp => exp(x),
        Exp2 => Precise::exactly(Ratio::of(2.0).with_precision(x.precision())).power(&exact),
        ExpMinusOne if is_small(x) => near_identity(x, summed!(|x| series::exp_minus_one(x))),
        ExpMinusOne => exp(x).minus(&one),
        Log => log(x),
        Log2 => match Ratio::of(1.0).times_power_of_two(&x.size()) == *x {
            true => {
                Precise::exactly(Ratio::new(x.size(), 1.into(), 0).with_precision(x.precision()))
            }
            false => log(x).over(&log_two(x.precision())),
        },
        LogOnePlus if is_small(x) => near_identity(x, summed!(|x| series::log_one_plus(x))),
        LogOnePlus => exact.plus(&one).apply(Log),
        Sqrt => Precise::between(x.square_root()),
        Tanh => {
            let growth = enclose(ExpMinusOne, &x.clone().times_power_of_two(&1.into()));
            growth.over(&growth.plus(&Precise::of(2.0)))
        }
        Erf if suits_series(x) => erf(x),
        Erf => one.minus(&erfc(x)),
        Erfc if x.is_negative() || suits_series(x) => one.minus(&exact.apply(Erf)),
        Erfc => erfc(x),
        ErfInverse if *x >= Ratio::of(1.0) => Precise::whole(),
        ErfInverse => inverse_erf(&exact),
        Atan => arctangent(x),
        Sin | Cos => sine(x, u8::from(function == Cos)),
        Softsign => exact.over(&exact.abs().plus(&one)),
        Tanhshrink => exact.minus(&exact.apply(Tanh)),
    }
}

pub fn pi(precision: u64) -> Precise {
    Precise::around(Constant::HalfPi.at(precision).times_power_of_two(1), precision)
}

fn log_two(precision: u64) -> Precise {
    Precise::around(Constant::LogTwo.at(precision), precision)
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
fn near_one(precision: u64) -> Precise {
    let unit = BigInt::from(1) << precision;
    let end = |end| Ratio::new(end, 1.into(), -(precision as i64)).with_precision(precision);
    Precise::between([end(&unit - 1), end(unit + 1)])
}

/// For a function that is within `x²` of `x` near zero.
fn near_identity(x: &Ratio, function: impl Fn(Dyadic) -> Dyadic) -> Precise {
    match is_negligible(x) {
        true => Precise::exactly(x.clone()).times(&near_one(x.precision())),
        false => Precise::around(function(x.to_dyadic(x.precision())), x.precision()),
    }
}

/// `x` with more bits, since subtracting a multiple of a period cancels all those above the point.
fn for_reduction(x: &Ratio) -> Dyadic {
    x.to_dyadic(x.precision() + size(x).max(0) as u64)
}

fn exp(x: &Ratio) -> Precise {
    if size(x) > GREATEST_SIZE {
        let huge = Ratio::of(1.0).times_power_of_two(&(BigInt::from(1) << GREATEST_SIZE));
        let beyond =
            Precise::between([huge.with_precision(x.precision()), Ratio::of(f64::INFINITY)]);
        return if x.is_negative() { Precise::of(1.0).over(&beyond) } else { beyond };
    }
    let (doublings, rest) = for_reduction(x).reduce(Constant::LogTwo);
    let rest = rest.with_precision(x.precision());
    let Precise { low, high, .. } =
        Precise::around(summed!(|x| series::exp(x))(rest), x.precision());
    Precise::between([low, high].map(|end| end.times_power_of_two(&doublings)))
}

fn log(x: &Ratio) -> Precise {
    let precision = x.precision();
    // Between 3/4 and 3/2, the series is quick and nothing cancels.
    let mut doublings = x.size();
    let fraction = |doublings: &BigInt| x.clone().times_power_of_two(&-doublings);
    let first = fraction(&doublings);
    doublings += i8::from(first > Ratio::of(1.5)) - i8::from(first < Ratio::of(0.75));
    let excess = Precise::exactly(fraction(&doublings)).minus(&Precise::of(1.0));
    let [Precise { low, .. }, Precise { high, .. }] =
        excess.at_ends(|end| match *end == Ratio::of(0.0) {
            true => Precise::of(0.0),
            false => near_identity(end, summed!(|x| series::log_one_plus(x))),
        });
    let whole = Precise::exactly(Ratio::new(doublings, 1.into(), 0)).times(&log_two(precision));
    Precise::between([low, high]).plus(&whole)
}

fn sine(x: &Ratio, quarter_turns: u8) -> Precise {
    if size(x) > GREATEST_SIZE {
        return Precise::whole();
    }
    if is_negligible(x) && quarter_turns == 1 {
        return near_one(x.precision());
    }
    if is_small(x) {
        return near_identity(x, summed!(|x| series::turned_sine(x, quarter_turns)));
    }
    let (turns, rest) = for_reduction(x).quarter_turns();
    let (turns, rest) = (turns + quarter_turns, rest.with_precision(x.precision()));
    Precise::around(summed!(|x| series::turned_sine(x, turns))(rest), x.precision())
}

/// For a positive `x`. Two identities bring it to at most 1/2.
fn arctangent(x: &Ratio) -> Precise {
    if *x <= Ratio::of(0.5) {
        return near_identity(x, summed!(|x| series::arctangent(x)));
    }
    let (exact, one) = (Precise::exactly(x.clone()), Precise::of(1.0));
    let (share_of_pi, rest) = match *x > Ratio::of(2.0) {
        true => (0.5, one.negated().over(&exact)),
        false => (0.25, exact.minus(&one).over(&exact.plus(&one))),
    };
    pi(x.precision()).times(&Precise::of(share_of_pi)).plus(&rest.apply(Elementary::Atan))
}

/// For an exact `y` between 0 and 1, by Newton's method. If a step with all the slopes of an interval
/// stays within that interval, it encloses the root, by the mean value theorem.
fn inverse_erf(y: &Precise) -> Precise {
    use Elementary::{Erf, Erfc, Log, Sqrt};
    const MOST_STEPS: usize = 32;
    let (one, is_in_tail) = (Precise::of(1.0), y.low > Ratio::of(0.5));
    let tail = one.minus(y);
    let mut next = match is_in_tail {
        true => tail.times(&one.plus(y)).apply(Log).negated().apply(Sqrt),
        false => y.clone(),
    };
    for _ in 0..MOST_STEPS {
        if !(next.is_defined() && next.low.is_positive()) {
            break;
        }
        let root = Precise::exactly(next.low);
        let near = root.times(&near_one(y.low.precision() / 2));
        let value = root.apply(if is_in_tail { Erfc } else { Erf });
        let lack = if is_in_tail { value.minus(&tail) } else { y.minus(&value) };
        let step = |lack: &Precise| root.plus(&lack.over(&Erf.slope(&near, &value)));
        next = step(&lack);
        if next.is_defined() && near.low <= next.low && next.high <= near.high {
            return next;
        }
        // Steps on erfc itself would creep, but its logarithm is nearly a parabola.
        if is_in_tail {
            next = step(&value.over(&tail).apply(Log).times(&value));
        }
    }
    Precise::whole()
}

fn nearest(x: &Ratio) -> f64 {
    x.round(&Format::FLOAT64, Rounding::NearestEven)
}

fn suits_series(x: &Ratio) -> bool {
    series::suits_erf_series(nearest(x), x.precision())
}

fn erf_slope(x: &Ratio) -> Precise {
    let at_zero = Precise::around(Constant::ErfSlope.at(x.precision()), x.precision());
    Precise::exactly(x.clone()).squared().negated().apply(Elementary::Exp).times(&at_zero)
}

fn erf(x: &Ratio) -> Precise {
    erf_slope(x).times(&near_identity(x, summed!(|a| series::erf_series(a, nearest(x)))))
}

/// For a positive `x` that does not suit the series.
fn erfc(x: &Ratio) -> Precise {
    let precision = x.precision();
    // The divisor lies between `2x` and `2x + 1/x`.
    let divisor = if size(x) > precision as i64 {
        Precise::exactly(x.clone()).times(&Precise::of(2.0)).times(&near_one(precision))
    } else {
        let fraction = summed!(|a| series::erfc_fraction(a, nearest(x)));
        Precise::around(fraction(x.to_dyadic(precision)), precision)
    };
    erf_slope(x).over(&divisor)
}
