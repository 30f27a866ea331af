//! Running a network, whole or one layer at a time, and finding its slopes.

use exactnet_base::{Progress, Result};
use exactnet_float::power_of_two;
use exactnet_float::simd::Backend;
use exactnet_graph::{Layer, Matrix, Network};
use exactnet_sum::Execution;

use crate::property::Violation;

pub struct Walker<'a> {
    pub network: &'a Network,
    pub progress: &'a Progress,
    /// Each layer by itself, without its steps.
    layers: Vec<Network>,
}

/// A run at some points, and how its distance from a violation changes with each value.
pub struct Slopes {
    pub distances: Vec<f64>,
    pub in_inputs: Matrix,
    /// For each layer, the slopes in its values after their steps.
    pub in_layers: Vec<Matrix>,
}

impl<'a> Walker<'a> {
    pub fn new(network: &'a Network, progress: &'a Progress) -> Result<Self> {
        let alone = |layer: &Layer| Network::new(vec![layer.clone()], network.activation().clone());
        Ok(Self {
            network,
            progress,
            layers: network.layers().iter().map(alone).collect::<Result<_>>()?,
        })
    }

    /// The whole network's outputs.
    pub fn outputs(&self, points: &Matrix, execution: &Execution, member: usize) -> Result<Matrix> {
        self.network.evaluate(points, execution, member, Backend::current(), self.progress)
    }

    /// A layer's pre-activations. An input that is NaN counts as zero, since this is only a search.
    pub fn sums(&self, layer: usize, inputs: &Matrix, execution: &Execution) -> Result<Matrix> {
        let numbers = inputs.values().iter().map(|&x| if x.is_nan() { 0.0 } else { x }).collect();
        let inputs = Matrix::new(numbers, inputs.columns())?;
        self.layers[layer].evaluate(&inputs, execution, 0, Backend::current(), self.progress)
    }

    /// The values after the steps that follow so many `layers`.
    pub fn steps(
        &self,
        layers: usize,
        values: &Matrix,
        execution: &Execution,
        member: usize,
    ) -> Result<Matrix> {
        let precision = execution.precision(self.network.format())?;
        let run = |network: &Network| {
            network.run_steps(layers, values.values().to_vec(), member, &precision)
        };
        Matrix::new(self.network.drive(run)?, values.columns())
    }

    /// Each point has its own violation.
    pub fn slopes(
        &self,
        points: &Matrix,
        violations: &[&Violation],
        execution: &Execution,
        member: usize,
    ) -> Result<Slopes> {
        let (executions, inputs) = (execution.by_layer(), points.columns());
        let (execution, depth) = (&executions[0], self.layers.len());
        let (mut before_steps, mut values) =
            (vec![points.clone()], self.steps(0, points, execution, member)?);
        for (layer, execution) in executions.iter().cycle().take(depth).enumerate() {
            before_steps.push(self.sums(layer, &values, execution)?);
            values = self.steps(layer + 1, &before_steps[layer + 1], execution, member)?;
        }

        let (mut direct, mut slopes) =
            (vec![0.0; points.values().len()], vec![0.0; values.values().len()]);
        let mut distances = Vec::new();
        for (row, violation) in violations.iter().enumerate() {
            self.progress.check()?;
            let (distance, inequality) =
                violation.distance(points.row(row as u32), values.row(row as u32));
            distances.push(distance);
            for &(variable, coefficient) in inequality.iter().flat_map(|it| it.rough_terms()) {
                match variable.checked_sub(inputs) {
                    None => direct[row * inputs + variable] = coefficient,
                    Some(output) => slopes[row * values.columns() + output] = coefficient,
                }
            }
        }

        let mut in_layers = Vec::new();
        for (index, layer) in self.network.layers().iter().enumerate().rev() {
            in_layers.insert(0, Matrix::new(slopes.clone(), layer.outputs())?);
            self.back_through_steps(
                index + 1,
                &before_steps[index + 1],
                execution,
                member,
                &mut slopes,
            )?;
            slopes =
                slopes.chunks(layer.outputs()).flat_map(|row| back_through(layer, row)).collect();
        }
        self.back_through_steps(0, points, execution, member, &mut slopes)?;
        slopes.iter_mut().zip(direct).for_each(|(slope, direct)| *slope += direct);
        Ok(Slopes { distances, in_inputs: Matrix::new(slopes, inputs)?, in_layers })
    }

    /// The steps' slope is measured across several gaps of the format, where their rounding
    /// matters little.
    fn back_through_steps(
        &self,
        layers: usize,
        at: &Matrix,
        execution: &Execution,
        member: usize,
        slopes: &mut [f64],
    ) -> Result<()> {
        if self.network.steps_after(layers).is_empty() {
            return Ok(());
        }
        let format = self.network.format();
        let share = power_of_two(-(format.fraction_bits() as i32) / 3 - 1);
        let moved = |side: f64| {
            let moved = |&x: &f64| {
                format.round(
                    (x + side * share * (x.abs() + share))
                        .clamp(-format.greatest(), format.greatest()),
                )
            };
            Matrix::new(
                at.values().iter().map(|x| if x.is_nan() { 0.0 } else { moved(x) }).collect(),
                at.columns(),
            )
        };
        let (low, high) = (moved(-1.0)?, moved(1.0)?);
        let (at_low, at_high) = (
            self.steps(layers, &low, execution, member)?,
            self.steps(layers, &high, execution, member)?,
        );
        for (index, slope) in slopes.iter_mut().enumerate() {
            let change = |from: &Matrix, to: &Matrix| to.values()[index] - from.values()[index];
            *slope = Some(*slope * change(&at_low, &at_high) / change(&low, &high))
                .filter(|it| it.is_finite())
                .unwrap_or(0.0);
        }
        Ok(())
    }
}

/// From slopes in a layer's sums, those in its inputs.
fn back_through(layer: &Layer, in_sums: &[f64]) -> Vec<f64> {
    let mut in_inputs = vec![0.0; layer.inputs()];
    for (neuron, &slope) in in_sums.iter().enumerate().filter(|(_, slope)| **slope != 0.0) {
        layer.row(neuron).for_each(|(column, weight)| in_inputs[column as usize] += slope * weight);
    }
    in_inputs
}
