//! Running a subnetwork on a batch of inputs, each in a lane of its own.

use exactnet_activation::Member;
use exactnet_base::{Progress, Result};
use exactnet_float::simd::{Backend, F32Lanes, F32Subset, Lanes};
use exactnet_graph::{LayerPlan, Matrix};
use exactnet_sum::Neuron;

use super::{Programs, Subnetwork, Term};

/// The inputs that a thread takes at a time: a whole number of blocks of lanes.
pub const BATCH: usize = 64;
/// The most lanes in a block.
const WIDEST: usize = <&F32Lanes>::WIDTH;

/// The outputs at some rows of the input.
pub struct Answers {
    pub rows: Vec<u32>,
    pub outputs: Vec<f64>,
    /// Rows at which an input or hidden value was not finite, so that a subnetwork does not hold.
    pub spoiled: Vec<u32>,
}

pub struct Batch<'a> {
    pub subnetwork: &'a Subnetwork,
    pub programs: &'a Programs,
    /// One for each stage.
    pub plans: &'a [LayerPlan],
    /// The activation between the stages, if there are several.
    pub hidden: Option<&'a Member>,
    pub inputs: &'a Matrix,
    pub backend: Backend,
    pub progress: &'a Progress,
}

impl Batch<'_> {
    pub fn run(&self, rows: &[u32]) -> Result<Answers> {
        let precisions = self.plans.iter().map(|plan| &plan.precision);
        let lanes = precisions.clone().map(|&precision| F32Lanes::new(precision, self.backend));
        match lanes.collect::<Option<Vec<_>>>() {
            Some(lanes) => self.run_in(&Vec::from_iter(&lanes), rows),
            None => self.run_in(&Vec::from_iter(precisions), rows),
        }
    }

    /// `arithmetics` has one for each stage.
    fn run_in<A: Lanes>(&self, arithmetics: &[A], rows: &[u32]) -> Result<Answers> {
        let mut answers = Answers { rows: rows.to_vec(), outputs: Vec::new(), spoiled: Vec::new() };
        for rows in rows.chunks(A::WIDTH) {
            self.backend.vectorise(
                #[inline(always)]
                || self.run_block(arithmetics, rows, &mut answers),
            )?;
        }
        Ok(answers)
    }

    #[inline(always)]
    fn run_block<A: Lanes>(
        &self,
        arithmetics: &[A],
        rows: &[u32],
        answers: &mut Answers,
    ) -> Result<()> {
        let mut values = Sources::<A>::with_room(self.inputs.columns());
        for column in 0..self.inputs.columns() {
            // Spare lanes repeat the last row. A zero there might overflow, and rule out the table.
            let input = |lane: usize| self.inputs.row(rows[lane.min(rows.len() - 1)])[column];
            values.push(arithmetics[0], A::WIDTH, input);
        }
        let mut spoiled = [false; WIDEST];
        let mut stack = Vec::new();
        let format = &self.plans[0].precision.format;
        let table = self.hidden.and_then(Member::table).filter(|_| A::WIDTH > 1);
        let table = table.and_then(|table| Some((table, F32Subset::new(format)?)));
        let last = self.subnetwork.depth() - 1;
        let (start, width) = (answers.outputs.len(), self.subnetwork.outputs());
        answers.outputs.resize(start + rows.len() * width, 0.0);

        for (index, (stage, programs)) in self.subnetwork.stages().zip(self.programs).enumerate() {
            // A result is loaded as the stage that reads it sees it.
            let (arithmetic, reader) = (arithmetics[index], arithmetics[last.min(index + 1)]);
            for &constant in stage.constants {
                values.lanes.push(arithmetic.operand(constant));
            }
            spoiled.iter_mut().zip(values.non_finite).for_each(|(lane, count)| *lane |= count > 0);
            let table = table.filter(|_| values.non_finite == [0; WIDEST]);
            let mut next = Sources::<A>::with_room(stage.rows());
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
                    let mut patterns = [0u16; WIDEST];
                    for (lane, pattern) in patterns[..A::WIDTH].iter_mut().enumerate() {
                        *pattern = subset.round(A::get(&sums, lane) as f32 + 0.0);
                    }
                    next.push(reader, A::WIDTH, |lane| table[usize::from(patterns[lane])]);
                } else if let Some(member) = self.hidden.filter(|_| index < last) {
                    next.push(reader, rows.len(), |lane| member.apply(sum(lane), format));
                } else {
                    (0..rows.len())
                        .for_each(|lane| answers.outputs[start + lane * width + row] = sum(lane));
                }
            }
            values = next;
        }
        if !self.subnetwork.is_whole {
            answers.spoiled.extend(
                rows.iter().zip(spoiled).filter(|&(_, spoiled)| spoiled).map(|(row, _)| row),
            );
        }
        Ok(())
    }
}

/// The inputs of a stage, for one block of rows.
struct Sources<A: Lanes> {
    lanes: Vec<A::Value>,
    /// How many are infinite or NaN, in each lane.
    non_finite: [u32; WIDEST],
}

impl<A: Lanes> Sources<A> {
    fn with_room(count: usize) -> Self {
        Self { lanes: Vec::with_capacity(count), non_finite: [0; WIDEST] }
    }

    #[inline(always)]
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
