//! Proofs for an activation that is known only where it has been run.
//!
//! Intervals would hold inputs that nobody has tried, so each neuron has an exact set of values.

use exactnet_base::{Error, Progress, Result, reject};
use exactnet_graph::{Network, Table};
use exactnet_sum::{NeuronBounder, Scope};
use rayon::prelude::*;

use crate::claim::{Claim, runs_literally};
use crate::search::refute::{Refuter, executions};
use crate::{Doubt, Verdict, sets};

/// Open rows on which to look for a counterexample.
const TRIED_ROWS: usize = 8;

impl Claim<'_> {
    pub fn decide_on_samples(self) -> Result<Verdict> {
        let Self { network, table, scope, progress, .. } = self;
        let (network, doubts) = record_proof(network, table, scope, progress)?;
        let Some(doubt) = doubts.first() else { return Ok(Verdict::Proved) };
        let claim = Claim { network: &network, ..self };
        let refuter = Refuter { claim, is_literal: runs_literally(&network) };
        let rows: Vec<u32> = doubts.iter().take(TRIED_ROWS).map(|doubt| doubt.row).collect();
        match refuter.refute(&rows, &executions(scope, network.format())) {
            Ok(Some(found)) => Ok(Verdict::Refuted(found)),
            Ok(None) | Err(Error::Unrecorded { .. }) => Ok(Verdict::Unknown(doubt.clone())),
            Err(error) => Err(error),
        }
    }
}

/// The network with every result that the proof rests on recorded, and the rows that are not
/// proved. Those include the rows that need a result which no kernel can supply.
pub fn record_proof(
    network: &Network,
    table: &Table,
    scope: &Scope,
    progress: &Progress,
) -> Result<(Network, Vec<Doubt>)> {
    if table.has_pieces() {
        reject!("a sampled activation is known at single inputs; pass points, not pieces");
    }
    let (roundings, rows) = (scope.roundings(network.format())?, table.distinct_rows());
    network.drive(|network| {
        let doubt = |bounder: &mut NeuronBounder, &row: &u32| {
            progress.advance(1).map(|()| sets::doubt(network, table, row, bounder))
        };
        progress.begin("proving", rows.len());
        let found = rows.par_iter().map_init(|| NeuronBounder::new(roundings, sets::BUDGET), doubt);
        Ok((network.clone(), found.filter_map(Result::transpose).collect::<Result<_>>()?))
    })
}
