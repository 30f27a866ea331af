use std::sync::Arc;

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result, Verdict, exceed};
use exactnet_graph::{Claim, Network, Origin, Table, show_point};
use exactnet_prove::record_proof;
use exactnet_search::verify;
use exactnet_sum::{Execution, Scope};

use crate::refusal::{Diagnosis, require_distinct_operands, require_reachable_targets};
use crate::{Layout, UnseparatedPair, failure};

/// The most points of a table whose activation is known only where it has been run.
pub const MOST_SAMPLED_POINTS: usize = 2000;
const GUESSES: usize = 6;

/// A network that is proved to return the table's targets in every execution of the scope. It
/// keeps both as its [`Claim`].
///
/// Fails with [`Error::NotRepresentable`] if no such network exists, and with
/// [`Error::Construction`] if the search gives up, which does not show that.
pub fn construct(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    layout: Layout,
    progress: &Progress,
) -> Result<Network> {
    let claim = Claim::new(Arc::new(table.clone()), scope.clone())?;
    let network = Task { table, activation, scope, layout, progress }.solve()?;
    network.with_origin(Origin { claim: Some(claim), ..Origin::default() })
}

/// The arguments of [`construct`].
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub table: &'a Table,
    pub activation: &'a Activation,
    pub scope: &'a Scope,
    pub layout: Layout,
    pub progress: &'a Progress,
}

impl Task<'_> {
    fn solve(self) -> Result<Network> {
        let Self { table, activation, scope, .. } = self;
        require_reachable_targets(table, activation.format(), scope)?;
        require_distinct_operands(&*table.ends(activation.format())?, activation.format(), scope)?;
        if activation.is_sampled() {
            return self.solve_on_samples();
        }
        let mut outcome = self.build_and_prove();
        let plain = &Scope::from(Execution::default());
        if let Err(Error::Construction { reason, .. }) = &mut outcome
            && scope != plain
            && (Task { scope: plain, ..self }).build_and_prove().is_ok()
        {
            *reason += "; a network does exist for one given order, such as \
                        construct(x, y, activation, under=Execution(order='left-to-right'))";
        }
        outcome
    }

    /// The search guesses the activation's range between samples. Each proof that fails has run the
    /// kernel where it matters, which improves the next guess.
    fn solve_on_samples(self) -> Result<Network> {
        let Self { table, activation, scope, progress, .. } = self;
        if table.distinct_rows().len() > MOST_SAMPLED_POINTS {
            exceed!(
                "with {activation}, a table may have {MOST_SAMPLED_POINTS} points, \
                 since the proof runs the kernel for every two of them"
            );
        }
        let (mut record, mut input) = (activation.clone(), Vec::new());
        for _ in 0..GUESSES {
            let candidate = Task { activation: &record.guessing(), ..self }.build()?;
            let network = candidate.map_err(|pair| pair.failure(table))?;
            let (network, proof) =
                record_proof(&network.with_activations(vec![record]), table, scope, progress)?;
            let Err(mut doubts) = proof else { return Ok(network) };
            (record, input) = (network.activation().clone(), doubts.swap_remove(0).input);
        }
        Err(unproved("could not prove", &input))
    }

    fn build_and_prove(self) -> Result<Network> {
        let Self { table, activation, scope, progress, .. } = self;
        let points = table.ends(activation.format())?;
        let diagnosis = Diagnosis { table: &points, activation, scope, progress };
        let network = match diagnosis.early_refusal()? {
            Some(pair) => diagnosis.resolve(pair)?,
            None => match self.build()? {
                Ok(network) => network,
                Err(UnseparatedPair { rows: [a, b] }) if table.has_pieces() => {
                    diagnosis.resolve(UnseparatedPair { rows: [2 * a + 1, 2 * b] })?
                }
                Err(pair) => diagnosis.resolve(pair)?,
            },
        };
        match verify(&network, table, scope, progress)? {
            Verdict::Proved(_) => Ok(network),
            Verdict::Refuted(counterexample) => Err(unproved("refuted", &counterexample.input)),
            Verdict::Unknown(doubt) => Err(unproved("could not prove", &doubt.input)),
        }
    }
}

fn unproved(outcome: &str, input: &[f64]) -> Error {
    failure!(Verify, "{outcome} the candidate at the input {}", show_point(input))
}
