//! Gates: neurons that pass a value on, or return exactly zero while a truth value closes them.
//!
//! The closing input has the greatest weight there is, of either sign. That drives the neuron onto a
//! plateau of the activation or, if there is none, makes the sum round to that weight alone.
//! Either way the result is a constant. If that is not zero, a second neuron subtracts it again.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_sum::NeuronBounder;

use super::logic::Logic;
use crate::circuit::{Node, Term};
use crate::context::{Affine, BUDGET, Context};
use crate::failure;

pub struct Gate<'a> {
    context: &'a Context<'a>,
    /// The signal's level.
    level: f64,
    /// The weight of the closing input.
    weight: f64,
    /// What the first neuron returns while it is closed.
    constant: f64,
}

impl<'a> Gate<'a> {
    pub fn find(context: &'a Context<'a>, level: f64) -> Result<Self> {
        let with_weight = |weight| {
            let constant =
                context.apply(Affine { weight, bias: 0.0 }, Bound::of(level))?.point()?;
            let gate = Self { context, level, weight, constant };
            let terms = [(1.0, constant), (gate.weight_for(-constant), level)];
            let cancels = gate.result(terms.map(|(w, x)| (w, Bound::of(x))), 0.0) == Some(0.0);
            (constant == 0.0 || cancels).then_some(gate)
        };
        let weights = [-1.0, 1.0].map(|it| context.around(it * context.format.greatest() / level));
        let gates = weights.into_iter().filter_map(|it| it.into_iter().find_map(with_weight));
        gates.min_by_key(Self::layers).ok_or_else(|| {
            failure!(Gate, "found no neuron that a truth value switches to exactly zero")
        })
    }

    pub fn layers(&self) -> usize {
        if self.constant == 0.0 { 1 } else { 2 }
    }

    fn result(&self, terms: [(f64, Bound); 2], bias: f64) -> Option<f64> {
        let sums = NeuronBounder::new(self.context.roundings, BUDGET).bound(terms, bias);
        self.context.activate(sums)?.point()
    }

    /// Whether the gate closes when it reads any of `values` through `step`.
    pub fn closes(&self, step: Affine, values: Bound) -> bool {
        let terms = [(step.weight, values), (self.weight, Bound::of(self.level))];
        self.result(terms, step.bias) == Some(self.constant)
    }

    /// What the open gate returns for these pre-activations.
    #[inline]
    pub fn pass(&self, sums: Bound) -> Option<Bound> {
        let first = self.context.activate(sums)?;
        if self.layers() == 1 { Some(first) } else { self.context.activate(first) }
    }

    /// The weight that scales a truth value to about `value`.
    pub fn weight_for(&self, value: f64) -> f64 {
        self.context.around(value / self.level)[0]
    }

    /// What the open gate returns for a truth value with this weight, if it also closes on it.
    pub fn lookup(&self, weight: f64) -> Option<Bound> {
        let on = Bound::of(self.level);
        let closes = self.closes(Affine { weight, bias: 0.0 }, on);
        self.pass(self.context.roundings.affine(weight, on, 0.0)).filter(|_| closes)
    }

    /// Adds a gate on `terms`, which lie in the same layer as `closed`.
    pub fn add(&self, logic: &mut Logic, terms: Vec<Term>, bias: f64, closed: Node) -> Node {
        let terms = terms.into_iter().chain([(closed, self.weight)]);
        let first = logic.circuit.neuron(closed.layer + 1, terms, bias);
        if self.layers() == 1 {
            return first;
        }
        let terms =
            [(first, 1.0), (logic.delay(closed, first.layer), self.weight_for(-self.constant))];
        logic.circuit.neuron(first.layer + 1, terms, 0.0)
    }
}
