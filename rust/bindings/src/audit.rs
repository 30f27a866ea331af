use exactnet::audit::{self, Auditor, BLOCK};
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::Vector;
use crate::errors::guarded;
use crate::format::Format;
use crate::job;

/// The input, the result, the reference's result, the steps and the ulps.
type Case = (f64, f64, f64, f64, f64);
/// The key, the two ends, the inputs, the misrounded, the steps, the ulps and the separating points.
type Cell = (i64, f64, f64, u64, u64, f64, f64, u64);
/// The cells, the histogram, the worst cases, and each defect's count and first case.
type Tally = (Vec<Cell>, Vec<u64>, Vec<Case>, Vec<(u64, Option<Case>)>);

fn plain(tally: audit::Tally) -> Tally {
    let case = |it: audit::Case| (it.input, it.got, it.expected, it.steps, it.ulps);
    let cell = |it: audit::Cell| {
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
        tally.cells.into_iter().map(cell).collect(),
        tally.histogram,
        tally.worst.into_iter().flatten().map(case).collect(),
        tally.defects.map(|(count, first)| (count, first.map(case))).into(),
    )
}

/// The ends of the parts in which to sweep an interval. Each is made of whole blocks.
#[pyfunction]
pub fn sweep_parts(format: &Format, ends: (f64, f64)) -> PyResult<Vec<(f64, f64)>> {
    const PART: i64 = 256 * BLOCK;
    guarded(|| {
        let ranks = exactnet::sweepable(format.0.ranks_between(ends.0, ends.1))?;
        let (first, last) = ranks.into_inner();
        let parts = (first.div_euclid(PART)..=last.div_euclid(PART)).filter(|_| first <= last);
        let ends = parts.map(|part| [first.max(part * PART), last.min(part * PART + (PART - 1))]);
        Ok(ends.map(|ranks| ranks.map(|rank| format.0.at_rank(rank)).into()).collect())
    })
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
    Ok(tallies.into_iter().map(plain).collect())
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
    .map(plain)
}
