//! Small networks whose truth can be worked out by hand.

use std::sync::Arc;

use exactnet_activation::{Activation, Function, Kernel};
use exactnet_base::{Error, Progress, Verdict};
use exactnet_float::{Bound, Encoding, Format, Operator, Overflow};
use exactnet_graph::{Layer, Matrix, Network, Operation, Table};
use exactnet_prove::{TableVerdict, output_bounds, record_proof};
use exactnet_search::{find_difference, verify};
use exactnet_sum::{BiasPosition, Execution, Freedom, Order, Scope};

use crate::draws::{INF, network, tabulated};

/// Two bits of precision: from 8 on, values are 2 apart.
fn format() -> Format {
    "e5m2".parse().unwrap()
}

fn band(functions: &[Function], format: Format) -> Activation {
    let member = |&it| Activation::correctly_rounded(it, format, &Progress::default()).unwrap();
    Activation::any_of(&functions.iter().map(member).collect::<Vec<_>>()).unwrap()
}

fn by_rule(rule: impl Fn(f64) -> f64) -> Activation {
    tabulated(format(), rule)
}

fn sum(weights: &[f64], bias: f64) -> Network {
    network(&band(&[Function::Identity], format()), &[(weights, &[bias])])
}

fn passing_through(activation: &Activation) -> Network {
    network(activation, &[(&[1.0], &[0.0]), (&[1.0], &[0.0])])
}

fn rows(net: &Network, x: &[f64]) -> Matrix {
    Matrix::new(x.to_vec(), net.inputs()).unwrap()
}

fn decide(net: &Network, table: &Table, scope: &Scope) -> TableVerdict {
    verify(net, table, scope, &Progress::default()).unwrap()
}

/// "proved", the input and the outputs of a counterexample, or the input in doubt.
fn summary(verdict: TableVerdict) -> String {
    match verdict {
        Verdict::Proved(_) => "proved".to_owned(),
        Verdict::Refuted(found) => {
            format!("row {}: {:?} gives {:?}", found.row, found.input, found.got)
        }
        Verdict::Unknown(doubt) => {
            format!("row {}: {:?}, output {}?", doubt.row, doubt.input, doubt.output)
        }
    }
}

fn at(net: &Network, x: &[f64], y: &[f64], scope: &Scope) -> String {
    let targets = Matrix::new(y.to_vec(), net.outputs()).unwrap();
    summary(decide(net, &Table::new(rows(net, x), targets, net.format()).unwrap(), scope))
}

fn bounds(net: &Network, x: &[f64], scope: &Scope) -> Vec<Bound> {
    output_bounds(net, &rows(net, x), scope, &Progress::default()).unwrap().concat()
}

fn plain() -> Scope {
    Scope::from(Execution::default())
}

#[test]
fn each_scope_holds_what_it_says() {
    let net = sum(&[1.0; 3], 0.0);
    assert_eq!(at(&net, &[8.0, 1.0, 1.0], &[8.0], &plain()), "proved");
    assert_eq!(at(&net, &[8.0, 1.0, 1.0], &[10.0], &plain()), "row 0: [8.0, 1.0, 1.0] gives [8.0]");
    assert_eq!(
        at(&net, &[1.0, 1.0, 1.0, 8.0, 1.0, 1.0], &[3.0, 8.0], &Scope::ANY_ORDER),
        "row 1: [8.0, 1.0, 1.0] gives [10.0]"
    );
    let net = sum(&[1.0, 1.0], -8.0);
    assert_eq!(at(&net, &[8.0, 1.0], &[0.0], &Scope::ANY_ORDER), "proved");
    assert_eq!(at(&net, &[8.0, 1.0], &[0.0], &Scope::PORTABLE), "row 0: [8.0, 1.0] gives [1.0]");
    let tiny = [format().least_positive()];
    assert_eq!(at(&sum(&[1.0], 0.0), &tiny, &tiny, &Scope::PORTABLE), "proved");
    assert!(
        at(&sum(&[1.0], 0.0), &tiny, &tiny, &Scope::ANY_ORDER.with(Freedom::Flushing))
            .ends_with("gives [0.0]")
    );
}

