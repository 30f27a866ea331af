//! Lemmas 7 and 8: any pair can be placed on a separating point, if a weight of the right size exists.
//!
//! Where values are `g` apart, a point serves the pairs at distances from `2g/2^emax` to below `g/ω`,
//! and all pairs of magnitudes below `g/ω`. `docs/proofs/criteria.md` has the proof.

use exactnet_construct::exhaustive::first_index;
use exactnet_float::{Bound, Format, power_of_two};

use super::{Guarantee, theorem_5_range, widest};
use crate::band::Band;

/// The runs of inputs that a search for a spike examines in one binade, where there is no table.
const MOST_RUNS: usize = 256;

/// Every implementation has a separating point from `near.least` to `near.greatest`.
#[derive(Clone, Copy)]
struct SeparatingPoint {
    near: Bound,
    gap: f64,
    /// No bias that places a pair on it is greater in magnitude.
    greatest_bias: f64,
}

/// What a lemma lacks, in words that follow "needs".
pub type Need = &'static str;

/// The widest domain that a small separating point and a large one make distinguishable.
pub fn lemma_7(band: &impl Band) -> Result<Guarantee, Need> {
    let (format, small) = (band.format(), small_point(band)?);
    let guarantee = |large: Option<SeparatingPoint>| {
        let point = large.unwrap_or(small);
        let is_in_range = |radius| theorem_5_range(format).encloses(point.results(band, radius));
        let radius = widest(format, point.reach(format), is_in_range)?;
        Some(Guarantee { radius, witnesses: witnesses(small, large) })
    };
    let found = large_points(band).map(Some).chain([None]).filter_map(guarantee);
    // The greatest radius, and the earliest guarantee if several have it.
    let best = found.reduce(|best, next| if next.radius > best.radius { next } else { best });
    best.ok_or("results up to 2^emax in magnitude at the inputs below 2^(emin+1)")
}

/// The range with which those two points make the values below `2^(exponent + 1)` distinguishable.
pub fn lemma_7_range(band: &impl Band, exponent: i32) -> Result<(Guarantee, Bound), Need> {
    let (format, small) = (band.format(), small_point(band)?);
    let radius = format.at_rank(*format.binade_of(format.rank(power_of_two(exponent))).end());
    let mut candidates = [None].into_iter().chain(large_points(band).map(Some));
    let large = candidates.find(|large| radius <= large.unwrap_or(small).reach(format));
    let large = large.ok_or("a larger separating point for this exponent, and none was found")?;
    let results = large.unwrap_or(small).results(band, radius);
    if results.nan_possible {
        return Err("results other than NaN at the sums that this exponent brings");
    }
    Ok((Guarantee { radius, witnesses: witnesses(small, large) }, results))
}

/// The widest domain for an activation that stays in range even at `±∞`, where a sum may overflow.
pub fn lemma_8(band: &impl Band) -> Result<Guarantee, Need> {
    let format = require_ieee_style(band)?;
    if !theorem_5_range(format).encloses(band.range(Bound::within(format.top()))) {
        return Err("results up to 2^emax in magnitude at every input, infinite ones included");
    }
    let first = (format.min_exponent()..=1).rev().find_map(|exponent| point(band, exponent));
    let first = first.ok_or("a separating point below 4, and none was found that it can use")?;
    let second = point_from_4(band);
    let radius = second.unwrap_or(first).reach(format);
    Ok(Guarantee { radius, witnesses: witnesses(first, second) })
}

impl SeparatingPoint {
    /// The greatest value below `g/ω`.
    fn reach(&self, format: &Format) -> f64 {
        let limit = (self.gap / format.least_positive()).next_down();
        format.at_rank(*format.ranks_between(0.0, limit).end())
    }

    /// What the neurons of Lemma 7 may return on the domain, if this is its larger point.
    fn results(&self, band: &impl Band, radius: f64) -> Bound {
        let format = band.format();
        let sums = format.add(format.mul(self.gap.max(1.0), radius), self.greatest_bias);
        band.range(Bound::within(sums))
    }
}

fn require_ieee_style(band: &impl Band) -> Result<&Format, Need> {
    Some(band.format()).filter(|it| it.is_ieee_style()).ok_or("a format in the style of IEEE 754")
}

fn small_point(band: &impl Band) -> Result<SeparatingPoint, Need> {
    let exponent = require_ieee_style(band)?.min_exponent();
    point(band, exponent).ok_or("a separating point below 2^(emin+1), and none was found")
}

/// Ascending. The first from 4 up reaches the whole format, so a later one adds nothing.
fn large_points(band: &impl Band) -> impl Iterator<Item = SeparatingPoint> {
    let below_4 = (band.format().min_exponent() + 1..=1).filter_map(|it| point(band, it));
    below_4.chain(std::iter::once_with(|| point_from_4(band)).flatten())
}

