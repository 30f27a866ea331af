//! What the prover asks of a search for counterexamples, which it does not trust.
//!
//! A search returns plans, points, slopes and priorities. The prover checks that a plan is in the
//! scope and that a point is in its box, and runs them itself. Any slopes give a bound. So a bad search
//! can only cost time, or leave a verdict unknown.

use exactnet_base::{Progress, Result};
use exactnet_graph::{Matrix, Network, NetworkScope, Plan};

use super::property::{Leftover, Part, Violation};
use crate::domains::lines::Relaxation;
use crate::domains::lines::ascent::Ascent;

/// The network and the scope that a claim is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub network: &'a Network,
    pub scope: &'a NetworkScope,
    pub progress: &'a Progress,
}

pub trait Search: Sync {
    /// Plans that are worth trying at any input.
    fn plans(&self, subject: Subject) -> Vec<Plan>;

    /// For each point, a plan whose rounding errors push toward that point's violation.
    fn steer(
        &self,
        subject: Subject,
        points: &Matrix,
        violations: &[&Violation],
        member: usize,
    ) -> Result<Vec<Plan>>;

    /// Begins a search for inputs that violate a property.
    fn scout<'a>(&self, subject: Subject<'a>) -> Box<dyn Scout + 'a>;

    /// Begins a search for slopes and splits in one relaxation.
    fn ascent<'a>(&self, relaxation: &Relaxation, progress: &'a Progress) -> Box<dyn Ascent + 'a>;
}

pub trait Scout {
    /// Looks into the parts that are still `open`, and into the `wholes` that they belong to.
    fn look<'a>(&mut self, wholes: &[Part<'a>], open: &[Leftover<'a>]) -> Result<Sighting>;
}

#[derive(Default)]
pub struct Sighting {
    /// About how far each open part is from a violation.
    pub distances: Vec<f64>,
    /// Points that come near to a violation, each with the index of its whole.
    pub suspects: Vec<(u32, Vec<f64>)>,
}

impl Subject<'_> {
    /// The search's plans that are in the scope, other than the plainest.
    pub(super) fn other_plans(self, search: &dyn Search) -> Vec<Plan> {
        let (plainest, mut plans) = (self.scope.plainest(), search.plans(self));
        plans.retain(|plan| *plan != plainest && self.scope.contains(plan, self.network.format()));
        plans
    }
}
