//! Bounds on a sum over every tree, in linear time. They are sound, and in general not tight.

use exactnet_float::{
    Bound, Format, Overflow, Rounding, bracket_sum, exponent_of, lowest_bit, power_of_two,
};

use crate::Roundings;
use crate::roundings::Accumulation;

/// Covers the few `f64` roundings in the formula of an error.
pub const MARGIN: f64 = 1.0 + 1e-6;

/// Contains the sum of two or more `terms` under every tree and choice of roundings, once it is
/// rounded to the coarsest format of a partial sum.
pub fn outer_bound(terms: &[Bound], roundings: &Roundings) -> Bound {
    if terms.iter().any(|term| !term.has_numbers()) {
        return Bound::NAN;
    }
    let [lower, upper] = roundings.modes;
    let above = Side::new(terms.iter().map(|term| term.greatest), upper, roundings);
    let below = Side::new(terms.iter().map(|term| -term.least), lower.mirrored(), roundings);
    let format = roundings.coarsest();
    let both_pass = |format: &Format| above.peak.min(below.peak) > format.greatest();
    let makes_nan = match format.overflow() {
        Overflow::Infinity => both_pass(format),
        Overflow::Nan => above.peak.max(below.peak) > format.greatest(),
        Overflow::Saturate => {
            both_pass(&roundings.wider.unwrap_or(Format::FLOAT64))
                && roundings.accumulation != Accumulation::Paper
        }
    };
    Bound {
        least: -below.greatest,
        greatest: above.greatest,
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

/// The sum, if the terms lie on a grid so coarse that no rounding changes a partial sum.
fn exact_sum(terms: impl Iterator<Item = f64>, roundings: &Roundings) -> Option<f64> {
    let (mut above, mut below, mut grid) = (0.0_f64, 0.0, f64::MAX_EXP);
    for x in terms.filter(|&x| x != 0.0) {
        grid = grid.min(lowest_bit(x));
        *(if x > 0.0 { &mut above } else { &mut below }) += x.abs();
    }
    // If the format represents all these multiples, the two totals were exact in f64 as well.
    roundings.holds_multiples(power_of_two(grid), above.max(below)).then_some(above - below)
}

impl Roundings {
    /// Whether no rounding changes a multiple of `unit`, a power of two, up to `reach` in size.
    #[inline]
    pub(crate) fn holds_multiples(&self, unit: f64, reach: f64) -> bool {
        let format = self.coarsest();
        let finest = if self.may_flush { format.least_normal() } else { format.least_positive() };
        let limit = unit * power_of_two(format.fraction_bits() as i32 + 1);
        unit >= finest && reach < limit && reach <= format.greatest()
    }
}

/// How high the sum can go. By monotonicity it is highest when each term is.
struct Side {
    greatest: f64,
    /// At or above every partial sum, before and after its rounding, unless one overflows.
    peak: f64,
}

/// The terms of one sign.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mass {
    pub count: f64,
    /// At or above the sum of their magnitudes.
    pub total: f64,
}

fn up(a: f64, b: f64) -> f64 {
    bracket_sum(a, b).1
}

impl Side {
    fn new(terms: impl Iterator<Item = f64>, mode: Rounding, roundings: &Roundings) -> Self {
        let (mut total, mut lowest, mut signs) = (0.0, 0.0, [Mass::default(); 2]);
        for x in terms.filter(|&x| x != 0.0) {
            (total, lowest) = (up(total, x), f64::min(lowest, x));
            let mass = &mut signs[usize::from(x < 0.0)];
            *mass = Mass { count: mass.count + 1.0, total: up(mass.total, x.abs()) };
        }
        let (errors, format) = (Errors::new(roundings), roundings.coarsest());
        let [peak, trough] = [errors.peak(signs[0], mode), errors.peak(signs[1], mode.mirrored())];
        if peak > format.greatest() {
            return Self { greatest: format.top(), peak };
        }
        // If no term is positive, adding the others cannot raise the lowest of them.
        let mut greatest = if peak == 0.0 { lowest } else { peak };
        // Saturating on the way down loses part of the negative terms.
        let saturates = format.overflow() != Overflow::Infinity || mode.stays_finite(true);
        if !(saturates && trough > format.greatest()) {
            // `min` passes over the NaN of an infinite total and an infinite error.
            greatest = greatest.min(up(total, errors.of_sum(signs, peak.max(trough), mode)));
        }
        let mode = if roundings.may_stay_wide { Rounding::Up } else { mode };
        Self { greatest: format.round_by(greatest.max(-format.top()), mode), peak }
    }
}

/// What the roundings of one addition can do. `docs/proofs/bounds.md` has the arguments.
pub(crate) struct Errors {
    /// The unit roundoff of the coarsest format.
    unit: f64,
    /// The relative error of the roundings to finer formats that may come first.
    finer: f64,
    /// The absolute error near zero, without flushing and with it.
    underflow: f64,
    flush: f64,
    /// The coarsest format's least positive value.
    least: f64,
    /// Whether each term is a value of the format.
    is_paper: bool,
}

impl Errors {
    pub fn new(roundings: &Roundings) -> Self {
        let (format, accumulation) = (roundings.coarsest(), roundings.accumulation);
        let finer = 2.0 * roundings.wider.unwrap_or(Format::FLOAT64).unit_roundoff();
        let is_paper = accumulation == Accumulation::Paper;
        Self {
            unit: format.unit_roundoff(),
            finer: if accumulation == Accumulation::Mixed { finer } else { 0.0 },
            underflow: if is_paper { 0.0 } else { 3.0 * format.least_positive() },
            flush: if roundings.may_flush { format.least_normal() } else { 0.0 },
            least: format.least_positive(),
            is_paper,
        }
    }

    /// How far rounding each of some exact terms, in any mode, can move their sum.
    pub fn of_terms(&self, Mass { count, total }: Mass) -> f64 {
        (2.0 * self.unit * total + count * (self.underflow + self.flush + self.least)) * MARGIN
    }

    /// The mass of exact terms once they are rounded.
    pub fn rounded(&self, mass: Mass) -> Mass {
        Mass { total: (mass.total + self.of_terms(mass)) * MARGIN, ..mass }
    }

    /// A number at or above every partial sum of positive terms with this mass.
    pub fn peak(&self, Mass { count, total }: Mass, mode: Rounding) -> f64 {
        let Self { unit, finer, underflow, .. } = *self;
        if count == 0.0 || matches!(mode, Rounding::Down | Rounding::TowardZero) {
            return total;
        }
        let linear = (count - 1.0) * unit;
        let growth = match mode.is_nearest() {
            // Jeannerod and Rump, "Improved error bounds for inner products in floating-point
            // arithmetic", 2013, Proposition 3.1. It holds for any tree and any count.
            true if self.is_paper => linear,
            true => compound(compound(linear, unit), repeated(2.0 * finer, count)),
            false => repeated(2.0 * unit, count),
        };
        let total = up(total, count * underflow * MARGIN);
        if growth == 0.0 { total } else { up(total, (growth * total * MARGIN).next_up()) }
    }

    /// How far the roundings of a whole sum can raise it, if no partial sum passes `peak` in size.
    pub fn of_sum(&self, [positive, negative]: [Mass; 2], peak: f64, mode: Rounding) -> f64 {
        // A lone term is rounded too, when it is added to a zero.
        let additions = (positive.count + negative.count - 1.0).max(1.0) * MARGIN;
        let (reach, near_zero) = (positive.total.max(negative.total), self.underflow + self.flush);
        if mode == Rounding::Down {
            return additions * self.flush;
        }
        if reach == 0.0 || peak.is_infinite() {
            return peak;
        }
        let unit = if mode.is_nearest() { self.unit + self.finer } else { 2.0 * self.unit };
        let within = |binade: f64| (additions * ((unit * binade).next_up() + near_zero)).next_up();
        // Find a binade that no partial sum leaves, even with the errors of that binade.
        let mut binade = power_of_two(exponent_of(reach));
        while 2.0 * binade <= up(reach, within(binade)).min(peak) {
            binade *= 2.0;
        }
        if self.is_paper && mode.is_nearest() && self.flush == 0.0 {
            let by_mass = additions * self.unit * up(positive.total, negative.total);
            return within(binade).min(by_mass.next_up());
        }
        within(binade)
    }
}

/// `(1 + a)(1 + b) − 1`.
fn compound(a: f64, b: f64) -> f64 {
    a + b + a * b
}

/// At or above `(1 + a)ⁿ − 1`, since `(1 + a)ⁿ` is at most `1/(1 − na)` and `2^(1.5·na)`.
fn repeated(a: f64, n: f64) -> f64 {
    let drift = a * n * MARGIN;
    if drift < 0.5 {
        drift / (1.0 - drift)
    } else {
        power_of_two((1.5 * drift).ceil().min(2000.0) as i32)
    }
}
