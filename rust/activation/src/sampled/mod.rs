//! An implementation that is known only where it has been run.

mod driver;
mod guess;
mod pairs;

use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex, RwLock};

use exactnet_base::{Error, Result};
use exactnet_float::print;
use rustc_hash::{FxHashMap, FxHashSet};

use self::guess::RangeGuess;

/// Runs a real implementation on values of the format.
pub type Kernel = Arc<dyn Fn(&[f64]) -> Result<Vec<f64>> + Send + Sync>;

const UNPOISONED: &str = "nothing panics under this lock";

/// A record of results, and the kernel that can extend it, if there is one.
#[derive(Default)]
pub struct Samples {
    known: RwLock<FxHashMap<u64, f64>>,
    /// While a driver runs a job, the inputs whose results that job has lacked.
    wanted: Mutex<Option<FxHashSet<u64>>>,
    kernel: Option<Kernel>,
    /// With it, ranges are guesses, which are fit only to guide a search.
    guess: Option<RangeGuess>,
}

/// Each zero has its own key, and all NaNs share one. The bytes are swapped because the hash needs
/// low bits that vary, and those of a narrow format are zero.
fn key(x: f64) -> u64 {
    if x.is_nan() { f64::NAN } else { x }.to_bits().swap_bytes()
}

fn input(key: u64) -> f64 {
    f64::from_bits(key.swap_bytes())
}

impl Samples {
    pub(crate) fn new(pairs: impl IntoIterator<Item = (f64, f64)>, kernel: Option<Kernel>) -> Self {
        let known = pairs.into_iter().map(|(x, y)| (key(x), y)).collect();
        Self { known: RwLock::new(known), kernel, ..Self::default() }
    }

    pub(crate) fn kernel(&self) -> Option<&Kernel> {
        self.kernel.as_ref()
    }

    /// The number of recorded inputs. NaN is not counted, since every record is given an entry for it.
    pub(crate) fn count(&self) -> usize {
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

    pub(crate) fn recorded(&self, x: f64) -> Option<f64> {
        self.known.read().expect(UNPOISONED).get(&key(x)).copied()
    }

    /// Runs the kernel on all the inputs. Without a kernel, they must all have been recorded.
    pub(crate) fn results(&self, inputs: &[f64]) -> Result<Vec<f64>> {
        if let Some(kernel) = &self.kernel {
            return kernel(inputs);
        }
        let gap = |x| Error::Unrecorded { input: print(x), recorded: self.count() };
        inputs.iter().map(|&x| self.recorded(x).ok_or_else(|| gap(x))).collect()
    }
}

impl Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} samples", self.count())
    }
}
