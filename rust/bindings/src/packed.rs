//! Short jobs on arrays in the format's own dtype, which spare the round trip through float64.
//!
//! Python views that dtype as `uint8`, `uint16` or `float32`, and allocates the result.

use exactnet::{
    Element, Evaluator, F32Subset, Progress, Rounding, Values, are_full, is_worth_a_trial,
};
use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::activation::Activation;
use crate::errors::guarded;
use crate::execution::Plan;
use crate::format::Format;
use crate::network::Network;
use crate::text::Text;
use crate::{job, settings};

/// A network that makes no more products than this runs on the calling thread.
const FEW_PRODUCTS: usize = 1 << 25;
/// How many inputs of an activation a thread takes at a time.
const CHUNK: usize = 1024;

/// Deriving the extraction would write an error message for each width that does not fit, which
/// takes longer than a small job does.
macro_rules! of_each_width {
    ($kind:ident, $array:ident) => {
        pub enum $kind<'py> {
            U8($array<'py, u8>),
            U16($array<'py, u16>),
            F32($array<'py, f32>),
        }

        impl<'a, 'py> FromPyObject<'a, 'py> for $kind<'py> {
            type Error = PyErr;

            fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
                let narrow =
                    array.extract().map(Self::U8).or_else(|_| array.extract().map(Self::U16));
                narrow.or_else(|_| array.extract().map(Self::F32))
            }
        }
    };
}
of_each_width!(Packed, PyReadonlyArray1);
of_each_width!(PackedResults, PyReadwriteArray1);

macro_rules! any_width {
    ($kind:ident, $array:expr, |$name:pat_param| $work:expr) => {
        match $array {
            $kind::U8($name) => $work,
            $kind::U16($name) => $work,
            $kind::F32($name) => $work,
        }
    };
}

/// The elements as `f32`, or `None` unless they are all finite values of the format.
fn finite_values(elements: &Packed, format: &F32Subset) -> PyResult<Option<Vec<f32>>> {
    let backend = settings::backend()?;
    any_width!(Packed, elements, |array| {
        let elements = array.as_slice()?;
        guarded(|| Ok(format.finite_values(elements, backend)))
    })
}

fn write(values: &[f32], results: PackedResults, format: &F32Subset) -> PyResult<bool> {
    fn fill<E: Element>(values: &[f32], elements: &mut [E], format: &F32Subset) -> PyResult<bool> {
        let backend = settings::backend()?;
        guarded(|| {
            assert_eq!(values.len(), elements.len());
            format.round_each(values, elements, backend);
            Ok(true)
        })
    }
    any_width!(PackedResults, results, |mut array| fill(values, array.as_slice_mut()?, format))
}

/// `None` where the softfloat must do the work.
fn f32_subset(format: &exactnet::Format) -> PyResult<Option<F32Subset>> {
    let is_forced = settings::backend()? == exactnet::Backend::Soft;
    guarded(|| Ok(F32Subset::new(format).filter(|_| !is_forced)))
}

/// This and the next two return false where they do not apply. Python then takes the general path,
/// through float64.
#[pyfunction]
pub fn round_packed(
    format: &Format,
    rounding: Text,
    x: PyReadonlyArray1<f32>,
    results: PackedResults,
) -> PyResult<bool> {
    let is_nearest = guarded(|| rounding.parse::<Rounding>())? == Rounding::NearestEven;
    match f32_subset(&format.0)?.filter(|_| is_nearest && format.0.has_nan()) {
        Some(format) => write(x.as_slice()?, results, &format),
        None => Ok(false),
    }
}

#[pyfunction]
pub fn activate_packed(
    py: Python,
    activation: &Activation,
    x: Packed,
    results: PackedResults,
) -> PyResult<bool> {
    let (own, member) = (activation.0.format(), &activation.0.members()[0]);
    let Some(format) = f32_subset(own)?.filter(|_| member.samples().is_none()) else {
        return Ok(false);
    };
    let Some(mut values) = finite_values(&x, &format)? else { return Ok(false) };
    job::run_sized(py, values.len(), |progress| {
        progress.begin("computing", values.len());
        values.par_chunks_mut(CHUNK).try_for_each(|chunk| {
            let inputs: Vec<f64> = chunk.iter().map(|&x| x.into()).collect();
            chunk
                .iter_mut()
                .zip(member.results(&inputs, own, progress)?)
                .for_each(|(value, y)| *value = y as f32);
            progress.advance(chunk.len())
        })
    })?;
    write(&values, results, &format)
}

#[pyfunction]
pub fn evaluate_packed(
    py: Python,
    network: &Network,
    plan: Plan,
    x: Packed,
    results: PackedResults,
) -> PyResult<bool> {
    let (network, backend) = (&network.0, settings::backend()?);
    let Some(format) = f32_subset(network.format())?.filter(|_| !network.is_sampled()) else {
        return Ok(false);
    };
    let Some(values) = finite_values(&x, &format)? else { return Ok(false) };
    let rows = values.len() / network.inputs();
    if is_worth_a_trial(network, rows) || !are_full(network.layers()) {
        return Ok(false);
    }
    let run = |progress: &Progress, is_short: bool| {
        let evaluator = Evaluator::new(network, &plan.0, 0, backend, progress)?;
        match evaluator.is_dense() {
            true if is_short => Ok(Some(evaluator.outputs(Values::Singles(values))?.singles())),
            true => evaluator.run(&values, Values::Singles, Values::singles).map(Some),
            false => Ok(None),
        }
    };
    let outputs = match rows.saturating_mul(network.work()) <= FEW_PRODUCTS {
        true => py.detach(|| guarded(|| run(&Progress::default(), true)))?,
        false => job::run(py, |progress| run(progress, false))?,
    };
    outputs.map_or(Ok(false), |outputs| write(&outputs, results, &format))
}
