//! What is concluded from a formula's intervals. `src/formula/mod.rs` includes these tests.

use exactnet_float::Format;

use super::Formula;
use crate::interval::Interval;

fn parsed(text: &str) -> Formula {
    text.parse().unwrap()
}

/// Each formula comes with the same in `f64`, and the most by which its enclosures may be too wide.
#[test]
fn a_factored_enclosure_holds_the_values_closely() {
    type Case = (&'static str, fn(f64) -> f64, f64);
    let cases: [Case; 6] = [
        ("x / sqrt(1 + x**2)", |x| x / (1.0 + x * x).sqrt(), 1.1),
        ("sqrt(abs(x) + 1)", |x| (x.abs() + 1.0).sqrt(), 1.1),
        ("sqrt(abs(x)**3 + 1) / x", |x| (x.abs().powi(3) + 1.0).sqrt() / x, 12.0),
        ("(-x * (x - 1)) / (x**2 + 2)", |x| -x * (x - 1.0) / (x * x + 2.0), 2.0),
        ("(x**2 + 3)**2 / x**4", |x| (x * x + 3.0).powi(2) / x.powi(4), 1.1),
        ("abs(x) / (3 * x + x**2)", |x| x.abs() / (3.0 * x + x * x), 2.0),
    ];
    for (text, plain, most) in cases {
        for [low, high] in [[8.0, 32.0], [-32.0, -8.0], [0.03, 0.12], [-0.12, -0.03]] {
            let found = parsed(text).graph.factored_enclosure(Interval::between([low, high]));
            let values = (1..1000).map(|step| plain(low + (high - low) * f64::from(step) / 1000.0));
            let (least, greatest) =
                (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
            assert!(
                found.is_defined() && found.low < least && greatest < found.high,
                "{text} from {low}"
            );
            let ratio = (found.high - found.low) / (greatest - least);
            assert!(ratio < most, "{text} from {low}: {ratio}");
        }
    }
}

#[test]
fn a_function_has_no_slope_where_it_has_no_value() {
    let slopes = parsed("log(x)").graph.behaviour(-2.0, -1.0).slopes;
    assert_eq!([slopes.low, slopes.high], [f64::NEG_INFINITY, f64::INFINITY]);
}

/// The first intervals reach from far below zero to a number that rounds to zero, or the reverse.
#[test]
fn an_interval_with_one_end_near_zero_does_not_decide_a_zero() {
    let nothing = "1e70 * (sin(x)**2 + cos(x)**2 - 1)";
    for (text, expected) in
        [(format!("min({nothing} - 1, 1e-80)"), -1.0), (format!("max({nothing} + 1, -1e-80)"), 1.0)]
    {
        for needs_signs in [false, true] {
            let (results, _) = parsed(&text)
                .round_each(&[0.5], &Format::FLOAT32, needs_signs, &Default::default())
                .unwrap();
            assert_eq!(results, [expected], "{text}");
        }
    }
}

#[test]
fn a_cancelled_job_stops_before_the_next_slow_input() {
    let (formula, progress) = (parsed("sin(exp(exp(x)))"), exactnet_base::Progress::default());
    let round = || formula.round_each(&[6.0], &Format::FLOAT16, true, &progress).map(drop);
    assert!(round().is_ok());
    progress.cancel();
    assert!(matches!(round(), Err(exactnet_base::Error::Cancelled)));
}
