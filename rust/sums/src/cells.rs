use exactnet_float::Bound;

use crate::rules::Rules;

pub const LANES: usize = 4;

/// What the recursion keeps for a subset.
pub trait Cell: Copy + Send + Sync + From<Bound> + Into<Bound> {
    /// Takes in the sums of `a` and `b`, before rounding.
    fn include(self, a: Self, b: Self, rules: &Rules) -> Self;
    fn hull(self, other: Self) -> Self;

    #[inline(always)]
    fn include_lanes(
        mut cells: [Self; LANES],
        a: &[Self; LANES],
        b: &[Self; LANES],
        rules: &Rules,
    ) -> [Self; LANES] {
        for lane in 0..LANES {
            cells[lane] = cells[lane].include(a[lane], b[lane], rules);
        }
        cells
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes<C>(pub [C; LANES]);

/// The least and the negated greatest, so that one vector minimum serves both. It knows no NaN.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Ends([f64; 2]);

impl From<Bound> for Ends {
    fn from(bound: Bound) -> Self {
        Self([bound.least, -bound.greatest])
    }
}

impl From<Ends> for Bound {
    fn from(Ends([least, negated]): Ends) -> Self {
        Self::between(least, -negated)
    }
}

impl Cell for Ends {
    #[inline(always)]
    fn include(self, a: Self, b: Self, _: &Rules) -> Self {
        self.hull(Self([a.0[0] + b.0[0], a.0[1] + b.0[1]]))
    }

    #[inline(always)]
    fn hull(self, other: Self) -> Self {
        let least = |i: usize| if other.0[i] < self.0[i] { other.0[i] } else { self.0[i] };
        Self([least(0), least(1)])
    }
}

impl Cell for Bound {
    #[inline(always)]
    fn hull(self, other: Self) -> Self {
        Self::hull(self, other)
    }

    #[inline(always)]
    fn include(self, a: Self, b: Self, rules: &Rules) -> Self {
        let exists = |x: Self| x.has_numbers() | x.nan_possible;
        let nan_possible =
            exists(a) & exists(b) & (a.nan_possible | b.nan_possible | a.may_oppose(b));
        // `hull` passes over an end that is NaN, where an operand has just one infinity.
        self.hull(Self {
            least: rules.plus(a.least, b.least),
            greatest: rules.plus(a.greatest, b.greatest),
            nan_possible,
        })
    }
}
