//! A format's values, numbered in order.

use std::ops::RangeInclusive;

use crate::{Bound, Format, decompose, exponent_of, power_of_two};

impl Format {
    /// The place of `x` among the format's values: 0 for zero, 1 for the least positive value, −1
    /// for its negative, and so on. `x` is a value of the format, and not NaN.
    ///
    /// ```
    /// # use exactnet_float::Format;
    /// let half = Format::FLOAT16;
    /// assert_eq!(half.rank(-half.least_positive()), -1);
    /// assert_eq!(half.at_rank(half.rank(2048.0) + 1), 2050.0);
    /// ```
    #[inline]
    pub fn rank(&self, x: f64) -> i64 {
        let p = self.fraction_bits();
        let magnitude = x.abs();
        let steps = if magnitude < self.least_normal() {
            let (significand, exponent) = decompose(x);
            significand.checked_shr((self.least_exponent() - exponent) as u32).unwrap_or(0)
        } else {
            let finite = magnitude.min(self.greatest());
            let above_normal = (finite.to_bits() - self.least_normal().to_bits()) >> (52 - p);
            above_normal + (1 << p) + u64::from(finite < magnitude)
        } as i64;
        if x < 0.0 { -steps } else { steps }
    }

    /// The value `rank` steps from zero. Ranks past either end return that end.
    #[inline]
    pub fn at_rank(&self, rank: i64) -> f64 {
        let p = self.fraction_bits();
        let steps = rank.unsigned_abs();
        let magnitude = if steps < 1 << p {
            steps as f64 * power_of_two(self.least_exponent())
        } else if steps > self.greatest_rank() as u64 {
            self.top()
        } else {
            f64::from_bits(self.least_normal().to_bits() + ((steps - (1 << p)) << (52 - p)))
        };
        if rank < 0 { -magnitude } else { magnitude }
    }

    /// The rank of the greatest finite value.
    #[inline]
    pub fn greatest_rank(&self) -> i64 {
        self.rank(self.greatest())
    }

    /// The next value above `x`, the paper's `x⁺`. The top of the format and NaN stay where they
    /// are.
    pub fn next_up(&self, x: f64) -> f64 {
        if x.is_nan() { x } else { self.at_rank(self.rank(x) + 1) }
    }

    /// The next value below `x`, the paper's `x⁻`. The bottom of the format and NaN stay where they
    /// are.
    pub fn next_down(&self, x: f64) -> f64 {
        if x.is_nan() { x } else { self.at_rank(self.rank(x) - 1) }
    }

    /// The widest gap between neighbouring values that lie around a number of at most this size.
    /// Infinite past the greatest value.
    #[inline]
    pub fn gap_at(&self, size: f64) -> f64 {
        match size <= self.greatest() {
            true => power_of_two(
                exponent_of(size.max(self.least_normal())) - self.fraction_bits() as i32,
            ),
            false => f64::INFINITY,
        }
    }

    /// The ranks of the finite values in `[low, high]`, for any ends but NaN.
    pub fn ranks_between(&self, low: f64, high: f64) -> RangeInclusive<i64> {
        let nearest = |x: f64| self.round(x.clamp(-self.greatest(), self.greatest()));
        let (first, last) = (nearest(low), nearest(high));
        self.rank(first) + i64::from(first < low)..=self.rank(last) - i64::from(last > high)
    }

    pub fn count_between(&self, low: f64, high: f64) -> u64 {
        let (first, last) = self.ranks_between(low, high).into_inner();
        if first <= last { last.abs_diff(first) + 1 } else { 0 }
    }

    /// The values at these ranks.
    pub fn values_at(&self, ranks: RangeInclusive<i64>) -> Vec<f64> {
        let (first, last) = ranks.into_inner();
        // Within a binade, values are evenly spaced. A sweep of float32 spends less time this way.
        if first < last && self.binade_of(first).contains(&last) && last - first < i32::MAX.into() {
            let start = self.at_rank(first);
            let gap = self.at_rank(first + 1) - start;
            return (0..(last - first + 1) as i32).map(|k| start + gap * f64::from(k)).collect();
        }
        (first..last + 1).map(|rank| self.at_rank(rank)).collect()
    }

    /// The ranks of the finite values with this one's sign and exponent. The subnormals of one sign
    /// count as a binade, and so does zero.
    pub fn binade_of(&self, rank: i64) -> RangeInclusive<i64> {
        let mask = (1 << self.fraction_bits()) - 1;
        let (first, last) =
            ((rank.abs() & !mask).max(1), (rank.abs() | mask).min(self.greatest_rank()));
        match rank {
            0 => 0..=0,
            1.. => first..=last,
            _ => -last..=-first,
        }
    }

    /// All values between two ranks, given in either order.
    pub fn span_of_ranks(&self, a: i64, b: i64) -> Bound {
        Bound::between(self.at_rank(a.min(b)), self.at_rank(a.max(b)))
    }
}

/// The rank furthest from `start`, towards `end`, at which `holds` is true. It is true at `start`,
/// and once false it stays false.
pub fn furthest(start: i64, end: i64, holds: impl Fn(i64) -> bool) -> i64 {
    if holds(end) {
        return end;
    }
    let (mut good, mut bad) = (start, end);
    while good.abs_diff(bad) > 1 {
        let middle = good.midpoint(bad);
        *(if holds(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}
