//! Guesses at whether and where to halve a set of inputs.

use exactnet_base::Result;
use exactnet_float::Bound;

use super::shares::{Aim, shares};
use crate::specialise::{Splitter, Subnetwork};

/// How many inputs are looked at to choose a split.
const SAMPLE: usize = 31;
/// A part counts as small if it is less than one in this many of the whole.
const SMALL: usize = 8;
/// Up to this size for each neuron, specialising is so cheap that it needs no trial.
const THIN: usize = 32;
/// So few features are cheap to compute, whatever reads them.
const FEW_FEATURES: usize = 16;
/// One batch may happen to lie across a boundary in the network, so there are a few trials.
const TRIALS: usize = 3;

pub fn is_small_part(part: usize, whole: usize) -> bool {
    SMALL * part < whole
}

impl Subnetwork {
    /// Whether to look at the first stage's results, its *features*, in place of the inputs.
    ///
    /// Inputs that are close need not be close after the activation, so features are the better
    /// guide. But they may be computed for every input at each split, so there must be few.
    /// A deep network may have one for each of its chains, which the next stage does not fan out.
    pub(crate) fn is_split_by_features(&self) -> bool {
        let first = self.stage(0);
        let are_shared = || first.rows() <= FEW_FEATURES || first.rows() < self.stage(1).rows();
        self.first_layer == 0 && is_small_part(first.size(), self.size()) && are_shared()
    }
}

