//! Nothing that a search suggests can make a verdict wrong.

use exactnet_base::{Progress, Result, Verdict};
use exactnet_float::{Bound, Rounding};
use exactnet_graph::{Matrix, Network, NetworkScope, Plan, Table};
use exactnet_prove::{
    Case, Leftover, Part, Scout, Search, Sighting, Subject, Violation, verify, verify_property,
};
use exactnet_sum::{Execution, Scope};

use crate::draws::*;

/// It suggests a plan that is outside the scope, points that are outside the box, and no distances.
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
