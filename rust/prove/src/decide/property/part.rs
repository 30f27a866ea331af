//! A part of a box in which a violation may lie, and how bounds shrink it or rule it out.

use std::borrow::Cow;

use exactnet_base::Result;
use exactnet_float::{Bound, Format};

use super::Inequality;
use super::violation::Violation;
use crate::boxes::values_within;
use crate::domains::intervals::Effort;
use crate::domains::lines::{Plane, Relaxation};
use crate::outputs::BoxBounder;

/// So many clauses share one pass backwards through the network.
const CLAUSES_AT_ONCE: usize = 64;
/// How often each plane of a clause cuts the box. One cut may let another plane cut more.
const SWEEPS: usize = 2;
/// A plane ties with a better one if it is behind by less than this share of its looseness.
const NEAR_TIE: f64 = 1e-3;

#[derive(Clone)]
pub struct Part<'a> {
    /// The case of the property that it belongs to, or its row of the inputs.
    pub origin: u32,
    pub inputs: Vec<Bound>,
    pub violation: Violation<'a>,
}

/// What was learned from bounding an open part. No verdict rests on the guesses.
#[derive(Default)]
pub(crate) struct Hints {
    /// It holds on the part, and so on its halves.
    pub relaxation: Option<Relaxation>,
    /// A guess at how much halving each input would help.
    pub blame: Vec<f64>,
    /// A guess at the direction in which each input moves away from a violation.
    slopes: Vec<f64>,
}

impl Hints {
    /// The corner of a box within the part that is most likely to be a violation.
    pub fn corner(&self, inputs: &[Bound]) -> Vec<f64> {
        let falls = |input: usize| self.slopes.get(input).is_some_and(|&slope| slope < 0.0);
        let end = |(input, range): (usize, &Bound)| {
            if falls(input) { range.greatest } else { range.least }
        };
        inputs.iter().enumerate().map(end).collect()
    }
}

impl<'a> Part<'a> {
    pub(crate) fn with_inputs(&self, inputs: Vec<Bound>) -> Self {
        Self { origin: self.origin, inputs, violation: self.violation.clone() }
    }

    /// A measure of the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        self.inputs.len() + self.violation.clauses.len()
    }

    /// The number of inputs that have several values.
    pub(crate) fn varying(&self) -> usize {
        self.inputs.iter().filter(|input| input.point().is_none()).count()
    }

    pub(crate) fn point(&self) -> Option<Vec<f64>> {
        self.inputs.iter().map(|input| input.point()).collect()
    }

    /// Drops the inputs and clauses at which bounds show no violation. `None` if nothing is left.
    pub(crate) fn narrow(
        &mut self,
        bounder: &BoxBounder,
        around: Option<&Relaxation>,
    ) -> Result<Option<Hints>> {
        bounder.progress.check()?;
        let zeros = || vec![0.0; self.inputs.len()];
        let mut hints = Hints { relaxation: None, blame: zeros(), slopes: zeros() };
        if let Some(relaxation) = bounder.relax(&self.inputs, around) {
            if !(self.violation.remains_possible(&self.inputs, relaxation.outputs())
                && self.clip(&relaxation, bounder, &mut hints)?)
            {
                return Ok(None);
            }
            hints.relaxation = Some(relaxation.into_ranges());
        }
        // Intervals are slow, but they follow each rounding. That helps once no line is bent.
        let is_straight = !hints.blame.iter().any(|&blame| blame > 0.0);
        if (is_straight || bounder.is_small())
            && !self
                .violation
                .remains_possible(&self.inputs, &bounder.intervals(&self.inputs, Effort::Brief)?)
        {
            return Ok(None);
        }
        Ok(Some(hints))
    }

    /// Shrinks the box to where the planes below some clause allow it to hold. False if nowhere.
    fn clip(
        &mut self,
        relaxation: &Relaxation,
        bounder: &BoxBounder,
        hints: &mut Hints,
    ) -> Result<bool> {
        let format = bounder.network.format();
        let (mut hull, mut open) = (vec![Bound::EMPTY; self.inputs.len()], Vec::new());
        let mut deepest = f64::INFINITY;
        for clauses in self.violation.clauses.chunks(CLAUSES_AT_ONCE) {
            bounder.progress.check()?;
            let restate = |it| restated(it, relaxation, self.inputs.len());
            let (sums, limits): (Vec<_>, Vec<_>) =
                clauses.iter().copied().flatten().map(restate).unzip();
            let planes = relaxation.planes_below(&Vec::from_iter(sums.iter().map(|it| &it[..])));
            let (mut all, mut limits) = (planes.into_iter(), limits.into_iter());
            for &clause in clauses {
                // Where an inequality holds, its plane is now at most zero.
                let (mut planes, blames): (Vec<_>, Vec<_>) =
                    all.by_ref().take(clause.len()).unzip();
                for (plane, limit) in planes.iter_mut().zip(&mut limits) {
                    plane.offset = (plane.offset - limit).next_down();
                }
                let mut cuts = planes.iter().cycle().take(SWEEPS * planes.len());
                let cut = |inputs: Vec<Bound>, plane| where_at_most_zero(plane, &inputs, format);
                let Some(inputs) = cuts.try_fold(self.inputs.clone(), cut) else { continue };
                open.push(clause);
                hull.iter_mut().zip(&inputs).for_each(|(all, &own)| *all = all.hull(own));

                // The planes that come nearest to ruling out the clause are the ones to improve.
                let leasts = Vec::from_iter(planes.iter().map(|plane| plane.least(&inputs)));
                let nearest = leasts.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                if let Some((best, least)) = nearest {
                    for (blame, own) in blames.iter().zip(&leasts) {
                        if least - own <= NEAR_TIE * blame.iter().sum::<f64>() {
                            hints.blame.iter_mut().zip(blame).for_each(|(all, own)| *all += own);
                        }
                    }
                    if least < deepest {
                        (deepest, hints.slopes) = (least, planes.swap_remove(best).slopes);
                    }
                }
            }
        }
        for ((blame, now), before) in hints.blame.iter_mut().zip(&hull).zip(&self.inputs) {
            *blame *= now.width() / before.width();
        }
        (self.inputs, self.violation.clauses) = (hull, open);
        Ok(!self.violation.clauses.is_empty())
    }
}

