use exactnet::lemmas;
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::domain::Domain;
use crate::finding::Finding;
use crate::job;

#[pyfunction]
pub fn check_universal(
    py: Python,
    activation: &Activation,
    domain: &Domain,
    briefly: bool,
) -> PyResult<Finding> {
    let check = if briefly { exactnet::check_universal_briefly } else { exactnet::check_universal };
    job::run(py, |progress| check(&activation.0, &domain.0, progress)).map(Finding::from)
}

/// The findings for the widest interval that was proved, and the narrowest that was refuted.
#[pyfunction]
pub fn widest_interval(
    py: Python,
    activation: &Activation,
) -> PyResult<(Option<Finding>, Option<Finding>)> {
    let widest = job::run(py, |progress| exactnet::widest_interval(&activation.0, progress))?;
    Ok((widest.proved.map(Finding::from), widest.refuted.map(Finding::from)))
}

#[pyfunction]
pub fn lemma_10(py: Python, activation: &Activation, ends: (f64, f64)) -> PyResult<Finding> {
    job::run_alone(py, |_| lemmas::lemma_10(&activation.0, ends.0, ends.1)).map(Finding::from)
}

#[pyfunction]
pub fn criterion(py: Python, name: &str, activation: &Activation) -> PyResult<Finding> {
    let activation = &activation.0;
    job::run_alone(py, |_| {
        exactnet::require_ranges(activation)?;
        Ok(Finding::from(match name {
            "condition_1" => activation.drive(lemmas::condition_1)?,
            "lemma_3" => lemmas::lemma_3(activation),
            "lemma_7" => lemmas::lemma_7(activation),
            "lemma_8" => lemmas::lemma_8(activation),
            "lemma_11" => lemmas::lemma_11(activation),
            _ => unreachable!("there is no criterion {name}"),
        }))
    })
}