#[test]
fn each_freedom_of_the_portable_scope_can_refute() {
    let witness = |net: &Network, x: &[f64], y| {
        let table =
            Table::new(rows(net, x), Matrix::new(vec![y], 1).unwrap(), net.format()).unwrap();
        let Verdict::Refuted(found) = decide(net, &table, &Scope::PORTABLE) else {
            panic!("not refuted")
        };
        (
            found.plan.executions()[0].fma,
            found.plan.executions()[0].accumulator,
            found.plan.executions()[0].bias_position,
        )
    };
    assert_eq!(witness(&sum(&[1.25], -1.5), &[1.25], 0.0), (true, None, BiasPosition::First));
    let wide = (false, Some(Format::FLOAT32), BiasPosition::Last);
    assert_eq!(witness(&sum(&[1.0, 1.0], 1.0), &[8.0, 0.125], 8.0), wide);
}

#[test]
fn sums_of_many_different_terms_get_the_thorough_bound() {
    let terms = [64.0, 1.0, 0.5, 0.25, 0.125, 0.375, 0.75, 0.625, 0.875, 1.25];
    assert_eq!(at(&sum(&[1.0; 10], 0.0), &terms, &[64.0], &Scope::ANY_ORDER), "proved");
    assert_eq!(bounds(&sum(&[1.0; 10], 0.0), &terms, &Scope::ANY_ORDER), [Bound::of(64.0)]);
}

#[test]
fn a_miss_is_found_behind_many_rows_that_need_the_thorough_bound() {
    let terms = [64.0, 1.0, 0.5, 0.25, 0.125, 0.375, 0.75, 0.625, 0.875, 1.25];
    let scales = (-8..9).flat_map(|power| [1.0, -1.0].map(|sign| sign * 2f64.powi(power)));
    let mut x: Vec<f64> = scales.clone().flat_map(|scale| terms.map(|it| it * scale)).collect();
    let mut y: Vec<f64> = scales.map(|scale| 64.0 * scale).collect();
    let net = sum(&[1.0; 10], 0.0);
    assert_eq!(at(&net, &x, &y, &Scope::ANY_ORDER), "proved");
    // Right when summed from the left, so only the later search can find it.
    x.extend([8.0, 1.0, 1.0].into_iter().chain([0.0; 7]));
    y.push(8.0);
    let verdict = at(&net, &x, &y, &Scope::ANY_ORDER);
    assert!(verdict.starts_with("row 34:") && verdict.ends_with("gives [10.0]"), "{verdict}");
}

#[test]
fn float64_is_not_tried_in_a_float32_accumulator() {
    let both = band(&[Function::Identity, Function::Relu], Format::FLOAT64);
    let net = network(&both, &[(&[1.0, 1.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])]);
    assert_eq!(at(&net, &[-0.1], &[0.0], &Scope::PORTABLE), "row 0: [-0.1], output 0?");
}

#[test]
fn an_overflow_spoils_the_neurons_that_do_not_read_it() {
    let relu = band(&[Function::Relu], format());
    let net = network(&relu, &[(&[1.0, 4.0], &[0.0; 2]), (&[1.0, 0.0, 0.0, 1.0], &[0.0; 2])]);
    let spoiled = Bound { nan_possible: true, ..Bound::of(32768.0) };
    assert_eq!(
        bounds(&net, &[1.0, 32768.0], &Scope::ANY_ORDER),
        [Bound::of(1.0), Bound::of(4.0), spoiled, Bound::of(INF)]
    );
    assert_eq!(
        at(&net, &[32768.0], &[32768.0, INF], &Scope::ANY_ORDER),
        "row 0: [32768.0] gives [NaN, inf]"
    );
    assert_eq!(
        at(&net, &[32768.0], &[32768.0, INF], &plain()),
        "row 0: [32768.0] gives [NaN, inf]"
    );
}

