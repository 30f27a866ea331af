use exactnet::{Comparison, Operator, Progress, TracedArray, View};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Array, Vector};
use crate::errors::guarded;
use crate::format::Format;
use crate::job;
use crate::matmul::Fault;

#[pyclass(module = "exactnet._native")]
pub struct Traced(TracedArray);

/// The fields of [`exactnet::KernelJudgement`].
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct KernelJudgement {
    excess: f64,
    fault: Option<Py<Fault>>,
    is_ordinary: bool,
    is_blind: bool,
    unbounded: Option<usize>,
    allowed: [f64; 2],
    size: f64,
}

type ViewFields = (Vec<usize>, Vec<usize>, usize);

#[pymethods]
impl Traced {
    /// Values that are known exactly.
    #[new]
    fn new(py: Python, shape: Vec<usize>, values: Vector<f64>) -> PyResult<Self> {
        job::run_sized(py, values.0.len(), |_| TracedArray::exact(&shape, &values.0)).map(Self)
    }

    #[staticmethod]
    fn gathered(
        py: Python,
        sources: Vec<PyRef<Self>>,
        shape: Vec<usize>,
        positions: Vector<usize>,
    ) -> PyResult<Self> {
        let (sources, positions) =
            (Vec::from_iter(sources.iter().map(|it| it.0.clone())), positions.0);
        let gather = |_: &Progress| TracedArray::gathered(&sources, &shape, &positions);
        job::run_sized(py, positions.len(), gather).map(Self)
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }

    fn __len__(&self) -> usize {
        self.0.values().len()
    }

    fn reshaped(&self, shape: Vec<usize>) -> PyResult<Self> {
        guarded(|| self.0.reshaped(&shape)).map(Self)
    }

    fn reals<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        PyArray1::from_iter(py, self.0.values().iter().map(|x| x.real))
    }

    fn is_exact(&self) -> PyResult<bool> {
        guarded(|| Ok(self.0.values().iter().all(|x| x.is_exact() && x.slack == 0.0)))
    }

    fn read(&self, py: Python, view: ViewFields) -> PyResult<Self> {
        let (shape, strides, offset) = view;
        self.run(py, |x, _| x.read(&View { shape, strides, offset }))
    }

    fn write(&mut self, view: ViewFields, values: &Self) -> PyResult<()> {
        let (shape, strides, offset) = view;
        guarded(|| self.0.write(&View { shape, strides, offset }, &values.0))
    }

    fn narrowed(&self, py: Python, format: &Format) -> PyResult<Self> {
        self.run(py, |x, _| Ok(x.map(|x| x.narrowed(&format.0))))
    }

    /// Each power's share of its total, which may be rounded to the format as a weight is.
    fn shares(&self, py: Python, totals: &Self, format: Option<&Format>) -> PyResult<Self> {
        let narrowed = |x: exactnet::Traced| format.map_or(x, |it| x.narrowed_as_weight(&it.0));
        self.run(py, |x, _| x.zip(&totals.0, |x, total| narrowed(x.share_of(total))))
    }

    fn negated(&self, py: Python) -> PyResult<Self> {
        self.run(py, |x, _| Ok(x.map(|x| -x)))
    }

    fn abs(&self, py: Python) -> PyResult<Self> {
        self.run(py, |x, _| Ok(x.map(exactnet::Traced::abs)))
    }

    fn squared(&self, py: Python) -> PyResult<Self> {
        self.run(py, |x, _| Ok(x.map(exactnet::Traced::squared)))
    }

    fn applied(&self, py: Python, function: &str) -> PyResult<Self> {
        self.run(py, |x, progress| x.applied(function.parse()?, progress))
    }

    fn combined(&self, py: Python, operator: &str, other: &Self) -> PyResult<Self> {
        let operator: Operator = guarded(|| operator.parse())?;
        self.run(py, |x, _| x.zip(&other.0, |a, b| a.combined(operator, b)))
    }

    fn compared(&self, py: Python, comparison: &str, other: &Self) -> PyResult<Self> {
        let comparison: Comparison = guarded(|| comparison.parse())?;
        self.run(py, |x, _| x.zip(&other.0, |a, b| a.compared(comparison, b)))
    }

    fn exponentials(&self, py: Python, shift: &Self) -> PyResult<Self> {
        self.run(py, |x, _| x.zip(&shift.0, exactnet::Traced::exponential))
    }

    /// The errors are these shares of each real `size`.
    fn blurred(&self, py: Python, size: &Self, most: f64, usual: f64) -> PyResult<Self> {
        self.run(py, |x, _| x.zip(&size.0, |x, size| x.blurred(size.real.abs(), [most, usual])))
    }

    fn choose(&self, py: Python, yes: &Self, no: &Self) -> PyResult<Self> {
        job::run(py, |_| self.0.choose(&yes.0, &no.0)).map(Self)
    }

    fn sums(&self, py: Python) -> PyResult<Self> {
        self.run(py, |x, _| x.sums())
    }

    fn repeats(&self, py: Python, gap: f64) -> PyResult<Self> {
        self.run(py, |x, _| x.repeats(gap))
    }

    fn maxima(&self, py: Python) -> PyResult<Self> {
        self.run(py, |x, _| x.maxima())
    }

    fn products(&self, py: Python, other: &Self, operands: &Format) -> PyResult<Self> {
        job::run(py, |progress| self.0.products(&other.0, &operands.0, progress)).map(Self)
    }

    fn judge(
        &self,
        py: Python,
        result: Vector<f64>,
        format: &Format,
        most_excess: f64,
    ) -> PyResult<KernelJudgement> {
        let judge = |progress: &Progress| self.0.judge(&result.0, &format.0, most_excess, progress);
        let exactnet::KernelJudgement {
            excess,
            fault,
            is_ordinary,
            is_blind,
            unbounded,
            allowed,
            size,
        } = job::run_sized(py, result.0.len(), judge)?;
        let fault = fault.map(|it| Py::new(py, Fault::new(py, it))).transpose()?;
        Ok(KernelJudgement { excess, fault, is_ordinary, is_blind, unbounded, allowed, size })
    }
}

impl Traced {
    fn run(
        &self,
        py: Python,
        work: impl FnOnce(&TracedArray, &Progress) -> exactnet::Result<TracedArray> + Send,
    ) -> PyResult<Self> {
        job::run_sized(py, self.0.values().len(), |progress| work(&self.0, progress)).map(Self)
    }
}
