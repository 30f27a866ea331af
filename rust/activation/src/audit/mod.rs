//! Comparing an implementation with a reference, input by input.

mod measure;
mod real;
mod tally;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use exactnet_float::{Bound, same};
use exactnet_job::{Progress, Result, reject};
use rayon::prelude::*;
pub use tally::{Case, Defect, Region, Tally};

use self::measure::{measure, steps};
use crate::activation::hulls_of;
use crate::record::common_inputs;
use crate::{Activation, Function, Samples};

/// Blocks start at multiples of this rank, so that a kernel sees the same arrays however a sweep
/// is divided.
pub const BLOCK: i64 = 1 << 16;

pub struct Auditor<'a> {
    activation: &'a Activation,
    reference: &'a Activation,
    /// The real function that the reference rounds, if that is known.
    function: Option<Function>,
    /// A bound on every result of the reference.
    reach: Bound,
    progress: &'a Progress,
}

impl<'a> Auditor<'a> {
    pub fn new(
        activation: &'a Activation,
        reference: &'a Activation,
        progress: &'a Progress,
    ) -> Result<Self> {
        let format = activation.format();
        if reference.format() != format {
            let other = reference.format();
            reject!("the activation has the format {format}, but the reference {other}");
        }
        let function = reference.function();
        let reach = reference.range(Bound::within(format.top()));
        Ok(Self { activation, reference, function, reach, progress })
    }

    /// The inputs of `domain` that can be audited, if some member is a record without its kernel.
    pub fn recorded_inputs(&self, domain: Bound) -> Option<Vec<f64>> {
        let records = self.activation.records().chain(self.reference.records());
        let records: Vec<&Samples> = records.filter(|record| record.kernel().is_none()).collect();
        // A record has `−0` whether or not that was run, so it counts only with a result of its own.
        let copies_zero = |record: &&Samples| {
            record.recorded(0.0).zip(record.recorded(-0.0)).is_some_and(|(a, b)| same(a, b))
        };
        let assumed = records.iter().all(copies_zero).then_some((-0.0f64).to_bits());
        let mut inputs = common_inputs(&records)?;
        inputs.retain(|&x| x.is_finite() && domain.includes(x) && Some(x.to_bits()) != assumed);
        Some(inputs)
    }

    /// A tally for each block of `part`, which is made of whole blocks of the `domain`.
    pub fn sweep(
        &self,
        domain: RangeInclusive<i64>,
        part: RangeInclusive<i64>,
    ) -> Result<Vec<Tally>> {
        let format = self.activation.format();
        self.progress.begin("auditing", part.size_hint().0);
        let blocks = part.start().div_euclid(BLOCK)..=part.end().div_euclid(BLOCK);
        let block = |block: i64| {
            let first = (block * BLOCK).max(*part.start());
            let last = (block * BLOCK + (BLOCK - 1)).min(*part.end());
            // The neighbours on both sides give context, and are counted by their own blocks.
            let (before, after) = ((first - 1).max(*domain.start()), (last + 1).min(*domain.end()));
            let counted = (first - before) as usize..=(last - before) as usize;
            let mut tallies = vec![self.compare(&format.values_at(before..=after), counted)?];
            if (first..=last).contains(&0) && format.has_negative_zero() {
                tallies.push(self.compare(&[-0.0], 0..=0)?);
            }
            Ok(tallies)
        };
        Ok(blocks.into_par_iter().map(block).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The tally of the inputs whose indices are `counted`. The others only serve as neighbours.
    /// All are finite, and they ascend.
    pub fn compare(&self, inputs: &[f64], counted: RangeInclusive<usize>) -> Result<Tally> {
        let format = self.activation.format();
        let results = self.activation.results_by_member(inputs)?;
        let references = self.reference.results_by_member(inputs)?;
        let reals = self.function.map(|function| function.real_values(inputs, format));
        let hulls = hulls_of(&results);
        let ranks: Vec<i64> = inputs.iter().map(|&x| format.rank(x)).collect();

        let mut tally = Tally::new(format);
        for index in counted.clone() {
            let (x, real) = (inputs[index], reals.as_ref().map(|reals| reals[index]));
            let (mut worst, mut seen) = ([Case::NONE; 2], [false; Defect::ALL.len()]);
            for got in &results {
                for expected in &references {
                    let case = measure(x, got[index], expected[index], real, format);
                    worst = Case::worse(worst, case);
                    let turns_back = index > 0 && {
                        let [before, last] = [got[index - 1], expected[index - 1]];
                        let rises = self.rises([inputs[index - 1], x], [last, case.expected]);
                        rises.is_some_and(
                            |rises| if rises { case.got < before } else { case.got > before },
                        )
                    };
                    let varies = !hulls[index].is_single();
                    if case.steps > 0.0 || turns_back || varies {
                        let varies = varies && steps(case.got, results[0][index], format) > 0.0;
                        tally.note(self.defects(&case, turns_back, varies), &mut seen, case);
                    }
                }
            }
            let is_inner = index > 0 && ranks.get(index + 1) == Some(&(ranks[index - 1] + 2));
            let separates = is_inner && hulls[index - 1].is_disjoint_from(hulls[index + 1]);
            tally.count(ranks[index], worst, separates);
        }
        self.progress.advance(counted.count())?;
        Ok(tally)
    }

    /// Which way the reference goes between two inputs, if that is known.
    #[inline]
    fn rises(&self, [a, b]: [f64; 2], [from, to]: [f64; 2]) -> Option<bool> {
        let by_results = || from.partial_cmp(&to).filter(|way| way.is_ne()).map(Ordering::is_lt);
        self.function.and_then(|function| function.rises(a, b)).or_else(by_results)
    }

    /// In the order of [`Defect::ALL`].
    fn defects(&self, case: &Case, turns_back: bool, varies: bool) -> [bool; Defect::ALL.len()] {
        let is_subnormal = |x: f64| x != 0.0 && x.abs() < self.activation.format().least_normal();
        let is_wrong = case.steps > 0.0;
        [
            case.steps.is_infinite(),
            is_wrong && !case.got.is_nan() && !self.reach.includes(case.got),
            turns_back,
            is_wrong
                && case.got == 0.0
                && (is_subnormal(case.expected) || is_subnormal(case.input)),
            varies,
        ]
    }
}
