//! Range queries over tabulated activations.

use exactnet_float::{Bound, Format, RangeTable};

/// Formats of up to this many bits have their activations tabulated.
pub const TABLE_WIDTH: u32 = 16;

/// A [`Bound`] with ranks for ends, which keeps the index small.
#[derive(Clone, Copy, Debug)]
struct Ranks {
    least: i16,
    greatest: i16,
    nan_possible: bool,
}

impl Ranks {
    const EMPTY: Self = Self { least: i16::MAX, greatest: -i16::MAX, nan_possible: false };

    fn of(x: f64, format: &Format) -> Self {
        if x.is_nan() {
            return Self { nan_possible: true, ..Self::EMPTY };
        }
        let rank = format.rank(x) as i16;
        Self { least: rank, greatest: rank, nan_possible: false }
    }

    /// The only member if it is an `f32`, and otherwise NaN.
    fn only_value(self, format: &Format) -> f32 {
        let is_point = self.least == self.greatest && !self.nan_possible;
        let value = is_point.then(|| format.at_rank(self.least.into()));
        value.filter(|&x| f64::from(x as f32) == x).map_or(f32::NAN, |x| x as f32)
    }

    #[inline]
    fn hull(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            nan_possible: self.nan_possible | other.nan_possible,
        }
    }
}

/// What any of several tables can return, by the rank of the input. Both zeros have rank 0.
#[derive(Debug)]
pub struct RangeIndex {
    by_rank: RangeTable<Ranks>,
    /// The only result at each rank, or NaN if there are several or it is no `f32`. Most queries are
    /// for one input, and this table is small enough to stay in a near cache.
    only_results: Vec<f32>,
    /// The format's values, ascending.
    values: Vec<f64>,
    top_rank: i64,
    at_nan: Ranks,
}

impl RangeIndex {
    /// Each table is indexed by the input's bit pattern.
    pub fn new<'a>(tables: impl Iterator<Item = &'a [f64]>, format: &Format) -> Self {
        let top_rank = format.rank(format.top());
        let mut by_rank = vec![Ranks::EMPTY; 2 * top_rank as usize + 1];
        let mut at_nan = Ranks::EMPTY;
        for (pattern, &output) in tables.flat_map(|table| (0..).zip(table)) {
            let input = format.from_bits(pattern);
            let entry = if input.is_nan() {
                &mut at_nan
            } else {
                &mut by_rank[(format.rank(input) + top_rank) as usize]
            };
            *entry = entry.hull(Ranks::of(output, format));
        }
        let values = (-top_rank..=top_rank).map(|rank| format.at_rank(rank)).collect();
        let only_results = by_rank.iter().map(|ranks| ranks.only_value(format)).collect();
        Self {
            by_rank: RangeTable::new(by_rank, Ranks::hull),
            only_results,
            values,
            top_rank,
            at_nan,
        }
    }

    #[inline(always)]
    pub fn range(&self, inputs: Bound, format: &Format) -> Bound {
        let mut ranks = if inputs.nan_possible { self.at_nan } else { Ranks::EMPTY };
        if inputs.has_numbers() {
            let top = self.top_rank;
            let position = |x| (format.rank(x).clamp(-top, top) + top) as usize;
            let first = position(inputs.least);
            if inputs.point().is_some() && !self.only_results[first].is_nan() {
                return Bound::of(self.only_results[first].into());
            }
            let (left, right) = self.by_rank.cover(first, position(inputs.greatest));
            ranks = ranks.hull(left).hull(right);
        }
        if ranks.least > ranks.greatest {
            return Bound { nan_possible: ranks.nan_possible, ..Bound::EMPTY };
        }
        let value = |rank: i16| self.values[(i64::from(rank) + self.top_rank) as usize];
        Bound {
            least: value(ranks.least),
            greatest: value(ranks.greatest),
            nan_possible: ranks.nan_possible,
        }
    }
}
