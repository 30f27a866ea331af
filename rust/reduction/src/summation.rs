//! The trees that an execution gives to neurons of one width.

use std::sync::Arc;

use exactnet_job::{Result, reject};

use crate::{BiasPosition, Execution, Instruction, Order, Program, Tree};

pub struct Summation {
    width: u32,
    fma: bool,
    bias_position: BiasPosition,
    /// The tree of the whole sum, or else of each full block.
    tree: Arc<Tree>,
    /// Where blocks are narrowed: their size, and the tree of the last, which may be shorter.
    blocks: Option<(u32, Arc<Tree>)>,
}

impl Summation {
    /// For `width` products.
    pub fn new(execution: &Execution, width: usize) -> Result<Self> {
        let Execution { ref order, fma, bias_position, narrow_every, .. } = *execution;
        let is_leaf = bias_position == BiasPosition::Leaf;
        let (tree, blocks) = match narrow_every.filter(|_| width > 0) {
            None => (order.tree(width + usize::from(is_leaf))?, None),
            Some(_) if is_leaf => {
                reject!("with narrow_every, the bias joins the sum of the blocks and is not a leaf")
            }
            Some(size) => {
                let size = size.get().min(width);
                let tree = |n| if n == 1 { &Order::LeftToRight } else { order }.tree(n);
                (tree(size)?, Some((size as u32, tree((width - 1) % size + 1)?)))
            }
        };
        Ok(Self { width: width as u32, fma, bias_position, tree, blocks })
    }

    /// The program for a neuron whose term `i` stands in the `i`-th of `columns`. All other terms
    /// are zero and are left out, which changes nothing but the sign of a zero.
    pub fn program(&self, columns: impl Iterator<Item = u32>) -> Program {
        let mut terms: Vec<(u32, u32)> = columns.zip(0..).collect();
        let bias_is_first = self.bias_position == BiasPosition::First;
        let mut program = Program::empty(self.bias_position, terms.len());
        let Some((size, last_tree)) = &self.blocks else {
            let is_leaf = self.bias_position == BiasPosition::Leaf;
            terms.extend(is_leaf.then_some((self.width, Instruction::BIAS)));
            program.push_tree(&self.tree, &mut terms, self.fma, bias_is_first);
            return program;
        };
        terms.sort_unstable();
        for (index, block) in terms.chunk_by_mut(|a, b| a.0 / size == b.0 / size).enumerate() {
            let start = block[0].0 / size * size;
            block.iter_mut().for_each(|(column, _)| *column -= start);
            let tree = if start + size < self.width { &self.tree } else { last_tree };
            program.push_tree(tree, block, self.fma, false);
            program.push(Instruction::Narrow);
            if index > 0 || bias_is_first {
                program.push(Instruction::Resume);
            }
        }
        program
    }

    /// The program for a neuron that has every term.
    pub fn full_program(&self) -> Program {
        self.program(0..self.width)
    }
}
