//! Comparing an implementation with a reference, input by input.

mod measure;
mod tally;

use std::ops::RangeInclusive;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, same};
use rayon::prelude::*;
pub use tally::{Case, Defect, Region, Tally};

use self::measure::Run;
use crate::compare::common_inputs;
use crate::{Activation, RoundedFunction, Samples};

/// Blocks start at multiples of this rank, so that a kernel sees the same arrays however a sweep
/// is divided.
pub const BLOCK: i64 = 1 << 16;

/// This many inputs are measured together, so that their columns stay in the cache.
const RUN: usize = 1022;

/// Measures an activation's errors against a reference.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_activation::audit::Auditor;
/// # use exactnet_float::Format;
/// # use exactnet_base::Progress;
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let kernel = Activation::from_pairs(vec![(1.0, 1.0), (2.0, 2.5)], format, None)?;
/// let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
///
/// let tally = Auditor::new(&kernel, &relu, &progress)?.compare(&[1.0, 2.0], 0..=1)?;
/// let worst = tally.worst[0][0];
/// assert_eq!((worst.input, worst.got, worst.expected, worst.steps), (2.0, 2.5, 2.0, 1.0));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub struct Auditor<'a> {
    activation: &'a Activation,
    reference: &'a Activation,
    /// The real function that the reference rounds, if that is known.
    source: Option<&'a RoundedFunction>,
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
        let source = reference.real_function().and(reference.members()[0].rounded());
        let reach = reference.range(Bound::within(format.top()));
        Ok(Self { activation, reference, source, reach, progress })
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
        let results = self.activation.results_by_member(inputs, self.progress)?;
        // A real function is computed run by run. Another kernel must see the same arrays as this one.
        let references = match self.source {
            Some(_) => Vec::new(),
            None => self.reference.results_by_member(inputs, self.progress)?,
        };
        let mut tally = Tally::new(format);
        let mut start = *counted.start();
        while start <= *counted.end() {
            let most = &inputs[start..=(start + RUN - 1).min(*counted.end())];
            let region = |x: f64| tally.region_of(format.rank(x));
            let count = most.partition_point(|&x| region(x) == region(most[0]));
            let window = |all: &[f64]| {
                let neighbour = |index| all.get(index).map_or(f64::NAN, f64::clone);
                let (below, above) = (neighbour(start.wrapping_sub(1)), neighbour(start + count));
                [&[below], &all[start..start + count], &[above]].concat()
            };
            let mut run = Run {
                format: *format,
                inputs: window(inputs),
                results: results.iter().map(|all| window(all)).collect(),
                references: references.iter().map(|all| window(all)).collect(),
                reals: None,
                directions: vec![0.0; count + 2],
                reach: self.reach,
            };
            if let Some(source) = self.source {
                complete(&mut run, source, self.progress)?;
            }
            Backend::current().vectorise(
                #[inline(always)]
                || tally.count(&run, &run.errors()),
            );
            start += count;
            self.progress.advance(count)?;
        }
        Ok(tally)
    }
}

/// Fills in the results of a correctly rounded function on a run, its real values and its directions.
fn complete(run: &mut Run, source: &RoundedFunction, progress: &Progress) -> Result<()> {
    let (format, count) = (&run.format, run.len());
    // Nothing is needed at the neighbour above, which may lie beyond the domain.
    let inputs = &run.inputs[..=count];
    let (expected, reals) =
        source.function.results_and_reals(inputs, format, &run.results, progress)?;
    let direction = |a: f64, b| {
        let rises = (!a.is_nan()).then(|| source.rises(a, b, format)).flatten();
        rises.map_or(0.0, |rises| if rises { 1.0 } else { -1.0 })
    };
    match direction(inputs[0], inputs[count]) {
        0.0 => {
            let moves = |&i: &usize| run.results.iter().any(|got| got[i] != got[i - 1]);
            for i in (1..=count).filter(moves) {
                run.directions[i] = direction(inputs[i - 1], inputs[i]);
            }
        }
        throughout => run.directions.fill(throughout),
    }
    (run.references, run.reals) = (vec![expected], Some(reals));
    Ok(())
}
