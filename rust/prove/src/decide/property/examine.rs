//! Deciding whether single inputs violate a claim: by running, by bounds, and then by steering.

use std::sync::OnceLock;

use exactnet_base::{Result, Verdict};
use exactnet_graph::{Matrix, Plan, Spans};
use rayon::prelude::*;

use super::part::Part;
use crate::allowance::Allowance;
use crate::boxes::of_point;
use crate::decide::run::Runner;
use crate::decide::search::{Search, Subject};
use crate::decide::verdict::Counterexample;
use crate::domains::intervals::{Effort, interval_bounds};
use crate::outputs::BoxBounder;

/// Whether no execution of the scope produces a violation at one point.
pub type PointVerdict = Verdict<(), Box<Counterexample>, ()>;

pub struct Examiner<'a> {
    pub bounder: BoxBounder<'a>,
    pub runner: Runner<'a>,
    pub search: &'a dyn Search,
    other_plans: OnceLock<Vec<Plan>>,
}

/// Whether to examine every point, or to leave the rest open after the first violation.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Done,
    Violated,
}

/// The points under examination, a row for each.
struct Batch<'p, 'a> {
    parts: &'p mut [Part<'a>],
    points: Matrix,
    verdicts: Vec<PointVerdict>,
    until: Until,
}

impl Batch<'_, '_> {
    /// The rows that still need work, ascending.
    fn open(&self) -> Vec<u32> {
        let is_violated = |verdict| matches!(verdict, &Verdict::Refuted(_));
        let is_over = self.until == Until::Violated && self.verdicts.iter().any(is_violated);
        let is_open =
            |&row: &u32| !is_over && matches!(self.verdicts[row as usize], Verdict::Unknown(()));
        (0..self.verdicts.len() as u32).filter(is_open).collect()
    }
}

impl<'a> Examiner<'a> {
    pub fn new(
        subject: Subject<'a>,
        allowance: &'a Allowance,
        search: &'a dyn Search,
    ) -> Result<Self> {
        let Subject { network, scope, progress } = subject;
        scope.require(network)?;
        let bounder = BoxBounder::new(allowance, scope, progress);
        Ok(Self { bounder, runner: Runner::new(subject), search, other_plans: OnceLock::new() })
    }

    /// A verdict for each part, all of which are single points. The parts are narrowed.
    pub fn examine(&self, parts: &mut [Part], until: Until) -> Result<Vec<PointVerdict>> {
        let BoxBounder { network, scope, .. } = self.bounder;
        let points = parts.iter().flat_map(|part| part.point().expect("each part is one point"));
        let points = Matrix::new(points.collect(), network.inputs())?;
        let verdicts = parts.iter().map(|_| Verdict::Unknown(())).collect();
        let mut batch = Batch { parts, points, verdicts, until };

        self.run(&mut batch, &scope.plainest())?;
        if self.runner.one_run_decides() {
            batch
                .open()
                .into_iter()
                .for_each(|row| batch.verdicts[row as usize] = Verdict::Proved(()));
        }
        self.bound(&mut batch)?;
        if scope.only_plan().is_none() && !batch.open().is_empty() {
            (0..network.members()).try_for_each(|member| self.steer(&mut batch, member))?;
            // Where rounding errors are too large to go by slopes, chance may still find one.
            let plans =
                self.other_plans.get_or_init(|| self.runner.subject.other_plans(self.search));
            plans.iter().try_for_each(|plan| self.run(&mut batch, plan))?;
        }
        Ok(batch.verdicts)
    }

    /// Runs the open points under one plan, with each member of the activation's band.
    fn run(&self, batch: &mut Batch, plan: &Plan) -> Result<()> {
        for member in 0..self.bounder.network.members() {
            let rows = batch.open();
            if rows.is_empty() {
                break;
            }
            let outputs = self.runner.outputs(&batch.points.select(&rows), plan, member)?;
            for (place, row) in (0..).zip(rows) {
                let part = &batch.parts[row as usize];
                if let Some(found) = self.witness(part, outputs.row(place), plan, member)? {
                    batch.verdicts[row as usize] = Verdict::Refuted(found);
                    if batch.until == Until::Violated {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Linear bounds first, and then the slower intervals at the points that those leave open.
    fn bound(&self, batch: &mut Batch) -> Result<()> {
        let BoxBounder { allowance, scope, progress, .. } = self.bounder;
        let rows = batch.open();
        let all = batch.parts.par_iter_mut().zip(&mut batch.verdicts).enumerate();
        let open = all.filter(|(row, _)| rows.binary_search(&(*row as u32)).is_ok());
        open.try_for_each(|(_, (part, verdict))| {
            if part.narrow(&self.bounder, None)?.is_none() {
                *verdict = Verdict::Proved(());
            }
            progress.check()
        })?;

        let rows = batch.open();
        let points = batch.points.select(&rows);
        let spans = Spans::of_points(&points);
        let bounds = interval_bounds(allowance, spans, scope, Effort::Proportionate, progress)?;
        for (row, outputs) in rows.into_iter().zip(bounds) {
            let Part { inputs, violation, .. } = &mut batch.parts[row as usize];
            if !violation.remains_possible(inputs, &outputs) {
                batch.verdicts[row as usize] = Verdict::Proved(());
            }
        }
        Ok(())
    }

    /// Runs each open point under a plan that the search has steered toward its violation.
    fn steer(&self, batch: &mut Batch, member: usize) -> Result<()> {
        let (rows, Batch { parts, points, .. }) = (batch.open(), &*batch);
        let violations: Vec<_> = rows.iter().map(|&row| &parts[row as usize].violation).collect();
        let subject = self.runner.subject;
        let steered = self.search.steer(subject, &points.select(&rows), &violations, member)?;
        let run = |(&row, plan): (&u32, Plan)| {
            if !subject.scope.contains(&plan, subject.network.format()) {
                return Ok(None);
            }
            let got = self.runner.outputs(&points.select(&[row]), &plan, member)?;
            self.witness(&parts[row as usize], got.row(0), &plan, member)
        };
        let found: Vec<_> = rows.par_iter().zip(steered).map(run).collect::<Result<_>>()?;
        for (row, found) in rows.into_iter().zip(found) {
            batch.verdicts[row as usize] = found.map_or(Verdict::Unknown(()), Verdict::Refuted);
        }
        Ok(())
    }

    /// The run that `got` these outputs at the part's point, if it is sure to be a violation.
    fn witness(
        &self,
        part: &Part,
        got: &[f64],
        plan: &Plan,
        member: usize,
    ) -> Result<Option<Box<Counterexample>>> {
        if !part.violation.is_certain(&part.inputs, &of_point(got)) {
            return Ok(None);
        }
        let input = part.point().expect("the part is one point");
        let bounds =
            self.runner.bounds_unless_literal(&Matrix::new(input.clone(), input.len())?, plan)?;
        if bounds.is_some_and(|bounds| !part.violation.is_certain(&part.inputs, &bounds[0])) {
            return Ok(None);
        }
        let (row, got, plan) = (part.origin, got.to_vec(), plan.clone());
        Ok(Some(Box::new(self.runner.replayed(Counterexample {
            row,
            input,
            got,
            plan,
            member,
        })?)))
    }
}
