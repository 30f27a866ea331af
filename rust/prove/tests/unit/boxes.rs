//! Boxes, and the bounds on a network's outputs over them, against runs at every input.

use exactnet_activation::Activation;
use exactnet_base::Progress;
use exactnet_float::{Bound, Format};
use exactnet_graph::{Matrix, Network};
use exactnet_sum::{Execution, Scope};

use super::draws::*;
use crate::boxes::{halves, input_to_split, middle, share_of_volume, values_within};
use crate::{box_bounds, output_bounds};

fn on_box(net: &Network, inputs: &[Bound], scope: &Scope) -> Vec<Bound> {
    box_bounds(net, inputs, scope, &Progress::default()).unwrap()
}

fn hulls(net: &Network, inputs: &[Bound], execution: &Execution) -> Vec<Bound> {
    let runs = run(net, &every_point(inputs, net.format()), &execution.clone().into());
    (0..net.outputs()).map(|output| runs.iter().map(|y| Bound::of(y[output])).collect()).collect()
}

#[test]
fn a_range_stands_for_its_finite_values_and_its_halves_share_them() {
    let format = ieee(3, 1);
    let all = values(format.finite(), &format);
    let ends = [-INF, -12.5, -3.0, -0.3, -0.125, 0.0, 0.01, 0.125, 2.0, 2.5, 2.9, 3.0, 12.0, INF];
    for ends in grid([ends.to_vec(), ends.to_vec()]) {
        let range = Bound::between(ends[0], ends[1]);
        let within: Vec<f64> = all.iter().copied().filter(|&x| range.includes(x)).collect();
        let snapped = values_within(range, &format);
        assert_eq!(
            snapped.map(|it| values(it, &format)),
            Some(within.clone()).filter(|it| !it.is_empty())
        );
        if within.len() > 1 {
            let inputs = [format.finite(), snapped.unwrap()];
            let [lower, upper] = halves(&inputs, 1, &format);
            assert_eq!([lower[0], upper[0]], [inputs[0]; 2]);
            assert!(lower[1].has_numbers() && upper[1].has_numbers());
            assert_eq!([values(lower[1], &format), values(upper[1], &format)].concat(), within);
        }
    }
}

#[test]
fn a_box_is_measured_and_split_evenly() {
    // From 8 on, the values are the whole numbers.
    let (format, whole) = (ieee(4, 3), [Bound::between(8.0, 15.0), Bound::between(9.0, 13.0)]);
    let part = [Bound::between(9.0, 10.0), Bound::of(12.0)];
    assert_eq!(share_of_volume(&part, &whole, &format), 0.25 * 0.2);
    let all = [Format::FLOAT64.finite()];
    assert_eq!(share_of_volume(&all, &all, &Format::FLOAT64), 1.0);
    assert_eq!(middle(&whole[1..], &format), [11.0]);
    assert!(middle(&[Bound::of(-0.0)], &format)[0].is_sign_positive());
    assert_eq!(halves(&whole, 1, &format)[0][1], Bound::between(9.0, 11.0));
    assert_eq!([[0.0, 0.0], [0.0, 1.0]].map(|it| input_to_split(&whole, &it)), [Some(0), Some(1)]);
    assert_eq!(input_to_split(&part, &[0.0, 1.0]), Some(0));
    assert_eq!(input_to_split(&part[1..], &[1.0]), None);
}

#[test]
fn a_box_that_does_not_suit_the_network_is_rejected() {
    let net = network(&activation("relu", ieee(4, 3)), &[(&[1.0], &[0.0])]);
    let rejects = |inputs: &[Bound], reason| {
        let result = box_bounds(&net, inputs, &Scope::ANY_ORDER, &Progress::default());
        assert!(result.unwrap_err().to_string().contains(reason));
    };
    rejects(&[Bound::ZERO; 2], "the box has 2");
    rejects(&[Bound::between(f64::NAN, 1.0)], "NaN");
    rejects(&[Bound::between(1.0, f64::NAN)], "NaN");
    rejects(&[Bound::between(8.25, 8.75)], "no value");
}

