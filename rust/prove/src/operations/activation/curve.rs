//! Lines that enclose an activation on an interval.

use std::sync::Arc;

use exactnet_activation::{Activation, Formula, Function, RealFunction};
use exactnet_float::Bound;

use crate::domains::lines::line::{Enclosure, FEW_ROUNDINGS, Line};

/// Up to this many inputs are looked at one by one: in a table, or else computed.
const MOST_LOOKED_UP: u64 = 256;
const MOST_COMPUTED: u64 = 8;
/// A sampled activation has no range, so its kernel is run at every input, up to this many.
const MOST_RUN: u64 = 1 << 22;
/// A longer interval is cut into this many pieces: if only ranges are known, or else slopes too.
const RANGE_PIECES: u32 = 64;
const SLOPE_PIECES: u32 = 8;

/// An activation, and what is known of its shape.
pub struct Curve<'a> {
    activation: &'a Activation,
    shape: Shape,
}

enum Shape {
    Identity,
    Relu,
    /// This real function, correctly rounded.
    Rounded(Arc<Formula>),
    Unknown,
}

impl<'a> Curve<'a> {
    pub fn new(activation: &'a Activation) -> Self {
        let format = activation.format();
        let is_relu_at = |x: f64| activation.range(Bound::of(x)) == Bound::of(x.max(0.0));
        let finite = || format.values_by_pattern().filter(|x| x.is_finite());
        let shape = match activation.real_function() {
            Some(RealFunction::BuiltIn(Function::Identity)) => Shape::Identity,
            Some(RealFunction::BuiltIn(Function::Relu)) => Shape::Relu,
            Some(function) => Shape::Rounded(function.formula()),
            None if activation.is_tabulated() && finite().all(is_relu_at) => Shape::Relu,
            None => Shape::Unknown,
        };
        Self { activation, shape }
    }

    /// Whether rounding its result is the same as rounding its input.
    pub fn commutes_with_rounding(&self) -> bool {
        matches!(self.shape, Shape::Identity | Shape::Relu)
    }

    /// Whether a narrower interval would give no better lines.
    pub fn is_straight(&self, x: Bound) -> bool {
        match self.shape {
            Shape::Identity => true,
            Shape::Relu => x.least >= 0.0 || x.greatest <= 0.0,
            _ => x.least == x.greatest,
        }
    }

    /// `x` is finite, and its ends are values of the format. `None` if a result may not be finite.
    #[inline]
    pub fn enclose(&self, x: Bound) -> Option<Enclosure> {
        match self.shape {
            Shape::Identity => Some(Enclosure::along(1.0, 0.0, x)),
            Shape::Relu => Some(relu(x)),
            _ if self.activation.is_sampled() => self.by_running(x),
            _ => self.by_queries(x),
        }
    }

    fn by_queries(&self, x: Bound) -> Option<Enclosure> {
        let (activation, format) = (self.activation, self.activation.format());
        let range = Some(activation.range(x)).filter(|range| range.is_finite())?;
        if range.least == range.greatest {
            return Some(Enclosure::flat(range));
        }
        let ranks = format.ranks_between(x.least, x.greatest);
        let most = if activation.is_tabulated() { MOST_LOOKED_UP } else { MOST_COMPUTED };
        let spans: Vec<Bound> = if ranks.start().abs_diff(*ranks.end()) < most {
            format.values_at(ranks).into_iter().map(Bound::of).collect()
        } else if let Shape::Rounded(formula) = &self.shape
            && let Some(lines) = self.by_slopes(formula, x, range)
        {
            return Some(lines);
        } else {
            let rounded =
                |it: Bound| Bound::between(format.round(it.least), format.round(it.greatest));
            pieces(x, RANGE_PIECES).map(rounded).collect()
        };
        let results: Vec<Bound> = spans.iter().map(|&span| activation.range(span)).collect();
        Some(around(&spans, &results, range))
    }

    fn by_running(&self, x: Bound) -> Option<Enclosure> {
        let format = self.activation.format();
        (format.count_between(x.least, x.greatest) <= MOST_RUN).then_some(())?;
        let mut inputs = format.values_at(format.ranks_between(x.least, x.greatest));
        // Hardware may give either zero.
        inputs.extend(x.includes(0.0).then(|| format.round(-0.0)));
        let results = self.activation.hulls(&inputs).ok()?;
        let range = Some(results.iter().copied().collect::<Bound>()).filter(|it| it.is_finite())?;
        Some(around(&Vec::from_iter(inputs.into_iter().map(Bound::of)), &results, range))
    }

