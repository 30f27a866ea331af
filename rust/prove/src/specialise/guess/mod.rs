//! Guesses that steer specialising. A bad one costs time, and makes no result wrong.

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

/// Whether the activation has one finite result on about the last binade of either sign. One that
/// may lack a result is not asked about inputs that the job does not need.
pub fn has_plateau(activation: &Activation) -> bool {
    let greatest = activation.format().greatest();
    let top = Bound::between(activation.format().round(greatest / 2.0), greatest);
    let is_flat = |inputs| activation.range(inputs).point().is_some_and(f64::is_finite);
    !activation.needs_driver() && (is_flat(top) || is_flat(-top))
}
