//! Range queries against a scan of the inputs.

use std::cell::Cell;

use exactnet_activation::{Activation, Formula, Function, Margin, RealFunction, Tolerance};
use exactnet_base::Progress;
use exactnet_float::{Bound, Encoding, Format, Overflow};

/// Calls `check` with the query's answer and the true range, for intervals between the ranks.
fn scan(
    function: impl Into<RealFunction>,
    format: Format,
    ranks: &[i64],
    check: impl Fn(Bound, Bound) -> bool,
) {
    let function = function.into();
    let activation =
        Activation::correctly_rounded(function.clone(), format, &Progress::default()).unwrap();
    let at = |rank| Bound::of(function.round(format.at_rank(rank), &format).unwrap());
    let stretches: Vec<Bound> =
        ranks.windows(2).map(|ends| (ends[0]..=ends[1]).map(at).collect()).collect();
    for first in 0..ranks.len() {
        let mut truth = at(ranks[first]);
        for last in first..ranks.len() {
            let inputs = Bound::between(format.at_rank(ranks[first]), format.at_rank(ranks[last]));
            let answer = activation.range(inputs);
            assert!(check(answer, truth), "{function} on {inputs:?}: {answer:?}, not {truth:?}");
            truth = truth.hull(stretches.get(last).copied().unwrap_or(Bound::EMPTY));
        }
    }
}

#[test]
fn tables_give_the_exact_range_of_every_interval() {
    for format in ["float8_e5m2", "float8_e4m3fn", "float4_e2m1fn"]
        .map(|name| name.parse::<Format>().unwrap())
    {
        let top = format.rank(format.top());
        let ranks: Vec<i64> = (-top..=top).collect();
        Function::all()
            .into_iter()
            .for_each(|function| scan(function, format, &ranks, |answer, truth| answer == truth));
    }
}

#[test]
fn tables_give_the_exact_result_beyond_the_range_of_float32() {
    let format = Format::ieee(10, 3).unwrap();
    let top = format.rank(format.top());
    let ranks: Vec<i64> = (-top..top).step_by(97).chain([top]).collect();
    scan(Function::Relu, format, &ranks, |answer, truth| answer == truth);
}

#[test]
fn formats_without_a_table_give_ranges_that_hold() {
    let format = Format::ieee(4, 12).unwrap();
    let top = format.rank(format.top());
    let ranks: Vec<i64> = (-top..top).step_by(1237).chain([top]).collect();
    for function in Function::all() {
        let is_tight = !matches!(function, Function::Sin | Function::Cos);
        scan(function, format, &ranks, |answer, truth| {
            if is_tight { answer == truth } else { answer.encloses(truth) }
        });
    }
}

/// Out here an input's last bits decide on which side of a crest it lies.
#[test]
fn waves_give_ranges_that_hold_in_float64() {
    let start = Format::FLOAT64.rank(1e14);
    let ranks: Vec<i64> = (start..start + 1000).step_by(50).collect();
    for function in [Function::Sin, Function::Cos] {
        scan(function, Format::FLOAT64, &ranks, |answer, truth| answer.encloses(truth));
    }
}

/// Returns the share of the intervals on which the answer is exact.
fn scan_formula(text: &str, format: Format, ranks: &[i64]) -> f64 {
    let (exact, all) = (Cell::new(0.0), Cell::new(0.0));
    scan(text.parse::<RealFunction>().unwrap(), format, ranks, |answer, truth| {
        exact.set(exact.get() + f64::from(answer == truth));
        all.set(all.get() + 1.0);
        answer.encloses(truth)
    });
    exact.get() / all.get()
}

#[test]
fn formulas_give_ranges_that_hold_and_are_nearly_all_exact() {
    let format = Format::ieee(4, 12).unwrap();
    let top = format.rank(format.top());
    let ranks: Vec<i64> = (-top..top).step_by(1237).chain([top]).collect();
    let names = RealFunction::all_named().into_iter().map(|it| format!("{it}(x) + 0"));
    let others = [
        "1 / (x - 1)",
        "where(x < 1 / 3, x, x - 5)",
        "x + 2 * sin(x)",
        "x / sqrt(1 + x**2)",
        "abs(abs(x) - 2) * cos(x / 9)",
        "sqrt(4 - x * x) + erfc(x)",
        "x**3 - 30 * x",
        "abs(x)**1.5 - 4 * x",
        "(x * x + 1)**(-x / 9) + 0.3**x",
        "exp2(x / 8) - 3 * log2(1 + x * x)",
        "erfinv(x / 300) - atan(x / 40)",
        "sqrt(x**3) / (x + 40) - sqrt(abs(-x))",
        "x * (27 + x**2) / (27 + 9 * x**2) - tanh(x / (x**2 + 1))",
    ];
    for text in names.chain(others.map(String::from)) {
        let share = scan_formula(&text, format, &ranks);
        assert!(share > 0.95, "{text} is exact on {share} of the intervals");
    }
}

