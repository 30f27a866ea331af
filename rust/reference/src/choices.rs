//! The operations that compare and choose. They round nothing, but rounding can sway them.

use exactnet_float::Bound;

use crate::Traced;

/// A test of two values, whose result is 1 or 0. A NaN fails all but the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    Unordered,
}

const NAMES: [(&str, Comparison); 4] = [
    ("less", Comparison::Less),
    ("less_or_equal", Comparison::LessOrEqual),
    ("equal", Comparison::Equal),
    ("unordered", Comparison::Unordered),
];

exactnet_base::spelled!(Comparison, "comparison", NAMES);

impl Comparison {
    fn holds(self, a: f64, b: f64) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Equal => a == b,
            Self::Unordered => a.is_nan() || b.is_nan(),
        }
    }

    /// Whether it holds for all members of the bounds, and whether it holds for some.
    fn outcomes(self, a: Bound, b: Bound) -> [bool; 2] {
        let (has_numbers, has_nan) =
            (a.has_numbers() && b.has_numbers(), a.nan_possible || b.nan_possible);
        let [always, sometimes] = match self {
            Self::Unordered => return [!has_numbers, has_nan],
            Self::Equal => {
                [a.point().is_some() && a == b, a.least <= b.greatest && b.least <= a.greatest]
            }
            _ => [self.holds(a.greatest, b.least), self.holds(a.least, b.greatest)],
        };
        [always && !has_nan, sometimes && has_numbers]
    }
}

impl Traced {
    pub fn compared(self, comparison: Comparison, other: Self) -> Self {
        let [always, sometimes] = comparison.outcomes(self.bound, other.bound);
        let bound = Bound::between(always.into(), sometimes.into());
        let real = comparison.holds(self.real, other.real);
        let ordinary = comparison.holds(self.ordinary.into(), other.ordinary.into());
        Self::new(bound, real.into(), ordinary.into(), (always != sometimes).into())
    }

    /// `yes` where this condition is 1, and `no` where it is 0.
    #[inline]
    pub fn choose(self, yes: Self, no: Self) -> Self {
        let by = |condition: f64| if condition == 0.0 { no } else { yes };
        if self.is_exact() {
            return by(self.bound.least);
        }
        let (bound, ordinary) = (yes.bound.hull(no.bound), by(self.ordinary.into()).ordinary);
        Self { bound, ordinary, ..by(self.real) }.with_error(yes.real - no.real)
    }

    /// NaN if either is.
    #[inline]
    pub(crate) fn maximum(self, other: Self) -> Self {
        let greater = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
        let (a, b) = (self.bound, other.bound);
        let bound = match a.has_numbers() && b.has_numbers() {
            true => Bound { least: a.least.max(b.least), ..a.hull(b) },
            false => Bound::NAN,
        };
        let variance = |it: Self| if it.bound.greatest < bound.least { 0.0 } else { it.variance };
        let ordinary = greater(self.ordinary.into(), other.ordinary.into()) as f32;
        let variance = variance(self).max(variance(other));
        Self::new(bound, greater(self.real, other.real), ordinary, variance).with_error(0.0)
    }
}
