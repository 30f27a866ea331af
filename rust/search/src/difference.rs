//! The search for two executions that return different outputs.

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, same};
use exactnet_graph::{Matrix, Network, NetworkScope, Plan};
use exactnet_prove::{Search, Subject, evaluate, middle, snapped};

use crate::Searcher;

/// How many of the inputs whose bounds are open are tried.
const MOST_ROWS: usize = 256;
/// No verdict needs a difference, so only the plainest plans are tried.
const MOST_PLANS: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub row: u32,
    pub input: Vec<f64>,
    pub output: usize,
    /// Each plan, with its member of the activation's band and the value that it returns.
    pub runs: [(Plan, usize, f64); 2],
}

/// `bounds` are those of [`exactnet_prove::output_bounds`]. Finding none does not show that there is none.
pub fn find_difference(
    network: &Network,
    inputs: &Matrix,
    bounds: &[Vec<Bound>],
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<Option<Difference>> {
    let is_open = |&row: &u32| bounds[row as usize].iter().any(|bound| bound.point().is_none());
    let rows: Vec<u32> = (0..inputs.rows() as u32).filter(is_open).take(MOST_ROWS).collect();
    let (inputs, plans) =
        (inputs.select(&rows), Searcher.plans(Subject { network, scope: &scope.into(), progress }));
    let run = |plan, member| {
        evaluate(network, &inputs, plan, member, Backend::current(), progress)
            .map(Matrix::into_values)
    };
    let first = run(&plans[0], 0)?;
    for plan in plans.iter().take(MOST_PLANS) {
        for member in 0..network.members() {
            let other = run(plan, member)?;

            if let Some(index) = first.iter().zip(&other).position(|(&a, &b)| !same(a, b)) {
                let runs =
                    [(plans[0].clone(), 0, first[index]), (plan.clone(), member, other[index])];
                return Ok(Some(Difference {
                    row: rows[index / network.outputs()],
                    input: inputs.row((index / network.outputs()) as u32).to_vec(),
                    output: index % network.outputs(),
                    runs,
                }));
            }
        }
    }
    Ok(None)
}

/// The same at the middle of a box and at its least and greatest corners. The row is 0.
/// `bounds` are those of [`exactnet_prove::box_bounds`].
pub fn find_difference_in_box(
    network: &Network,
    inputs: &[Bound],
    bounds: &[Bound],
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<Option<Difference>> {
    let inputs = snapped(inputs, network)?;
    let middles = middle(&inputs, network.format()).into_iter();
    let corners = inputs.iter().map(|range| range.least).chain(inputs.iter().map(|it| it.greatest));
    let points = Matrix::new(middles.chain(corners).collect(), inputs.len())?;
    let found = find_difference(network, &points, &vec![bounds.to_vec(); 3], scope, progress)?;
    Ok(found.map(|found| Difference { row: 0, ..found }))
}
