//! The rules of an operation with a constant: a shift, a scale or a clamp.

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Format, Operator, Precision};
use exactnet_graph::{Elementwise, Node};
use exactnet_sum::Roundings;

use super::Pointwise;
use crate::allowance::{Allowance, FLOAT32_UNIT, MARGIN, with_sign_of};
use crate::domains::intervals::Intervals;
use crate::domains::lines::line::{Enclosure, FEW_ROUNDINGS};
use crate::domains::lines::{Enclosed, Relaxer};
use crate::domains::sets::{Sets, list};
use crate::domains::values::Evaluator;

impl Pointwise for Elementwise {
    fn results(&self, run: &Evaluator, layer: usize, mut x: Vec<f64>) -> Result<Vec<f64>> {
        let precision = &run.plan(layer).precision;
        for (x, &constant) in x.chunks_mut(self.run).zip(self.constants.iter().cycle()) {
            x.iter_mut().for_each(|x| *x = of_step(self, *x, constant, precision));
        }
        Ok(x)
    }

    fn interval(&self, domain: &Intervals, node: &Node, column: usize, x: Bound) -> Bound {
        let Some(precision) = domain.precision(node.layer).filter(|_| x.has_numbers()) else {
            return match enclosure_by_error(self, domain.allowance, node, column, x) {
                Some(enclosure) => enclosure.range,
                None => {
                    domain.allowance.roundings.elementwise(self.operator, x, self.constant(column))
                }
            };
        };
        // The operation is monotone, so its extremes are at the ends, unless an end yields NaN.
        let at = |x| Bound::of(of_step(self, x, self.constant(column), precision));
        match at(x.least).hull(at(x.greatest)) {
            ends if ends.nan_possible && x.least < x.greatest => Bound::ANYTHING,
            ends => Bound { nan_possible: ends.nan_possible | x.nan_possible, ..ends },
        }
    }

    fn set(&self, domain: &Sets, column: usize, x: f64, results: &mut Vec<f64>) -> bool {
        let roundings = domain.bounder.roundings();
        let bound = roundings.elementwise(self.operator, Bound::of(x), self.constant(column));
        !self.in_float32 && list(bound, roundings.format(), results)
    }

    fn enclose(&self, relaxer: &Relaxer, node: &Node, column: usize, x: Bound) -> Option<Enclosed> {
        let allowance = relaxer.allowance;
        let enclosure = enclosure_by_error(self, allowance, node, column, x).unwrap_or_else(|| {
            enclosure(self.operator, x, self.constant(column), &allowance.roundings)
        });
        Some(Enclosed { enclosure, is_straight: true })
    }
}

/// The result in one execution.
pub fn result(operator: Operator, a: f64, b: f64, precision: &Precision) -> f64 {
    let [a, b] = [a, b].map(|operand| precision.bias(operand));
    precision.bias(operator.apply(a, b, &precision.format, precision.rounding))
}

#[inline]
fn of_step(step: &Elementwise, x: f64, constant: f64, precision: &Precision) -> f64 {
    if !step.in_float32 {
        return result(step.operator, x, constant, precision);
    }
    let x = precision.bias(x);
    precision.narrow(step.operator.apply(x, constant, &Format::FLOAT32, precision.rounding))
}

/// The real operation, `slope · x + offset`, and how much a clamp can cut off.
fn line(operator: Operator, x: Bound, constant: f64) -> (f64, f64, f64) {
    match operator {
        Operator::Add => (1.0, constant, 0.0),
        Operator::Subtract => (1.0, -constant, 0.0),
        Operator::Multiply => (constant, 0.0, 0.0),
        Operator::Divide => (1.0 / constant, 0.0, 0.0),
        Operator::Minimum => (1.0, 0.0, (x.greatest - constant).max(0.0)),
        Operator::Maximum => (1.0, 0.0, (constant - x.least).max(0.0)),
    }
}

