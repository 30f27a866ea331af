//! Guesses that steer specialising. A bad one costs time and changes no result.

mod align;
mod halve;
mod parts;
pub mod route;

use super::Term;

/// A sum with more terms, or more runs of equal weights, is slow to bound and seldom constant.
const MOST_TERMS: usize = 64;
const MOST_WEIGHTS: usize = 2;

/// Whether specialising should bound a sum of these terms, none of which is zero.
#[inline]
pub fn is_worth_bounding<'a>(terms: impl Iterator<Item = &'a Term>) -> bool {
    let (mut weights, mut last) = (0, 0.0);
    terms.enumerate().all(|(index, term)| {
        (weights, last) = (weights + usize::from(term.weight != last), term.weight);
        index < MOST_TERMS && weights <= MOST_WEIGHTS
    })
}
