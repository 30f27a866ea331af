//! Arithmetic on whole arrays, through the chosen back end.

use exactnet_base::{Progress, Result};
use rayon::prelude::*;

use super::{Backend, F32Lanes, Lanes};
use crate::{Format, Precision, Rounding};

/// An operation with operands of equal length. Only `Round` takes values outside the format.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Round(&'a [f64]),
    Add(&'a [f64], &'a [f64]),
    Mul(&'a [f64], &'a [f64]),
    Fma(&'a [f64], &'a [f64], &'a [f64]),
}

impl Operation<'_> {
    /// The elements that a thread takes at a time. Up to this many need no pool of threads.
    pub const CHUNK: usize = 1 << 14;

    /// Fills `results` from the operands that begin at `start`.
    fn run<A: Lanes>(self, arithmetic: A, start: usize, results: &mut [f64]) {
        for (start, results) in (start..).step_by(A::WIDTH).zip(results.chunks_mut(A::WIDTH)) {
            let load = |values: &[f64]| arithmetic.load(|lane| values[start + lane], results.len());
            let lanes = match self {
                Operation::Round(x) => arithmetic.narrow(load(x)),
                Operation::Add(a, b) => arithmetic.add(load(a), load(b)),
                Operation::Mul(a, b) => arithmetic.mul(load(a), load(b)),
                Operation::Fma(a, b, c) => arithmetic.fma(load(a), load(b), load(c)),
            };
            for (lane, result) in results.iter_mut().enumerate() {
                *result = A::get(&lanes, lane);
            }
        }
    }
}

impl Format {
    /// Applies an operation to each element.
    pub fn map(
        &self,
        operation: Operation,
        rounding: Rounding,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let (Operation::Round(first)
        | Operation::Add(first, _)
        | Operation::Mul(first, _)
        | Operation::Fma(first, _, _)) = operation;
        let precision = Precision::plain(*self, rounding);
        let mut results = vec![0.0; first.len()];
        progress.begin("computing", first.len());
        let run = |(index, results): (usize, &mut [f64])| {
            let (start, length) = (index * Operation::CHUNK, results.len());
            // Lanes are f32: loading anything finer would round twice.
            let suits_lanes = match operation {
                Operation::Round(x) => {
                    x[start..][..length].iter().all(|&x| f64::from(x as f32) == x)
                }
                Operation::Fma(..) => false,
                _ => true,
            };
            match F32Lanes::new(precision, backend).filter(|_| suits_lanes) {
                Some(lanes) => operation.run(&lanes, start, results),
                None => operation.run(&precision, start, results),
            }
            progress.advance(length)
        };
        match results.len() <= Operation::CHUNK {
            true => run((0, &mut results))?,
            false => results.par_chunks_mut(Operation::CHUNK).enumerate().try_for_each(run)?,
        }
        Ok(results)
    }
}