#[test]
fn splitting_a_small_box_finds_the_extremes_of_one_execution() {
    let (mut draws, format) = (Draws::new(), ieee(4, 3));
    let kinds = ["relu", "sin"].map(|name| activation(name, format));
    for (activation, outputs) in kinds.iter().cycle().zip([1, 1, 2].repeat(4)) {
        let net = draws.network(activation, &[2, 4, outputs]);
        let inputs = [(); 2].map(|()| draws.span(&format, 1.0, 22));
        let execution = draws.execution(&format);
        let truth = hulls(&net, &inputs, &execution);
        assert_eq!(on_box(&net, &inputs, &execution.into()), truth);
    }
}

#[test]
fn overflow_and_nan_show_on_a_box_only_where_a_run_has_them() {
    let identity = activation("identity", ieee(4, 3));
    let net =
        network(&identity, &[(&[16.0, 16.0], &[0.0; 2]), (&[1.0, -1.0, 1.0, 0.5], &[0.0; 2])]);
    for greatest in [9.0, 12.0, 18.0] {
        let (inputs, plain) = ([Bound::between(8.0, greatest)], Execution::default());
        let (truth, found) = (hulls(&net, &inputs, &plain), on_box(&net, &inputs, &plain.into()));
        assert!(found[0].encloses(truth[0]) && found[1].encloses(truth[1]));
        assert_eq!(found[0].nan_possible, greatest > 15.0);
    }
}

/// The output is the difference of two copies of one neuron. Intervals do not see that they cancel.
fn cancelling(activation: &Activation, inputs: usize) -> Network {
    let layers: [(&[f64], &[f64]); 3] =
        [(&vec![1.0; inputs], &[0.0]), (&[1.0, 1.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])];
    network(activation, &layers)
}

#[test]
fn linear_bounds_see_what_cancels() {
    let format = Format::FLOAT32;
    let net = cancelling(&activation("relu", format), 3);
    // The sum is 0 or 1, depending on the order.
    let rows = Matrix::new(vec![1.0, 2.0, 3.0, 16777216.0, 1.0, -16777216.0], 3).unwrap();
    let found = output_bounds(&net, &rows, &Scope::ANY_ORDER, &Progress::default()).unwrap();
    assert_eq!(found[0], [Bound::ZERO]);
    assert!(found[1][0].includes(0.0) && found[1][0].width() < 1e-5);
}

#[test]
fn a_box_with_too_many_values_is_split_where_that_helps() {
    // Two copies of a neuron cancel, and the second input is wide but unused.
    let relu = activation("relu", Format::FLOAT32);
    let net = network(&relu, &[(&[1.0, 0.0, 1.0, 0.0], &[0.0; 2]), (&[1.0, -1.0], &[0.0])]);
    let inputs = [Bound::between(-1.0, 2.0), Bound::within(1e30)];
    let found = on_box(&net, &inputs, &Scope::ANY_ORDER)[0];
    assert!(found.includes(0.0) && found.width() < 1e-5, "{found:?}");
}

#[test]
fn an_endless_box_holds_the_finite_values() {
    let format = Format::FLOAT32;
    let net = network(&activation("identity", format), &[(&[1.0], &[0.0])]);
    assert_eq!(on_box(&net, &[Bound::NUMBERS], &Scope::ANY_ORDER), [format.finite()]);
}

#[test]
fn an_operand_that_overflows_spoils_a_neuron_that_does_not_read_it() {
    let identity = activation("identity", ieee(4, 3));
    let scope = Execution { operands: Some(ieee(3, 2)), ..Execution::default() }.into();
    let net = network(&identity, &[(&[1.0, 0.0], &[0.0])]);
    for (unread, is_spoiled) in [(-16.0, true), (16.0, true), (14.0, false)] {
        let inputs = [Bound::of(1.0), Bound::ZERO.hull(Bound::of(unread))];
        assert_eq!(on_box(&net, &inputs, &scope)[0].nan_possible, is_spoiled);
    }
    let too_large = network(&identity, &[(&[16.0], &[0.0])]);
    let any_order = scope.under_every_tree();
    assert!(box_bounds(&too_large, &[Bound::ZERO], &any_order, &Progress::default()).is_err());
}
