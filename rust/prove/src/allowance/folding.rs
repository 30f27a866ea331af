//! The error of a run of shifts, scales and additions, with the product beside it, in any form.
//!
//! Multiplied out, a run is a sum of monomials. Whichever way a runtime groups them, each monomial is
//! off by a relative error that counts the roundings on its path. That error is charged at the node
//! where the monomial enters the run, and the later nodes are then exact. What remains is overflow
//! and underflow, which the factors' sizes bound.

use exactnet_float::Operator;
use exactnet_graph::{Combine, Elementwise, Graph, Node, Operation};
use exactnet_sum::Roundings;

use super::constants::{Constants, cancelled};
use super::{MARGIN, compounded};

/// A constant may have been computed, or a runtime may store it in a wider format.
const CONSTANT_ROUNDINGS: f64 = 2.0;
/// A divisor may also be inverted. That of a batch normalisation is the square root of a sum, in which
/// the import and the runtime each err by up to three roundings.
const DIVISOR_ROUNDINGS: f64 = 7.0;

/// Some consecutive nodes of a run, at their worst over all columns and paths.
#[derive(Clone, Copy)]
struct Stretch {
    roundings: f64,
    /// Every product of some of the factors, other than zero, lies between these in size.
    shrinkage: f64,
    growth: f64,
    /// The terms of the product that it starts from, which a shift may join.
    terms: f64,
    /// Whether one of its results has several readers.
    is_shared: bool,
}

impl Stretch {
    const NONE: Self =
        Self { roundings: 0.0, shrinkage: 1.0, growth: 1.0, terms: 0.0, is_shared: false };

    /// `None` unless a run can pass through the node.
    fn of(node: &Node) -> Option<Self> {
        let step = Self { roundings: 1.0, ..Self::NONE };
        let scale = |least: f64, greatest: f64, of_constant: f64| {
            let roundings = 1.0 + of_constant;
            Some(Self { roundings, shrinkage: least.min(1.0), growth: greatest.max(1.0), ..step })
        };
        match &node.operation {
            Operation::Select(_) => Some(Self::NONE),
            Operation::Combine(Combine(Operator::Add | Operator::Subtract)) => Some(step),
            Operation::Elementwise(Elementwise { operator, constants, .. }) => {
                let sizes = constants.iter().map(|it| it.abs()).filter(|&it| it > 0.0);
                let (least, greatest) =
                    (sizes.clone().fold(f64::INFINITY, f64::min), sizes.fold(0.0, f64::max));
                match operator {
                    Operator::Add | Operator::Subtract => Some(step),
                    Operator::Multiply => scale(least, greatest, CONSTANT_ROUNDINGS),
                    Operator::Divide => scale(1.0 / greatest, 1.0 / least, DIVISOR_ROUNDINGS),
                    Operator::Minimum | Operator::Maximum => None,
                }
            }
            _ => None,
        }
    }

    /// What a run has behind it, if it starts from this node's result.
    fn from_start(node: &Node) -> Self {
        let terms = node.operation.terms().unwrap_or(0) as f64;
        match node.operation {
            // Fused attention divides by the softmax's sum only after the next product.
            Operation::Softmax(_) => Self { roundings: 2.0, shrinkage: 0.5 / terms, ..Self::NONE },
            _ if is_product(node) => Self { terms, ..Self::NONE },
            _ => Self::NONE,
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            roundings: self.roundings + next.roundings,
            shrinkage: self.shrinkage * next.shrinkage,
            growth: self.growth * next.growth,
            ..self
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            roundings: self.roundings.max(other.roundings),
            shrinkage: self.shrinkage.min(other.shrinkage),
            growth: self.growth.max(other.growth),
            terms: self.terms.max(other.terms),
            is_shared: self.is_shared || other.is_shared,
        }
    }
}

fn is_product(node: &Node) -> bool {
    node.operation.as_layer().is_some() || matches!(node.operation, Operation::Product(_))
}

/// What one node is charged for its part in a run.
pub struct Fold {
    /// The relative errors of the monomials that enter here: from an operand, and from a constant.
    of_operand: f64,
    of_constant: f64,
    /// By how much the monomials of a column or a neuron, in absolute values, can exceed its operands'
    /// sizes. It is empty if no constants cancel. The second is the most for one value of an operand.
    cancelled: Vec<f64>,
    most_cancelled: f64,
    /// What underflow can cost, where every factor that is not a constant of the run is at most 1.
    underflow: f64,
    /// Nothing overflows while every size is below this.
    limit: f64,
    /// Whether a product of the run's factors may underflow to zero.
    may_vanish: bool,
}

impl Fold {
    /// For `slope · x + offset`, where `x` is at most `size`. Infinite if something may overflow.
    #[inline]
    pub fn of_step(&self, column: usize, size: f64, slope: f64, offset: f64) -> f64 {
        let (size, offset) = (size + self.cancelled(column), offset.abs());
        let error = self.of_operand * size * slope.abs() + self.of_constant * offset;
        self.finished(error, size + offset)
    }

