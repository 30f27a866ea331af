//! One bend during an ascent: the slopes of its lines, and the multiplier of its splits.

use exactnet_prove::Knot;

use super::adam::{Parameter, Step};
use super::lanes::{LANES, Lanes};

/// The first move of a multiplier, as a share of the slopes around it.
const MULTIPLIER_MOVE: f32 = 0.2;
/// Splitting a base where it already is moves it on neither side, and is worth this much less.
const AT_THE_KNOT: f32 = 0.6;
/// A line that can tilt to touch the knots is worth this share of a chord.
const TILTING: f32 = 0.01;

/// The first and the last knot that the splits leave.
type Span = [usize; 2];

pub struct Bend {
    pub unit: usize,
    pub bases: Vec<f32>,
    /// At each base, the least and the greatest value. A *side* is an index into such a pair.
    values: Vec<[f32; 2]>,
}

impl Bend {
    pub fn new(unit: usize, knots: &[Knot]) -> Self {
        let each = knots.iter().map(|it| (it.base as f32, [it.low as f32, it.high as f32]));
        let (bases, values) = each.unzip();
        Self { unit, bases, values }
    }

    pub fn whole(&self) -> Span {
        [0, self.bases.len() - 1]
    }

    /// Knots that differ in `f64` may be the same here.
    fn slope(&self, [first, last]: Span, side: usize) -> f32 {
        let rise = self.values[last][side] - self.values[first][side];
        Some(rise / (self.bases[last] - self.bases[first]))
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    }

    /// The slope and the offset of the line along the middle of the piece that starts at this knot.
    #[inline(always)]
    pub fn middle(&self, knot: usize) -> [f32; 2] {
        let slope = self.slope([knot, knot + 1], 0).midpoint(self.slope([knot, knot + 1], 1));
        [slope, self.values[knot][0].midpoint(self.values[knot][1]) - slope * self.bases[knot]]
    }

    /// The least and the greatest value on a span.
    pub fn range(&self, [first, last]: Span) -> [f32; 2] {
        let hull = |[low, high]: [f32; 2], own: &[f32; 2]| [low.min(own[0]), high.max(own[1])];
        self.values[first..=last].iter().fold(self.values[first], hull)
    }

    /// The edges of the convex hull of a span's knots, each as slopes in the base and in the value and
    /// an offset. That function is at most zero inside.
    pub fn edges(&self, [first, last]: Span) -> Vec<[f32; 3]> {
        let mut edges = vec![[-1.0, 0.0, self.bases[first]], [1.0, 0.0, -self.bases[last]]];
        for (side, sign) in [(0, 1.0), (1, -1.0)] {
            let mut knot = first;
            while let Some((slope, next)) = (knot + 1..=last)
                .map(|next| (sign * self.slope([knot, next], side), next))
                .min_by(|a, b| a.0.total_cmp(&b.0))
            {
                edges.push([
                    slope,
                    -sign,
                    sign * self.values[knot][side] - slope * self.bases[knot],
                ]);
                knot = next;
            }
        }
        edges
    }

    /// For each side, the least and the greatest slope of the knots' convex hull.
    fn limits(&self, [first, last]: Span) -> [[f32; 2]; 2] {
        let from_first = |side| (first + 1..=last).map(move |it| self.slope([first, it], side));
        let to_last = |side| (first..last).map(move |it| self.slope([it, last], side));
        [
            [from_first(0).fold(f32::MAX, f32::min), to_last(0).fold(f32::MIN, f32::max)],
            [to_last(1).fold(f32::MAX, f32::min), from_first(1).fold(f32::MIN, f32::max)],
        ]
    }
}

/// A bend in each task.
pub struct Tuned<'a> {
    bend: &'a Bend,
    spans: [Span; LANES],
    is_split: bool,
    /// The bases at the ends of the spans.
    ends: [Lanes; 2],
    /// The slopes of the line below and of the line above, and between what it pays to move each.
    slopes: [Parameter; 2],
    limits: [[Lanes; 2]; 2],
    /// A positive one charges for a base above the upper end, and a negative one below the lower.
    multiplier: Parameter,
    /// The slope and the offset of the line in use, and the base at which it touches the knots.
    pub line: [Lanes; 2],
    touch: Lanes,
    /// The slope in the base: now, and when the bound was best.
    pub in_base: Lanes,
    pub best: Lanes,
    /// Running means of the base in the passes forwards, and of the slope in the value.
    mean_base: Lanes,
    mean_in_value: Lanes,
}

