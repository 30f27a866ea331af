use exactnet::audit::{self, Auditor, Defect};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::activation::Activation;
use crate::arrays::{Array, Vector};
use crate::job;

/// What an audit keeps of one run of inputs, in the package's public classes: each `Region` by a key
/// that ascends with the inputs, the histogram, the worst `Case`s, and each `Defect` by its name.
type Tally = (Py<PyDict>, Vec<u64>, Vec<Py<PyAny>>, Py<PyDict>);

/// Makes one of the package's public classes, passing each field of `$from` under its own name.
macro_rules! by_name {
    ($package:ident.$class:ident, $from:expr, $($field:ident),+) => {{
        let fields = PyDict::new($package.py());
        $(fields.set_item(stringify!($field), $from.$field)?;)+
        $package.call_method(stringify!($class), (), Some(&fields)).map(Bound::unbind)
    }};
}

fn to_python(py: Python, tally: audit::Tally) -> PyResult<Tally> {
    let (package, regions, defects) = (py.import("exactnet")?, PyDict::new(py), PyDict::new(py));
    let case = |it: audit::Case| by_name!(package.Case, it, input, got, expected, steps, ulps);
    for it in tally.regions {
        let region = by_name! {
            package.Region, it, low, high, inputs, misrounded, max_steps, max_ulps, separating
        };
        regions.set_item(it.key, region?)?;
    }
    for (defect, (count, first)) in Defect::ALL.into_iter().zip(tally.defects) {
        let name = match defect {
            Defect::NonFinite => "non_finite",
            Defect::OutOfRange => "out_of_range",
            Defect::NonMonotone => "non_monotone",
            Defect::Flushed => "flushed",
            Defect::PositionDependent => "position_dependent",
        };
        let first = first.map(case).transpose()?;
        defects.set_item(name, package.call_method1("Defect", (count, first))?)?;
    }
    let worst = tally.worst.into_iter().flatten().map(case).collect::<PyResult<_>>()?;
    Ok((regions.unbind(), tally.histogram, worst, defects.unbind()))
}

/// If a member of either activation was only recorded at some inputs, those between the ends.
/// `None` if every input can be audited.
#[pyfunction]
pub fn auditable_inputs<'py>(
    py: Python<'py>,
    activation: &Activation,
    reference: &Activation,
    ends: (f64, f64),
) -> PyResult<Option<Array<'py, f64>>> {
    let inputs = job::run_alone(py, |progress| {
        let domain = exactnet::Bound::between(ends.0, ends.1);
        Ok(Auditor::new(&activation.0, &reference.0, progress)?.recorded_inputs(domain))
    })?;
    Ok(inputs.map(|inputs| inputs.into_pyarray(py)))
}

#[pyfunction]
pub fn audit_ranks(
    py: Python,
    activation: &Activation,
    reference: &Activation,
    domain: (f64, f64),
    part: (f64, f64),
) -> PyResult<Vec<Tally>> {
    let tallies = job::run(py, |progress| {
        let ranks = |(low, high)| activation.0.format().ranks_between(low, high);
        Auditor::new(&activation.0, &reference.0, progress)?.sweep(ranks(domain), ranks(part))
    })?;
    tallies.into_iter().map(|tally| to_python(py, tally)).collect()
}

/// There must be at least one input, and they must be finite and ascend.
#[pyfunction]
pub fn audit_inputs(
    py: Python,
    activation: &Activation,
    reference: &Activation,
    inputs: Vector<f64>,
) -> PyResult<Tally> {
    job::run(py, |progress| {
        Auditor::new(&activation.0, &reference.0, progress)?
            .compare(&inputs.0, 0..=inputs.0.len() - 1)
    })
    .and_then(|tally| to_python(py, tally))
}
