//! Branch and bound: halving boxes until bounds rule out each part, or a violation turns up. Where a
//! case has many inputs, splitting its neurons takes turns with that, and either may finish it.
//!
//! The work goes in rounds whose content does not depend on the threads, so without a time limit
//! the verdict and its counterexample are the same on every run.

use std::collections::BTreeMap;
use std::rc::Rc;

use exactnet_base::{Error, Result, Verdict};
use exactnet_float::{Bound, Format};
use rayon::prelude::*;

use super::examine::{Examiner, Until};
use super::neurons::Tree;
use super::part::{Hints, Part};
use super::{Neurons, PropertyVerdict, Remainder, Stop};
use crate::boxes::{halves, input_to_split, middle, of_point, share_of_volume};
use crate::decide::Proof;
use crate::decide::search::{Scout, Sighting};
use crate::decide::verdict::Counterexample;

/// A round explores this many parts, and bounds up to so many boxes within each.
const PARTS_IN_A_ROUND: usize = 64;
const BOXES_IN_A_PART: usize = 64;

/// With no more inputs that vary, only inputs are split.
const FEW_INPUTS: usize = 6;
/// With this many, both kinds of split get the same work.
const BALANCED_INPUTS: usize = 14;
/// However many there are, boxes get this share of the work on neurons.
const LEAST_SHARE: f64 = 1.0 / 32.0;
/// A round of boxes waits until it has earned this many parts.
const FEWEST_PARTS: usize = 2;

const MOST_BOXES: u64 = 1 << 24;
/// The most input ranges and clauses in all open parts together.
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
    /// The neurons of one case at a time are split, in the order of the cases.
    tree: Option<Tree<'a>>,
    /// How far the last tree got, if it is stuck.
    stuck: Option<Neurons>,
    untried: std::slice::Iter<'a, Part<'a>>,
    branches: u64,
    /// How many more boxes would match the work on neurons so far.
    boxes_owed: f64,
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

    fn has(&self, origin: u32) -> bool {
        self.parts.values().any(|part| part.origin == origin)
    }

    fn remove(&mut self, origin: u32) {
        self.parts.retain(|_, part| part.origin != origin);
        self.held = self.parts.values().map(Part::size).sum();
    }

    fn pop(&mut self) -> Option<Part<'a>> {
        self.parts.pop_first().map(|(_, part)| part).inspect(|part| self.held -= part.size())
    }
}

impl<'a> Branching<'a> {
    pub fn new(examiner: &'a Examiner<'a>, wholes: &'a [Part<'a>]) -> Self {
        let mut open = Queue::default();
        wholes.iter().for_each(|whole| open.push(whole.clone(), f64::NEG_INFINITY));
        Self {
            examiner,
            wholes,
            open,
            undecided: Vec::new(),
            boxes: 0,
            tree: None,
            stuck: None,
            untried: wholes.iter(),
            branches: 0,
            boxes_owed: 0.0,
        }
    }

    pub fn run(mut self) -> Result<PropertyVerdict> {
        let Examiner { bounder, runner, search, .. } = self.examiner;
        let mut scout = search.scout(runner.subject);
        let mut rounds: usize = 0;
        while !self.open.parts.is_empty() && self.undecided.len() < MOST_UNDECIDED_POINTS {
            let (stage, done, open) = match &self.tree {
                Some(tree) => ("splitting neurons", self.branches, tree.summary().open),
                None => ("splitting boxes", self.boxes, self.open.parts.len()),
            };
            bounder.progress.begin(stage, done as usize + open);
            if in_time(bounder.progress.advance(done as usize))?.is_none() {
                return Ok(self.unknown(Stop::Timeout));
            }
            if self.boxes + self.branches >= MOST_BOXES || self.open.held > MOST_HELD {
                return Ok(self.unknown(Stop::Limit));
            }
            // The first rounds are short, so that a plain violation is found at once.
            let boxes_in_a_part = (rounds + 1).saturating_pow(2).min(BOXES_IN_A_PART);
            let parts_owed = self.boxes_owed as usize / boxes_in_a_part;
            let has_seen_all = rounds * PARTS_IN_A_ROUND >= self.wholes.len();
            let found = match has_seen_all && self.has_tree() {
                true if parts_owed < FEWEST_PARTS => in_time(self.split_neurons())?.flatten(),
                has_tree => {
                    rounds += 1;
                    let parts = if has_tree { parts_owed } else { PARTS_IN_A_ROUND };
                    self.round(parts.min(PARTS_IN_A_ROUND), boxes_in_a_part, &mut *scout)?
                }
            };
            if let Some(found) = found {
                let mut ranges = self.whole(found.row).inputs.iter().zip(&found.input);
                assert!(ranges.all(|(range, &x)| range.includes(x)), "{found:?} is not in its box");
                return Ok(Verdict::Refuted(found));
            }
        }
        Ok(match self.undecided.is_empty() {
            true => Verdict::Proved(Proof { cases: self.boxes + self.branches }),
            false => self.unknown(Stop::Rounding),
        })
    }

    /// Moves on to the next case with many inputs, if the last is finished or its tree is stuck.
    fn has_tree(&mut self) -> bool {
        self.tree.take_if(|tree| !self.open.has(tree.origin()));
        if let Some(tree) = self.tree.take_if(|tree| tree.is_stuck()) {
            self.stuck = Some(tree.summary());
        }
        if self.tree.is_none() {
            let suits = |it: &&Part| it.varying() > FEW_INPUTS && self.open.has(it.origin);
            self.tree = self.untried.find(suits).and_then(|it| Tree::new(self.examiner, it));
        }
        self.tree.is_some()
    }

    /// One round of the tree. The more inputs its case has, the fewer boxes that earns, as long
    /// as its bound improves.
    fn split_neurons(&mut self) -> Result<Option<Counterexample>> {
        let tree = self.tree.as_mut().expect("there is a tree");
        let (origin, round) = (tree.origin(), tree.round()?);
        if tree.is_closed() {
            self.open.remove(origin);
            self.undecided.retain(|point| point.origin != origin);
        }
        let excess = (self.wholes[origin as usize].varying() - FEW_INPUTS) as f64;
        let share = ((BALANCED_INPUTS - FEW_INPUTS) as f64 / excess).powi(2);
        self.boxes_owed +=
            round.boxes * share.max(if tree.is_stalled() { 1.0 } else { LEAST_SHARE });
        self.branches += round.branches as u64;
        let mut points = Vec::from_iter(round.lead.and_then(|it| self.checked(origin, &it)));
        Ok(match self.examiner.examine(&mut points, Until::Violated)?.pop() {
            Some(Verdict::Refuted(found)) => Some(*found),
            _ => None,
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
        let neurons = self.tree.as_ref().map(Tree::summary).or(self.stuck.clone());
        Verdict::Unknown(Remainder { stop, boxes: self.boxes, left, input, neurons })
    }

    /// Explores the most promising parts, and looks for a violation in what is left of them.
    fn round(
        &mut self,
        parts: usize,
        boxes_in_a_part: usize,
        scout: &mut dyn Scout,
    ) -> Result<Option<Counterexample>> {
        let parts: Vec<Part> = std::iter::from_fn(|| self.open.pop()).take(parts).collect();
        let explore = |part| self.explore(part, boxes_in_a_part);
        let (counts, left): (Vec<usize>, Vec<Vec<Leftover>>) =
            parts.into_par_iter().with_max_len(1).map(explore).collect::<Result<_>>()?;
        let count: usize = counts.iter().sum();
        self.boxes += count as u64;
        self.boxes_owed = (self.boxes_owed - count as f64).max(0.0);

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
