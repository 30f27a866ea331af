//! Lemmas 10 and 11: what the slopes of a real function show about its correct rounding.

use std::ops::RangeInclusive;

use exactnet_activation::Formula;
use exactnet_float::{Format, Rounding, bracket_product, bracket_sum, exponent_of, power_of_two};

use super::{Guarantee, theorem_5_range, widest};

/// The derivative is enclosed on this many parts of Lemma 10's interval, and of each binade.
const PARTS: u32 = 1024;
const PARTS_OF_A_BINADE: u32 = 16;

/// What Lemma 10 rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steepness {
    /// The least magnitude of the slope, which has one sign.
    pub least_slope: f64,
    /// The widest gap between the format's values, as far out as the function goes.
    pub gap: f64,
}

/// Shows that the inputs with these ranks contain a separating point.
pub fn lemma_10(
    function: &Formula,
    format: &Format,
    ranks: RangeInclusive<i64>,
) -> Option<Steepness> {
    let (first, last) = ranks.into_inner();
    if last < first.saturating_add(2) {
        return None;
    }
    let (low, high) = (format.at_rank(first), format.at_rank(last));
    let [values, slopes] = function.values_and_slopes(low, high, PARTS);
    let (size, least_slope) = (values.magnitude(), slopes.least.max(-slopes.greatest));
    if size > format.greatest() {
        return None;
    }
    let gap = format.gap_at(size);
    let rise = bracket_product(least_slope, bracket_sum(high, -low).0).0;
    (rise > gap).then_some(Steepness { least_slope, gap })
}

/// The widest domain for any `e`. Of those that tie, it takes the `e` nearest to zero.
pub fn lemma_11(function: &Formula, format: &Format) -> Option<Guarantee> {
    if !format.is_ieee_style() || function.round(0.0, format).ok()? != 0.0 {
        return None;
    }
    let reach = theorem_5_range(format).greatest;
    let bounds = slopes_up_to_each_power(function, format);
    let guarantee = |&Slopes { end, lower, .. }: &Slopes| {
        // The least power of two at which `ω` is sure not to round to zero.
        let weight = power_of_two((-exponent_of(lower.next_down())).max(1) - 1);
        let tiny = format.least_positive();
        if weight > reach
            || weight * tiny > end * power_of_two(-(format.fraction_bits() as i32) - 3)
        {
            return None;
        }
        let upper = |radius| {
            let furthest = format.add(format.mul(weight, radius), end / 2.0).max(end);
            let upper = bounds.get(bounds.partition_point(|it| it.end < furthest))?.upper;
            (bracket_product(upper, furthest).1 <= reach).then_some(upper)
        };
        let radius = widest(format, (end / 2.0 / tiny).next_down(), |it| upper(it).is_some())?;
        let witnesses =
            vec![("lower_slope", lower), ("upper_slope", upper(radius)?), ("up_to", end)];
        Some((Guarantee { radius, witnesses }, -exponent_of(end).abs()))
    };
    let rising = bounds.iter().take_while(|it| it.lower > f64::MIN_POSITIVE && it.end <= reach);
    let best = rising.filter_map(guarantee).max_by_key(|(it, near)| (it.radius.to_bits(), *near));
    best.map(|(guarantee, _)| guarantee)
}

/// `ρ(x) ≥ lower·x` and `ρ′ ≥ lower` from `ω` up to `end`, and `|ρ(x)| ≤ upper·|x|` at the format's
/// values up to `end` in magnitude.
#[derive(Clone, Copy)]
struct Slopes {
    end: f64,
    lower: f64,
    upper: f64,
}

/// The bounds start from the values at `±ω`, so a kink or a jump at zero does no harm.
fn slopes_up_to_each_power(function: &Formula, format: &Format) -> Vec<Slopes> {
    let tiny = format.least_positive();
    let [left, right] = [-tiny, tiny].map(|x| function.slope_from_origin(x));
    let (mut lower, mut upper) = (right.least, left.hull(right).magnitude());
    // Few digits make a witness easy to read and to check.
    let short = Format::ieee(11, 4).expect("a valid format");
    let starts = (format.least_exponent()..=format.max_exponent()).map(power_of_two);
    let slopes = starts.map(|start| {
        let (end, stop) = (2.0 * start, (2.0 * start).min(format.greatest()));
        let parts = if start < power_of_two(-30) { 1 } else { PARTS_OF_A_BINADE };
        for [low, high] in [[start, stop], [-stop, -start]] {
            let [values, slopes] = function.values_and_slopes(low, high, parts);
            // Either bound carries `|ρ(x)| ≤ upper·|x|` across the binade.
            upper = upper.max(slopes.magnitude().min((values.magnitude() / start).next_up()));
            lower = if low > 0.0 { lower.min(slopes.least) } else { lower };
        }
        Slopes {
            end,
            lower: short.round_by(lower, Rounding::Down),
            upper: short.round_by(upper, Rounding::Up),
        }
    });
    slopes.collect()
}
