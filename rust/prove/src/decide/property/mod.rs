//! Properties of a network: that no input in a box, in no execution, meets some linear conditions.

mod branch;
mod classes;
mod examine;
mod inequality;
mod neurons;
mod part;
#[cfg(test)]
#[path = "../../../tests/unit/property.rs"]
mod tests;
mod violation;

use std::time::{Duration, Instant};

use exactnet_base::{Result, Verdict, reject};
use exactnet_float::Bound;

use self::branch::Branching;
pub use self::branch::Leftover;
pub use self::classes::{ClassVerdict, verify_classes};
use self::examine::Examiner;
pub use self::inequality::Inequality;
pub use self::neurons::Neurons;
pub use self::part::Part;
pub use self::violation::Violation;
use self::violation::on_inputs;
use super::Proof;
use super::search::{Search, Subject};
use super::verdict::Counterexample;
use crate::allowance::Allowance;
use crate::boxes::snapped;

/// A violation is an input in the box at which all inequalities of some clause hold. An output that
/// is NaN is one too, where the inequalities of some clause that name only inputs hold.
#[derive(Clone, Debug)]
pub struct Case {
    /// The box stands for the finite values of the format in it, of which there must be one.
    pub inputs: Vec<Bound>,
    pub clauses: Vec<Vec<Inequality>>,
}

impl Case {
    /// Whether all outputs within these ranges are a violation, everywhere in the box.
    pub fn is_violated_by(&self, outputs: &[Bound]) -> bool {
        let allowed = on_inputs(&self.clauses, self.inputs.len());
        Violation::new(&self.clauses, &allowed).is_certain(&self.inputs, outputs)
    }
}

/// Whether no input in any case produces a violation, in any execution of the scope.
pub type PropertyVerdict = Verdict<Proof, Counterexample, Remainder>;

/// What was still open when the work on a property stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct Remainder {
    pub stop: Stop,
    /// The number of boxes that were bounded.
    pub boxes: u64,
    /// The share of the cases' volume that is open.
    pub left: f64,
    /// A point in it.
    pub input: Vec<f64>,
    /// Present if neurons were being split in some case.
    pub neurons: Option<Neurons>,
}

/// Why the work ended without a verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Timeout,
    /// Too many boxes were bounded, or were open at once.
    Limit,
    /// At single inputs the bounds allow a violation, and no execution that was tried produces one.
    Rounding,
}

/// Decides whether some case has a violation in some execution of the scope. A `timeout` sets the
/// deadline of the subject's progress.
pub fn verify_property(
    subject: Subject,
    cases: &[Case],
    timeout: Option<Duration>,
    search: &dyn Search,
) -> Result<PropertyVerdict> {
    let Subject { network, progress, .. } = subject;
    if let Some(deadline) = timeout.and_then(|timeout| Instant::now().checked_add(timeout)) {
        progress.set_deadline(deadline);
    }
    if let Some(sampled) = network.activations().iter().find(|it| it.is_sampled()) {
        reject!("a property needs the activation's range over intervals, and it is {sampled}");
    }
    let count = network.inputs() + network.outputs();
    let terms =
        cases.iter().flat_map(|case| &case.clauses).flatten().flat_map(Inequality::rough_terms);
    if let Some(variable) = terms.map(|&(variable, _)| variable).find(|&it| it >= count) {
        reject!("there is no variable {variable}; the network has {count} inputs and outputs");
    }
    let allowed: Vec<_> = cases.iter().map(|it| on_inputs(&it.clauses, network.inputs())).collect();
    let mut wholes = Vec::new();
    for ((origin, case), allowed) in (0..).zip(cases).zip(&allowed) {
        let whole =
            |inputs| Part { origin, inputs, violation: Violation::new(&case.clauses, allowed) };
        wholes.push(whole(snapped(&case.inputs, network)?));
    }
    if wholes.is_empty() {
        reject!("the property has no inputs");
    }
    let allowance = Allowance::new(network, subject.scope, progress)?;
    Branching::new(&Examiner::new(subject, &allowance, search)?, &wholes).run()
}
