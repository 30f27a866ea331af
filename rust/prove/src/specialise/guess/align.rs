//! Moves a split to where the network itself switches.
//!
//! A network may first find a row of a table and then a place in it. A set that has the end of one
//! row and the start of the next then needs every place, and so would one of its halves at each
//! later split. So a split is moved to where the early layers turn some neuron on or off.

use exactnet_float::{Bound, furthest};

use crate::specialise::{Splitter, Stage, Subnetwork};

/// The stages that are run to place a split make up one part in this many of the subnetwork, or less.
const EARLY_SHARE: usize = 32;

impl Splitter<'_> {
    /// A threshold near the given one, which also has some of the rows' `keys` on each side.
    pub(crate) fn align(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        keys: &[f64],
        threshold: f64,
    ) -> f64 {
        let early = early_stages(subnetwork);
        if early.len() < 2 {
            return threshold;
        }
        let mut sorted: Vec<(f64, u32)> = keys.iter().copied().zip(rows.iter().copied()).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let middle = sorted.partition_point(|&(key, _)| key < threshold);

        let pattern = |place: usize| self.zeros(&early, sorted[place].1);
        let at_middle = pattern(middle);
        if pattern(middle - 1) != at_middle {
            return threshold;
        }
        let last_alike = |end: usize| {
            furthest(middle as i64, end as i64, |place| pattern(place as usize) == at_middle)
                as usize
        };
        let switches = [last_alike(0), last_alike(rows.len() - 1) + 1];
        let parts_rows = |&place: &usize| sorted.get(place).is_some_and(|it| it.0 > sorted[0].0);
        let nearest = switches.into_iter().filter(parts_rows).min_by_key(|it| it.abs_diff(middle));
        nearest.map_or(threshold, |place| sorted[place].0)
    }

    /// Which neurons of the last of the `stages` are zero at a row.
    fn zeros(&self, stages: &[Stage], row: u32) -> Vec<bool> {
        let bounder = &mut self.bounder();
        let inputs = (0..self.inputs.low.columns()).map(|column| self.inputs.at(row, column));
        let mut values: Vec<Bound> = inputs.collect();
        for stage in stages {
            values.extend(stage.constants.iter().copied().map(Bound::of));
            let sums =
                (0..stage.rows()).map(|it| stage.bound(it, |source| values[source], bounder));
            values = sums.map(|sum| self.activation.range(sum)).collect();
        }
        values.into_iter().map(|value| value == Bound::ZERO).collect()
    }
}

fn early_stages(subnetwork: &Subnetwork) -> Vec<Stage<'_>> {
    let (most, mut size) = (subnetwork.size() / EARLY_SHARE, 0);
    let fits = |stage: &Stage| {
        size += stage.size();
        size <= most
    };
    subnetwork.stages().take_while(fits).collect()
}
