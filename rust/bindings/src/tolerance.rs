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
        Self(exactnet::Tolerance { reference: reference.0.clone(), steps, exact_zero, at_infinity })
    }

    fn perturbed(&self, py: Python, how: Text, seed: u64) -> PyResult<Activation> {
        job::run_alone(py, |_| self.0.perturbed(how.parse()?, seed)).map(Activation)
    }

    fn check(&self, py: Python, domain: &Domain) -> PyResult<ActivationVerdict> {
        job::run(py, |progress| exactnet::check_tolerance(&self.0, &domain.0, progress))
            .map(Into::into)
    }

    fn greatest(&self, py: Python, domain: &Domain) -> PyResult<Option<u32>> {
        job::run(py, |progress| exactnet::greatest_tolerance(&self.0, &domain.0, progress))
    }
}
