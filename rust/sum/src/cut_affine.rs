//! Bounds on a neuron with one input, where a matrix engine may cut the product and the bias.
//!
//! One grid for a wide range of inputs would swallow the small ones. So each end of the range gets
//! its own, and between them the cuts are charged as a share of the terms.

use exactnet_float::{Bound, lowest_bit, power_of_two};

use crate::Roundings;
use crate::cutting::Cutting;
use crate::outer::MARGIN;
use crate::roundings::Accumulation;

/// A neuron's parameters.
#[derive(Clone, Copy)]
pub(crate) struct CutAffine<'a> {
    pub roundings: &'a Roundings,
    pub cutting: &'a Cutting,
    pub weight: f64,
    pub bias: f64,
}

impl CutAffine<'_> {
    #[inline(never)]
    pub fn over(self, input: Bound) -> Bound {
        if !(input.is_finite() && input.least < input.greatest) {
            return self.on_one_grid(input);
        }
        let Self { roundings, weight, bias, .. } = self;
        if self.is_never_cut(input) {
            return roundings.affine_without_cuts(weight, input, bias);
        }
        let format = &roundings.format;
        let beside = |end, inward| format.at_rank(format.rank(end) + inward);
        let inner = Bound::between(beside(input.least, 1), beside(input.greatest, -1));
        let Some(inside) =
            (if inner.has_numbers() { self.by_shares(inner) } else { Some(Bound::EMPTY) })
        else {
            return self.on_one_grid(input);
        };
        let at = |end| self.on_one_grid(Bound::of(end));
        inside.hull(at(input.least)).hull(at(input.greatest))
    }

    #[inline]
    fn on_one_grid(self, input: Bound) -> Bound {
        let Self { roundings, cutting, weight, bias } = self;
        if self.is_never_cut(input) {
            return roundings.affine_without_cuts(weight, input, bias);
        }
        let (product, bias_term) =
            (roundings.product(weight, input), roundings.flushable(Bound::of(bias)));
        let products = &[(weight, input)][..usize::from(input != Bound::ZERO && weight != 0.0)];
        match roundings.grid(cutting, products, bias) {
            Some(grid) if roundings.accumulation == Accumulation::Fixed => {
                roundings.sum_on_grid(grid, &[product], bias_term)
            }
            Some(grid) => {
                let [product, bias] =
                    [product, bias_term].map(|it| roundings.term_on_grid(grid, it));
                let sum = roundings.last_add(product, bias);
                // Far beyond the format, one step of the grid makes even the bias seem to overflow.
                let is_too_coarse = !bias.is_finite() && sum.nan_possible && input.is_finite();
                if is_too_coarse { self.by_shares(input).unwrap_or(sum) } else { sum }
            }
            None => match roundings.for_overflow() {
                Some(ref roundings) => CutAffine { roundings, ..self }.on_one_grid(input),
                None => Bound::ANYTHING,
            },
        }
    }

    /// Whether a step leaves a lone value of the format as it is, and so does a lone product
    /// unless that is finer than the least grid.
    #[inline(always)]
    fn keeps_lone_terms(self) -> bool {
        let Self { roundings: Roundings { format, operands, .. }, cutting, .. } = self;
        // Rounding can carry a product to four times the binade that it counts as.
        4.0 * cutting.ratio <= power_of_two(-2 * format.fraction_bits() as i32)
            && cutting.least_grid <= format.least_positive()
            && operands.is_none()
    }

    /// A short cut: whether both terms lie on their grid at every input.
    #[inline(always)]
    pub fn is_never_cut(self, input: Bound) -> bool {
        let Self { roundings, cutting, weight, bias } = self;
        if !(input.is_finite() && self.keeps_lone_terms() && roundings.shows_overflow(cutting)) {
            return false;
        }
        if weight == 0.0 || input == Bound::ZERO {
            return true;
        }
        let (format, last_bit) = (&roundings.format, |x| power_of_two(lowest_bit(x)));
        let nearest = input.least.max(-input.greatest).max(0.0);
        let finest_input = match input.point() {
            Some(x) => last_bit(x),
            None => (nearest * power_of_two(-1 - format.fraction_bits() as i32))
                .max(format.least_positive()),
        };
        let finest = last_bit(weight) * finest_input;
        if bias == 0.0 {
            return finest >= cutting.least_grid;
        }
        let size = cutting.counted(weight.abs()) * cutting.counted(input.magnitude()) + bias.abs();
        finest.min(last_bit(bias)) >= (2.0 * size * cutting.ratio).max(cutting.least_grid)
    }

    /// A function that widens a product by all that the cuts can take from it and from a bias.
    ///
    /// The cuts err by less than a share of the terms. If that is small, the product less its error
    /// still rises with the product, and so the ends of the input determine the ends of the result.
    #[inline(always)]
    pub fn loosening(self) -> Option<impl Fn(Bound, f64) -> Bound> {
        let Self { cutting, weight, .. } = self;
        let counted = cutting.counted(weight.abs());
        // Two terms err by a grid each, and rounding may carry their sum into the next binade.
        let share = 4.0 * cutting.ratio * MARGIN;
        let of_product = share * counted / weight.abs();
        let near_zero = share * counted * cutting.least_operand + 2.0 * cutting.least_grid;
        (self.keeps_lone_terms() && of_product < 0.5).then_some(move |x: Bound, bias: f64| {
            let error = near_zero + share * bias.abs();
            let lowered = |x: f64| x * (1.0 - of_product.copysign(x)) - error;
            Bound { least: lowered(x.least), greatest: -lowered(-x.greatest), ..x }
        })
    }

    #[inline]
    pub fn by_shares(self, input: Bound) -> Option<Bound> {
        let Self { roundings, weight, bias, .. } = self;
        let loosened = self.loosening()?;
        // Nothing here rules out an overflow, and mixed roundings allow for one.
        let mixed = roundings.for_overflow();
        let mixed = mixed.as_ref().unwrap_or(roundings);
        let mut alone = mixed.product(weight, input);
        if !(CutAffine { bias: 0.0, ..self }).is_never_cut(input) {
            alone = mixed.round(loosened(alone, 0.0));
        }
        Some(mixed.last_add(loosened(alone, bias), mixed.flushable(Bound::of(bias))))
    }
}
