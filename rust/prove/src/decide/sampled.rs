//! Proofs for an activation that is known only where it has been run.
//!
//! Intervals would contain inputs that nobody has tried, so each neuron has an exact set of values.

use exactnet_base::{Error, Progress, Result, Verdict, reject};
use exactnet_graph::{Network, NetworkScope, Table};
use exactnet_sum::NeuronBounder;
use rayon::prelude::*;

use super::Proof;
use super::run::Runner;
use super::search::Subject;
use super::table::{TableQuestion, doubt};
use super::verdict::{Doubt, TableVerdict};
use crate::domains::sets::{self, set_bounds};

/// Open rows on which to look for a counterexample.
const TRIED_ROWS: usize = 8;

impl TableQuestion<'_> {
    pub fn decide_on_samples(self) -> Result<TableVerdict> {
        let Subject { network, scope, progress } = self.subject;
        let (network, doubts) = match record_proof(network, self.table, scope, progress)? {
            (_, Ok(proof)) => return Ok(Verdict::Proved(proof)),
            (network, Err(doubts)) => (network, doubts),
        };
        let subject = Subject { network: &network, scope, progress };
        let rows: Vec<u32> = doubts.iter().take(TRIED_ROWS).map(|doubt| doubt.row).collect();
        let plans = [vec![scope.plainest()], subject.other_plans(self.search)].concat();
        match self.refute(Runner::new(subject), &rows, &plans) {
            Ok(Some(found)) => Ok(Verdict::Refuted(found)),
            Ok(None) | Err(Error::Unrecorded { .. }) => Ok(Verdict::Unknown(doubts[0].clone())),
            Err(error) => Err(error),
        }
    }
}

/// The network with every result that the proof rests on recorded, and the proof or else the rows
/// that are not proved. Those include the rows that need a result which no kernel can supply.
pub fn record_proof(
    network: &Network,
    table: &Table,
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<(Network, std::result::Result<Proof, Vec<Doubt>>)> {
    if table.has_pieces() {
        reject!("a sampled activation is known at single inputs; pass points, not pieces");
    }
    let scope = scope.into();
    assert!(!scope.is_deployed(), "sets list only values of the format");
    let (roundings, rows) = (scope.roundings(network.format())?, table.distinct_rows());
    network.drive(|network| {
        let at_row = |bounder: &mut NeuronBounder, &row: &u32| {
            progress.advance(1)?;
            Ok(doubt(table, row, &set_bounds(network, table.inputs.row(row), bounder)))
        };
        progress.begin("proving", rows.len());
        let found =
            rows.par_iter().map_init(|| NeuronBounder::new(roundings, sets::BUDGET), at_row);
        let doubts: Vec<Doubt> = found.filter_map(Result::transpose).collect::<Result<_>>()?;
        let proof = Proof { cases: rows.len() as u64 };
        Ok((network.clone(), if doubts.is_empty() { Ok(proof) } else { Err(doubts) }))
    })
}
