//! The neurons of a residual, compiled for one execution.

use std::collections::HashMap;
use std::sync::Arc;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Arithmetic, Precision, print};
use exactnet_sum::{Execution, Order, Program, Summation};

use crate::{Layer, Network, Residual};

/// How one layer computes.
#[derive(Clone)]
pub struct LayerPlan {
    pub precision: Precision,
    pub summation: Arc<Summation>,
}

/// An execution, with its arithmetic and its tree for each layer of a network.
pub struct Trees {
    pub layers: Vec<LayerPlan>,
}

impl Trees {
    pub fn new(network: &Network, execution: &Execution) -> Result<Self> {
        let (executions, depth) = (execution.by_layer(), network.layers().len());
        if ![1, depth].contains(&executions.len()) {
            reject!(
                "the network has {depth} layers, but there are {} executions",
                executions.len()
            );
        }
        // Layers of one width share their tree, which may be large.
        let (mut known, mut layers) = (HashMap::new(), Vec::new());
        for (index, layer) in network.layers().iter().enumerate() {
            let key @ (turn, width) = (index % executions.len(), layer.inputs());
            let within = |error: exactnet_base::Error| error.within(format!("in layer {index}, "));
            let precision = executions[turn].precision(network.format())?;
            layer.require_operands(&precision).map_err(within)?;
            let summation = match known.get(&key) {
                Some(summation) => Arc::clone(summation),
                None => {
                    // One term has no order, so a tree that was given for a wider layer is no error.
                    let plain =
                        (width == 1).then(|| executions[turn].with_order(Order::LeftToRight));
                    let execution = plain.as_ref().unwrap_or(&executions[turn]);
                    Arc::new(Summation::new(execution, &precision, width).map_err(within)?)
                }
            };
            known.insert(key, summation.clone());
            layers.push(LayerPlan { precision, summation });
        }
        Ok(Self { layers })
    }

    /// The precision of the steps that follow so many layers. The inputs' steps take the first
    /// layer's.
    pub fn precision_after(&self, layers: usize) -> &Precision {
        &self.layers[layers.saturating_sub(1)].precision
    }

    /// The plans of the layers from the residual's first stage on.
    pub fn of(&self, residual: &Residual) -> &[LayerPlan] {
        &self.layers[residual.first_layer..]
    }

    pub fn plan(&self, residual: &Residual, progress: &Progress) -> Result<Plan> {
        let stages = residual.stages.iter().zip(self.of(residual)).map(|(stage, layer)| {
            progress.check()?;
            let columns = |row| stage.row(row).iter().map(|term| term.column);
            Ok((0..stage.rows()).map(|row| layer.summation.program(columns(row))).collect())
        });
        stages.collect()
    }
}

impl Layer {
    /// Fails if a weight overflows when it is rounded to the operands' format. It would turn a zero
    /// input into NaN, and zero terms are left out of sums.
    pub fn require_operands(&self, precision: &Precision) -> Result<()> {
        let Some(operands) = precision.operands else { return Ok(()) };
        match self.data().iter().find(|&&weight| !precision.operand(weight).is_finite()) {
            Some(&weight) => reject!("the weight {} overflows {operands}", print(weight)),
            None => Ok(()),
        }
    }
}

/// A program for each row of each stage.
pub type Plan = Vec<Vec<Program>>;
