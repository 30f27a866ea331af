//! A product under one execution.

use std::sync::Arc;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::Backend;
use exactnet_float::{Arithmetic, Format, Precision};
use exactnet_graph::{Graph, Layer, LayerPlan, Operation};
use exactnet_prove::{CompiledLayer, Evaluator, Values};
use exactnet_sum::{BiasPosition, Execution, Neuron, Program, Summation};
use ndarray::s;
use rayon::prelude::*;

use crate::Product;

/// The rows that a thread takes at a time.
const ROWS: usize = 64;
/// For fewer rows, compiling a dense kernel takes longer than it saves.
const LEAST_DENSE_ROWS: usize = 3;

/// Computes single elements on the softfloat, which defines the results.
pub(crate) struct Plan<'a> {
    product: &'a Product,
    /// Its format is that of the result.
    precision: Precision,
    program: Program,
}

impl<'a> Plan<'a> {
    pub fn new(product: &'a Product, execution: &Execution) -> Result<Self> {
        Self::of_first_terms(product, execution, product.terms())
    }

    /// For a product whose terms after the first `count` are zero.
    pub fn of_first_terms(
        product: &'a Product,
        execution: &Execution,
        count: usize,
    ) -> Result<Self> {
        let precision = execution.dot_product_precision(&product.format, &product.result)?;
        let summation = Summation::new(execution, &precision, product.terms())?;
        Ok(Self { product, precision, program: summation.program(0..count as u32) })
    }

    pub fn element(&self, element: usize) -> f64 {
        let (([a, b], bias), arithmetic) = (self.product.operands(element), &self.precision);
        let term = |i: usize| (a[i], arithmetic.operand(b[i]));
        self.program.run(Neuron { arithmetic, bias: self.bias(bias), term }, &mut Vec::new())
    }

    pub fn accumulator(&self) -> &Format {
        &self.precision.accumulator
    }

    fn bias(&self, bias: f64) -> f64 {
        self.precision.accumulated(self.precision.bias(bias))
    }
}

impl Product {
    /// Each element of the result.
    pub fn evaluate(
        &self,
        execution: &Execution,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let plan = Plan::new(self, execution)?;
        self.require_bias(&plan.precision.accumulator)?;
        let (_, m, n) = self.shape();
        let mut results = vec![f64::NAN; self.elements()];
        if results.is_empty() {
            return Ok(results);
        }
        progress.begin("multiplying", results.len());
        if m >= LEAST_DENSE_ROWS && backend != Backend::Soft {
            let as_graph = AsGraph::new(&plan, execution, backend, progress)?;
            results
                .par_chunks_mut(m * n)
                .enumerate()
                .try_for_each(|(matrix, results)| as_graph.run(matrix, results))?;
        }
        let open = results.par_iter_mut().enumerate().filter(|(_, result)| result.is_nan());
        open.try_for_each(|(element, result)| {
            *result = plan.element(element);
            progress.advance(1)
        })?;
        if !self.result.has_nan() && results.iter().any(|result| result.is_nan()) {
            reject!("the product has a NaN, which {} lacks", self.result);
        }
        Ok(results)
    }
}

/// Runs a matrix as a graph of one node: a layer whose weights are `b`.
struct AsGraph<'a> {
    plan: &'a Plan<'a>,
    layer: LayerPlan,
    /// Whether the kernel adds the bias. If not, the bias may differ from row to row.
    adds_bias: bool,
    backend: Backend,
    progress: &'a Progress,
}

impl<'a> AsGraph<'a> {
    fn new(
        plan: &'a Plan,
        execution: &Execution,
        backend: Backend,
        progress: &'a Progress,
    ) -> Result<Self> {
        let is_split = execution.narrow_every.is_some();
        let adds_bias =
            is_split || matches!(execution.bias_position, BiasPosition::First | BiasPosition::Leaf);
        // The kernel leaves its sums in the accumulator, unless it has to narrow on the way.
        let format = if is_split { plan.precision.format } else { plan.precision.accumulator };
        // It gets operands that are rounded and flushed already.
        let precision = Precision { format, operands: None, ..plan.precision };
        let bias_position = if adds_bias { execution.bias_position } else { BiasPosition::Last };
        let execution = Execution { bias_position, ..execution.clone() };
        let summation = Arc::new(Summation::new(&execution, &precision, plan.product.terms())?);
        Ok(Self { plan, layer: LayerPlan { precision, summation }, adds_bias, backend, progress })
    }

    /// Fills in one matrix of the result. An element is left as NaN if the graph cannot state it.
    fn run(&self, matrix: usize, results: &mut [f64]) -> Result<()> {
        let (Plan { product, precision, program }, k) = (self.plan, self.plan.product.terms());
        let n = product.shape().2;
        if self.adds_bias && product.bias.as_ref().is_some_and(|bias| bias.dim().1 > 1) {
            return Ok(());
        }
        let bias_at = |row, column| self.plan.bias(product.bias_at(matrix, row, column));
        let biases: Vec<f64> =
            (0..n).map(|column| if self.adds_bias { bias_at(0, column) } else { 0.0 }).collect();
        let weights = product.b.slice(s![matrix, .., ..]).reversed_axes();
        let weights: Vec<f64> = weights.iter().map(|&x| precision.operand(x)).collect();
        let layer = Layer::dense(k, &weights, &biases)?;
        let compiled = vec![CompiledLayer::new(&layer, self.layer.clone(), true)];
        let graph = Graph::chain(k, [Operation::Affine(layer)]);
        let evaluator = Evaluator::of_layers(&graph, compiled, self.backend, self.progress);
        if !evaluator.is_dense() {
            return Ok(());
        }

        let position = if self.adds_bias { BiasPosition::First } else { program.bias_position() };
        results.par_chunks_mut(ROWS * n).enumerate().try_for_each(|(task, results)| {
            let rows = task * ROWS..task * ROWS + results.len() / n;
            let x = product.a.slice(s![matrix, rows.clone(), ..]);
            let x = Values::Doubles(x.iter().map(|&x| precision.operand(x)).collect());
            let sums = evaluator.outputs(x)?.doubles();
            for ((row, sums), results) in rows.zip(sums.chunks(n)).zip(results.chunks_mut(n)) {
                for (column, (&sum, result)) in sums.iter().zip(results).enumerate() {
                    *result = match product.bias {
                        None => precision.narrow(sum),
                        Some(_) => position.finish(precision, sum, bias_at(row, column)),
                    };
                }
            }
            self.progress.advance(results.len())
        })
    }
}
