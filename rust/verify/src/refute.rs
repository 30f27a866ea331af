//! The search for an execution that misses a target.

use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format};
use exactnet_job::{Progress, Result};
use exactnet_network::{Network, Table};
use exactnet_reduction::{BiasPosition, Execution, Order, Scope};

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
    pub network: &'a Network,
    pub table: &'a Table,
    /// Evaluation has one zero and one NaN. If the activation tells more apart, a run may not be
    /// what hardware would give, and a miss counts only if bounds confirm it.
    pub is_literal: bool,
    pub backend: Backend,
    pub progress: &'a Progress,
}

impl Refuter<'_> {
    /// The first of `rows` that the first failing execution misses, under any one member.
    pub fn refute(&self, rows: &[u32], executions: &[Execution]) -> Result<Option<Counterexample>> {
        let inputs = self.table.inputs.select(rows);
        for execution in executions {
            for member in 0..self.network.activation().members().len() {
                let outputs = self.network.evaluate(
                    &inputs,
                    execution,
                    member,
                    self.backend,
                    self.progress,
                )?;
                let mut misses: Vec<(u32, u32)> = (0..).zip(rows.iter().copied()).collect();
                misses.retain(|&(place, row)| outputs.row(place) != self.table.targets.row(row));
                if let Some((place, row)) = self.first_certain(&misses, execution)? {
                    let got = outputs.row(place).to_vec();
                    return self
                        .replayed(Counterexample {
                            row,
                            input: inputs.row(place).to_vec(),
                            got,
                            execution: execution.clone(),
                            member,
                        })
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
        let rows: Vec<u32> = misses.iter().map(|&(_, row)| row).collect();
        let (inputs, scope) = (self.table.inputs.select(&rows), Scope::One(execution.clone()));
        let bounds = output_bounds(self.network, &inputs, &scope, self.progress)?;
        let excludes_target = |bounds: &[Bound], row| {
            bounds.iter().zip(self.table.targets.row(row)).any(|(bound, &y)| !bound.includes(y))
        };
        let mut misses = misses.iter().zip(bounds);
        Ok(misses.find(|((_, row), bounds)| excludes_target(bounds, *row)).map(|(&miss, _)| miss))
    }

    /// One input alone runs on the whole network, so this rests on neither SIMD nor specialising.
    fn replayed(&self, found: Counterexample) -> Result<Counterexample> {
        let input = self.table.inputs.select(&[found.row]);
        let again = self.network.evaluate(
            &input,
            &found.execution,
            found.member,
            Backend::Soft,
            self.progress,
        )?;
        let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
        assert!(again.row(0).iter().zip(&found.got).all(same), "{found:?} does not replay");
        Ok(found)
    }
}
