//! Range queries against a scan of the inputs.

use exactnet_activation::{Activation, Function};
use exactnet_float::{Bound, Format};
use exactnet_job::Progress;

/// Calls `check` with the query's answer and the true range, for intervals between the ranks.
fn scan(function: Function, format: Format, ranks: &[i64], check: impl Fn(Bound, Bound) -> bool) {
    let activation = Activation::correctly_rounded(function, format, &Progress::default()).unwrap();
    let at = |rank| Bound::of(function.round(format.at_rank(rank), &format));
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
