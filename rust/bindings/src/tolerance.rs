use pyo3::prelude::*;

use crate::activation::Activation;
use crate::job;
use crate::paper::{ActivationVerdict, Domain};
use crate::text::Text;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Tolerance(exactnet::Tolerance);

#[pymethods]
impl Tolerance {
    #[new]
    fn new(reference: &Activation, steps: u32, exact_zero: bool, at_infinity: bool) -> Self {
        let (reference, margin) = (reference.0.clone(), exactnet::Margin::Steps(steps));
        Self(exactnet::Tolerance { reference, margin, exact_zero, at_infinity })
    }

    #[staticmethod]
    fn in_ulps(
        py: Python,
        reference: &Activation,
        ulps: f64,
        exact_zero: bool,
        at_infinity: bool,
    ) -> PyResult<Self> {
        job::run(py, |progress| {
            exactnet::Tolerance::in_ulps(
                reference.0.clone(),
                ulps,
                exact_zero,
                at_infinity,
                progress,
            )
        })
        .map(Self)
    }

    fn perturbed(&self, py: Python, how: Text, seed: u64) -> PyResult<Activation> {
        job::run_alone(py, |_| self.0.perturbed(how.parse()?, seed)).map(Activation)
    }

    fn check(&self, py: Python, domain: &Domain) -> PyResult<ActivationVerdict> {
        job::run(py, |progress| exactnet::check_tolerance(&self.0, &domain.0, progress))
            .map(Into::into)
    }

    fn universal(&self, py: Python, domain: &Domain) -> PyResult<ActivationVerdict> {
        job::run(py, |progress| exactnet::check_universal_within(&self.0, &domain.0, progress))
            .map(Into::into)
    }

    fn greatest(&self, py: Python, domain: &Domain) -> PyResult<Option<u32>> {
        job::run(py, |progress| exactnet::greatest_tolerance(&self.0, &domain.0, progress))
    }
}
