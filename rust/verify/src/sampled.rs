//! Proofs for an activation that is known only where it has been run.
//!
//! Intervals would hold inputs that nobody has tried, so each neuron has an exact set of values.

use exactnet_job::{Error, Progress, Result, reject};
use exactnet_network::{Network, Table};
use exactnet_reduction::{NeuronBounder, Scope};
use rayon::prelude::*;

use crate::claim::Claim;
use crate::search::refute::{Refuter, executions};
use crate::{Doubt, Verdict, sets};

/// Open rows on which to look for a counterexample.
const TRIED_ROWS: usize = 8;

impl Claim<'_> {
    pub fn decide_on_samples(self) -> Result<Verdict> {
        let Self { network, table, scope, progress, .. } = self;
        let fork = network.with_activation(network.activation().fork())?;
        let doubts = record_proof(&fork, table, scope, progress)?;
        let Some(doubt) = doubts.first() else { return Ok(Verdict::Proved) };
        let refuter = Refuter::new(Claim { network: &fork, ..self });
        let rows: Vec<u32> = doubts.iter().take(TRIED_ROWS).map(|doubt| doubt.row).collect();
        match refuter.refute(&rows, &executions(scope, network.format())) {
            Ok(Some(found)) => Ok(Verdict::Refuted(found)),
            Err(error) if !is_gap(network, &error) => Err(error),
            _ => Ok(Verdict::Unknown(doubt.clone())),
        }
    }
}

/// Without its kernel, a record may lack results. The rows that need them stay open.
fn is_gap(network: &Network, error: &Error) -> bool {
    let mut records = network.activation().members().iter().filter_map(|member| member.samples());
    matches!(error, Error::Input(_)) && records.any(|record| record.kernel().is_none())
}

/// The rows that are not proved. The network's activation must be a fork, and is left with every
/// result that the proof rests on.
pub fn record_proof(
    network: &Network,
    table: &Table,
    scope: &Scope,
    progress: &Progress,
) -> Result<Vec<Doubt>> {
    if table.has_pieces() {
        reject!("a sampled activation is known at single inputs; pass points, not pieces");
    }
    let (roundings, rows) = (scope.roundings(network.format())?, table.distinct_rows());
    let doubt = |bounder: &mut NeuronBounder, &row: &u32| {
        progress.advance(1).map(|()| sets::doubt(network, table, row, bounder))
    };
    let mut doubts = Ok(Vec::new());
    let settled = network.activation().settled(|| {
        progress.begin("proving", rows.len());
        let found = rows.par_iter().map_init(|| NeuronBounder::new(roundings, sets::BUDGET), doubt);
        doubts = found.filter_map(Result::transpose).collect::<Result<Vec<_>>>();
    });
    match settled {
        Err(error) if !is_gap(network, &error) => Err(error),
        _ => doubts,
    }
}
