//! Inequalities, parts and verdicts, against exact arithmetic and runs at every input.

use std::time::Duration;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format, power_of_two};
use exactnet_graph::{Matrix, Network};
use exactnet_sum::{Choice, Execution, Scope};
use num_bigint::BigInt;

use super::part::where_at_most_zero;
use super::*;
use crate::linear::Plane;
use crate::outputs::BoxBounder;
use crate::tests::draws::*;
use crate::tests::exact::{Exact, exact};

/// The terms add up to at most `limit`, or if `is_strict` to less. All are multiples of 2⁻⁴⁰.
fn inequality(terms: &[(usize, f64)], limit: f64, is_strict: bool) -> Inequality {
    let whole = |x: f64| BigInt::from((x * power_of_two(40)) as i128);
    Inequality::new(terms.iter().map(|&(it, x)| (it, whole(x))).collect(), whole(limit), is_strict)
}

fn at_least(variable: usize, limit: f64) -> Inequality {
    inequality(&[(variable, -1.0)], -limit, false)
}

fn above(variable: usize, limit: f64) -> Inequality {
    inequality(&[(variable, -1.0)], -limit, true)
}

fn case(inputs: &[Bound], clauses: &[&[Inequality]]) -> Case {
    Case { inputs: inputs.to_vec(), clauses: clauses.iter().map(|it| it.to_vec()).collect() }
}

fn plain() -> Scope {
    Execution::default().into()
}

fn decide(net: &Network, cases: &[Case], scope: &Scope) -> Result<PropertyVerdict> {
    verify_property(net, cases, scope, None, &Progress::default())
}

/// "proved", the case and the run that refute it, or why it is open and where.
fn summary(net: &Network, cases: &[Case], scope: &Scope) -> String {
    match decide(net, cases, scope).unwrap() {
        PropertyVerdict::Proved { .. } => "proved".to_owned(),
        PropertyVerdict::Refuted(it) => {
            format!("case {}: {:?} gives {:?}", it.row, it.input, it.got)
        }
        PropertyVerdict::Unknown { stop, left, input, .. } => {
            format!("{stop:?}: {left} by {input:?}")
        }
    }
}

#[test]
fn an_inequality_is_decided_exactly_at_the_corners() {
    let mut draws = Draws::new();
    let numbers = [-3.0, -1.0, -5e-324, 0.0, 5e-324, 0.1, 1.0, 2.0, 1e300];
    for _ in 0..400 {
        let mut whole = || draws.below(5) as i32 - 2;
        let (terms, limit) = ([0, 1, 0].map(|variable| (variable, whole())), f64::from(whole()));
        let mut end = || Bound::of(draws.among(&numbers));
        let (ranges, is_strict) = ([end().hull(end()), end().hull(end())], draws.below(2) == 0);
        let holds = |x: &Vec<f64>| {
            let sum: Exact = terms.iter().map(|&(it, times)| exact(x[it]) * f64::from(times)).sum();
            if is_strict { sum < limit } else { sum <= limit }
        };
        let corners = grid(ranges.map(|it| vec![it.least, it.greatest]));
        let own = inequality(&terms.map(|(it, times)| (it, times.into())), limit, is_strict);
        assert_eq!(own.may_hold(|it| ranges[it]), corners.iter().any(holds));
        assert_eq!(own.must_hold(|it| ranges[it]), corners.iter().all(holds));
    }
}

#[test]
fn an_infinity_decides_an_inequality_and_opposite_ones_tie() {
    let holds = |weight, x: [f64; 2]| {
        let terms = [(0, 1.0), (1, weight)];
        [false, true].map(|it| inequality(&terms, 0.0, it).must_hold(|it| Bound::of(x[it])))
    };
    assert_eq!([holds(-1.0, [1e9, INF]), holds(1.0, [-INF, -INF])], [[true; 2]; 2]);
    assert_eq!([holds(-1.0, [INF, 1e9]), holds(-1.0, [0.0, -INF])], [[false; 2]; 2]);
    assert_eq!(holds(-1.0, [INF, INF]), [true, false]);
    assert_eq!(holds(0.0, [-1.0, INF]), [true; 2]);
}

