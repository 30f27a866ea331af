use crate::{Activation, Backend, Error, Network, Progress, Result, Scope, Table, Verdict, verify};

/// A network that is proved to reproduce the table in every execution of the scope.
pub fn construct(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    backend: Backend,
    progress: &Progress,
) -> Result<Network> {
    let network = exactnet_construct::build(table, activation, scope, progress)?;
    let (finding, row) = match verify(&network, table, scope, backend, progress)? {
        Verdict::Proved => return Ok(network),
        Verdict::Refuted(counterexample) => ("refuted", counterexample.row),
        Verdict::Unknown(doubt) => ("could not prove", doubt.row),
    };
    let reason = format!("{finding} the candidate at the input {}", table.inputs.show(row));
    Err(Error::Construction { stage: "verify", reason })
}
