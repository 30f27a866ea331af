//! Values whose activation bends within their range: splitting them, and choosing their slopes.
//!
//! A split is on the value's *base*, the exact sum of the operands that one execution has. Whatever
//! the execution, that is a real number on one side of the split or the other. The rounding between
//! the base and the activation stays within the distance between the lines on each side.
//!
//! For any slope `m`, a term `c · value` is at least `m · base` plus the least of
//! `c · value − m · base`, which is at a knot. So no choice of slopes can make a bound wrong. One slope
//! stands for both the lower slope and the split's multiplier of β-CROWN (Wang et al., 2021).

use exactnet_float::Bound;
use exactnet_graph::Operation;

use super::backward::{Forms, Stage};
use super::line::{Enclosure, Line, UNDERFLOWS};
use super::{Relaxer, Unsettled};
use crate::operations::activation::curve::pieces;
use crate::operations::affine::weights::Sum;

/// An activation other than ReLU is followed on this many pieces of its range.
const SMOOTH_PIECES: u32 = 12;

/// Between two neighbouring knots, a value lies between the segments that join their ends.
#[derive(Clone, Copy, Debug)]
pub struct Knot {
    pub base: f64,
    pub low: f64,
    pub high: f64,
}

pub struct Bend {
    /// Where the value is in its stage.
    pub place: usize,
    /// By ascending base, from one end of its range to the other.
    pub knots: Vec<Knot>,
    /// Its share of the rounding in `f64`, for each unit of a slope in the base and in the value.
    rooms: [f64; 2],
}

/// The base of the bend with this number lies between two of its knots.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub bend: usize,
    pub first: usize,
    pub last: usize,
}

/// What one form assumes, and its slope in the base of each bend.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    /// At most one for each bend.
    pub splits: &'a [Split],
    pub slopes: &'a [f32],
}

impl Bend {
    /// At or below `in_value · value − in_base · base` between these knots, or else NaN.
    fn least(&self, knots: &[Knot], in_value: f64, in_base: f64) -> f64 {
        let at = |it: &Knot| {
            in_value * if in_value >= 0.0 { it.low } else { it.high } - in_base * it.base
        };
        let room = in_base.abs() * self.rooms[0] + in_value.abs() * self.rooms[1];
        let least = knots.iter().map(at).fold(f64::INFINITY, f64::min);
        // `min` passes over the NaN of two products that overflow.
        let is_finite = knots.iter().all(|it| at(it).is_finite());
        if is_finite { least - room } else { f64::NAN }
    }
}

impl Forms {
    /// As [`Self::substitute`], but each form has its own slopes for the stage's bends, the first of
    /// which has the number `first`.
    pub fn substitute_chosen(&mut self, stage: &Stage, first: usize, choices: &[Choice]) {
        let chosen = |choice: &Choice, index: usize| {
            f64::from(choice.slopes.get(first + index).copied().unwrap_or(0.0))
        };
        for (form, choice) in choices.iter().enumerate() {
            let mut knots = Vec::from_iter(stage.bends.iter().map(|it| &it.knots[..]));
            for split in choice.splits {
                if let Some(own) = split.bend.checked_sub(first).and_then(|it| knots.get_mut(it)) {
                    *own = &own[split.first..=split.last];
                }
            }
            for (index, (bend, knots)) in stage.bends.iter().zip(knots).enumerate() {
                let in_value = std::mem::take(&mut self.slopes.row_mut(bend.place)[form]);
                self.offsets[form] += bend.least(knots, in_value, chosen(choice, index));
            }
        }
        self.substitute(&stage.enclosures);
        for (index, bend) in stage.bends.iter().enumerate() {
            let slopes = self.slopes.row_mut(bend.place).iter_mut().zip(choices);
            slopes.for_each(|(slope, choice)| *slope = chosen(choice, index));
        }
    }
}

impl Relaxer<'_> {
    /// `None` unless one of the steps bends. `own` encloses the column before them.
    pub fn bend(
        &self,
        unsettled: &Unsettled,
        (place, column): (usize, usize),
        own: Enclosure,
        sum: &Sum,
    ) -> Option<Bend> {
        let cuts = self.cuts(unsettled, column, own, sum.range)?;
        let knot =
            |cut: &f64| Knot { base: cut - sum.fixed, low: f64::INFINITY, high: f64::NEG_INFINITY };
        let mut knots: Vec<Knot> = cuts.iter().map(knot).collect();
        for (index, ends) in cuts.windows(2).enumerate() {
            let piece = Bound::between(ends[0], ends[1]);
            let lines = self.after_steps(unsettled, column, self.on_piece(own, piece), piece)?;
            let lines = lines.enclosure.with_room(self.share, piece.magnitude());
            for (knot, &end) in knots[index..].iter_mut().zip(ends) {
                let [low, high] = [lines.below, lines.above].map(|line| line.at(end));
                (low.is_finite() && high.is_finite()).then_some(())?;
                (knot.low, knot.high) = (knot.low.min(low), knot.high.max(high));
            }
        }
        let size = knots.iter().map(|it| it.low.abs().max(it.high.abs())).fold(0.0, f64::max);
        let reach = 3.0 * sum.magnitude.max(sum.range.magnitude());
        Some(Bend { place, knots, rooms: [reach, size].map(|it| self.share * it + UNDERFLOWS) })
    }

    /// The same lines, with the range that they leave on a piece of their base. No execution need
    /// reach the piece, so the two ranges may have nothing in common.
    fn on_piece(&self, own: Enclosure, piece: Bound) -> Enclosure {
        let Enclosure { below, above, range } = own.with_room(self.share, piece.magnitude());
        let ends = |line: Line| [piece.least, piece.greatest].map(|end| Bound::of(line.at(end)));
        let hull: Bound = ends(below).into_iter().chain(ends(above)).collect();
        let Bound { least, greatest, .. } = self.allowance.around(hull, 0.0);
        let [least, greatest] = [least, greatest].map(|it| it.clamp(range.least, range.greatest));
        Enclosure { range: Bound::between(least, greatest), ..own }
    }

    /// The ends of the base, and where to cut it between them. Any cuts would be sound. One is where
    /// the first activation that bends has the input 0.
    fn cuts(
        &self,
        unsettled: &Unsettled,
        column: usize,
        mut own: Enclosure,
        base: Bound,
    ) -> Option<Vec<f64>> {
        for (step, node) in &unsettled.steps {
            let next = step.enclose(self, node, column, own.range)?;
            if let (Operation::Activate(activate), false) = (&node.operation, next.is_straight) {
                let zero =
                    -(own.below.offset + own.above.offset) / (own.below.slope + own.above.slope);
                let count = if self.curves[activate.0].is_relu() { 1 } else { SMOOTH_PIECES };
                let mut cuts = Vec::from_iter(pieces(base, count).map(|it| it.least));
                cuts.extend([zero, base.greatest].into_iter().filter(|&it| base.includes(it)));
                cuts.sort_by(f64::total_cmp);
                cuts.dedup();
                return (cuts.len() > 2).then_some(cuts);
            }
            own = own.then(next.enclosure, base);
        }
        None
    }
}
