//! Bounds on split-K in blocks of one known size, which only explain a wrong result.

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format};
use exactnet_sum::{Narrowed, Scope};

use crate::Product;

impl Product {
    /// For each way of narrowing, split-K with any order in each block. The bias comes first or last.
    pub(crate) fn split_bounds(
        &self,
        size: usize,
        ways: &[(Format, Narrowed)],
        progress: &Progress,
    ) -> Result<Vec<Vec<Bound>>> {
        let rounding_to = |format| Scope::ANY_ORDER.roundings(&format);
        let (wide, result) = (rounding_to(self.usual_accumulator())?, rounding_to(self.result)?);
        let biases: Vec<Bound> =
            (0..self.elements()).map(|it| Bound::of(self.operands(it).1)).collect();
        let add = |a, b| wide.finish(loose_sum(a, b));
        let mut totals =
            vec![biases.iter().map(|&bias| [bias, Bound::ZERO]).collect::<Vec<_>>(); ways.len()];
        for start in (0..self.terms()).step_by(size) {
            let block = self.part(start..self.terms().min(start + size), *wide.format());
            let sums = block.bounds_within(&[block.fine_scope()], self.is_small(), progress)?;
            for (totals, &(format, narrowed)) in totals.iter_mut().zip(ways) {
                let narrow = rounding_to(format)?;
                let unless = |spared, x| if narrowed == spared { x } else { narrow.finish(x) };
                for (totals, &sum) in totals.iter_mut().zip(&sums) {
                    let sum = unless(Narrowed::Total, sum);
                    *totals = totals.map(|total| unless(Narrowed::Blocks, add(total, sum)));
                }
            }
        }
        let finish = |([first, last], &bias): ([Bound; 2], &Bound)| {
            result.finish(first.hull(add(last, bias)))
        };
        Ok(totals
            .into_iter()
            .map(|totals| totals.into_iter().zip(&biases).map(finish).collect())
            .collect())
    }
}

/// Bounds `a + b`. The bound is anything if `∞ − ∞` is possible, or an operand has no numbers.
fn loose_sum(a: Bound, b: Bound) -> Bound {
    let is_plain = a.has_numbers() && b.has_numbers() && !a.may_oppose(b);
    if is_plain { a.plus(b) } else { Bound::ANYTHING }
}
