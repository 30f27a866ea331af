//! The errors and defects of a short run of results. Each loop here runs on SIMD lanes.

use exactnet_float::{Bound, Format, same};
use exactnet_real::{RealValue, RealValues};

use super::{Case, Defect};

/// A run's inputs, the expected results, and the actual ones. The first and the last input are only
/// neighbours, and are NaN where there is none.
pub struct Run {
    pub format: Format,
    pub inputs: Vec<f64>,
    /// By member, of the activation and of the reference.
    pub results: Vec<Vec<f64>>,
    pub references: Vec<Vec<f64>>,
    pub reals: Option<RealValues>,
    /// From the input before: 1 where the real function is known not to fall, −1 where it is known
    /// not to rise, and else 0.
    pub directions: Vec<f64>,
    /// A bound on every result of the reference.
    pub reach: Bound,
}

/// What is found at each input of a run but the two neighbours, taking the worst pair of members.
pub struct Errors {
    /// The steps and the ulps of the worst case by steps, and the ulps and steps of that by ulps.
    pub sizes: [[Vec<f64>; 2]; 2],
    /// A bit for each of [`Defect::ALL`].
    pub defects: Vec<u64>,
    pub separating: u64,
}

/// How many values of the format `got` is from `expected`. It is infinite for a NaN on one side
/// only, and for an infinity in place of a number.
#[inline(always)]
fn steps(got: f64, expected: f64, format: &Format) -> f64 {
    let distance = format.rank(got).abs_diff(format.rank(expected)) as f64;
    let is_measurable = got.is_finite() & !expected.is_nan();
    if same(got, expected) {
        0.0
    } else if is_measurable {
        distance
    } else {
        f64::INFINITY
    }
}

#[inline(always)]
fn ulps(got: f64, steps: f64, real: RealValue, format: &Format) -> f64 {
    let ulps = real.ulps_to(got, format);
    // The estimate must not contradict the correct rounding, which is certain.
    let is_consistent = if steps == 0.0 { ulps < 0.5 } else { ulps > 0.5 };
    let ulps = if is_consistent { ulps } else { 0.5 };
    if got.is_finite() & steps.is_finite() { ulps } else { steps }
}

/// Whether one size of an error is greater than another. The second parts break a tie.
#[inline(always)]
pub fn exceeds(a: [f64; 2], b: [f64; 2]) -> bool {
    (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] > b[1]))
}

/// One member of the activation beside one of the reference. Index 0 is the first counted input.
struct Pair<'a> {
    format: Format,
    reach: Bound,
    inputs: &'a [f64],
    directions: &'a [f64],
    first_member: &'a [f64],
    /// Each at the input before, and at the input itself.
    got: [&'a [f64]; 2],
    expected: [&'a [f64]; 2],
}

impl Pair<'_> {
    /// A bit for each of [`Defect::ALL`].
    #[inline(always)]
    fn defects(&self, index: usize, steps: f64) -> u64 {
        let (before, got) = (self.got[0][index], self.got[1][index]);
        let (last, expected) = (self.expected[0][index], self.expected[1][index]);
        let direction = self.directions[index];
        let direction = if direction == 0.0 { expected - last } else { direction };
        let is_subnormal = |x: f64| (x != 0.0) & (x.abs() < self.format.least_normal());
        let is_beyond = (got < self.reach.least) | (got > self.reach.greatest);
        let is_wrong = steps > 0.0;
        let bit = |defect: Defect, is_found: bool| u64::from(is_found) << defect as u32;
        let turns_back =
            ((direction > 0.0) & (got < before)) | ((direction < 0.0) & (got > before));
        let loses_subnormal = is_subnormal(expected) | is_subnormal(self.inputs[index]);
        bit(Defect::NonFinite, steps == f64::INFINITY)
            | bit(Defect::OutOfRange, is_wrong & is_beyond)
            | bit(Defect::NonMonotone, turns_back)
            | bit(Defect::Flushed, is_wrong & (got == 0.0) & loses_subnormal)
            | bit(Defect::PositionDependent, !same(got, self.first_member[index]))
    }
}

