//! Bounds on a neuron whose terms a matrix engine may cut. `docs/proofs/bounds.md` has the
//! argument.
//!
//! Take a power of two, the *grid*, that no step of the neuron cuts more coarsely than. No cut takes
//! a value past a multiple of it. So if each term's ends are first moved outward to such multiples,
//! a step counts as an exact sum.

use exactnet_float::{
    Bound, Engine, Format, Overflow, Rounding, Stepper, binade, bracket_sum, power_of_two,
};

use crate::Roundings;
use crate::outer::{Errors, MARGIN, Mass};
use crate::roundings::Accumulation;

/// The coarsest that the engines of a scope can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cutting {
    /// No grid is coarser than the greatest binade in the sum times this, or than `least_grid`.
    pub ratio: f64,
    pub least_grid: f64,
    /// A subnormal operand counts as this large.
    pub least_operand: f64,
    /// A step's result overflows above this.
    pub greatest: f64,
    /// Whether a step may round away from zero where the scope's other roundings would not.
    rounds_apart: bool,
    /// Whether a step may also take a term away from zero, as AMD's do.
    pub cuts_outward: bool,
}

impl Cutting {
    /// With `is_covered`, the scope's other roundings include that of a step's result.
    pub fn new(stepper: &Stepper, is_covered: bool) -> Self {
        let ratio = if is_covered { stepper.kept } else { stepper.kept.max(stepper.last_place) };
        // A running sum that is subnormal counts as the least normal.
        let under_subnormals = ratio * stepper.accumulator.least_normal();
        Self {
            ratio,
            least_grid: (stepper.kept * stepper.zero_binade).max(under_subnormals),
            least_operand: stepper
                .operands
                .least_normal()
                .max(stepper.other_operands.least_normal()),
            greatest: stepper.accumulator.greatest(),
            rounds_apart: stepper.rounds_to_nearest && !is_covered,
            cuts_outward: Engine::AMD.contains(&stepper.engine),
        }
    }

    /// One that is as coarse as either.
    pub fn or(self, other: Self) -> Self {
        Self {
            ratio: self.ratio.max(other.ratio),
            least_grid: self.least_grid.max(other.least_grid),
            least_operand: self.least_operand.max(other.least_operand),
            greatest: self.greatest.min(other.greatest),
            rounds_apart: self.rounds_apart || other.rounds_apart,
            cuts_outward: self.cuts_outward || other.cuts_outward,
        }
    }

    /// The size that an operand counts as.
    #[inline(always)]
    pub fn counted(&self, size: f64) -> f64 {
        if size > self.least_operand { size } else { self.least_operand }
    }
}

/// A neuron's grid.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub step: f64,
    /// At or above the size of every partial sum, unless one overflows.
    pub peak: f64,
}

impl Grid {
    #[inline(always)]
    fn widen(self, x: Bound) -> Bound {
        // Adding this rounds to a multiple of the step, since no finite term is 2⁴³ steps long.
        let shift = 1.5 * power_of_two(52) * self.step;
        let below = |x: f64| {
            let nearest = (x + shift) - shift;
            if nearest > x { nearest - self.step } else { nearest }
        };
        Bound { least: below(x.least), greatest: -below(-x.greatest), ..x }
    }
}

impl Roundings {
    /// The grid of a neuron with these weights and inputs, of which none is zero.
    #[inline]
    pub(crate) fn grid(
        &self,
        cutting: &Cutting,
        products: &[(f64, Bound)],
        bias: f64,
    ) -> Option<Grid> {
        let top = self.format.greatest();
        let (mut above, mut below, mut nominal) = (bias.max(0.0), (-bias).max(0.0), 0.0);
        for &(weight, input) in products {
            let size = self.converted(Bound::of(weight)).magnitude().min(top);
            let input = if weight < 0.0 { -self.converted(input) } else { self.converted(input) };
            above += size * input.greatest.clamp(0.0, top);
            below += size * (-input.least).clamp(0.0, top);
            let counted = cutting.counted(size) * cutting.counted(input.magnitude().min(top));
            nominal = f64::max(nominal, counted);
        }
        let heavier = Mass { count: products.len() as f64 + 1.0, total: above.max(below) * MARGIN };
        self.grid_for(cutting, heavier, nominal)
    }

