//! Running a graph under one plan, to the bit.

use std::sync::{Arc, PoisonError};

use exactnet_activation::{Activation, Member};
use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::Backend;
use exactnet_graph::{Graph, LayerPlan, Matrix, Network, Node, Operands, Plan};
use exactnet_sum::Execution;
use rayon::prelude::*;

use crate::operations::affine::values::{CompiledLayer, CompiledNode, are_full};
use crate::operations::rules;

/// The rows that a thread takes at a time, or half as many if there are few.
const ROWS: usize = 128;
/// It takes fewer where a graph with convolutions would have more values than this.
const VALUES_AT_ONCE: usize = 1 << 21;

/// A node's result at some points, row after row, in the type that its kernel computes in.
#[derive(Clone)]
pub enum Values {
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

impl Values {
    pub fn singles(self) -> Vec<f32> {
        match self {
            Self::Singles(values) => values,
            Self::Doubles(values) => values.iter().map(|&x| x as f32).collect(),
        }
    }

    pub fn doubles(self) -> Vec<f64> {
        match self {
            Self::Singles(values) => values.into_iter().map(f64::from).collect(),
            Self::Doubles(values) => values,
        }
    }

    /// The sign of a sum that is zero is not tracked, so no operation may see that of any zero.
    pub(crate) fn with_positive_zeros(self) -> Vec<f64> {
        match self {
            Self::Singles(values) => values.into_iter().map(|x| f64::from(x + 0.0)).collect(),
            Self::Doubles(values) => values.into_iter().map(|x| x + 0.0).collect(),
        }
    }
}

/// The outputs for each row of `inputs`, with the given member of the activation's band. An output
/// that is zero is +0.
pub fn evaluate(
    network: &Network,
    inputs: &Matrix,
    plan: &Plan,
    member: usize,
    backend: Backend,
    progress: &Progress,
) -> Result<Matrix> {
    network.require_evaluable(inputs)?;
    let outputs = network.drive(|network| {
        let evaluator = Evaluator::new(network, plan, member, backend, progress)?;
        match evaluator.specialised(network, plan, inputs)? {
            Some(outputs) => Ok(outputs),
            None => evaluator.run(inputs.values(), Values::Doubles, Values::doubles),
        }
    })?;
    Matrix::new(outputs, network.outputs())
}

/// For each layer, its sums and then its values after the steps that follow it, row after row.
pub fn trace(
    network: &Network,
    inputs: &Matrix,
    plan: &Plan,
    member: usize,
    backend: Backend,
    progress: &Progress,
) -> Result<Vec<Vec<f64>>> {
    network.require_evaluable(inputs)?;
    let graph = network.graph();
    let ends = |node: &Node| [node.number, node.number + graph.steps_after(node).len()];
    let wanted: Vec<usize> = graph.summing_nodes().flat_map(ends).collect();
    let mut results = network.drive(|network| {
        Evaluator::new(network, plan, member, backend, progress)?.trace(inputs, &wanted)
    })?;
    results.last_mut().into_iter().flatten().for_each(|y| *y += 0.0);
    Ok(results)
}

type CompiledNodes = Arc<[Arc<CompiledNode>]>;

/// A graph, made ready to run under one plan. A sampled activation needs [`Network::drive`].
#[derive(Clone)]
pub struct Evaluator<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) activations: &'a [Activation],
    pub(crate) layers: CompiledNodes,
    member: usize,
    pub(crate) backend: Backend,
    pub(crate) progress: &'a Progress,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        network: &'a Network,
        plan: &Plan,
        member: usize,
        backend: Backend,
        progress: &'a Progress,
    ) -> Result<Self> {
        if member >= network.members() {
            reject!("there is no member {member}; the activation has {}", network.members());
        }
        let (graph, activations) = (network.graph(), network.activations());
        let layers = compiled(network, plan, backend)?;
        Ok(Self { graph, activations, layers, member, backend, progress })
    }

    /// For a graph without activations, whose layers the caller has compiled.
    pub fn of_layers(
        graph: &'a Graph,
        layers: Vec<CompiledLayer>,
        backend: Backend,
        progress: &'a Progress,
    ) -> Self {
        let layers = layers.into_iter().map(|layer| Arc::new(layer.into())).collect();
        Self { graph, activations: &[], layers, member: 0, backend, progress }
    }

    /// The same, with another execution for one node that has sums.
    pub fn with_execution(&self, node: &Node, execution: &Execution) -> Result<Self> {
        let plan = node.plan(execution, &self.plan(node.layer).precision.format)?;
        let wants_kernels =
            self.backend != Backend::Soft && are_full(node.operation.as_layer().into_iter());
        let mut layers = self.layers.to_vec();
        layers[node.layer] = Arc::new(CompiledNode::new(&node.operation, plan, wants_kernels));
        Ok(Self { layers: layers.into(), ..self.clone() })
    }

    pub(crate) fn plan(&self, layer: usize) -> &LayerPlan {
        &self.layers[layer].plan
    }

    /// Whether every layer has a dense kernel.
    pub fn is_dense(&self) -> bool {
        self.layers.iter().all(|it| it.has_kernels())
    }

    /// The implementation of an activation. A band that has too few uses its last.
    pub(crate) fn member(&self, activation: usize) -> &Member {
        let members = self.activations[activation].members();
        &members[self.member.min(members.len() - 1)]
    }

    /// One node's result.
    pub fn apply(&self, node: &Node, x: Operands<Values>) -> Result<Values> {
        rules(node).values(self, node, x)
    }

    /// The same outside a walk.
    pub fn apply_to(&self, node: &Node, operands: Vec<Values>) -> Result<Values> {
        Operands::lend(operands, |x| self.apply(node, x))
    }

    /// The outputs at some rows, on this thread. A zero is +0.
    pub fn outputs(&self, x: Values) -> Result<Values> {
        let outputs = self.graph.walk(x, |node, x| self.apply(node, x))?;
        let last_layer = self.graph.nodes().last().and_then(|node| node.operation.as_layer());
        Ok(if last_layer.is_some() {
            outputs
        } else {
            Values::Doubles(outputs.with_positive_zeros())
        })
    }

    /// The same on all threads. `load` and `store` convert some rows from and to the caller's type.
    pub fn run<T: Copy + Send + Sync>(
        &self,
        x: &[T],
        load: fn(Vec<T>) -> Values,
        store: fn(Values) -> Vec<T>,
    ) -> Result<Vec<T>> {
        Ok(self.in_parts(x, |x| self.outputs(load(x.to_vec())).map(store))?.concat())
    }

    /// The results with these numbers, which do not descend. See [`Graph`] for the numbering.
    pub fn trace(&self, x: &Matrix, wanted: &[usize]) -> Result<Vec<Vec<f64>>> {
        let parts = self.in_parts(x.values(), |x| {
            let copies = |number| wanted.iter().filter(move |&&it| it == number);
            let (mut kept, mut number) = (Vec::from_iter(copies(0).map(|_| x.to_vec())), 0);
            self.graph.walk(Values::Doubles(x.to_vec()), |node, x| {
                let result = self.apply(node, x)?;
                number += 1;
                kept.extend(copies(number).map(|_| result.clone().doubles()));
                Ok(result)
            })?;
            Ok(kept)
        })?;
        Ok((0..wanted.len())
            .map(|at| parts.iter().flat_map(|part| &part[at]).copied().collect())
            .collect())
    }

    fn in_parts<T: Sync, R: Send>(
        &self,
        x: &[T],
        job: impl Fn(&[T]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (inputs, progress) = (self.graph.inputs(), self.progress);
        let rows = if self.is_dense() && x.len() >= 4 * ROWS * inputs { ROWS } else { ROWS / 2 };
        let rows = match self.graph.is_chain() {
            true => rows,
            false => (VALUES_AT_ONCE / self.graph.size()).clamp(1, rows),
        };
        progress.begin("evaluating", x.len());
        x.par_chunks(rows * inputs)
            .map(|x| progress.advance(x.len()).and_then(|()| job(x)))
            .collect()
    }
}

/// A network is mostly run again under the same plan, so it keeps the last dense kernels.
fn compiled(network: &Network, plan: &Plan, backend: Backend) -> Result<CompiledNodes> {
    type Kept = (Plan, CompiledNodes);
    let wants_kernels = backend != Backend::Soft && are_full(network.layers());
    let cache = || network.cache().lock().unwrap_or_else(PoisonError::into_inner);
    let kept = cache().clone().and_then(|kept| kept.downcast::<Kept>().ok());
    if let Some(kept) = kept.filter(|kept| wants_kernels && kept.0 == *plan) {
        return Ok(kept.1.clone());
    }
    // A network without sums has one plan, for its steps.
    let nodes = network.graph().summing_nodes().chain(network.graph().nodes());
    let compile =
        |(node, plan): (&Node, _)| CompiledNode::new(&node.operation, plan, wants_kernels);
    let layers: CompiledNodes =
        nodes.zip(plan.layers(network)?).map(compile).map(Arc::new).collect();
    if layers.iter().all(|it| it.has_kernels()) {
        *cache() = Some(Arc::new((plan.clone(), layers.clone())));
    }
    Ok(layers)
}
