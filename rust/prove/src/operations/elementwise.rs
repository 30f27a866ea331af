//! The rules of an operation with a constant: a shift, a scale or a clamp.

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Operator, Precision};
use exactnet_graph::Elementwise;
use exactnet_sum::Roundings;

use super::Pointwise;
use crate::domains::intervals::Intervals;
use crate::domains::lines::line::{Enclosure, FEW_ROUNDINGS};
use crate::domains::lines::{Enclosed, Relaxer};
use crate::domains::sets::{Sets, list};
use crate::domains::values::Evaluator;

impl Pointwise for Elementwise {
    fn results(&self, run: &Evaluator, layer: usize, mut x: Vec<f64>) -> Result<Vec<f64>> {
        let precision = &run.layers[layer].plan.precision;
        for (x, &constant) in x.iter_mut().zip(self.constants.iter().cycle()) {
            *x = result(self.operator, *x, constant, precision);
        }
        Ok(x)
    }

    fn interval(&self, domain: &Intervals, layer: usize, column: usize, x: Bound) -> Bound {
        let (operator, constant) = (self.operator, self.constants[column]);
        let Some(precision) = domain.precision(layer).filter(|_| x.has_numbers()) else {
            return domain.bounder.roundings().elementwise(operator, x, constant);
        };
        // The operation is monotone, so the ends give the ends, unless one of them gives NaN.
        let at = |x| Bound::of(result(operator, x, constant, precision));
        match at(x.least).hull(at(x.greatest)) {
            ends if ends.nan_possible && x.least < x.greatest => Bound::ANYTHING,
            ends => Bound { nan_possible: ends.nan_possible | x.nan_possible, ..ends },
        }
    }

    fn set(&self, domain: &Sets, column: usize, x: f64, results: &mut Vec<f64>) -> bool {
        let roundings = domain.bounder.roundings();
        let bound = roundings.elementwise(self.operator, Bound::of(x), self.constants[column]);
        list(bound, roundings.format(), results)
    }

    fn enclose(&self, relaxer: &Relaxer, column: usize, x: Bound) -> Option<Enclosed> {
        let enclosure = enclosure(self.operator, x, self.constants[column], &relaxer.roundings);
        Some(Enclosed { enclosure, is_straight: true })
    }
}

/// The result in one execution.
fn result(operator: Operator, x: f64, constant: f64, precision: &Precision) -> f64 {
    let [x, constant] = [x, constant].map(|operand| precision.bias(operand));
    precision.bias(operator.apply(x, constant, &precision.format, precision.rounding))
}

/// A line, give or take one rounding and whatever a clamp cuts off.
pub fn enclosure(operator: Operator, x: Bound, constant: f64, roundings: &Roundings) -> Enclosure {
    let (slope, offset) = match operator {
        Operator::Add => (1.0, constant),
        Operator::Subtract => (1.0, -constant),
        Operator::Multiply => (constant, 0.0),
        Operator::Divide => (1.0 / constant, 0.0),
        Operator::Minimum | Operator::Maximum => (1.0, 0.0),
    };
    let clamped = match operator {
        Operator::Minimum => (x.greatest - constant).max(0.0),
        Operator::Maximum => (constant - x.least).max(0.0),
        _ => 0.0,
    };
    let of_constant = roundings.flushing_distance(Bound::of(constant));
    let flushed =
        slope.abs() * roundings.flushing_distance(x) + of_constant * (1.0 + x.magnitude());
    let size = f64::max((slope * x.least + offset).abs(), (slope * x.greatest + offset).abs());
    // This covers the roundings of `slope` and `size`, which are computed in `f64`.
    let strays = flushed + FEW_ROUNDINGS * (slope.abs() * x.magnitude() + offset.abs());
    Enclosure::along(slope, offset, roundings.elementwise(operator, x, constant))
        .widened(clamped + strays + roundings.narrowing_distance(size + strays))
}
