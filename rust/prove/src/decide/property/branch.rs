//! Branch and bound: halving boxes until bounds rule out each part, or a violation turns up.
//!
//! The work goes in rounds whose content does not depend on the threads, so without a time limit
//! the verdict and its counterexample are the same on every run.

use std::collections::BTreeMap;
use std::rc::Rc;

use exactnet_base::{Error, Result, Verdict};
use exactnet_float::{Bound, Format};
use rayon::prelude::*;

use super::examine::{Examiner, Until};
use super::part::{Hints, Part};
use super::{PropertyVerdict, Remainder, Stop};
use crate::boxes::{halves, input_to_split, middle, of_point, share_of_volume};
use crate::decide::Proof;
use crate::decide::search::{Scout, Sighting};
use crate::decide::verdict::Counterexample;

/// A round explores this many parts, and bounds up to so many boxes within each.
const PARTS_IN_A_ROUND: usize = 64;
const BOXES_IN_A_PART: usize = 64;

const MOST_BOXES: u64 = 1 << 24;
/// In all open parts together, counting each input's range and each clause as one.
const MOST_HELD: usize = 1 << 25;
const MOST_UNDECIDED_POINTS: usize = 256;

/// A part that is still open, with the corner of it that is most likely to be a violation.
pub struct Leftover<'a> {
    pub part: Part<'a>,
    pub corner: Vec<f64>,
}

pub struct Branching<'a> {
    examiner: &'a Examiner<'a>,
    /// The cases' boxes, in their order.
    wholes: &'a [Part<'a>],
    open: Queue<'a>,
    /// Single inputs that neither bounds nor runs have settled.
    undecided: Vec<Part<'a>>,
    boxes: u64,
}

/// The parts that came nearest to a violation are first, and among equals the newest.
#[derive(Default)]
struct Queue<'a> {
    parts: BTreeMap<(i64, i64), Part<'a>>,
    pushed: i64,
    held: usize,
}

impl<'a> Queue<'a> {
    fn push(&mut self, part: Part<'a>, distance: f64) {
        self.pushed += 1;
        self.held += part.size();
        self.parts.insert((Format::FLOAT64.rank(distance), -self.pushed), part);
    }

    fn pop(&mut self) -> Option<Part<'a>> {
        self.parts.pop_first().map(|(_, part)| part).inspect(|part| self.held -= part.size())
    }
}

