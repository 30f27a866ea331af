//! Arithmetic on whole arrays, through the chosen back end.

use exactnet_base::{Progress, Result};
use rayon::prelude::*;

use super::{Backend, F32Lanes, Lanes};
use crate::{Format, Precision, Rounding};

/// An operation with operands of equal length. Only `Round` takes values outside the format.
#[derive(Clone, Copy)]
pub enum LaneOperation<'a> {
    Round(&'a [f64]),
    Add(&'a [f64], &'a [f64]),
    Mul(&'a [f64], &'a [f64]),
    Fma(&'a [f64], &'a [f64], &'a [f64]),
}

impl LaneOperation<'_> {
    /// The elements that a thread takes at a time. Up to this many need no pool of threads.
    pub const CHUNK: usize = 1 << 14;

    /// Fills `results` from the operands that begin at `start`.
    #[inline(always)]
    fn run<A: Lanes>(self, arithmetic: A, start: usize, results: &mut [f64]) {
        for (start, results) in (start..).step_by(A::WIDTH).zip(results.chunks_mut(A::WIDTH)) {
            let load = |values: &[f64]| arithmetic.load(|lane| values[start + lane], results.len());
            let lanes = match self {
                LaneOperation::Round(x) => arithmetic.narrow(load(x)),
                LaneOperation::Add(a, b) => arithmetic.add(load(a), load(b)),
                LaneOperation::Mul(a, b) => arithmetic.mul(load(a), load(b)),
                LaneOperation::Fma(a, b, c) => arithmetic.fma(load(a), load(b), load(c)),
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
        operation: LaneOperation,
        rounding: Rounding,
        backend: Backend,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let (LaneOperation::Round(first)
        | LaneOperation::Add(first, _)
        | LaneOperation::Mul(first, _)
        | LaneOperation::Fma(first, _, _)) = operation;
        let precision = Precision::plain(*self, rounding);
        let mut results = vec![0.0; first.len()];
        progress.begin("computing", first.len());
        let run = |(index, results): (usize, &mut [f64])| {
            let (start, length) = (index * LaneOperation::CHUNK, results.len());
            // Lanes are f32: loading anything finer would round twice.
            let suits_lanes = match operation {
                LaneOperation::Round(x) => {
                    x[start..][..length].iter().all(|&x| f64::from(x as f32) == x)
                }
                LaneOperation::Fma(..) => false,
                _ => true,
            };
            match F32Lanes::new(precision, backend).filter(|_| suits_lanes) {
                Some(lanes) => backend.vectorise(
                    #[inline(always)]
                    || operation.run(&lanes, start, results),
                ),
                None => operation.run(&precision, start, results),
            }
            progress.advance(length)
        };
        match results.len() <= LaneOperation::CHUNK {
            true => run((0, &mut results))?,
            false => results.par_chunks_mut(LaneOperation::CHUNK).enumerate().try_for_each(run)?,
        }
        Ok(results)
    }
}