/// A line, give or take one rounding and whatever a clamp cuts off.
pub fn enclosure(operator: Operator, x: Bound, constant: f64, roundings: &Roundings) -> Enclosure {
    let (slope, offset, clamped) = line(operator, x, constant);
    let of_constant = roundings.flushing_distance(Bound::of(constant));
    let flushed =
        slope.abs() * roundings.flushing_distance(x) + of_constant * (1.0 + x.magnitude());
    let size = f64::max((slope * x.least + offset).abs(), (slope * x.greatest + offset).abs());
    // This covers the roundings of `slope` and `size`, which are computed in `f64`.
    let strays = flushed + FEW_ROUNDINGS * (slope.abs() * x.magnitude() + offset.abs());
    Enclosure::along(slope, offset, roundings.elementwise(operator, x, constant))
        .widened(clamped + strays + roundings.narrowing_distance(size + strays))
}

/// The same for a step that may round more than once. `None` for any other.
fn enclosure_by_error(
    step: &Elementwise,
    allowance: &Allowance,
    node: &Node,
    column: usize,
    x: Bound,
) -> Option<Enclosure> {
    let (fold, roundings) = (allowance.fold(node), &allowance.roundings);
    if allowance.is_deployed && x.nan_possible {
        return Some(Enclosure::flat(Bound::ANYTHING));
    }
    if fold.is_none() && !step.in_float32 {
        return None;
    }
    let (slope, offset, clamped) = line(step.operator, x, step.constant(column));
    // An infinity that masks a value has no error, as long as it stays one.
    if let Some(mask) = x.point().filter(|it| it.is_infinite() && roundings.format().has_infinity())
    {
        let is_lost = fold.is_some_and(|it| !it.keeps_infinity(mask, slope, offset));
        return is_lost.then(|| Enclosure::flat(Bound::ANYTHING));
    }
    let exact = Bound::of(slope * x.least + offset).hull(Bound::of(slope * x.greatest + offset));
    let strays = clamped + FEW_ROUNDINGS * (slope.abs() * x.magnitude() + offset.abs());
    let error = strays
        + match fold {
            Some(fold) => {
                let other = allowance.other_constant(step.operator, step.constant(column));
                let moved = other.map(|it| line(step.operator, x, it)).map_or(0.0, |other| {
                    (other.0 - slope).abs() * x.magnitude() + (other.1 - offset).abs()
                });
                fold.of_step(column, x.magnitude(), slope, offset) + moved * MARGIN
            }
            None => {
                let flushed = slope.abs() * roundings.flushing_distance(x);
                let size = exact.magnitude() + strays + flushed;
                let in_float32 = 2.0 * FLOAT32_UNIT * size + Format::FLOAT32.least_positive();
                flushed + in_float32 + roundings.narrowing_distance(size + in_float32)
            }
        };
    let range = match allowance.around(exact, error) {
        range if !range.is_finite() && x.is_finite() && offset < 0.0 => {
            let error = fold.map_or(f64::INFINITY, |it| it.of_mask(column, x.magnitude(), offset));
            masked(exact.greatest, strays + error, allowance)
        }
        range if !(range.is_finite() && x.is_finite()) => Bound::ANYTHING,
        range if offset == 0.0 && clamped == 0.0 => {
            with_sign_of(if slope < 0.0 { -x } else { x }, range)
        }
        range => range,
    };
    Some(Enclosure::along(slope, offset, range).widened(error))
}

/// A value with a negative offset so large that the sum may overflow, but only to `−∞`.
fn masked(greatest: f64, error: f64, allowance: &Allowance) -> Bound {
    let end = (greatest + error).next_up().max(-allowance.roundings.format().greatest());
    match allowance.around(Bound::of(end), 0.0) {
        top if top.is_finite() && error.is_finite() => Bound { least: f64::NEG_INFINITY, ..top },
        _ => Bound::ANYTHING,
    }
}
