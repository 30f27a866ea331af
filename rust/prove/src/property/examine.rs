//! Deciding whether single inputs give a violation: by running, by bounds, and then by steering.

use exactnet_base::{Progress, Result};
use exactnet_graph::{Matrix, Network, Spans};
use exactnet_sum::{Execution, Scope};
use rayon::prelude::*;

use super::part::Part;
use crate::bounds::{Effort, interval_bounds};
use crate::boxes::of_point;
use crate::claim::{has_one_run, require_scope, runs_literally};
use crate::outputs::BoxBounder;
use crate::search::refute::replayed;
use crate::search::steer::{choices, steer};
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
    is_literal: bool,
    one_run_decides: bool,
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
    findings: Vec<Finding>,
    until: Until,
}

impl Batch<'_, '_> {
    /// The rows that still need work, ascending.
    fn open(&self) -> Vec<u32> {
        let is_violated = |finding| matches!(finding, &Finding::Violated(_));
        let is_over = self.until == Until::Violated && self.findings.iter().any(is_violated);
        let is_open = |&row: &u32| !is_over && matches!(self.findings[row as usize], Finding::Open);
        (0..self.findings.len() as u32).filter(is_open).collect()
    }
}

impl<'a> Examiner<'a> {
    pub fn new(network: &'a Network, scope: &'a Scope, progress: &'a Progress) -> Result<Self> {
        require_scope(network, scope)?;
        let is_literal = runs_literally(network);
        Ok(Self {
            bounder: BoxBounder::new(network, scope, progress)?,
            walker: Walker::new(network, progress)?,
            is_literal,
            one_run_decides: is_literal && has_one_run(network, scope),
        })
    }

    /// A finding for each part, all of which are single points. The parts are narrowed.
    pub fn examine(&self, parts: &mut [Part], until: Until) -> Result<Vec<Finding>> {
        let BoxBounder { network, scope, .. } = self.bounder;
        let points = parts.iter().flat_map(|part| part.point().expect("each part is one point"));
        let points = Matrix::new(points.collect(), network.inputs())?;
        let findings = parts.iter().map(|_| Finding::Open).collect();
        let mut batch = Batch { parts, points, findings, until };

        self.run(&mut batch, &scope.plainest())?;
        if self.one_run_decides {
            batch.open().into_iter().for_each(|row| batch.findings[row as usize] = Finding::Safe);
        }
        self.bound(&mut batch)?;
        if scope.order.is_none() && !batch.open().is_empty() {
            let choices = choices(scope, network.format());
            (0..network.members())
                .try_for_each(|member| self.steer(&mut batch, &choices, member))?;
            // Where rounding errors are too large to go by slopes, chance may still find one.
            choices.iter().try_for_each(|execution| self.run(&mut batch, execution))?;
        }
        Ok(batch.findings)
    }

    /// Runs the open points under one execution, with each member of the activation's band.
    fn run(&self, batch: &mut Batch, execution: &Execution) -> Result<()> {
        for member in 0..self.walker.network.members() {
            let rows = batch.open();
            if rows.is_empty() {
                break;
            }
            let outputs = self.walker.outputs(&batch.points.select(&rows), execution, member)?;
            for (place, row) in (0..).zip(rows) {
                let part = &batch.parts[row as usize];
                if let Some(found) = self.witness(part, outputs.row(place), execution, member)? {
                    batch.findings[row as usize] = Finding::Violated(found);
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
        let BoxBounder { network, scope, progress, .. } = self.bounder;
        let rows = batch.open();
        let all = batch.parts.par_iter_mut().zip(&mut batch.findings).enumerate();
        let open = all.filter(|(row, _)| rows.binary_search(&(*row as u32)).is_ok());
        open.try_for_each(|(_, (part, finding))| {
            if part.narrow(&self.bounder, None)?.is_none() {
                *finding = Finding::Safe;
            }
            progress.check()
        })?;

        let rows = batch.open();
        let points = batch.points.select(&rows);
        let spans = Spans::of_points(&points);
        let bounds = interval_bounds(network, spans, scope, Effort::Proportionate, progress)?;
        for (row, outputs) in rows.into_iter().zip(bounds) {
            let Part { inputs, violation, .. } = &mut batch.parts[row as usize];
            if !violation.remains_possible(inputs, &outputs) {
                batch.findings[row as usize] = Finding::Safe;
            }
        }
        Ok(())
    }

    /// Runs each open point under an execution that is steered toward its violation.
    fn steer(&self, batch: &mut Batch, choices: &[Execution], member: usize) -> Result<()> {
        let (rows, Batch { parts, points, .. }) = (batch.open(), &*batch);
        let violations: Vec<_> = rows.iter().map(|&row| &parts[row as usize].violation).collect();
        let steered = steer(&self.walker, &points.select(&rows), &violations, choices, member)?;
        let run = |(&row, execution): (&u32, Execution)| {
            let got = self.walker.outputs(&points.select(&[row]), &execution, member)?;
            self.witness(&parts[row as usize], got.row(0), &execution, member)
        };
        let found: Vec<_> = rows.par_iter().zip(steered).map(run).collect::<Result<_>>()?;
        for (row, found) in rows.into_iter().zip(found) {
            batch.findings[row as usize] = found.map_or(Finding::Open, Finding::Violated);
        }
        Ok(())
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
        if !self.is_literal {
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
