use exactnet::{Backend, Error, Operands, Scales, Signature, Standard};
use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::arrays::{Array, Bounds, Vector, row_major};
use crate::errors::guarded;
use crate::execution::{Execution, Scope};
use crate::format::Format;
use crate::job;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Product(exactnet::Product);

#[pyclass(frozen, module = "exactnet._native")]
pub struct ProductScope(exactnet::ProductScope);

#[pymethods]
impl ProductScope {
    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

/// The fields of [`exactnet::Fault`].
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct Fault {
    outside: usize,
    is_wrong: Py<PyArray1<bool>>,
    element: usize,
    bound: Bounds,
    real: f64,
    cause: Option<String>,
}

impl Fault {
    pub fn new(py: Python, fault: exactnet::Fault) -> Self {
        let exactnet::Fault { outside, is_wrong, element, bound, real, cause } = fault;
        let (is_wrong, bound) = (is_wrong.into_pyarray(py).unbind(), bound.into());
        Self { outside, is_wrong, element, bound, real, cause }
    }
}

/// The fields of [`Bounds`], for each element.
type ElementBounds<'py> = (Array<'py, f64>, Array<'py, f64>, Array<'py, bool>);
type Stack<'py> = PyReadonlyArray3<'py, f64>;
/// The arguments of [`Scales::new`].
type ScaleFields<'py> = (Stack<'py>, Stack<'py>, usize, Option<String>, [f64; 2]);

fn copied(array: Stack) -> PyResult<Array3<f64>> {
    Ok(Array3::from_shape_vec(array.dims(), row_major(&array)?).expect("the shape fits"))
}

#[pymethods]
impl Product {
    #[new]
    fn new(
        a: Stack,
        b: Stack,
        bias: Option<Stack>,
        of_a: &Format,
        of_b: &Format,
        result: &Format,
        scales: Option<ScaleFields>,
    ) -> PyResult<Self> {
        let (operands, bias) = ([copied(a)?, copied(b)?], bias.map(copied).transpose()?);
        let product = guarded(|| exactnet::Product::new(operands, bias, of_a.0, result.0))?;
        let product = product.with_format_of_b(of_b.0);
        let Some((a, b, block, format, overall)) = scales else { return Ok(Self(product)) };
        let scales = [copied(a)?, copied(b)?];
        guarded(|| {
            let format = format.map(|name| name.parse()).transpose()?;
            product.with_scales(Scales::new(scales, block, format, overall)).map(Self)
        })
    }

    fn usual_scope(&self) -> ProductScope {
        ProductScope(self.0.usual_scope())
    }

    fn scope(&self, sums: &Scope, splits: usize) -> PyResult<ProductScope> {
        guarded(|| self.0.scope(sums.of_sums(), splits)).map(ProductScope)
    }

    fn evaluate<'py>(&self, py: Python<'py>, execution: &Execution) -> PyResult<Array<'py, f64>> {
        let results = job::run_sized(py, self.size(), |progress| {
            self.0.evaluate(&execution.0, Backend::current(), progress)
        })?;
        Ok(results.into_pyarray(py))
    }

    fn bounds<'py>(&self, py: Python<'py>, scope: &ProductScope) -> PyResult<ElementBounds<'py>> {
        let bounds = job::run_sized(py, self.size(), |progress| self.0.bounds(&scope.0, progress))?;
        let each = || bounds.iter().map(|&bound| Bounds::from(bound));
        guarded(|| {
            Ok((
                PyArray1::from_iter(py, each().map(|it| it.least)),
                PyArray1::from_iter(py, each().map(|it| it.greatest)),
                PyArray1::from_iter(py, each().map(|it| it.nan_possible)),
            ))
        })
    }

    /// The fields of [`exactnet::Judgement`]. If a result is `expected`, no other is legal.
    /// `c` is not copied, so it must be an array that no other thread can reach.
    fn judge(
        &self,
        py: Python,
        c: PyReadonlyArray1<f64>,
        scope: &ProductScope,
        expected: Option<Vector<f64>>,
        most_excess: f64,
        wants_execution: bool,
    ) -> PyResult<(f64, Option<Execution>, Option<Fault>)> {
        let (c, expected) = (c.as_slice()?, expected.as_ref().map(|it| &it.0[..]));
        let standard = Standard { scope: &scope.0, expected, most_excess };
        let found = job::run_sized(py, self.size(), |progress| {
            self.0.judge(c, &standard, wants_execution, progress)
        })?;
        let fault = |it| Fault::new(py, it);
        guarded(|| Ok((found.excess, found.execution.map(Execution), found.fault.map(fault))))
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
