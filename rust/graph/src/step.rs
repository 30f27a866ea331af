//! What a network does to each value by itself: before its first layer, and after each layer.

use exactnet_base::{Result, reject};
use exactnet_float::{Arithmetic, Bound, Format, Operator, Precision, print};
use exactnet_sum::Roundings;

use crate::Network;

/// Something that a network does to each value by itself, before or after a layer.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_float::{Format, Operator};
/// # use exactnet_float::simd::Backend;
/// # use exactnet_base::Progress;
/// # use exactnet_graph::{Layer, Matrix, Network, NetworkStep};
/// let progress = Progress::default();
/// let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
/// let before = vec![NetworkStep::Elementwise(Operator::Divide, vec![255.0])];
/// let after = vec![NetworkStep::Activate(0)];
/// let layers = vec![Layer::dense(1, &[2.0], &[-1.0])?];
/// let network = Network::with_steps(layers, vec![relu], vec![before, after])?;
///
/// let x = Matrix::new(vec![0.0, 255.0], 1)?;
/// let y = network.evaluate(&x, &Default::default(), 0, Backend::fastest(), &progress)?;
/// assert_eq!(y.values(), [0.0, 1.0]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum NetworkStep {
    /// Applies the activation at this index of [`Network::activations`].
    Activate(usize),
    /// Combines each value with the constant of its column, and rounds to the format.
    Elementwise(Operator, Vec<f64>),
}

/// How the elementwise steps of one stretch round.
#[derive(Clone, Copy)]
pub enum StepRounding<'a> {
    /// As one execution does.
    Exactly(&'a Precision),
    /// In any way that a scope allows.
    AnyOf(&'a Roundings),
}

impl NetworkStep {
    /// Fails unless it suits `width` values of the format, and a network with so many activations.
    pub(crate) fn require(&self, width: usize, format: &Format, activations: usize) -> Result<()> {
        let (operator, constants) = match self {
            Self::Activate(index) if *index < activations => return Ok(()),
            Self::Activate(index) => reject!("there is no activation {index}"),
            Self::Elementwise(operator, constants) => (operator, constants),
        };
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

/// One execution's result of an elementwise step.
fn combine(operator: Operator, x: f64, constant: f64, precision: &Precision) -> f64 {
    let [x, constant] = [x, constant].map(|operand| precision.bias(operand));
    precision.bias(operator.apply(x, constant, &precision.format, precision.rounding))
}

impl StepRounding<'_> {
    /// Holds the result of an elementwise step for every member of `x`.
    pub fn bound(self, operator: Operator, x: Bound, constant: f64) -> Bound {
        match self {
            Self::AnyOf(roundings) => roundings.elementwise(operator, x, constant),
            Self::Exactly(_) if !x.has_numbers() => x,
            // The step is monotone, so the ends give the ends, unless one of them gives NaN.
            Self::Exactly(precision) => {
                let at = |x| Bound::of(combine(operator, x, constant, precision));
                match at(x.least).hull(at(x.greatest)) {
                    ends if ends.nan_possible && x.least < x.greatest => Bound::ANYTHING,
                    ends => Bound { nan_possible: ends.nan_possible | x.nan_possible, ..ends },
                }
            }
        }
    }
}

impl Network {
    /// Takes rows of values through the steps that follow so many `layers`. An activation whose band
    /// has no such `member` uses its last. A sampled activation needs [`Self::drive`].
    pub fn run_steps(
        &self,
        layers: usize,
        mut values: Vec<f64>,
        member: usize,
        precision: &Precision,
    ) -> Result<Vec<f64>> {
        let format = self.format();
        for (place, step) in self.steps_after(layers).iter().enumerate() {
            // As in a sum, a zero is +0. A layer's results have no other.
            if place > 0 || layers == 0 {
                values.iter_mut().for_each(|x| *x += 0.0);
            }
            match step {
                NetworkStep::Activate(index) => {
                    let members = self.activations()[*index].members();
                    let member = &members[member.min(members.len() - 1)];
                    match member.samples() {
                        Some(_) => values.iter_mut().for_each(|x| *x = member.apply(*x, format)),
                        None => values = member.results(&values, format, &Default::default())?,
                    }
                }
                NetworkStep::Elementwise(operator, constants) => {
                    for (x, &constant) in values.iter_mut().zip(constants.iter().cycle()) {
                        *x = combine(*operator, *x, constant, precision);
                    }
                }
            }
        }
        if layers == self.layers().len() {
            values.iter_mut().for_each(|y| *y += 0.0);
        }
        Ok(values)
    }

    /// Holds what those steps can make of a value of `x` in this column.
    #[inline]
    pub fn bound_steps(
        &self,
        layers: usize,
        column: usize,
        x: Bound,
        rounding: StepRounding,
    ) -> Bound {
        self.steps_after(layers).iter().fold(x, |x, step| match step {
            NetworkStep::Activate(index) => self.activations()[*index].range(x),
            NetworkStep::Elementwise(operator, constants) => {
                rounding.bound(*operator, x, constants[column])
            }
        })
    }
}
