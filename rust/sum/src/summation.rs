//! The trees that an execution uses for neurons of one width.

use std::sync::Arc;

use exactnet_base::{Result, reject};
use exactnet_float::Precision;

use crate::program::Few;
use crate::{BiasPosition, Execution, Instruction, Narrowed, Order, Program, Tree};

pub struct Summation {
    fma: bool,
    bias_position: BiasPosition,
    /// The whole sum, or else each full block.
    span: Span,
    /// Under split-K: the last block, which may be shorter, and what is narrowed.
    split: Option<(Span, Narrowed)>,
    width: u32,
}

/// How some consecutive terms are added.
struct Span {
    length: u32,
    /// Over the terms or, under an engine, over its chains.
    tree: Arc<Tree>,
    chains: Option<Chains>,
}

/// An engine runs through `length` terms in steps of `step`, and then starts again from zero.
#[derive(Clone, Copy)]
struct Chains {
    length: u32,
    step: u32,
}

impl Span {
    fn new(order: &Order, length: usize, precision: &Precision) -> Result<Self> {
        let Some(engine) = precision.engine else {
            return Ok(Self { length: length as u32, tree: order.tree(length)?, chains: None });
        };
        let (chain, combine) = match order {
            Order::LeftToRight => (length, order),
            Order::Blocks { size, combine } => (size.get().min(length), &**combine),
            _ => reject!(
                "an engine adds from left to right or in blocks(K), not in the order {order}"
            ),
        };
        let chains = Some(Chains { length: chain as u32, step: engine.datapath.block_size });
        Ok(Self {
            length: length as u32,
            tree: combine.tree(length.div_ceil(chain.max(1)))?,
            chains,
        })
    }

    /// Each term comes with its column. With `from_bias`, the first chain starts from the bias.
    fn push_chains(
        &self,
        chains: Chains,
        program: &mut Program,
        terms: &[(u32, u32)],
        from_bias: bool,
    ) {
        let mut present: Vec<u32> = from_bias.then_some(0).into_iter().collect();
        present.extend(terms.iter().map(|(column, _)| column / chains.length));
        present.dedup();
        let mut outline = Program::empty(BiasPosition::Last, present.len());
        let leaves = &mut present.iter().map(|&chain| (chain, chain)).collect::<Vec<_>>();
        outline.push_tree(&self.tree, leaves, false, false);
        for &instruction in outline.instructions() {
            if let Some(chain) = instruction.term() {
                let first =
                    if from_bias && chain == 0 { Instruction::BIAS } else { Instruction::ZERO };
                program.push(Instruction::Start(first));
                let start = chain * chains.length;
                let end = self.length.min(start + chains.length);
                let [low, high] =
                    [start, end].map(|limit| terms.partition_point(|it| it.0 < limit));
                chains.push_steps(program, &terms[low..high], start, end);
            }
            if !matches!(instruction, Instruction::Start(_)) {
                program.push(Instruction::Resume);
            }
        }
    }
}

impl Chains {
    /// A step without terms can still cut the running sum. A second one in a row cannot.
    fn push_steps(self, program: &mut Program, terms: &[(u32, u32)], start: u32, end: u32) {
        const EMPTY: Instruction = Instruction::EngineStep { first: 0, count: 0 };
        let (step_of, mut next) = (|column: u32| (column - start) / self.step, 0);
        for terms in terms.chunk_by(|a, b| step_of(a.0) == step_of(b.0)) {
            let (column, first) = terms[0];
            if step_of(column) > next {
                program.push(EMPTY);
            }
            program.push(Instruction::EngineStep { first, count: terms.len() as u16 });
            next = step_of(column) + 1;
        }
        if next <= step_of(end - 1) {
            program.push(EMPTY);
        }
    }
}

impl Summation {
    /// The trees for neurons of `width` products. `precision` is the execution's.
    pub fn new(execution: &Execution, precision: &Precision, width: usize) -> Result<Self> {
        let Execution { ref order, fma, bias_position, narrow_every, narrowed, .. } = *execution;
        let is_leaf = bias_position == BiasPosition::Leaf;
        if is_leaf && precision.engine.is_some() {
            reject!("under an engine, the bias comes first or last and is not a leaf");
        }
        let (span, split) = match narrow_every.filter(|_| width > 0) {
            None => (Span::new(order, width + usize::from(is_leaf), precision)?, None),
            Some(_) if is_leaf => {
                reject!("with narrow_every, the bias joins the sum of the blocks and is not a leaf")
            }
            Some(size) => {
                let size = size.get().min(width);
                let span =
                    |n| Span::new(if n == 1 { &Order::LeftToRight } else { order }, n, precision);
                (span(size)?, Some((span((width - 1) % size + 1)?, narrowed)))
            }
        };
        Ok(Self { fma, bias_position, span, split, width: width as u32 })
    }

    /// The program for a neuron whose term `i` stands in the `i`-th of `columns`, which ascend. All
    /// other terms are zero and are left out, which changes nothing but the sign of a zero.
    pub fn program(&self, columns: impl Iterator<Item = u32>) -> Program {
        let mut terms: Few<(u32, u32)> = columns.zip(0..).collect();
        debug_assert!(terms.is_sorted());
        let bias_is_first = self.bias_position == BiasPosition::First;
        // Under an engine, a bias that comes first is where the first chain starts.
        let starts_a_chain = bias_is_first && self.span.chains.is_some();
        let position = if starts_a_chain { BiasPosition::Leaf } else { self.bias_position };
        let mut program = Program::empty(position, terms.len());
        let Some((last, narrowed)) = &self.split else {
            let is_leaf = self.bias_position == BiasPosition::Leaf;
            terms.extend(is_leaf.then_some((self.width, Instruction::BIAS)));
            self.push(&self.span, &mut program, &mut terms, bias_is_first);
            return program;
        };
        let size = self.span.length;
        let lacks_first = terms.first().is_none_or(|&(column, _)| column >= size);
        // The first block contains the bias then, even if it has no terms.
        let first = (starts_a_chain && lacks_first).then_some((0, &mut [][..]));
        let blocks = terms.chunk_by_mut(|a, b| a.0 / size == b.0 / size);
        let blocks = first.into_iter().chain(blocks.map(|block| (block[0].0 / size * size, block)));
        for (index, (start, block)) in blocks.enumerate() {
            block.iter_mut().for_each(|(column, _)| *column -= start);
            let span = if start + size < self.width { &self.span } else { last };
            self.push(span, &mut program, block, starts_a_chain && start == 0);
            if *narrowed != Narrowed::Total {
                program.push(Instruction::Narrow);
            }
            if index > 0 || position == BiasPosition::First {
                program.push(Instruction::Resume);
            }
            if *narrowed != Narrowed::Blocks {
                program.push(Instruction::Narrow);
            }
        }
        program
    }

    fn push(&self, span: &Span, program: &mut Program, terms: &mut [(u32, u32)], from_bias: bool) {
        match span.chains {
            Some(chains) => span.push_chains(chains, program, terms, from_bias),
            None => program.push_tree(&span.tree, terms, self.fma, from_bias),
        }
    }

    /// The program for a neuron that has every term.
    pub fn full_program(&self) -> Program {
        self.program(0..self.width)
    }
}
