use exactnet::audit::{self, Auditor};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::{Array, Vector};
use crate::job;

/// The input, the result, the reference's result, the steps and the ulps.
type Case = (f64, f64, f64, f64, f64);
/// The key, the two ends, the inputs, the misrounded, the steps, the ulps and the separating points.
type Region = (i64, f64, f64, u64, u64, f64, f64, u64);
/// The regions, the histogram, the worst cases, and each defect's count and first case.
type Tally = (Vec<Region>, Vec<u64>, Vec<Case>, Vec<(u64, Option<Case>)>);

fn as_tuples(tally: audit::Tally) -> Tally {
    let case = |it: audit::Case| (it.input, it.got, it.expected, it.steps, it.ulps);
    let region = |it: audit::Region| {
        (
            it.key,
            it.low,
            it.high,
            it.inputs,
            it.misrounded,
            it.max_steps,
            it.max_ulps,
            it.separating,
        )
    };
    (
        tally.regions.into_iter().map(region).collect(),
        tally.histogram,
        tally.worst.into_iter().flatten().map(case).collect(),
        tally.defects.map(|(count, first)| (count, first.map(case))).into(),
    )
}

/// The inputs between the ends that can be audited, if some member is known only at those.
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
    Ok(tallies.into_iter().map(as_tuples).collect())
}

/// The inputs are finite, ascend, and are at least one.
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
    .map(as_tuples)
}