#[test]
fn the_rough_form_of_an_inequality_holds_wherever_it_does() {
    let mut draws = Draws::new();
    // With the last size, the second coefficient underflows.
    for (shift, size) in [(0, 1.0), (0, 1e9), (1200, 1e300)].repeat(40) {
        let x = [draws.near(if shift == 0 { size } else { 0.0 }), draws.near(size)];
        let mut long = || exact(draws.near(1.0)).0 * exact(draws.near(1.0)).0;
        let times = [long() << shift, long()];
        // The limit is the sum at `x`, rounded up to a whole number.
        let Exact(sum, power) = (0..2).map(|it| Exact(times[it].clone(), 0) * x[it]).sum();
        let limit = (sum >> -power) + 1;
        let own = Inequality::new(times.into_iter().enumerate().collect(), limit, false);
        assert!(own.must_hold(|it| Bound::of(x[it])));
        let rough: Exact = own.rough_terms().iter().map(|&(it, times)| exact(times) * x[it]).sum();
        assert!(exact(own.rough_limit(|it| Bound::of(x[it]))).is_just_above(rough, 1e-13 * size));
    }
    assert!(at_least(0, 0.0).rough_limit(|_| Bound::ZERO) >= 0.0);
}

#[test]
fn ranges_rule_out_clauses_and_nan_counts_whatever_the_outputs() {
    let clauses =
        [vec![at_least(0, 1.0), at_least(1, 5.0)], vec![at_least(0, 2.0), at_least(2, 5.0)]];
    let allowed = on_inputs(&clauses, 1);
    let violation = || Violation::new(&clauses, &allowed);
    // Whether a violation is possible, and whether it is certain.
    let at = |x: f64, outputs: [Bound; 2]| {
        let x = [Bound::of(x)];
        [violation().remains_possible(&x, &outputs), violation().is_certain(&x, &outputs)]
    };
    let (low, high) = (Bound::between(0.0, 4.0), Bound::between(5.0, 6.0));
    assert_eq!([at(1.0, [low, high]), at(0.0, [low, Bound::NAN])], [[false; 2]; 2]);
    assert_eq!([at(2.0, [low, high]), at(1.0, [low, Bound::NAN])], [[true; 2]; 2]);
    assert_eq!(at(1.0, [low.hull(high), low]), [true, false]);
    assert_eq!(at(1.0, [low, low.hull(Bound::NAN)]), [true, false]);
}

#[test]
fn a_plane_cuts_a_box_to_the_values_at_which_it_can_be_at_most_zero() {
    let (mut draws, format) = (Draws::new(), ieee(4, 3));
    for _ in 0..150 {
        let inputs = [(); 2].map(|()| draws.span(&format, 1.0, 8));
        let slopes = [(); 2].map(|()| draws.among(&[-1.5, -0.25, 0.0, 0.5, 1.0]));
        let points = every_point(&inputs, &format);
        let sum = |x: &[f64]| slopes[0] * x[0] + slopes[1] * x[1];
        let offset = draws.among(&[0.0, 0.0, 0.125]) - sum(&draws.among(&points));
        let kept: Vec<_> = points.iter().filter(|x| sum(x) + offset <= 0.0).collect();
        let hull = |input: usize| kept.iter().map(|x| Bound::of(x[input])).collect();
        let truth = (!kept.is_empty()).then(|| vec![hull(0), hull(1)]);
        let plane = Plane { slopes: slopes.to_vec(), offset };
        assert_eq!(where_at_most_zero(&plane, &inputs, &format), truth, "{plane:?} {inputs:?}");
    }
}

