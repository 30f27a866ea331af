//! One implementation of an activation.

use std::fmt::{self, Display};
use std::sync::Arc;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Bound, Format, print};
use rayon::prelude::*;

use crate::{RealFunction, RoundedFunction, Samples, TABLE_WIDTH};

/// One of the implementations in an [`Activation`](crate::Activation).
#[derive(Clone, Debug)]
pub enum Member {
    /// Results by the input's bit pattern, and what they were computed from, if that is known.
    Table { outputs: Arc<[f64]>, source: Option<RoundedFunction> },
    /// A table that also stands for every value between its results and the other members'.
    Edge(Arc<[f64]>),
    /// Computed on demand, in a format too wide for a table.
    Computed(RoundedFunction),
    /// Known only at the inputs where it has been run.
    Sampled(Arc<Samples>),
}

impl Member {
    pub(crate) fn of_rounded(
        source: RoundedFunction,
        format: &Format,
        progress: &Progress,
    ) -> Result<Self> {
        if format.width() > TABLE_WIDTH {
            return Ok(Self::Computed(source));
        }
        let inputs: Vec<f64> = format.values_by_pattern().collect();
        let outputs = Self::Computed(source.clone()).map(&inputs, format, progress)?;
        Ok(Self::Table { outputs: outputs.into(), source: Some(source) })
    }

    /// `bits[i]` is the bit pattern of the result for the input with pattern `i`.
    pub(crate) fn outputs_of(bits: &[u64], format: &Format) -> Result<Arc<[f64]>> {
        let width = format.width();
        if width > TABLE_WIDTH {
            reject!(
                "a table needs a format of at most {TABLE_WIDTH} bits, and {format} has {width}"
            );
        }
        if bits.len() != 1 << width {
            let (given, needed) = (bits.len(), 1 << width);
            reject!("the table has {given} entries; {format} needs {needed}, one for each pattern");
        }
        if let Some(i) = bits.iter().position(|&pattern| !format.is_pattern(pattern)) {
            reject!("table entry {i} is {:#x}, which has more than {width} bits", bits[i]);
        }
        Ok(bits.iter().map(|&pattern| format.from_bits(pattern)).collect())
    }

    pub(crate) fn with_infinities(&self, ends: [f64; 2], format: &Format) -> Self {
        let choose = |source: &RoundedFunction| source.with_infinities(ends);
        let replace = |outputs: &[f64]| {
            let mut outputs = outputs.to_vec();
            outputs[format.to_bits(f64::NEG_INFINITY) as usize] = ends[0];
            outputs[format.to_bits(f64::INFINITY) as usize] = ends[1];
            outputs.into()
        };
        match self {
            Self::Computed(source) => Self::Computed(choose(source)),
            Self::Sampled(samples) => {
                let chosen = [(f64::NEG_INFINITY, ends[0]), (f64::INFINITY, ends[1])];
                Self::of_samples(
                    Samples::new(samples.pairs().into_iter().chain(chosen), None),
                    format,
                )
            }
            Self::Table { outputs, source } => {
                Self::Table { outputs: replace(outputs), source: source.as_ref().map(choose) }
            }
            Self::Edge(outputs) => Self::Edge(replace(outputs)),
        }
    }

    pub fn rounded(&self) -> Option<&RoundedFunction> {
        match self {
            Self::Table { source, .. } => source.as_ref(),
            Self::Computed(source) => Some(source),
            Self::Edge(_) | Self::Sampled(_) => None,
        }
    }

    pub fn table(&self) -> Option<&[f64]> {
        if let Self::Table { outputs, .. } | Self::Edge(outputs) = self {
            Some(outputs)
        } else {
            None
        }
    }

    pub fn samples(&self) -> Option<&Samples> {
        if let Self::Sampled(samples) = self { Some(samples) } else { None }
    }

    /// Whether a result may be missing: it is sampled, or a formula that has no table.
    pub(crate) fn needs_driver(&self) -> bool {
        match self {
            Self::Table { .. } | Self::Edge(_) => false,
            Self::Computed(source) => matches!(source.function, RealFunction::Formula(_)),
            Self::Sampled(_) => true,
        }
    }

    /// The result for `x`, a value of the activation's `format`. If the member needs a driver, only
    /// a job under [`crate::Activation::drive`] may ask.
    #[inline]
    pub fn apply(&self, x: f64, format: &Format) -> f64 {
        match self {
            Self::Table { outputs, .. } | Self::Edge(outputs) => {
                outputs[format.to_bits(x) as usize]
            }
            Self::Computed(source) => source.driven_result(x, format),
            Self::Sampled(samples) => samples.result(x),
        }
    }

    /// The same, or `None` where the result is missing.
    pub fn known(&self, x: f64, format: &Format) -> Option<f64> {
        match self {
            Self::Table { .. } | Self::Edge(_) => Some(self.apply(x, format)),
            Self::Computed(source) => source.result(x, format).ok(),
            Self::Sampled(samples) => samples.known(x),
        }
    }

    /// The results at `−∞` and `+∞`, if the format has those and the member knows them.
    pub fn at_infinity(&self, format: &Format) -> Option<[f64; 2]> {
        let at = |x| format.has_infinity().then(|| self.known(x, format)).flatten();
        Some([at(f64::NEG_INFINITY)?, at(f64::INFINITY)?])
    }

    /// The results for many inputs, on this thread. A slow formula stops when the job is cancelled.
    pub fn results(
        &self,
        inputs: &[f64],
        format: &Format,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        match self {
            Self::Table { .. } | Self::Edge(_) => {
                Ok(inputs.iter().map(|&x| self.apply(x, format)).collect())
            }
            Self::Computed(source) => source.results(inputs, format, progress),
            Self::Sampled(samples) => samples.results(inputs),
        }
    }

    /// The results for many inputs, on all threads.
    pub(crate) fn map(
        &self,
        inputs: &[f64],
        format: &Format,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let chunk = if self.samples().is_some() { 1 << 16 } else { 512 };
        progress.begin("computing", inputs.len());
        let mut results = vec![0.0; inputs.len()];
        results.par_chunks_mut(chunk).zip(inputs.par_chunks(chunk)).try_for_each(|(y, x)| {
            y.copy_from_slice(&self.results(x, format, progress)?);
            progress.advance(x.len())
        })?;
        Ok(results)
    }

    /// A bound on the results, for a band that is not all tables and so has no range index.
    pub(crate) fn range(&self, inputs: Bound, format: &Format) -> Bound {
        match self {
            Self::Sampled(samples) => samples.range(inputs),
            Self::Table { .. } | Self::Edge(_) => Bound::ANYTHING,
            Self::Computed(_) if !inputs.has_numbers() => inputs,
            Self::Computed(source) => {
                let numbers = source.range(inputs, format);
                Bound { nan_possible: inputs.nan_possible | numbers.nan_possible, ..numbers }
            }
        }
    }
}

impl Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(RoundedFunction { function, at_infinity, .. }) = self.rounded() else {
            return match self.samples() {
                Some(samples) => write!(f, "a kernel recorded at {} inputs", samples.count()),
                None => f.write_str("a tabulated kernel"),
            };
        };
        write!(f, "correctly rounded {function}")?;
        match at_infinity.map(|ends| ends.map(print)) {
            Some([low, high]) => write!(f, " ({low} at -inf and {high} at inf)"),
            None => Ok(()),
        }
    }
}
