//! Bounds on a sum over every tree, in linear time. They are sound, and in general not tight.

use exactnet_float::{Bound, Format, Overflow, bracket_sum, lowest_bit, power_of_two};

use crate::Roundings;

/// Holds the sum of `terms`, rounded to the format, under every tree and choice of roundings.
pub fn outer_bound(terms: &[Bound], roundings: &Roundings) -> Bound {
    if terms.iter().any(|term| !term.has_numbers()) {
        return Bound::NAN;
    }
    if let Some(sum) = exact_in_every_order(terms, roundings) {
        return sum;
    }
    let above = Side::new(terms.iter().copied(), roundings);
    let below = Side::new(terms.iter().map(|&term| -term), roundings);
    let format = roundings.format();
    let both_pass = |format: &Format| above.peak.min(below.peak) > format.greatest();
    let makes_nan = match format.overflow() {
        Overflow::Infinity => both_pass(format),
        Overflow::Nan => above.may_overflow || below.may_overflow,
        Overflow::Saturate => {
            roundings.wider().is_some_and(|wider| wider.has_infinity() && both_pass(wider))
        }
    };
    Bound {
        least: -below.greatest(&above, format),
        greatest: above.greatest(&below, format),
        nan_possible: makes_nan || terms.iter().any(|term| term.nan_possible),
    }
}

/// The tightest bound, if the terms' least values add up without rounding, and their greatest too.
/// Rounding is monotone, so every other choice of values gives a sum between those two.
pub(crate) fn exact_in_every_order(terms: &[Bound], roundings: &Roundings) -> Option<Bound> {
    if !terms.iter().all(|term| term.is_finite()) {
        return None;
    }
    let least = exact_sum(terms.iter().map(|term| term.least), roundings)?;
    let greatest = exact_sum(terms.iter().map(|term| term.greatest), roundings)?;
    Some(Bound::between(least, greatest))
}

/// The sum, if the terms lie on a grid so coarse that the format holds every partial sum.
fn exact_sum(terms: impl Iterator<Item = f64>, roundings: &Roundings) -> Option<f64> {
    let (mut above, mut below, mut grid) = (0.0, 0.0, f64::MAX_EXP);
    for x in terms.filter(|&x| x != 0.0) {
        grid = grid.min(lowest_bit(x));
        *(if x > 0.0 { &mut above } else { &mut below }) += x.abs();
    }
    let format = roundings.format();
    let finest =
        if roundings.may_flush() { format.min_exponent() } else { format.least_exponent() };
    // Below this limit the two totals were exact in f64 as well.
    let limit = power_of_two(grid + format.fraction_bits() as i32 + 1);
    let reach = f64::max(above, below);
    (grid >= finest && reach < limit && reach <= format.greatest()).then_some(above - below)
}

/// How high the sum can go. By monotonicity it is highest when each term is.
struct Side {
    /// At or above the sum, unless a partial sum overflows.
    estimate: f64,
    /// At or above every partial sum that does not overflow.
    peak: f64,
    /// If no term can be positive, the lowest of them: adding the others cannot raise it.
    ceiling: Option<f64>,
    may_overflow: bool,
}

impl Side {
    fn new(terms: impl Iterator<Item = Bound>, roundings: &Roundings) -> Self {
        let up = |a, b| bracket_sum(a, b).1;
        let (mut count, mut total, mut positive, mut mass, mut lowest) = (0, 0.0, 0.0, 0.0, 0.0);
        for term in terms {
            let x = term.greatest;
            (count, lowest) = (count + 1, f64::min(lowest, x));
            (total, positive, mass) = (up(total, x), up(positive, x.max(0.0)), up(mass, x.abs()));
        }
        let error = |mass| rounding_error(mass, count, roundings);
        let peak = if positive > 0.0 { up(positive, error(positive)) } else { 0.0 };
        let estimate = up(total, error(mass));
        Self {
            estimate: if estimate.is_nan() { f64::INFINITY } else { estimate },
            peak,
            ceiling: (positive == 0.0).then_some(lowest),
            may_overflow: peak > roundings.format().greatest(),
        }
    }

    fn greatest(&self, opposite: &Self, format: &Format) -> f64 {
        if self.may_overflow {
            return format.top();
        }
        // Saturating on the way down loses part of the negative terms.
        let saturates = opposite.may_overflow && !format.has_infinity();
        let estimate = if saturates { self.peak } else { self.estimate.min(self.peak) };
        let limit = estimate.min(self.ceiling.unwrap_or(f64::INFINITY));
        format.round(limit.max(-format.top()))
    }
}

/// Bounds the total rounding error of adding `count` terms whose magnitudes sum to `mass`.
fn rounding_error(mass: f64, count: usize, roundings: &Roundings) -> f64 {
    let format = roundings.format();
    let unit = power_of_two(-(format.fraction_bits() as i32) - 1);
    let additions = count as f64 - 1.0;
    // Covers the few f64 roundings below.
    let margin = 1.0 + 1e-6;
    if !roundings.is_mixed() && !roundings.may_flush() {
        // Jeannerod and Rump's bound, which holds for any tree and any count.
        return (additions * unit * mass * margin).next_up();
    }
    // A chain of roundings moves a value by under twice the unit, or by one step near zero.
    // A term lies below at most `additions` sums, and `(1 + a)ⁿ ≤ 1/(1 − na)` and `≤ 2^(1.5·na)`.
    let drift = 2.0 * unit * additions * margin;
    let growth = match drift < 0.5 {
        true => drift / (1.0 - drift),
        false => power_of_two((1.5 * drift).ceil().min(2000.0) as i32),
    };
    let step = if roundings.may_flush() { format.least_normal() } else { format.least_positive() };
    ((growth * mass).next_up() + (additions * step * (1.0 + growth)).next_up()) * margin
}
