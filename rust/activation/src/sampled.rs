//! An implementation that is known only where it has been run.
//!
//! A job works on a fork of its own. Each lookup that misses is noted and answered with NaN; the
//! kernel then runs on all of them at once, and the work is done again until nothing is missed.

use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex, RwLock};

use exactnet_float::{Bound, print};
use exactnet_job::{Result, reject};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::outline::Outline;

/// Runs a real implementation on values of the format.
pub type Kernel = Arc<dyn Fn(&[f64]) -> Result<Vec<f64>> + Send + Sync>;

const UNPOISONED: &str = "nothing panics under this lock";

#[derive(Default)]
pub struct Samples {
    known: RwLock<FxHashMap<u64, f64>>,
    missed: Mutex<FxHashSet<u64>>,
    kernel: Option<Kernel>,
    /// With it, ranges are guesses, which are fit only to guide a search.
    outline: Option<Outline>,
}

/// Both zeros have their own entry, and all NaNs share one. Swapped so that the low bits vary.
fn key(x: f64) -> u64 {
    if x.is_nan() { f64::NAN } else { x }.to_bits().swap_bytes()
}

fn input(key: u64) -> f64 {
    f64::from_bits(key.swap_bytes())
}

impl Samples {
    pub fn new(pairs: impl IntoIterator<Item = (f64, f64)>, kernel: Option<Kernel>) -> Self {
        let known = pairs.into_iter().map(|(x, y)| (key(x), y)).collect();
        Self { known: RwLock::new(known), kernel, ..Self::default() }
    }

    pub fn kernel(&self) -> Option<&Kernel> {
        self.kernel.as_ref()
    }

    /// Without NaN, which every record is given.
    pub fn count(&self) -> usize {
        let has_nan = self.recorded(f64::NAN).is_some();
        self.known.read().expect(UNPOISONED).len() - usize::from(has_nan)
    }

    /// Ascending by input, with NaN last.
    pub fn pairs(&self) -> Vec<(f64, f64)> {
        let known = self.known.read().expect(UNPOISONED);
        let mut pairs: Vec<_> = known.iter().map(|(&key, &y)| (input(key), y)).collect();
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        pairs
    }

    pub(crate) fn fork(&self) -> Self {
        let known = RwLock::new(self.known.read().expect(UNPOISONED).clone());
        Self { known, kernel: self.kernel.clone(), ..Self::default() }
    }

    pub(crate) fn guessing(self) -> Self {
        Self { outline: Some(Outline::new(&self.pairs())), ..self }
    }

    pub fn recorded(&self, x: f64) -> Option<f64> {
        self.known.read().expect(UNPOISONED).get(&key(x)).copied()
    }

    /// Notes a miss.
    pub(crate) fn look_up(&self, x: f64) -> Option<f64> {
        let result = self.recorded(x);
        if result.is_none() {
            self.missed.lock().expect(UNPOISONED).insert(key(x));
        }
        result
    }

    /// From the kernel, or without one from the record.
    pub(crate) fn results(&self, inputs: &[f64]) -> Result<Vec<f64>> {
        if let Some(kernel) = &self.kernel {
            return kernel(inputs);
        }
        let result = |&x: &f64| match self.recorded(x) {
            Some(y) => Ok(y),
            None => reject!(
                "the activation was recorded at {} inputs, and {} is not among them; \
                 capture its function to go beyond them",
                self.count(),
                print(x)
            ),
        };
        inputs.iter().map(result).collect()
    }

    /// Whether anything had been missed.
    pub(crate) fn fetch_missed(&self) -> Result<bool> {
        let mut inputs: Vec<f64> =
            self.missed.lock().expect(UNPOISONED).drain().map(input).collect();
        if inputs.is_empty() {
            return Ok(false);
        }
        inputs.sort_unstable_by(f64::total_cmp);
        let results = self.results(&inputs)?;
        self.known.write().expect(UNPOISONED).extend(inputs.into_iter().map(key).zip(results));
        Ok(true)
    }

    pub(crate) fn range(&self, inputs: Bound) -> Bound {
        let at = |x| self.look_up(x).map_or(Bound::ANYTHING, Bound::of);
        let at_value = |x| if x == 0.0 { at(0.0).hull(at(-0.0)) } else { at(x) };
        let Bound { least, greatest, nan_possible } = inputs;
        match &self.outline {
            _ if nan_possible => Bound::ANYTHING,
            _ if least == greatest => at_value(least),
            Some(outline) => at_value(least).hull(at_value(greatest)).hull(outline.over(inputs)),
            None => Bound::ANYTHING,
        }
    }
}

impl Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} samples", self.count())
    }
}