#[test]
fn narrowing_keeps_every_violation_and_little_else() {
    let (mut draws, progress, format) = (Draws::new(), Progress::default(), ieee(4, 6));
    let kinds = ["relu", "relu", "tanh"].map(|name| activation(name, format));
    let (mut kept, mut needed) = (0, 0);
    for activation in kinds.iter().cycle().take(60) {
        let net = draws.network(activation, &[2, 3, 2]);
        let (scope, executions) = draws.scope(&format, 2);
        let axes = [(); 2].map(|()| {
            let start = draws.up_to(1.0);
            Vec::from_iter((0..6).map(|count| format.round(start + 0.2 * f64::from(count))))
        });
        let (inputs, points) = (axes.each_ref().map(|it| Bound::between(it[0], it[5])), grid(axes));
        let outputs = run(&net, &points, &executions[0]);
        let rows: Vec<Vec<f64>> =
            points.iter().zip(outputs).map(|(x, y)| [x, &y[..]].concat()).collect();
        // Each inequality holds at a few of the points, or just at none.
        let mut draw = || {
            let times =
                [0.25, 0.0, 1.0, 0.5].map(|size| size * draws.among(&[-1.0, 0.0, 1.0, 1.0]));
            let sum = |row: &Vec<f64>| row.iter().zip(times).map(|(x, it)| x * it).sum();
            let sums: Vec<f64> = rows.iter().map(sum).collect();
            let mut sorted = sums.clone();
            sorted.sort_by(f64::total_cmp);
            let limit = draws.among(&[sorted[0] - 0.5, sorted[0], sorted[3], sorted[20]]);
            let own = inequality(&Vec::from_iter(times.into_iter().enumerate()), limit, false);
            (own, Vec::from_iter(sums.iter().map(|&sum| sum <= limit)))
        };
        let [(a, at_a), (b, at_b), (c, at_c)] = [draw(), draw(), draw()];
        let clauses = [vec![a, b], vec![c]];
        let holds = |row: usize| [at_a[row] && at_b[row], at_c[row]];

        let allowed = on_inputs(&clauses, 2);
        let violation = Violation::new(&clauses, &allowed);
        let mut part = Part { origin: 0, inputs: inputs.to_vec(), violation };
        let bounder = BoxBounder::new(&net, &scope, &progress).unwrap();
        let is_open = part.narrow(&bounder, None).unwrap().is_some();
        for (row, x) in points.iter().enumerate() {
            let is_inside = is_open && part.inputs.iter().zip(x).all(|(it, &x)| it.includes(x));
            for (clause, holds) in clauses.iter().zip(holds(row)) {
                let is_kept =
                    is_inside && part.violation.clauses.iter().any(|it| it.len() == clause.len());
                assert!(is_kept || !holds, "{scope} at {x:?}");
                (kept, needed) = (kept + usize::from(is_kept), needed + usize::from(holds));
            }
        }
    }
    assert!(2 * kept < 5 * needed, "{kept} for {needed}");
}

#[test]
fn a_limit_is_reached_or_not_to_the_last_place() {
    let (mut draws, format) = (Draws::new(), ieee(4, 4));
    let kinds = ["relu", "sin"].map(|name| activation(name, format));
    let mut total = 0;
    for activation in kinds.iter().cycle().take(8) {
        let (net, execution) = (draws.network(activation, &[2, 5, 1]), draws.execution(&format));
        let inputs = [Bound::between(0.25, 2.0), Bound::between(-2.0, -0.25)];
        let outputs = run(&net, &every_point(&inputs, &format), &execution).concat();
        let (greatest, scope) =
            (outputs.into_iter().fold(-INF, f64::max), execution.clone().into());
        let verdict = |it| decide(&net, &[case(&inputs, &[&[it]])], &scope).unwrap();
        let PropertyVerdict::Refuted(found) = verdict(at_least(2, greatest)) else { panic!() };
        assert_eq!(run(&net, &[found.input], &execution), [[greatest]]);
        let beyond = verdict(above(2, greatest));
        let PropertyVerdict::Proved { boxes } = beyond else { panic!("{beyond:?}") };
        assert!(boxes > 0);
        total += boxes;
    }
    assert!(total <= 85, "{total} boxes");
}

