//! Strings from Python.

use std::ops::Deref;

use exactnet::Error;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;

use crate::errors::exception;

/// A string that a user gave. Unlike `&str`, it reports a lone surrogate as an `InputError`.
pub struct Text(PyBackedStr);

impl<'a, 'py> FromPyObject<'a, 'py> for Text {
    type Error = PyErr;

    fn extract(value: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let string = value.cast::<PyString>()?.to_owned();
        PyBackedStr::try_from(string.clone()).map(Self).map_err(|_| {
            exception(Error::Input(format!("{string:?} is not text: it has a lone surrogate")))
        })
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
