mod checks;
mod file;

use exactnet_activation::{Activation, Function};
use exactnet_base::{Progress, Result};
use exactnet_float::Format;
use exactnet_graph::{Layer, Matrix, Network, Operation, Table};

const FORMAT: Format = Format::FLOAT8_E5M2;

fn relu(format: Format) -> Activation {
    Activation::correctly_rounded(Function::Relu, format, &Progress::default()).unwrap()
}

/// With ReLU between them, they compute `|x|`.
fn layers() -> Vec<Layer> {
    let hidden = Layer::dense(1, &[1.0, -1.0], &[0.0, 0.0]).unwrap();
    vec![hidden, Layer::dense(2, &[1.0, 1.0], &[0.0]).unwrap()]
}

fn absolute_value() -> Network {
    Network::new(layers(), relu(FORMAT)).unwrap()
}

fn starting_with(step: Operation) -> Result<Network> {
    let steps = vec![vec![step], vec![Operation::activate(0)], vec![]];
    Network::with_steps(layers(), vec![relu(FORMAT)], steps)
}

fn column(values: &[f64]) -> Matrix {
    Matrix::new(values.to_vec(), 1).unwrap()
}

fn table(inputs: &[f64], targets: &[f64]) -> Result<Table> {
    Table::new(column(inputs), column(targets), &FORMAT)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}
