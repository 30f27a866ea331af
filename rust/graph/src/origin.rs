//! What a network remembers of where it came from. None of it changes what the network computes.

use std::sync::Arc;

use exactnet_base::{Result, reject};
use exactnet_sum::{NamedScope, Scope};

use crate::{NetworkScope, Table};

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// What a constructed network was built for.
    pub claim: Option<Claim>,
    /// Marks a constructed network that lacks its table, with a word for what it was built for.
    /// Files of versions 1 and 2 record no more than this.
    pub built_for: Option<String>,
    /// Whether it stands for a model that a runtime runs.
    pub is_imported: bool,
    /// Whether that model returns only the index of the network's greatest output.
    pub lacks_argmax: bool,
    /// Whether the first two steps clamp the inputs to the limits that the model's file states.
    pub has_input_limits: bool,
    /// An operation of that model whose constant is another once the model is compiled.
    pub changed_by_compiling: Option<String>,
}

impl Origin {
    /// For a network in another format, in which the table's values mean nothing.
    pub(crate) fn without_table(self) -> Self {
        let built_for = self.built_for.or(self.claim.map(|_| "another-format".to_owned()));
        Self { claim: None, built_for, ..self }
    }
}

/// The statement that a network returns a table's targets in every execution of a scope. It
/// carries no proof.
#[derive(Clone, Debug)]
pub struct Claim {
    pub table: Arc<Table>,
    scope: NetworkScope,
    /// The runtime's function whose kernel the activation is. A kernel does not show its parameters.
    pub stock_activation: Option<String>,
}

impl Claim {
    /// Fails for a scope that a file cannot state: one that has no name, and leaves a choice of
    /// arithmetic within a layer.
    pub fn new(table: Arc<Table>, scope: impl Into<NetworkScope>) -> Result<Self> {
        let scope = scope.into();
        let (neurons, stated) = (scope.of_neurons(), scope.of_neurons().stated_arithmetics());
        let is_listed = scope.only_plan().is_some() || *neurons == Scope::any_of(&stated);
        if scope.is_deployed() || (NamedScope::of(neurons).is_none() && !is_listed) {
            reject!("a claim needs a named scope or given executions, not {scope}");
        }
        Ok(Self { table, scope, stock_activation: None })
    }

    pub fn scope(&self) -> &NetworkScope {
        &self.scope
    }
}