impl Run {
    /// The number of inputs that are counted.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.inputs.len() - 2
    }

    #[inline(always)]
    fn pair<'a>(&'a self, got: &'a [f64], expected: &'a [f64]) -> Pair<'a> {
        let count = self.len();
        Pair {
            format: self.format,
            reach: self.reach,
            inputs: &self.inputs[1..][..count],
            directions: &self.directions[1..][..count],
            first_member: &self.results[0][1..][..count],
            got: [&got[..count], &got[1..][..count]],
            expected: [&expected[..count], &expected[1..][..count]],
        }
    }

    /// Each pair of members at one input, with its defects.
    pub fn cases(&self, index: usize) -> impl Iterator<Item = (Case, u64)> {
        let pairs = self.results.iter().flat_map(move |got| {
            self.references.iter().map(move |expected| self.pair(got, expected))
        });
        pairs.map(move |pair| {
            let (input, got, expected) =
                (pair.inputs[index], pair.got[1][index], pair.expected[1][index]);
            let steps = steps(got, expected, &self.format);
            let real = self.reals.as_ref().map(|reals| reals.at(index + 1));
            let ulps = real.map_or(0.0, |real| ulps(got, steps, real, &self.format));
            (Case { input, got, expected, steps, ulps }, pair.defects(index, steps))
        })
    }

    #[inline(always)]
    pub fn errors(&self) -> Errors {
        let (count, format) = (self.len(), self.format);
        let column = || vec![-1.0; count];
        let (mut sizes, mut defects) =
            ([[column(), column()], [column(), column()]], vec![0; count]);
        let (mut all_steps, mut all_ulps) = (vec![0.0; count], vec![0.0; count]);
        for got in &self.results {
            for expected in &self.references {
                let pair = self.pair(got, expected);
                let mut differs = false;
                for (got, expected) in pair.got[1].iter().zip(pair.expected[1]) {
                    differs |= got != expected;
                }
                all_steps.fill(0.0);
                // Most runs of a good kernel have no miss, and ranks are costly.
                for (index, own) in
                    all_steps[..if differs { count } else { 0 }].iter_mut().enumerate()
                {
                    *own = steps(pair.got[1][index], pair.expected[1][index], &format);
                }
                for (index, (found, &steps)) in
                    defects[..count].iter_mut().zip(&all_steps).enumerate()
                {
                    *found |= pair.defects(index, steps);
                }
                if let Some(reals) = &self.reals {
                    let measured = pair.got[1].iter().zip(&all_steps).zip(reals.starting_at(1));
                    for (own, ((&got, &steps), real)) in all_ulps.iter_mut().zip(measured) {
                        *own = ulps(got, steps, real, &format);
                    }
                }
                keep_greater(&mut sizes[0], [&all_steps, &all_ulps]);
                keep_greater(&mut sizes[1], [&all_ulps, &all_steps]);
            }
        }
        Errors { sizes, defects, separating: self.count_separating() }
    }

    /// An input separates if its neighbours in the format are among the inputs, and the hulls of
    /// the results at the two are disjoint.
    #[inline(always)]
    fn count_separating(&self) -> u64 {
        let (count, format) = (self.len(), self.format);
        let (below, above) = (&self.inputs[..count], &self.inputs[2..][..count]);
        // A bit for each way in which the hulls may still be disjoint: rising, and falling.
        let mut ways: Vec<u64> = vec![3; count];
        // A sweep leaves nothing out. Only zero can be there twice.
        let (first, last) = (below[0], above[count - 1]);
        let is_dense = first < last
            && (first > 0.0 || last < 0.0)
            && format.rank(last).abs_diff(format.rank(first)) == count as u64 + 1;
        if !is_dense {
            for (ways, (&below, &above)) in ways.iter_mut().zip(below.iter().zip(above)) {
                let is_inner =
                    (below < above) & (format.rank(below).wrapping_add(2) == format.rank(above));
                *ways = if is_inner { 3 } else { 0 };
            }
        }
        for lower in &self.results {
            for upper in &self.results {
                for (ways, (&a, &b)) in ways.iter_mut().zip(lower.iter().zip(&upper[2..])) {
                    let is_one_nan = a.is_nan() != b.is_nan();
                    *ways &= u64::from((a < b) | is_one_nan) | u64::from((a > b) | is_one_nan) << 1;
                }
            }
        }
        let mut separating = 0;
        for ways in ways {
            separating += u64::from(ways != 0);
        }
        separating
    }
}

#[inline(always)]
fn keep_greater([firsts, seconds]: &mut [Vec<f64>; 2], new: [&[f64]; 2]) {
    for ((first, second), (&a, &b)) in firsts.iter_mut().zip(seconds).zip(new[0].iter().zip(new[1]))
    {
        let is_worse = exceeds([a, b], [*first, *second]);
        (*first, *second) = (if is_worse { a } else { *first }, if is_worse { b } else { *second });
    }
}
