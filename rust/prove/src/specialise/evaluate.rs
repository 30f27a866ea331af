//! Running a network with one activation between its layers, specialised to each set of rows.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_graph::{Activate, LayerPlan, Matrix, Network, NetworkScope, Plan, Spans};
use rayon::prelude::*;

use super::batch::{Answers, BATCH, Batch};
use super::guess::route::{is_worth_a_trial, shrinks_enough};
use super::{Splitter, Subnetwork};
use crate::domains::values::Evaluator;
use crate::operations::Pointwise;

impl Evaluator<'_> {
    /// The outputs, or `None` if the network is not of this kind or the dense kernels are quicker.
    pub(crate) fn specialised(
        &self,
        network: &Network,
        plan: &Plan,
        inputs: &Matrix,
    ) -> Result<Option<Vec<f64>>> {
        let may_gain =
            inputs.rows() > 0 && (!self.is_dense() || is_worth_a_trial(network, inputs.rows()));
        let Some(activation) = network.uniform_activation().filter(|_| may_gain) else {
            return Ok(None);
        };
        let roundings = NetworkScope::from(plan).of_neurons().roundings(network.format())?;
        let (spans, progress) = (Spans::of_points(inputs), self.progress);
        let splitter = Splitter::new(activation, spans, roundings, BATCH, progress);
        let mut values = inputs.clone();
        for layers in splitter.parts(network, inputs.rows()) {
            if layers.start > 0 {
                let width = values.columns();
                values = Matrix::new(Activate(0).results(self, 0, values.into_values())?, width)?;
            }
            let splitter = Splitter { inputs: Spans::of_points(&values), ..splitter };
            let Some(sums) = self.run_layers(network, layers, &splitter)? else { return Ok(None) };
            values = sums;
        }
        Ok(Some(values.into_values()))
    }

    /// The last of the `layers`' pre-activations, at each of the splitter's inputs. `None` if the
    /// dense kernels are quicker.
    fn run_layers(
        &self,
        network: &Network,
        layers: Range<usize>,
        splitter: &Splitter,
    ) -> Result<Option<Matrix>> {
        let (inputs, progress, backend) = (splitter.inputs.low, self.progress, self.backend);
        let all: Vec<LayerPlan> = self.layers.iter().map(|layer| layer.plan.clone()).collect();
        let (plans, hidden) = (&all[layers.clone()], Some(self.member(0)));
        let run = |subnetwork: &Subnetwork, rows: &[u32]| -> Result<Vec<Answers>> {
            let programs = &subnetwork.programs(&all, progress)?;
            let batch = Batch { subnetwork, programs, plans, hidden, inputs, backend, progress };
            rows.par_chunks(BATCH)
                .map(|rows| progress.advance(rows.len()).and_then(|()| batch.run(rows)))
                .collect()
        };

        let whole = Subnetwork::of_layers(network, layers);
        let width = whole.outputs();
        let is_finite = |&row: &u32| inputs.row(row).iter().all(|x| x.is_finite());
        let (rows, mut spoiled): (Vec<u32>, Vec<u32>) =
            (0..inputs.rows() as u32).partition(is_finite);
        if self.is_dense() && !shrinks_enough(network, &whole, splitter, &rows)? {
            return Ok(None);
        }
        progress.begin("evaluating", inputs.rows());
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
        Matrix::new(outputs, width).map(Some)
    }
}
