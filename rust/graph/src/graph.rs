//! A graph of operations, and the one walk through it.

use exactnet_base::{Result, reject};
use exactnet_kernels::Layer;

use crate::Operation;

/// Nodes in an order in which each follows its operands. The last node's result is the output.
///
/// Results are numbered: 0 is the input, and `i + 1` is the result of node `i`.
#[derive(Clone, Debug)]
pub struct Graph {
    inputs: usize,
    nodes: Vec<Node>,
    /// For each result, how many times it is an operand.
    readers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub operation: Operation,
    /// The numbers of the results that it reads, and the number of its own.
    pub operands: Vec<usize>,
    pub number: usize,
    /// The number of values in its result, at one point.
    pub width: usize,
    /// The layer whose execution it follows: its own, the last one before it, or else the first.
    /// Every node with [sums](Operation::terms) counts as a layer.
    pub layer: usize,
}

impl Graph {
    /// Each operation comes with its operands. Fails unless those are earlier results, and every
    /// result leads to the output.
    pub fn new(
        inputs: usize,
        operations: impl IntoIterator<Item = (Operation, Vec<usize>)>,
    ) -> Result<Self> {
        let (mut graph, mut layers) =
            (Self { inputs, nodes: Vec::new(), readers: vec![0] }, 0usize);
        for (number, (operation, operands)) in (1..).zip(operations) {
            if operands.is_empty() || operands.iter().any(|&operand| operand >= number) {
                reject!("node {} needs earlier results as its operands", number - 1);
            }
            operands.iter().for_each(|&operand| graph.readers[operand] += 1);
            layers += usize::from(operation.terms().is_some());
            let (width, layer) =
                (operation.width(graph.width(operands[0])), layers.saturating_sub(1));
            graph.nodes.push(Node { operation, operands, number, width, layer });
            graph.readers.push(0);
        }
        match graph.readers[..graph.nodes.len()].iter().position(|&count| count == 0) {
            Some(unread) => reject!("no node reads result {unread}"),
            None => Ok(graph),
        }
    }

    /// Each operation reads the result of the one before it.
    pub fn chain(inputs: usize, operations: impl IntoIterator<Item = Operation>) -> Self {
        let linked = operations.into_iter().zip((0..).map(|number| vec![number]));
        Self::new(inputs, linked).expect("each result but the last has a reader")
    }

    /// Whether it is only whole layers and steps, each of which reads the one before it.
    pub fn is_chain(&self) -> bool {
        let is_layer = |node: &Node| matches!(node.operation, Operation::Affine(_));
        self.nodes.iter().any(is_layer)
            && self.nodes.iter().all(|node| is_layer(node) || node.operation.is_step())
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes that count as layers in a plan.
    pub fn summing_nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(|node| node.operation.terms().is_some())
    }

    /// The steps that come straight after a node, each of which reads the one before it.
    pub fn steps_after(&self, node: &Node) -> &[Node] {
        let follows = |it: &&Node| it.operation.is_step() && it.operands == [it.number - 1];
        let later = &self.nodes[node.number..];
        &later[..later.iter().take_while(follows).count()]
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.nodes.iter().filter_map(|node| node.operation.as_layer())
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.width(self.nodes.len())
    }

    /// The number of values in the result with this number.
    pub fn width(&self, result: usize) -> usize {
        result.checked_sub(1).map_or(self.inputs, |index| self.nodes[index].width)
    }

    /// How many times the result with this number is an operand.
    pub fn readers(&self, result: usize) -> usize {
        self.readers[result]
    }

    /// The number of values in all its results, at one point.
    pub fn size(&self) -> usize {
        (0..=self.nodes.len()).map(|result| self.width(result)).sum()
    }

    /// Computes each node's result from its operands, and returns the last.
    ///
    /// A result is whatever `apply` computes with: numbers, intervals, sets or lines.
    #[inline]
    pub fn walk<'a, V: Clone, E>(
        &'a self,
        input: V,
        mut apply: impl FnMut(&'a Node, Operands<V>) -> std::result::Result<V, E>,
    ) -> std::result::Result<V, E> {
        let mut results = Vec::with_capacity(self.nodes.len() + 1);
        results.push((Some(input), self.readers[0]));
        for node in &self.nodes {
            let result = apply(node, Operands { numbers: &node.operands, results: &mut results })?;
            results.push((Some(result), self.readers[node.number]));
        }
        Ok(results.pop().and_then(|it| it.0).expect("no node reads the output"))
    }
}

/// The results that one node reads. Each is copied only if it has another reader still to come.
pub struct Operands<'a, V> {
    numbers: &'a [usize],
    /// Each with the number of readers that have yet to take it.
    results: &'a mut [(Option<V>, usize)],
}

impl<V: Clone> Operands<'_, V> {
    /// Runs a rule on these values, outside a walk.
    pub fn lend<T>(values: Vec<V>, rule: impl FnOnce(Operands<V>) -> T) -> T {
        let numbers = &Vec::from_iter(0..values.len());
        let results = &mut Vec::from_iter(values.into_iter().map(|value| (Some(value), 1)));
        rule(Operands { numbers, results })
    }

    /// The operand of a node that has one.
    #[inline]
    pub fn only(mut self) -> V {
        let &[number] = self.numbers else { unreachable!("the operation has one operand") };
        self.take(number)
    }

    pub fn all(mut self) -> Vec<V> {
        self.numbers.iter().map(|&number| self.take(number)).collect()
    }

    #[inline]
    fn take(&mut self, number: usize) -> V {
        let (result, readers) = &mut self.results[number];
        *readers -= 1;
        if *readers == 0 { result.take() } else { result.clone() }
            .expect("it is kept for its last reader")
    }
}
