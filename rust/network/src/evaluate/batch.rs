//! Running a residual on a batch of inputs, each in a lane of its own.

use exactnet_activation::Member;
use exactnet_float::Format;
use exactnet_float::simd::Lanes;
use exactnet_job::{Progress, Result};
use exactnet_reduction::Neuron;

use crate::plan::Plan;
use crate::{Matrix, Residual, Term};

/// Inputs to a task: a whole number of blocks of lanes.
pub const BATCH: usize = 64;

/// The outputs at some rows of the input.
pub struct Answers {
    pub rows: Vec<u32>,
    pub outputs: Vec<f64>,
    /// Rows at which an input or hidden value was not finite, so that a residual does not hold.
    pub spoiled: Vec<u32>,
}

pub struct Batch<'a> {
    pub residual: &'a Residual,
    pub plan: &'a Plan,
    pub member: &'a Member,
    pub format: &'a Format,
    pub inputs: &'a Matrix,
    pub progress: &'a Progress,
}

impl Batch<'_> {
    pub fn run<A: Lanes>(&self, arithmetic: A, rows: &[u32]) -> Result<Answers> {
        let mut answers = Answers { rows: rows.to_vec(), outputs: Vec::new(), spoiled: Vec::new() };
        for rows in rows.chunks(A::WIDTH) {
            self.run_block(arithmetic, rows, &mut answers)?;
            self.progress.advance(rows.len())?;
        }
        Ok(answers)
    }

    fn run_block<A: Lanes>(
        &self,
        arithmetic: A,
        rows: &[u32],
        answers: &mut Answers,
    ) -> Result<()> {
        let mut values = Values::<A>::new();
        for column in 0..self.inputs.columns() {
            values.push(arithmetic, rows.len(), |lane| self.inputs.row(rows[lane])[column]);
        }
        let mut spoiled = [false; BATCH];
        let mut stack = Vec::new();
        let last = self.residual.stages.len() - 1;
        let (start, width) = (answers.outputs.len(), self.residual.stages[last].rows());
        answers.outputs.resize(start + rows.len() * width, 0.0);

        for (index, (stage, programs)) in self.residual.stages.iter().zip(self.plan).enumerate() {
            for &constant in &stage.constants {
                values.lanes.push(arithmetic.operand(constant));
            }
            spoiled.iter_mut().zip(values.non_finite).for_each(|(lane, count)| *lane |= count > 0);
            let mut next = Values::<A>::new();
            for (row, program) in programs.iter().enumerate() {
                self.progress.check()?;
                let terms = stage.row(row);
                let term = |i: usize| (terms[i].weight, values.lanes[terms[i].source as usize]);
                let bias = arithmetic.operand(stage.bias[row]);
                let sums = program.run(Neuron { arithmetic, bias, term }, &mut stack);
                // The sign of a zero would depend on which zero terms were left out.
                let sum = |lane| {
                    if values.spoils(terms, lane) { f64::NAN } else { A::get(&sums, lane) + 0.0 }
                };
                if index < last {
                    next.push(arithmetic, rows.len(), |lane| {
                        self.member.apply(sum(lane), self.format)
                    });
                } else {
                    (0..rows.len())
                        .for_each(|lane| answers.outputs[start + lane * width + row] = sum(lane));
                }
            }
            values = next;
        }
        if !self.residual.is_whole {
            answers.spoiled.extend(
                rows.iter().zip(spoiled).filter(|&(_, spoiled)| spoiled).map(|(row, _)| row),
            );
        }
        Ok(())
    }
}

/// The inputs of a stage, for one block of rows.
struct Values<A: Lanes> {
    lanes: Vec<A::Value>,
    /// How many are infinite or NaN, in each lane.
    non_finite: [usize; BATCH],
}

impl<A: Lanes> Values<A> {
    fn new() -> Self {
        Self { lanes: Vec::new(), non_finite: [0; BATCH] }
    }

    fn push(&mut self, arithmetic: A, count: usize, value: impl Fn(usize) -> f64) {
        let lanes = arithmetic.load(value, count);
        for lane in 0..A::WIDTH {
            self.non_finite[lane] += usize::from(!A::get(&lanes, lane).is_finite());
        }
        self.lanes.push(lanes);
    }

    /// Whether an infinity or NaN meets a weight that is not among `terms`, and so is zero.
    fn spoils(&self, terms: &[Term], lane: usize) -> bool {
        let is_non_finite =
            |term: &&Term| !A::get(&self.lanes[term.source as usize], lane).is_finite();
        self.non_finite[lane] > 0
            && self.non_finite[lane] > terms.iter().filter(is_non_finite).count()
    }
}
