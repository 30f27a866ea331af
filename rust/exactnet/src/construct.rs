use exactnet_construct::Stuck;
use exactnet_network::show_point;

use crate::refusal::Impasse;
use crate::{Activation, Backend, Error, Network, Progress, Result, Scope, Table, Verdict, verify};

/// A network that is proved to reproduce the table in every execution of the scope.
pub fn construct(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    backend: Backend,
    progress: &Progress,
) -> Result<Network> {
    let points = table.ends(activation.format())?;
    let impasse = Impasse { table: &points, activation, scope, progress };
    let network = match impasse.foresee()? {
        Some(stuck) => impasse.resolve(stuck)?,
        None => match exactnet_construct::build(table, activation, scope, progress)? {
            Ok(network) => network,
            Err(Stuck { rows: [a, b] }) if table.has_pieces() => {
                impasse.resolve(Stuck { rows: [2 * a + 1, 2 * b] })?
            }
            Err(stuck) => impasse.resolve(stuck)?,
        },
    };
    let (finding, input) = match verify(&network, table, scope, backend, progress)? {
        Verdict::Proved => return Ok(network),
        Verdict::Refuted(counterexample) => ("refuted", counterexample.input),
        Verdict::Unknown(doubt) => ("could not prove", doubt.input),
    };
    let reason = format!("{finding} the candidate at the input {}", show_point(&input));
    Err(Error::Construction { stage: "verify", reason })
}