impl Splitter<'_> {
    /// A sampled activation is known at single values, and has no bounds on an interval.
    pub(crate) fn may_halve(&self, rows: usize) -> bool {
        rows > self.batch && !self.activation.is_sampled()
    }

    /// Whether so many rows leave out some of the inputs within their extents.
    pub(crate) fn has_gaps(&self, extents: &[Bound], rows: usize) -> bool {
        let count = |it: &Bound| self.activation.format().count_between(it.least, it.greatest);
        extents.iter().map(count).fold(1, u64::saturating_mul) > rows as u64
    }

    pub(crate) fn can_halve(&self, subnetwork: &Subnetwork, rows: usize) -> bool {
        self.may_halve(rows) && subnetwork.depth() > 1 && subnetwork.stage(0).rows() > 0
    }

    /// Whether to halve a set once more before specialising to it. Specialising reads the whole
    /// subnetwork, which near the last splits shrinks by far less than half. There, four quarters
    /// cost less than two halves and then their halves. So of the last four splits, only the second
    /// and the fourth are followed by specialising.
    pub(crate) fn should_wait(&self, rows: usize) -> bool {
        let splits_left = rows.div_ceil(self.batch).next_power_of_two().ilog2();
        matches!(splits_left, 1 | 3)
    }

    /// A split that removed too little may have aimed at neurons in vain, so the next does not.
    pub(crate) fn aim(&self, has_shrunk: bool) -> Aim {
        if self.has_plateau && has_shrunk { Aim::Neurons } else { Aim::Terms }
    }

    /// Whether to start halving. Trained networks seldom shrink, and would be bounded in vain.
    pub(crate) fn is_worth_halving(&self, subnetwork: &Subnetwork, rows: &[u32]) -> Result<bool> {
        let (size, neurons) = (subnetwork.size(), subnetwork.neurons());
        if subnetwork.is_split_by_features() && size < THIN * neurons {
            return Ok(true);
        }
        self.shrinks_to(size / 4, subnetwork, rows)
    }

    /// Whether the subnetwork for some batch of the rows has this size or less, by a few trials.
    pub(crate) fn shrinks_to(
        &self,
        size: usize,
        subnetwork: &Subnetwork,
        rows: &[u32],
    ) -> Result<bool> {
        if !self.can_halve(subnetwork, rows.len()) {
            return Ok(false);
        }
        for trial in 0..TRIALS.min(rows.len().div_ceil(SMALL * self.batch)) {
            let mut batch = rows.to_vec();
            // Each trial takes another path, and none keeps to the edge.
            let mut turns = (0..trial + 2).map(|turn| turn == trial).cycle();
            while batch.len() > self.batch {
                let (low, high) = self.halve(subnetwork, &batch, Aim::Terms);
                batch = if turns.next() == Some(true) { low } else { high };
            }
            if self.specialise(subnetwork, &batch)?.is_some_and(|it| it.size() <= size) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Which of two or more `rows` go to the lower half. Neither half is empty.
    pub(crate) fn choose_lower_half(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        aim: Aim,
    ) -> Vec<bool> {
        let bounder = &mut self.bounder();
        let (first, by_features) = (subnetwork.stage(0), subnetwork.is_split_by_features());
        let shares = match by_features {
            true => shares(subnetwork, 1, first.rows(), aim),
            false => shares(subnetwork, 0, self.inputs.low.columns(), aim),
        };
        let input = |column, row| self.inputs.at(row, column).least;
        let mut value = |index, row| match by_features {
            true => self.feature(first, index, row, bounder).least,
            false => input(index, row),
        };
        let Some((index, threshold)) = choose_threshold(shares, rows, &mut value) else {
            return self.first_half_by_input(rows);
        };
        // A feature with a dip, such as GELU, would join inputs from both sides of it.
        let on_a_line = (by_features && self.inputs.low.columns() == 1)
            .then(|| median_if_smooth(sample(rows).map(|row| [input(0, row), value(index, row)])));
        let (keys, threshold): (Vec<f64>, f64) = match on_a_line.flatten() {
            Some(median) => (rows.iter().map(|&row| input(0, row)).collect(), median),
            None => (rows.iter().map(|&row| value(index, row)).collect(), threshold),
        };
        let threshold = self.align(subnetwork, rows, &keys, threshold);
        keys.into_iter().map(|key| key < threshold).collect()
    }

    /// Halves the rows in the order of their inputs. This serves when no single value splits them
    /// evenly, as in a one-hot code.
    fn first_half_by_input(&self, rows: &[u32]) -> Vec<bool> {
        let input = |&place: &usize| self.inputs.low.row(rows[place]);
        let mut places: Vec<usize> = (0..rows.len()).collect();
        places.select_nth_unstable_by(rows.len() / 2, |a, b| {
            input(a).partial_cmp(input(b)).expect("no input is NaN")
        });
        let mut is_lower = vec![false; rows.len()];
        places[..rows.len() / 2].iter().for_each(|&place| is_lower[place] = true);
        is_lower
    }
}

fn sample(rows: &[u32]) -> impl ExactSizeIterator<Item = u32> + Clone {
    rows.iter().copied().step_by(rows.len().div_ceil(SAMPLE).max(2))
}

/// The median `x` of some points `[x, y]`, if `y` turns at most once and some `x` is less.
fn median_if_smooth(points: impl Iterator<Item = [f64; 2]>) -> Option<f64> {
    let mut points: Vec<[f64; 2]> = points.collect();
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let steps = points.windows(2).filter(|pair| pair[0][1] != pair[1][1]);
    let mut rises: Vec<bool> = steps.map(|pair| pair[0][1] < pair[1][1]).collect();
    rises.dedup();
    Some(points[points.len() / 2][0]).filter(|&median| rises.len() <= 2 && points[0][0] < median)
}

/// The index of a value, and a threshold that has `rows` on both sides. The best one splits a sample
/// evenly, and has a large share of the network.
fn choose_threshold(
    shares: Vec<f32>,
    rows: &[u32],
    mut value: impl FnMut(usize, u32) -> f64,
) -> Option<(usize, f64)> {
    let sample = sample(rows);
    let mut candidates: Vec<(usize, f32)> = shares.into_iter().enumerate().collect();
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1));

    let (mut best, mut best_score) = (None, 0.0);
    let mut values = Vec::with_capacity(sample.len());
    for (index, share) in candidates {
        if share * (sample.len() / 2) as f32 <= best_score {
            break;
        }
        values.clear();
        values.extend(sample.clone().map(|row| value(index, row)));
        values.sort_by(f64::total_cmp);
        let smaller_side = |&gap: &usize| gap.min(values.len() - gap);
        let gaps = (1..values.len()).filter(|&gap| values[gap - 1] < values[gap]);
        let Some(gap) = gaps.max_by_key(smaller_side) else { continue };
        let score = share * smaller_side(&gap) as f32;
        if score > best_score && !is_small_part(smaller_side(&gap), values.len()) {
            (best, best_score) = (Some((index, values[gap])), score);
        }
    }
    best
}
