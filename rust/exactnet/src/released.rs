//! Names that keep the form in which they were released, so that programs go on compiling.
//!
//! Each function passes its arguments on. A `backend` is made [current](Backend::make_current), which
//! changes the speed and no result.

use crate::{
    Activation, Backend, Bound, Difference, Distinguishability, Domain, F32Subset, Finding, Layout,
    Matrix, Network, Progress, Result, Scope, Separation, Step, Table, Verdict, WidestInterval,
    construct_in_layout,
};

/// Another name for [`WidestInterval`].
pub type Widest = WidestInterval;

/// Another name for [`F32Subset`].
pub type Singles = F32Subset;

/// [`construct_in_layout`] for [`Layout::Sparse`], with `backend` made current.
pub fn construct(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    backend: Backend,
    progress: &Progress,
) -> Result<Network> {
    backend.make_current();
    construct_in_layout(table, activation, scope, Layout::Sparse, progress)
}

/// Decides whether the network gives the table's targets in every execution of the scope.
/// `backend` is made current.
pub fn verify(
    network: &Network,
    table: &Table,
    scope: &Scope,
    backend: Backend,
    progress: &Progress,
) -> Result<Verdict> {
    backend.make_current();
    exactnet_prove::verify(network, table, scope, progress)
}

/// Looks for two executions that differ, within the `bounds` of [`crate::output_bounds`]. Finding
/// none does not show that there are none. `backend` is made current.
pub fn find_difference(
    network: &Network,
    inputs: &Matrix,
    bounds: &[Vec<Bound>],
    scope: &Scope,
    backend: Backend,
    progress: &Progress,
) -> Result<Option<Difference>> {
    backend.make_current();
    exactnet_prove::find_difference(network, inputs, bounds, scope, progress)
}

/// [`Distinguishability::decide`] as a function.
pub fn distinguish(
    activation: &Activation,
    domain: &Domain,
    allowed: Bound,
    progress: &Progress,
) -> Result<Separation> {
    Distinguishability { activation, domain, allowed, progress }.decide()
}

/// [`Distinguishability::separating_step`] as a function.
pub fn separating_step(
    activation: &Activation,
    pair: [f64; 2],
    domain: &Domain,
    allowed: Bound,
    progress: &Progress,
) -> Result<Option<Step>> {
    Distinguishability { activation, domain, allowed, progress }.separating_step(pair)
}

impl Separation {
    /// [`Distinguishability::finding`], with an error as the reason for "unknown".
    pub fn finding(&self, activation: &Activation, domain: &Domain, allowed: Bound) -> Finding {
        let question =
            Distinguishability { activation, domain, allowed, progress: &Progress::default() };
        question.finding(self).unwrap_or_else(|error| Finding::unknown(error.to_string()))
    }
}
