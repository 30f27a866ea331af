//! The rules of each operation. A new operation is a variant of [`Operation`], and a module here.

pub mod activation;
pub mod affine;
pub mod elementwise;
pub mod joint;

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Node, Operands, Operation};

use self::joint::JointRules;
use crate::domains::intervals::Intervals;
use crate::domains::lines::{Enclosed, Lines, Relaxer, Unsettled};
use crate::domains::sets::{Sets, ValueSets};
use crate::domains::values::{Evaluator, Values};

/// What an operation makes of its operands, in each domain.
pub trait Rules {
    /// The results under one plan, at some points.
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values>;

    /// Intervals that contain the results of every execution, on one box.
    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>>;

    /// Sets that contain the results of every execution, at one point. `None` if they are too large,
    /// or are not known to be numbers.
    fn sets(&self, _: &mut Sets, _: &Node, _: Operands<ValueSets>) -> Option<ValueSets> {
        None
    }

    /// Lines that enclose the results of every execution, on one box. `None` if a value there may
    /// not be finite.
    fn lines<'a>(
        &'a self,
        domain: &mut Lines,
        node: &'a Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>>;
}

pub fn rules(node: &Node) -> &dyn Rules {
    match &node.operation {
        Operation::Affine(layer) => layer,
        Operation::Convolution(convolution) => convolution,
        Operation::Activate(activate) => activate,
        Operation::Elementwise(elementwise) => elementwise,
        Operation::Select(_)
        | Operation::Combine(_)
        | Operation::Maximum(_)
        | Operation::Product(_)
        | Operation::Softmax(_)
        | Operation::Normalise(_) => &JointRules,
    }
}

/// An operation on each value by itself. Its [`Rules`] follow from these simpler ones.
pub trait Pointwise {
    /// `x` contains whole rows, and none of its zeros is negative. It rounds as that `layer` does.
    fn results(&self, run: &Evaluator, layer: usize, x: Vec<f64>) -> Result<Vec<f64>>;

    fn interval(&self, domain: &Intervals, node: &Node, column: usize, x: Bound) -> Bound;

    /// Adds all that `x` can become to the `results`. False if that is not known.
    fn set(&self, domain: &Sets, column: usize, x: f64, results: &mut Vec<f64>) -> bool;

    /// Lines in `x`, which is finite. `None` if a result may not be.
    fn enclose(&self, relaxer: &Relaxer, node: &Node, column: usize, x: Bound) -> Option<Enclosed>;
}

impl<P: Pointwise> Rules for P {
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values> {
        self.results(run, node.layer, x.only().with_positive_zeros()).map(Values::Doubles)
    }

    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>> {
        let each = x.only().into_iter().enumerate();
        Ok(each.map(|(column, x)| self.interval(domain, node, column, x)).collect())
    }

    fn sets(&self, domain: &mut Sets, node: &Node, x: Operands<ValueSets>) -> Option<ValueSets> {
        let (x, mut results) = (x.only(), Vec::new());
        let (mut sets, mut is_known) = (ValueSets::with_room(node.width), true);
        // A missing result does not end the node, so that a driver learns of them all at once.
        for column in 0..node.width {
            x.of(column)
                .iter()
                .for_each(|&x| is_known &= self.set(domain, column, x, &mut results));
            sets.push(&mut results);
        }
        is_known.then_some(sets)
    }

    fn lines<'a>(
        &'a self,
        _: &mut Lines,
        node: &'a Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>> {
        let mut unsettled = x.only();
        unsettled.steps.push((self, node));
        Some(unsettled)
    }
}
