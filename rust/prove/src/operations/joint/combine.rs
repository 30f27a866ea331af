//! The rules of arithmetic on two operands, value by value.

use exactnet_base::Result;
use exactnet_float::{Bound, Operator};
use exactnet_graph::{Combine, Node};
use exactnet_real::Quick;

use super::tangents::{Tangents, closed, middle, radius, real};
use super::{Joint, Run};
use crate::allowance::{Allowance, MARGIN, compounded, with_sign_of};
use crate::operations::elementwise::result;

impl Joint for Combine {
    fn results(&self, run: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        y.extend(pairs(x).map(|(a, b)| result(self.0, a, b, run.precision)));
        Ok(())
    }

    fn ranges(&self, allowance: &Allowance, node: &Node, x: &[Bound]) -> Vec<Bound> {
        let (operator, roundings) = (self.0, &allowance.roundings);
        let is_square = operator == Operator::Multiply && node.operands[0] == node.operands[1];
        let range = |(column, (a, b)): (usize, (Bound, Bound))| {
            if !(a.is_finite() && b.is_finite()) {
                return masked(operator, a, b);
            }
            let error = error(operator, allowance, node, column, a, b);
            let range = match operator {
                Operator::Divide if error.is_infinite() => return Bound::ANYTHING,
                Operator::Divide if allowance.is_deployed => {
                    let signs = if b.least < 0.0 { -a } else { a };
                    with_sign_of(signs, allowance.around(exact(operator, a, b), error))
                }
                _ if allowance.fold(node).is_some() => {
                    allowance.around(exact(operator, a, b), error)
                }
                // It is monotone in the second operand.
                _ => [b.least, b.greatest]
                    .map(|b| roundings.elementwise(operator, a, b))
                    .into_iter()
                    .collect(),
            };
            if is_square { with_sign_of(Bound::of(1.0), range) } else { range }
        };
        pairs(x).enumerate().map(range).collect()
    }

    fn tangents(&self, allowance: &Allowance, node: &Node, x: &[Bound], tangents: &mut Tangents) {
        for (first, (a, b)) in pairs(x).enumerate() {
            let (second, error) = (first + node.width, error(self.0, allowance, node, first, a, b));
            let [at_a, at_b] = [a, b].map(|it| Quick::of(middle(it)));
            match self.0 {
                Operator::Multiply => {
                    // With the slopes in the middle, only the product of the two distances is left.
                    let (slopes, rest) = ([(first, at_b), (second, at_a)], radius(a) * radius(b));
                    tangents.push_smooth(x, at_a.times(&at_b), slopes.into_iter(), error + rest);
                }
                Operator::Divide => {
                    let in_b = real(a).over(&real(b)).over(&real(b)).negated();
                    let slopes = [(first, Quick::of(1.0).over(&real(b))), (second, in_b)];
                    tangents.push_smooth(x, at_a.over(&at_b), slopes.into_iter(), error);
                }
                Operator::Subtract => tangents.push_linear([(first, 1.0), (second, -1.0)], error),
                _ => tangents.push_linear([(first, 1.0), (second, 1.0)], error),
            }
        }
    }

    fn is_curved(&self) -> bool {
        matches!(self.0, Operator::Multiply | Operator::Divide)
    }
}

fn pairs<T: Copy>(x: &[T]) -> impl Iterator<Item = (T, T)> {
    let (first, second) = x.split_at(x.len() / 2);
    first.iter().copied().zip(second.iter().copied())
}

/// The sum of an infinity and a number, as where a mask is added. Nothing else is followed.
fn masked(operator: Operator, a: Bound, b: Bound) -> Bound {
    let b = if operator == Operator::Subtract { -b } else { b };
    let (number, other) = if a.is_finite() { (a, b) } else { (b, a) };
    let is_sum = matches!(operator, Operator::Add | Operator::Subtract);
    if is_sum && number.is_finite() && other.point().is_some() { other } else { Bound::ANYTHING }
}

fn exact(operator: Operator, a: Bound, b: Bound) -> Bound {
    match operator {
        Operator::Multiply => closed(real(a).times(&real(b))),
        Operator::Divide => closed(real(a).over(&real(b))),
        Operator::Subtract => a.plus(-b),
        _ => a.plus(b),
    }
}

/// How far a result can be from the exact one. Infinite if it may overflow, or divide by zero.
fn error(
    operator: Operator,
    allowance: &Allowance,
    node: &Node,
    column: usize,
    a: Bound,
    b: Bound,
) -> f64 {
    let (roundings, size) = (&allowance.roundings, exact(operator, a, b).magnitude());
    let (format, [of_a, of_b]) =
        (roundings.format(), [a, b].map(|it| roundings.flushing_distance(it)));
    let least_divisor = b.least.max(-b.greatest);
    let before_rounding = match (operator, allowance.fold(node)) {
        (_, Some(fold)) => return fold.of_addition(column, a.magnitude() + b.magnitude()),
        (Operator::Divide, _) if least_divisor < format.least_normal() => return f64::INFINITY,
        // A runtime may multiply by the reciprocal, which may be subnormal.
        (Operator::Divide, _) if allowance.is_deployed => {
            let of_reciprocal = compounded(roundings.unit(format), 2.0) * size;
            of_a / least_divisor + of_reciprocal + roundings.underflow() * a.magnitude()
        }
        (Operator::Divide, _) => of_a / least_divisor,
        (Operator::Multiply, _) => of_a * b.magnitude() + of_b * a.magnitude(),
        _ => of_a + of_b,
    } * MARGIN;
    before_rounding + roundings.narrowing_distance((size + before_rounding).next_up())
}
