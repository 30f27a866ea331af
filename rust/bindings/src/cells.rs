//! Short jobs on arrays in the format's own dtype, which spare the round trip through float64.
//!
//! Python views that dtype as `uint8`, `uint16` or `float32`, and allocates the result.

use exactnet::{Element, F32Subset};
use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::activation::Activation;
use crate::errors::guarded;
use crate::execution::Execution;
use crate::format::Format;
use crate::network::Network;
use crate::{job, settings};

/// Products that are not worth starting threads for.
const FEW_PRODUCTS: usize = 1 << 25;
/// Inputs of an activation to a task.
const INPUTS: usize = 1024;

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Bytes(PyReadonlyArray1<'py, u8>),
    Halves(PyReadonlyArray1<'py, u16>),
    Singles(PyReadonlyArray1<'py, f32>),
}

#[derive(FromPyObject)]
pub enum Results<'py> {
    Bytes(PyReadwriteArray1<'py, u8>),
    Halves(PyReadwriteArray1<'py, u16>),
    Singles(PyReadwriteArray1<'py, f32>),
}

macro_rules! any_cells {
    ($kind:ident, $array:expr, |$name:pat_param| $work:expr) => {
        match $array {
            $kind::Bytes($name) => $work,
            $kind::Halves($name) => $work,
            $kind::Singles($name) => $work,
        }
    };
}

/// A copy. `None` unless they are all finite values of the format.
fn finite_values(cells: &Cells, format: &F32Subset) -> PyResult<Option<Vec<f32>>> {
    let backend = settings::backend()?;
    any_cells!(Cells, cells, |array| {
        let cells = array.as_slice()?;
        guarded(|| Ok(format.finite_values(cells, backend)))
    })
}

fn write(values: &[f32], results: Results, format: &F32Subset) -> PyResult<bool> {
    fn fill<C: Element>(values: &[f32], cells: &mut [C], format: &F32Subset) -> PyResult<bool> {
        let backend = settings::backend()?;
        guarded(|| {
            assert_eq!(values.len(), cells.len());
            format.round_each(values, cells, backend);
            Ok(true)
        })
    }
    any_cells!(Results, results, |mut array| fill(values, array.as_slice_mut()?, format))
}

/// `None` where the softfloat must do the work.
fn singles(format: &exactnet::Format) -> PyResult<Option<F32Subset>> {
    let is_forced = settings::backend()? == exactnet::Backend::Soft;
    guarded(|| Ok(F32Subset::new(format).filter(|_| !is_forced)))
}

/// Each of these returns false, and leaves the job to the general function, if it does not apply.
#[pyfunction]
pub fn round_cells(format: &Format, x: PyReadonlyArray1<f32>, results: Results) -> PyResult<bool> {
    match singles(&format.0)?.filter(|_| format.0.has_nan()) {
        Some(format) => write(x.as_slice()?, results, &format),
        None => Ok(false),
    }
}

#[pyfunction]
pub fn activate_cells(
    py: Python,
    activation: &Activation,
    x: Cells,
    results: Results,
) -> PyResult<bool> {
    let (own, member) = (activation.0.format(), &activation.0.members()[0]);
    let Some(format) = singles(own)?.filter(|_| member.samples().is_none()) else {
        return Ok(false);
    };
    let Some(mut values) = finite_values(&x, &format)? else { return Ok(false) };
    job::run_sized(py, values.len(), |progress| {
        progress.begin("computing", values.len());
        values.par_chunks_mut(INPUTS).try_for_each(|chunk| {
            let inputs: Vec<f64> = chunk.iter().map(|&x| x.into()).collect();
            chunk
                .iter_mut()
                .zip(member.results(&inputs, own)?)
                .for_each(|(cell, y)| *cell = y as f32);
            progress.advance(chunk.len())
        })
    })?;
    write(&values, results, &format)
}

#[pyfunction]
pub fn evaluate_cells(
    py: Python,
    network: &Network,
    execution: &Execution,
    x: Cells,
    results: Results,
) -> PyResult<bool> {
    let (network, backend) = (&network.0, settings::backend()?);
    let dense = guarded(|| network.dense(&execution.0, backend))?;
    let Some((dense, format)) = dense.zip(singles(network.format())?) else { return Ok(false) };
    let Some(values) = finite_values(&x, &format)? else { return Ok(false) };

    let rows = values.len() / network.inputs();
    if network.is_worth_a_trial(rows) {
        return Ok(false);
    }
    let products = rows.saturating_mul(network.weight_count());
    if products <= FEW_PRODUCTS {
        let outputs = py.detach(|| guarded(|| dense.run(network, 0, &values, backend)))?;
        if !outputs.iter().step_by(network.outputs()).any(|y| y.is_nan()) {
            return write(&outputs, results, &format);
        }
    }
    let outputs = job::run(py, |progress| dense.evaluate(network, 0, &values, backend, progress))?;
    write(&outputs, results, &format)
}
