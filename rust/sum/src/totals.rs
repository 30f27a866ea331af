//! Bounds on a long sum from a few totals, which two matrix products compute for a whole layer.

use exactnet_float::{Bound, Rounding};

use crate::Roundings;
use crate::cutting::Cutting;
use crate::outer::{Errors, MARGIN, Mass};
use crate::roundings::Accumulation;

/// What is known of some exact, finite terms.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// Contains their sum.
    pub sum: Bound,
    /// At or above the sum of their magnitudes.
    pub magnitude: f64,
    /// At or above the number that are not zero.
    pub count: f64,
    /// At or above the size of each product with a subnormal operand, if that counts as the least
    /// normal. It is what an engine aligns such a product by.
    pub nominal: f64,
}

impl Totals {
    /// With one more term.
    #[inline]
    pub fn with(self, term: Bound) -> Self {
        let sum = Bound::between(
            (self.sum.least + term.least).next_down(),
            (self.sum.greatest + term.greatest).next_up(),
        );
        let magnitude = (self.magnitude + term.magnitude()).next_up();
        Self { sum, magnitude, count: self.count + 1.0, ..self }
    }
}

impl Roundings {
    /// A [`Totals::nominal`] for products in which no operand passes `largest`.
    pub fn nominal_of_subnormals(&self, largest: f64) -> f64 {
        let of_engine = |cutting: &Cutting| 2.0 * cutting.least_operand * cutting.counted(largest);
        self.cutting.as_ref().map_or(0.0, of_engine)
    }

    /// The sum under every tree, rounded to the format. `None` if a partial sum may overflow.
    #[inline]
    pub fn bound_totals(&self, totals: Totals) -> Option<Bound> {
        self.unrounded_sum(totals).map(|(ends, _)| self.finish(self.round(ends)))
    }

    /// Ends between which the sum lies once they are rounded, and how far they are from the exact sum.
    #[inline]
    pub(crate) fn unrounded_sum(&self, totals: Totals) -> Option<(Bound, f64)> {
        let Totals { sum, magnitude, count, nominal } = totals;
        if count == 0.0 {
            return Some((Bound::ZERO, 0.0));
        }
        // The terms of the heavier sign. Any number of the terms may have it.
        let heavier = Mass { count, total: (magnitude + sum.magnitude()) * (0.5 * MARGIN) };
        let cuts = match &self.cutting {
            Some(cutting) => count * self.grid_for(cutting, heavier, nominal)?.step,
            None => 0.0,
        };
        let error = match self.accumulation {
            Accumulation::Fixed if self.cutting.is_some() => cuts,
            _ => self.rounding_error(heavier, magnitude, cuts)?,
        };
        let ends =
            Bound::between((sum.least - error).next_down(), (sum.greatest + error).next_up());
        Some((ends, error))
    }

    /// How far the sum can be from the exact one, if cuts move the terms by `cuts` in all.
    #[inline]
    fn rounding_error(&self, heavier: Mass, magnitude: f64, cuts: f64) -> Option<f64> {
        let errors = Errors::new(self);
        let mut moved = errors.of_terms(Mass { total: magnitude, ..heavier });
        if cuts > 0.0 {
            moved += cuts + errors.of_terms(Mass { total: magnitude + moved + cuts, ..heavier });
        }
        let mass = Mass { total: (heavier.total + moved) * MARGIN, ..heavier };
        let is_nearest = self.modes.iter().all(|mode| mode.is_nearest());
        let mode = if is_nearest { Rounding::NearestEven } else { Rounding::Up };
        let peak = errors.peak(mass, mode);
        let lighter = Mass { count: 0.0, ..mass };
        (peak <= self.coarsest().greatest())
            .then(|| (moved + errors.of_sum([mass, lighter], peak, mode)) * MARGIN)
    }
}
