//! The range of a correctly rounded formula over an interval, without a table.
//!
//! The format's finite values are cut once into pieces, on most of which the derivative has one
//! sign. Rounding is monotone, so on such a piece the extremes lie at the ends.

use std::collections::VecDeque;
use std::sync::Mutex;

use exactnet_float::{Bound, Format, RangeTable};
use rustc_hash::FxHashMap;

use super::Formula;
use super::round::ample_precision;
use super::slope::Behaviour;
use crate::interval::{Defined, Interval};

/// How often the whole format may be halved, and how often a part of a piece in one query.
const CUTS: usize = 1 << 13;
const CUTS_IN_A_QUERY: usize = 2;
/// How many slowly computed results are kept.
const MOST_REMEMBERED: usize = 1 << 16;

/// Searches and proofs ask for the same few inputs again and again. The key is the input's rank.
type Remembered = Mutex<FxHashMap<i64, Bound>>;

#[derive(Clone, Copy, Debug)]
struct Piece {
    /// The ranks of its first and last input.
    ranks: [i64; 2],
    /// Whether it never falls, or never rises, if that is known.
    rises: Option<bool>,
    results: Bound,
}

impl Piece {
    fn is_settled(&self) -> bool {
        self.rises.is_some() || self.results.is_single() || self.ranks[0] == self.ranks[1]
    }
}

#[derive(Debug)]
pub struct Pieces {
    format: Format,
    /// Ascending, and without gaps.
    pieces: Vec<Piece>,
    results: RangeTable<Bound>,
    remembered: Remembered,
}

impl Pieces {
    pub fn new(formula: &Formula, format: &Format) -> Self {
        let (remembered, top) = (Remembered::default(), format.greatest_rank());
        let rounded = Rounded { formula, format, remembered: &remembered };
        let mut pieces = rounded.cut([[-top, -1], [0, 0], [1, top]], CUTS);
        pieces.sort_by_key(|piece| piece.ranks);
        let results = RangeTable::new(pieces.iter().map(|it| it.results).collect(), Bound::hull);
        Self { format: *format, pieces, results, remembered }
    }

    fn holding(&self, rank: i64) -> usize {
        self.pieces.partition_point(|piece| piece.ranks[1] < rank)
    }

    /// Contains every result for inputs from `low` to `high`.
    pub fn range(&self, formula: &Formula, low: f64, high: f64) -> Bound {
        let (format, top) = (&self.format, self.format.greatest_rank());
        let (first, last) = (format.rank(low).max(-top), format.rank(high).min(top));
        let rounded = Rounded { formula, format, remembered: &self.remembered };
        let infinite = [low, high].into_iter().filter(|x| x.is_infinite());
        let ends: Bound = infinite.map(|x| rounded.at(x)).collect();
        if first > last {
            return ends;
        }
        let part = |index: usize| {
            let piece = self.pieces[index];
            let ranks = [first.max(piece.ranks[0]), last.min(piece.ranks[1])];
            match piece.rises {
                _ if ranks == piece.ranks || piece.results.is_single() => piece.results,
                Some(_) => rounded.between_ends(ranks),
                None => rounded.cut([ranks], CUTS_IN_A_QUERY).iter().map(|it| it.results).collect(),
            }
        };
        match (self.holding(first), self.holding(last)) {
            (start, end) if start == end => ends.hull(part(start)),
            (start, end) => {
                let inner = (start + 1 < end).then(|| self.results.cover(start + 1, end - 1));
                let inner = inner.map_or(Bound::EMPTY, |(left, right)| left.hull(right));
                ends.hull(part(start)).hull(inner).hull(part(end))
            }
        }
    }

    /// Whether the formula never falls from `a` up to `b`, or never rises, if that is known.
    pub fn rises(&self, a: f64, b: f64) -> Option<bool> {
        let piece = &self.pieces[self.holding(self.format.rank(a))];
        piece.rises.filter(|_| self.format.rank(b) <= piece.ranks[1])
    }
}

