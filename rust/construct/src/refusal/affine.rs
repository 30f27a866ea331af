//! Fitting a network of one layer. It has no activation, so it may represent a table even where the
//! activation cannot distinguish two inputs.

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format};
use exactnet_sum::Execution;

use crate::exhaustive::{Evaluator, Existence, Judgement, branch_and_bound};

/// A weight and bias that fit each `(input, target)` under the execution.
pub fn affine_fit(
    table: &[(f64, f64)],
    execution: &Execution,
    format: &Format,
    progress: &Progress,
) -> Result<Existence> {
    let evaluator = Evaluator::new(execution, format)?;
    // Each rectangle is tested at these rows first. A row that one neuron misses joins them, since
    // it is likely to rule out whole rectangles too.
    let mut checkpoints = vec![table[0], table[table.len() / 2], table[table.len() - 1]];
    branch_and_bound(format, progress, |rectangle| {
        let misses =
            |&&(x, y): &&(f64, f64)| evaluator.over(rectangle, x).is_disjoint_from(Bound::of(y));
        if checkpoints.iter().any(|row| misses(&row)) {
            return Judgement::RuledOut;
        }
        if rectangle.only_neuron().is_none() {
            let is_open = |&&(x, _): &&(f64, f64)| !evaluator.over(rectangle, x).is_single();
            let open = checkpoints.iter().filter(is_open).map(|(x, _)| x.abs());
            return Judgement::Split(open.fold(0.0, f64::max));
        }
        let Some(&missed) = table.iter().find(misses) else { return Judgement::Accepted };
        checkpoints.push(missed);
        Judgement::RuledOut
    })
}
