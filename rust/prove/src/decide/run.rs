//! Running a network, and deciding what a run shows.

use exactnet_base::Result;
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, same};
use exactnet_graph::{Matrix, Plan};

use super::search::Subject;
use super::verdict::Counterexample;
use crate::operations::joint::divides;
use crate::{evaluate, output_bounds};

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub subject: Subject<'a>,
    /// Evaluation has one zero and one NaN. If an operation distinguishes more, a run may not be
    /// what hardware returns, and it refutes a claim only if bounds confirm that.
    is_literal: bool,
}

impl<'a> Runner<'a> {
    /// This reads the activations' whole tables.
    pub fn new(subject: Subject<'a>) -> Self {
        let activations = subject.network.activations();
        let sees_signs = subject.network.graph().nodes().iter().any(divides);
        let is_literal =
            !sees_signs && activations.iter().all(|it| it.ignores_signs_and_payloads());
        Self { subject, is_literal }
    }

    /// Whether the scope and the band allow just one run, so that running an input decides it.
    pub fn one_run_decides(&self) -> bool {
        let Subject { network, scope, .. } = self.subject;
        self.is_literal && scope.only_plan().is_some() && network.members() == 1
    }

    pub fn outputs(&self, inputs: &Matrix, plan: &Plan, member: usize) -> Result<Matrix> {
        let Subject { network, progress, .. } = self.subject;
        evaluate(network, inputs, plan, member, Backend::current(), progress)
    }

    /// Bounds on what hardware returns under the plan, or `None` if a run returns exactly that.
    pub fn bounds_unless_literal(
        &self,
        inputs: &Matrix,
        plan: &Plan,
    ) -> Result<Option<Vec<Vec<Bound>>>> {
        let Subject { network, progress, .. } = self.subject;
        (!self.is_literal).then(|| output_bounds(network, inputs, plan, progress)).transpose()
    }

    /// One input alone runs on the whole network, so this rests on neither SIMD nor specialising.
    pub fn replayed(&self, found: Counterexample) -> Result<Counterexample> {
        let Subject { network, progress, .. } = self.subject;
        let input = Matrix::new(found.input.clone(), network.inputs())?;
        let again = evaluate(network, &input, &found.plan, found.member, Backend::Soft, progress)?;
        let replays = again.row(0).iter().zip(&found.got).all(|(&a, &b)| same(a, b));
        assert!(replays, "{found:?} does not replay");
        Ok(found)
    }
}
