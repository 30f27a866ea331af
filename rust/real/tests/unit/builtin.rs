//! Each short cut of a built-in function, against the formula that defines the function.

use exactnet_base::Random;
use exactnet_float::{Format, power_of_two};

use crate::Function;
use crate::interval::{End, Precise, Ratio};

fn the_long_way(function: Function, x: f64, format: &Format) -> f64 {
    function.formula().round(x, format).unwrap()
}

#[test]
fn an_estimate_near_a_tie_decides_nothing() {
    let (format, tie) = (Format::FLOAT32, 1.0 + power_of_two(-24));
    // Where the estimate decides nothing, the identity is computed at 5.
    let decide =
        |offset| Function::Identity.round_estimates(&[5.0], vec![tie + offset], &format)[0];
    assert!([-1.0, 0.0, 1.0].iter().all(|sign| decide(sign * power_of_two(-42)) == 5.0));
    assert_eq!(decide(-power_of_two(-39)), 1.0);
    assert_eq!(decide(power_of_two(-39)), 1.0 + power_of_two(-23));
}

#[test]
fn small_inputs_round_as_they_do_the_long_way() {
    for format in [(6, 1), (6, 3), (9, 2)].map(|(e, p)| Format::ieee(e, p).unwrap()) {
        for function in Function::all() {
            for size in format.values_at(format.ranks_between(power_of_two(-9), 2.0)) {
                for x in [size, -size] {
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

/// These reach each closed form, each cutoff, and where a ball overflows or underflows.
#[test]
fn extreme_inputs_round_as_they_do_the_long_way() {
    let tiny = [0.0, 5e-324, 1.5e-323, 1e-310, 1e-300, 1e-160, 1e-17, 1e-9];
    let large = [1.0, 22.0, 27.0, 38.3, 39.9, 40.1, 360.0, 710.0, 744.0, 801.0, 1e12, 1e300];
    for format in [Format::FLOAT64, Format::FLOAT32, Format::FLOAT8_E4M3FN] {
        let sizes = tiny.into_iter().chain(large).chain([format.least_positive(), f64::INFINITY]);
        for x in sizes.flat_map(|size| [size, -size].map(|x| format.round(x))) {
            for function in Function::all() {
                let results = [function.round(x, &format), the_long_way(function, x, &format)];
                let [quick, defined] = results.map(|y| format.to_bits(y));
                assert_eq!(quick, defined, "{function}({x:e}) in {format}");
            }
        }
    }
}

#[test]
fn tiny_inputs_round_as_they_do_the_long_way() {
    let (mut random, format) = (Random::new(0), Format::FLOAT64);
    for exponent in (-1074..-1010).chain((-1010..-140).step_by(7)) {
        let size = random.significand() * power_of_two(exponent);
        for (function, x) in
            [Function::Selu, Function::Mish].map(|it| [(it, size), (it, -size)]).concat()
        {
            assert_eq!(function.round(x, &format), the_long_way(function, x, &format), "{x:e}");
        }
    }
}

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
            let real = the_long_way(function, x, &Format::FLOAT64);
            let error = (function.estimates(&[x], &single)[0] - real).abs();
            assert!(error <= real.abs() * power_of_two(-43), "{function}({x}) errs by {error}");
        }
    }
}

#[test]
fn a_ball_contains_the_value_to_nearly_its_whole_precision() {
    let mut random = Random::new(0);
    for function in Function::all().into_iter().cycle().take(1800) {
        let reach = if matches!(function, Function::Sin | Function::Cos) { 40 } else { 3 };
        let x = random.significand() * power_of_two(random.among(&[-40, -3, -1, 0, 1, 2, reach]));
        let (ball, exact) =
            (function.formula().ball(x).unwrap(), function.formula().precisely(x, 256));
        let offsets = Precise::around(ball.to_dyadic(), 256).minus(&exact).to_doubles();
        assert!(offsets.low <= 0.0 && 0.0 <= offsets.high, "{function}({x:e}): {offsets:?}");
        let most = exact.to_doubles().low.abs() * power_of_two(-60) + 1e-300;
        assert!(offsets.high - offsets.low <= most, "{function}({x:e}): {offsets:?}");
    }
}

#[test]
fn a_function_turns_only_where_its_shape_says() {
    let at = |function: Function, x| function.formula().precisely(x, 256);
    for function in
        Function::all().into_iter().filter(|it| ![Function::Sin, Function::Cos].contains(it))
    {
        let mut inputs: Vec<f64> = (-160..=160).map(|step| f64::from(step) / 8.0).collect();
        if let Some(turn) = function.turning_point().filter(|&turn| turn != 0.0) {
            inputs.extend([turn.next_down(), turn, turn.next_up()]);
        }
        inputs.sort_by(f64::total_cmp);
        for ends in inputs.windows(2) {
            let change = at(function, ends[1]).minus(&at(function, ends[0]));
            let rises = change.low >= Ratio::of(0.0);
            assert_eq!(function.rises(ends[0], ends[1]), Some(rises), "{function} on {ends:?}");
        }
    }
}
