//! Questions about an activation: separating points, distinguishability, universality, lemmas.

use exactnet::{Distinguishability, Grounds, Verdict, lemmas};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::{Array, Matrix};
use crate::errors::guarded;
use crate::format::Format;
use crate::job;

/// An interval's least and greatest value.
type Ends = (f64, f64);

/// [`exactnet::Grounds`] describes the fields.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct ActivationVerdict {
    status: &'static str,
    reason: String,
    method: Option<&'static str>,
    pair: Option<[Vec<f64>; 2]>,
    radius: Option<f64>,
    witnesses: Vec<(&'static str, f64)>,
}

impl From<exactnet::ActivationVerdict> for ActivationVerdict {
    fn from(verdict: exactnet::ActivationVerdict) -> Self {
        let status = verdict.status();
        let (Verdict::Proved(grounds) | Verdict::Refuted(grounds) | Verdict::Unknown(grounds)) =
            verdict;
        let Grounds { reason, method, pair, radius, witnesses } = grounds;
        Self { status, reason, method, pair, radius, witnesses }
    }
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Domain(pub exactnet::Domain);

#[pymethods]
impl Domain {
    #[staticmethod]
    fn product(intervals: Vec<Ends>, format: &Format) -> PyResult<Self> {
        guarded(|| exactnet::Domain::product(&intervals, &format.0)).map(Self)
    }

    #[staticmethod]
    fn points(py: Python, points: Matrix, format: &Format) -> PyResult<Self> {
        job::run_alone(py, |_| exactnet::Domain::points(points.0, &format.0)).map(Self)
    }

    fn dimension(&self) -> usize {
        self.0.dimension()
    }
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Separator(exactnet::Separator);

#[pymethods]
impl Separator {
    /// The input that each neuron reads, its weight and its bias. `None` if the domain is too large
    /// for one layer, and `neuron` finds one for each pair instead.
    fn layer(&self) -> Option<Vec<(usize, f64, f64)>> {
        let exactnet::Separator::Layer(neurons) = &self.0 else { return None };
        Some(neurons.iter().map(|(axis, neuron)| (*axis, neuron.weight, neuron.bias)).collect())
    }

    fn neuron(&self, a: f64, b: f64) -> PyResult<Option<(f64, f64)>> {
        let exactnet::Separator::Cover(cover) = &self.0 else { return Ok(None) };
        guarded(|| Ok(cover.neuron([a, b]).map(|neuron| (neuron.weight, neuron.bias))))
    }
}

#[pyfunction]
pub fn distinguish(
    py: Python,
    activation: &Activation,
    domain: &Domain,
    allowed: Ends,
) -> PyResult<(ActivationVerdict, Option<Separator>)> {
    let (activation, allowed) = (&activation.0, exactnet::Bound::between(allowed.0, allowed.1));
    job::run(py, |progress| {
        let question = Distinguishability { activation, domain: &domain.0, allowed, progress };
        let separation = question.decide()?;
        let verdict = question.explain(&separation)?.into();
        let Verdict::Proved(separator) = separation else { return Ok((verdict, None)) };
        Ok((verdict, Some(Separator(separator))))
    })
}

#[pyfunction]
pub fn separating_neuron(
    py: Python,
    activation: &Activation,
    pair: [f64; 2],
    domain: &Domain,
    allowed: Ends,
) -> PyResult<Option<(f64, f64)>> {
    let (activation, allowed) = (&activation.0, exactnet::Bound::between(allowed.0, allowed.1));
    let found = job::run_alone(py, |progress| {
        Distinguishability { activation, domain: &domain.0, allowed, progress }
            .separating_neuron(pair)
    })?;
    Ok(found.map(|neuron| (neuron.weight + 0.0, neuron.bias + 0.0)))
}

#[pyfunction]
pub fn check_universal(
    py: Python,
    activation: &Activation,
    domain: &Domain,
    briefly: bool,
) -> PyResult<ActivationVerdict> {
    let check = if briefly { exactnet::check_universal_briefly } else { exactnet::check_universal };
    job::run(py, |progress| check(&activation.0, &domain.0, progress)).map(Into::into)
}

/// The verdicts on the widest interval that was proved, and the narrowest that was refuted.
#[pyfunction]
pub fn widest_interval(
    py: Python,
    activation: &Activation,
) -> PyResult<[Option<ActivationVerdict>; 2]> {
    let widest = job::run(py, |progress| exactnet::widest_interval(&activation.0, progress))?;
    let verdicts = [widest.proved.map(Verdict::Proved), widest.refuted.map(Verdict::Refuted)];
    Ok(verdicts.map(|verdict| verdict.map(Into::into)))
}

#[pyfunction]
pub fn lemma_7_range(
    py: Python,
    activation: &Activation,
    exponent: i64,
) -> PyResult<ActivationVerdict> {
    job::run_alone(py, |_| {
        exactnet::require_ranges(&activation.0)?;
        lemmas::lemma_7_range(&activation.0, exponent).map(Into::into)
    })
}

#[pyfunction]
pub fn lemma_10(py: Python, activation: &Activation, ends: Ends) -> PyResult<ActivationVerdict> {
    job::run_alone(py, |_| lemmas::lemma_10(&activation.0, ends.0, ends.1)).map(Into::into)
}

#[pyfunction]
pub fn criterion(py: Python, name: &str, activation: &Activation) -> PyResult<ActivationVerdict> {
    let activation = &activation.0;
    job::run_alone(py, |_| {
        exactnet::require_ranges(activation)?;
        Ok(ActivationVerdict::from(match name {
            "condition_1" => activation.drive(lemmas::condition_1)?,
            "lemma_3" => lemmas::lemma_3(activation),
            "lemma_7" => lemmas::lemma_7(activation),
            "lemma_8" => lemmas::lemma_8(activation),
            "lemma_11" => lemmas::lemma_11(activation),
            _ => unreachable!("there is no criterion {name}"),
        }))
    })
}

/// The number of separating points in each binade.
#[pyfunction]
pub fn count_separating(
    py: Python,
    activation: &Activation,
    ends: Ends,
) -> PyResult<Vec<(Ends, u64)>> {
    let ranks = activation.0.format().ranks_between(ends.0, ends.1);
    let binades =
        job::run(py, |progress| exactnet::count_separating(&activation.0, ranks, progress))?;
    Ok(binades.iter().map(|&(inputs, count)| ((inputs.least, inputs.greatest), count)).collect())
}

#[pyfunction]
pub fn list_separating<'py>(
    py: Python<'py>,
    activation: &Activation,
    ends: Ends,
) -> PyResult<Array<'py, f64>> {
    let ranks = activation.0.format().ranks_between(ends.0, ends.1);
    let points =
        job::run(py, |progress| exactnet::list_separating(&activation.0, ranks, progress))?;
    Ok(points.into_pyarray(py))
}

#[pyfunction]
pub fn find_separating(py: Python, activation: &Activation, ends: Ends) -> PyResult<Option<f64>> {
    let ranks = activation.0.format().ranks_between(ends.0, ends.1);
    job::run_alone(py, |_| exactnet::find_separating(&activation.0, ranks))
}
