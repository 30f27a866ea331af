//! Activations from pairs of input and result.

use std::sync::Arc;

use exactnet_base::{Result, exceed, reject};
use exactnet_float::Format;

use crate::{Activation, Kernel, Member, Samples, TABLE_WIDTH};

const MOST_RESULTS: usize = 64;

impl Activation {
    /// An input with several results makes a band. Unless they are given, `−0` has the result of
    /// `+0` and NaN maps to NaN. `kernel` is asked for inputs that are not among the pairs.
    pub fn from_pairs(
        mut pairs: Vec<(f64, f64)>,
        format: Format,
        kernel: Option<Kernel>,
    ) -> Result<Self> {
        if pairs.is_empty() {
            reject!("an activation needs at least one pair of input and result");
        }
        for (index, (x, y)) in pairs.iter_mut().enumerate() {
            format.require(*x, || format!("x[{index}]"))?;
            format.require(*y, || format!("y[{index}]"))?;
            // Rounding makes all NaNs one, and turns `−0` into `+0` if the format lacks it.
            (*x, *y) = (format.round(*x), format.round(*y));
        }
        let at = |x: f64| -> Vec<f64> {
            pairs.iter().filter(|pair| pair.0.to_bits() == x.to_bits()).map(|pair| pair.1).collect()
        };
        let nan = Vec::from_iter(format.has_nan().then_some(f64::NAN));
        let defaults = [(format.round(-0.0), at(0.0)), (0.0, at(-0.0)), (f64::NAN, nan)];
        let missing: Vec<_> = defaults.into_iter().filter(|(x, _)| at(*x).is_empty()).collect();
        for (x, results) in missing {
            pairs.extend(results.into_iter().map(|y| (x, y)));
        }

        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut results: Vec<Vec<(f64, f64)>> = vec![Vec::new()];
        for same_input in pairs.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits()) {
            let mut seen = Vec::new();
            for &(x, y) in same_input {
                if !seen.contains(&y.to_bits()) {
                    results.resize(results.len().max(seen.len() + 1), Vec::new());
                    results[seen.len()].push((x, y));
                    seen.push(y.to_bits());
                }
            }
            if seen.len() > MOST_RESULTS {
                exceed!("an input has {} results; the limit is {MOST_RESULTS}", seen.len());
            }
        }
        let members = results.iter().map(|own| {
            let pairs = results[0].iter().chain(own).copied();
            Member::of_samples(Samples::new(pairs, kernel.clone()), &format)
        });
        Ok(Self::band(format, members.collect()))
    }

    /// One member with just these pairs, which are values of the format.
    pub fn of_samples(
        pairs: impl IntoIterator<Item = (f64, f64)>,
        format: Format,
        kernel: Option<Kernel>,
    ) -> Self {
        Self::band(format, vec![Member::of_samples(Samples::new(pairs, kernel), &format)])
    }

    /// Whether some member is known only where it has been run, and so has no range over an
    /// interval.
    pub fn is_sampled(&self) -> bool {
        self.records().next().is_some()
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &Samples> {
        self.members().iter().filter_map(Member::samples)
    }
}

impl Member {
    /// A table, if the samples leave no gap.
    pub(crate) fn of_samples(samples: Samples, format: &Format) -> Self {
        let table = || format.values_by_pattern().map(|x| samples.recorded(x)).collect();
        match (format.width() <= TABLE_WIDTH).then(table).flatten() {
            Some(outputs) => Self::Table { outputs, source: None },
            None => Self::Sampled(Arc::new(samples)),
        }
    }
}
