//! The choice of a kernel for one dense layer.

use std::sync::Arc;

use exactnet_base::Result;
use exactnet_float::simd::Backend;
use exactnet_float::{Format, Precision};
use exactnet_sum::{Execution, Order, Summation};

use crate::Layer;
use crate::engine::EngineLayer;
use crate::lane::Lane;
use crate::tree::TreeLayer;

/// How one layer rounds, and in which order it adds.
#[derive(Clone)]
pub struct LayerPlan {
    pub precision: Precision,
    pub summation: Arc<Summation>,
}

impl LayerPlan {
    /// Fails if the execution does not suit the layer, in a network of this format.
    pub fn new(layer: &Layer, execution: &Execution, format: &Format) -> Result<Self> {
        layer.require_operands(&execution.precision(format)?)?;
        Self::for_terms(layer.inputs(), execution, format)
    }

    /// For any sums of this many products.
    pub fn for_terms(terms: usize, execution: &Execution, format: &Format) -> Result<Self> {
        let precision = execution.precision(format)?;
        // One term has no order, so a tree that was given for a wider layer is no error.
        let plain = (terms == 1).then(|| execution.with_order(Order::LeftToRight));
        let summation = Summation::new(plain.as_ref().unwrap_or(execution), &precision, terms)?;
        Ok(Self { precision, summation: Arc::new(summation) })
    }
}

/// A layer, compiled for one execution.
#[derive(Debug)]
pub enum DenseKernel<T: Lane> {
    Tree(TreeLayer<T>),
    Engine(EngineLayer),
}

impl<T: Lane> DenseKernel<T> {
    /// `None` if no kernel can follow the plan.
    pub fn new(layer: &Layer, plan: &LayerPlan) -> Option<Self> {
        match plan.precision.engine {
            Some(_) => EngineLayer::has(&plan.precision)
                .then(|| Self::Engine(EngineLayer::new(layer, plan))),
            None => TreeLayer::new(layer, plan).map(Self::Tree),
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
