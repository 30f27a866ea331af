//! The operations that a node can have. The crate `prove` has the rules of each.

use exactnet_base::{Result, reject};
use exactnet_float::{Format, Operator, print};
use exactnet_kernels::Layer;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// A product with constant weights, plus a bias.
    Affine(Layer),
    Activate(Activate),
    Elementwise(Elementwise),
}

/// Applies the activation at this index of [`crate::Network::activations`] to each value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Activate(pub usize);

/// Combines each value with the constant of its column, and rounds to the format.
#[derive(Clone, Debug, PartialEq)]
pub struct Elementwise {
    pub operator: Operator,
    pub constants: Vec<f64>,
}

impl Operation {
    pub fn activate(index: usize) -> Self {
        Self::Activate(Activate(index))
    }

    pub fn elementwise(operator: Operator, constants: Vec<f64>) -> Self {
        Self::Elementwise(Elementwise { operator, constants })
    }

    pub fn as_layer(&self) -> Option<&Layer> {
        if let Self::Affine(layer) = self { Some(layer) } else { None }
    }
}

impl Elementwise {
    /// Fails unless it suits `width` values of the format.
    pub(crate) fn require(&self, width: usize, format: &Format) -> Result<()> {
        let Self { operator, constants } = self;
        if constants.len() != width {
            reject!("{operator} has {} values, but there are {width} columns", constants.len());
        }
        for (column, &constant) in constants.iter().enumerate() {
            format.require_parameter(constant, || format!("values[{column}] of {operator}"))?;
            // Flushing would make a subnormal divisor zero, and the sign of a zero is not tracked.
            if *operator == Operator::Divide && constant.abs() < format.least_normal() {
                reject!(
                    "values[{column}] of divide is {}; a divisor may not be zero or subnormal",
                    print(constant)
                );
            }
        }
        Ok(())
    }
}
