//! Arrays are copied on the way in, so that no other thread can change them during a job.

use numpy::{Element, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::guarded;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

pub struct Vector<T>(pub Vec<T>);

impl<'a, 'py, T: Element + Clone> FromPyObject<'a, 'py> for Vector<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(array.extract::<PyReadonlyArray1<T>>()?.as_array().to_vec()))
    }
}

pub struct Matrix(pub exactnet::Matrix);

impl<'a, 'py> FromPyObject<'a, 'py> for Matrix {
    type Error = PyErr;

    fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let array = array.extract::<PyReadonlyArray2<f64>>()?;
        let values = array.as_array().iter().copied().collect();
        guarded(|| exactnet::Matrix::new(values, array.shape()[1])).map(Self)
    }
}

/// The least, the greatest and whether NaN is possible. Where only NaN is, the ends are NaN too.
pub fn ends(bound: exactnet::Bound) -> (f64, f64, bool) {
    match bound.has_numbers() {
        true => (bound.least + 0.0, bound.greatest + 0.0, bound.nan_possible),
        false => (f64::NAN, f64::NAN, true),
    }
}
