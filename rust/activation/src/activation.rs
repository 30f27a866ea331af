use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use exactnet_base::{Progress, Result, counted, reject};
use exactnet_float::{Bound, Format, FormatLayout, Overflow, same};

use crate::table::RangeIndex;
use crate::{Member, RealFunction, RoundedFunction};

/// An activation function in one format, as one or more implementations compute it.
///
/// The implementations are the *members* of a *band*. A proof allows each use of the activation to
/// return what any member returns, and in a [filled](Self::is_filled) band any value between.
/// Evaluation takes the first, unless it is told otherwise. Clones share their tables.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_float::{Bound, Format};
/// # use exactnet_base::Progress;
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
/// let identity = Activation::correctly_rounded(Function::Identity, format, &progress)?;
/// let band = Activation::any_of(&[relu, identity])?;
/// assert_eq!(band.map(&[-2.0], &progress)?, [0.0]);
/// assert_eq!(band.range(Bound::of(-2.0)), Bound::between(-2.0, 0.0));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Activation {
    format: Format,
    members: Arc<[Member]>,
    /// Present exactly when all members are tables. It is built for the first range query.
    index: Option<Arc<OnceLock<RangeIndex>>>,
}

impl Activation {
    /// The activation whose every result is the real function's value, rounded once to the format.
    pub fn correctly_rounded(
        function: impl Into<RealFunction>,
        format: Format,
        progress: &Progress,
    ) -> Result<Self> {
        let source = RoundedFunction::new(function.into(), None);
        Ok(Self::band(format, vec![Member::of_rounded(source, &format, progress)?]))
    }

    /// `bits[i]` is the bit pattern of the result for the input with pattern `i`.
    pub fn from_table(bits: &[u64], format: Format) -> Result<Self> {
        let outputs = Member::outputs_of(bits, &format)?;
        Ok(Self::band(format, vec![Member::Table { outputs, source: None }]))
    }

    /// The same activation, with these results at `−∞` and `+∞`.
    pub fn with_infinities(&self, ends: [f64; 2]) -> Result<Self> {
        let format = self.format;
        if !format.has_infinity() {
            reject!("{format} has no infinities, so there are no results at them to choose");
        }
        for (end, place) in ends.into_iter().zip(["-inf", "inf"]) {
            format.require(end, || format!("the result at {place}"))?;
        }
        let members = self.members.iter().map(|member| member.with_infinities(ends, &format));
        Ok(Self::band(format, members.collect()))
    }

    /// The same activation where overflow saturates.
    pub fn saturating(&self, progress: &Progress) -> Result<Self> {
        let format =
            FormatLayout { overflow: Overflow::Saturate, ..self.format.layout() }.format()?;
        let members = self.members.iter().map(|member| match member.rounded() {
            Some(RoundedFunction { function, at_infinity, .. }) => Member::of_rounded(
                RoundedFunction::new(function.clone(), *at_infinity),
                &format,
                progress,
            ),
            None => Ok(member.clone()),
        });
        Ok(Self::band(format, members.collect::<Result<_>>()?))
    }

    /// One member of the band, by itself.
    pub fn only(&self, member: usize) -> Self {
        match self.members.len() {
            1 => self.clone(),
            _ => Self::band(self.format, vec![self.members[member].clone()]),
        }
    }

    /// The band of all members of these activations, which must have one format.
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

    pub(crate) fn band(format: Format, members: Vec<Member>) -> Self {
        let index = members.iter().all(|member| member.table().is_some()).then(Arc::default);
        Self { format, members: members.into(), index }
    }

    #[inline]
    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The function that this rounds correctly, unless it is a band.
    pub fn real_function(&self) -> Option<&RealFunction> {
        let [only] = self.members() else { return None };
        only.rounded().map(|source| &source.function)
    }

    /// Whether some result may be missing, so that jobs must run under [`Self::drive`].
    pub fn needs_driver(&self) -> bool {
        self.members.iter().any(Member::needs_driver)
    }

    /// Whether every member is a table of its result at each input.
    pub fn is_tabulated(&self) -> bool {
        self.index.is_some()
    }

    /// Whether each member's result is fixed by the input's value, whatever the sign of a zero
    /// or the bits of a NaN.
    pub fn ignores_signs_and_payloads(&self) -> bool {
        let format = &self.format;
        let follows_value = |table: &[f64]| {
            (0..).zip(table).all(|(pattern, &output)| {
                let usual = table[format.to_bits(format.from_bits(pattern) + 0.0) as usize];
                same(output, usual)
            })
        };
        let zeros_agree = |member: &Member| {
            let at = |zero| match member.samples() {
                Some(samples) => samples.recorded(zero),
                None => member.known(format.round(zero), format),
            };
            at(0.0).zip(at(-0.0)).is_none_or(|(a, b)| same(a, b))
        };
        self.members.iter().filter_map(Member::table).all(follows_value)
            && self.members.iter().all(zeros_agree)
    }

    /// The first member's result for each input, all of which are values of the format.
    pub fn map(&self, inputs: &[f64], progress: &Progress) -> Result<Vec<f64>> {
        self.members[0].map(inputs, &self.format, progress)
    }

    /// For each input, a bound on what any member returns there.
    pub fn hulls(&self, inputs: &[f64]) -> Result<Vec<Bound>> {
        if self.is_tabulated() {
            return Ok(inputs.iter().map(|&x| self.range(Bound::of(x))).collect());
        }
        let mut hulls = vec![Bound::EMPTY; inputs.len()];
        for results in self.results_by_member(inputs, &Progress::default())? {
            hulls.iter_mut().zip(results).for_each(|(hull, y)| *hull = hull.hull(Bound::of(y)));
        }
        Ok(hulls)
    }

    pub(crate) fn results_by_member(
        &self,
        inputs: &[f64],
        progress: &Progress,
    ) -> Result<Vec<Vec<f64>>> {
        self.members.iter().map(|member| member.results(inputs, &self.format, progress)).collect()
    }

    /// Contains all that any member returns for any of the `inputs`, whose ends are in the format
    /// or infinite.
    #[inline(always)]
    pub fn range(&self, inputs: Bound) -> Bound {
        match &self.index {
            Some(index) => index.get_or_init(|| self.build_index()).range(inputs, &self.format),
            None => self.computed_range(inputs).in_registers(),
        }
    }

    #[cold]
    fn build_index(&self) -> RangeIndex {
        RangeIndex::new(self.members.iter().filter_map(Member::table), &self.format)
    }

    fn computed_range(&self, inputs: Bound) -> Bound {
        self.members.iter().map(|member| member.range(inputs, &self.format)).collect()
    }
}

impl Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.members {
            [only] => only.fmt(f),
            [first, Member::Edge(_), Member::Edge(_)] => {
                write!(
                    f,
                    "every implementation within {} of {first}",
                    counted(self.reach(), "step")
                )
            }
            members if self.is_filled() => {
                write!(f, "anything between {} implementations", members.len())
            }
            members => write!(f, "any mixture of {} implementations", members.len()),
        }
    }
}
