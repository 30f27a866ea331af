//! The short cuts of correct rounding.

use exactnet_float::{Format, power_of_two};

use crate::real::formulas::enclose;
use crate::real::{Enclosure, Wide};
use crate::{Function, quick};

fn the_long_way(function: Function, x: f64, format: &Format) -> f64 {
    enclose(function, x, Wide::of(x, 256)).round_ends(format).0
}

#[test]
fn an_estimate_near_a_tie_decides_nothing() {
    let (format, tie) = (Format::FLOAT32, 1.0 + power_of_two(-24));
    let decide = |offset: f64| {
        let mut results = [tie + offset];
        quick::round_estimates(&[1.0], &mut results, &format);
        results[0]
    };
    assert!([-1.0, 0.0, 1.0].iter().all(|sign| decide(sign * power_of_two(-42)).is_nan()));
    assert_eq!(decide(-power_of_two(-39)), 1.0);
    assert_eq!(decide(power_of_two(-39)), 1.0 + power_of_two(-23));
}

#[test]
fn small_inputs_round_as_they_do_the_long_way() {
    for format in [(6, 1), (6, 3), (9, 2)].map(|(e, p)| Format::ieee(e, p).unwrap()) {
        for function in Function::all() {
            for size in format.values_at(format.ranks_between(power_of_two(-9), 2.0)) {
                for x in [size, -size].into_iter().filter(|_| function != Function::OnePlusSquare) {
                    let expected = the_long_way(function, x, &format);
                    assert_eq!(function.round(x, &format), expected, "{function}({x}) in {format}");
                }
            }
        }
    }
}

/// Recent results are kept in a table, in which two inputs can have one place.
#[test]
fn a_remembered_result_is_never_given_for_another_input() {
    for x in (1..3000).map(|step| f64::from(step) / 4096.0) {
        for format in [Format::FLOAT64, Format::ieee(9, 30).unwrap()] {
            assert_eq!(Function::Sin.round(x, &format), the_long_way(Function::Sin, x, &format));
        }
    }
}
