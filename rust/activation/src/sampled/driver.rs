//! Running a job on an activation that may lack results: a sampled one, or a formula without a
//! table. This file alone decides what a missing result means.
//!
//! A call of the kernel is slow, so it must serve many inputs. [`Activation::drive`] therefore runs
//! a job only to learn which results it lacks, gets them all at once, and runs it again. Only the
//! outcome of a run that lacked nothing is returned.

use std::sync::Arc;

use exactnet_base::Result;
use exactnet_float::Bound;

use super::{RangeGuess, Samples, UNPOISONED, input, key};
use crate::{Activation, Member};

impl Activation {
    /// The outcome of `job`, given a copy of the activation that has every result it asks for.
    /// The job may run several times. Fails with [`exactnet_base::Error::Unrecorded`] if a result
    /// is missing and there is no kernel to ask, and with a formula's own error if that has none.
    pub fn drive<T>(&self, mut job: impl FnMut(&Self) -> T) -> Result<T> {
        // A guess serves a single search, and keeps its results from one job to the next.
        let is_guess = self.records().all(|record| record.guess.is_some());
        let copy = (!is_guess).then(|| self.with_copied_records(|_| None));
        let copy = copy.as_ref().unwrap_or(self).with_driven_formulas().or(copy);
        let activation = copy.as_ref().unwrap_or(self);
        loop {
            activation.records().for_each(Samples::collect_wanted);
            let outcome = job(activation);
            activation.require_formulas()?;
            let wanted: Vec<_> = activation.records().map(Samples::take_wanted).collect();
            if wanted.iter().all(Vec::is_empty) {
                return Ok(outcome);
            }
            activation.records().zip(wanted).try_for_each(|(record, x)| record.extend(x))?;
        }
    }

    /// A copy for one search, whose ranges between samples are guesses. Nothing that is found
    /// with it is proved. Its jobs are driven one at a time.
    pub fn guessing(&self) -> Self {
        self.with_copied_records(|record| Some(RangeGuess::new(&record.pairs())))
    }

    fn with_driven_formulas(&self) -> Option<Self> {
        let is_formula = |member: &Member| member.needs_driver() && member.samples().is_none();
        let members = self.members().iter().map(|member| match member {
            Member::Computed(source) => Member::Computed(source.driven()),
            _ => member.clone(),
        });
        self.members().iter().any(is_formula).then(|| Self::band(*self.format(), members.collect()))
    }

    /// Fails if a job wanted a result that a formula does not have.
    fn require_formulas(&self) -> Result<()> {
        for source in self.members().iter().filter_map(Member::rounded) {
            if let Some(&x) = source.failure.as_ref().and_then(|failure| failure.get()) {
                source.result(x, self.format())?;
            }
        }
        Ok(())
    }

    fn with_copied_records(&self, guess: impl Fn(&Samples) -> Option<RangeGuess>) -> Self {
        let members = self.members().iter().map(|member| match member.samples() {
            Some(record) => Member::Sampled(Arc::new(Samples {
                known: record.known.read().expect(UNPOISONED).clone().into(),
                kernel: record.kernel.clone(),
                guess: guess(record),
                wanted: None.into(),
            })),
            None => member.clone(),
        });
        Self::band(*self.format(), members.collect())
    }
}

impl Samples {
    /// For a job that cannot go on without a number. In place of a missing result it gets NaN,
    /// which is safe only because the driver throws that run away.
    pub(crate) fn result(&self, x: f64) -> f64 {
        self.recorded(x).unwrap_or_else(|| {
            assert!(self.want(x), "a sampled activation was evaluated outside Activation::drive");
            f64::NAN
        })
    }

    /// For a job that can do without the result. A driver gets it if there is a kernel.
    pub(crate) fn known(&self, x: f64) -> Option<f64> {
        let result = self.recorded(x);
        if result.is_none() && self.kernel.is_some() {
            self.want(x);
        }
        result
    }

    /// An input that was not run may have any result, so this is a bound even without a driver.
    pub(crate) fn range(&self, inputs: Bound) -> Bound {
        let missing = |x| {
            self.want(x);
            Bound::ANYTHING
        };
        let at = |x| self.recorded(x).map_or_else(|| missing(x), Bound::of);
        let at_value = |x| if x == 0.0 { at(0.0).hull(at(-0.0)) } else { at(x) };
        let Bound { least, greatest, nan_possible } = inputs;
        match &self.guess {
            _ if nan_possible => Bound::ANYTHING,
            _ if least == greatest => at_value(least),
            Some(guess) => at_value(least).hull(at_value(greatest)).hull(guess.over(inputs)),
            None => Bound::ANYTHING,
        }
    }

    /// Asks the driver for the result at `x`. False if no driver is running.
    fn want(&self, x: f64) -> bool {
        self.wanted.lock().expect(UNPOISONED).as_mut().map(|keys| keys.insert(key(x))).is_some()
    }

    fn collect_wanted(&self) {
        self.wanted.lock().expect(UNPOISONED).get_or_insert_default();
    }

    fn take_wanted(&self) -> Vec<f64> {
        self.wanted.lock().expect(UNPOISONED).take().into_iter().flatten().map(input).collect()
    }

    fn extend(&self, mut inputs: Vec<f64>) -> Result<()> {
        if !inputs.is_empty() {
            inputs.sort_unstable_by(f64::total_cmp);
            let results = self.results(&inputs)?;
            self.known.write().expect(UNPOISONED).extend(inputs.into_iter().map(key).zip(results));
        }
        Ok(())
    }
}
