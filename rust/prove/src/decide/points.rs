//! Verifying single inputs: quick bounds first, then a search for a miss, then thorough bounds.

use std::cell::LazyCell;

use exactnet_base::{Result, Verdict};
use exactnet_float::Bound;
use exactnet_sum::NeuronBounder;

use super::run::Runner;
use super::search::Subject;
use super::table::{TableQuestion, doubt, first_open};
use super::verdict::TableVerdict;
use crate::allowance::Allowance;
use crate::domains::intervals::{Bounder, Effort};
use crate::domains::sets::{self, set_bounds};
use crate::outputs::tighten;

/// In formats this small, rows that intervals leave open are tried with exact sets.
const SET_BITS: u32 = 8;
/// The search for a counterexample ends once this many rows have resisted both it and the bounds.
const MOST_UNDECIDED_ROWS: usize = 256;

impl TableQuestion<'_> {
    pub fn decide_on_points(self, allowance: &Allowance) -> Result<TableVerdict> {
        let Self { subject: subject @ Subject { network, scope, progress }, table, search } = self;
        let (runner, plainest) = (Runner::new(subject), [scope.plainest()]);
        let mut rows = table.distinct_rows().to_vec();
        rows.sort_unstable();
        if runner.one_run_decides() {
            return Ok(self
                .refute(runner, &rows, &plainest)?
                .map_or(self.proved(), Verdict::Refuted));
        }

        let bounder = Bounder::new(allowance, table.spans(), scope, progress)?;
        let is_open = |row: u32, bounds: &[Bound]| first_open(table, row, bounds).is_some();
        let rows_of =
            |open: &[(u32, Vec<Bound>)]| open.iter().map(|&(row, _)| row).collect::<Vec<_>>();

        progress.begin("proving", rows.len());
        let doubtful = rows_of(&bounder.bound(&rows, Effort::Quick, is_open)?);
        for batch in growing_batches(&doubtful) {
            if let Some(found) = self.refute(runner, batch, &plainest)? {
                return Ok(Verdict::Refuted(found));
            }
        }

        let (mut undecided, other_plans) =
            (Vec::new(), LazyCell::new(|| subject.other_plans(search)));
        for batch in growing_batches(&doubtful) {
            progress.begin("proving the harder points", batch.len());
            let mut open = bounder.bound(batch, Effort::Thorough, is_open)?;
            tighten(allowance, &table.inputs, &mut open, scope, progress)?;
            open.retain(|(row, bounds)| is_open(*row, bounds));
            if network.format().width() <= SET_BITS && !scope.is_deployed() {
                let mut bounder = NeuronBounder::new(allowance.roundings, sets::BUDGET);
                open.retain(|&(row, _)| {
                    progress.check().is_err()
                        || is_open(row, &set_bounds(network, table.inputs.row(row), &mut bounder))
                });
                progress.check()?;
            }
            open.truncate(MOST_UNDECIDED_ROWS);
            if !open.is_empty()
                && let Some(found) = self.refute(runner, &rows_of(&open), &other_plans)?
            {
                return Ok(Verdict::Refuted(found));
            }
            undecided.append(&mut open);
            if undecided.len() >= MOST_UNDECIDED_ROWS {
                break;
            }
        }
        Ok(match undecided.first() {
            None => self.proved(),
            Some((row, bounds)) => {
                Verdict::Unknown(doubt(table, *row, bounds).expect("it is open"))
            }
        })
    }
}

/// Most faults show early, and larger batches share more work.
fn growing_batches(mut rows: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut size = 2;
    std::iter::from_fn(move || {
        size *= 8;
        rows.split_off(..size.min(rows.len())).filter(|batch| !batch.is_empty())
    })
}
