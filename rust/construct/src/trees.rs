//! The summation trees of one given execution, for the stages that depend on them.
//!
//! Such a stage gives each of its sums a block of consecutive neurons. The terms outside the block
//! are zero, so the sum follows the subtree that the layer's tree has on that block.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_sum::{BiasPosition, Execution, Program, Scope, Summands, Summation};

use crate::context::Context;

/// The scope's one execution, if it rounds each product and each sum to the format. The sums of
/// these stages have no bias, so it may join anywhere that leaves the tree as it is.
pub fn plain_execution(context: &Context, scope: &Scope) -> Option<Execution> {
    let execution = scope.only_execution()?;
    let is_plain = !execution.fma
        && execution.accumulator.is_none_or(|own| own == *context.format)
        && execution.operands.is_none()
        && execution.engine.is_none()
        && execution.bias_position != BiasPosition::Leaf;
    is_plain.then_some(Execution { bias_position: BiasPosition::Last, ..execution })
}

/// The subtree on each of `count` blocks of `size` terms. Its terms are numbered within the block.
pub fn blocks(
    context: &Context,
    execution: &Execution,
    count: usize,
    size: usize,
) -> Result<impl Iterator<Item = Program> + use<>> {
    let summation = Summation::new(execution, &execution.precision(context.format)?, count * size)?;
    let starts = (0..count * size).step_by(size);
    Ok(starts.map(move |start| summation.program(start as u32..(start + size) as u32)))
}

/// Something that is computed for a subtree, from its terms up.
pub trait Fold {
    type Sum;

    fn term(&mut self, index: u32) -> Self::Sum;
    fn add(&mut self, a: Self::Sum, b: Self::Sum) -> Self::Sum;
}

pub fn fold<F: Fold>(program: &Program, with: &mut F) -> F::Sum {
    program.sum(&mut Plain(with), false, &mut Vec::new())
}

struct Plain<'a, F>(&'a mut F);

impl<F: Fold> Summands for Plain<'_, F> {
    type Sum = F::Sum;

    fn term(&mut self, index: u32) -> F::Sum {
        self.0.term(index)
    }

    fn add(&mut self, a: F::Sum, b: F::Sum) -> F::Sum {
        self.0.add(a, b)
    }

    fn fuse(&mut self, _: F::Sum, _: u32) -> F::Sum {
        unreachable!("a plain execution has no FMA")
    }

    fn step(&mut self, _: F::Sum, _: Range<u32>) -> F::Sum {
        unreachable!("a plain execution has no engine")
    }

    /// Every sum is a value of the format already.
    fn narrow(&mut self, sum: F::Sum) -> F::Sum {
        sum
    }
}
