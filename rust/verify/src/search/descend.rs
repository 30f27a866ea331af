//! A local search for an input that comes near to a violation.

use exactnet_float::Bound;
use exactnet_float::simd::Backend;
use exactnet_job::{Random, Result};
use exactnet_network::Matrix;
use exactnet_reduction::Execution;

use super::walker::Walker;
use crate::boxes::nearest_within;
use crate::property::Violation;

const MOVES: i32 = 24;
/// The first move, as a share of the box's width, and the factor by which each next is shorter.
const FIRST_MOVE: f64 = 0.25;
const SHRINKING: f64 = 0.8;

#[derive(Clone)]
pub struct Sample {
    pub point: Vec<f64>,
    /// About how far it is from a violation, in one execution.
    pub distance: f64,
}

/// Runs the network at some points, one after another, each of which has its own violation.
pub fn measure(
    walker: &Walker,
    points: Vec<f64>,
    violations: &[&Violation],
    execution: &Execution,
) -> Result<Vec<Sample>> {
    let Walker { network, progress, .. } = *walker;
    let points = Matrix::new(points, network.inputs())?;
    let outputs = network.evaluate(&points, execution, 0, Backend::current(), progress)?;
    let sample = |(row, violation): (u32, &&Violation)| {
        let point = points.row(row).to_vec();
        Sample { distance: violation.distance(&point, outputs.row(row)).0, point }
    };
    Ok((0..).zip(violations).map(sample).collect())
}

/// For each box, the best point on a walk against the slope from a random start.
pub fn descend(
    walker: &Walker,
    boxes: &[(&[Bound], &Violation)],
    execution: &Execution,
    random: &mut Random,
    is_late: impl Fn() -> bool,
) -> Result<Vec<Sample>> {
    let (format, inputs) = (walker.network.format(), walker.network.inputs());
    let ranges: Vec<Bound> = boxes.iter().flat_map(|(ranges, _)| ranges.iter().copied()).collect();
    let violations: Vec<&Violation> = boxes.iter().map(|&(_, violation)| violation).collect();
    // The width itself may overflow.
    let moved = |range: Bound, x: f64, share: f64| {
        nearest_within(range, x + (share * range.greatest - share * range.least), format)
    };
    let start = |&range: &Bound| moved(range, range.least, random.fraction());
    let mut points = Matrix::new(ranges.iter().map(start).collect(), inputs)?;
    let mut best = measure(walker, points.values().to_vec(), &violations, execution)?;
    for count in (0..MOVES).take_while(|_| !is_late()) {
        let slopes = walker.slopes(&points, &violations, execution, 0)?;
        for ((row, best), &distance) in (0..).zip(&mut best).zip(&slopes.distances) {
            if distance < best.distance {
                *best = Sample { point: points.row(row).to_vec(), distance };
            }
        }
        if slopes.distances.iter().any(|&distance| distance < 0.0) {
            break;
        }
        let share = FIRST_MOVE * SHRINKING.powi(count);
        let against = |slope: f64| {
            if slope > 0.0 {
                -share
            } else if slope < 0.0 {
                share
            } else {
                0.0
            }
        };
        let all = ranges.iter().zip(points.values()).zip(slopes.in_inputs.values());
        points = Matrix::new(
            all.map(|((&range, &x), &slope)| moved(range, x, against(slope))).collect(),
            inputs,
        )?;
    }
    Ok(best)
}