/// No sample meets this violation, and no slope leads to it.
#[test]
fn a_single_violation_among_millions_of_inputs_is_found() {
    let format = ieee(5, 2);
    let spike = tabulated(format, |x| f64::from(x == 0.0));
    let identity = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let net = network(&spike, &[(&identity, &[-0.375, 5.0, -96.0]), (&[1.0; 3], &[0.0])]);
    let within = |range, limit| case(&[range; 3], &[&[at_least(3, limit)]]);
    let (nothing, all) = (Bound::between(8.5, 9.5), Bound::within(1024.0));
    let cases =
        [within(Bound::of(8.0), 1.0), within(Bound::between(1.0, 8.0), 1.0), within(all, 3.0)];
    assert_eq!(summary(&net, &cases, &plain()), "case 2: [0.375, -5.0, 96.0] gives [3.0]");
    assert_eq!(summary(&net, &cases[..2], &plain()), "proved");
    assert!(decide(&net, &[within(nothing, 0.0)], &plain()).is_err());
    assert!(decide(&net, &[], &plain()).is_err());
    // Wherever time runs out, the part with the violation is not lost.
    for timeout in (5..14).map(|power| Some(Duration::from_micros(1 << power))) {
        let verdict = verify_property(&net, &cases[2..], &plain(), timeout, &Progress::default());
        assert!(!matches!(verdict.unwrap(), PropertyVerdict::Proved { .. }));
    }
}

#[test]
fn a_violation_in_another_order_is_found() {
    let net = network(&activation("identity", ieee(5, 2)), &[(&[1.0; 3], &[0.0])]);
    let inputs = [Bound::of(8.0), Bound::between(0.25, 1.0), Bound::of(1.0)];
    let cases = |limit| [case(&inputs, &[&[at_least(3, limit), at_least(1, 1.0)]])];
    assert_eq!(summary(&net, &cases(10.0), &plain()), "proved");
    assert_eq!(
        summary(&net, &cases(10.0), &Scope::ANY_ORDER),
        "case 0: [8.0, 1.0, 1.0] gives [10.0]"
    );
    assert_eq!(summary(&net, &cases(10.5), &Scope::ANY_ORDER), "proved");
    // Its bounds cover every order, but no other order may refute this scope.
    let one_order = Scope { fma: Choice::Either, ..plain() };
    assert!(summary(&net, &cases(10.0), &one_order).starts_with("Rounding"));
}

#[test]
fn nan_is_a_violation_at_the_inputs_that_are_meant() {
    // The output is 0 up to 15, and NaN from 16 on.
    let identity = activation("identity", ieee(4, 3));
    let net = network(&identity, &[(&[16.0, 16.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])]);
    let verdict = |clauses: &[&[Inequality]]| {
        summary(&net, &[case(&[Bound::between(14.0, 16.0)], clauses)], &plain())
    };
    let (never, small) = (above(1, 0.0), inequality(&[(0, 1.0)], 15.0, false));
    let only_small = [never.clone(), small];
    assert_eq!(verdict(&[&only_small]), "proved");
    let large = [never.clone(), at_least(0, 16.0)];
    for clauses in [&[][..], &[&[never][..]], &[&only_small, &large], &[&only_small, &large[..1]]] {
        assert_eq!(verdict(clauses), "case 0: [16.0] gives [NaN]");
    }
}

/// The difference of two uses of a band. Each member gives 0, and a mixture does not below 0.
fn mixture(last: &[f64], bias: &[f64]) -> Network {
    let members = ["relu", "identity"].map(|name| activation(name, ieee(4, 3)));
    network(&Activation::any_of(&members).unwrap(), &[(&[1.0, 1.0], &[0.0; 2]), (last, bias)])
}

#[test]
fn what_neither_bounds_nor_runs_settle_is_unknown() {
    let net = mixture(&[1.0, -1.0], &[0.0]);
    let within =
        |least, greatest| case(&[Bound::between(least, greatest)], &[&[at_least(1, 11.0)]]);
    let cases = [within(1.0, 2.0), within(-11.0, -8.0)];
    for scope in [plain(), Scope::ANY_ORDER] {
        assert_eq!(summary(&net, &cases, &scope), "Rounding: 0.125 by [-11.0]");
    }
    let in_no_time =
        verify_property(&net, &cases[1..], &plain(), Some(Duration::ZERO), &Progress::default());
    let (stop, input) = (Stop::Timeout, vec![-10.0]);
    assert_eq!(in_no_time.unwrap(), PropertyVerdict::Unknown { stop, boxes: 0, left: 1.0, input });
    let in_an_hour = Some(Duration::from_secs(3600));
    let verdict = verify_property(&net, &cases[..1], &plain(), in_an_hour, &Progress::default());
    assert_eq!(verdict.unwrap(), PropertyVerdict::Proved { boxes: 1 });
}

