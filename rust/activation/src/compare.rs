//! Comparing implementations at the inputs where their results are known.

use exactnet_base::{Error, Progress, Result, reject};
use exactnet_float::{Format, same};

use crate::{Activation, Member, RealFunction, Samples, TABLE_WIDTH};

/// Inputs at which to compare an activation with the named functions.
const RECOGNISING_INPUTS: usize = 500;
/// The mean relative difference at which an activation is still taken for a named function.
const MOST_UNLIKE: f64 = 0.02;

/// The inputs at which a kernel is first run. Up to 16 bits, they are every bit pattern. In wider
/// formats they are every pattern of the top 16 bits, three in four of them with scrambled low bits.
pub fn probe_inputs(format: &Format) -> Vec<f64> {
    let Some(spare @ 1..) = format.width().checked_sub(TABLE_WIDTH) else {
        return format.values_by_pattern().collect();
    };
    let spread = (0..1u64 << TABLE_WIDTH).map(|top| {
        let low = top.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - spare);
        format.from_bits(top << spare | if top % 4 == 0 { 0 } else { low })
    });
    let ends = [format.least_positive(), format.greatest(), format.top()];
    let mut inputs: Vec<f64> = spread.chain(ends).chain(ends.map(|x| -x)).collect();
    inputs.sort_unstable_by_key(|x| x.to_bits());
    inputs.dedup_by_key(|x| x.to_bits());
    inputs
}

/// The inputs that all the records have, ascending. `None` if there is no record.
pub(crate) fn common_inputs(records: &[&Samples]) -> Option<Vec<f64>> {
    let (first, others) = records.split_first()?;
    let inputs = first.pairs().into_iter().map(|(x, _)| x);
    Some(inputs.filter(|&x| others.iter().all(|other| other.recorded(x).is_some())).collect())
}

impl Activation {
    /// The inputs at which members differ, ascending. In a sampled band, among those recorded.
    pub fn disagreements(&self) -> Result<Vec<f64>> {
        if self.members().len() == 1 {
            return Ok(Vec::new());
        }
        if !self.is_tabulated() && !self.is_sampled() {
            reject!("{self} has too many inputs to list; audit compares them all");
        }
        let differ = |&x: &f64| {
            let first = self.known_results(x).next().expect("a band has a member");
            self.known_results(x).any(|y| !same(y, first))
        };
        let tried = match self.is_sampled() {
            true => self.records().flat_map(Samples::pairs).map(|(x, _)| x).collect(),
            false => probe_inputs(self.format()),
        };
        let mut inputs: Vec<f64> = tried.into_iter().filter(differ).map(|x| x + 0.0).collect();
        inputs.sort_unstable_by(f64::total_cmp);
        inputs.dedup_by(|a, b| same(*a, *b));
        Ok(inputs)
    }

    /// Counts the known inputs at which some member of `other` returns a result that no member of
    /// this activation returns.
    pub fn count_departures(&self, other: &Self, progress: &Progress) -> Result<usize> {
        let inputs = self.known_inputs();
        let run = |member: &Member| member.map(&inputs, other.format(), progress);
        let theirs = other.members().iter().map(run).collect::<Result<Vec<_>>>()?;
        let is_allowed = |x, y| self.known_results(x).any(|own| same(own, y));
        let departs = |&i: &usize| theirs.iter().any(|results| !is_allowed(inputs[i], results[i]));
        Ok((0..inputs.len()).filter(departs).count())
    }

    /// The named function that is nearest, if any is near, by relative error where they all differ.
    pub fn nearest_function(&self) -> Option<RealFunction> {
        let mut inputs = self.known_inputs();
        // Far out on the left, real kernels lose all their digits. On the right, ReLU6 turns at 6.
        inputs.retain(|x| (-4.0..=8.0).contains(x) && x.abs() >= 0.125);
        let sample = inputs.iter().step_by(inputs.len() / RECOGNISING_INPUTS + 1);
        let pairs: Vec<_> =
            sample.filter_map(|&x| Some((x, self.known_results(x).next()?))).collect();
        let unlikeness = |function: &RealFunction| {
            let errors = pairs.iter().map(|&(x, y)| {
                let exact = function.round(x, &Format::FLOAT32).unwrap_or(f64::NAN);
                let size = y.abs() + exact.abs() + self.format().least_normal();
                // `min` ignores NaN, so a NaN on one side counts as an error of 1.
                if same(y, exact) { 0.0 } else { ((y - exact).abs() / size).min(1.0) }
            });
            errors.sum::<f64>() / pairs.len() as f64
        };
        let scored = RealFunction::all_named().into_iter().map(|it| (unlikeness(&it), it));
        let alike = scored.filter(|(score, _)| *score <= MOST_UNLIKE);
        alike.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, function)| function)
    }

    /// The result at `x` of each member that has one, or has a kernel to run for it.
    pub fn results_at(&self, x: f64) -> Result<Vec<f64>> {
        let results = self
            .members()
            .iter()
            .map(|member| Ok(member.results(&[x], self.format(), &Progress::default())?[0]));
        results.filter(|result| !matches!(result, Err(Error::Unrecorded { .. }))).collect()
    }

    /// The inputs at which all sampled members have been run. If none is sampled, the probes.
    fn known_inputs(&self) -> Vec<f64> {
        let records: Vec<_> = self.records().collect();
        common_inputs(&records).unwrap_or_else(|| probe_inputs(self.format()))
    }

    /// The result at `x` of each member that has one without running a kernel.
    fn known_results(&self, x: f64) -> impl Iterator<Item = f64> {
        self.members().iter().filter_map(move |member| member.known(x, self.format()))
    }
}
