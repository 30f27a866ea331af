//! One neuron under one execution, as steps for a stack machine.

use exactnet_float::simd::Arithmetic;

use crate::tree::Join;
use crate::{BiasPosition, Execution, Neuron, Tree};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Sets the running sum aside and starts another from this product.
    Start(u32),
    Add(u32),
    Fuse(u32),
    /// Adds the sum set aside last.
    Resume,
}

impl Step {
    pub fn term(self) -> Option<u32> {
        match self {
            Self::Start(term) | Self::Add(term) | Self::Fuse(term) => Some(term),
            Self::Resume => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    steps: Vec<Step>,
    bias_position: BiasPosition,
}

impl Program {
    /// The program for a neuron whose term `i` stands in the `i`-th of `columns`. All other terms
    /// of the tree are zero and are left out, which changes nothing but the sign of a zero.
    pub fn new(tree: &Tree, columns: impl Iterator<Item = u32>, execution: &Execution) -> Self {
        let mut terms: Vec<(u32, u32)> =
            columns.map(|column| tree.position_of(column)).zip(0..).collect();
        terms.sort_unstable();
        let bias_first = execution.bias_position == BiasPosition::First;
        // The join at which each term meets all that stands before it.
        let meeting = |i: usize| match i.checked_sub(1) {
            Some(before) => Some(tree.last_join(terms[before].0 + 1, terms[i].0)),
            None => bias_first.then(|| tree.last_join(0, terms[0].0)),
        };
        let mut steps = Vec::with_capacity(terms.len());
        let mut waiting: Vec<Join> = Vec::new();
        let mut next = (!terms.is_empty()).then(|| meeting(0)).flatten();
        for (i, &(position, term)) in terms.iter().enumerate() {
            let join = next;
            next = (i + 1 < terms.len()).then(|| meeting(i + 1)).flatten();
            let is_due = |join: &Join| next.is_none_or(|next| *join < next);
            match join {
                Some(join) if is_due(&join) => {
                    // A product that first meets a zero has been rounded there.
                    let direct = join == tree.join_before(position) && tree.joins_alone(position);
                    steps.push(if execution.fma && direct {
                        Step::Fuse(term)
                    } else {
                        Step::Add(term)
                    });
                    while waiting.pop_if(|join| is_due(join)).is_some() {
                        steps.push(Step::Resume);
                    }
                }
                _ => {
                    waiting.extend(join);
                    steps.push(Step::Start(term));
                }
            }
        }
        Self { steps, bias_position: execution.bias_position }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Combines the terms as the tree does, leaving the bias out. `None` if there are none.
    pub fn fold<T>(&self, term: impl Fn(u32) -> T, mut add: impl FnMut(T, T) -> T) -> Option<T> {
        let mut stack = Vec::new();
        for &step in &self.steps {
            let right = step.term().map(&term).or_else(|| stack.pop())?;
            let left = if matches!(step, Step::Start(_)) { None } else { stack.pop() };
            stack.push(if let Some(left) = left { add(left, right) } else { right });
        }
        stack.pop()
    }

    /// The neuron's pre-activation. `stack` is scratch space.
    #[inline(always)]
    pub fn run<A: Arithmetic>(
        &self,
        neuron: &Neuron<A, impl Fn(usize) -> (f64, A::Lanes)>,
        stack: &mut Vec<A::Lanes>,
    ) -> A::Lanes {
        let (arithmetic, bias) = (neuron.arithmetic, neuron.arithmetic.splat(neuron.bias));
        let (mut sum, steps) = match (self.bias_position, self.steps.as_slice()) {
            (BiasPosition::First, steps) => (bias, steps),
            (_, [Step::Start(term), rest @ ..]) => (neuron.product(*term), rest),
            _ => return bias,
        };
        for &step in steps {
            sum = match step {
                Step::Add(term) => arithmetic.add(sum, neuron.product(term)),
                Step::Fuse(term) => neuron.fuse(sum, term),
                Step::Start(term) => {
                    stack.push(sum);
                    neuron.product(term)
                }
                Step::Resume => arithmetic.add(stack.pop().expect("a sum was set aside"), sum),
            };
        }
        match self.bias_position {
            BiasPosition::First => arithmetic.narrow(sum),
            BiasPosition::Last => arithmetic.narrow(arithmetic.add(sum, bias)),
            BiasPosition::AfterNarrowing => arithmetic.add_narrow(arithmetic.narrow(sum), bias),
        }
    }
}
