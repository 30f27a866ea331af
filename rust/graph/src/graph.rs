//! A graph of operations, and the one walk through it.

use exactnet_kernels::Layer;

use crate::Operation;

/// Nodes in an order in which each follows its operands. The last node's result is the output.
///
/// Results are numbered: 0 is the input, and `i + 1` is the result of node `i`.
#[derive(Clone, Debug)]
pub struct Graph {
    inputs: usize,
    nodes: Vec<Node>,
    /// For each result, the last node that reads it.
    last_readers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub operation: Operation,
    /// The numbers of the results that it reads.
    pub operands: Vec<usize>,
    /// The number of values in its result, at one point.
    pub width: usize,
    /// The layer whose execution it follows: its own, the last one before it, or else the first.
    pub layer: usize,
}

impl Graph {
    /// Each operation reads the result of the one before it.
    pub fn chain(inputs: usize, operations: impl IntoIterator<Item = Operation>) -> Self {
        let (mut nodes, mut width, mut layers) = (Vec::new(), inputs, 0usize);
        for operation in operations {
            if let Some(layer) = operation.as_layer() {
                (width, layers) = (layer.outputs(), layers + 1);
            }
            let (operands, layer) = (vec![nodes.len()], layers.saturating_sub(1));
            nodes.push(Node { operation, operands, width, layer });
        }
        Self { inputs, last_readers: (0..=nodes.len()).collect(), nodes }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.nodes.iter().filter_map(|node| node.operation.as_layer())
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.nodes.last().map_or(self.inputs, |node| node.width)
    }

    /// Computes each node's result from its operands, and returns the last.
    ///
    /// A result is whatever `apply` computes with: numbers, intervals, sets or lines.
    #[inline]
    pub fn walk<'a, V: Clone, E>(
        &'a self,
        input: V,
        mut apply: impl FnMut(&'a Node, Operands<V>) -> Result<V, E>,
    ) -> Result<V, E> {
        let mut results = Vec::with_capacity(self.nodes.len() + 1);
        results.push(Some(input));
        for (index, node) in self.nodes.iter().enumerate() {
            let result = apply(node, Operands { graph: self, index, results: &mut results })?;
            results.push(Some(result));
        }
        Ok(results.pop().flatten().expect("no node reads the output"))
    }
}

/// The results that one node reads during a walk.
pub struct Operands<'a, V> {
    graph: &'a Graph,
    index: usize,
    results: &'a mut [Option<V>],
}

impl<V: Clone> Operands<'_, V> {
    /// The operand of a node that has one. It is copied only if a later node reads it too.
    #[inline]
    pub fn only(self) -> V {
        let &[operand] = &self.graph.nodes[self.index].operands[..] else {
            unreachable!("the operation has one operand")
        };
        let (result, is_last) =
            (&mut self.results[operand], self.graph.last_readers[operand] == self.index);
        if is_last { result.take() } else { result.clone() }
            .expect("it is kept for its last reader")
    }
}
