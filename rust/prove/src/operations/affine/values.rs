//! A layer's sums in one execution: by a dense kernel where one suits, and otherwise term by term.

use std::sync::OnceLock;

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_graph::{Layer, LayerPlan, Matrix, Operation};
use exactnet_kernels::{DenseKernel, Lane};

use crate::domains::values::Values;
use crate::specialise::batch::Batch;
use crate::specialise::{Programs, Subnetwork};

/// A dense kernel may do up to this many times the products that the weights need.
const MOST_WASTE: usize = 12;

/// A layer, made ready for one execution.
pub struct CompiledLayer {
    plan: LayerPlan,
    kernel: Option<Kernel>,
    /// The layer, if it is only one group of a node's.
    part: Option<Layer>,
    /// The slow path, which is compiled only if some row needs it.
    term_by_term: OnceLock<(Subnetwork, Programs)>,
}

/// A node with sums, made ready for one execution.
pub struct CompiledNode {
    pub plan: LayerPlan,
    /// Its weights: none, a layer, or each group of a convolution.
    pub groups: Vec<CompiledLayer>,
}

impl CompiledNode {
    pub fn new(operation: &Operation, plan: LayerPlan, wants_kernels: bool) -> Self {
        let compile = |layer: &Layer| CompiledLayer::new(layer, plan.clone(), wants_kernels);
        let groups = match operation {
            Operation::Convolution(it) if it.windows.groups > 1 => {
                let parts =
                    (0..it.windows.groups).map(|group| it.layer.part(it.neurons(group), |x| x));
                parts
                    .map(|part| CompiledLayer { part: Some(part.clone()), ..compile(&part) })
                    .collect()
            }
            _ => Vec::from_iter(operation.as_layer().map(compile)),
        };
        Self { plan, groups }
    }

    pub fn has_kernels(&self) -> bool {
        self.groups.iter().all(|group| group.kernel.is_some())
    }
}

impl From<CompiledLayer> for CompiledNode {
    fn from(layer: CompiledLayer) -> Self {
        Self { plan: layer.plan.clone(), groups: vec![layer] }
    }
}

enum Kernel {
    Singles(DenseKernel<f32>),
    Doubles(DenseKernel<f64>),
}

/// Whether these layers together are full enough for the dense kernels.
pub fn are_full<'a>(layers: impl Iterator<Item = &'a Layer> + Clone) -> bool {
    let size = |it: &Layer| it.inputs().saturating_mul(it.outputs().next_multiple_of(f64::PANEL));
    let weights: usize = layers.clone().map(|layer| layer.data().len()).sum();
    layers.map(size).fold(0, usize::saturating_add) <= MOST_WASTE * weights
}

impl CompiledLayer {
    /// It gets a dense kernel if one is wanted, and some kernel can follow the plan.
    pub fn new(layer: &Layer, plan: LayerPlan, wants_kernel: bool) -> Self {
        let singles = || DenseKernel::new(layer, &plan).map(Kernel::Singles);
        let doubles = || DenseKernel::new(layer, &plan).map(Kernel::Doubles);
        let kernel = wants_kernel.then(|| singles().or_else(doubles)).flatten();
        Self { plan, kernel, part: None, term_by_term: OnceLock::new() }
    }

    pub(crate) fn own_part(&self) -> Option<&Layer> {
        self.part.as_ref()
    }

    /// The pre-activations for some rows. `layer` is the one that was compiled. A zero is +0.
    pub(crate) fn sums(
        &self,
        layer: &Layer,
        x: Values,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Values> {
        let general = |x| self.term_by_term(layer, x, backend, progress);
        match &self.kernel {
            Some(Kernel::Singles(it)) => {
                by_kernel(it, layer, &x.singles(), backend, general).map(Values::Singles)
            }
            Some(Kernel::Doubles(it)) => {
                by_kernel(it, layer, &x.doubles(), backend, general).map(Values::Doubles)
            }
            None => general(x.doubles()).map(Values::Doubles),
        }
    }

    fn term_by_term(
        &self,
        layer: &Layer,
        x: Vec<f64>,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let (subnetwork, programs) = self.term_by_term.get_or_init(|| {
            let subnetwork = Subnetwork::of_layer(layer);
            let programs = vec![subnetwork.stage(0).programs(&self.plan)];
            (subnetwork, programs)
        });
        let (plans, inputs) = (std::slice::from_ref(&self.plan), &Matrix::new(x, layer.inputs())?);
        let batch = Batch { subnetwork, programs, plans, hidden: None, inputs, backend, progress };
        Ok(batch.run(&Vec::from_iter(0..inputs.rows() as u32))?.outputs)
    }
}

/// A kernel returns NaN for a sum that it cannot be sure of, so `general` computes those rows again.
fn by_kernel<T: Lane>(
    kernel: &DenseKernel<T>,
    layer: &Layer,
    x: &[T],
    backend: Backend,
    general: impl FnOnce(Vec<f64>) -> Result<Vec<f64>>,
) -> Result<Vec<T>> {
    let mut sums = kernel.pre_activations(x, backend);
    let has_nan = |sums: &[T]| {
        backend.vectorise(
            #[inline(always)]
            || sums.iter().fold(false, |any, &sum| any | sum.into().is_nan()),
        )
    };
    if has_nan(&sums) {
        let rows = x.chunks(layer.inputs()).zip(sums.chunks_mut(layer.outputs()));
        let (inputs, unsure): (Vec<_>, Vec<_>) = rows.filter(|(_, sums)| has_nan(sums)).unzip();
        let again = general(inputs.into_iter().flatten().map(|&x| x.into()).collect())?;
        unsure.into_iter().flatten().zip(again).for_each(|(sum, new)| *sum = T::of(new));
    }
    Ok(sums)
}
