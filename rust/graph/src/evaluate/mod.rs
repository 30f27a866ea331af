//! Running a network under one execution.

mod batch;
mod dense;

use std::ops::Range;

use exactnet_activation::Member;
use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::{Backend, F32Lanes, F32Subset};
use exactnet_sum::{Execution, Scope};
use rayon::prelude::*;

use self::batch::{Answers, BATCH, Batch};
pub(crate) use self::dense::DenseCache;
pub use self::dense::{DenseKernel, Lane};
use crate::{Matrix, Network, Residual, Spans, Splitter, Trees};

impl Network {
    /// The outputs for each row of `inputs`, with the given member of the activation's band.
    /// A pre-activation or output that is zero is +0.
    pub fn evaluate(
        &self,
        inputs: &Matrix,
        execution: &Execution,
        member: usize,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Matrix> {
        self.require_evaluable(inputs)?;
        self.require_member(member)?;
        let singles = self.dense::<f32>(execution, backend)?;
        let doubles = if singles.is_none() { self.dense::<f64>(execution, backend)? } else { None };
        let is_dense = singles.is_some() || doubles.is_some();
        let shrinks = is_dense
            && self.is_worth_a_trial(inputs.rows())
            && self.shrinks_enough(&self.splitter(inputs, execution, progress)?)?;
        let outputs = match (singles, doubles) {
            (Some(dense), _) if !shrinks => {
                let x: Vec<f32> = inputs.values().iter().map(|&x| x as f32).collect();
                let outputs = dense.evaluate(self, member, &x, backend, progress)?;
                outputs.into_iter().map(f64::from).collect()
            }
            (_, Some(dense)) if !shrinks => {
                dense.evaluate(self, member, inputs.values(), backend, progress)?
            }
            _ => return self.evaluate_sparsely(inputs, execution, member, backend, progress),
        };
        Matrix::new(outputs, self.outputs())
    }

    pub fn require_member(&self, member: usize) -> Result<()> {
        if member >= self.members() {
            reject!("there is no member {member}; the activation has {}", self.members());
        }
        Ok(())
    }

    /// The general way, for any network and execution.
    pub(crate) fn evaluate_sparsely(
        &self,
        inputs: &Matrix,
        execution: &Execution,
        member: usize,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Matrix> {
        self.drive(|network| network.run(inputs, execution, member, backend, progress))
    }

    fn splitter<'a>(
        &'a self,
        inputs: &'a Matrix,
        execution: &Execution,
        progress: &'a Progress,
    ) -> Result<Splitter<'a>> {
        let roundings = Scope::from(execution.clone()).roundings(self.format())?;
        let (activation, inputs) = (self.activation(), Spans::of_points(inputs));
        Ok(Splitter { activation, inputs, roundings, batch: BATCH, progress })
    }

    fn run(
        &self,
        inputs: &Matrix,
        execution: &Execution,
        member: usize,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Matrix> {
        if inputs.rows() == 0 {
            return Matrix::new(Vec::new(), self.outputs());
        }
        let trees = Trees::new(self, execution)?;
        let splitter = self.splitter(inputs, execution, progress)?;
        // A part has several layers only if the network is uniform, so this is all that it needs.
        let first = splitter.activation.members();
        let hidden = &first[member.min(first.len() - 1)];
        let steps = |layers: usize, values: Matrix| {
            let (columns, precision) = (values.columns(), trees.precision_after(layers));
            Matrix::new(self.run_steps(layers, values.into_values(), member, precision)?, columns)
        };
        let parts = splitter.parts(self, inputs.rows());
        parts.into_iter().try_fold(steps(0, inputs.clone())?, |inputs, layers| {
            let splitter = Splitter { inputs: Spans::of_points(&inputs), ..splitter };
            steps(layers.end, self.run_layers(layers, &splitter, &trees, hidden, backend)?)
        })
    }

    /// The last of the `layers`' pre-activations, at each of the splitter's inputs.
    fn run_layers(
        &self,
        layers: Range<usize>,
        splitter: &Splitter,
        trees: &Trees,
        member: &Member,
        backend: Backend,
    ) -> Result<Matrix> {
        let (inputs, progress) = (splitter.inputs.low, splitter.progress);
        let precisions: Vec<_> =
            trees.layers[layers.clone()].iter().map(|it| &it.precision).collect();
        let lanes: Option<Vec<_>> =
            precisions.iter().map(|&&it| F32Lanes::new(it, backend)).collect();
        let lanes: Option<Vec<_>> = lanes.as_ref().map(|lanes| lanes.iter().collect());
        let subset = F32Subset::new(self.format());
        let run = |residual: &Residual, rows: &[u32]| -> Result<Vec<Answers>> {
            let plan = &trees.plan(residual, progress)?;
            let format = self.format();
            let batch = Batch { residual, plan, member, format, subset, inputs, progress };
            let run = |rows| match &lanes {
                Some(lanes) => batch.run(lanes, rows),
                None => batch.run(&precisions, rows),
            };
            rows.par_chunks(BATCH).map(run).collect()
        };

        progress.begin("evaluating", inputs.rows());
        let width = self.layers()[layers.end - 1].outputs();
        let whole = Residual::of_layers(self, layers);
        let is_finite = |&row: &u32| inputs.row(row).iter().all(|x| x.is_finite());
        let (rows, mut spoiled): (Vec<u32>, Vec<u32>) =
            (0..inputs.rows() as u32).partition(is_finite);
        let mut answers = splitter.visit(&whole, &rows, &run)?;
        spoiled.extend(answers.iter().flat_map(|batch| &batch.spoiled));
        if !spoiled.is_empty() {
            progress.begin("evaluating overflows", spoiled.len());
            answers.extend(run(&whole, &spoiled)?);
        }

        let mut outputs = vec![0.0; inputs.rows() * width];
        for batch in answers {
            for (&row, values) in batch.rows.iter().zip(batch.outputs.chunks(width)) {
                outputs[row as usize * width..][..width].copy_from_slice(values);
            }
        }
        Matrix::new(outputs, width)
    }
}
