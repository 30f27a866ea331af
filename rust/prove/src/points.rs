//! Verifying single inputs: quick bounds first, then a search for a miss, then thorough bounds.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_sum::NeuronBounder;

use crate::bounds::{Bounder, Effort};
use crate::claim::{Claim, first_open, has_one_run, runs_literally};
use crate::outputs::tighten;
use crate::search::refute::{Refuter, executions};
use crate::{Doubt, Verdict, sets};

/// In formats this small, rows that intervals leave open are tried with exact sets.
const SET_BITS: u32 = 8;
/// The search for a counterexample ends once this many rows have resisted both it and the bounds.
const STUBBORN_ROWS: usize = 256;

impl Claim<'_> {
    pub fn decide_on_points(self) -> Result<Verdict> {
        let Self { network, table, scope, progress, .. } = self;
        let is_literal = runs_literally(network);
        let refuter = Refuter { claim: self, is_literal };
        let executions = executions(scope, network.format());
        let mut rows = table.distinct_rows().to_vec();
        rows.sort_unstable();
        if is_literal && has_one_run(network, scope) {
            return Ok(refuter
                .refute(&rows, &executions)?
                .map_or(Verdict::Proved, Verdict::Refuted));
        }

        let bounder = Bounder::new(network, table.spans(), scope, progress)?;
        let is_open = |row: u32, bounds: &[Bound]| first_open(table, row, bounds).is_some();
        let rows_of =
            |open: &[(u32, Vec<Bound>)]| open.iter().map(|&(row, _)| row).collect::<Vec<_>>();

        progress.begin("proving", rows.len());
        let doubtful = rows_of(&bounder.bound(&rows, Effort::Quick, is_open)?);
        for batch in growing_batches(&doubtful) {
            if let Some(found) = refuter.refute(batch, &executions[..1])? {
                return Ok(Verdict::Refuted(found));
            }
        }

        let mut stubborn = Vec::new();
        for batch in growing_batches(&doubtful) {
            progress.begin("proving the harder points", batch.len());
            let mut open = bounder.bound(batch, Effort::Thorough, is_open)?;
            tighten(network, &table.inputs, &mut open, scope, progress)?;
            open.retain(|(row, bounds)| is_open(*row, bounds));
            if network.format().width() <= SET_BITS {
                let mut bounder =
                    NeuronBounder::new(scope.roundings(network.format())?, sets::BUDGET);
                open.retain(|&(row, _)| {
                    progress.check().is_err()
                        || sets::doubt(network, table, row, &mut bounder).is_some()
                });
                progress.check()?;
            }
            open.truncate(STUBBORN_ROWS);
            if !open.is_empty()
                && let Some(found) = refuter.refute(&rows_of(&open), &executions[1..])?
            {
                return Ok(Verdict::Refuted(found));
            }
            stubborn.append(&mut open);
            if stubborn.len() >= STUBBORN_ROWS {
                break;
            }
        }
        Ok(match stubborn.first() {
            None => Verdict::Proved,
            Some((row, bounds)) => {
                let output = first_open(table, *row, bounds).expect("the row is open");
                let input = table.inputs.row(*row).to_vec();
                Verdict::Unknown(Doubt { row: *row, input, output, bound: bounds[output] })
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
