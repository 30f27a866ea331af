//! Properties and classes, against runs at every input.

use std::time::Duration;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result, Verdict};
use exactnet_float::{Bound, Format};
use exactnet_graph::{Matrix, Network};
use exactnet_prove::{Case, ClassVerdict, Inequality, PropertyVerdict, Remainder, Stop};
use exactnet_search::{verify_classes, verify_property};
use exactnet_sum::{Execution, Scope};

use crate::draws::*;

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
        Verdict::Proved(_) => "proved".to_owned(),
        Verdict::Refuted(it) => {
            format!("case {}: {:?} gives {:?}", it.row, it.input, it.got)
        }
        Verdict::Unknown(Remainder { stop, left, input, .. }) => {
            format!("{stop:?}: {left} by {input:?}")
        }
    }
}

#[test]
fn a_limit_is_reached_or_not_to_the_last_place() {
    let (mut draws, format) = (Draws::new(), ieee(4, 4));
    let kinds = ["relu", "sin"].map(|name| activation(name, format));
    let mut total = 0;
    for activation in kinds.iter().cycle().take(8) {
        let (net, execution) = (draws.network(activation, &[2, 5, 1]), draws.execution(&format));
        let inputs = [Bound::between(0.25, 2.0), Bound::between(-2.0, -0.25)];
        let outputs = run(&net, &every_point(&inputs, &format), &execution.clone().into()).concat();
        let (greatest, scope) =
            (outputs.into_iter().fold(-INF, f64::max), execution.clone().into());
        let verdict = |it| decide(&net, &[case(&inputs, &[&[it]])], &scope).unwrap();
        let Verdict::Refuted(found) = verdict(at_least(2, greatest)) else { panic!() };
        assert_eq!(run(&net, &[found.input], &execution.into()), [[greatest]]);
        let beyond = verdict(above(2, greatest));
        let Verdict::Proved(proof) = beyond else { panic!("{beyond:?}") };
        let boxes = proof.cases();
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
        let verdict = verify_property(&net, &cases[2..], plain(), timeout, &Progress::default());
        assert!(!verdict.unwrap().is_proved());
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
        verify_property(&net, &cases[1..], plain(), Some(Duration::ZERO), &Progress::default());
    let (stop, input) = (Stop::Timeout, vec![-10.0]);
    assert_eq!(
        in_no_time.unwrap(),
        Verdict::Unknown(Remainder { stop, boxes: 0, left: 1.0, input, neurons: None })
    );
    let in_an_hour = Some(Duration::from_secs(3600));
    let verdict = verify_property(&net, &cases[..1], plain(), in_an_hour, &Progress::default());
    assert!(matches!(verdict.unwrap(), Verdict::Proved(proof) if proof.cases() == 1));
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
    let describe = |ClassVerdict { class, verdict }| match verdict {
        Verdict::Proved(_) => format!("{class}"),
        Verdict::Refuted(run) => {
            format!("{class}, but row {} gives {:?}", run.row, run.got)
        }
        Verdict::Unknown(rivals) => format!("{class} or {rivals:?}"),
    };
    Ok(verify_classes(net, &x, scope, &Progress::default())?.into_iter().map(describe).collect())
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
