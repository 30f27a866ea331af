//! The search for an execution that misses a target.

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, same};
use exactnet_graph::{Matrix, Network};
use exactnet_sum::{Execution, Order, Scope};

use crate::claim::Claim;
use crate::{Counterexample, output_bounds};

pub const RANDOM_ORDERS: u64 = 24;

/// Executions of the scope that are worth trying, the plainest first.
pub fn executions(scope: &Scope, format: &Format) -> Vec<Execution> {
    let arithmetics = scope.arithmetics(format);
    if scope.order.is_some() {
        return arithmetics;
    }
    let random = (0..RANDOM_ORDERS).map(|seed| Order::Random { seed });
    let orders: Vec<Order> = [Order::LeftToRight, Order::RightToLeft, Order::Pairwise]
        .into_iter()
        .chain(random)
        .collect();
    // The plainest arithmetic gets every order, flushing or not, and the others get the first two.
    let mut executions = Vec::new();
    for alike in arithmetics.chunk_by(|a, b| a.flush_subnormals == b.flush_subnormals) {
        for (index, arithmetic) in alike.iter().enumerate() {
            if arithmetic.engine.is_some() {
                executions.push(arithmetic.with_order(Order::LeftToRight));
                continue;
            }
            let orders = if index == 0 { &orders[..] } else { &orders[..2] };
            executions.extend(orders.iter().map(|order| arithmetic.with_order(order.clone())));
        }
    }
    executions
}

pub struct Refuter<'a> {
    pub claim: Claim<'a>,
    /// Whether the network [runs literally](crate::claim::runs_literally).
    pub is_literal: bool,
}

impl Refuter<'_> {
    /// The first of `rows` that the first failing execution misses, under any one member.
    pub fn refute(&self, rows: &[u32], executions: &[Execution]) -> Result<Option<Counterexample>> {
        let Claim { network, table, progress, .. } = self.claim;
        let inputs = table.inputs.select(rows);
        for execution in executions {
            for member in 0..network.members() {
                let outputs =
                    network.evaluate(&inputs, execution, member, Backend::current(), progress)?;
                let mut misses: Vec<(u32, u32)> = (0..).zip(rows.iter().copied()).collect();
                misses.retain(|&(place, row)| outputs.row(place) != table.targets.row(row));
                if let Some((place, row)) = self.first_certain(&misses, execution)? {
                    let (input, got) = (inputs.row(place).to_vec(), outputs.row(place).to_vec());
                    let execution = execution.clone();
                    let found = Counterexample { row, input, got, execution, member };
                    return replayed(network, found, progress).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn first_certain(
        &self,
        misses: &[(u32, u32)],
        execution: &Execution,
    ) -> Result<Option<(u32, u32)>> {
        if self.is_literal || misses.is_empty() {
            return Ok(misses.first().copied());
        }
        let Claim { network, table, progress, .. } = self.claim;
        let rows: Vec<u32> = misses.iter().map(|&(_, row)| row).collect();
        let (inputs, scope) = (table.inputs.select(&rows), Scope::from(execution.clone()));
        let bounds = output_bounds(network, &inputs, &scope, progress)?;
        let excludes_target = |bounds: &[Bound], row| {
            bounds.iter().zip(table.targets.row(row)).any(|(bound, &y)| !bound.includes(y))
        };
        let mut misses = misses.iter().zip(bounds);
        Ok(misses.find(|((_, row), bounds)| excludes_target(bounds, *row)).map(|(&miss, _)| miss))
    }
}

/// One input alone runs on the whole network, so this rests on neither SIMD nor specialising.
pub fn replayed(
    network: &Network,
    found: Counterexample,
    progress: &Progress,
) -> Result<Counterexample> {
    let input = Matrix::new(found.input.clone(), network.inputs())?;
    let again =
        network.evaluate(&input, &found.execution, found.member, Backend::Soft, progress)?;
    let replays = again.row(0).iter().zip(&found.got).all(|(&a, &b)| same(a, b));
    assert!(replays, "{found:?} does not replay");
    Ok(found)
}
