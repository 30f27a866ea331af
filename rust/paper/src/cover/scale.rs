//! The magnitude of the weight in a recipe of a cover.

use exactnet_float::{Bound, Format, power_of_two};

/// With these weights, adding `16ω` to an input adds an even multiple of `ω` to each product. The
/// roundings therefore repeat, and it is enough to check 16 inputs. `ω` is the least positive value.
const EIGHTHS: [f64; 4] = [0.5, 0.625, 0.75, 0.875];
/// With more fraction bits, there are too many neighbours to try.
const MOST_TRIED_BITS: u32 = 23;

#[derive(Clone, Copy, Debug)]
pub enum Scale {
    Power(f64),
    /// Where values are `ω` apart, a weight below 1 merges some neighbours. Each input takes the
    /// first of these, ascending, that keeps it apart from its neighbour towards zero.
    Choice([f64; 4]),
}

impl Scale {
    pub fn choices(format: &Format) -> impl Iterator<Item = Self> {
        let near_half = [-2, -1, 0, 1].map(|offset| format.at_rank(format.rank(0.5) + offset));
        let near_half = (format.fraction_bits() <= MOST_TRIED_BITS).then_some(near_half);
        let usable = |weights: &[f64; 4]| weights.iter().all(|&w| w < 1.0 && format.holds(w));
        [EIGHTHS].into_iter().chain(near_half).filter(usable).map(Self::Choice)
    }

    pub fn power(self) -> Option<f64> {
        if let Self::Power(weight) = self { Some(weight) } else { None }
    }

    /// The least and the greatest weight.
    pub fn ends(self) -> [f64; 2] {
        match self {
            Self::Power(weight) => [weight; 2],
            Self::Choice([least, .., greatest]) => [least, greatest],
        }
    }

    pub fn for_input(self, a: f64, format: &Format) -> Option<f64> {
        let Self::Choice(weights) = self else { return self.power() };
        let before = a - format.least_positive();
        weights.into_iter().find(|&w| format.mul(w, a) != format.mul(w, before))
    }

    pub fn keeps_neighbours_apart(self, magnitudes: Bound, format: &Format) -> bool {
        let (first, last) = (format.rank(magnitudes.least), format.rank(magnitudes.greatest));
        match self {
            Self::Power(_) => true,
            Self::Choice(EIGHTHS) => (first..=last.min(first + 15))
                .all(|rank| self.for_input(format.at_rank(rank), format).is_some()),
            // A rank counts multiples of `ω` here, and its product is exact in `f64`. Adding 2⁵²
            // rounds that to a whole number, as the format does and many times faster.
            Self::Choice(weights) => (first..=last).all(|rank| {
                let product = |w: f64, rank: i64| w * rank as f64 + power_of_two(52);
                weights.into_iter().any(|w| product(w, rank) != product(w, rank - 1))
            }),
        }
    }
}
