//! Range queries against a scan of the inputs.

use std::cell::Cell;

use exactnet_activation::{Activation, Function, RealFunction};
use exactnet_float::{Bound, Format};
use exactnet_job::Progress;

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
