//! Nothing that a search suggests can make a verdict wrong.

use exactnet_base::{Progress, Random, Result, Verdict};
use exactnet_float::{Bound, Rounding};
use exactnet_graph::{Matrix, Network, NetworkScope, Plan, Table};
use exactnet_prove::{
    Ascent, Case, Guess, Lead, Leftover, Objective, Part, Relaxation, Scout, Search, Sighting,
    Subject, Task, Violation, verify, verify_property,
};
use exactnet_sum::{Execution, Scope};

use crate::draws::*;

/// It suggests a plan that is outside the scope, points that are outside the box, and no distances.
/// It claims that any slopes close a branch.
struct Liar;

impl Search for Liar {
    fn plans(&self, _: Subject) -> Vec<Plan> {
        vec![Execution { rounding: Rounding::Up, ..Execution::default() }.into()]
    }

    fn steer(
        &self,
        subject: Subject,
        points: &Matrix,
        _: &[&Violation],
        _: usize,
    ) -> Result<Vec<Plan>> {
        Ok(vec![self.plans(subject).remove(0); points.rows()])
    }

    fn scout<'a>(&self, _: Subject<'a>) -> Box<dyn Scout + 'a> {
        Box::new(Self)
    }

    fn ascent<'a>(&self, _: &Relaxation, _: &'a Progress) -> Box<dyn Ascent + 'a> {
        Box::new(Self)
    }
}

impl Ascent for Liar {
    fn tighten(&self, tasks: &[Task]) -> Result<Vec<Guess>> {
        let mut random = Random::new(tasks.iter().map(|it| 1 + it.splits.len() as u64).sum());
        let numbers = [0.0, 1.0, 1.0, -1.0, -1.0, 0.5, -0.5, 1e38, f32::INFINITY, f32::NAN];
        let guess = |_| Guess {
            bound: 1.0,
            weights: (0..random.below(4)).map(|_| random.among(&numbers).into()).collect(),
            slopes: (0..random.below(6)).map(|_| random.among(&numbers)).collect(),
            state: Vec::new(),
            split: Some((random.below(5), random.among(&[0, 1, 1, 1, 2, 9]))),
        };
        Ok(tasks.iter().skip(tasks.len() / 8).map(guess).collect())
    }

    fn separate(&self, tasks: &[Task]) -> Result<(Vec<Guess>, Option<Lead>)> {
        Ok((self.tighten(tasks)?, Some(Lead { inputs: vec![f64::NAN; 99], distance: -1.0 })))
    }

    fn descend(&self, _: &[&[Objective]], _: u64) -> Result<Option<Lead>> {
        Ok(Some(Lead { inputs: Vec::new(), distance: -2.0 }))
    }
}

impl Scout for Liar {
    fn look<'a>(&mut self, _: &[Part<'a>], _: &[Leftover<'a>]) -> Result<Sighting> {
        let suspects =
            vec![(0, vec![64.0; 3]), (0, vec![8.0, 0.9, 1.0]), (0, vec![]), (7, vec![8.0; 3])];
        Ok(Sighting { distances: Vec::new(), suspects })
    }
}

/// At (8, 1, 1) it gives 8 from left to right, 10 in another order, and 12 if it rounds up.
fn sum() -> Network {
    network(&activation("identity", ieee(5, 2)), &[(&[1.0; 3], &[0.0])])
}

#[test]
fn a_plan_outside_the_scope_refutes_nothing_and_a_fruitless_search_proves_nothing() {
    let (network, progress) = (&sum(), &Progress::default());
    let verdict = |y: f64, scope: NetworkScope| {
        let (x, y) =
            (Matrix::new(vec![8.0, 1.0, 1.0], 3).unwrap(), Matrix::new(vec![y], 1).unwrap());
        let table = Table::new(x, y, network.format()).unwrap();
        verify(Subject { network, scope: &scope, progress }, &table, &Liar).unwrap().status()
    };
    assert_eq!(verdict(8.0, Scope::ANY_ORDER.into()), "unknown");
    assert_eq!(verdict(8.0, Execution::default().into()), "proved");
    assert_eq!(verdict(12.0, Execution::default().into()), "refuted");
}

#[test]
fn a_point_outside_the_box_refutes_nothing_and_no_part_is_lost() {
    let (network, progress, scope) = (&sum(), &Progress::default(), &Scope::ANY_ORDER.into());
    let verdict = |clause: Vec<_>| {
        let inputs = vec![Bound::between(0.0, 8.0), Bound::between(0.0, 1.0), Bound::of(1.0)];
        let cases = [Case { inputs, clauses: vec![clause] }];
        verify_property(Subject { network, scope, progress }, &cases, None, &Liar).unwrap()
    };
    assert!(verdict(vec![at_least(3, 11.0)]).is_proved());
    // Only another order gives 10 at this input, and the search suggests none.
    assert_eq!(verdict(vec![at_least(3, 10.0), at_least(0, 8.0)]).status(), "unknown");
    assert!(
        matches!(verdict(vec![at_least(3, 8.0)]), Verdict::Refuted(found) if found.input[0] <= 8.0)
    );
}

#[test]
fn no_slopes_and_no_splits_close_a_branch_that_has_a_violation() {
    let (mut draws, format, progress) = (Draws::new(), ieee(4, 3), &Progress::default());
    let (relu, inputs) = (activation("relu", format), vec![Bound::between(1.0, 1.125); 10]);
    let (points, plan) = (every_point(&inputs, &format), Plan::from(Execution::default()));
    for _ in 0..40 {
        let network = &draws.network(&relu, &[10, 4, 3, 1]);
        let greatest = run(network, &points, &plan).concat().into_iter().fold(-INF, f64::max);
        // A negative weight would turn the second inequality into one that never holds.
        let clause = vec![at_least(10, greatest), at_least(10, greatest - 1.0)];
        let cases = [Case { inputs: inputs.clone(), clauses: vec![clause] }];
        let subject = Subject { network, scope: &plan.clone().into(), progress };
        assert_eq!(verify_property(subject, &cases, None, &Liar).unwrap().status(), "refuted");
    }
}
