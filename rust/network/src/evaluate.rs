//! Running a network under one execution.

use exactnet_activation::Member;
use exactnet_float::Format;
use exactnet_float::simd::{Arithmetic, Backend, Kernel};
use exactnet_job::{Progress, Result, reject};
use exactnet_reduction::{Execution, Neuron, Scope};
use rayon::prelude::*;

use crate::{Matrix, Network, Plan, Residual, Spans, Splitter, Term, Trees};

/// Inputs to a task: a multiple of every back end's width.
const BATCH: usize = 64;

/// The outputs at some rows of the input.
struct Answers {
    rows: Vec<u32>,
    outputs: Vec<f64>,
    /// Rows at which an input or hidden value was not finite, so that a residual does not hold.
    spoiled: Vec<u32>,
}

impl Network {
    /// The outputs for each row of `inputs`, with the given member of the activation's band.
    /// A pre-activation or output that is zero is +0.
    pub fn evaluate(
        &self,
        inputs: &Matrix,
        execution: &Execution,
        member: usize,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Matrix> {
        self.require_evaluable(inputs)?;
        let count = self.activation().members().len();
        if member >= count {
            reject!("there is no member {member}; the activation has {count}");
        }
        let in_general = |inputs: &Matrix| {
            self.settled(|network| network.run(inputs, execution, member, backend, progress))
        };
        let Some(dense) = self.dense(execution, backend)? else { return in_general(inputs) };

        progress.begin("evaluating", inputs.values().len());
        let parts = inputs.values().par_chunks(BATCH * self.inputs()).map(|x| {
            progress.advance(x.len())?;
            dense.run(self, member, &x.iter().map(|&x| x as f32).collect::<Vec<_>>(), backend)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let mut outputs: Vec<f64> = parts.iter().flatten().map(|&y| y.into()).collect();
        let rows = (0..).zip(outputs.chunks_mut(self.outputs()));
        let (rows, spoiled): (Vec<u32>, Vec<_>) = rows.filter(|(_, y)| y[0].is_nan()).unzip();
        let again = in_general(&inputs.select(&rows))?;
        (0..).zip(spoiled).for_each(|(row, outputs)| outputs.copy_from_slice(again.row(row)));
        Matrix::new(outputs, self.outputs())
    }

    fn run(
        &self,
        inputs: &Matrix,
        execution: &Execution,
        member: usize,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Matrix> {
        let member = &self.activation().members()[member];
        if inputs.rows() == 0 {
            return Matrix::new(Vec::new(), self.outputs());
        }
        let trees = Trees::new(self, execution)?;
        let run = |residual: &Residual, rows: &[u32]| -> Result<Vec<Answers>> {
            let plan = &trees.plan(residual, progress)?;
            let format = self.format();
            let batch = |rows| Batch { residual, plan, member, format, inputs, rows, progress };
            rows.par_chunks(BATCH).map(|rows| backend.run(trees.precision, batch(rows))).collect()
        };

        progress.begin("evaluating", inputs.rows());
        let whole = Residual::whole(self);
        let roundings = Scope::One(execution.clone()).roundings(self.format())?;
        let splitter = Splitter {
            activation: self.activation(),
            inputs: Spans::of_points(inputs),
            roundings,
            batch: BATCH,
            progress,
        };
        let rows: Vec<u32> = (0..inputs.rows() as u32).collect();
        let mut answers = splitter.visit(&whole, &rows, &run)?;
        let spoiled: Vec<u32> = answers.iter().flat_map(|batch| &batch.spoiled).copied().collect();
        if !spoiled.is_empty() {
            progress.begin("evaluating overflows", spoiled.len());
            answers.extend(run(&whole, &spoiled)?);
        }

        let width = self.outputs();
        let mut outputs = vec![0.0; inputs.rows() * width];
        for batch in answers {
            for (&row, values) in batch.rows.iter().zip(batch.outputs.chunks(width)) {
                outputs[row as usize * width..][..width].copy_from_slice(values);
            }
        }
        Matrix::new(outputs, width)
    }
}

struct Batch<'a> {
    residual: &'a Residual,
    plan: &'a Plan,
    member: &'a Member,
    format: &'a Format,
    inputs: &'a Matrix,
    rows: &'a [u32],
    progress: &'a Progress,
}

impl Kernel for Batch<'_> {
    type Output = Result<Answers>;

    #[inline(always)]
    fn run<A: Arithmetic>(self, arithmetic: A) -> Result<Answers> {
        let mut answers =
            Answers { rows: self.rows.to_vec(), outputs: Vec::new(), spoiled: Vec::new() };
        for rows in self.rows.chunks(A::WIDTH) {
            self.run_block(arithmetic, rows, &mut answers)?;
            self.progress.advance(rows.len())?;
        }
        Ok(answers)
    }
}

impl Batch<'_> {
    #[inline(always)]
    fn run_block<A: Arithmetic>(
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
                values.lanes.push(arithmetic.splat(constant));
            }
            spoiled.iter_mut().zip(values.non_finite).for_each(|(lane, count)| *lane |= count > 0);
            let mut next = Values::<A>::new();
            for (row, program) in programs.iter().enumerate() {
                self.progress.check()?;
                let terms = stage.row(row);
                let term = |i: usize| (terms[i].weight, values.lanes[terms[i].source as usize]);
                let sums =
                    program.run(&Neuron { arithmetic, bias: stage.bias[row], term }, &mut stack);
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
struct Values<A: Arithmetic> {
    lanes: Vec<A::Lanes>,
    /// How many are infinite or NaN, in each lane.
    non_finite: [usize; BATCH],
}

impl<A: Arithmetic> Values<A> {
    #[inline(always)]
    fn new() -> Self {
        Self { lanes: Vec::new(), non_finite: [0; BATCH] }
    }

    #[inline(always)]
    fn push(&mut self, arithmetic: A, count: usize, value: impl Fn(usize) -> f64) {
        let lanes = arithmetic.load(value, count);
        for lane in 0..A::WIDTH {
            self.non_finite[lane] += usize::from(!A::get(&lanes, lane).is_finite());
        }
        self.lanes.push(lanes);
    }

    /// Whether an infinity or NaN meets a weight that is not among `terms`, and so is zero.
    #[inline(always)]
    fn spoils(&self, terms: &[Term], lane: usize) -> bool {
        let is_non_finite =
            |term: &&Term| !A::get(&self.lanes[term.source as usize], lane).is_finite();
        self.non_finite[lane] > 0
            && self.non_finite[lane] > terms.iter().filter(is_non_finite).count()
    }
}