fn point_from_4(band: &impl Band) -> Option<SeparatingPoint> {
    (2..band.format().max_exponent()).find_map(|exponent| point(band, exponent))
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

/// A point among the values that are spaced as those of this exponent.
fn point(band: &impl Band, exponent: i32) -> Option<SeparatingPoint> {
    let format = band.format();
    if exponent >= format.max_exponent() {
        return None;
    }
    let (gap, end) =
        (power_of_two(exponent - format.fraction_bits() as i32), power_of_two(exponent + 1));
    let first = if exponent == format.min_exponent() { 0 } else { format.rank(end / 2.0) };
    let binade = |sign| Binade { band, sign, first, last: format.rank(end), gap };
    let binades = [binade(1), binade(-1)];
    let point = |(near, reach)| SeparatingPoint { near, gap, greatest_bias: reach * end };
    let between_even_inputs = binades.iter().find_map(Binade::change).map(|near| (near, 1.0));
    let other = || binades.iter().find_map(|it| it.at_its_start().or_else(|| it.spike()));
    between_even_inputs.or_else(other).map(point)
}

/// A separating point, and the greatest bias that it needs, as a multiple of its binade's end.
type Found = (Bound, f64);

/// The inputs of one sign whose magnitudes have the ranks from `first` to `last`, and are `gap` apart.
struct Binade<'a, B> {
    band: &'a B,
    sign: i64,
    first: i64,
    last: i64,
    gap: f64,
}

impl<B: Band> Binade<'_, B> {
    /// Where the results at even inputs first change. A power of two has a nearer neighbour below,
    /// so it is left out.
    fn change(&self) -> Option<Bound> {
        let (band, format) = (self.band, self.band.format());
        // Halves of even ranks.
        let start = self.sign * if self.first == 0 { 0 } else { self.first / 2 + 1 };
        let (end, origin) = (self.sign * self.last / 2, band.at_rank(2 * start));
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
        let before = found - self.sign;
        let is_sharp = band.at_rank(2 * before).is_apart_from(band.at_rank(2 * found));
        let ranks = if is_sharp { [before + found; 2] } else { [2 * start, 2 * found] };
        Some(ranks.map(|rank| Bound::of(format.at_rank(rank))).into_iter().collect())
    }

    /// A point at the power of two where the binade starts, or just above it.
    fn at_its_start(&self) -> Option<Found> {
        let start = Some(self.first).filter(|&start| start > 0)?;
        let above = self.is_unlike(start, start + 1, start + 2).then_some(start + 1);
        let format = self.band.format();
        let lowest = format.rank(format.add(format.at_rank(start), -1.25 * self.gap));
        let is_step = || (lowest..start).all(|below| self.is_unlike(below, start, start + 1));
        let at = || is_step().then_some(start);
        above.or_else(at).map(|rank| (self.input(rank), 1.0))
    }

    /// A point beside an input whose result is unlike those up to 5/2 gaps away on that side.
    fn spike(&self) -> Option<Found> {
        let (band, format) = (self.band, self.band.format());
        // Where results are ranges, no run would be passed over.
        if !band.at_rank(self.sign * self.first).is_single() {
            return None;
        }
        let serves = |rank: i64, side: i64| {
            let furthest = format.add(format.at_rank(rank), side as f64 * 2.4375 * self.gap);
            // At this gap alone, rounding a product can put it on a tie at every scale.
            let has_ties = rank % 2 == 1 && self.gap == 2.0 * format.least_positive();
            (self.first < rank || self.first == 0)
                && rank + side <= self.last
                && !has_ties
                && self.is_unlike(rank, rank + side, format.rank(furthest))
        };
        let side_of = |rank| [-1, 1].into_iter().find(|&side| serves(rank, side));
        let mut runs = 0;
        let may_serve = |a: i64, b: i64| {
            runs += 1;
            (runs <= MOST_RUNS || format.width() <= 16)
                && !band.over_ranks(self.sign * (a - 1), self.sign * (b + 1)).is_single()
                && (a < b || side_of(a).is_some())
        };
        let rank = first_index(self.first, self.last, may_serve)?;
        // A pair that is turned round for a tie has its bias in the next binade.
        let reach = if rank % 2 == 1 && self.first > 0 { 2.0 } else { 1.0 };
        let is_finite = reach * format.at_rank(self.last) <= format.greatest();
        is_finite.then_some((self.input(rank + side_of(rank)?), reach))
    }

    /// Whether the result at one rank differs from each of those between two others.
    fn is_unlike(&self, rank: i64, from: i64, to: i64) -> bool {
        let at = |rank| self.band.at_rank(self.sign * rank);
        (from.min(to)..=from.max(to)).all(|other| at(other).is_apart_from(at(rank)))
    }

    fn input(&self, rank: i64) -> Bound {
        Bound::of(self.band.format().at_rank(self.sign * rank))
    }
}