    /// For `x + offset`, unless the offset overflows, as a mask of the least finite value may.
    pub fn of_mask(&self, column: usize, size: f64, offset: f64) -> f64 {
        self.of_step(column, size, 1.0, 0.0)
            + (self.of_constant + self.underflow) * offset.abs() * MARGIN
    }

    /// Whether `slope · x + offset` has the same result in every form, where `x` is this infinity.
    /// It is NaN in one that multiplies it by zero, or adds an opposite infinity.
    pub fn keeps_infinity(&self, x: f64, slope: f64, offset: f64) -> bool {
        !self.may_vanish && (slope * x * offset > 0.0 || offset.abs() < self.limit)
    }

    /// For the sum of two values, either of which may join the other's product.
    pub fn of_addition(&self, column: usize, sizes: f64) -> f64 {
        let sizes = sizes + self.cancelled(column);
        self.finished(self.of_constant * sizes, sizes)
    }

    /// For a sum of products and a bias, whose sizes add up to `magnitude`. No weight or input is
    /// above `largest`.
    #[inline]
    pub fn of_products(&self, neuron: usize, magnitude: f64, largest: f64) -> f64 {
        let (magnitude, largest) =
            (magnitude + self.cancelled(neuron), largest + self.most_cancelled);
        self.finished(self.of_operand * magnitude, magnitude.max(largest))
    }

    #[inline]
    fn cancelled(&self, place: usize) -> f64 {
        self.cancelled.get(place).copied().unwrap_or(0.0)
    }

    #[inline]
    fn finished(&self, error: f64, size: f64) -> f64 {
        match size.max(1.0) < self.limit {
            true => (error + self.underflow * size.max(1.0)) * MARGIN,
            false => f64::INFINITY,
        }
    }
}

/// For each node, its charge if it is part of a run.
pub fn folds(graph: &Graph, roundings: &Roundings) -> Vec<Option<Fold>> {
    let nodes = graph.nodes();
    let own: Vec<_> = nodes.iter().map(Stretch::of).collect();
    // By result: the run that leads up to it, and the run that follows it.
    let (mut before, mut after) = (vec![Stretch::NONE], vec![Stretch::NONE; nodes.len() + 1]);
    let reaching = |node: &Node, before: &[Stretch]| {
        node.operands.iter().map(|&operand| before[operand]).fold(Stretch::NONE, Stretch::or)
    };
    for (node, own) in nodes.iter().zip(&own) {
        let through = own.map(|own| reaching(node, &before).then(own));
        let stretch = through.unwrap_or_else(|| Stretch::from_start(node));
        before.push(Stretch {
            is_shared: stretch.is_shared || graph.readers(node.number) > 1,
            ..stretch
        });
    }
    for (node, own) in nodes.iter().zip(&own).rev() {
        let onward = own.map_or(Stretch::NONE, |own| own.then(after[node.number]));
        node.operands.iter().for_each(|&operand| after[operand] = after[operand].or(onward));
    }

    let constants = Constants::new(graph);
    let relative = |count| compounded(roundings.unit(roundings.format()), count);
    let fold = |(node, own): (&Node, &Option<Stretch>)| {
        let (before, after) = (reaching(node, &before), after[node.number]);
        let (of_operand, of_constant, operations, onward) = match *own {
            None if is_product(node) && before.roundings + after.roundings > 0.0 => {
                let terms = Stretch::from_start(node).terms + 1.0;
                // A step counts twice if another reader may see it unfolded.
                let steps =
                    before.roundings * if before.is_shared { 2.0 } else { 1.0 } + after.roundings;
                (relative(terms + steps + CONSTANT_ROUNDINGS), 0.0, terms * steps, after)
            }
            Some(own) if own.roundings > 0.0 => {
                let onward = own.then(after);
                let steps = before.roundings + onward.roundings;
                let of_operand =
                    if is_charged(graph, node.operands[0]) { 0.0 } else { relative(steps) };
                (
                    of_operand,
                    relative(steps + before.terms + CONSTANT_ROUNDINGS),
                    steps + CONSTANT_ROUNDINGS,
                    onward,
                )
            }
            _ => return None,
        };
        let of_operands = constants.of_operands(graph, node);
        let (growth, slack) =
            (before.growth * onward.growth / before.shrinkage, 1.0 + of_operand + of_constant);
        Some(Fold {
            of_operand,
            of_constant,
            most_cancelled: 2.0 * of_operands.iter().copied().fold(0.0, f64::max),
            cancelled: cancelled(node, &of_operands),
            underflow: operations * roundings.underflow() * growth * slack / after.shrinkage,
            limit: roundings.format().greatest() / (growth * slack * MARGIN),
            may_vanish: before.shrinkage * onward.shrinkage <= 2.0 * roundings.underflow() * slack,
        })
    };
    nodes.iter().zip(&own).map(fold).collect()
}

/// Whether the monomials of a result have been charged for the rest of their run. With several
/// readers it is stored, and starts a run of its own.
fn is_charged(graph: &Graph, result: usize) -> bool {
    let Some(node) = result.checked_sub(1).map(|index| &graph.nodes()[index]) else { return false };
    let is_in_a_run = is_product(node) || Stretch::of(node).is_some_and(|it| it.roundings > 0.0);
    is_in_a_run && graph.readers(result) == 1
}
