use std::path::PathBuf;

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

    /// `kernel` is a function from inputs to results, for inputs that are not among `x`.
    #[staticmethod]
    fn from_pairs(
        py: Python,
        x: Vector<f64>,
        y: Vector<f64>,
        format: &Format,
        kernel: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (pairs, kernel) = (x.0.into_iter().zip(y.0).collect(), kernel.map(crate::kernel::wrap));
        job::run_sized(py, 0, |_| exactnet::Activation::from_pairs(pairs, format.0, kernel))
            .map(Self)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        job::run(py, |progress| exactnet::load_activation(&path, progress)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        job::run(py, |progress| exactnet::activation_from_bytes(bytes, progress)).map(Self)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        job::run_sized(py, 0, |_| Ok(exactnet::activation_to_bytes(&self.0)))
    }

    /// The inputs at which a sampled member has been run, ascending, and its results.
    fn samples<'py>(
        &self,
        py: Python<'py>,
        member: usize,
    ) -> Option<(Array<'py, f64>, Array<'py, f64>)> {
        let (x, y): (Vec<_>, Vec<_>) =
            self.0.members().get(member)?.samples()?.pairs().into_iter().unzip();
        Some((x.into_pyarray(py), y.into_pyarray(py)))
    }

    fn is_sampled(&self) -> bool {
        self.0.is_sampled()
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

    fn chooses_infinities(&self) -> bool {
        self.0.members()[0].rounded().is_some_and(|source| source.at_infinity.is_some())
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

    fn apply<'py>(&self, py: Python<'py>, inputs: Vector<f64>) -> PyResult<Array<'py, f64>> {
        Ok(job::run_sized(py, inputs.0.len(), |progress| self.0.map(&inputs.0, progress))?
            .into_pyarray(py))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

#[pyfunction]
pub fn function_names() -> Vec<String> {
    exactnet::Function::all().iter().map(ToString::to_string).collect()
}
