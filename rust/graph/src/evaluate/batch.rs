//! Running a residual on a batch of inputs, each in a lane of its own.

use exactnet_activation::Member;
use exactnet_base::{Progress, Result};
use exactnet_float::Format;
use exactnet_float::simd::{F32Subset, Lanes};
use exactnet_sum::Neuron;

use crate::plan::Plan;
use crate::{Matrix, Residual, Term};

/// The inputs that a thread takes at a time: a whole number of blocks of lanes.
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
    /// The same format, if its values are all `f32`.
    pub subset: Option<F32Subset>,
    pub inputs: &'a Matrix,
    pub progress: &'a Progress,
}

impl Batch<'_> {
    /// `arithmetics` has one for each stage.
    pub fn run<A: Lanes>(&self, arithmetics: &[A], rows: &[u32]) -> Result<Answers> {
        let mut answers = Answers { rows: rows.to_vec(), outputs: Vec::new(), spoiled: Vec::new() };
        for rows in rows.chunks(A::WIDTH) {
            self.run_block(arithmetics, rows, &mut answers)?;
            self.progress.advance(rows.len())?;
        }
        Ok(answers)
    }

    fn run_block<A: Lanes>(
        &self,
        arithmetics: &[A],
        rows: &[u32],
        answers: &mut Answers,
    ) -> Result<()> {
        let mut values = Values::<A>::with_room(self.inputs.columns());
        for column in 0..self.inputs.columns() {
            values.push(arithmetics[0], rows.len(), |lane| self.inputs.row(rows[lane])[column]);
        }
        let mut spoiled = [false; BATCH];
        let mut stack = Vec::new();
        let table = self.member.table().zip(self.subset).filter(|_| A::WIDTH > 1);
        let last = self.residual.stages.len() - 1;
        let (start, width) = (answers.outputs.len(), self.residual.stages[last].rows());
        answers.outputs.resize(start + rows.len() * width, 0.0);

        for (index, (stage, programs)) in self.residual.stages.iter().zip(self.plan).enumerate() {
            // A result is loaded as the stage that reads it sees it.
            let (arithmetic, reader) = (arithmetics[index], arithmetics[last.min(index + 1)]);
            for &constant in &stage.constants {
                values.lanes.push(arithmetic.operand(constant));
            }
            spoiled.iter_mut().zip(values.non_finite).for_each(|(lane, count)| *lane |= count > 0);
            let table = table.filter(|_| values.non_finite == [0; BATCH]);
            let mut next = Values::<A>::with_room(stage.rows());
            for (row, program) in programs.iter().enumerate() {
                self.progress.check()?;
                let terms = stage.row(row);
                let term = |i: usize| (terms[i].weight, values.lanes[terms[i].source as usize]);
                let bias = arithmetic.bias(stage.bias[row]);
                let sums = program.run(Neuron { arithmetic, bias, term }, &mut stack);
                // The sign of a zero would depend on which zero terms were left out.
                let sum = |lane| {
                    if values.spoils(terms, lane) { f64::NAN } else { A::get(&sums, lane) + 0.0 }
                };
                if let Some((table, subset)) = table.filter(|_| index < last) {
                    // Finding all the patterns first lets the compiler vectorise that.
                    let mut patterns = [0u16; BATCH];
                    for (lane, pattern) in patterns[..A::WIDTH].iter_mut().enumerate() {
                        *pattern = subset.round(A::get(&sums, lane) as f32 + 0.0);
                    }
                    next.push(reader, rows.len(), |lane| table[usize::from(patterns[lane])]);
                } else if index < last {
                    next.push(reader, rows.len(), |lane| self.member.apply(sum(lane), self.format));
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
    non_finite: [u32; BATCH],
}

impl<A: Lanes> Values<A> {
    fn with_room(count: usize) -> Self {
        Self { lanes: Vec::with_capacity(count), non_finite: [0; BATCH] }
    }

    fn push(&mut self, arithmetic: A, count: usize, value: impl Fn(usize) -> f64) {
        let lanes = arithmetic.load(value, count);
        for lane in 0..A::WIDTH {
            self.non_finite[lane] += u32::from(!A::get(&lanes, lane).is_finite());
        }
        self.lanes.push(lanes);
    }

    /// Whether an infinity or NaN meets a weight that is not among `terms`, and so is zero.
    fn spoils(&self, terms: &[Term], lane: usize) -> bool {
        let is_non_finite =
            |term: &&Term| !A::get(&self.lanes[term.source as usize], lane).is_finite();
        self.non_finite[lane] > 0
            && self.non_finite[lane] as usize > terms.iter().filter(is_non_finite).count()
    }
}
