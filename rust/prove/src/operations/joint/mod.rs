//! Operations whose results each depend on several values, and that have no constant weights.

mod combine;
mod maximum;
mod normalise;
mod product;
mod select;
pub mod softmax;
mod tangents;

use exactnet_base::{Progress, Result};
use exactnet_float::{Arithmetic, Bound, Precision};
use exactnet_graph::{LayerPlan, Node, Operands, Operation};
use exactnet_sum::{Neuron, Program};

use self::tangents::Tangents;
use super::Rules;
use super::affine::weights::Sum;
use crate::allowance::Allowance;
use crate::domains::intervals::Intervals;
use crate::domains::lines::line::{Enclosure, FEW_ROUNDINGS};
use crate::domains::lines::{Enclosed, Lines, Relaxation, Source, Unsettled};
use crate::domains::values::{Evaluator, Values};

/// Its [`Rules`] follow from these simpler ones. In each, `x` is the operands of one point, one
/// after the other.
pub trait Joint {
    /// Adds the point's results to `y`.
    fn results(&self, run: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()>;

    fn ranges(&self, allowance: &Allowance, node: &Node, x: &[Bound]) -> Vec<Bound>;

    /// Adds lines around each result, in a sum of values of `x`, all of which are finite.
    fn tangents(&self, allowance: &Allowance, node: &Node, x: &[Bound], tangents: &mut Tangents);

    /// Whether narrower ranges of the operands give better lines at every point.
    fn is_curved(&self) -> bool;
}

pub fn joint(node: &Node) -> Option<&dyn Joint> {
    match &node.operation {
        Operation::Select(it) => Some(it),
        Operation::Combine(it) => Some(it),
        Operation::Maximum(it) => Some(it),
        Operation::Product(it) => Some(it),
        Operation::Softmax(it) => Some(it),
        Operation::Normalise(it) => Some(it),
        _ => None,
    }
}

fn own(node: &Node) -> &dyn Joint {
    joint(node).expect("these rules are for such a node")
}

/// One execution of one node.
pub struct Run<'a> {
    precision: &'a Precision,
    /// The same, where the format is the accumulator. A softmax or a norm works in it throughout.
    inner: Precision,
    program: Option<Program>,
    progress: &'a Progress,
}

impl<'a> Run<'a> {
    fn new(node: &Node, plan: &'a LayerPlan, progress: &'a Progress) -> Self {
        let precision = &plan.precision;
        let program = node.operation.terms().map(|_| plan.summation.full_program());
        Self {
            precision,
            inner: Precision { format: precision.accumulator, ..*precision },
            program,
            progress,
        }
    }

    /// The sum of the products that `factors` has for each term.
    fn dot(&self, arithmetic: &Precision, factors: impl Fn(usize) -> (f64, f64)) -> f64 {
        let term = |index| {
            let (a, b) = factors(index);
            (a, arithmetic.operand(b))
        };
        let program = self.program.as_ref().expect("the node has sums");
        program.run(Neuron { arithmetic, bias: 0.0, term }, &mut Vec::new()) + 0.0
    }
}

pub struct JointRules;

impl Rules for JointRules {
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values> {
        let operands: Vec<_> = x.all().into_iter().map(Values::with_positive_zeros).collect();
        let points = operands[0].len() / run.graph.width(node.operands[0]);
        let own_run = Run::new(node, run.plan(node.layer), run.progress);
        let (mut x, mut y) = (Vec::new(), Vec::with_capacity(points * node.width));
        for point in 0..points {
            run.progress.check()?;
            x.clear();
            for rows in &operands {
                x.extend_from_slice(&rows[point * (rows.len() / points)..][..rows.len() / points]);
            }
            own(node).results(&own_run, &x, &mut y)?;
        }
        Ok(Values::Doubles(y))
    }

    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>> {
        domain.progress.check()?;
        let x = x.all().concat();
        let point = |_| x.iter().map(|it| Some(it.point()? + 0.0)).collect::<Option<Vec<f64>>>();
        if let Some((plan, point)) = domain.plan(node.layer).and_then(|it| Some(it).zip(point(it)))
        {
            let mut y = Vec::new();
            own(node).results(&Run::new(node, plan, domain.progress), &point, &mut y)?;
            // The sign of a zero that is divided by is not tracked.
            if !(divides(node)
                && point[node.width..].iter().any(|&it| plan.precision.bias(it) == 0.0))
            {
                return Ok(y.into_iter().map(Bound::of).collect());
            }
        }
        Ok(own(node).ranges(domain.allowance, node, &x))
    }

