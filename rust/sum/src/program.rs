//! One neuron under one execution, as instructions for a stack machine.

use std::ops::Range;

use exactnet_float::{Arithmetic, Bound, Endpoints, Precision};
use smallvec::SmallVec;

use crate::tree::Join;
use crate::{BiasPosition, Neuron, Tree};

/// What a program computes with: numbers, blocks of them, intervals or sets.
pub trait Summands {
    type Sum;

    fn term(&mut self, index: u32) -> Self::Sum;
    fn add(&mut self, a: Self::Sum, b: Self::Sum) -> Self::Sum;
    /// Adds a term without rounding it first.
    fn fuse(&mut self, sum: Self::Sum, index: u32) -> Self::Sum;
    /// Adds these terms in one step of an engine.
    fn step(&mut self, sum: Self::Sum, terms: Range<u32>) -> Self::Sum;
    fn narrow(&mut self, sum: Self::Sum) -> Self::Sum;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    /// Sets the running sum aside and starts another from this product.
    Start(u32),
    /// Adds this product to the running sum.
    Add(u32),
    /// The same in one FMA.
    Fuse(u32),
    /// Adds some consecutive terms, perhaps none, in one step of an engine.
    EngineStep { first: u32, count: u16 },
    /// Adds the sum set aside last.
    Resume,
    /// Rounds the running sum to the format.
    Narrow,
}

impl Instruction {
    /// The index of a term that is the bias, and not a product.
    pub const BIAS: u32 = u32::MAX;
    /// The index of a term that is the zero from which an engine starts.
    pub(crate) const ZERO: u32 = u32::MAX - 1;

    pub fn term(self) -> Option<u32> {
        match self {
            Self::Start(term) | Self::Add(term) | Self::Fuse(term) => Some(term),
            Self::EngineStep { .. } | Self::Resume | Self::Narrow => None,
        }
    }
}

/// A list for one neuron. Most neurons of a constructed network have so few terms that it then
/// needs no allocation.
pub(crate) type Few<T> = SmallVec<[T; 4]>;

#[derive(Clone, Debug)]
pub struct Program {
    instructions: Few<Instruction>,
    bias_position: BiasPosition,
}

impl Program {
    pub(crate) fn empty(bias_position: BiasPosition, capacity: usize) -> Self {
        Self { instructions: Few::with_capacity(capacity), bias_position }
    }

    pub(crate) fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Sums some leaves of a tree, each given with its term. With `bias_first`, the running sum
    /// is the bias and meets the tree's first leaf.
    pub(crate) fn push_tree(
        &mut self,
        tree: &Tree,
        terms: &mut [(u32, u32)],
        fma: bool,
        bias_first: bool,
    ) {
        if let ([(_, only)], false) = (&*terms, bias_first) {
            return self.push(Instruction::Start(*only));
        }
        terms.iter_mut().for_each(|(leaf, _)| *leaf = tree.position_of(*leaf));
        terms.sort_unstable();
        // The join at which each term meets all that stands before it.
        let meeting = |i: usize| match i.checked_sub(1) {
            Some(before) => Some(tree.last_join(terms[before].0 + 1, terms[i].0)),
            None => bias_first.then(|| tree.last_join(0, terms[0].0)),
        };
        let instructions = &mut self.instructions;
        let mut waiting: Vec<Join> = Vec::new();
        let mut next = (!terms.is_empty()).then(|| meeting(0)).flatten();
        for (i, &(position, term)) in terms.iter().enumerate() {
            let join = next;
            next = (i + 1 < terms.len()).then(|| meeting(i + 1)).flatten();
            let is_due = |join: &Join| next.is_none_or(|next| *join < next);
            match join {
                Some(join) if is_due(&join) => {
                    // A product that the tree first adds to a zero term is rounded there, not fused.
                    let direct = join == tree.join_before(position) && tree.joins_alone(position);
                    instructions.push(if fma && direct && term != Instruction::BIAS {
                        Instruction::Fuse(term)
                    } else {
                        Instruction::Add(term)
                    });
                    while waiting.pop_if(|join| is_due(join)).is_some() {
                        instructions.push(Instruction::Resume);
                    }
                }
                _ => {
                    waiting.extend(join);
                    instructions.push(Instruction::Start(term));
                }
            }
        }
    }

    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    pub fn bias_position(&self) -> BiasPosition {
        self.bias_position
    }

    pub fn narrows_blocks(&self) -> bool {
        self.instructions.contains(&Instruction::Narrow)
    }

    /// Adds up the terms, starting from the bias if `from_bias`. `stack` is scratch space.
    ///
    /// # Panics
    /// If there is nothing to add.
    #[inline(always)]
    pub fn sum<S: Summands>(
        &self,
        summands: &mut S,
        from_bias: bool,
        stack: &mut Vec<S::Sum>,
    ) -> S::Sum {
        let mut instructions = self.instructions.iter();
        let first = match from_bias {
            true => Some(Instruction::BIAS),
            false => instructions.next().and_then(|it| it.term()),
        };
        let mut sum = summands.term(first.expect("a sum starts from a term"));
        for &instruction in instructions {
            sum = match instruction {
                Instruction::Start(index) => {
                    stack.push(sum);
                    summands.term(index)
                }
                Instruction::Add(index) => {
                    let term = summands.term(index);
                    summands.add(sum, term)
                }
                Instruction::Fuse(index) => summands.fuse(sum, index),
                Instruction::EngineStep { first, count } => {
                    summands.step(sum, first..first + u32::from(count))
                }
                Instruction::Resume => summands.add(stack.pop().expect("a sum was set aside"), sum),
                Instruction::Narrow => summands.narrow(sum),
            };
        }
        sum
    }

    /// The neuron's pre-activation. `stack` is scratch space.
    #[inline(always)]
    pub fn run<A: Arithmetic>(
        &self,
        mut neuron: Neuron<A, impl Fn(usize) -> (f64, A::Value)>,
        stack: &mut Vec<A::Value>,
    ) -> A::Value {
        let from_bias = self.bias_position == BiasPosition::First;
        if self.instructions.is_empty() && !from_bias {
            return neuron.bias;
        }
        let sum = self.sum(&mut neuron, from_bias, stack);
        self.bias_position.finish(neuron.arithmetic, sum, neuron.bias)
    }

    /// The pre-activation where each input, and the bias, lowers it most and raises it most. Under
    /// an engine these are only bounds, unless all are single values.
    /// Every other result that is not NaN lies between them, unless one of them is NaN.
    pub fn extremes(
        &self,
        precision: &Precision,
        term: impl Fn(usize) -> (f64, Bound),
        bias: Bound,
    ) -> [f64; 2] {
        let ends = |x: Bound| [x.least, x.greatest].map(|end| precision.operand(end));
        let term = |index| {
            let (weight, input) = term(index);
            (weight, ends(input))
        };
        let bias = [bias.least, bias.greatest].map(|end| precision.bias(end));
        let neuron = Neuron { arithmetic: Endpoints(precision), bias, term };
        self.run(neuron, &mut Vec::new())
    }
}
