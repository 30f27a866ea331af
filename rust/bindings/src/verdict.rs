use exactnet::Verdict;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{Array, Matrix, ends};
use crate::execution::{Execution, Scope};
use crate::job;
use crate::network::Network;
use crate::table::Table;

/// The row, the input, the outputs there, the execution and the member of the band.
type Counterexample = (u32, Vec<f64>, Vec<f64>, Execution, usize);
/// The row, the input, the output and its bounds.
type Doubt = (u32, Vec<f64>, usize, (f64, f64, bool));

/// The number of distinct inputs, and then neither a counterexample nor a doubt if proved.
#[pyfunction]
pub fn verify(
    py: Python,
    network: &Network,
    table: &Table,
    scope: &Scope,
) -> PyResult<(u64, Option<Counterexample>, Option<Doubt>)> {
    job::run(py, |progress| {
        let points = table.0.point_count(network.0.format());
        Ok(match exactnet::verify(&network.0, &table.0, &scope.0, progress)? {
            Verdict::Proved => (points, None, None),
            Verdict::Refuted(exactnet::Counterexample { row, input, got, execution, member }) => {
                (points, Some((row, input, got, Execution(execution), member)), None)
            }
            Verdict::Unknown(exactnet::Doubt { row, input, output, bound }) => {
                (points, None, Some((row, input, output, ends(bound))))
            }
        })
    })
}

/// The row, the output, and two runs: an execution, a member of the band and the value.
type Difference = (u32, usize, [(Execution, usize, f64); 2]);

/// Each output's least and greatest value and whether it may be NaN, row after row.
#[pyfunction]
#[allow(clippy::type_complexity)]
pub fn bounds<'py>(
    py: Python<'py>,
    network: &Network,
    x: Matrix,
    scope: &Scope,
) -> PyResult<(Array<'py, f64>, Array<'py, f64>, Array<'py, bool>, Option<Difference>)> {
    let (bounds, difference) = job::run(py, |progress| {
        let bounds = exactnet::output_bounds(&network.0, &x.0, &scope.0, progress)?;
        let found = exactnet::find_difference(&network.0, &x.0, &bounds, &scope.0, progress)?;
        Ok((bounds, found))
    })?;
    let (least, greatest, nan): (Vec<_>, Vec<_>, Vec<_>) =
        bounds.into_iter().flatten().map(ends).collect();
    let run = |(execution, member, value)| (Execution(execution), member, value);
    let difference = difference.map(|found| (found.row, found.output, found.runs.map(run)));
    Ok((least.into_pyarray(py), greatest.into_pyarray(py), nan.into_pyarray(py), difference))
}
