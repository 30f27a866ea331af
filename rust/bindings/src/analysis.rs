use exactnet::{Separation, paper};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::{Array, Matrix};
use crate::errors::guarded;
use crate::format::Format;
use crate::job;

/// The status, reason, method, pair, radius and witnesses.
pub type Finding = (
    String,
    String,
    Option<&'static str>,
    Option<[Vec<f64>; 2]>,
    Option<f64>,
    Vec<(&'static str, f64)>,
);

pub fn finding(finding: exactnet::Finding) -> Finding {
    let exactnet::Finding { status, reason, method, pair, radius, witnesses } = finding;
    (status.to_string(), reason, method, pair, radius, witnesses)
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Domain(pub exactnet::Domain);

#[pymethods]
impl Domain {
    #[staticmethod]
    fn interval(low: f64, high: f64, format: &Format) -> PyResult<Self> {
        guarded(|| exactnet::Domain::interval(low, high, &format.0)).map(Self)
    }

    #[staticmethod]
    fn points(py: Python, points: Matrix, format: &Format) -> PyResult<Self> {
        job::run_sized(py, 0, |_| exactnet::Domain::points(points.0, &format.0)).map(Self)
    }

    fn dimension(&self) -> usize {
        self.0.dimension()
    }
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Separator(exactnet::Separator);

#[pymethods]
impl Separator {
    /// Each neuron's input, weight and bias; `None` where there is only a rule for pairs.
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
        let separation = exactnet::distinguish(activation, domain, allowed, progress)?;
        let found = finding(separation.finding(activation, domain, allowed));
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
    let step = job::run_sized(py, 0, |progress| {
        exactnet::separating_step(&activation.0, pair.into(), &domain.0, range(allowed), progress)
    })?;
    Ok(step.map(|step| (step.weight + 0.0, step.bias + 0.0)))
}

#[pyfunction]
pub fn check_universal(py: Python, activation: &Activation, domain: &Domain) -> PyResult<Finding> {
    job::run(py, |progress| exactnet::check_universal(&activation.0, &domain.0, progress))
        .map(finding)
}

/// The findings for the widest interval that was proved, and the narrowest that was refuted.
#[pyfunction]
pub fn widest_interval(
    py: Python,
    activation: &Activation,
) -> PyResult<(Option<Finding>, Option<Finding>)> {
    let widest = job::run(py, |progress| exactnet::widest_interval(&activation.0, progress))?;
    Ok((widest.proved.map(finding), widest.refuted.map(finding)))
}

#[pyfunction]
pub fn criterion(py: Python, name: &str, activation: &Activation) -> PyResult<Finding> {
    let criterion = match name {
        "condition_1" => paper::condition_1,
        "lemma_3" => paper::lemma_3,
        "lemma_7" => paper::lemma_7,
        "lemma_8" => paper::lemma_8,
        "lemma_11" => paper::lemma_11,
        _ => unreachable!("there is no criterion {name}"),
    };
    job::run_sized(py, 0, |_| {
        exactnet::require_ranges(&activation.0)?;
        Ok(finding(criterion(&activation.0)))
    })
}

fn ranks(activation: &Activation, (low, high): (f64, f64)) -> std::ops::RangeInclusive<i64> {
    activation.0.format().ranks_between(low, high)
}

/// Each binade's least and greatest input, and its number of separating points.
#[pyfunction]
pub fn count_separating(
    py: Python,
    activation: &Activation,
    ends: (f64, f64),
) -> PyResult<Vec<(f64, f64, u64)>> {
    let binades = job::run(py, |progress| {
        exactnet::count_separating(&activation.0, ranks(activation, ends), progress)
    })?;
    Ok(binades.iter().map(|each| (each.inputs.least, each.inputs.greatest, each.count)).collect())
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
    job::run_sized(py, 0, |_| exactnet::find_separating(&activation.0, ranks(activation, ends)))
}
