//! A product under one execution.

use std::cell::LazyCell;
use std::sync::{Arc, OnceLock};

use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::{Backend, LaneOperation};
use exactnet_float::{Arithmetic, Format, Precision, Rounding, ScaledStepper};
use exactnet_graph::{Graph, Layer, LayerPlan, Operation};
use exactnet_prove::{CompiledLayer, Evaluator, Values};
use exactnet_sum::{BiasPosition, Execution, Neuron, Order, Program, Summation};
use ndarray::{ArrayView1, s};
use rayon::prelude::*;

use crate::product::finest_bit;
use crate::scales::Scaling;
use crate::{Product, Scales};

/// The rows that a thread takes at a time.
const ROWS: usize = 32;
/// For fewer rows, compiling a dense kernel takes longer than it saves.
const LEAST_DENSE_ROWS: usize = 3;

/// Computes single elements on the softfloat, which defines the results.
pub(crate) struct Plan<'a> {
    product: &'a Product,
    /// The precision of a sum of products. Its format is the result's, or float32 if scales follow.
    precision: Precision,
    method: Method<'a>,
}

enum Method<'a> {
    Unscaled(Program),
    /// The programs are those of a whole block and of the last one.
    ByBlocks(&'a Scales, Scaling, [Program; 2]),
    /// The engine applies the scales itself.
    InSteps(&'a Scales, Scaling, ScaledStepper),
}

impl<'a> Plan<'a> {
    pub fn new(product: &'a Product, execution: &Execution) -> Result<Self> {
        let Some(scales) = &product.scales else {
            return Self::of_first_terms(product, execution, product.terms());
        };
        let scaling = Scaling::new(scales, execution, product.result)?;
        let execution = &of_one_block(execution);
        let precision = execution.dot_product_precision(product.formats, &Format::FLOAT32)?;
        let in_steps =
            precision.engine.zip(scales.format).filter(|_| execution.order == Order::LeftToRight);
        let in_steps =
            in_steps.and_then(|(it, format)| ScaledStepper::new(&it, format, scales.block));
        let program = |terms| Ok(Summation::new(execution, &precision, terms)?.full_program());
        let (size, k) = (product.block_size(), product.terms());
        let method = match in_steps {
            Some(stepper) => Method::InSteps(scales, scaling, stepper),
            None => {
                Method::ByBlocks(scales, scaling, [program(size)?, program((k - 1) % size + 1)?])
            }
        };
        Ok(Self { product, precision, method })
    }

    /// For a product without scales, whose terms after the first `count` are zero.
    pub fn of_first_terms(
        product: &'a Product,
        execution: &Execution,
        count: usize,
    ) -> Result<Self> {
        let precision = execution.dot_product_precision(product.formats, &product.result)?;
        let summation = Summation::new(execution, &precision, product.terms())?;
        Ok(Self {
            product,
            precision,
            method: Method::Unscaled(summation.program(0..count as u32)),
        })
    }

    pub fn element(&self, element: usize) -> f64 {
        let (([a, b], bias), arithmetic) = (self.product.operands(element), &self.precision);
        let (place, bias) = (self.product.place(element), self.bias(bias));
        let run = |program: &Program, start: usize, bias| {
            let term = |i: usize| (a[start + i], arithmetic.operand(b[start + i]));
            program.run(Neuron { arithmetic, bias, term }, &mut Vec::new())
        };
        match &self.method {
            Method::Unscaled(program) => run(program, 0, bias),
            Method::ByBlocks(scales, scaling, programs) => {
                let blocks = self.product.blocks().enumerate();
                let total = blocks.fold(scaling.start(bias), |total, (block, terms)| {
                    let sum = run(&programs[usize::from(terms.end == a.len())], terms.start, 0.0);
                    scaling.add(total, scales.of_block(place, block), sum)
                });
                scaling.finish(total, bias)
            }
            Method::InSteps(scales, scaling, stepper) => {
                let [a, b] =
                    [a, b].map(|it| it.iter().map(|&x| arithmetic.operand(x)).collect::<Vec<_>>());
                let total =
                    stepper.add(scaling.start(bias), [&a, &b], |it| scales.of_block(place, it));
                scaling.finish(total, bias)
            }
        }
    }

    /// The format of the sum that the bias joins.
    pub fn accumulator(&self) -> &Format {
        &self.outer().accumulator
    }

    fn outer(&self) -> &Precision {
        match &self.method {
            Method::Unscaled(_) => &self.precision,
            Method::ByBlocks(_, scaling, _) | Method::InSteps(_, scaling, _) => &scaling.precision,
        }
    }

    fn bias(&self, bias: f64) -> f64 {
        self.outer().accumulated(self.outer().bias(bias))
    }

    /// Fills in the results of a product with scales, from a whole product for each block.
    fn by_blocks(
        &self,
        (scales, scaling): (&Scales, &Scaling),
        sums: impl Fn(&Product) -> Result<Vec<f64>>,
        results: &mut [f64],
    ) -> Result<()> {
        let product = self.product;
        let bias = |element| self.bias(product.bias_at(product.place(element)));
        results.par_iter_mut().enumerate().for_each(|(it, total)| *total = scaling.start(bias(it)));
        for (block, terms) in product.blocks().enumerate() {
            let sums = sums(&product.part(terms, Format::FLOAT32))?;
            results.par_iter_mut().zip(sums).enumerate().for_each(|(element, (total, sum))| {
                *total = scaling.add(*total, scales.of_block(product.place(element), block), sum);
            });
        }
        results
            .par_iter_mut()
            .enumerate()
            .for_each(|(it, total)| *total = scaling.finish(*total, bias(it)));
        Ok(())
    }
}

/// A block's sum starts from zero.
fn of_one_block(execution: &Execution) -> Execution {
    Execution { bias_position: BiasPosition::Last, ..execution.clone() }
}

impl Product {
    /// Each element of the result.
    pub fn evaluate(
        &self,
        execution: &Execution,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let execution = &self.completed(execution);
        let plan = Plan::new(self, execution)?;
        self.require_bias(plan.accumulator())?;
        let (_, m, n) = self.shape();
        let mut results = vec![f64::NAN; self.elements()];
        if results.is_empty() {
            return Ok(results);
        }
        progress.begin("multiplying", results.len());
        let has_lanes = plan.precision.engine.is_none_or(|stepper| stepper.has_lanes());
        match &plan.method {
            _ if m < LEAST_DENSE_ROWS || backend == Backend::Soft || !has_lanes => {}
            Method::Unscaled(program) => {
                let as_graph = AsGraph::new(&plan, program, execution, backend, progress)?;
                results
                    .par_chunks_mut(m * n)
                    .enumerate()
                    .try_for_each(|(matrix, results)| as_graph.run(matrix, results))?;
            }
            Method::ByBlocks(scales, scaling, _) => {
                let sums =
                    |block: &Self| block.evaluate(&of_one_block(execution), backend, progress);
                plan.by_blocks((scales, scaling), sums, &mut results)?;
            }
            Method::InSteps(..) => {}
        }
        if !results.iter().any(|result| result.is_nan()) {
            return Ok(results);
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
    program: &'a Program,
    layer: LayerPlan,
    /// Whether the kernel adds the bias. If not, the bias may differ from row to row.
    adds_bias: bool,
    finest_of_b: OnceLock<i32>,
    backend: Backend,
    progress: &'a Progress,
}

impl<'a> AsGraph<'a> {
    fn new(
        plan: &'a Plan,
        program: &'a Program,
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
        Ok(Self {
            plan,
            program,
            layer: LayerPlan { precision, summation },
            adds_bias,
            finest_of_b: OnceLock::new(),
            backend,
            progress,
        })
    }

    /// Fills in one matrix of the result. An element is left as NaN if the graph cannot state it,
    /// or if it is a zero whose sign is in doubt.
    fn run(&self, matrix: usize, results: &mut [f64]) -> Result<()> {
        let (Plan { product, precision, .. }, k) = (self.plan, self.plan.product.terms());
        let n = product.shape().2;
        if self.adds_bias && product.bias.as_ref().is_some_and(|bias| bias.dim().1 > 1) {
            return Ok(());
        }
        let bias_at = |row, column| self.plan.bias(product.bias_at((matrix, row, column)));
        let biases: Vec<f64> =
            (0..n).map(|column| if self.adds_bias { bias_at(0, column) } else { 0.0 }).collect();
        let b = product.b.slice(s![matrix, .., ..]);
        let weights = b.columns().into_iter().map(|column| operands(column, precision));
        let layer = Layer::of_rows(k, k * n, weights, &biases)?;
        let compiled = vec![CompiledLayer::new(&layer, self.layer.clone(), true)];
        let graph = Graph::chain(k, [Operation::Affine(layer)]);
        let evaluator = Evaluator::of_layers(&graph, compiled, self.backend, self.progress);
        if !evaluator.is_dense() {
            return Ok(());
        }

        let position =
            if self.adds_bias { BiasPosition::First } else { self.program.bias_position() };
        results.par_chunks_mut(ROWS * n).enumerate().try_for_each(|(task, results)| {
            let rows = task * ROWS..task * ROWS + results.len() / n;
            let mut x = Vec::with_capacity(rows.len() * k);
            for row in rows.clone() {
                x.extend(operands(product.a.slice(s![matrix, row, ..]), precision));
            }
            let sums = evaluator.outputs(Values::Doubles(x))?.doubles();
            let only_rounds = product.bias.is_none()
                && !precision.flush_subnormals
                && position != BiasPosition::AfterNarrowing;
            if only_rounds {
                let (round, quiet) = (LaneOperation::Round(&sums), &Progress::default());
                let rounded =
                    precision.format.map(round, precision.rounding, self.backend, quiet)?;
                results.copy_from_slice(&rounded);
            }
            for ((row, sums), results) in rows.zip(sums.chunks(n)).zip(results.chunks_mut(n)) {
                let may_be_negative = LazyCell::new(|| self.may_reach_negative_zero(matrix, row));
                for (column, (&sum, result)) in sums.iter().zip(results).enumerate() {
                    if !only_rounds {
                        *result = position.finish(precision, sum, bias_at(row, column));
                    }
                    // A kernel returns every zero as +0.
                    let is_zero = sum == 0.0 && *result == 0.0;
                    if is_zero && (*may_be_negative || bias_at(row, column).to_bits() != 0) {
                        *result = f64::NAN;
                    }
                }
            }
            self.progress.advance(results.len())
        })
    }

    /// Whether a sum of this row can be −0 though its bias is +0. Rounding down makes that of terms
    /// that cancel. Otherwise it takes an underflow after the bias is added.
    fn may_reach_negative_zero(&self, matrix: usize, row: usize) -> bool {
        let Precision { format, rounding, .. } = self.layer.precision;
        let a = self.plan.product.a.slice(s![matrix, row, ..]);
        let may_underflow = || {
            let of_b = *self.finest_of_b.get_or_init(|| finest_bit(&self.plan.product.b));
            a.iter().any(|&x| x != 0.0) && finest_bit(a) + of_b < format.min_exponent()
        };
        rounding == Rounding::Down || self.adds_bias && may_underflow()
    }
}

/// Each value as a product sees it.
fn operands(values: ArrayView1<f64>, precision: &Precision) -> impl Iterator<Item = f64> {
    let changes = precision.changes_operands();
    (0..values.len())
        .map(move |it| if changes { precision.operand(values[it]) } else { values[it] })
}
