//! Guesses that steer specialising. A bad one costs time and changes no result.

mod align;
mod halve;
mod parts;
pub mod route;
mod shares;

use exactnet_activation::Activation;
use exactnet_float::Bound;
pub use shares::Aim;

/// A sum with more terms is slow to bound, and seldom constant.
const MOST_TERMS: usize = 64;
/// So is one with more runs of equal weights, unless a constant term closes it like a gate.
const MOST_WEIGHTS: usize = 2;

/// Whether specialising should bound a sum. Each of its terms that is not zero comes as its weight
/// and whether its input is constant.
#[inline]
pub fn is_worth_bounding(terms: impl Iterator<Item = (f64, bool)>) -> bool {
    let (mut count, mut weights, mut last, mut has_constant) = (0, 0, 0.0, false);
    for (weight, is_constant) in terms.take(MOST_TERMS + 1) {
        (count, weights, last) = (count + 1, weights + usize::from(weight != last), weight);
        has_constant |= is_constant;
    }
    count <= MOST_TERMS && (weights <= MOST_WEIGHTS || has_constant)
}

/// Whether the activation is constant on the greatest or on the least half of the numbers. One that
/// may lack a result is not asked about inputs that the job does not need.
pub fn has_plateau(activation: &Activation) -> bool {
    let greatest = activation.format().greatest();
    let top = Bound::between(activation.format().round(greatest / 2.0), greatest);
    !activation.needs_driver() && [top, -top].into_iter().any(|it| activation.range(it).is_single())
}
