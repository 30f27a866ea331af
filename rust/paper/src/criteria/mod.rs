//! The paper's conditions, as reconstructed here. Each holds for every member of a band.

mod condition;
mod flatness;
mod placement;
mod slopes;

pub use condition::condition_1;
use exactnet_float::{Bound, Format, power_of_two};
pub use flatness::lemma_3;
pub use placement::{Need, lemma_7, lemma_7_range, lemma_8};
pub use slopes::{Steepness, lemma_10, lemma_11};

/// What a criterion shows of the domain from `−radius` to `radius`, and the values it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Guarantee {
    pub radius: f64,
    pub witnesses: Vec<(&'static str, f64)>,
}

/// `[−2^emax, 2^emax]`, the range in Theorem 5.
pub fn theorem_5_range(format: &Format) -> Bound {
    Bound::within(power_of_two(format.max_exponent()))
}

/// The formats for which Theorem 5 is relied on. Every constant of Condition 1 is normal in them.
pub fn theorem_5_covers(format: &Format) -> bool {
    let p = format.fraction_bits() as i32;
    format.is_ieee_style() && p >= 2 && -p - 2 >= format.min_exponent()
}

/// The greatest value up to `most` at which `holds` is true, or `None` if it is false at the
/// least positive value. It must be true up to some value, and false from there on.
fn widest(format: &Format, most: f64, holds: impl Fn(f64) -> bool) -> Option<f64> {
    let holds = |rank| holds(format.at_rank(rank));
    let last = *format.ranks_between(0.0, most).end();
    (last >= 1 && holds(1)).then(|| format.at_rank(exactnet_float::furthest(1, last, holds)))
}
