use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Network, Table, Trees};
use exactnet_sum::Scope;

use crate::Verdict;

/// Decides whether the network gives the table's targets in every execution of the scope.
pub fn verify(
    network: &Network,
    table: &Table,
    scope: &Scope,
    progress: &Progress,
) -> Result<Verdict> {
    network.require_shape_of(table)?;
    require_scope(network, scope)?;
    let claim = Claim { network, table, scope, progress };
    if network.is_sampled() {
        claim.decide_on_samples()
    } else if table.has_pieces() {
        claim.decide_on_pieces()
    } else {
        claim.decide_on_points()
    }
}

/// Fails unless every execution of the scope can run the network.
pub fn require_scope(network: &Network, scope: &Scope) -> Result<()> {
    if let Some(execution) = scope.only_execution() {
        return Trees::new(network, &execution).map(drop);
    }
    for execution in scope.arithmetics(network.format()) {
        let precision = execution.precision(network.format())?;
        network.layers().iter().try_for_each(|layer| layer.require_operands(&precision))?;
    }
    Ok(())
}

/// Evaluation has one zero and one NaN. If an activation tells more apart, a run may not be what
/// hardware would give, and it refutes a claim only if bounds confirm that. This reads whole tables.
pub fn runs_literally(network: &Network) -> bool {
    network.activations().iter().all(|it| it.ignores_signs_and_payloads())
}

/// Whether there is one execution of one implementation. If the network also [`runs_literally`],
/// running an input decides it.
pub fn has_one_run(network: &Network, scope: &Scope) -> bool {
    scope.only_execution().is_some() && network.members() == 1
}

/// What is to be decided, and the means.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub network: &'a Network,
    pub table: &'a Table,
    pub scope: &'a Scope,
    pub progress: &'a Progress,
}

/// The first output whose bound is not just its target in this row.
pub fn first_open(table: &Table, row: u32, bounds: &[Bound]) -> Option<usize> {
    bounds.iter().zip(table.targets.row(row)).position(|(bound, &y)| bound.point() != Some(y))
}
