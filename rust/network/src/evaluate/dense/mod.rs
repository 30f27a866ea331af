//! The quick way to run a network whose layers are mostly full, in formats that `f32` can carry.

mod layer;
mod rounding;

use std::sync::{Arc, Mutex, PoisonError};

use exactnet_float::Format;
use exactnet_float::simd::{Backend, F32Subset};
use exactnet_job::{Progress, Result};
use exactnet_reduction::{BiasPosition, Execution};
use rayon::prelude::*;

use self::layer::{DenseLayer, PANEL, Sums, least_magnitude};
use self::rounding::{Narrowed, Native, Scaling};
use crate::{Matrix, Network, Trees};

/// A dense run does up to this many times the products that a sparse one would.
const MOST_WASTE: usize = 12;
/// Rows to a task.
const ROWS: usize = 128;

/// A network, compiled for one execution.
#[derive(Debug)]
pub struct Dense {
    execution: Execution,
    layers: Vec<DenseLayer>,
    format: F32Subset,
    /// Absent if the accumulator is `f32`.
    scaling: Option<Scaling>,
}

/// The last that was compiled, since a network is mostly run again in the same way.
pub type DenseCache = Arc<Mutex<Option<Arc<Dense>>>>;

impl Network {
    /// `None` if this network, execution or back end does not suit it.
    pub fn dense(&self, execution: &Execution, backend: Backend) -> Result<Option<Arc<Dense>>> {
        let sizes = self
            .layers()
            .iter()
            .map(|it| it.inputs().saturating_mul(it.outputs().next_multiple_of(PANEL)));
        let is_full = sizes.fold(0, usize::saturating_add) <= MOST_WASTE * self.weight_count();
        if !is_full || execution.fma || self.activation().is_sampled() || backend == Backend::Soft {
            return Ok(None);
        }
        let cached = || self.dense_cache().lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(dense) = cached().clone().filter(|dense| dense.execution == *execution) {
            return Ok(Some(dense));
        }
        let (trees, own) = (Trees::new(self, execution)?, *self.format());
        let narrows_early =
            execution.bias_position == BiasPosition::AfterNarrowing && own != Format::FLOAT32;
        let is_native = trees.precision.accumulator == Format::FLOAT32;
        let format = F32Subset::for_arithmetic(&trees.precision);
        let Some(format) = format.filter(|_| !(is_native && narrows_early)) else {
            return Ok(None);
        };
        let scaling = (!is_native).then(|| Scaling::new(&own));
        let factor = scaling.map_or(1.0, |scaling| scaling.factor);
        let layers = self
            .layers()
            .iter()
            .map(|it| DenseLayer::new(it, trees.of_width(it.inputs()), execution, factor));
        let dense = Arc::new(Dense {
            execution: execution.clone(),
            layers: layers.collect(),
            format,
            scaling,
        });
        *cached() = Some(dense.clone());
        Ok(Some(dense))
    }
}

impl Dense {
    /// The outputs for rows of values of the format, on all threads.
    pub fn evaluate(
        &self,
        network: &Network,
        member: usize,
        x: &[f32],
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        progress.begin("evaluating", x.len());
        let parts = x.par_chunks(ROWS * network.inputs()).map(|x| {
            progress.advance(x.len())?;
            self.run(network, member, x, backend)
        });
        let mut outputs = parts.collect::<Result<Vec<_>>>()?.concat();

        let rows = x.chunks(network.inputs()).zip(outputs.chunks_mut(network.outputs()));
        let (inputs, spoiled): (Vec<_>, Vec<_>) = rows.filter(|(_, y)| y[0].is_nan()).unzip();
        let inputs = inputs.into_iter().flatten().map(|&x| x.into()).collect();
        let inputs = Matrix::new(inputs, network.inputs())?;
        let again =
            network.evaluate_sparsely(&inputs, &self.execution, member, backend, progress)?;
        spoiled.into_iter().flatten().zip(again.values()).for_each(|(y, &new)| *y = new as f32);
        Ok(outputs)
    }

    /// The same on this thread, except that a row gets NaN if some sum in it is not finite or is
    /// near overflowing.
    pub fn run(
        &self,
        network: &Network,
        member: usize,
        x: &[f32],
        backend: Backend,
    ) -> Result<Vec<f32>> {
        let (member, mut values) =
            (&network.activation().members()[member], self.sums(0, x, backend));
        let mut spoiled = vec![false; x.len() / network.inputs()];
        for (index, layer) in self.layers.iter().enumerate() {
            let rows = spoiled.iter_mut().zip(values.chunks_mut(layer.outputs));
            backend.vectorise(
                #[inline(always)]
                || {
                    for (is_spoiled, row) in rows {
                        *is_spoiled |= self.narrow(row);
                        if *is_spoiled {
                            row.fill(f32::NAN);
                        }
                    }
                },
            );
            if index + 1 < self.layers.len() {
                let sums: Vec<f64> = values.iter().map(|&sum| sum.into()).collect();
                let results: Vec<f32> =
                    member.results(&sums, network.format())?.iter().map(|&y| y as f32).collect();
                values = self.sums(index + 1, &results, backend);
            }
        }
        Ok(values)
    }

    /// Makes sums values of the format, with one zero, and tells whether any is not finite.
    #[inline(always)]
    fn narrow(&self, sums: &mut [f32]) -> bool {
        let (format, mut is_spoiled) = (self.format, false);
        let inverse = self.scaling.map(|scaling| 1.0 / scaling.factor);
        for sum in sums {
            is_spoiled |= !sum.is_finite();
            *sum = inverse.map_or_else(|| format.round(*sum), |inverse| *sum * inverse) + 0.0;
            is_spoiled |= sum.is_nan();
        }
        is_spoiled
    }

    fn sums(&self, index: usize, x: &[f32], backend: Backend) -> Vec<f32> {
        let layer = &self.layers[index];
        let least_input = || {
            backend.vectorise(
                #[inline(always)]
                || least_magnitude(x),
            )
        };
        match self.scaling {
            None => backend.run(Sums { layer, rounding: Native, x }),
            Some(scaling) if least_input() * layer.least_weight > scaling.least_normal => {
                backend.run(Sums { layer, rounding: Narrowed::<false>(scaling), x })
            }
            Some(scaling) => backend.run(Sums { layer, rounding: Narrowed::<true>(scaling), x }),
        }
    }
}
