//! The search for an execution that misses a target.

use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, same};
use exactnet_job::Result;
use exactnet_reduction::{BiasPosition, Execution, Order, Scope};

use crate::claim::Claim;
use crate::{Counterexample, output_bounds};

const RANDOM_ORDERS: u64 = 24;

/// Executions of the scope that are worth trying, the plainest first.
pub fn executions(scope: &Scope, format: &Format) -> Vec<Execution> {
    let (mixed, may_flush) = match scope {
        Scope::One(execution) => return vec![execution.clone()],
        Scope::AnyOrder { may_flush } => (false, *may_flush),
        Scope::Portable { may_flush } => (true, *may_flush),
    };
    let random = (0..RANDOM_ORDERS).map(|seed| Order::Random { seed });
    let orders =
        [Order::LeftToRight, Order::RightToLeft, Order::Pairwise].into_iter().chain(random);
    let mut executions: Vec<Execution> = orders.map(Execution::paper).collect();
    if mixed {
        let wider = [Format::FLOAT32, Format::FLOAT64]
            .into_iter()
            .filter(|wide| wide.contains(format) && wide != format);
        for accumulator in [None].into_iter().chain(wider.map(Some)) {
            for fma in [false, true] {
                for bias_position in
                    [BiasPosition::Last, BiasPosition::First, BiasPosition::AfterNarrowing]
                {
                    let variant = |order| Execution {
                        fma,
                        accumulator,
                        bias_position,
                        ..Execution::paper(order)
                    };
                    executions.extend([Order::LeftToRight, Order::RightToLeft].map(variant));
                }
            }
        }
    }
    if may_flush {
        let flushing = |execution| Execution { flush_subnormals: true, ..execution };
        executions.extend(executions.clone().into_iter().map(flushing));
    }
    executions
}

pub struct Refuter<'a> {
    claim: Claim<'a>,
    /// Evaluation has one zero and one NaN. If the activation tells more apart, a run may not be
    /// what hardware would give, and a miss counts only if bounds confirm it.
    pub is_literal: bool,
}

impl<'a> Refuter<'a> {
    pub fn new(claim: Claim<'a>) -> Self {
        Self { claim, is_literal: claim.network.activation().ignores_signs_and_payloads() }
    }

    /// The first of `rows` that the first failing execution misses, under any one member.
    pub fn refute(&self, rows: &[u32], executions: &[Execution]) -> Result<Option<Counterexample>> {
        let Claim { network, table, backend, progress, .. } = self.claim;
        let inputs = table.inputs.select(rows);
        for execution in executions {
            for member in 0..network.activation().members().len() {
                let outputs = network.evaluate(&inputs, execution, member, backend, progress)?;
                let mut misses: Vec<(u32, u32)> = (0..).zip(rows.iter().copied()).collect();
                misses.retain(|&(place, row)| outputs.row(place) != table.targets.row(row));
                if let Some((place, row)) = self.first_certain(&misses, execution)? {
                    let (input, got) = (inputs.row(place).to_vec(), outputs.row(place).to_vec());
                    let execution = execution.clone();
                    return self
                        .replayed(Counterexample { row, input, got, execution, member })
                        .map(Some);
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
        let (inputs, scope) = (table.inputs.select(&rows), Scope::One(execution.clone()));
        let bounds = output_bounds(network, &inputs, &scope, progress)?;
        let excludes_target = |bounds: &[Bound], row| {
            bounds.iter().zip(table.targets.row(row)).any(|(bound, &y)| !bound.includes(y))
        };
        let mut misses = misses.iter().zip(bounds);
        Ok(misses.find(|((_, row), bounds)| excludes_target(bounds, *row)).map(|(&miss, _)| miss))
    }

    /// One input alone runs on the whole network, so this rests on neither SIMD nor specialising.
    fn replayed(&self, found: Counterexample) -> Result<Counterexample> {
        let Claim { network, table, progress, .. } = self.claim;
        let input = table.inputs.select(&[found.row]);
        let again =
            network.evaluate(&input, &found.execution, found.member, Backend::Soft, progress)?;
        let replays = again.row(0).iter().zip(&found.got).all(|(&a, &b)| same(a, b));
        assert!(replays, "{found:?} does not replay");
        Ok(found)
    }
}
