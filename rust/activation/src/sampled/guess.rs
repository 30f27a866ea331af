//! Guessing an activation's range over an interval from samples. A guess guides the search for a
//! network, and no proof rests on it.

use std::iter::once;
use std::ops::Range;

use exactnet_float::Bound;

/// The samples on each side of an input that show whether the activation is smooth there.
const NEIGHBOURS: usize = 8;

pub struct RangeGuess {
    inputs: Vec<f64>,
    /// A segment tree. The samples fill the second half, and entry `i` joins `2i` and `2i + 1`.
    hulls: Vec<Bound>,
    /// For each gap between samples, whether the results around it rise and fall repeatedly.
    is_erratic: Vec<bool>,
}

impl RangeGuess {
    /// `pairs` ascend by input.
    pub fn new(pairs: &[(f64, f64)]) -> Self {
        let mut hulls = vec![Bound::EMPTY; pairs.len()];
        hulls.extend(pairs.iter().map(|&(_, y)| Bound::of(y)));
        for node in (1..pairs.len()).rev() {
            hulls[node] = hulls[2 * node].hull(hulls[2 * node + 1]);
        }
        let is_erratic =
            (0..=pairs.len()).map(|gap| turns(&pairs[around(gap, pairs.len())]) > 1).collect();
        Self { inputs: pairs.iter().map(|&(x, _)| x).collect(), hulls, is_erratic }
    }

    /// The results of the samples within the interval. Where the activation is erratic, like sin
    /// far from zero, the results at an interval's ends say nothing about those in between, so
    /// the guess takes in the samples nearby as well.
    pub fn over(&self, inputs: Bound) -> Bound {
        let count = self.inputs.len();
        let start = self.inputs.partition_point(|&x| x < inputs.least);
        let end = self.inputs.partition_point(|&x| x <= inputs.greatest);
        let erratic = [start, end].into_iter().filter(|&gap| self.is_erratic[gap]);
        erratic
            .map(|gap| around(gap, count))
            .chain(once(start..end))
            .map(|it| self.hull(it))
            .collect()
    }

    fn hull(&self, samples: Range<usize>) -> Bound {
        let (mut start, mut end) =
            (self.inputs.len() + samples.start, self.inputs.len() + samples.end);
        let mut hull = Bound::EMPTY;
        while start < end {
            if start % 2 == 1 {
                hull = hull.hull(self.hulls[start]);
            }
            if end % 2 == 1 {
                hull = hull.hull(self.hulls[end - 1]);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        hull
    }
}

/// The samples near the gap that lies just before the sample with this index.
fn around(gap: usize, count: usize) -> Range<usize> {
    gap.saturating_sub(NEIGHBOURS)..count.min(gap + NEIGHBOURS)
}

/// How often the results change between rising and falling.
fn turns(pairs: &[(f64, f64)]) -> usize {
    let moves = pairs.windows(2).filter_map(|two| two[0].1.partial_cmp(&two[1].1));
    let mut directions: Vec<_> = moves.filter(|direction| direction.is_ne()).collect();
    directions.dedup();
    directions.len().saturating_sub(1)
}
