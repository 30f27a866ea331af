use exactnet::{Distinguishability, Separation};
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::domain::Domain;
use crate::errors::guarded;
use crate::finding::Finding;
use crate::job;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Separator(exactnet::Separator);

#[pymethods]
impl Separator {
    /// The input that each neuron reads, its weight and its bias. `None` if the domain is too large
    /// for one layer, and `step` finds a neuron for each pair instead.
    fn layer(&self) -> Option<Vec<(usize, f64, f64)>> {
        let exactnet::Separator::Layer(features) = &self.0 else { return None };
        Some(features.iter().map(|(axis, step)| (*axis, step.weight, step.bias)).collect())
    }

    fn step(&self, a: f64, b: f64) -> PyResult<Option<(f64, f64)>> {
        let exactnet::Separator::Cover(cover) = &self.0 else { return Ok(None) };
        guarded(|| Ok(cover.step([a, b]).map(|step| (step.weight, step.bias))))
    }
}

fn range((low, high): (f64, f64)) -> exactnet::Bound {
    exactnet::Bound::between(low, high)
}

#[pyfunction]
pub fn distinguish(
    py: Python,
    activation: &Activation,
    domain: &Domain,
    allowed: (f64, f64),
) -> PyResult<(Finding, Option<Separator>)> {
    let (activation, domain, allowed) = (&activation.0, &domain.0, range(allowed));
    job::run(py, |progress| {
        let question = Distinguishability { activation, domain, allowed, progress };
        let separation = question.decide()?;
        let found = Finding::from(question.finding(&separation)?);
        let Separation::Yes(separator) = separation else { return Ok((found, None)) };
        Ok((found, Some(Separator(separator))))
    })
}

#[pyfunction]
pub fn separating_step(
    py: Python,
    activation: &Activation,
    pair: (f64, f64),
    domain: &Domain,
    allowed: (f64, f64),
) -> PyResult<Option<(f64, f64)>> {
    let (activation, domain, allowed) = (&activation.0, &domain.0, range(allowed));
    let step = job::run_alone(py, |progress| {
        Distinguishability { activation, domain, allowed, progress }.separating_step(pair.into())
    })?;
    Ok(step.map(|step| (step.weight + 0.0, step.bias + 0.0)))
}
