//! The prover relies on the shapes and values that layers, networks and tables check.

use exactnet_float::{Bound, Format, Operator};
use exactnet_graph::{Layer, Matrix, Network, Operation, Table};

use crate::{FORMAT, absolute_value, assert_refused, column, layers, relu, starting_with, table};

#[test]
fn a_sparse_layer_sorts_its_columns_and_drops_zeros() {
    let sparse = Layer::sparse(3, &[0, 3, 3], &[2, 1, 0], &[5.0, 0.0, 4.0], &[1.0, 2.0]).unwrap();
    assert_eq!(sparse, Layer::dense(3, &[4.0, 0.0, 5.0, 0.0, 0.0, 0.0], &[1.0, 2.0]).unwrap());
    assert_eq!(Vec::from_iter(sparse.row(0)), [(0, 4.0), (2, 5.0)]);
}

#[test]
fn bad_layers() {
    let sparse = |indptr, indices| Layer::sparse(2, indptr, indices, &[1.0, 1.0], &[0.0]);
    assert_refused(sparse(&[0, 1, 2], &[0, 1]), "indptr has 3 entries");
    assert_refused(sparse(&[1, 2], &[0, 1]), "must rise from 0");
    assert_refused(sparse(&[0, 1], &[0, 1]), "must rise from 0");
    assert_refused(sparse(&[0, 2], &[0]), "1 indices but 2 weights");
    assert_refused(sparse(&[0, 2], &[0, 2]), "column 2");
    assert_refused(sparse(&[0, 2], &[1, 1]), "two weights in column 1");
    assert_refused(Layer::dense(0, &[], &[0.0]), "at least one of each");
    assert_refused(Layer::dense(1, &[1.0, 1.0], &[0.0]), "2 rows of weights but 1 biases");
}

#[test]
fn bad_networks() {
    let network = |layers| Network::new(layers, relu(FORMAT));
    let neuron = |weight, bias| Layer::dense(1, &[weight], &[bias]).unwrap();
    assert_refused(network(vec![]), "at least one layer");
    assert_refused(network(vec![layers().remove(0), neuron(1.0, 0.0)]), "layer 0 has 2 outputs");
    assert_refused(network(vec![neuron(1.125, 0.0)]), "weights[0, 0] of layer 0");
    assert_refused(network(vec![neuron(1.0, f64::INFINITY)]), "bias[0] of layer 0");

    let with = |activations, lists| Network::with_steps(layers(), activations, vec![vec![]; lists]);
    assert_refused(with(vec![], 3), "needs an activation");
    assert_refused(with(vec![relu(FORMAT), relu(Format::FLOAT32)], 3), "one format");
    assert_refused(with(vec![relu(FORMAT)], 2), "one more list of steps");
    assert_refused(absolute_value().with_input_shape(Some(vec![1, 2])), "has 1 inputs");
}

#[test]
fn bad_steps() {
    let divide = |values: &[f64]| Operation::elementwise(Operator::Divide, values.to_vec());
    assert!(starting_with(divide(&[FORMAT.least_normal()])).is_ok());
    assert_refused(starting_with(divide(&[FORMAT.least_positive()])), "zero or subnormal");
    assert_refused(starting_with(divide(&[1.0, 1.0])), "2 values, but there are 1 columns");
    assert_refused(starting_with(divide(&[1.125])), "values[0] of divide");
    assert_refused(starting_with(Operation::activate(1)), "no activation 1");
}

#[test]
fn inputs_and_tables_must_have_the_shape_of_the_network() {
    let (network, pair) = (absolute_value(), || Matrix::new(vec![1.0, 2.0], 2).unwrap());
    assert!(network.require_evaluable(&column(&[f64::INFINITY])).is_ok());
    assert_refused(network.require_evaluable(&column(&[f64::NAN])), "must be numbers");
    assert_refused(network.require_evaluable(&pair()), "x has 2 per row");
    let check = |x, y| network.require_shape_of(&Table::new(x, y, &FORMAT).unwrap());
    assert!(check(column(&[1.0]), column(&[1.0])).is_ok());
    assert_refused(check(pair(), column(&[1.0])), "x has 2 per row");
    assert_refused(check(column(&[1.0]), pair()), "y has 2 per row");
}

#[test]
fn a_table_lists_each_input_once_in_ascending_order() {
    let table = table(&[2.0, 0.0, -1.0, -0.0, 2.0], &[5.0, 6.0, f64::INFINITY, 6.0, 5.0]).unwrap();
    assert_eq!(table.distinct_rows(), [2, 1, 0]);
    assert_eq!(table.point_count(&FORMAT), 3);
}

#[test]
fn bad_tables() {
    assert_refused(Matrix::new(vec![1.0; 3], 2), "do not make rows");
    assert_refused(table(&[], &[]), "empty");
    assert_refused(table(&[1.0, 2.0], &[1.0]), "x has 2 rows but y has 1");
    assert_refused(table(&[f64::INFINITY], &[1.0]), "must be finite");
    assert_refused(table(&[1.0], &[f64::NAN]), "not NaN");
    assert_refused(table(&[1.0, 1.125], &[1.0, 1.0]), "x[1]");
    assert_refused(table(&[1.0, 2.0, 1.0], &[1.0, 2.0, 3.0]), "y[0] is 1.0 and y[2] is 3.0");
    assert_refused(table(&[0.0, -0.0], &[1.0, 2.0]), "are one input");
}

/// The format's values from 1 to 4 are 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5 and 4.
#[test]
fn pieces_cover_each_value_of_the_domain_once() {
    let (breakpoints, targets) =
        ([0.5, 1.3, 1.4, 3.0, 9.0], column(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    let pieces = Table::of_pieces(&breakpoints, targets, (1.0, 4.0), &FORMAT).unwrap();
    let spans = [(1.0, 1.25), (1.5, 2.5), (3.0, 4.0)].map(|(a, b)| Bound::between(a, b));
    assert_eq!([0, 1, 2].map(|row| pieces.spans().at(row, 0)), spans);
    assert_eq!((pieces.targets.values(), pieces.point_count(&FORMAT)), (&[2.0, 4.0, 5.0][..], 9));
    assert_eq!(pieces.ends(&FORMAT).unwrap().inputs.values(), [1.0, 1.25, 1.5, 2.5, 3.0, 4.0]);

    for lasts in [vec![2.0, 3.0], vec![0.5, 3.0], vec![1.5]] {
        let starts = table(&[1.0, 2.0], &[1.0, 2.0]).unwrap();
        assert_refused(starts.reaching(lasts, &FORMAT), "must ascend");
    }
}
