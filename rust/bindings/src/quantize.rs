use exactnet::ScaleFormat;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{Array, Vector};
use crate::errors::guarded;
use crate::format::Format;
use crate::text::Text;

#[pyclass(frozen, module = "exactnet._native")]
pub struct BlockFormat(exactnet::BlockFormat);

#[pymethods]
impl BlockFormat {
    #[new]
    fn new(name: Text) -> PyResult<Self> {
        guarded(|| name.parse()).map(Self)
    }

    /// The format of the elements, the size of a block, and whether the scales are powers of two.
    fn fields(&self) -> (Format, usize, bool) {
        (Format(self.0.elements), self.0.block, self.0.scales == ScaleFormat::E8M0)
    }

    /// The elements and the scales.
    fn quantize<'py>(
        &self,
        py: Python<'py>,
        values: Vector<f64>,
        length: usize,
        rounds_up: bool,
        overall: f64,
    ) -> PyResult<(Array<'py, f64>, Array<'py, f64>)> {
        let Vector(mut values) = values;
        let quantize = || guarded(|| Ok(self.0.quantize(&mut values, length, rounds_up, overall)));
        let scales = py.detach(quantize)?;
        Ok((values.into_pyarray(py), scales.into_pyarray(py)))
    }
}
