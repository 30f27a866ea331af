//! Whether a network reproduces a table.

use exactnet_base::{Result, Verdict};
use exactnet_float::Bound;
use exactnet_graph::{Plan, Table};

use super::Proof;
use super::run::Runner;
use super::search::{Search, Subject};
use super::verdict::{Counterexample, Doubt, TableVerdict};
use crate::allowance::Allowance;

/// Decides whether the network returns the table's targets in every execution of the scope.
pub fn verify(subject: Subject, table: &Table, search: &dyn Search) -> Result<TableVerdict> {
    subject.network.require_shape_of(table)?;
    subject.scope.require(subject.network)?;
    let question = TableQuestion { subject, table, search };
    // Sets list values of the format, and a deployed result may be wider.
    if subject.network.is_sampled() && !subject.scope.is_deployed() {
        return question.decide_on_samples();
    }
    let allowance = &Allowance::new(subject.network, subject.scope, subject.progress)?;
    match table.has_pieces() {
        true => question.decide_on_pieces(allowance),
        false => question.decide_on_points(allowance),
    }
}

#[derive(Clone, Copy)]
pub(super) struct TableQuestion<'a> {
    pub subject: Subject<'a>,
    pub table: &'a Table,
    pub search: &'a dyn Search,
}

impl TableQuestion<'_> {
    pub fn proved(self) -> TableVerdict {
        Verdict::Proved(Proof { cases: self.table.point_count(self.subject.network.format()) })
    }

    /// The first of `rows` that the first failing plan misses, under any one member.
    pub fn refute(
        self,
        runner: Runner,
        rows: &[u32],
        plans: &[Plan],
    ) -> Result<Option<Counterexample>> {
        let (targets, inputs) = (self.table.targets.select(rows), self.table.inputs.select(rows));
        let excludes_target = |(place, bounds): &(u32, Vec<Bound>)| {
            bounds.iter().zip(targets.row(*place)).any(|(bound, &y)| !bound.includes(y))
        };
        for plan in plans {
            for member in 0..self.subject.network.members() {
                let outputs = runner.outputs(&inputs, plan, member)?;
                let mut misses: Vec<u32> = (0..rows.len() as u32).collect();
                misses.retain(|&place| outputs.row(place) != targets.row(place));
                if misses.is_empty() {
                    continue;
                }
                let certain = match runner.bounds_unless_literal(&inputs.select(&misses), plan)? {
                    Some(bounds) => {
                        misses.into_iter().zip(bounds).find(excludes_target).map(|it| it.0)
                    }
                    None => Some(misses[0]),
                };
                if let Some(place) = certain {
                    let (input, got) = (inputs.row(place).to_vec(), outputs.row(place).to_vec());
                    let (row, plan) = (rows[place as usize], plan.clone());
                    return runner
                        .replayed(Counterexample { row, input, got, plan, member })
                        .map(Some);
                }
            }
        }
        Ok(None)
    }
}

/// The first output whose bound is not just its target in this row.
pub(super) fn first_open(table: &Table, row: u32, bounds: &[Bound]) -> Option<usize> {
    bounds.iter().zip(table.targets.row(row)).position(|(bound, &y)| bound.point() != Some(y))
}

/// `None` if each of these bounds is just its target.
pub(super) fn doubt(table: &Table, row: u32, bounds: &[Bound]) -> Option<Doubt> {
    let output = first_open(table, row, bounds)?;
    Some(Doubt { row, input: table.inputs.row(row).to_vec(), output, bound: bounds[output] })
}
