//! Two lines that enclose a value, and arithmetic on them that rounds outwards.

use exactnet_float::{Bound, power_of_two};

/// Covers the relative error of a few `f64` operations.
pub const FEW_ROUNDINGS: f64 = power_of_two(-50);
/// No value or weight in a relaxation is larger.
pub const LARGEST: f64 = power_of_two(500);
/// Covers every underflow in `f64`, even if a value of the largest size multiplies it.
pub const UNDERFLOWS: f64 = power_of_two(-500);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub slope: f64,
    pub offset: f64,
}

impl Line {
    /// Rounded to nearest, twice.
    pub(crate) fn at(self, x: f64) -> f64 {
        self.slope * x + self.offset
    }
}

/// What is known of a value that depends on one variable, its *base*.
#[derive(Clone, Copy, Debug)]
pub struct Enclosure {
    /// Contains the value.
    pub range: Bound,
    /// The value lies between these functions of the base.
    pub below: Line,
    pub above: Line,
}

impl Enclosure {
    /// It says no more than the range does.
    pub fn flat(range: Bound) -> Self {
        let at = |offset| Line { slope: 0.0, offset };
        Self { range, below: at(range.least), above: at(range.greatest) }
    }

    /// The value is exactly on the line.
    pub fn along(slope: f64, offset: f64, range: Bound) -> Self {
        Self { range, below: Line { slope, offset }, above: Line { slope, offset } }
    }

    /// With each line moved outwards by at least this much.
    #[inline]
    pub fn widened(self, by: f64) -> Self {
        self.moved(|line| by + FEW_ROUNDINGS * (by + line.offset.abs()) + UNDERFLOWS)
    }

    /// With room for errors of this `share` of each line's terms, where the base is at most `reach`.
    #[inline]
    pub fn with_room(self, share: f64, reach: f64) -> Self {
        self.moved(|line| share * (line.slope.abs() * reach + line.offset.abs()) + UNDERFLOWS)
    }

    #[inline]
    fn moved(mut self, distance: impl Fn(Line) -> f64) -> Self {
        self.below.offset -= distance(self.below);
        self.above.offset += distance(self.above);
        self
    }

    /// The enclosure of `next`, whose base is this value, over this one's `base`.
    #[inline]
    pub fn then(self, next: Self, base: Bound) -> Self {
        let compose = |outer: Line, [rising, falling]: [Line; 2], outwards: f64| {
            let inner = if outer.slope >= 0.0 { rising } else { falling };
            let (slope, carried) = (outer.slope * inner.slope, outer.slope * inner.offset);
            let size = slope.abs() * base.magnitude() + carried.abs() + outer.offset.abs();
            let room = FEW_ROUNDINGS * size + UNDERFLOWS;
            Line { slope, offset: carried + outer.offset + outwards * room }
        };
        let below = compose(next.below, [self.below, self.above], -1.0);
        let above = compose(next.above, [self.above, self.below], 1.0);
        Self { range: next.range, below, above }.or_flat(base)
    }

    /// The distance between the lines in the middle of the base.
    #[inline]
    pub fn gap(&self, base: Bound) -> f64 {
        let middle = base.least.midpoint(base.greatest);
        (self.above.slope - self.below.slope) * middle + (self.above.offset - self.below.offset)
    }

    /// The range alone, if the lines lie further apart than its ends or are not finite.
    #[inline]
    pub fn or_flat(self, base: Bound) -> Self {
        let gap = self.gap(base);
        if gap.is_finite() && gap < self.range.width() { self } else { Self::flat(self.range) }
    }
}

/// A sum of this many products in `f64` errs by less than half this share of their sizes, in any order.
pub fn share_of(terms: usize) -> f64 {
    (terms + 16) as f64 * power_of_two(-52)
}
