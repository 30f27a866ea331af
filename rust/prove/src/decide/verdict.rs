use exactnet_base::Verdict;
use exactnet_float::Bound;
use exactnet_graph::Plan;

use super::Proof;

/// Whether every output equals its target, in every execution of the scope.
pub type TableVerdict = Verdict<Proof, Counterexample, Doubt>;

/// A run in the scope that refutes a claim. It has been replayed on the softfloat.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    /// The row of the table or of the inputs, or the case of the property.
    pub row: u32,
    pub input: Vec<f64>,
    pub got: Vec<f64>,
    pub plan: Plan,
    /// Which member of the activation's band was used throughout.
    pub member: usize,
}

/// An output whose bounds did not close on its target, though no execution tried missed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub row: u32,
    pub input: Vec<f64>,
    pub output: usize,
    pub bound: Bound,
}