    /// On a piece, the real function leaves a line by no more than their slopes differ, times the
    /// distance from the middle. `None` where those slopes are not known.
    fn by_slopes(&self, formula: &Formula, x: Bound, range: Bound) -> Option<Enclosure> {
        let format = self.activation.format();
        // A result that saturates may lie any distance from the real value.
        (range.magnitude() < format.greatest()).then_some(())?;
        let rounding = 0.5 * format.gap_at(range.magnitude());
        let value_at = |x: f64| formula.values_and_slopes(x, x, 1)[0];
        let [_, slopes] = formula.values_and_slopes(x.least, x.greatest, 1);
        let (count, slope) = match slopes.width() * x.width() <= rounding {
            true => (1, slopes.least.midpoint(slopes.greatest)),
            false => {
                (SLOPE_PIECES, (value_at(x.greatest).least - value_at(x.least).least) / x.width())
            }
        };
        let mut offsets = Bound::EMPTY;
        for piece in pieces(x, count) {
            let [_, slopes] = formula.values_and_slopes(piece.least, piece.greatest, 1);
            let middle = piece.least.midpoint(piece.greatest);
            let radius = f64::max(middle - piece.least, piece.greatest - middle);
            let strays = f64::max(slopes.greatest - slope, slope - slopes.least) * radius;
            let at_middle = offsets_at(slope, Bound::of(middle), value_at(middle));
            let by = strays + FEW_ROUNDINGS * (strays + at_middle.magnitude());
            let own = Bound::between(at_middle.least - by, at_middle.greatest + by);
            offsets = offsets.hull(own.is_finite().then_some(own)?);
        }
        Some(parallel(slope, offsets, range).widened(rounding))
    }
}

fn relu(x: Bound) -> Enclosure {
    let range = Bound::between(x.least.max(0.0), x.greatest.max(0.0));
    if x.greatest <= 0.0 {
        return Enclosure::flat(range);
    }
    if x.least >= 0.0 {
        return Enclosure::along(1.0, 0.0, range);
    }
    // The lower line is the one of the two halves of the function that covers more of the interval.
    let below = Line { slope: f64::from(x.greatest > -x.least), offset: 0.0 };
    let slope = x.greatest / x.width();
    let above = Line { slope, offset: -slope * x.least };
    Enclosure { range, below, above }.widened(FEW_ROUNDINGS * x.width())
}

/// Intervals of about equal length that make up `x`.
fn pieces(x: Bound, count: u32) -> impl Iterator<Item = Bound> {
    let cut = move |index: u32| match index == count {
        true => x.greatest,
        false => (x.least + x.width() * (f64::from(index) / f64::from(count))).min(x.greatest),
    };
    (0..count).map(move |index| Bound::between(cut(index), cut(index + 1)))
}

/// Parallel lines around the results on each span, with the slope from the first to the last.
fn around(spans: &[Bound], results: &[Bound], range: Bound) -> Enclosure {
    let middle = |it: &Bound| it.least.midpoint(it.greatest);
    let change = |all: &[Bound]| middle(&all[all.len() - 1]) - middle(&all[0]);
    let slope = change(results) / change(spans);
    if !(slope.is_finite() && results.iter().all(|result| result.is_finite())) {
        return Enclosure::flat(range);
    }
    let offsets = spans.iter().zip(results).map(|(&x, &y)| offsets_at(slope, x, y)).collect();
    parallel(slope, offsets, range)
}

/// Holds `y − slope · x`, and is infinite if that overflows.
fn offsets_at(slope: f64, x: Bound, y: Bound) -> Bound {
    let (first, last) = (slope * x.least, slope * x.greatest);
    let room = FEW_ROUNDINGS * (slope.abs() * x.magnitude() + y.magnitude());
    match room.is_finite() {
        true => {
            Bound::between(y.least - first.max(last) - room, y.greatest - first.min(last) + room)
        }
        false => Bound::NUMBERS,
    }
}

fn parallel(slope: f64, offsets: Bound, range: Bound) -> Enclosure {
    let at = |offset| Line { slope, offset };
    Enclosure { range, below: at(offsets.least), above: at(offsets.greatest) }.widened(0.0)
}
