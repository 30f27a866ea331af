//! The choice of a kernel for one dense layer.

use exactnet_float::Precision;
use exactnet_float::simd::Backend;

use super::engine::EngineLayer;
use super::lane::Lane;
use super::layer::DenseLayer;
use crate::{Layer, LayerPlan};

/// A layer, compiled for one execution.
#[derive(Debug)]
pub enum DenseKernel<T: Lane> {
    Tree(DenseLayer<T>),
    Engine(EngineLayer),
}

impl<T: Lane> DenseKernel<T> {
    /// Whether there is a kernel for this precision, in some orders at least.
    pub fn has(precision: &Precision) -> bool {
        match precision.engine {
            Some(_) => EngineLayer::has(precision),
            None => T::factor(precision).is_some(),
        }
    }

    /// `None` if no kernel can follow the plan.
    pub fn new(layer: &Layer, plan: &LayerPlan) -> Option<Self> {
        match plan.precision.engine {
            Some(_) => {
                Self::has(&plan.precision).then(|| Self::Engine(EngineLayer::new(layer, plan)))
            }
            None => DenseLayer::new(layer, plan).map(Self::Tree),
        }
    }

    pub fn outputs(&self) -> usize {
        match self {
            Self::Tree(layer) => layer.outputs,
            Self::Engine(layer) => layer.outputs,
        }
    }

    /// The pre-activations for some rows of inputs. A zero is always +0, and a sum that the kernel
    /// cannot be sure of is NaN.
    pub fn pre_activations(&self, x: &[T], backend: Backend) -> Vec<T> {
        match self {
            Self::Tree(layer) => T::pre_activations(layer, x, backend),
            Self::Engine(layer) => layer.pre_activations(x, backend),
        }
    }
}