struct Rounded<'a> {
    formula: &'a Formula,
    format: &'a Format,
    remembered: &'a Remembered,
}

impl Rounded<'_> {
    /// Halves the runs of ranks that are not settled, the longest first, up to `cuts` times.
    fn cut(&self, runs: impl IntoIterator<Item = [i64; 2]>, mut cuts: usize) -> Vec<Piece> {
        let (mut pending, mut pieces) = (VecDeque::from_iter(runs), Vec::new());
        while let Some(ranks @ [first, last]) = pending.pop_front() {
            let piece = self.piece(ranks);
            if piece.is_settled() || cuts == 0 {
                pieces.push(piece);
                continue;
            }
            let middle = first + (last - first) / 2;
            pending.extend([[first, middle], [middle + 1, last]]);
            cuts -= 1;
        }
        pieces
    }

    fn piece(&self, ranks: [i64; 2]) -> Piece {
        let [low, high] = ranks.map(|rank| self.format.at_rank(rank));
        if low == high {
            return Piece { ranks, rises: None, results: self.at(low) };
        }
        let Behaviour { values, slopes } = self.formula.graph.behaviour(low, high);
        if slopes.low >= 0.0 || slopes.high <= 0.0 {
            return Piece {
                ranks,
                rises: Some(slopes.low >= 0.0),
                results: self.between_ends(ranks),
            };
        }
        // Where `x` appears several times to opposite effect, the mean value theorem does better on
        // a short interval, and taking out powers of `x` on a long one.
        let graph = &self.formula.graph;
        let (x, middle) = (
            Interval::between([low.next_down(), high.next_up()]),
            Interval::of(low.midpoint(high)),
        );
        let centred = graph.quickly(middle).plus(&slopes.times(&x.minus(&middle)));
        let values = if values.is_defined() { values.narrowed_by(centred) } else { values };
        Piece {
            ranks,
            rises: None,
            results: self.rounded(values.narrowed_by(graph.factored_enclosure(x))),
        }
    }

    fn between_ends(&self, [first, last]: [i64; 2]) -> Bound {
        let at = |rank| self.at(self.format.at_rank(rank));
        if first == last { at(first) } else { self.spanning(at(first), at(last)) }
    }

    /// All results from one to another. An overflow to NaN hides how far the numbers go.
    fn spanning(&self, a: Bound, b: Bound) -> Bound {
        let ends = a.hull(b);
        if ends.nan_possible { ends.hull(Bound::within(self.format.top())) } else { ends }
    }

    fn rounded(&self, values: Interval<f64>) -> Bound {
        let ends = values.inner_ends(self.format);
        let [least, greatest] = ends.map(|end| Bound::of(self.format.round(end)));
        match values.defined {
            Defined::Everywhere => self.spanning(least, greatest),
            Defined::Perhaps => Bound::ANYTHING,
            Defined::Nowhere => Bound::NAN,
        }
    }

    /// Zero stands for both zeros. Where the rounding is not settled, all that it may be.
    fn at(&self, x: f64) -> Bound {
        let Self { formula, format, .. } = *self;
        if let Some(y) = formula.settle_quickly(x, format) {
            return Bound::of(y);
        }
        let remembered = || self.remembered.lock().expect("nothing panics under this lock");
        if let Some(&results) = remembered().get(&format.rank(x)) {
            return results;
        }
        let one =
            |x| match formula.settle_slowly(x, format, ample_precision(format.least_positive())) {
                Some(y) => Bound::of(y),
                None => self.rounded(formula.graph.quickly(Interval::of(x))),
            };
        let results =
            if x == 0.0 && format.has_negative_zero() { one(0.0).hull(one(-0.0)) } else { one(x) };
        let mut remembered = remembered();
        if remembered.len() == MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(format.rank(x), results);
        results
    }
}
