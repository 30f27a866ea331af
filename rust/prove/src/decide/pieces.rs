//! Verifying whole intervals of inputs: bound each at once, and halve those that stay open.

use exactnet_base::{Result, Verdict};
use exactnet_float::Bound;
use exactnet_graph::{Matrix, Spans, Table};

use super::search::Subject;
use super::table::{TableQuestion, first_open};
use super::verdict::{Counterexample, Doubt, TableVerdict};
use crate::allowance::Allowance;
use crate::domains::intervals::{Bounder, Effort};

/// Open intervals that one round may leave, beyond one for each piece.
const MOST_OPEN: usize = 1 << 16;

/// The ranks from `first` to `last`, within the piece in this row of the table.
#[derive(Clone, Copy)]
struct Part {
    row: u32,
    first: i64,
    last: i64,
}

impl TableQuestion<'_> {
    pub fn decide_on_pieces(self, allowance: &Allowance) -> Result<TableVerdict> {
        let Self { subject: Subject { network, scope, progress }, table, .. } = self;
        let format = network.format();
        let column = |ranks: Vec<i64>| {
            Matrix::new(ranks.into_iter().map(|r| format.at_rank(r)).collect(), 1)
        };
        let whole = |&row: &u32| {
            let span = table.spans().at(row, 0);
            Part { row, first: format.rank(span.least), last: format.rank(span.greatest) }
        };
        let mut parts: Vec<Part> = table.distinct_rows().iter().map(whole).collect();
        loop {
            let (firsts, lasts) = parts.iter().map(|part| (part.first, part.last)).unzip();
            let spans = Spans { low: &column(firsts)?, high: &column(lasts)? };
            let first_open =
                |index: u32, bounds: &[Bound]| first_open(table, parts[index as usize].row, bounds);
            progress.begin("proving", parts.len());
            let indices: Vec<u32> = (0..parts.len() as u32).collect();
            let is_open = |index, bounds: &[Bound]| first_open(index, bounds).is_some();
            let open = Bounder::new(allowance, spans, scope, progress)?.bound(
                &indices,
                Effort::Quick,
                is_open,
            )?;
            let Some((index, bounds)) = open.first() else { return Ok(self.proved()) };

            // The two ends of each open part are settled as points, and its inside is halved.
            let open_parts = open.iter().map(|&(index, _)| parts[index as usize]);
            let (rows, ends): (Vec<u32>, Vec<i64>) = open_parts
                .clone()
                .flat_map(|part| [(part.row, part.first), (part.row, part.last)])
                .unzip();
            let points = Table::new(column(ends)?, table.targets.select(&rows), format)?;
            match (TableQuestion { table: &points, ..self }).decide_on_points(allowance)? {
                Verdict::Proved(_) => {}
                Verdict::Refuted(found) => {
                    return Ok(Verdict::Refuted(Counterexample {
                        row: rows[found.row as usize],
                        ..found
                    }));
                }
                Verdict::Unknown(doubt) => {
                    return Ok(Verdict::Unknown(Doubt { row: rows[doubt.row as usize], ..doubt }));
                }
            }
            if open.len() > MOST_OPEN + table.targets.rows() {
                let output = first_open(*index, bounds).expect("the part is open");
                let Part { row, first, last } = parts[*index as usize];
                let input = vec![format.at_rank(first.midpoint(last))];
                return Ok(Verdict::Unknown(Doubt { row, input, output, bound: bounds[output] }));
            }
            let halves = open_parts.flat_map(|Part { row, first, last }| {
                let middle = first.midpoint(last).min(last - 1).max(first);
                [(first + 1, middle), (middle + 1, last - 1)].map(|(first, last)| Part {
                    row,
                    first,
                    last,
                })
            });
            parts = halves.filter(|part| part.first <= part.last).collect();
            if parts.is_empty() {
                return Ok(self.proved());
            }
        }
    }
}
