//! Dividing a sweep into parts, which may run in other processes.

use std::ops::RangeInclusive;

use exactnet_activation::audit::BLOCK;
use exactnet_base::{Result, exceed};
use exactnet_float::Format;

/// The number of inputs in a part. It is a whole number of an audit's blocks.
const PART: i64 = 256 * BLOCK;
const MOST_SWEPT: u64 = 1 << 32;

/// The least and greatest input of each part of the finite values from `low` to `high`.
pub fn sweep_parts(format: &Format, low: f64, high: f64) -> Result<Vec<(f64, f64)>> {
    let (first, last) = sweepable(format.ranks_between(low, high))?.into_inner();
    let parts = (first.div_euclid(PART)..=last.div_euclid(PART)).filter(|_| first <= last);
    let ends = parts.map(|part| [first.max(part * PART), last.min(part * PART + (PART - 1))]);
    Ok(ends.map(|ranks| ranks.map(|rank| format.at_rank(rank)).into()).collect())
}

/// The ranks as they are, unless they are too many to go through one by one.
pub fn sweepable(ranks: RangeInclusive<i64>) -> Result<RangeInclusive<i64>> {
    if !ranks.is_empty() && ranks.end().abs_diff(*ranks.start()) >= MOST_SWEPT {
        exceed!(
            "a sweep covers up to {MOST_SWEPT} inputs; pass a narrower Interval, \
             or for one separating point call find_separating_point"
        );
    }
    Ok(ranks)
}