#[test]
fn a_network_that_is_worth_splitting() {
    let step = by_rule(|x| if x.is_nan() || x == INF { x } else { f64::from(x > 0.0) });
    let relu = band(&[Function::Relu], format());
    let x = format().values_at(100..=123);
    let cuts: Vec<f64> = x.iter().map(|x| -x).collect();
    for (activation, weight) in [(&step, 0.0), (&relu, 2f64.powi(-16))] {
        let mut last = [0.0; 24];
        last[3] = weight;
        let net = network(activation, &[(&[2.0], &[0.0]), (&[1.0; 24], &cuts), (&last, &[1.0])]);
        for scope in [Scope::ANY_ORDER, plain()] {
            let alone: Vec<Bound> = x.iter().flat_map(|&x| bounds(&net, &[x], &scope)).collect();
            assert_eq!(bounds(&net, &x, &scope), alone);
        }
    }
}

#[test]
fn a_band_is_refuted_by_a_member_and_never_by_a_mixture() {
    let both = band(&[Function::Relu, Function::Identity], format());
    for scope in [Scope::PORTABLE, plain()] {
        assert_eq!(at(&passing_through(&both), &[2.0], &[2.0], &scope), "proved");
        assert_eq!(
            at(&passing_through(&both), &[2.0, -1.0], &[2.0, 0.0], &scope),
            "row 1: [-1.0] gives [-1.0]"
        );
        let net = network(
            &both,
            &[(&[1.0, 1.0], &[0.0; 2]), (&[0.0, 0.0, 1.0, -2.0, 1.0, -1.0], &[0.0; 3])],
        );
        assert_eq!(
            bounds(&net, &[-1.0], &scope)[1..],
            [Bound::between(-1.0, 2.0), Bound::within(1.0)]
        );
        let net = network(&both, &[(&[1.0, 1.0], &[0.0; 2]), (&[0.0, 0.0, 1.0, -1.0], &[0.0; 2])]);
        assert_eq!(at(&net, &[1.0, -1.0], &[0.0; 4], &scope), "row 1: [-1.0], output 1?");
    }
}

#[test]
fn opposite_infinities_may_meet_between_the_extremes() {
    let both = band(&[Function::Relu, Function::Identity], format());
    let with = |last: &[f64], bias| network(&both, &[(&[1.0, 1.0], &[0.0; 2]), (last, &[bias])]);
    assert_eq!(bounds(&with(&[4.0, -4.0], 0.0), &[-32768.0], &plain()), [Bound::ANYTHING]);
    assert_eq!(bounds(&with(&[4.0, 0.0], 1.0), &[-32768.0], &plain()), [Bound::between(-INF, 1.0)]);
    assert_eq!(bounds(&with(&[-4.0, 0.0], 1.0), &[-32768.0], &plain()), [Bound::between(1.0, INF)]);
}

#[test]
fn a_table_that_tells_the_zeros_apart_refutes_only_if_both_miss() {
    let net = passing_through(&by_rule(|x| if x == 0.0 && x.is_sign_negative() { 1.0 } else { x }));
    let verdicts = [0.0, 1.0, 2.0].map(|y| at(&net, &[0.0], &[y], &plain()));
    assert_eq!(
        verdicts,
        ["row 0: [0.0], output 0?", "row 0: [0.0], output 0?", "row 0: [0.0] gives [0.0]"]
    );
}

