//! Two forms of interval for the recursion: a quick one, and one that knows NaN.

use exactnet_float::Bound;

use crate::unordered::UnorderedSum;

pub const LANES: usize = 4;

/// What the recursion keeps for a subset.
pub trait Interval: Copy + Send + Sync + From<Bound> + Into<Bound> {
    /// Takes in the sums of `a` and `b`, before rounding.
    fn include(self, a: Self, b: Self, sum: &UnorderedSum) -> Self;
    fn hull(self, other: Self) -> Self;

    #[inline(always)]
    fn include_lanes(
        mut intervals: [Self; LANES],
        a: &[Self; LANES],
        b: &[Self; LANES],
        sum: &UnorderedSum,
    ) -> [Self; LANES] {
        for lane in 0..LANES {
            intervals[lane] = intervals[lane].include(a[lane], b[lane], sum);
        }
        intervals
    }
}

/// The least and the negated greatest, so that one vector minimum serves both. It knows no NaN.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct PackedEnds([f64; 2]);

impl From<Bound> for PackedEnds {
    fn from(bound: Bound) -> Self {
        Self([bound.least, -bound.greatest])
    }
}

impl From<PackedEnds> for Bound {
    fn from(PackedEnds([least, negated]): PackedEnds) -> Self {
        Self::between(least, -negated)
    }
}

impl Interval for PackedEnds {
    #[inline(always)]
    fn include(self, a: Self, b: Self, _: &UnorderedSum) -> Self {
        self.hull(Self([a.0[0] + b.0[0], a.0[1] + b.0[1]]))
    }

    #[inline(always)]
    fn hull(self, other: Self) -> Self {
        let least = |i: usize| if other.0[i] < self.0[i] { other.0[i] } else { self.0[i] };
        Self([least(0), least(1)])
    }
}

impl Interval for Bound {
    #[inline(always)]
    fn hull(self, other: Self) -> Self {
        Self::hull(self, other)
    }

    #[inline(always)]
    fn include(self, a: Self, b: Self, sum: &UnorderedSum) -> Self {
        let exists = |x: Self| x.has_numbers() | x.nan_possible;
        let (least, greatest) = (sum.plus(a.least, b.least), sum.plus(a.greatest, b.greatest));
        // In a format without infinities, a sum of two numbers may overflow to NaN.
        let overflows = a.has_numbers() & b.has_numbers() & (least.is_nan() | greatest.is_nan());
        let inherits = exists(a) & exists(b) & (a.nan_possible | b.nan_possible | a.may_oppose(b));
        // `hull` passes over an end that is NaN.
        self.hull(Self { least, greatest, nan_possible: overflows | inherits })
    }
}
