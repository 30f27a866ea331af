//! Enclosures hold what far longer arithmetic gives. A result in a format hardly ever shows a radius
//! that is too small, so these tests look at the ends themselves.

use exactnet_base::Random;
use exactnet_float::{Format, power_of_two};

use crate::interval::{Ball, Constant, Dyadic, Enclosure};

const LONG: u64 = 600;

/// The ends of `dyadic − exact`.
fn offsets(dyadic: Dyadic, exact: &Dyadic) -> (f64, f64) {
    (dyadic.with_precision(LONG) - exact.clone()).round_ends(&Format::FLOAT64)
}

fn holds(dyadic: Dyadic, exact: &Dyadic) -> bool {
    let (below, above) = offsets(dyadic, exact);
    below <= 0.0 && 0.0 <= above
}

/// A ball, and two numbers in it that are as far apart as it was asked to be wide.
fn ball(random: &mut Random) -> (Ball, [Dyadic; 2]) {
    let high = random.significand() * power_of_two(random.among(&[-30, 0, 0, 5]));
    let spread = power_of_two(random.among(&[-2, -20, -55, -80, -200]));
    let lows = [(); 2].map(|()| high * spread * random.significand());
    let [a, b] = lows.map(|low| Ball::of(high) + Ball::of(low));
    (a.hull(b), lows.map(|low| Dyadic::of(high, LONG).plus(low)))
}

fn operate<E: Enclosure>(operation: usize, a: E, b: E) -> E {
    match operation {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a.over(7.0) - b,
        _ => a / b.squared(),
    }
}

#[test]
fn an_operation_on_balls_holds_its_result_for_any_members() {
    let mut random = Random::new(0);
    for operation in (0..5).cycle().take(4000) {
        let ((a, in_a), (b, in_b)) = (ball(&mut random), ball(&mut random));
        let result = operate(operation, a, b);
        let (least, greatest) = result.round_ends(&Format::FLOAT64);
        for (x, y) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let exact = operate(operation, in_a[x].clone(), in_b[y].clone());
            let nearest = exact.round_ends(&Format::FLOAT64).0;
            assert!(least <= nearest && nearest <= greatest, "{operation}: {a:?} {b:?}");
            if greatest.is_finite() {
                assert!(holds(result.to_dyadic(), &exact), "{operation}: {a:?} {b:?}");
                assert!(nearest.abs() <= power_of_two(result.size() as i32));
            }
        }
    }
}

/// Once the leading part is taken away, the roundings of the earlier operations are all that is left.
#[test]
fn a_ball_holds_what_remains_after_cancellation() {
    let mut random = Random::new(0);
    for operation in (0..5).cycle().take(2000) {
        let mut number =
            || random.significand() * power_of_two(random.among(&[-110, -60, -50, -1, 0]));
        let (first, others) = (number(), [(); 4].map(|()| number()));
        let ball = others.iter().fold(Ball::of(first), |a, &b| operate(operation, a, Ball::of(b)));
        let exact = others
            .iter()
            .fold(Dyadic::of(first, LONG), |a, &b| operate(operation, a, Dyadic::of(b, LONG)));
        let leading = exact.round_ends(&Format::FLOAT64).0;
        assert!(
            holds(ball.plus(-leading).to_dyadic(), &exact.plus(-leading)),
            "{operation}: {ball:?}"
        );
    }
}

#[test]
fn a_ball_holds_the_interval_that_it_is_made_from() {
    let mut random = Random::new(0);
    for _ in 0..500 {
        let (_, ends) = ball(&mut random);
        let around = Ball::around(ends[0].clone().hull(ends[1].clone()));
        assert!(ends.iter().all(|end| holds(around.to_dyadic(), end)), "{around:?}");
    }
}

#[test]
fn a_square_root_and_a_constant_are_enclosed_at_a_low_precision() {
    for n in 2..4000 {
        let root = Dyadic::of(n.into(), 12).sqrt().with_precision(LONG);
        assert!(holds(root.squared(), &Dyadic::of(n.into(), LONG)), "{n}");
    }
    for constant in [Constant::HalfPi, Constant::LogTwo, Constant::ErfSlope] {
        assert!(holds(constant.at(16), &constant.at(LONG)));
    }
}