impl<'a> Branching<'a> {
    pub fn new(examiner: &'a Examiner<'a>, wholes: &'a [Part<'a>]) -> Self {
        let mut open = Queue::default();
        wholes.iter().for_each(|whole| open.push(whole.clone(), f64::NEG_INFINITY));
        Self { examiner, wholes, open, undecided: Vec::new(), boxes: 0 }
    }

    pub fn run(mut self) -> Result<PropertyVerdict> {
        let Examiner { bounder, runner, search, .. } = self.examiner;
        let mut scout = search.scout(runner.subject);
        let mut rounds: usize = 0;
        while !self.open.parts.is_empty() && self.undecided.len() < MOST_UNDECIDED_POINTS {
            bounder.progress.begin("splitting boxes", self.boxes as usize + self.open.parts.len());
            if in_time(bounder.progress.advance(self.boxes as usize))?.is_none() {
                return Ok(self.unknown(Stop::Timeout));
            }
            if self.boxes >= MOST_BOXES || self.open.held > MOST_HELD {
                return Ok(self.unknown(Stop::Limit));
            }
            // The first rounds are short, so that a plain violation is found at once.
            rounds += 1;
            if let Some(found) =
                self.round(rounds.saturating_pow(2).min(BOXES_IN_A_PART), &mut *scout)?
            {
                let mut ranges = self.whole(found.row).inputs.iter().zip(&found.input);
                assert!(ranges.all(|(range, &x)| range.includes(x)), "{found:?} is not in its box");
                return Ok(Verdict::Refuted(found));
            }
        }
        Ok(match self.undecided.is_empty() {
            true => Verdict::Proved(Proof { cases: self.boxes }),
            false => self.unknown(Stop::Rounding),
        })
    }

    fn whole(&self, origin: u32) -> &Part<'a> {
        &self.wholes[origin as usize]
    }

    /// A search's point as a part, if it really is an input of that case.
    fn checked(&self, origin: u32, point: &[f64]) -> Option<Part<'a>> {
        let (whole, format) =
            (self.wholes.get(origin as usize)?, self.examiner.bounder.network.format());
        let is_within = |(range, &x): (&Bound, &f64)| range.includes(x) && format.holds(x);
        let is_input =
            point.len() == whole.inputs.len() && whole.inputs.iter().zip(point).all(is_within);
        is_input.then(|| whole.with_inputs(of_point(point)))
    }

    fn unknown(&self, stop: Stop) -> PropertyVerdict {
        let format = self.examiner.bounder.network.format();
        let mut parts = self.undecided.iter().chain(self.open.parts.values()).peekable();
        let input = middle(&parts.peek().expect("something is open").inputs, format);
        let share =
            |part: &Part| share_of_volume(&part.inputs, &self.whole(part.origin).inputs, format);
        let left = (parts.map(share).sum::<f64>() / self.wholes.len() as f64).min(1.0);
        Verdict::Unknown(Remainder { stop, boxes: self.boxes, left, input })
    }

    /// Explores the most promising parts, and looks for a violation in what is left of them.
    fn round(
        &mut self,
        boxes_in_a_part: usize,
        scout: &mut dyn Scout,
    ) -> Result<Option<Counterexample>> {
        let parts: Vec<Part> =
            std::iter::from_fn(|| self.open.pop()).take(PARTS_IN_A_ROUND).collect();
        let explore = |part| self.explore(part, boxes_in_a_part);
        let (counts, left): (Vec<usize>, Vec<Vec<Leftover>>) =
            parts.into_par_iter().with_max_len(1).map(explore).collect::<Result<_>>()?;
        self.boxes += counts.iter().sum::<usize>() as u64;

        // Examining a point is slow, so any beyond the first few wait with the boxes.
        let mut left: Vec<Leftover> = left.into_iter().flatten().collect();
        let points =
            left.extract_if(.., |it| it.part.point().is_some()).take(MOST_UNDECIDED_POINTS);
        let mut points: Vec<Part> = points.map(|it| it.part).collect();
        let Sighting { distances, suspects } =
            in_time(scout.look(self.wholes, &left))?.unwrap_or_default();
        for (index, Leftover { part, .. }) in left.into_iter().enumerate() {
            self.open.push(part, distances.get(index).copied().unwrap_or(0.0));
        }

        // A suspect lies in a part that is open or ruled out already, so it need not be settled.
        let to_settle = points.len();
        points.extend(suspects.iter().filter_map(|(origin, point)| self.checked(*origin, point)));
        let Some(verdicts) = in_time(self.examiner.examine(&mut points, Until::Violated))? else {
            points.into_iter().take(to_settle).for_each(|point| self.open.push(point, 0.0));
            return Ok(None);
        };
        for (index, (verdict, point)) in verdicts.into_iter().zip(points).enumerate() {
            match verdict {
                Verdict::Refuted(found) => return Ok(Some(*found)),
                Verdict::Unknown(()) if index < to_settle => self.undecided.push(point),
                Verdict::Unknown(()) | Verdict::Proved(()) => {}
            }
        }
        Ok(None)
    }

    /// Halves a part depth first, until `most` boxes are bounded. Returns their number, and what is
    /// left.
    fn explore(&self, part: Part<'a>, most: usize) -> Result<(usize, Vec<Leftover<'a>>)> {
        let bounder = &self.examiner.bounder;
        let (mut count, mut left) = (0, Vec::new());
        let mut stack = vec![(part, Rc::new(Hints::default()))];
        while let Some((mut part, outer)) = stack.pop() {
            let narrowed = if count < most {
                in_time(part.narrow(bounder, outer.relaxation.as_ref()))?
            } else {
                None
            };
            let Some(narrowed) = narrowed else {
                left.push(Leftover { corner: outer.corner(&part.inputs), part });
                continue;
            };
            count += 1;
            let Some(hints) = narrowed else { continue };
            match input_to_split(&part.inputs, &hints.blame) {
                None => left.push(Leftover { corner: hints.corner(&part.inputs), part }),
                Some(input) => {
                    let (halves, hints) =
                        (halves(&part.inputs, input, bounder.network.format()), Rc::new(hints));
                    stack.extend(halves.map(|half| (part.with_inputs(half), hints.clone())));
                }
            }
        }
        Ok((count, left))
    }
}

/// `None` if time ran out. The caller then keeps what it was working on, so that no part is lost.
fn in_time<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Timeout) => Ok(None),
        result => result.map(Some),
    }
}
