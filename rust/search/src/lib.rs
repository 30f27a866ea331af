//! Searches for the inputs and executions that refute a claim about a network, and for the slopes
//! and splits that help to prove one.
//!
//! The functions here are the prover's, with this crate's search at their side. The prover checks
//! all that the search suggests, so nothing here can make a verdict wrong.

mod difference;
mod relaxed;
mod scout;
mod slopes;
mod steer;

use std::time::Duration;

use exactnet_base::{Progress, Result};
use exactnet_graph::{Matrix, Network, NetworkScope, Plan, Table};
use exactnet_prove::{
    Ascent, Case, ClassVerdict, PropertyVerdict, Relaxation, Scout, Search, Subject, TableVerdict,
    Violation,
};
use exactnet_sum::Execution;

pub use self::difference::{Difference, find_difference, find_difference_in_box};

/// Decides whether the network returns the table's targets in every execution of the scope.
pub fn verify(
    network: &Network,
    table: &Table,
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<TableVerdict> {
    exactnet_prove::verify(Subject { network, scope: &scope.into(), progress }, table, &Searcher)
}

/// Decides at each row whether every execution predicts the same class.
pub fn verify_classes(
    network: &Network,
    inputs: &Matrix,
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<Vec<ClassVerdict>> {
    let subject = Subject { network, scope: &scope.into(), progress };
    exactnet_prove::verify_classes(subject, inputs, &Searcher)
}

/// Decides whether some case has a violation in some execution of the scope.
pub fn verify_property(
    network: &Network,
    cases: &[Case],
    scope: impl Into<NetworkScope>,
    timeout: Option<Duration>,
    progress: &Progress,
) -> Result<PropertyVerdict> {
    let subject = Subject { network, scope: &scope.into(), progress };
    exactnet_prove::verify_property(subject, cases, timeout, &Searcher)
}

/// One step of a search makes about this many products at most.
const MOST_PRODUCTS: usize = 1 << 32;

fn affordable_runs(network: &Network) -> usize {
    (MOST_PRODUCTS / network.work().max(1)).max(4)
}

struct Searcher;

impl Search for Searcher {
    fn plans(&self, subject: Subject) -> Vec<Plan> {
        match subject.scope.only_plan() {
            Some(plan) => vec![plan.clone()],
            None => executions(subject).into_iter().map(Plan::from).collect(),
        }
    }

    fn steer(
        &self,
        subject: Subject,
        points: &Matrix,
        violations: &[&Violation],
        member: usize,
    ) -> Result<Vec<Plan>> {
        steer::steer(subject, points, violations, &executions(subject), member)
    }

    fn scout<'a>(&self, subject: Subject<'a>) -> Box<dyn Scout + 'a> {
        Box::new(scout::Sampler::new(subject))
    }

    fn ascent<'a>(&self, relaxation: &Relaxation, progress: &'a Progress) -> Box<dyn Ascent + 'a> {
        Box::new(relaxed::Model::new(relaxation, progress))
    }
}

/// The executions that are worth trying in a layer, the plainest first.
fn executions(Subject { network, scope, .. }: Subject) -> Vec<Execution> {
    let terms = network.graph().nodes().iter().filter_map(|it| it.operation.terms()).max();
    let mut all =
        exactnet_orders::candidates(scope.of_neurons(), network.format(), terms.unwrap_or(1));
    all.truncate(affordable_runs(network));
    all
}
