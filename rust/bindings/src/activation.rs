use std::path::PathBuf;

use exactnet::{Formula, RealFunction};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{Array, Vector, on_scalars};
use crate::errors::guarded;
use crate::format::Format;
use crate::job;
use crate::text::Text;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Activation(pub exactnet::Activation);

#[pymethods]
impl Activation {
    #[new]
    fn new(py: Python, name: Text, format: &Format) -> PyResult<Self> {
        job::run(py, |progress| {
            exactnet::Activation::correctly_rounded(
                name.parse::<RealFunction>()?,
                format.0,
                progress,
            )
        })
        .map(Self)
    }

    #[staticmethod]
    fn from_formula(py: Python, text: Text, format: &Format) -> PyResult<Self> {
        job::run(py, |progress| {
            exactnet::Activation::correctly_rounded(text.parse::<Formula>()?, format.0, progress)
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
        job::run_alone(py, |_| exactnet::Activation::from_pairs(pairs, format.0, kernel)).map(Self)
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
        job::run_alone(py, |_| Ok(exactnet::activation_to_bytes(&self.0)))
    }

    /// The inputs at which the first member has been run, and its results, if it is sampled.
    fn samples<'py>(&self, py: Python<'py>) -> Option<(Array<'py, f64>, Array<'py, f64>)> {
        let (x, y): (Vec<_>, Vec<_>) = self.0.members()[0].samples()?.pairs().into_iter().unzip();
        Some((x.into_pyarray(py), y.into_pyarray(py)))
    }

    /// The first member's result. `None` for a bad input, where a kernel may have to be run, and
    /// where a formula fails.
    fn on_scalar<'py>(
        &self,
        x: Bound<'py, PyAny>,
        wrap: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (format, member) = (self.0.format(), &self.0.members()[0]);
        let is_quick = |&x: &f64| format.holds(x) && member.samples().is_none();
        on_scalars(&[x], wrap, |x| {
            Some(x[0]).filter(is_quick).and_then(|x| member.known(x, format))
        })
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

    fn within(&self, py: Python, steps: u32) -> PyResult<Self> {
        job::run_alone(py, |_| self.0.within(steps)).map(Self)
    }

    fn includes(&self, py: Python, other: &Self) -> PyResult<bool> {
        job::run_alone(py, |_| self.0.includes(&other.0))
    }

    fn is_filled(&self) -> bool {
        self.0.is_filled()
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

    fn member_count(&self) -> usize {
        self.0.members().len()
    }

    fn function(&self) -> Option<String> {
        self.0.real_function().map(|function| function.to_string())
    }

    /// The name and the parameters, if this rounds a named function of `x` itself.
    fn named_call(&self) -> Option<(&'static str, Vec<(&'static str, f64)>)> {
        self.0.real_function()?.formula().call().map(|call| (call.name, call.parameters.clone()))
    }

    fn nearest_function(&self, py: Python) -> PyResult<Option<String>> {
        let nearest = job::run_alone(py, |_| Ok(self.0.nearest_function()))?;
        Ok(nearest.map(|function| function.to_string()))
    }

    fn disagreements<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        Ok(job::run_alone(py, |_| self.0.disagreements())?.into_pyarray(py))
    }

    fn count_departures(&self, py: Python, other: &Self) -> PyResult<usize> {
        job::run(py, |progress| self.0.count_departures(&other.0, progress))
    }

    fn results_at(&self, py: Python, x: f64) -> PyResult<Vec<f64>> {
        job::run_alone(py, |_| self.0.results_at(x))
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
pub fn spelled_name(formula: Text, formats: Vec<PyRef<Format>>) -> PyResult<Option<&'static str>> {
    let formats: Vec<_> = formats.iter().map(|format| format.0).collect();
    guarded(|| Ok(exactnet::spelled_name(&formula, &formats)))
}
