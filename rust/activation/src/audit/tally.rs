//! What an audit keeps of a run of inputs.

use exactnet_float::Format;

use super::measure::{Errors, Run, exceeds};

/// How many of the worst cases are kept by steps, and how many by ulps.
const WORST: usize = 5;
/// A format has at most `2^REGION_BITS` regions.
const REGION_BITS: u32 = 12;

/// The result at one input, beside the reference's.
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
    /// The key for comparing errors: steps first if `measure` is 0, and ulps first if it is 1.
    fn size(&self, measure: usize) -> [f64; 2] {
        if measure == 0 { [self.steps, self.ulps] } else { [self.ulps, self.steps] }
    }
}

/// A kind of fault that the size of an error does not show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Defect {
    /// NaN or an infinity that the reference does not return, or a number where it returns NaN.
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

/// What an audit found on some inputs.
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

    /// The key of the region that the input with this rank lies in.
    pub(super) fn region_of(&self, rank: i64) -> i64 {
        rank.signum() * ((rank.abs() >> self.shift) + 1)
    }

    /// Adds a run, which lies in one region and above all that was counted before.
    #[inline(always)]
    pub(super) fn count(&mut self, run: &Run, errors: &Errors) {
        let (steps, low) = (&errors.sizes[0][0], run.inputs[1]);
        let key = self.region_of(run.format.rank(low));
        if self.regions.last().is_none_or(|region| region.key != key) {
            self.regions.push(Region { key, low, ..Region::default() });
        }
        let region = self.regions.last_mut().expect("there is a region");
        let (right, most) =
            (count_of(steps, 0.0), [greatest(steps), greatest(&errors.sizes[1][0])]);
        region.high = run.inputs[run.len()];
        region.inputs += run.len() as u64;
        region.misrounded += run.len() as u64 - right;
        region.separating += errors.separating;
        region.max_steps = region.max_steps.max(most[0]);
        region.max_ulps = region.max_ulps.max(most[1]);

        self.add_to_histogram(0, right);
        self.add_to_histogram(1, count_of(steps, 1.0));
        if most[0] > 1.0 {
            for &steps in steps.iter().filter(|&&steps| steps > 1.0 && steps.is_finite()) {
                self.add_to_histogram(65 - (steps as u64 - 1).leading_zeros() as usize, 1);
            }
        }
        self.keep_worst(0, run, &errors.sizes[0]);
        self.keep_worst(1, run, &errors.sizes[1]);
        self.count_defects(run, &errors.defects);
    }

    #[inline]
    fn add_to_histogram(&mut self, bucket: usize, count: u64) {
        if count > 0 {
            self.histogram.resize(self.histogram.len().max(bucket + 1), 0);
            self.histogram[bucket] += count;
        }
    }

    #[inline(always)]
    fn keep_worst(&mut self, measure: usize, run: &Run, [firsts, seconds]: &[Vec<f64>; 2]) {
        let kept = &mut self.worst[measure];
        let to_beat = |kept: &[Case]| kept.get(WORST - 1).map_or([-1.0; 2], |it| it.size(measure));
        let (mut bar, mut is_passed) = (to_beat(kept), false);
        for (&first, &second) in firsts.iter().zip(seconds) {
            is_passed |= exceeds([first, second], bar);
        }
        if !is_passed {
            return;
        }
        // Errors often grow steadily, and each would then be kept for a moment. None can stay that
        // is less than all of the last few.
        let size = |index: usize| [firsts[index], seconds[index]];
        let last_few = (run.len().saturating_sub(WORST)..run.len()).map(size);
        let floor = last_few.reduce(|a, b| if exceeds(a, b) { b } else { a }).unwrap_or(bar);
        for index in 0..run.len() {
            if exceeds(size(index), bar) & !exceeds(floor, size(index)) {
                let mut cases = run.cases(index).map(|(case, _)| case);
                let case =
                    cases.find(|case| case.size(measure) == size(index)).expect("it was measured");
                kept.insert(
                    kept.partition_point(|it| !exceeds(size(index), it.size(measure))),
                    case,
                );
                kept.truncate(WORST);
                bar = to_beat(kept);
            }
        }
    }

    #[inline(always)]
    fn count_defects(&mut self, run: &Run, found: &[u64]) {
        let mut kinds = 0;
        for bits in found {
            kinds |= bits;
        }
        for (place, (count, first)) in self.defects.iter_mut().enumerate() {
            let has_it = |bits: &u64| bits >> place & 1 == 1;
            if has_it(&kinds) {
                *count += found.iter().filter(|bits| has_it(bits)).count() as u64;
                *first = first.or_else(|| {
                    let mut cases = run.cases(found.iter().position(has_it)?);
                    cases.find(|(_, bits)| has_it(bits)).map(|(case, _)| case)
                });
            }
        }
    }
}

#[inline(always)]
fn count_of(values: &[f64], wanted: f64) -> u64 {
    let mut count = 0;
    for &value in values {
        count += u64::from(value == wanted);
    }
    count
}

/// The greatest of some numbers that are not negative. Their bits are in the same order as they
/// are, and integers compare well on lanes.
#[inline(always)]
fn greatest(values: &[f64]) -> f64 {
    let mut most = 0;
    for value in values {
        most = (value.to_bits() as i64).max(most);
    }
    f64::from_bits(most as u64)
}
