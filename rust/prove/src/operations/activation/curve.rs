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
const SLOPE_PIECES: u32 = 16;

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

    pub fn is_relu(&self) -> bool {
        matches!(self.shape, Shape::Relu)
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
        // Hardware may produce either zero.
        inputs.extend(x.includes(0.0).then(|| format.round(-0.0)));
        let results = self.activation.hulls(&inputs).ok()?;
        let range = Some(results.iter().copied().collect::<Bound>()).filter(|it| it.is_finite())?;
        Some(around(&Vec::from_iter(inputs.into_iter().map(Bound::of)), &results, range))
    }

    /// Tangents and chords of the real function, from its values at some cuts and its slopes between
    /// them. `None` where those are not known.
    fn by_slopes(&self, formula: &Formula, x: Bound, range: Bound) -> Option<Enclosure> {
        let format = self.activation.format();
        // A result that saturates may lie any distance from the real value.
        (range.magnitude() < format.greatest()).then_some(())?;
        let rounding = 0.5 * format.gap_at(range.magnitude());
        let slopes_on = |it: Bound| formula.values_and_slopes(it.least, it.greatest, 1)[1];
        let count = if slopes_on(x).width() * x.width() <= rounding { 1 } else { SLOPE_PIECES };
        let slopes = Vec::from_iter(pieces(x, count).map(slopes_on));
        let cuts = pieces(x, count).map(|it| it.least).chain([x.greatest]);
        let (cuts, values): (Vec<_>, Vec<_>) =
            cuts.map(|it| (Bound::of(it), formula.values_and_slopes(it, it, 1)[0])).unzip();
        slopes.iter().chain(&values).all(|it| it.is_finite()).then_some(())?;
        let offsets = |slope: f64| {
            let on_piece = |(piece, slopes): (usize, &Bound)| {
                let [start, end] =
                    [piece, piece + 1].map(|it| offsets_at(slope, cuts[it], values[it]));
                // The distance from the line passes its ends only if it can both rise and fall. It then
                // has to turn back, which leaves it this much of the piece's length.
                let (rise, fall) = (slopes.greatest - slope, slope - slopes.least);
                let turn =
                    if rise > 0.0 && fall > 0.0 { rise * (fall / slopes.width()) } else { 0.0 };
                let (ends, strays) =
                    (start.hull(end), turn * (cuts[piece + 1].least - cuts[piece].least));
                let by = strays + FEW_ROUNDINGS * (2.0 * strays + ends.magnitude());
                if by.is_finite() {
                    Bound::between(ends.least - by, ends.greatest + by)
                } else {
                    Bound::NUMBERS
                }
            };
            slopes.iter().enumerate().map(on_piece).collect()
        };
        Some(fitted(&cuts, &values, range, offsets).widened(rounding))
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
pub fn pieces(x: Bound, count: u32) -> impl Iterator<Item = Bound> {
    let cut = move |index: u32| match index == count {
        true => x.greatest,
        false => (x.least + x.width() * (f64::from(index) / f64::from(count))).min(x.greatest),
    };
    (0..count).map(move |index| Bound::between(cut(index), cut(index + 1)))
}

/// Lines around the results on each span.
fn around(spans: &[Bound], results: &[Bound], range: Bound) -> Enclosure {
    if !results.iter().all(|result| result.is_finite()) {
        return Enclosure::flat(range);
    }
    let offsets =
        |slope| spans.iter().zip(results).map(|(&x, &y)| offsets_at(slope, x, y)).collect();
    fitted(spans, results, range, offsets)
}

/// The lines that come closest in the middle. The `results` on some `spans` only suggest the slopes.
/// For any slope, `offsets` contains each result less that slope times its input.
fn fitted(
    spans: &[Bound],
    results: &[Bound],
    range: Bound,
    offsets: impl Fn(f64) -> Bound,
) -> Enclosure {
    let middle = |it: &Bound| it.least.midpoint(it.greatest);
    let (last, centre) = (spans.len() - 1, middle(&spans.iter().copied().collect()));
    let slope = |a: usize, b: usize| {
        (middle(&results[b]) - middle(&results[a])) / (middle(&spans[b]) - middle(&spans[a]))
    };
    let step = last.div_ceil(SLOPE_PIECES as usize).max(1);
    let pairs = (0..last.div_ceil(2))
        .step_by(step)
        .flat_map(|a| (last / 2 + 1..=last).rev().step_by(step).map(move |b| (a, b)));
    // Of the chords across the middle, the lowest and the highest lie on the results' convex hull.
    let chord =
        |(a, b)| (slope(a, b), middle(&results[a]) + slope(a, b) * (centre - middle(&spans[a])));
    let chords = Vec::from_iter(pairs.map(chord));
    let by_height = |a: &&(f64, f64), b: &&(f64, f64)| a.1.total_cmp(&b.1);
    let tried = [chords.first(), chords.iter().min_by(by_height), chords.iter().max_by(by_height)];
    let mut best = None::<Enclosure>;
    for &(slope, _) in tried.into_iter().flatten().filter(|it| it.0.is_finite()) {
        let Some(offsets) = Some(offsets(slope)).filter(|it| it.is_finite()) else { continue };
        let [below, above] = [offsets.least, offsets.greatest].map(|offset| Line { slope, offset });
        let best = best.get_or_insert(Enclosure { range, below, above });
        if below.at(centre) > best.below.at(centre) {
            best.below = below;
        }
        if above.at(centre) < best.above.at(centre) {
            best.above = above;
        }
    }
    best.map_or(Enclosure::flat(range), |it| it.widened(0.0))
}

/// Contains `y − slope · x`, and is infinite if that overflows.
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