impl<'a> Tuned<'a> {
    /// `start` has the two slopes and the multiplier for a lane, as [`Self::state`] does.
    pub fn new(bend: &'a Bend, spans: [Span; LANES], start: impl Fn(usize) -> [f32; 3]) -> Self {
        let (whole, start) = (bend.whole(), std::array::from_fn::<_, LANES, _>(start));
        let of_whole = bend.limits(whole);
        let limits = spans.map(|span| if span == whole { of_whole } else { bend.limits(span) });
        let limits = [0, 1].map(|side| [0, 1].map(|end| Lanes::each(|it| limits[it][side][end])));
        let start = |index: usize| Lanes::each(|it| start[it][index]);
        Self {
            is_split: spans.iter().any(|&span| span != whole),
            ends: [0, 1].map(|end| Lanes::each(|it| bend.bases[spans[it][end]])),
            slopes: [0, 1].map(|side| Parameter::new(start(side).clamp(limits[side]))),
            multiplier: Parameter::new(start(2)),
            line: [Lanes::ZERO; 2],
            touch: Lanes::ZERO,
            in_base: Lanes::ZERO,
            best: Lanes::ZERO,
            mean_base: Lanes::ZERO,
            mean_in_value: Lanes::ZERO,
            bend,
            spans,
            limits,
        }
    }

    pub fn state(&self, lane: usize) -> [f32; 3] {
        [&self.slopes[0], &self.slopes[1], &self.multiplier].map(|it| it.value.0[lane])
    }

    /// Sets the line and the slope in the base for this slope in the value, and returns what they add
    /// to the bound.
    #[inline(always)]
    pub fn substitute(&mut self, in_value: Lanes) -> Lanes {
        let slope = in_value.if_negative(self.slopes[1].value, self.slopes[0].value);
        let sign = in_value.if_negative(Lanes::all(-1.0), Lanes::all(1.0));
        let never = Lanes::all(f32::MAX);
        let mut least = never;
        for (&base, &[low, high]) in self.bend.bases.iter().zip(&self.bend.values) {
            let value = in_value.if_negative(Lanes::all(high), Lanes::all(low));
            let mut own = (value - slope * base) * sign;
            if self.is_split {
                let inside = (Lanes::all(base) - self.ends[0]).min(self.ends[1] - base);
                own = inside.if_negative(never, own);
            }
            self.touch = (own - least).if_negative(Lanes::all(base), self.touch);
            least = least.min(own);
        }
        let (offset, multiplier) = (least * sign, self.multiplier.value);
        (self.line, self.in_base) = ([slope, offset], in_value * slope + multiplier);
        in_value * offset - multiplier * multiplier.if_negative(self.ends[0], self.ends[1])
    }

    /// `scale` is the size of a typical slope in a value nearby. A line's slope first moves by the
    /// share `tilt` of its limits.
    #[inline(always)]
    pub fn improve(&mut self, base: Lanes, [in_value, scale]: [Lanes; 2], tilt: f32, step: Step) {
        let gradient = in_value * (base - self.touch);
        let of_above = in_value.if_negative(gradient, Lanes::ZERO);
        for (side, gradient) in [gradient - of_above, of_above].into_iter().enumerate() {
            let (slope, limits) = (&mut self.slopes[side], self.limits[side]);
            slope.value = slope.moved(gradient, (limits[1] - limits[0]) * tilt, step).clamp(limits);
        }
        if self.is_split {
            let (old, [low, high]) = (self.multiplier.value, self.ends);
            let end = old.if_negative(low, (-old).if_negative(high, base.clamp(self.ends)));
            let size = (in_value.abs() + scale + old.abs()) * MULTIPLIER_MOVE;
            let new = self.multiplier.moved(base - end, size, step);
            // The gradient jumps at zero, so the multiplier stops there.
            self.multiplier.value = (old * new).if_negative(Lanes::ZERO, new);
        }
        self.mean_base.approach(base, step.of_value);
        self.mean_in_value.approach(in_value, step.of_value);
    }

    /// About what a split would gain, and the knot for it: that furthest from the chord in use.
    pub fn best_split(&self, lane: usize) -> Option<(f32, usize)> {
        let (Bend { bases, values, .. }, [first, last]) = (self.bend, self.spans[lane]);
        let (in_value, base) = (self.mean_in_value.0[lane], self.mean_base.0[lane]);
        let side = usize::from(in_value < 0.0);
        let slope = self.bend.slope([first, last], side);
        let loss = |knot: usize| {
            let chord = values[first][side] + slope * (bases[knot] - bases[first]);
            let loss = in_value * (values[knot][side] - chord);
            (loss.max(-TILTING * loss), knot)
        };
        let (loss, knot) = (first + 1..last).map(loss).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let toward = |end: usize| (base - bases[end]) / (bases[knot] - bases[end]);
        let nearness = toward(first).min(toward(last)).max(0.0);
        Some((loss * (1.0 - AT_THE_KNOT * nearness.min(1.0)), knot))
    }
}
