//! The interval arithmetic of formulas holds the exact result for each member of its operands.

use exactnet_base::Random;
use exactnet_float::{Format, Rounding};

use crate::interval::{Defined, Dyadic, Elementary, End, Interval, Ratio};

/// Enough for a sum of any two `f64` to be exact.
const EXACT: u64 = 4096;

fn exact(x: f64) -> Ratio {
    Ratio::of(x).with_precision(EXACT)
}

/// The ends of an interval and a member of it. They are all one number, or it is open.
fn draw(random: &mut Random, scales: &[f64]) -> ([f64; 2], f64) {
    let mut number = || {
        let significands = [0.0, 1.0, -1.0, random.significand(), random.significand()];
        random.among(&significands) * random.among(scales)
    };
    let mut three = [number(), number(), number()];
    three.sort_by(f64::total_cmp);
    match (three, random.below(5)) {
        ([low, x, high], 0) if low < x && x < high => ([low, high], x),
        ([low, _, high], 1) if low.next_up() < high => ([low, high], low.next_up()),
        ([low, _, high], 2) if low.next_up() < high => ([low, high], high.next_down()),
        _ => {
            let x = random.among(&three);
            ([x; 2], x)
        }
    }
}

/// Whether `outer` agrees with `inner`, which is exact or very narrow.
fn holds(outer: &Interval<Ratio>, inner: &Interval<Ratio>) -> bool {
    match (outer.defined, inner.defined) {
        (Defined::Everywhere, Defined::Everywhere) if outer.low == outer.high => {
            inner.low <= outer.low && outer.high <= inner.high
        }
        (Defined::Everywhere, Defined::Everywhere) => {
            outer.low < inner.high && inner.low < outer.high
        }
        (claimed, found) => claimed == Defined::Perhaps || claimed == found,
    }
}

fn as_ratios(Interval { low, high, defined }: Interval<f64>) -> Interval<Ratio> {
    Interval { low: exact(low), high: exact(high), defined }
}

fn operate<E: End>(operation: usize, a: &Interval<E>, b: &Interval<E>) -> Interval<E> {
    match operation {
        0 => a.plus(b),
        1 => a.minus(b),
        2 => a.times(b),
        3 => a.over(b),
        4 => a.abs(),
        5 => a.squared(),
        6 => a.max(b),
        7 => a.apply(Elementary::Sqrt),
        8 => a.choose_if_less(b, b, &a.negated()),
        _ => a.choose_if_less(b, &Interval::of(1.0), &a.apply(Elementary::Sqrt)),
    }
}

/// The same on numbers, by the ends' own arithmetic alone. `None` where it is undefined.
fn operate_exactly(operation: usize, x: f64, y: f64) -> Option<[Ratio; 2]> {
    let just = |x| Some([exact(x), exact(x)]);
    match operation {
        0 => Some(exact(x).sum(&exact(y))),
        1 => Some(exact(x).sum(&exact(-y))),
        2 => Some(exact(x).product(&exact(y))),
        3 => (y != 0.0).then(|| exact(x * y.signum()).quotient(&exact(y.abs()))),
        4 => just(x.abs()),
        5 => Some(exact(x).product(&exact(x))),
        6 => just(x.max(y)),
        8 => just(if x < y { y } else { -x }),
        9 if x < y => just(1.0),
        _ => (x >= 0.0).then(|| exact(x).image(Elementary::Sqrt)),
    }
}

#[test]
fn arithmetic_holds_its_result_for_any_members() {
    let (mut random, mut defined) = (Random::new(0), 0);
    for operation in (0..10).cycle().take(20_000) {
        let scales = [1.0, 1.0, 3.0, 1e-17, 1e-150, 1e-300, 1e-320, 1e150, 8e307];
        let ((a, x), (b, y)) = (draw(&mut random, &scales), draw(&mut random, &scales));
        let undefined = Interval { defined: Defined::Nowhere, ..Interval::whole() };
        let truth = operate_exactly(operation, x, y).map_or(undefined, Interval::between);
        let quick = operate(operation, &Interval::between(a), &Interval::between(b));
        let [first, second] = [a, b].map(|ends| Interval::between(ends.map(Ratio::of)));
        for result in [as_ratios(quick), operate(operation, &first, &second)] {
            assert!(holds(&result, &truth), "{operation}: {x:e} in {a:?}, {y:e} in {b:?}");
            defined += usize::from(result.defined == Defined::Everywhere);
        }
    }
    assert!(defined > 33_800, "only {defined} results are known to be defined");
}

#[test]
fn a_function_holds_its_value_for_any_member() {
    use Elementary::*;
    let all = [Exp, ExpMinusOne, Log, LogOnePlus, Tanh, Erf, Erfc, Sin, Cos];
    let (mut random, mut narrow) = (Random::new(0), 0);
    let usual = all.into_iter().chain([Softplus, Softsign, Tanhshrink]).cycle().take(3000);
    for function in usual.chain([Exp2, Log2, ErfInverse, Atan].into_iter().cycle().take(1000)) {
        let (ends, x) = draw(&mut random, &[1.0, 1.0, 0.3, 2.0, 5.0, 1e-6, 1e-22, 70.0, 600.0]);
        let truth = Interval::exactly(Ratio::of(x).with_precision(200)).apply(function);
        let precise = Interval::between(ends.map(Ratio::of)).apply(function);
        assert!(holds(&precise, &truth), "{function:?}({x:e}) in {ends:?}");
        let quick = Interval::between(ends).apply(function);
        let has_ends = !(quick.low.is_nan() || quick.high.is_nan());
        assert!(!has_ends || holds(&as_ratios(quick), &truth), "{function:?}({x:e}) in {ends:?}");
        let [low, high] = [precise.low, precise.high];
        let single = |end: Ratio| end.round(&Format::FLOAT32, Rounding::NearestEven);
        narrow += usize::from(single(low) == single(high));
    }
    assert!(narrow > 1500, "only {narrow} results decide a float32 value");
}

/// The platform's `powf` is the reference, which is accurate far beyond this tolerance.
#[test]
fn a_power_holds_its_value_for_any_members_and_is_defined_where_that_is() {
    let (mut random, mut defined) = (Random::new(0), 0);
    for _ in 0..4000 {
        let [(a, x), (b, y)] =
            [(); 2].map(|()| draw(&mut random, &[1.0, 1.0, 2.0, 3.0, 0.5, 1e-3]));
        if x.is_subnormal() {
            // Its powers leave the range of the reference.
            continue;
        }
        let real = x.powf(y);
        let near = Interval::of(real).times(&Interval::between([1.0 - 1e-13, 1.0 + 1e-13]));
        let undefined = Interval { defined: Defined::Nowhere, ..Interval::whole() };
        let truth = if real.is_finite() { as_ratios(near) } else { undefined };
        let quick = Interval::between(a).power(&Interval::between(b));
        let [base, exponent] = [a, b].map(|ends| Interval::between(ends.map(Ratio::of)));
        for result in [as_ratios(quick), base.power(&exponent)] {
            assert!(holds(&result, &truth), "{x:e} in {a:?} to the {y:e} in {b:?}");
            defined += usize::from(result.defined == Defined::Everywhere);
        }
    }
    assert!(defined > 2500, "only {defined} results are known to be defined");
}

#[test]
fn the_open_interval_around_an_enclosure_has_its_ends_inside() {
    let around = Interval::around(Dyadic::of(1.5, 64), 64);
    assert!(around.low < exact(1.5) && exact(1.5) < around.high);
}
