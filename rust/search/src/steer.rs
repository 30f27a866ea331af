//! Choosing an execution for each layer, so that its rounding errors push toward a violation.

use exactnet_base::Result;
use exactnet_float::simd::Backend;
use exactnet_graph::{Matrix, Node, Plan};
use exactnet_prove::{Evaluator, Subject, Values, Violation};
use exactnet_sum::Execution;
use rayon::prelude::*;

use crate::slopes::{plainest_allowance, slopes, through_steps};

/// What one choice of execution makes of one layer at one point.
struct Trial {
    choice: usize,
    sums: Vec<f64>,
    score: f64,
}

/// For each point, a plan that comes near to its violation.
///
/// Layer by layer, the choice is the one whose results lower the distance most, going by the network's
/// slope. The gains of the layers add up, where random errors would mostly cancel.
pub fn steer(
    subject: Subject,
    points: &Matrix,
    violations: &[&Violation],
    choices: &[Execution],
    member: usize,
) -> Result<Vec<Plan>> {
    if violations.is_empty() || subject.network.depth() == 0 {
        return Ok(Vec::new());
    }
    let Subject { network, scope, progress } = subject;
    let (allowance, backend) = (plainest_allowance(subject)?, Backend::current());
    let slopes = slopes(subject, &allowance, points, violations, member)?.in_results;
    let nodes = network.graph().nodes();
    // A trial is scored after the steps that follow it, which may round a difference away.
    let try_out = |evaluator: &Evaluator, node: &Node, x: &[Values], choice: usize| {
        let own = evaluator.with_execution(node, &choices[choice])?;
        let sums = own.apply_to(node, x.to_vec())?.doubles();
        let steps = network.graph().steps_after(node);
        let (end, width) = (node.number + steps.len(), node.width);
        let results = through_steps(evaluator, steps, sums.clone())?;
        let trial = |(row, (results, slopes)): (usize, (&[f64], &[f64]))| {
            progress.check()?;
            // After the last layer the distance itself is known.
            let score: f64 = match end == nodes.len() {
                true => violations[row].distance(points.row(row as u32), results).0,
                false => results.iter().zip(slopes).map(|(x, slope)| x * slope).sum(),
            };
            // A value that is not finite often ends in NaN, which is a violation.
            let score = if score.is_nan() { f64::NEG_INFINITY } else { score };
            Ok(Trial { choice, sums: sums[row * width..][..width].to_vec(), score })
        };
        results
            .chunks(width)
            .zip(slopes[end].chunks(width))
            .enumerate()
            .map(trial)
            .collect::<Result<Vec<_>>>()
    };
    let better = |a: Vec<Trial>, b: Vec<Trial>| {
        Ok(a.into_iter().zip(b).map(|(a, b)| if b.score < a.score { b } else { a }).collect())
    };

    network.drive(|network| {
        let evaluator = Evaluator::new(network, &scope.plainest(), member, backend, progress)?;
        let mut chosen = vec![Vec::new(); points.rows()];
        network.graph().walk(Values::Doubles(points.values().to_vec()), |node, x| {
            if node.operation.terms().is_none() {
                return evaluator.apply(node, x);
            }
            let x = x.all();
            let trials =
                (0..choices.len()).into_par_iter().map(|it| try_out(&evaluator, node, &x, it));
            let best = trials.try_reduce_with(better).expect("there is a choice")?;
            chosen
                .iter_mut()
                .zip(&best)
                .for_each(|(plan, it)| plan.push(choices[it.choice].clone()));
            Ok(Values::Doubles(best.into_iter().flat_map(|trial| trial.sums).collect()))
        })?;
        Ok(chosen.into_iter().map(Plan::new).collect())
    })
}