#[test]
fn exact_sets_prove_what_intervals_cannot() {
    let spike = |at_one| {
        by_rule(move |x| {
            if x == 1.0 {
                at_one
            } else if x == 3.0 {
                7.0
            } else {
                0.0
            }
        })
    };
    let either = Activation::any_of(&[spike(2.0), spike(4.0)]).unwrap();
    let net = network(&either, &[(&[1.0], &[0.0]), (&[1.0], &[0.0]), (&[1.0], &[0.0])]);
    assert_eq!(bounds(&net, &[1.0], &Scope::ANY_ORDER), [Bound::between(0.0, 7.0)]);
    assert_eq!(at(&net, &[1.0], &[0.0], &Scope::ANY_ORDER), "proved");
}

#[test]
fn a_sampled_activation_is_known_only_where_it_was_run() {
    let sampled = |kernel| {
        Activation::from_pairs(vec![(1.0, 5.0), (0.0, 0.0)], Format::FLOAT32, kernel).unwrap()
    };
    let net = passing_through(&sampled(None));
    let verdicts =
        [(1.0, 5.0), (1.0, 4.0), (2.0, 4.0)].map(|(x, y)| at(&net, &[x], &[y], &Scope::ANY_ORDER));
    assert_eq!(verdicts, ["proved", "row 0: [1.0] gives [5.0]", "row 0: [2.0], output 0?"]);

    let doubling: Kernel = Arc::new(|x| Ok(x.iter().map(|x| 2.0 * x).collect()));
    let net = network(&sampled(Some(doubling)), &[(&[1.0, 3.0], &[0.0; 2]), (&[1.0, 1.0], &[1.0])]);
    assert_eq!(at(&net, &[2.0], &[17.0], &Scope::PORTABLE), "proved");
    assert_eq!(
        at(&net, &[2f64.powi(24)], &[0.0], &Scope::ANY_ORDER),
        "row 0: [16777216.0] gives [134217728.0]"
    );

    let net = passing_through(&sampled(Some(Arc::new(|_| Err(Error::Input("broken".to_owned()))))));
    let table = Table::new(rows(&net, &[2.0]), rows(&net, &[2.0]), net.format()).unwrap();
    assert!(verify(&net, &table, &Scope::ANY_ORDER, &Progress::default()).is_err());
}

#[test]
fn pieces_are_settled_at_every_input() {
    let pieces = |net: &Network, breakpoints: &[f64], values: &[f64]| {
        let table =
            Table::of_pieces(breakpoints, rows(net, values), (-INF, INF), &format()).unwrap();
        summary(decide(net, &table, &Scope::ANY_ORDER))
    };
    for spike in format().values_at(-123..=123).into_iter().step_by(41).chain([-0.625, 1.25]) {
        let net = passing_through(&by_rule(|x| f64::from(x == spike)));
        assert_eq!(
            pieces(&net, &[-0.5], &[0.0; 2]),
            format!("row {}: [{spike:?}] gives [1.0]", u8::from(spike >= -0.5))
        );
    }
    // Intervals never close on `x − x`, so each input is settled as a point.
    let difference =
        |activation| network(activation, &[(&[1.0, 1.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])]);
    let (identity, both) = (
        band(&[Function::Identity], format()),
        band(&[Function::Identity, Function::Relu], format()),
    );
    assert_eq!(pieces(&difference(&identity), &[], &[0.0]), "proved");
    assert_eq!(pieces(&difference(&both), &[], &[0.0]), "row 0: [-57344.0], output 0?");
    assert_eq!(
        pieces(&passing_through(&by_rule(|x| f64::from(x > 0.0))), &[1e-9], &[0.0, 1.0]),
        "proved"
    );
}

