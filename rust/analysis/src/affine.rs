//! Networks of one layer have no activation, so nothing that it cannot tell apart binds them.

use exactnet_float::{Bound, Format};
use exactnet_job::{Progress, Result};
use exactnet_reduction::Execution;

use crate::Search;
use crate::rectangle::{Affine, Judgement, explore};

/// A weight and bias that give each `(input, target)` under the execution.
pub fn affine_fit(
    table: &[(f64, f64)],
    execution: &Execution,
    format: &Format,
    progress: &Progress,
) -> Result<Search> {
    let affine = Affine::new(execution, format)?;
    // Rows that a step has missed. They rule out whole rectangles.
    let mut probes = vec![table[0], table[table.len() / 2], table[table.len() - 1]];
    explore(format, progress, |rectangle| {
        let misses =
            |&&(x, y): &&(f64, f64)| affine.over(rectangle, x).is_disjoint_from(Bound::of(y));
        if probes.iter().any(|row| misses(&row)) {
            return Judgement::RuledOut;
        }
        if rectangle.only_step().is_none() {
            let is_open = |&&(x, _): &&(f64, f64)| !affine.over(rectangle, x).is_single();
            let open = probes.iter().filter(is_open).map(|(x, _)| x.abs());
            return Judgement::Split(open.fold(0.0, f64::max));
        }
        let Some(&missed) = table.iter().find(misses) else { return Judgement::Serves(true) };
        probes.push(missed);
        Judgement::RuledOut
    })
}