/// Variables with their coefficients, and a limit on their sum.
pub(super) type Restated<'a> = (Cow<'a, [(usize, f64)]>, f64);

/// What an inequality implies in `f64`, within the box of a relaxation with so many inputs.
pub(super) fn restated<'a>(
    inequality: &'a Inequality,
    relaxation: &Relaxation,
    inputs: usize,
) -> Restated<'a> {
    match on_logits(inequality, relaxation, inputs) {
        Some((terms, limit)) => (terms.into(), limit),
        None => {
            (inequality.rough_terms().into(), inequality.rough_limit(|it| relaxation.range_of(it)))
        }
    }
}

/// What a comparison of two outputs of a softmax implies of their logits, as terms and a limit. Lines
/// through the logits are much closer than those through the softmax.
fn on_logits(
    inequality: &Inequality,
    relaxation: &Relaxation,
    inputs: usize,
) -> Option<(Vec<(usize, f64)>, f64)> {
    let (leads, [lesser, greater]) = (&relaxation.logits.as_ref()?.leads, inequality.comparison()?);
    let lead = leads[lesser.checked_sub(inputs)?];
    let terms = vec![(lesser + leads.len(), 1.0), (greater + leads.len(), -1.0)];
    (greater >= inputs && lead.is_finite()).then_some((terms, lead))
}

/// A box of values of the format that contains all those of `inputs` at which the plane is at most
/// zero. `None` if there are none.
pub(super) fn where_at_most_zero(
    plane: &Plane,
    inputs: &[Bound],
    format: &Format,
) -> Option<Vec<Bound>> {
    let room = -plane.least(inputs);
    (room >= 0.0).then_some(())?;
    // From the corner where the plane is least, one input can move only until the room is used up.
    let clip = |(&slope, &range): (&f64, &Bound)| {
        let reach = (room / slope.abs()).next_up();
        let allowed = match slope > 0.0 {
            _ if reach.is_nan() || reach >= range.width() => return Some(range),
            true => Bound::between(range.least, (range.least + reach).next_up()),
            false => Bound::between((range.greatest - reach).next_down(), range.greatest),
        };
        values_within(allowed.refined(range), format)
    };
    plane.slopes.iter().zip(inputs).map(clip).collect()
}