#[test]
fn two_executions_that_differ_are_found() {
    let identity = band(&[Function::Identity], format());
    let net = network(&identity, &[(&[1.0, 0.0, 0.0, 1.0, 1.0, 1.0], &[0.0; 2])]);
    let search = |x: &[f64]| {
        let (x, progress) = (rows(&net, x), Progress::default());
        let bounds = output_bounds(&net, &x, &Scope::ANY_ORDER, &progress).unwrap();
        find_difference(&net, &x, &bounds, &Scope::ANY_ORDER, &progress).unwrap()
    };
    let found = search(&[1.0, 1.0, 1.0, 1.0, 8.0, 1.0, 8.0, 1.0, 1.0]).unwrap();
    assert_eq!((found.row, found.output, found.runs[0].2, found.runs[1].2), (2, 1, 8.0, 10.0));
    assert_eq!(found.runs[1].0.executions()[0].order, Order::RightToLeft);
    let found = search(&[8.0, 1.0, 1.0, 1.0, 8.0, 1.0]).unwrap();
    assert_eq!((found.row, found.output), (0, 1));
    assert!(search(&[-INF, 57344.0, 57344.0]).unwrap().runs[1].2.is_nan());
    assert_eq!(search(&[1.0; 3]), None);
    assert_eq!(search(&[1.0, INF, 1.0]), None);
}

#[test]
fn a_band_under_one_execution_follows_its_tree() {
    let twice = band(&[Function::Identity; 2], format());
    let net = network(&twice, &[(&[1.0; 3], &[0.0])]);
    assert_eq!(at(&net, &[8.0, 1.0, 1.0], &[8.0], &plain()), "proved");
}

#[test]
fn a_sum_that_closes_on_infinity_may_still_be_nan() {
    let verdict = at(&sum(&[2.0, -1.0, -1.0], 0.0), &[57344.0; 3], &[INF], &Scope::ANY_ORDER);
    assert!(verdict.ends_with("gives [NaN]"));
}

#[test]
fn nan_at_one_extreme_or_hidden_by_saturation() {
    let both = |format| band(&[Function::Relu, Function::Identity], format);
    let net = network(&both(format()), &[(&[1.0, -1.0], &[0.0; 2]), (&[4.0, 4.0], &[0.0])]);
    assert_eq!(bounds(&net, &[-32768.0], &plain()), [Bound::ANYTHING]);

    let saturating = Format::new(4, 3, Encoding::TopNan, Overflow::Saturate).unwrap();
    let net = network(&both(saturating), &[(&[1.0, 1.0], &[0.0; 2]), (&[448.0, -448.0], &[64.0])]);
    let (accumulator, bias_position) = (Format::ieee(5, 4).ok(), BiasPosition::AfterNarrowing);
    let scope = Scope::from(Execution { accumulator, bias_position, ..Execution::default() });
    assert_eq!(bounds(&net, &[-448.0], &scope), [Bound::ANYTHING]);
}

/// The first block is `∞ − ∞` if one neuron follows each member, and the second lifts the least sum.
#[test]
fn nan_in_a_saturating_block_is_not_hidden_by_the_next_block() {
    let saturating = Format::new(4, 3, Encoding::TopNan, Overflow::Saturate).unwrap();
    let both = band(&[Function::Relu, Function::Identity], saturating);
    let hidden: (&[f64], &[f64]) = (&[1.0, 1.0, -1.0], &[0.0; 3]);
    let net = network(&both, &[hidden, (&[448.0, -448.0, 1.0], &[0.0])]);
    let (accumulator, narrow_every) = (Format::ieee(5, 4).ok(), 2.try_into().ok());
    let scope = Scope::from(Execution { accumulator, narrow_every, ..Execution::default() });
    assert!(bounds(&net, &[-448.0], &scope)[0].nan_possible);
}

#[test]
fn an_overflow_counts_even_if_all_that_follows_is_dropped() {
    let relu = band(&[Function::Relu], format());
    let net = network(&relu, &[(&[4.0], &[0.0]), (&[0.0; 40], &[0.0; 40]), (&[0.0; 40], &[1.0])]);
    let net = Network::new(
        net.layers().cloned().chain([Layer::dense(1, &[0.0], &[1.0]).unwrap()]).collect(),
        relu,
    )
    .unwrap();
    let x = format().values_at(110..=123);
    let are_spoiled: Vec<bool> =
        bounds(&net, &x, &Scope::ANY_ORDER).iter().map(|y| y.nan_possible).collect();
    assert_eq!(are_spoiled, x.iter().map(|&x| x > 14336.0).collect::<Vec<_>>());
}

