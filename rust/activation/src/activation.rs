use std::fmt::{self, Display};
use std::sync::Arc;

use exactnet_float::{Bound, Format};
use exactnet_job::{Progress, Result, reject};
use rayon::prelude::*;

use crate::table::RangeIndex;
use crate::{Function, TABLE_WIDTH};

/// One implementation of an activation.
#[derive(Clone, Debug)]
pub enum Member {
    /// Results by the input's bit pattern, and the function that they round correctly, if any.
    Table { outputs: Arc<[f64]>, function: Option<Function> },
    /// Correctly rounded on demand, in a format too wide for a table.
    Computed(Function),
}

impl Member {
    pub fn function(&self) -> Option<Function> {
        match self {
            Self::Table { function, .. } => *function,
            Self::Computed(function) => Some(*function),
        }
    }

    pub fn table(&self) -> Option<&[f64]> {
        match self {
            Self::Table { outputs, .. } => Some(outputs),
            Self::Computed(_) => None,
        }
    }

    /// The result for `x`, a value of the activation's `format`.
    #[inline]
    pub fn apply(&self, x: f64, format: &Format) -> f64 {
        match self {
            Self::Table { outputs, .. } => outputs[format.to_bits(x) as usize],
            Self::Computed(function) => function.round(x, format),
        }
    }
}

impl Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.function() {
            Some(function) => write!(f, "correctly rounded {function}"),
            None => f.write_str("a table"),
        }
    }
}

/// A band of implementations: at each use, the activation may return what any member returns.
/// It evaluates as its first member. Clones share their tables.
#[derive(Clone, Debug)]
pub struct Activation {
    format: Format,
    members: Arc<[Member]>,
    /// Present exactly when the members are tables.
    index: Option<Arc<RangeIndex>>,
}

impl Activation {
    pub fn correctly_rounded(
        function: Function,
        format: Format,
        progress: &Progress,
    ) -> Result<Self> {
        if format.width() > TABLE_WIDTH {
            return Ok(Self::band(format, vec![Member::Computed(function)]));
        }
        let mut outputs = vec![0.0; 1 << format.width()];
        const CHUNK: usize = 64;
        progress.begin("tabulating", outputs.len());
        outputs.par_chunks_mut(CHUNK).enumerate().try_for_each(|(chunk, outputs)| {
            for (pattern, output) in ((chunk * CHUNK) as u64..).zip(&mut *outputs) {
                *output = function.round(format.from_bits(pattern), &format);
            }
            progress.advance(outputs.len())
        })?;
        Ok(Self::band(
            format,
            vec![Member::Table { outputs: outputs.into(), function: Some(function) }],
        ))
    }

    /// `bits[i]` is the bit pattern of the result for the input with pattern `i`.
    pub fn from_table(bits: &[u64], format: Format) -> Result<Self> {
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
        let outputs = bits.iter().map(|&pattern| format.from_bits(pattern)).collect();
        Ok(Self::band(format, vec![Member::Table { outputs, function: None }]))
    }

    pub fn any_of(activations: &[Self]) -> Result<Self> {
        let Some(first) = activations.first() else {
            reject!("a band needs at least one activation")
        };
        if let Some(other) = activations.iter().find(|other| other.format != first.format) {
            reject!("a band has one format, not both {} and {}", first.format, other.format);
        }
        let members = activations.iter().flat_map(|each| each.members.iter().cloned());
        Ok(Self::band(first.format, members.collect()))
    }

    fn band(format: Format, members: Vec<Member>) -> Self {
        let tables = members.iter().filter_map(Member::table);
        let index =
            (format.width() <= TABLE_WIDTH).then(|| Arc::new(RangeIndex::new(tables, &format)));
        Self { format, members: members.into(), index }
    }

    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// Whether each member's result is fixed by the input's value, whatever the sign of a zero
    /// or the bits of a NaN.
    pub fn ignores_signs_and_payloads(&self) -> bool {
        let format = &self.format;
        let follows_value = |table: &[f64]| {
            (0..).zip(table).all(|(pattern, &output)| {
                let usual = table[format.to_bits(format.from_bits(pattern) + 0.0) as usize];
                output == usual || (output.is_nan() && usual.is_nan())
            })
        };
        self.members.iter().filter_map(Member::table).all(follows_value)
    }

    /// The first member's result for each input, all of which are values of the format.
    pub fn map(&self, inputs: &[f64], progress: &Progress) -> Result<Vec<f64>> {
        const CHUNK: usize = 1024;
        progress.begin("computing", inputs.len());
        let mut outputs = inputs.to_vec();
        outputs.par_chunks_mut(CHUNK).try_for_each(|chunk| {
            chunk.iter_mut().for_each(|x| *x = self.members[0].apply(*x, &self.format));
            progress.advance(chunk.len())
        })?;
        Ok(outputs)
    }

    /// Holds all that any member returns for any of the `inputs`, whose ends are in the format.
    #[inline(always)]
    pub fn range(&self, inputs: Bound) -> Bound {
        match &self.index {
            Some(index) => index.range(inputs, &self.format),
            None => self.computed_range(inputs),
        }
    }

    fn computed_range(&self, inputs: Bound) -> Bound {
        let functions =
            self.members.iter().filter_map(Member::function).filter(|_| inputs.has_numbers());
        let ranges =
            functions.map(|function| function.range(inputs.least, inputs.greatest, &self.format));
        ranges.fold(Bound { nan_possible: inputs.nan_possible, ..Bound::EMPTY }, Bound::hull)
    }
}

impl Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.members {
            [only] => only.fmt(f),
            members => write!(f, "any mixture of {} implementations", members.len()),
        }
    }
}
