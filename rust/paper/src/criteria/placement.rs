//! Lemmas 7 and 8: any pair can be placed on a separating point, if a weight of the right size exists.
//!
//! Two inputs with even significands and different results have a separating point with an odd one
//! between them. Where values are `g` apart, it serves the pairs at distances from `g/2^emax` to
//! below `2g/ω`.

use exactnet_construct::exhaustive::first_index;
use exactnet_float::{Bound, power_of_two};

use super::{Guarantee, theorem_5_range, widest};
use crate::band::Band;

/// Every implementation has such a separating point from `near.least` to `near.greatest`.
#[derive(Clone, Copy)]
struct SeparatingPoint {
    near: Bound,
    gap: f64,
    /// No bias that places a pair on it is greater in magnitude.
    greatest_bias: f64,
}

/// The widest domain that a small separating point and a large one make distinguishable.
pub fn lemma_7(band: &impl Band) -> Option<Guarantee> {
    let format = band.format();
    let small = point(band, format.min_exponent())?;
    let guarantee = |large: Option<SeparatingPoint>| {
        let SeparatingPoint { gap, greatest_bias, .. } = large.unwrap_or(small);
        let is_in_range = |radius| {
            let reach = format.add(format.mul(gap.max(1.0), radius), greatest_bias);
            theorem_5_range(format).encloses(band.range(Bound::within(reach)))
        };
        let radius = widest(format, (gap / format.least_positive()).next_down(), is_in_range)?;
        Some(Guarantee { radius, witnesses: witnesses(small, large) })
    };
    let larger = exponents(band, format.fraction_bits() as i32 + 2);
    best(
        larger
            .filter_map(|exponent| point(band, exponent))
            .map(Some)
            .chain([None])
            .filter_map(guarantee),
    )
}

/// The widest domain for an activation that stays in range even at `±∞`, where a sum may overflow.
pub fn lemma_8(band: &impl Band) -> Option<Guarantee> {
    let format = band.format();
    if !theorem_5_range(format).encloses(band.range(Bound::within(format.top()))) {
        return None;
    }
    let tiny = format.least_positive();
    let mut candidates = exponents(band, 1).rev().chain([format.min_exponent()]);
    let first = candidates.find_map(|exponent| point(band, exponent))?;
    // Its distances must begin where those of the first end.
    let joins = |second: &SeparatingPoint| {
        second.gap / theorem_5_range(format).greatest <= first.gap / tiny
    };
    let seconds = exponents(band, format.max_exponent()).filter(|&exponent| exponent > 1);
    let second = seconds.filter_map(|exponent| point(band, exponent)).find(joins);
    let radius = widest(format, (second.unwrap_or(first).gap / tiny).next_down(), |_| true)?;
    Some(Guarantee { radius, witnesses: witnesses(first, second) })
}

/// The guarantee with the greatest radius, and the earliest one if several have it.
fn best(guarantees: impl Iterator<Item = Guarantee>) -> Option<Guarantee> {
    guarantees.reduce(|best, next| if next.radius > best.radius { next } else { best })
}

fn witnesses(small: SeparatingPoint, large: Option<SeparatingPoint>) -> Vec<(&'static str, f64)> {
    let named = [("small", "small_up_to", Some(small)), ("large", "large_up_to", large)];
    let ends = |(name, end_name, point): (_, _, Option<SeparatingPoint>)| {
        let near = point.map_or(Bound::EMPTY, |point| point.near);
        let end = (near.least < near.greatest).then_some((end_name, near.greatest));
        point.map(|_| (name, near.least)).into_iter().chain(end)
    };
    named.into_iter().flat_map(ends).collect()
}

/// The binades up to `2^last` in which an underflow of a product is too small to matter.
fn exponents(band: &impl Band, last: i32) -> std::ops::RangeInclusive<i32> {
    let format = band.format();
    format.min_exponent() + format.fraction_bits() as i32 + 2..=last
}

/// A point among the values that are spaced as those of this exponent.
fn point(band: &impl Band, exponent: i32) -> Option<SeparatingPoint> {
    let format = band.format();
    let greatest_bias = power_of_two(exponent + 1);
    if !format.is_ieee_style() || greatest_bias > format.greatest() {
        return None;
    }
    let gap = power_of_two(exponent - format.fraction_bits() as i32);
    // Halves of even ranks. The first value of a binade has a nearer neighbour below.
    let last = format.rank(greatest_bias) / 2;
    let first = if exponent == format.min_exponent() {
        0
    } else {
        format.rank(greatest_bias / 2.0) / 2 + 1
    };
    let near = [1, -1].into_iter().find_map(|sign| change(band, sign * first, sign * last))?;
    Some(SeparatingPoint { near, gap, greatest_bias })
}

/// Where the results at even ranks first differ from the result at `2·start`.
fn change(band: &impl Band, start: i64, end: i64) -> Option<Bound> {
    let (format, origin) = (band.format(), band.at_rank(2 * start));
    let differs = |a, b| {
        let results = band.over_ranks(2 * a, 2 * b);
        if a == b {
            return results.is_apart_from(origin);
        }
        // Usually only the far end of a run is compared. A table with one result at the start is
        // also searched within a run whose ends agree.
        band.at_rank(2 * b).is_apart_from(origin)
            || (origin.is_single() && !results.hull(origin).is_single() && format.width() <= 16)
    };
    let found = first_index(start, end, differs)?;
    let before = found - (end - start).signum();
    let is_sharp = band.at_rank(2 * before).is_apart_from(band.at_rank(2 * found));
    let ranks = if is_sharp { [before + found; 2] } else { [2 * start, 2 * found] };
    Some(ranks.map(|rank| Bound::of(format.at_rank(rank))).into_iter().collect())
}
