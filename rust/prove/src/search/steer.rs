//! Choosing an execution for each layer, so that its rounding errors push toward a violation.

use exactnet_base::Result;
use exactnet_float::Format;
use exactnet_graph::Matrix;
use exactnet_sum::{Execution, Order, Scope};
use rayon::prelude::*;

use super::refute::{RANDOM_ORDERS, executions};
use super::walker::Walker;
use crate::property::Violation;

/// Random orders that each layer tries, those of [`executions`] included.
const ORDERS: u64 = 128;

/// Executions for a layer to choose from, the plainest first. The scope allows every tree.
pub fn choices(scope: &Scope, format: &Format) -> Vec<Execution> {
    let mut choices = executions(scope, format);
    let plainest = choices[0].clone();
    if plainest.engine.is_none() {
        choices.extend(
            (RANDOM_ORDERS..ORDERS).map(|seed| plainest.with_order(Order::Random { seed })),
        );
    }
    choices
}

/// For each point, an execution that comes near to its violation.
///
/// Layer by layer, the choice is the one whose results lower the distance most, going by the
/// network's slope. The gains of the layers add up, where random errors would mostly cancel.
pub fn steer(
    walker: &Walker,
    points: &Matrix,
    violations: &[&Violation],
    choices: &[Execution],
    member: usize,
) -> Result<Vec<Execution>> {
    if violations.is_empty() {
        return Ok(Vec::new());
    }
    let slopes = walker.slopes(points, violations, &choices[0], member)?;
    let mut values = walker.steps(0, points, &choices[0], member)?;
    let mut chosen = vec![Vec::new(); points.rows()];
    for (layer, slopes) in slopes.in_layers.iter().enumerate() {
        let try_out = |(choice, execution)| -> Result<Vec<Trial>> {
            let results = walker.steps(
                layer + 1,
                &walker.sums(layer, &values, execution)?,
                execution,
                member,
            )?;
            let trial = |row: u32| {
                walker.progress.check()?;
                let results = results.row(row);
                // After the last layer the distance itself is known.
                let score: f64 = match layer + 1 == walker.network.layers().len() {
                    true => violations[row as usize].distance(points.row(row), results).0,
                    false => results.iter().zip(slopes.row(row)).map(|(x, slope)| x * slope).sum(),
                };
                // A value that is not finite often ends in NaN, which is a violation.
                let score = if score.is_nan() { f64::NEG_INFINITY } else { score };
                Ok(Trial { choice, results: results.to_vec(), score })
            };
            (0..points.rows() as u32).map(trial).collect()
        };
        let better = |a: Vec<Trial>, b: Vec<Trial>| {
            Ok(a.into_iter().zip(b).map(|(a, b)| if b.score < a.score { b } else { a }).collect())
        };
        let best = choices
            .par_iter()
            .enumerate()
            .map(try_out)
            .try_reduce_with(better)
            .expect("there is a choice")?;
        chosen
            .iter_mut()
            .zip(&best)
            .for_each(|(chosen, trial)| chosen.push(choices[trial.choice].clone()));
        values = Matrix::new(
            best.into_iter().flat_map(|trial| trial.results).collect(),
            slopes.columns(),
        )?;
    }
    Ok(chosen.into_iter().map(Execution::of_layers).collect())
}

/// What one choice of execution makes of one layer at one point.
struct Trial {
    choice: usize,
    results: Vec<f64>,
    score: f64,
}
