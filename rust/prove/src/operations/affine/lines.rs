//! The lines around a layer's sums.

use exactnet_graph::Layer;
use exactnet_sum::NeuronBounder;

use super::weights::Sum;
use crate::domains::lines::backward::Stage;
use crate::domains::lines::line::{Enclosure, LARGEST};
use crate::domains::lines::{Enclosed, Relaxation, Relaxer, Unsettled, varying};

impl Relaxer<'_> {
    /// Encloses a layer's sums, after the steps that follow them, and adds them as the next stage.
    pub fn add_layer(
        &self,
        (index, layer): (usize, &Layer),
        unsettled: &Unsettled,
        relaxation: &mut Relaxation,
        around: Option<&Relaxation>,
        mut bounder: Option<&mut NeuronBounder>,
    ) -> Option<()> {
        let weights = &self.weights[index];
        let inputs = relaxation.outputs().to_vec();
        let mut sums = weights.sums(&inputs, &self.roundings, self.share);
        let mut enclose = |neuron: usize, sum: &Sum| {
            (sum.magnitude <= LARGEST).then_some(())?;
            let bias = layer.bias()[neuron];
            let (mut range, error) = self.roundings.bound_neuron(sum.totals(), bias)?;
            if let Some(bounder) = &mut bounder {
                let terms = layer.row(neuron).map(|(column, w)| (w, inputs[column as usize]));
                range = range.refined(bounder.bound(terms, bias));
            }
            let own = Enclosure::along(1.0, bias, range).widened(error + sum.drift);
            self.after_steps(unsettled, neuron, own.or_flat(sum.range), sum.range)
        };

        let mut values: Vec<Option<Enclosed>> = vec![None; sums.len()];
        if let Some(around) = around {
            for (neuron, (sum, value)) in sums.iter_mut().zip(&mut values).enumerate() {
                let (known_sum, known_value) = around.neuron(index, neuron);
                sum.range = sum.range.refined(known_sum);
                *value = match known_value.point() {
                    Some(_) => Some(Enclosed {
                        enclosure: Enclosure::flat(known_value),
                        is_straight: true,
                    }),
                    None => enclose(neuron, sum).filter(|value| value.is_straight),
                };
            }
        }
        let open: Vec<usize> = (0..sums.len()).filter(|&neuron| values[neuron].is_none()).collect();
        let shares = relaxation.tighten(&weights.by_input, &open, &mut sums);
        for &neuron in &open {
            values[neuron] = Some(enclose(neuron, &sums[neuron])?);
        }

        let all: Vec<Enclosure> = values.iter().flatten().map(|value| value.enclosure).collect();
        let columns = varying(&all);
        // The stage's bases leave out what the constant inputs add to each sum.
        let on_base = |&neuron: &usize| {
            let (Sum { fixed, magnitude, .. }, mut lines) = (sums[neuron], all[neuron]);
            lines.below.offset += lines.below.slope * fixed;
            lines.above.offset += lines.above.slope * fixed;
            lines.with_room(self.share, 3.0 * magnitude)
        };
        let enclosures = columns.iter().map(on_base).collect();
        let stage =
            Stage { weights: relaxation.select(&weights.by_input, &columns), columns, enclosures };
        let is_curved = |neuron: usize| values[neuron].is_some_and(|value| !value.is_straight);
        let gaps = open.iter().zip(shares).filter(|&(&neuron, _)| is_curved(neuron));
        let gaps =
            gaps.map(|(&neuron, shares)| (neuron, all[neuron].gap(sums[neuron].range), shares));
        let ranges =
            [sums.iter().map(|it| it.range).collect(), all.iter().map(|it| it.range).collect()];
        relaxation.push(stage, ranges, gaps);
        Some(())
    }
}