    fn lines<'a>(
        &'a self,
        domain: &mut Lines,
        node: &'a Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>> {
        let operands = x.all().iter().map(|it| domain.settle(it)).collect::<Option<_>>()?;
        Some(Source::Joint(node, operands).into())
    }
}

/// Whether its result can depend on the sign of a zero, which runs and bounds do not track.
pub fn divides(node: &Node) -> bool {
    matches!(node.operation, Operation::Combine(it) if it.0 == exactnet_float::Operator::Divide)
}

impl Lines<'_> {
    /// Encloses the node's results from the values of some stages, after the steps that follow it.
    pub fn add_joint(
        &mut self,
        node: &Node,
        operands: &[usize],
        unsettled: &Unsettled,
    ) -> Option<usize> {
        let (allowance, share) = (self.relaxer.allowance, self.relaxer.share);
        let parts = Vec::from_iter(operands.iter().map(|&stage| self.relaxation.values(stage)));
        let (x, widths) = (parts.concat(), Vec::from_iter(parts.iter().map(|it| it.len())));
        let (ranges, mut tangents) = (own(node).ranges(allowance, node, &x), Tangents::default());
        ranges.iter().all(|range| range.is_finite()).then_some(())?;
        own(node).tangents(allowance, node, &x, &mut tangents);

        let sum = |column| {
            let products =
                tangents.terms(column).iter().map(|&(at, slope)| (Bound::of(slope), x[at]));
            Sum::of_products(products, &allowance.roundings, share)
        };
        let enclose = |column: usize, sum: &Sum| {
            let Enclosed { enclosure, is_straight } = tangents.lines(column);
            let ends = Bound::between(
                enclosure.below.at(sum.range.least),
                enclosure.above.at(sum.range.greatest),
            );
            let room = FEW_ROUNDINGS * (sum.range.magnitude() + ends.magnitude());
            let range = ranges[column].refined(allowance.around(ends, room));
            Some(Enclosed { enclosure: Enclosure { range, ..enclosure }, is_straight })
        };
        let links = |relaxation: &Relaxation, columns: &[usize]| {
            let mut end = 0;
            let link = |(&stage, &width): (&usize, &usize)| {
                let (start, tangents) = (end, &tangents);
                end += width;
                let own = move |&(at, slope): &(usize, f64)| {
                    Some((at.checked_sub(start).filter(|&it| it < width)?, slope))
                };
                relaxation.sparse_link(
                    stage,
                    columns.iter().map(|&it| tangents.terms(it).iter().filter_map(own)),
                )
            };
            operands.iter().zip(&widths).map(link).collect()
        };
        self.add_stage((0..node.width).map(sum).collect(), unsettled, enclose, links)
    }
}

impl Allowance<'_> {
    /// From slopes in such a node's results at one point, those in its operands, one after the other.
    /// They guide a search, and no verdict rests on them.
    pub fn slopes_in_operands(&self, node: &Node, x: &[f64], in_results: &[f64]) -> Vec<f64> {
        let (mut tangents, mut slopes) = (Tangents::default(), vec![0.0; x.len()]);
        let finite = |&x: &f64| Bound::of(if x.is_nan() { 0.0 } else { x.clamp(-1e30, 1e30) });
        own(node).tangents(self, node, &Vec::from_iter(x.iter().map(finite)), &mut tangents);
        for (column, factor) in in_results.iter().enumerate() {
            tangents.terms(column).iter().for_each(|&(at, slope)| slopes[at] += factor * slope);
        }
        slopes
    }
}