/// These are too many turns for the pieces, and in float64 open ends are not rounded inwards.
#[test]
fn formulas_give_ranges_that_hold_where_their_shape_is_not_known() {
    for (format, from) in [(Format::FLOAT32, 1e6), (Format::FLOAT64, 1e14), (Format::FLOAT64, 0.0)]
    {
        let start = format.rank(from);
        let ranks: Vec<i64> = (start - 200..start + 200).step_by(25).collect();
        for text in
            ["x * sin(x)", "cos(x) / 3 - abs(sin(x))", "x / (3 + abs(x))", "x / sqrt(1 + x * x)"]
        {
            assert!(scan_formula(text, format, &ranks) > 0.1);
        }
    }
}

#[test]
fn a_range_finds_the_value_beside_a_turning_point() {
    let format = Format::ieee(9, 8).unwrap();
    for function in [Function::Gelu, Function::GeluTanh, Function::Swish, Function::Mish] {
        let ranks: Vec<i64> = format.ranks_between(-1.35, -0.7).step_by(3).collect();
        scan(function, format, &ranks, |answer, truth| answer == truth);
    }
}

#[test]
fn ranges_hold_where_overflow_is_nan() {
    let format = Format::new(5, 12, Encoding::TopNan, Overflow::Nan).unwrap();
    let ranks: Vec<i64> = format.ranks_between(-2000.0, 2000.0).step_by(9001).collect();
    for function in [Function::Cosh, Function::OnePlusSquare] {
        scan(function, format, &ranks, |answer, truth| answer.encloses(truth));
    }
}

fn in_float32(function: Function) -> Activation {
    Activation::correctly_rounded(function, Format::FLOAT32, &Progress::default()).unwrap()
}

#[test]
fn a_range_has_both_the_chosen_results_at_infinity_and_the_finite_ones() {
    let tanh = in_float32(Function::Tanh).with_infinities([0.25, 0.5]).unwrap();
    assert_eq!(tanh.range(Bound::NUMBERS), Bound::within(1.0));
    assert_eq!(tanh.range(Bound::between(-f64::INFINITY, -50.0)), Bound::between(-1.0, 0.25));
    assert_eq!(tanh.range(Bound::of(f64::INFINITY)), Bound::of(0.5));
}

#[test]
fn a_tolerance_widens_a_range_at_both_ends() {
    let reference = in_float32(Function::Identity);
    let tolerance =
        Tolerance { reference, margin: Margin::Steps(3), exact_zero: true, at_infinity: true };
    let step = f64::from(f32::EPSILON);
    let wider = Bound::between(1.25 - 3.0 * step, 1.5 + 3.0 * step);
    assert_eq!(tolerance.range(Bound::between(1.25, 1.5)), wider);
}

#[test]
fn a_formula_bounds_its_values_and_slopes_on_every_part() {
    let formula: Formula = "x**3 - x".parse().unwrap();
    let [values, slopes] = formula.values_and_slopes(1.0, 2.0, 64);
    assert!(values.encloses(Bound::between(0.0, 6.0)) && values.width() < 6.1);
    assert!(slopes.encloses(Bound::between(2.0, 11.0)) && slopes.width() < 9.1);
    // Its slope would be zero wherever it is defined.
    let partly_defined: Formula = "where(log(x) < 1e9, 1, 1)".parse().unwrap();
    assert_eq!(partly_defined.values_and_slopes(-1.0, 1.0, 1), [Bound::NUMBERS; 2]);
}

#[test]
fn results_that_tell_the_zeros_apart_are_noticed() {
    for format in [Format::FLOAT8_E5M2, Format::FLOAT32] {
        let others = Format::FLOAT8_E5M2.values_by_pattern().filter(|&x| x != 0.0 && !x.is_nan());
        let others: Vec<_> = others.map(|x| (x, 1.0)).collect();
        for (at_negative_zero, is_ignored) in [(2.0, true), (3.0, false)] {
            let pairs = [&others[..], &[(0.0, 2.0), (-0.0, at_negative_zero)]].concat();
            let activation = Activation::from_pairs(pairs, format, None).unwrap();
            assert_eq!(activation.ignores_signs_and_payloads(), is_ignored, "{format}");
        }
    }
}

#[test]
fn a_recorded_range_covers_both_zeros_and_says_nothing_of_nan() {
    let pairs = vec![(0.0, 2.0), (-0.0, 3.0)];
    let recorded = Activation::from_pairs(pairs, Format::FLOAT32, None).unwrap();
    assert_eq!(recorded.range(Bound::ZERO), Bound::between(2.0, 3.0));
    assert!(recorded.range(Bound::ZERO.hull(Bound::NAN)).nan_possible);
}
