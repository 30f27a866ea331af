//! Deciding whether single inputs give a violation: by running, by bounds, and then by steering.

use exactnet_float::simd::Backend;
use exactnet_job::{Progress, Result};
use exactnet_network::{Matrix, Network, Spans};
use exactnet_reduction::{Execution, Scope};
use rayon::prelude::*;

use super::part::Part;
use crate::bounds::{Effort, interval_bounds};
use crate::boxes::of_point;
use crate::claim::require_scope;
use crate::outputs::BoxBounder;
use crate::search::refute::{replayed, runs_literally};
use crate::search::steer::steer;
use crate::search::walker::Walker;
use crate::{Counterexample, output_bounds};

pub enum Finding {
    /// No execution of the scope gives a violation there.
    Safe,
    Violated(Box<Counterexample>),
    Open,
}

pub struct Examiner<'a> {
    pub bounder: BoxBounder<'a>,
    pub walker: Walker<'a>,
}

/// Whether to examine every point, or to leave the rest open after the first violation.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Done,
    Violated,
}

impl<'a> Examiner<'a> {
    pub fn new(network: &'a Network, scope: &'a Scope, progress: &'a Progress) -> Result<Self> {
        require_scope(network, scope)?;
        Ok(Self {
            bounder: BoxBounder::new(network, scope, progress)?,
            walker: Walker::new(network, progress)?,
        })
    }

    /// A finding for each part, all of which are single points. The parts are narrowed.
    pub fn examine(&self, parts: &mut [Part], until: Until) -> Result<Vec<Finding>> {
        let BoxBounder { network, scope, progress, .. } = self.bounder;
        let mut findings: Vec<Finding> = parts.iter().map(|_| Finding::Open).collect();
        let points = parts.iter().flat_map(|part| part.point().expect("each part is one point"));
        let points = Matrix::new(points.collect(), network.inputs())?;
        let open = |findings: &[Finding]| -> Vec<u32> {
            let is_violated = |finding| matches!(finding, &Finding::Violated(_));
            let is_over = until == Until::Violated && findings.iter().any(is_violated);
            let is_open = |&row: &u32| !is_over && matches!(findings[row as usize], Finding::Open);
            (0..findings.len() as u32).filter(is_open).collect()
        };

        let plainest = scope.plainest();
        let runs_decide =
            scope.only_execution().is_some() && runs_literally(network) && network.members() == 1;
        for member in 0..network.members() {
            let rows = open(&findings);
            let outputs = network.evaluate(
                &points.select(&rows),
                &plainest,
                member,
                Backend::current(),
                progress,
            )?;
            for (place, &row) in (0..).zip(&rows) {
                match self.witness(&parts[row as usize], outputs.row(place), &plainest, member)? {
                    Some(found) if until == Until::Violated => {
                        findings[row as usize] = Finding::Violated(found);
                        break;
                    }
                    Some(found) => findings[row as usize] = Finding::Violated(found),
                    None if runs_decide => findings[row as usize] = Finding::Safe,
                    None => {}
                }
            }
        }

        let rows = open(&findings);
        let both = parts.par_iter_mut().zip(&mut findings).enumerate();
        both.filter(|(row, _)| rows.binary_search(&(*row as u32)).is_ok()).try_for_each(
            |(_, (part, finding))| {
                if part.narrow(&self.bounder, None)?.is_none() {
                    *finding = Finding::Safe;
                }
                progress.check()
            },
        )?;

        let rows = open(&findings);
        let bounds = interval_bounds(
            network,
            Spans::of_points(&points.select(&rows)),
            scope,
            Effort::Proportionate,
            progress,
        )?;
        for (&row, outputs) in rows.iter().zip(bounds) {
            let Part { inputs, violation, .. } = &mut parts[row as usize];
            if !violation.remains_possible(inputs, &outputs) {
                findings[row as usize] = Finding::Safe;
            }
        }

        for member in (0..network.members()).filter(|_| scope.order.is_none()) {
            let rows = open(&findings);
            let violations: Vec<_> =
                rows.iter().map(|&row| &parts[row as usize].violation).collect();
            let steered = steer(&self.walker, &points.select(&rows), &violations, scope, member)?;
            let run = |(&row, execution): (&u32, Execution)| {
                let got = network.evaluate(
                    &points.select(&[row]),
                    &execution,
                    member,
                    Backend::current(),
                    progress,
                )?;
                self.witness(&parts[row as usize], got.row(0), &execution, member)
            };
            let found: Vec<_> = rows.par_iter().zip(steered).map(run).collect::<Result<_>>()?;
            for (&row, found) in rows.iter().zip(found) {
                findings[row as usize] = found.map_or(Finding::Open, Finding::Violated);
            }
        }
        Ok(findings)
    }

    /// The run that `got` these outputs at the part's point, if it is sure to be a violation.
    fn witness(
        &self,
        part: &Part,
        got: &[f64],
        execution: &Execution,
        member: usize,
    ) -> Result<Option<Box<Counterexample>>> {
        let BoxBounder { network, progress, .. } = self.bounder;
        if !part.violation.is_certain(&part.inputs, &of_point(got)) {
            return Ok(None);
        }
        let input = part.point().expect("the part is one point");
        if !runs_literally(network) {
            let (point, scope) =
                (Matrix::new(input.clone(), input.len())?, Scope::from(execution.clone()));
            let bounds = output_bounds(network, &point, &scope, progress)?;
            if !part.violation.is_certain(&part.inputs, &bounds[0]) {
                return Ok(None);
            }
        }
        let (row, got, execution) = (part.origin, got.to_vec(), execution.clone());
        let found = Counterexample { row, input, got, execution, member };
        Ok(Some(Box::new(replayed(network, found, progress)?)))
    }
}
