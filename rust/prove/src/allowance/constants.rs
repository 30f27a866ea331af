//! The monomials of a run that are constants, which may cancel.
//!
//! A value of a run is `v = m + c`, where `c` is the sum of those monomials, and `C` is that sum in
//! absolute values. So `|m| + C`, which a rearranged run's error is proportional to, is at most
//! `|v| + 2C`.

use exactnet_float::Operator;
use exactnet_graph::{Combine, Graph, Node, Operation};

/// `C` for each column of each result. A result has no list if all are zero.
pub struct Constants(Vec<Vec<f64>>);

impl Constants {
    pub fn new(graph: &Graph) -> Self {
        let mut all = Self(vec![Vec::new()]);
        for node in graph.nodes() {
            let x = all.of_operands(graph, node);
            let at = |column: usize| x.get(column).copied().unwrap_or(0.0);
            let columns = 0..node.width;
            all.0.push(match &node.operation {
                Operation::Elementwise(step) => {
                    let size = |column| step.constant(column).abs();
                    match step.operator {
                        Operator::Add | Operator::Subtract => {
                            columns.map(|it| at(it) + size(it)).collect()
                        }
                        Operator::Multiply => (0..x.len()).map(|it| at(it) * size(it)).collect(),
                        Operator::Divide => (0..x.len()).map(|it| at(it) / size(it)).collect(),
                        Operator::Minimum | Operator::Maximum => Vec::new(),
                    }
                }
                _ if x.is_empty() => Vec::new(),
                Operation::Select(select) => {
                    select.sources.iter().map(|&it| at(it as usize)).collect()
                }
                Operation::Combine(Combine(Operator::Add | Operator::Subtract)) => {
                    columns.map(|it| at(it) + at(it + node.width)).collect()
                }
                _ => Vec::new(),
            });
        }
        all
    }

    /// For a node's operands, one after the other. It is empty if all are zero.
    pub fn of_operands(&self, graph: &Graph, node: &Node) -> Vec<f64> {
        if node.operands.iter().all(|&operand| self.0[operand].is_empty()) {
            return Vec::new();
        }
        let padded = |&operand: &usize| {
            self.0[operand].iter().copied().chain(std::iter::repeat(0.0)).take(graph.width(operand))
        };
        node.operands.iter().flat_map(padded).collect()
    }
}

/// `2C` as it enters each column of a step or an addition, or each neuron of a layer.
pub fn cancelled(node: &Node, of_operands: &[f64]) -> Vec<f64> {
    let most = of_operands.iter().copied().fold(0.0, f64::max);
    // One weight of a convolution meets many columns.
    let at = |column: u32| match node.operation {
        Operation::Affine(_) => of_operands[column as usize],
        _ => most,
    };
    match node.operation.as_layer() {
        // No runtime moves a shift through a product of two values.
        _ if of_operands.is_empty() || matches!(node.operation, Operation::Product(_)) => {
            Vec::new()
        }
        Some(layer) => {
            let of_neuron = |neuron| layer.row(neuron).map(|(it, w)| 2.0 * w.abs() * at(it)).sum();
            (0..layer.outputs()).map(of_neuron).collect()
        }
        None => {
            let of_column = |column| of_operands[column..].iter().step_by(node.width).sum::<f64>();
            (0..node.width).map(|column| 2.0 * of_column(column)).collect()
        }
    }
}
