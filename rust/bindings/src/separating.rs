use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::Array;
use crate::job;

fn ranks(activation: &Activation, (low, high): (f64, f64)) -> std::ops::RangeInclusive<i64> {
    activation.0.format().ranks_between(low, high)
}

/// A binade's least and greatest input.
type Ends = (f64, f64);

/// The number of separating points in each binade.
#[pyfunction]
pub fn count_separating(
    py: Python,
    activation: &Activation,
    ends: (f64, f64),
) -> PyResult<Vec<(Ends, u64)>> {
    let binades = job::run(py, |progress| {
        exactnet::count_separating(&activation.0, ranks(activation, ends), progress)
    })?;
    Ok(binades.iter().map(|each| ((each.inputs.least, each.inputs.greatest), each.count)).collect())
}

#[pyfunction]
pub fn list_separating<'py>(
    py: Python<'py>,
    activation: &Activation,
    ends: (f64, f64),
) -> PyResult<Array<'py, f64>> {
    let points = job::run(py, |progress| {
        exactnet::list_separating(&activation.0, ranks(activation, ends), progress)
    })?;
    Ok(points.into_pyarray(py))
}

#[pyfunction]
pub fn find_separating(
    py: Python,
    activation: &Activation,
    ends: (f64, f64),
) -> PyResult<Option<f64>> {
    job::run_alone(py, |_| exactnet::find_separating(&activation.0, ranks(activation, ends)))
}
