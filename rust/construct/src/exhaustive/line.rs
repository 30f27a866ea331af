//! Domains of one dimension, and searches over runs of their points.

use exactnet_float::{Bound, Format};

/// Finite values of a format, ascending. It is never empty.
#[derive(Clone, Debug)]
pub enum Line {
    /// All values from one rank to another.
    Interval {
        format: Format,
        first: i64,
        last: i64,
    },
    Points(Vec<f64>),
}

impl Line {
    /// `None` if the format has no finite value from `low` to `high`.
    pub fn between(format: Format, low: f64, high: f64) -> Option<Self> {
        let (first, last) = format.ranks_between(low, high).into_inner();
        (first <= last).then_some(Self::Interval { format, first, last })
    }

    pub fn of_points(points: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut points: Vec<f64> = points.into_iter().map(|x| x + 0.0).collect();
        points.sort_by(f64::total_cmp);
        points.dedup();
        (!points.is_empty()).then_some(Self::Points(points))
    }

    /// The first and last index.
    fn ends(&self) -> (i64, i64) {
        match self {
            Self::Interval { first, last, .. } => (*first, *last),
            Self::Points(points) => (0, points.len() as i64 - 1),
        }
    }

    pub fn count(&self) -> u64 {
        let (first, last) = self.ends();
        last.abs_diff(first) + 1
    }

    fn at(&self, index: i64) -> f64 {
        match self {
            Self::Interval { format, .. } => format.at_rank(index),
            Self::Points(points) => points[index as usize],
        }
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        let (first, last) = self.ends();
        (first..=last).map(|index| self.at(index))
    }

    pub fn hull(&self) -> Bound {
        let (first, last) = self.ends();
        Bound::between(self.at(first), self.at(last))
    }

    /// Whether `x`, a value of the format, is a point.
    pub fn includes(&self, x: f64) -> bool {
        match self {
            Self::Interval { .. } => self.hull().includes(x),
            Self::Points(points) => points.binary_search_by(|y| y.total_cmp(&(x + 0.0))).is_ok(),
        }
    }

    /// The point nearest to zero and its nearer neighbour, which are the hardest to distinguish.
    pub fn innermost_pair(&self) -> Option<[f64; 2]> {
        let (first, last) = self.ends();
        let middle = match self {
            Self::Interval { .. } => 0,
            Self::Points(points) => points.partition_point(|&x| x < 0.0) as i64,
        };
        (first < last).then(|| middle.clamp(first, last - 1)).map(|i| [self.at(i), self.at(i + 1)])
    }

    /// The first point at which `holds` is false. `holds` is asked about whole runs first.
    pub(super) fn first_failing(&self, mut holds: impl FnMut(Bound) -> bool) -> Option<f64> {
        let (first, last) = self.ends();
        let fails = |a, b| !holds(Bound::between(self.at(a), self.at(b)));
        first_index(first, last, fails).map(|index| self.at(index))
    }
}

/// Going from `start` to `end`, the first index for which `may_be(index, index)` holds.
/// A run for which it does not hold is passed over.
pub fn first_index(start: i64, end: i64, mut may_be: impl FnMut(i64, i64) -> bool) -> Option<i64> {
    let step = if start <= end { 1 } else { -1 };
    let mut pending = vec![(start, end)];
    while let Some((near, far)) = pending.pop() {
        if !may_be(near, far) {
            continue;
        }
        if near == far {
            return Some(near);
        }
        let middle = near + step * (near.abs_diff(far) / 2) as i64;
        pending.extend([(middle + step, far), (near, middle)]);
    }
    None
}
