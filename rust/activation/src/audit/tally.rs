//! What an audit keeps of a run of inputs.

use exactnet_float::Format;

/// How many of the worst cases are kept by steps, and how many by ulps.
const WORST: usize = 5;
/// A format has at most `2^REGION_BITS` regions.
const REGION_BITS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub input: f64,
    pub got: f64,
    pub expected: f64,
    /// How many values of the format `got` is away from `expected`.
    pub steps: f64,
    /// How far `got` is from the real value, in last places of that value. Zero if it is not known.
    pub ulps: f64,
}

impl Case {
    pub(super) const NONE: Self =
        Self { input: 0.0, got: 0.0, expected: 0.0, steps: -1.0, ulps: -1.0 };

    /// The key for comparing errors: steps first if `measure` is 0, and ulps first if it is 1.
    #[inline]
    fn size(&self, measure: usize) -> (f64, f64) {
        if measure == 0 { (self.steps, self.ulps) } else { (self.ulps, self.steps) }
    }

    /// The worse by each measure.
    #[inline]
    pub(super) fn worse(worst: [Self; 2], case: Self) -> [Self; 2] {
        [0, 1].map(|i| if case.size(i) > worst[i].size(i) { case } else { worst[i] })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Defect {
    /// NaN or an infinity that the reference does not give, or a number where it gives NaN.
    NonFinite,
    OutOfRange,
    /// From the input before, the result moves against the function.
    NonMonotone,
    /// Zero in place of another result, where that or the input is subnormal.
    Flushed,
    /// The members of the band differ.
    PositionDependent,
}

impl Defect {
    pub const ALL: [Self; 5] = [
        Self::NonFinite,
        Self::OutOfRange,
        Self::NonMonotone,
        Self::Flushed,
        Self::PositionDependent,
    ];
}

/// A short run of inputs within one binade.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    /// Ascends with the inputs. Zero has a region to itself.
    pub key: i64,
    pub low: f64,
    pub high: f64,
    pub inputs: u64,
    pub misrounded: u64,
    pub max_steps: f64,
    pub max_ulps: f64,
    pub separating: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    shift: u32,
    pub regions: Vec<Region>,
    /// Inputs by steps: 0, 1, 2, up to 4, up to 8 and so on. Infinite errors are a defect instead.
    pub histogram: Vec<u64>,
    /// By steps and by ulps, the worst first.
    pub worst: [Vec<Case>; 2],
    /// For each of [`Defect::ALL`], how many inputs have it, and the first.
    pub defects: [(u64, Option<Case>); Defect::ALL.len()],
}

impl Tally {
    pub(super) fn new(format: &Format) -> Self {
        Self {
            shift: format.width().saturating_sub(REGION_BITS),
            regions: Vec::new(),
            histogram: Vec::new(),
            worst: Default::default(),
            defects: Default::default(),
        }
    }

    #[inline]
    pub(super) fn count(&mut self, rank: i64, worst: [Case; 2], separates: bool) {
        let (Case { input, steps, .. }, ulps) = (worst[0], worst[1].ulps);
        let key = rank.signum() * ((rank.abs() >> self.shift) + 1);
        if self.regions.last().is_none_or(|region| region.key != key) {
            self.regions.push(Region { key, low: input, ..Region::default() });
        }
        let region = self.regions.last_mut().expect("there is a region");
        region.high = input;
        region.inputs += 1;
        region.misrounded += u64::from(steps > 0.0);
        region.separating += u64::from(separates);
        (region.max_steps, region.max_ulps) =
            (region.max_steps.max(steps), region.max_ulps.max(ulps));

        if steps.is_finite() {
            let bucket =
                if steps == 0.0 { 0 } else { 65 - (steps as u64 - 1).leading_zeros() as usize };
            self.histogram.resize(self.histogram.len().max(bucket + 1), 0);
            self.histogram[bucket] += 1;
        }
        for (measure, kept) in self.worst.iter_mut().enumerate() {
            let is_no_better = |other: &Case| other.size(measure) >= worst[measure].size(measure);
            if !kept.get(WORST - 1).is_some_and(is_no_better) {
                kept.insert(kept.partition_point(is_no_better), worst[measure]);
                kept.truncate(WORST);
            }
        }
    }

    /// Counts the defects that have not been `seen` at this input.
    pub(super) fn note(&mut self, found: [bool; Defect::ALL.len()], seen: &mut [bool], case: Case) {
        for (index, (count, first)) in self.defects.iter_mut().enumerate() {
            if found[index] && !std::mem::replace(&mut seen[index], true) {
                (*count, *first) = (*count + 1, first.or(Some(case)));
            }
        }
    }
}
