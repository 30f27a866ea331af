use exactnet::{Backend, Error, Operands, Signature};
use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::arrays::{Array, Bounds, Vector, row_major};
use crate::errors::guarded;
use crate::execution::{Execution, Scope};
use crate::format::Format;
use crate::job;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Product(exactnet::Product);

/// The fields of [`Bounds`], for each element.
type ElementBounds<'py> = (Array<'py, f64>, Array<'py, f64>, Array<'py, bool>);
/// The fields of [`exactnet::Violation`].
type Violation = (usize, Bounds, usize, Option<String>);

#[pymethods]
impl Product {
    #[new]
    fn new(
        a: PyReadonlyArray3<f64>,
        b: PyReadonlyArray3<f64>,
        bias: Option<PyReadonlyArray3<f64>>,
        format: &Format,
        result: &Format,
    ) -> PyResult<Self> {
        let copy = |array: PyReadonlyArray3<f64>| {
            let values = row_major(&array)?;
            PyResult::Ok(Array3::from_shape_vec(array.dims(), values).expect("the shape fits"))
        };
        let (operands, bias) = ([copy(a)?, copy(b)?], bias.map(copy).transpose()?);
        guarded(|| exactnet::Product::new(operands, bias, format.0, result.0)).map(Self)
    }

    fn terms(&self) -> usize {
        self.0.terms()
    }

    fn usual_scope(&self) -> Scope {
        Scope(self.0.usual_scope().into())
    }

    fn evaluate<'py>(&self, py: Python<'py>, execution: &Execution) -> PyResult<Array<'py, f64>> {
        let results = job::run_sized(py, self.size(), |progress| {
            self.0.evaluate(&execution.0, Backend::current(), progress)
        })?;
        Ok(results.into_pyarray(py))
    }

    fn bounds<'py>(&self, py: Python<'py>, scope: &Scope) -> PyResult<ElementBounds<'py>> {
        let bounds =
            job::run_sized(py, self.size(), |progress| self.0.bounds(scope.of_sums(), progress))?;
        let each = || bounds.iter().map(|&bound| Bounds::from(bound));
        guarded(|| {
            Ok((
                PyArray1::from_iter(py, each().map(|it| it.least)),
                PyArray1::from_iter(py, each().map(|it| it.greatest)),
                PyArray1::from_iter(py, each().map(|it| it.nan_possible)),
            ))
        })
    }

    fn find_violation(
        &self,
        py: Python,
        c: Vector<f64>,
        scope: &Scope,
    ) -> PyResult<Option<Violation>> {
        job::run_sized(py, self.size(), |progress| {
            let found = self.0.find_violation(&c.0, scope.of_sums(), progress)?;
            Ok(found.map(|it| (it.element, it.bound.into(), it.count, it.explanation)))
        })
    }

    fn find_execution(
        &self,
        py: Python,
        c: Vector<f64>,
        scope: &Scope,
    ) -> PyResult<Option<Execution>> {
        let found = job::run_sized(py, self.size(), |progress| {
            self.0.find_execution(&c.0, scope.of_sums(), progress)
        })?;
        Ok(found.map(Execution))
    }
}

impl Product {
    /// A product takes about as long as a sixteenth of a value does in other jobs.
    fn size(&self) -> usize {
        self.0.elements().saturating_mul(self.0.terms()) / 16
    }
}

type Arrays<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<f64>>, Option<Array<'py, f64>>);

fn arrays(py: Python<'_>, Operands { a, b, bias }: Operands) -> Arrays<'_> {
    (a.into_pyarray(py), b.into_pyarray(py), bias.map(|bias| bias.into_pyarray(py)))
}

/// The operands that a black-box product takes.
#[pyclass(frozen, module = "exactnet._native")]
pub struct MatmulSignature(Signature);

/// Each tile's execution, padding and description; each element's tile; the number of calls.
type Revealed<'py> = (Vec<(Execution, usize, String)>, Array<'py, u8>, usize);

#[pymethods]
impl MatmulSignature {
    #[new]
    fn new(shape: [usize; 3], has_bias: bool, format: &Format) -> Self {
        Self(Signature::new(shape, has_bias, format.0))
    }

    fn fresh<'py>(&self, py: Python<'py>, seed: u64) -> PyResult<Arrays<'py>> {
        Ok(arrays(py, py.detach(|| guarded(|| Ok(self.0.fresh(seed))))?))
    }

    /// The black box runs on this thread, so Ctrl-C reaches it as it does any Python code.
    fn reveal<'py>(
        &self,
        black_box: &Bound<'py, PyAny>,
        result: &Format,
    ) -> PyResult<Revealed<'py>> {
        let py = black_box.py();
        let mut call = |operands| {
            let results = black_box.call1(arrays(py, operands)).and_then(|it| it.extract());
            results.map(|Vector(results)| results).map_err(|error| Error::Callback(Box::new(error)))
        };
        let found = guarded(|| exactnet::reveal_matmul(&mut call, self.0, result.0))?;
        let tiles =
            found.tiles.into_iter().map(|it| (Execution(it.execution), it.padding, it.description));
        Ok((tiles.collect(), found.tile_of.into_pyarray(py), found.calls))
    }
}