    /// The grid, from the exact terms of the heavier sign and the greatest size that a product
    /// counts as. `None` if a sum may overflow in a way that moving the terms would not show.
    #[inline]
    pub(crate) fn grid_for(&self, cutting: &Cutting, heavier: Mass, nominal: f64) -> Option<Grid> {
        let is_fixed = self.accumulation == Accumulation::Fixed;
        let stays_near =
            self.modes == [Rounding::NearestEven; 2] && (is_fixed || !cutting.rounds_apart);
        let mode = if stays_near { Rounding::NearestEven } else { Rounding::Up };
        let (errors, format) = (Errors::new(self), self.coarsest());
        let mut peak = errors.peak(errors.rounded(heavier), mode);
        if cutting.cuts_outward {
            // Each term may grow by a step of the grid. Together they then at most double the sum.
            let growth = 2.0 * heavier.count * cutting.ratio * MARGIN;
            peak +=
                (growth <= 1.0).then_some(growth)? * peak.max(nominal).max(format.least_normal());
        }
        if peak > cutting.greatest.min(format.greatest()) && !self.shows_overflow(cutting) {
            return None;
        }
        let top = binade(peak, &Format::FLOAT32).max(binade(nominal, &Format::FLOAT64));
        // Flushing is a cut too. Mixed roundings allow for it themselves.
        let flushed = if is_fixed && self.may_flush { format.least_normal() } else { 0.0 };
        Some(Grid { step: (top * cutting.ratio).max(cutting.least_grid).max(flushed), peak })
    }

    /// Whether a step that overflows returns what rounding its sum to the format may return anyway.
    /// An overflow to NaN is carried as an infinity, so it shows too.
    #[inline(always)]
    pub(crate) fn shows_overflow(&self, cutting: &Cutting) -> bool {
        self.accumulation == Accumulation::Mixed
            && self.modes == [Rounding::NearestEven; 2]
            && self.format.overflow() != Overflow::Saturate
            && self.format.greatest() <= cutting.greatest
    }

    /// A term as mixed roundings must take it. A step can cut it across a tie, so it rounds anew.
    #[inline]
    pub(crate) fn term_on_grid(&self, grid: Grid, term: Bound) -> Bound {
        let moved = grid.widen(term);
        if moved == term { term } else { self.round(moved) }
    }

    /// The pre-activation with a fixed accumulator. That represents every multiple of the grid
    /// which a partial sum can reach, so ordinary additions take no value past such a multiple
    /// either.
    pub(crate) fn sum_on_grid(&self, grid: Grid, terms: &[Bound], bias: Bound) -> Bound {
        if !terms.iter().all(|term| term.is_finite()) {
            return Bound::ANYTHING;
        }
        let add = |sum: Bound, &term: &Bound| {
            let Bound { least, greatest, .. } = grid.widen(term);
            Bound::between(bracket_sum(sum.least, least).0, bracket_sum(sum.greatest, greatest).1)
        };
        let finish = |sum: Bound| {
            self.finish(Bound::between(sum.least.max(-grid.peak), sum.greatest.min(grid.peak)))
        };
        let sum = terms.iter().fold(Bound::ZERO, add);
        self.with_bias(bias, |joining| finish(add(sum, &joining)))
    }

    /// The same as mixed roundings, for a sum that may overflow. They include the fixed ones.
    pub(crate) fn for_overflow(&self) -> Option<Self> {
        (self.accumulation == Accumulation::Fixed).then(|| self.mixed())
    }
}
