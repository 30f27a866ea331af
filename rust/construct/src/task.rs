use std::sync::Arc;

use exactnet_activation::Activation;
use exactnet_base::Verdict;
use exactnet_base::{ConstructionStage, Error, Progress, Result, exceed};
use exactnet_graph::{Claim, Network, Origin, Table, show_point};
use exactnet_prove::record_proof;
use exactnet_search::verify;
use exactnet_sum::{Execution, Scope};

use crate::UnseparatedPair;
use crate::layout::{Layout, build};
use crate::refusal::{Diagnosis, require_distinct_operands, require_reachable_targets};

/// The most points of a table whose activation is known only where it has been run.
pub const MOST_SAMPLED_POINTS: usize = 2000;
const GUESSES: usize = 6;

/// A network that is proved to give the table's targets in every execution of the scope. It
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
    let network = construct_proved(table, activation, scope, layout, progress)?;
    network.with_origin(Origin { claim: Some(claim), ..Origin::default() })
}

fn construct_proved(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    layout: Layout,
    progress: &Progress,
) -> Result<Network> {
    require_reachable_targets(table, activation.format(), scope)?;
    require_distinct_operands(&*table.ends(activation.format())?, activation.format(), scope)?;
    if activation.is_sampled() {
        return construct_on_samples(table, activation, scope, layout, progress);
    }
    match build_and_prove(table, activation, scope, layout, progress) {
        Err(Error::Construction { stage: stage @ ConstructionStage::Emit, mut reason }) => {
            let plain = Scope::from(Execution::default());
            if *scope != plain
                && build_and_prove(table, activation, &plain, layout, progress).is_ok()
            {
                reason += "; with several terms to a target, a network exists for one given order, \
                           such as under=Execution(order='left-to-right')";
            }
            Err(Error::Construction { stage, reason })
        }
        outcome => outcome,
    }
}

/// The search guesses the activation's range between samples. Each proof that fails has run the
/// kernel where it matters, which improves the next guess.
fn construct_on_samples(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    layout: Layout,
    progress: &Progress,
) -> Result<Network> {
    if table.distinct_rows().len() > MOST_SAMPLED_POINTS {
        exceed!(
            "with {activation}, a table may have {MOST_SAMPLED_POINTS} points, \
             since the proof runs the kernel for every two of them"
        );
    }
    let (mut record, mut input) = (activation.clone(), Vec::new());
    for _ in 0..GUESSES {
        let candidate = build(table, &record.guessing(), scope, layout, progress)?;
        let network = candidate.map_err(|pair| pair.failure(table))?;
        let (network, proof) =
            record_proof(&network.with_activations(vec![record]), table, scope, progress)?;
        let Err(mut doubts) = proof else { return Ok(network) };
        (record, input) = (network.activation().clone(), doubts.swap_remove(0).input);
    }
    Err(unproved("could not prove", &input))
}

fn build_and_prove(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    layout: Layout,
    progress: &Progress,
) -> Result<Network> {
    let points = table.ends(activation.format())?;
    let diagnosis = Diagnosis { table: &points, activation, scope, progress };
    let network = match diagnosis.early_refusal()? {
        Some(pair) => diagnosis.resolve(pair)?,
        None => match build(table, activation, scope, layout, progress)? {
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

fn unproved(finding: &str, input: &[f64]) -> Error {
    let reason = format!("{finding} the candidate at the input {}", show_point(input));
    Error::Construction { stage: ConstructionStage::Verify, reason }
}
