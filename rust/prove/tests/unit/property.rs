//! Inequalities and parts, against exact arithmetic and runs at every input.

use exactnet_base::Progress;
use exactnet_float::Bound;

use super::part::where_at_most_zero;
use super::*;
use crate::domains::lines::Plane;
use crate::outputs::BoxBounder;
use crate::tests::draws::*;
use crate::tests::exact::{Exact, exact};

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
        let allowance = crate::tests::allowance(&net, &scope);
        let bounder = BoxBounder::new(&allowance, &scope, &progress);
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
