use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{Array, Vector};
use crate::errors::guarded;
use crate::format::Format;
use crate::job;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Activation(pub exactnet::Activation);

#[pymethods]
impl Activation {
    #[new]
    fn new(py: Python, name: &str, format: &Format) -> PyResult<Self> {
        job::run(py, |progress| {
            exactnet::Activation::correctly_rounded(name.parse()?, format.0, progress)
        })
        .map(Self)
    }

    #[staticmethod]
    fn from_table(bits: Vector<u64>, format: &Format) -> PyResult<Self> {
        guarded(|| exactnet::Activation::from_table(&bits.0, format.0)).map(Self)
    }

    #[staticmethod]
    fn any_of(activations: Vec<PyRef<Self>>) -> PyResult<Self> {
        let activations: Vec<_> = activations.iter().map(|each| each.0.clone()).collect();
        guarded(|| exactnet::Activation::any_of(&activations)).map(Self)
    }

    fn with_infinities(&self, low: f64, high: f64) -> PyResult<Self> {
        guarded(|| self.0.with_infinities([low, high])).map(Self)
    }

    fn only(&self, member: usize) -> PyResult<Self> {
        guarded(|| Ok(Self(self.0.only(member))))
    }

    /// The results that were chosen for the first member at the infinities, if it is rounded.
    fn at_infinity(&self) -> Option<(f64, f64)> {
        self.0.members()[0].rounded()?.at_infinity.map(|[low, high]| (low, high))
    }

    fn format(&self) -> Format {
        Format(*self.0.format())
    }

    /// For each member of the band, the function that it rounds correctly, if any.
    fn names(&self) -> Vec<Option<String>> {
        self.0
            .members()
            .iter()
            .map(|member| member.rounded().map(|source| source.function.to_string()))
            .collect()
    }

    /// A tabulated member's results, by the input's bit pattern.
    fn table<'py>(&self, py: Python<'py>, member: usize) -> Option<Array<'py, f64>> {
        Some(self.0.members().get(member)?.table()?.to_vec().into_pyarray(py))
    }

    fn apply<'py>(&self, py: Python<'py>, inputs: Vector<f64>) -> PyResult<Array<'py, f64>> {
        Ok(job::run_sized(py, inputs.0.len(), |progress| self.0.map(&inputs.0, progress))?
            .into_pyarray(py))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
