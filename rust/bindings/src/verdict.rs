//! What `verify` and `output_bounds` answer. The types of the same names in [`exactnet`] describe
//! the fields.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{Bounds, Matrix};
use crate::execution::{Execution, Scope, executions};
use crate::job;
use crate::network::Network;
use crate::table::Table;

#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct Proof {
    /// The number of distinct inputs that it covers.
    points: u64,
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
#[derive(Clone)]
pub struct Counterexample {
    row: u32,
    input: Vec<f64>,
    got: Vec<f64>,
    plan: Vec<Execution>,
    member: usize,
}

impl From<exactnet::Counterexample> for Counterexample {
    fn from(found: exactnet::Counterexample) -> Self {
        let exactnet::Counterexample { row, input, got, plan, member } = found;
        Self { row, input, got, plan: executions(&plan), member }
    }
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct Doubt {
    row: u32,
    input: Vec<f64>,
    output: usize,
    bounds: Bounds,
}

/// Python receives the class inside, so each status has to be asked for by name.
#[derive(IntoPyObject)]
pub enum Verdict {
    Proved(Proof),
    Refuted(Counterexample),
    Unknown(Doubt),
}

#[pyfunction]
pub fn verify(py: Python, network: &Network, table: &Table, scope: &Scope) -> PyResult<Verdict> {
    job::run(py, |progress| {
        Ok(match exactnet::verify(&network.0, &table.0, &scope.0, progress)? {
            exactnet::Verdict::Proved(proof) => Verdict::Proved(Proof { points: proof.cases() }),
            exactnet::Verdict::Refuted(found) => Verdict::Refuted(found.into()),
            exactnet::Verdict::Unknown(exactnet::Doubt { row, input, output, bound }) => {
                Verdict::Unknown(Doubt { row, input, output, bounds: bound.into() })
            }
        })
    })
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
#[derive(Clone)]
pub struct Difference {
    row: u32,
    input: Vec<f64>,
    output: usize,
    plans: (Vec<Execution>, Vec<Execution>),
    members: (usize, usize),
    values: (f64, f64),
}

/// The arrays are flat, with one row's outputs after another's.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct OutputBounds {
    least: Py<PyArray1<f64>>,
    greatest: Py<PyArray1<f64>>,
    nan_possible: Py<PyArray1<bool>>,
    difference: Option<Difference>,
}

#[pyfunction]
pub fn output_bounds(
    py: Python,
    network: &Network,
    x: Matrix,
    scope: &Scope,
) -> PyResult<OutputBounds> {
    let (bounds, difference) = job::run(py, |progress| {
        let bounds = exactnet::output_bounds(&network.0, &x.0, &scope.0, progress)?;
        let found = exactnet::find_difference(&network.0, &x.0, &bounds, &scope.0, progress)?;
        Ok((bounds, found))
    })?;
    Ok(OutputBounds::new(py, bounds.into_iter().flatten(), difference))
}

#[pyfunction]
pub fn box_bounds(
    py: Python,
    network: &Network,
    ranges: Vec<(f64, f64)>,
    scope: &Scope,
) -> PyResult<OutputBounds> {
    let inputs = as_box(ranges);
    let (bounds, difference) = job::run(py, |progress| {
        let bounds = exactnet::box_bounds(&network.0, &inputs, &scope.0, progress)?;
        let found =
            exactnet::find_difference_in_box(&network.0, &inputs, &bounds, &scope.0, progress)?;
        Ok((bounds, found))
    })?;
    Ok(OutputBounds::new(py, bounds, difference))
}

pub fn as_box(ranges: Vec<(f64, f64)>) -> Vec<exactnet::Bound> {
    ranges.into_iter().map(|(low, high)| exactnet::Bound::between(low, high)).collect()
}

impl OutputBounds {
    fn new(
        py: Python,
        bounds: impl IntoIterator<Item = exactnet::Bound>,
        difference: Option<exactnet::Difference>,
    ) -> Self {
        let bounds = bounds.into_iter().map(Bounds::from);
        let (least, greatest, nan_possible): (Vec<_>, Vec<_>, Vec<_>) =
            bounds.map(|each| (each.least, each.greatest, each.nan_possible)).collect();
        Self {
            least: least.into_pyarray(py).unbind(),
            greatest: greatest.into_pyarray(py).unbind(),
            nan_possible: nan_possible.into_pyarray(py).unbind(),
            difference: difference.map(
                |exactnet::Difference { row, input, output, runs: [a, b] }| {
                    let plans = (executions(&a.0), executions(&b.0));
                    Difference {
                        row,
                        input,
                        output,
                        plans,
                        members: (a.1, b.1),
                        values: (a.2, b.2),
                    }
                },
            ),
        }
    }
}
