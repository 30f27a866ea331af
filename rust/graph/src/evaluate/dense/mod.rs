//! The quick way to run a network whose layers are mostly full.

mod engine;
mod kernel;
mod lane;
mod layer;
mod operations;
mod rounding;
mod singles;

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use exactnet_base::{Progress, Result};
use exactnet_float::Precision;
use exactnet_float::simd::Backend;
use exactnet_sum::Execution;
use rayon::prelude::*;

pub use self::kernel::DenseKernel;
pub use self::lane::Lane;
use crate::{Matrix, Network, Trees};

/// A dense run does up to this many times the products that a sparse one would.
const MOST_WASTE: usize = 12;
/// The rows that a thread takes at a time.
const ROWS: usize = 128;

/// A network, compiled for one execution.
#[derive(Debug)]
pub struct Dense<T: Lane> {
    execution: Execution,
    layers: Vec<DenseKernel<T>>,
    /// The precision of the steps before the first layer, and of those after each.
    precisions: Vec<Precision>,
}

/// Keeps the last [`Dense`] that was compiled, since a network is mostly run again in the same way.
pub type DenseCache = Arc<Mutex<Option<Arc<dyn Any + Send + Sync>>>>;

impl Network {
    /// The network compiled for the dense kernels, or `None` if they do not suit it, the execution
    /// or the back end.
    pub fn dense<T: Lane>(
        &self,
        execution: &Execution,
        backend: Backend,
    ) -> Result<Option<Arc<Dense<T>>>> {
        let sizes = self
            .layers()
            .iter()
            .map(|it| it.inputs().saturating_mul(it.outputs().next_multiple_of(T::PANEL)));
        let is_full = sizes.fold(0, usize::saturating_add) <= MOST_WASTE * self.weight_count();
        if !is_full || self.is_sampled() || backend == Backend::Soft {
            return Ok(None);
        }
        let cached = || self.dense_cache().lock().unwrap_or_else(PoisonError::into_inner);
        let last = cached().clone().and_then(|dense| dense.downcast::<Dense<T>>().ok());
        if let Some(dense) = last.filter(|dense| dense.execution == *execution) {
            return Ok(Some(dense));
        }
        if !DenseKernel::<T>::has(&execution.precision(self.format())?) {
            return Ok(None);
        }
        let trees = Trees::new(self, execution)?;
        let layers = self.layers().iter().zip(&trees.layers);
        let layers = layers.map(|(layer, plan)| DenseKernel::new(layer, plan));
        let Some(layers) = layers.collect() else { return Ok(None) };
        let precisions = (0..=self.layers().len()).map(|it| *trees.precision_after(it)).collect();
        let dense = Arc::new(Dense { execution: execution.clone(), layers, precisions });
        *cached() = Some(dense.clone());
        Ok(Some(dense))
    }
}

impl<T: Lane> Dense<T> {
    /// The outputs for rows of values of the format, on all threads.
    pub fn evaluate(
        &self,
        network: &Network,
        member: usize,
        x: &[T],
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<T>> {
        progress.begin("evaluating", x.len());
        let parts = x.par_chunks(ROWS * network.inputs()).map(|x| {
            progress.advance(x.len())?;
            self.run(network, member, x, backend)
        });
        let mut outputs = parts.collect::<Result<Vec<_>>>()?.concat();

        let rows = x.chunks(network.inputs()).zip(outputs.chunks_mut(network.outputs()));
        let (inputs, spoiled): (Vec<_>, Vec<_>) = rows.filter(|(_, y)| is_nan(y[0])).unzip();
        let inputs = inputs.into_iter().flatten().map(|&x| x.into()).collect();
        let inputs = Matrix::new(inputs, network.inputs())?;
        let again =
            network.evaluate_sparsely(&inputs, &self.execution, member, backend, progress)?;
        spoiled.into_iter().flatten().zip(again.values()).for_each(|(y, &new)| *y = T::of(new));
        Ok(outputs)
    }

    /// The same on this thread, except that a row gets NaN if some sum in it is not finite, is near
    /// overflowing, or is too small for the kernels.
    pub fn run(
        &self,
        network: &Network,
        member: usize,
        x: &[T],
        backend: Backend,
    ) -> Result<Vec<T>> {
        let steps = |layers: usize, values: &[T]| -> Result<Option<Vec<T>>> {
            if network.steps_after(layers).is_empty() {
                return Ok(None);
            }
            let values = values.iter().map(|&x| x.into()).collect();
            let results = network.run_steps(layers, values, member, &self.precisions[layers])?;
            Ok(Some(results.into_iter().map(T::of).collect()))
        };
        let mut spoiled = vec![false; x.len() / network.inputs()];
        let mut values = steps(0, x)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let sums = layer.pre_activations(values.as_deref().unwrap_or(x), backend);
            let rows = spoiled.iter_mut().zip(sums.chunks(layer.outputs()));
            backend.vectorise(
                #[inline(always)]
                || {
                    for (is_spoiled, row) in rows {
                        *is_spoiled |= row.iter().fold(false, |any, &sum| any | is_nan(sum));
                    }
                },
            );
            values = steps(index + 1, &sums)?.or(Some(sums));
        }
        let mut outputs = values.expect("there is a layer");
        let rows = outputs.chunks_mut(network.outputs()).zip(spoiled);
        rows.filter(|&(_, is_spoiled)| is_spoiled).for_each(|(row, _)| row.fill(T::of(f64::NAN)));
        Ok(outputs)
    }
}

#[inline(always)]
fn is_nan(x: impl Into<f64>) -> bool {
    x.into().is_nan()
}
