//! Lines around an operation's results, each in a sum of its operands.

use exactnet_float::Bound;
use exactnet_real::Quick;

use crate::domains::lines::Enclosed;
use crate::domains::lines::backward::SparseRows;
use crate::domains::lines::line::{Enclosure, LARGEST, Line, share_of};

#[derive(Default)]
pub struct Tangents {
    terms: SparseRows,
    /// No slope of theirs is negative or above 1, and their ranges say nothing.
    lines: Vec<Enclosed>,
}

impl Tangents {
    pub fn terms(&self, column: usize) -> &[(usize, f64)] {
        self.terms.row(column)
    }

    pub fn lines(&self, column: usize) -> Enclosed {
        self.lines[column]
    }

    /// The next result lies between two lines in the sum of these terms.
    pub fn push(
        &mut self,
        terms: impl IntoIterator<Item = (usize, f64)>,
        [below, above]: [Line; 2],
        is_straight: bool,
    ) {
        self.terms.push(terms);
        let enclosure = Enclosure { range: Bound::NUMBERS, below, above }.widened(0.0);
        self.lines.push(Enclosed { enclosure, is_straight });
    }

    /// The next result is within `error` of the sum of these terms.
    pub fn push_linear(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, error: f64) {
        self.push(terms, [-error, error].map(|offset| Line { slope: 1.0, offset }), true);
    }

    /// The next result is within `error` of a real function, which has a value in `at_middle` at the
    /// [`middle`] of `x`, and these slopes anywhere in `x`. By the mean value theorem, it leaves the
    /// plane with the middle slopes by at most their radii times those of `x`.
    pub fn push_smooth(
        &mut self,
        x: &[Bound],
        at_middle: Quick,
        slopes: impl Iterator<Item = (usize, Quick)>,
        error: f64,
    ) {
        let at_middle = closed(at_middle);
        let (mut terms, mut shift, mut strays, mut size) =
            (Vec::new(), 0.0, error, at_middle.magnitude());
        for (at, slopes) in slopes.map(|(at, slopes)| (at, closed(slopes))) {
            if !(slopes.is_finite() && slopes.magnitude() <= LARGEST) {
                strays = f64::INFINITY;
                continue;
            }
            let term = middle(slopes) * middle(x[at]);
            (shift, size) = (shift + term, size + term.abs());
            strays += radius(slopes) * radius(x[at]);
            terms.push((at, middle(slopes)));
        }
        let room = strays + share_of(terms.len()) * (size + strays);
        let offsets = match room.is_finite() && at_middle.is_finite() {
            true => [at_middle.least - shift - room, at_middle.greatest - shift + room],
            false => [f64::NEG_INFINITY, f64::INFINITY],
        };
        self.push(terms, offsets.map(|offset| Line { slope: 1.0, offset }), false);
    }
}

pub fn middle(x: Bound) -> f64 {
    x.least.midpoint(x.greatest)
}

/// About the distance from the [`middle`] to the further end.
pub fn radius(x: Bound) -> f64 {
    f64::max(middle(x) - x.least, x.greatest - middle(x))
}

/// The real numbers of a bound, for arithmetic that rounds outwards.
pub fn real(x: Bound) -> Quick {
    match x.point() {
        Some(only) if only.is_finite() => Quick::of(only),
        _ => Quick::between([x.least.next_down(), x.greatest.next_up()]),
    }
}

pub fn closed(x: Quick) -> Bound {
    if x.is_defined() && x.low <= x.high { Bound::between(x.low, x.high) } else { Bound::ANYTHING }
}

pub fn total(terms: impl Iterator<Item = Quick>) -> Quick {
    terms.fold(Quick::of(0.0), |sum, term| sum.plus(&term))
}
