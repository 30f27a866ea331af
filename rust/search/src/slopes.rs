//! How a run's distance from a violation changes with each value of the network.

use exactnet_base::Result;
use exactnet_float::simd::Backend;
use exactnet_float::{Format, power_of_two};
use exactnet_graph::{Convolution, Layer, Matrix, Node, Operation};
use exactnet_prove::{Allowance, Evaluator, Subject, Values, Violation};

pub struct Slopes {
    /// One for each point.
    pub distances: Vec<f64>,
    /// For the input and then for each node's result, a row for each point.
    pub in_results: Vec<Vec<f64>>,
}

/// What [`slopes`] needs to know of the plainest plan.
pub fn plainest_allowance(Subject { network, scope, progress }: Subject) -> Result<Allowance> {
    Allowance::new(network, &scope.plainest().into(), progress)
}

/// Runs the plainest plan. Each point has its own violation.
pub fn slopes(
    subject: Subject,
    allowance: &Allowance,
    points: &Matrix,
    violations: &[&Violation],
    member: usize,
) -> Result<Slopes> {
    let (plan, progress) = (subject.scope.plainest(), subject.progress);
    subject.network.drive(|network| {
        let evaluator = Evaluator::new(network, &plan, member, Backend::current(), progress)?;
        let (nodes, inputs, outputs) =
            (network.graph().nodes(), network.inputs(), network.outputs());
        let results = evaluator.trace(points, &Vec::from_iter(0..=nodes.len()))?;
        let mut in_results: Vec<Vec<f64>> = results.iter().map(|it| vec![0.0; it.len()]).collect();

        let mut distances = Vec::new();
        for (row, (violation, y)) in
            violations.iter().zip(results[nodes.len()].chunks(outputs)).enumerate()
        {
            progress.check()?;
            let (distance, inequality) = violation.distance(points.row(row as u32), y);
            distances.push(distance);
            for &(variable, coefficient) in inequality.iter().flat_map(|it| it.rough_terms()) {
                match variable.checked_sub(inputs) {
                    None => in_results[0][row * inputs + variable] = coefficient,
                    Some(output) => in_results[nodes.len()][row * outputs + output] = coefficient,
                }
            }
        }
        for node in nodes.iter().rev() {
            progress.check()?;
            let slopes = in_results[node.number].clone();
            if node.operation.is_step() {
                let (operand, format) = (node.operands[0], network.format());
                let own = by_differences(&evaluator, node, &results[operand], &slopes, format)?;
                in_results[operand].iter_mut().zip(own).for_each(|(all, own)| *all += own);
                continue;
            }
            for (row, slopes) in slopes.chunks(node.width).enumerate() {
                let span = |operand| {
                    row * network.graph().width(operand)..(row + 1) * network.graph().width(operand)
                };
                let own = match &node.operation {
                    Operation::Affine(layer) => back_through(layer, slopes),
                    Operation::Convolution(convolution) => back_through_sites(convolution, slopes),
                    _ => {
                        let x = node.operands.iter().flat_map(|&it| &results[it][span(it)]);
                        allowance.slopes_in_operands(node, &Vec::from_iter(x.copied()), slopes)
                    }
                };
                let mut own = own.into_iter();
                for &operand in &node.operands {
                    let all = in_results[operand][span(operand)].iter_mut();
                    all.zip(&mut own).for_each(|(all, own)| *all += own);
                }
            }
        }
        Ok(Slopes { distances, in_results })
    })
}

/// From slopes in the result of an operation on single values, those in its operand. Its own slope
/// is measured across several gaps of the format, where its rounding matters little.
fn by_differences(
    evaluator: &Evaluator,
    node: &Node,
    at: &[f64],
    slopes: &[f64],
    format: &Format,
) -> Result<Vec<f64>> {
    let (share, top) = (power_of_two(-(format.fraction_bits() as i32) / 3 - 1), format.greatest());
    let moved = |side: f64| {
        let moved = |x: f64| format.round((x + side * share * (x.abs() + share)).clamp(-top, top));
        Vec::from_iter(at.iter().map(|&x| if x.is_finite() { moved(x) } else { 0.0 }))
    };
    let run = |x: &[f64]| through_steps(evaluator, std::slice::from_ref(node), x.to_vec());
    let (low, high) = (moved(-1.0), moved(1.0));
    let (at_low, at_high) = (run(&low)?, run(&high)?);
    let slope = |i: usize| slopes[i] * (at_high[i] - at_low[i]) / (high[i] - low[i]);
    Ok((0..at.len()).map(slope).map(|it| if it.is_finite() { it } else { 0.0 }).collect())
}

/// Takes rows of values through some consecutive nodes, none of which is a layer.
pub fn through_steps(evaluator: &Evaluator, steps: &[Node], x: Vec<f64>) -> Result<Vec<f64>> {
    let results =
        steps.iter().try_fold(Values::Doubles(x), |x, node| evaluator.apply_to(node, vec![x]))?;
    Ok(results.doubles())
}

/// From slopes in a layer's sums, those in its inputs.
fn back_through(layer: &Layer, in_sums: &[f64]) -> Vec<f64> {
    let mut in_inputs = vec![0.0; layer.inputs()];
    for (neuron, &slope) in in_sums.iter().enumerate().filter(|(_, slope)| **slope != 0.0) {
        layer.row(neuron).for_each(|(column, weight)| in_inputs[column as usize] += slope * weight);
    }
    in_inputs
}

fn back_through_sites(convolution: &Convolution, in_sums: &[f64]) -> Vec<f64> {
    let mut in_inputs = vec![0.0; convolution.inputs()];
    for (site, group) in convolution.patches() {
        let mut slopes = vec![0.0; convolution.layer.outputs()];
        convolution.neurons(group).for_each(|it| slopes[it] = in_sums[convolution.place(site, it)]);
        let sources =
            convolution.sources(site, group).zip(back_through(&convolution.layer, &slopes));
        sources
            .for_each(|(source, slope)| source.into_iter().for_each(|it| in_inputs[it] += slope));
    }
    in_inputs
}