#[test]
fn any_member_of_a_band_refutes() {
    let cases = [case(&[Bound::of(-2.0)], &[&[inequality(&[(1, 1.0)], 0.0, true)]])];
    let verdict = summary(&mixture(&[1.0, 0.0], &[0.0]), &cases, &plain());
    assert_eq!(verdict, "case 0: [-2.0] gives [-2.0]");
}

#[test]
fn a_table_that_tells_the_zeros_apart_refutes_only_if_both_violate() {
    let table = tabulated(ieee(4, 3), |x| if x == 0.0 && x.is_sign_negative() { 1.0 } else { x });
    let net = network(&table, &[(&[1.0], &[0.0]), (&[1.0], &[0.0])]);
    let verdict = |it| summary(&net, &[case(&[Bound::ZERO], &[&[it]])], &plain());
    assert_eq!(verdict(at_least(1, 1.0)), "Rounding: 1 by [0.0]");
    assert_eq!(verdict(inequality(&[(1, 1.0)], 0.0, false)), "Rounding: 1 by [0.0]");
    assert_eq!(verdict(at_least(1, 0.0)), "case 0: [0.0] gives [0.0]");
}

#[test]
fn a_property_that_does_not_suit_the_network_is_rejected() {
    let rejects = |activation, variable| {
        let net = network(&activation, &[(&[1.0; 3], &[0.0])]);
        decide(&net, &[case(&[Bound::ZERO; 3], &[&[above(variable, 0.0)]])], &plain()).is_err()
    };
    let relu = activation("relu", Format::FLOAT32);
    assert!(!rejects(relu.clone(), 3) && rejects(relu, 4));
    assert!(rejects(Activation::from_pairs(vec![(0.0, 0.0)], Format::FLOAT32, None).unwrap(), 3));
}

fn classes(net: &Network, x: &[f64], scope: &Scope) -> Result<Vec<String>> {
    let x = Matrix::new(x.to_vec(), net.inputs())?;
    let describe = |verdict| match verdict {
        ClassVerdict::Proved { class } => format!("{class}"),
        ClassVerdict::Refuted { class, run } => {
            format!("{class}, but row {} gives {:?}", run.row, run.got)
        }
        ClassVerdict::Unknown { class, rivals } => format!("{class} or {rivals:?}"),
    };
    Ok(verify_classes(net, &x, scope, None, &Progress::default())?
        .into_iter()
        .map(describe)
        .collect())
}

#[test]
fn a_class_is_proved_only_if_it_wins_in_every_execution() {
    // The last output is a sum of three inputs, and the others are an input and a constant.
    let weights = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0];
    let net = network(&activation("identity", ieee(5, 2)), &[(&weights, &[0.0, 2.0, 0.0])]);
    let x =
        [[1.0, 0.0, 0.0, 2.0], [8.0, 1.0, 1.0, 10.0], [8.0, 1.0, 1.0, 12.0], [0.0; 4], [4.0; 4]];
    let tie = "0, but row 0 gives [2.0, 2.0, 1.0]";
    assert_eq!(classes(&net, &x.concat(), &plain()).unwrap(), [tie, "0", "0", "1", "2"]);
    assert_eq!(
        classes(&net, &x.concat(), &Scope::ANY_ORDER).unwrap(),
        [tie, "0, but row 1 gives [10.0, 2.0, 10.0]", "0", "1", "2"]
    );

    let ties = classes(&net, &x[0].repeat(2), &plain()).unwrap();
    assert_eq!(ties, [tie, &tie.replace("row 0", "row 1")]);

    let net = mixture(&[0.0, 0.0, 0.0, 0.0, 1.0, -1.0], &[0.0, 4.0, 0.0]);
    assert_eq!(classes(&net, &[-2.0, -4.0], &plain()).unwrap(), ["1", "1 or [2]"]);
    let net = mixture(&[1.0, 0.0, 0.0, 0.0], &[0.0; 2]);
    assert_eq!(classes(&net, &[INF], &plain()).unwrap(), ["0, but row 0 gives [NaN, NaN]"]);
    assert!(classes(&mixture(&[1.0; 2], &[0.0]), &[1.0], &plain()).is_err());
}
