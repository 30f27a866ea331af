//! The operations that a node can have. The crate `prove` has the rules of each.
//!
//! An operand is a flat list of values. Whatever needs another order of them has a [`Select`] first.

use exactnet_base::{Result, reject};
use exactnet_float::{Format, Operator, print};
use exactnet_kernels::Layer;
use serde::{Deserialize, Serialize};

use crate::Convolution;

/// The most values in one node's result, at one point.
pub(crate) const MOST_VALUES: usize = 1 << 28;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// A product with constant weights, plus a bias.
    Affine(Layer),
    Convolution(Convolution),
    Activate(Activate),
    Elementwise(Elementwise),
    Select(Select),
    Combine(Combine),
    Maximum(Maximum),
    Product(Product),
    Softmax(Softmax),
    Normalise(Normalise),
}

/// Applies the activation at this index of [`crate::Network::activations`] to each value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Activate(pub usize);

/// Combines each value with a constant, and rounds to the format.
#[derive(Clone, Debug, PartialEq)]
pub struct Elementwise {
    pub operator: Operator,
    /// Each serves a `run` of consecutive values, and after the last comes the first again.
    pub constants: Vec<f64>,
    pub run: usize,
    /// Whether the constants are float32, and the result is rounded to that first.
    pub in_float32: bool,
}

/// Copies values, and rounds nothing. A source counts through the operands and then the constants.
#[derive(Clone, Debug, PartialEq)]
pub struct Select {
    pub sources: Vec<u32>,
    pub constants: Vec<f64>,
}

/// Adds, subtracts, multiplies or divides two operands, value by value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Combine(pub Operator);

/// The greatest of each row of this length, or NaN if the row has one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Maximum {
    pub length: usize,
}

/// Matrix products of two operands, shaped (matrices, rows, terms) and (matrices, columns, terms).
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub terms: usize,
}

/// In each row, `exp(x − max)` over its sum, or else `x − max` less the logarithm of that sum.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Softmax {
    pub length: usize,
    pub is_logarithm: bool,
}

/// In each row, `z / sqrt(mean(z²) + epsilon)`, where `z` is `x`, less its mean if it is centred.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normalise {
    pub length: usize,
    pub is_centred: bool,
    pub epsilon: f64,
}

/// The product of some sizes. It saturates, since they may come from a damaged file.
pub(crate) fn product<const N: usize>(sizes: [usize; N]) -> usize {
    sizes.into_iter().fold(1, usize::saturating_mul)
}

impl Operation {
    pub fn activate(index: usize) -> Self {
        Self::Activate(Activate(index))
    }

    /// With a constant for each column.
    pub fn elementwise(operator: Operator, constants: Vec<f64>) -> Self {
        Self::Elementwise(Elementwise { operator, constants, run: 1, in_float32: false })
    }

    /// Its weights, which a convolution shares among its sites.
    pub fn as_layer(&self) -> Option<&Layer> {
        match self {
            Self::Affine(layer) | Self::Convolution(Convolution { layer, .. }) => Some(layer),
            _ => None,
        }
    }

    /// Whether it changes each value by itself.
    pub fn is_step(&self) -> bool {
        matches!(self, Self::Activate(_) | Self::Elementwise(_))
    }

    /// The number of terms in each of its sums, if it has any. It then counts as a layer in a plan.
    pub fn terms(&self) -> Option<usize> {
        match *self {
            Self::Product(Product { terms, .. }) => Some(terms),
            Self::Softmax(Softmax { length, .. }) | Self::Normalise(Normalise { length, .. }) => {
                Some(length)
            }
            _ => self.as_layer().map(Layer::inputs),
        }
    }

    /// The number of values in its result, where its first operand has this many.
    pub(crate) fn width(&self, operand: usize) -> usize {
        match self {
            Self::Affine(layer) => layer.outputs(),
            Self::Convolution(convolution) => convolution.outputs(),
            Self::Select(select) => select.sources.len(),
            Self::Maximum(Maximum { length }) => operand / length.max(&1),
            Self::Product(it) => product([it.matrices, it.rows, it.columns]),
            _ => operand,
        }
    }

    /// Fails unless it suits operands of these widths, of which there is at least one. The network
    /// checks the layers' parameters, and that an activation exists.
    pub(crate) fn require(&self, widths: &[usize], format: &Format) -> Result<()> {
        let in_rows = |length: usize| widths.len() == 1 && widths[0].is_multiple_of(length);
        let fits = match self {
            Self::Affine(layer) => widths == [layer.inputs()],
            Self::Convolution(it) => it.require().map(|()| widths == [it.inputs()])?,
            Self::Activate(_) => widths.len() == 1,
            Self::Elementwise(it) => it.require(widths[0], format).map(|()| widths.len() == 1)?,
            Self::Select(Select { sources, constants }) => {
                if constants.iter().any(|it| it.is_nan()) {
                    reject!("it has the constant nan");
                }
                constants.iter().try_for_each(|&it| format.require(it, || "a constant".into()))?;
                let count = widths.iter().sum::<usize>() + constants.len();
                sources.iter().all(|&source| (source as usize) < count)
            }
            Self::Combine(Combine(operator)) => {
                widths == [widths[0]; 2]
                    && !matches!(operator, Operator::Minimum | Operator::Maximum)
            }
            Self::Product(it) => {
                widths == [it.rows, it.columns].map(|size| product([it.matrices, size, it.terms]))
            }
            Self::Maximum(Maximum { length }) | Self::Softmax(Softmax { length, .. }) => {
                in_rows(*length)
            }
            Self::Normalise(it) if (0.0..f64::INFINITY).contains(&it.epsilon) => in_rows(it.length),
            Self::Normalise(it) => reject!("its epsilon is {}", print(it.epsilon)),
        };
        if !fits || !(1..=MOST_VALUES).contains(&self.width(widths[0])) {
            reject!("it does not fit operands of {widths:?} values");
        }
        Ok(())
    }
}

impl Elementwise {
    #[inline]
    pub fn constant(&self, column: usize) -> f64 {
        self.constants[column / self.run % self.constants.len()]
    }

    /// Fails unless it suits `width` values of the format.
    pub(crate) fn require(&self, width: usize, format: &Format) -> Result<()> {
        let Self { operator, constants, run, in_float32 } = self;
        if !width.is_multiple_of(product([constants.len(), *run])) {
            reject!("{operator} has {} values, but there are {width} columns", constants.len());
        }
        if *in_float32 && !Format::FLOAT32.contains(format) {
            reject!("{operator} cannot work in float32 on values of {format}");
        }
        let format = if *in_float32 { &Format::FLOAT32 } else { format };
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