#[test]
fn a_kernel_that_fails_at_any_stage_is_an_error() {
    let kernel: Kernel = Arc::new(|_| Err(Error::Input("broken".to_owned())));
    let broken = Activation::from_pairs(vec![(0.0, 0.0)], Format::FLOAT32, Some(kernel)).unwrap();
    let net = network(&broken, &[(&[1.0, 1.0, -1.0], &[0.0]), (&[1.0], &[0.0])]);
    let progress = Progress::default();
    let table = |x: &[f64]| {
        Table::new(
            Matrix::new(x.to_vec(), 3).unwrap(),
            Matrix::new(vec![0.0], 1).unwrap(),
            net.format(),
        )
        .unwrap()
    };
    // With too many sums to list, only the search for a counterexample needs the kernel.
    let large = 2f64.powi(24);
    let too_many = table(&[large, 1.0, large]);
    assert!(record_proof(&net, &too_many, &Scope::ANY_ORDER, &progress).is_ok());
    assert!(verify(&net, &too_many, &Scope::ANY_ORDER, &progress).is_err());
    assert!(record_proof(&net, &table(&[2.0, 0.0, 0.0]), &Scope::ANY_ORDER, &progress).is_err());
}

#[test]
fn a_doubt_names_its_piece() {
    let both = band(&[Function::Identity, Function::Relu], format());
    let net = network(&both, &[(&[-1.0, -1.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])]);
    let table = Table::of_pieces(&[0.0], rows(&net, &[0.0; 2]), (-INF, INF), &format()).unwrap();
    assert_eq!(summary(decide(&net, &table, &Scope::ANY_ORDER)), "row 1: [57344.0], output 0?");
}

#[test]
fn a_sum_with_too_many_values_to_list_is_not_proved_by_the_first_few() {
    let step: Kernel = Arc::new(|x| Ok(x.iter().map(|&x| f64::from(x > 0.5)).collect()));
    let step = Activation::from_pairs(vec![(0.0, 0.0)], Format::FLOAT32, Some(step)).unwrap();
    let net = network(&step, &[(&[1.0, 1.0, -1.0], &[0.0]), (&[1.0], &[0.0])]);
    let large = 2f64.powi(24);
    assert!(at(&net, &[large, 1.0, large], &[0.0], &Scope::ANY_ORDER).ends_with("gives [1.0]"));
}

#[test]
fn exact_sets_lose_no_value_no_nan_and_no_missing_result() {
    let sampled =
        |pairs: &[(f64, f64)]| Activation::from_pairs(pairs.to_vec(), format(), None).unwrap();
    let known = sampled(&[(0.0, 0.0), (-0.0, 0.0), (1.0, 1.0)]);
    let net = network(&known, &[(&[1.0, 1.0, -1.0], &[0.0]), (&[1.0], &[0.0])]);
    assert!(at(&net, &[8.0, 1.0, 8.0], &[0.0], &Scope::ANY_ORDER).ends_with("gives [1.0]"));

    let partly = Activation::any_of(&[known.clone(), sampled(&[(0.0, 0.0)])]).unwrap();
    assert_eq!(at(&passing_through(&partly), &[1.0], &[1.0], &plain()), "row 0: [1.0], output 0?");

    let steps = [4.0, 0.0].map(|it| Operation::elementwise(Operator::Multiply, vec![it]));
    let layers = vec![Layer::dense(1, &[1.0], &[0.0]).unwrap()];
    let net = Network::with_steps(layers, vec![known], vec![steps.to_vec(), vec![]]).unwrap();
    assert!(at(&net, &[32768.0], &[0.0], &plain()).ends_with("gives [NaN]"));
}
