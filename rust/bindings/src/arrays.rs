//! Arrays are copied on the way in, so that no other thread can change them during a job.

use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray1, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::errors::guarded;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// The elements, row after row. An array may be unaligned, as one from a network buffer often is,
/// and Rust may not view that. NumPy's copy is aligned.
pub fn row_major<T: Element + Clone, D: Dimension>(
    array: &PyReadonlyArray<T, D>,
) -> PyResult<Vec<T>> {
    if !array.is_aligned() {
        return row_major(&array.call_method0("copy")?.extract::<PyReadonlyArray<T, D>>()?);
    }
    if array.is_c_contiguous() {
        return Ok(array.as_slice()?.to_vec());
    }
    let mut values = Vec::with_capacity(array.len());
    for row in array.as_array().rows() {
        values.extend((0..row.len()).map(|it| row[it].clone()));
    }
    Ok(values)
}

pub struct Vector<T>(pub Vec<T>);

impl<'a, 'py, T: Element + Clone> FromPyObject<'a, 'py> for Vector<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        row_major(&array.extract::<PyReadonlyArray1<T>>()?).map(Self)
    }
}

pub struct Matrix(pub exactnet::Matrix);

impl<'a, 'py> FromPyObject<'a, 'py> for Matrix {
    type Error = PyErr;

    fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let array = array.extract::<PyReadonlyArray2<f64>>()?;
        let values = row_major(&array)?;
        guarded(|| exactnet::Matrix::new(values, array.shape()[1])).map(Self)
    }
}

/// Where a result lies. If it can only be NaN, both ends are NaN too.
#[pyclass(frozen, get_all, module = "exactnet._native")]
#[derive(Clone)]
pub struct Bounds {
    pub least: f64,
    pub greatest: f64,
    pub nan_possible: bool,
}

impl From<exactnet::Bound> for Bounds {
    fn from(bound: exactnet::Bound) -> Self {
        let exactnet::Bound { least, greatest, nan_possible } = bound;
        match bound.has_numbers() {
            // Adding zero turns -0 into +0.
            true => Self { least: least + 0.0, greatest: greatest + 0.0, nan_possible },
            false => Self { least: f64::NAN, greatest: f64::NAN, nan_possible: true },
        }
    }
}

/// Runs `work` on single numbers, and passes its result to `wrap`, which makes an array of it. Both
/// conversions may meet subnormals, so they too run with IEEE arithmetic.
pub fn on_scalars<'py, T: IntoPyObject<'py>>(
    numbers: &[Bound<'py, PyAny>],
    wrap: &Bound<'py, PyAny>,
    work: impl FnOnce(&[f64]) -> Option<T>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    guarded(|| {
        let numbers = numbers.iter().map(|number| number.extract()).collect::<PyResult<Vec<f64>>>();
        Ok(numbers
            .and_then(|numbers| work(&numbers).map(|result| wrap.call1((result,))).transpose()))
    })?
}
