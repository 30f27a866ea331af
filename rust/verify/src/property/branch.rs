//! Branch and bound: halving boxes until bounds rule out each part, or a violation turns up.
//!
//! The work goes in rounds whose content does not depend on the threads, so without a time limit
//! the verdict and its counterexample are the same on every run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use exactnet_float::Bound;
use exactnet_job::{Progress, Random, Result, reject};
use exactnet_network::Network;
use exactnet_reduction::Scope;
use rayon::prelude::*;

use super::examine::{Examiner, Finding, Until};
use super::part::Part;
use super::{Inequality, Violation};
use crate::Counterexample;
use crate::boxes::{halves, input_to_split, middle, of_point, snapped};
use crate::claim::require_scope;
use crate::outputs::BoxBounder;
use crate::search::descend::{Sample, descend, measure};
use crate::search::walker::Walker;

/// A round explores this many parts, and bounds up to so many boxes within each.
const PARTS_IN_A_ROUND: usize = 64;
const BOXES_IN_A_PART: usize = 64;
/// A local search starts from this many points.
const STARTS: usize = 64;
/// Of a round's samples, at most this many are tried under other executions.
const SUSPECTS: usize = 4;

const MOST_BOXES: u64 = 1 << 24;
/// In all open parts together, counting each input's range and each clause as one.
const MOST_HELD: usize = 1 << 25;
const MOST_STUBBORN_POINTS: usize = 256;

/// A violation is an input in the box at which all inequalities of some clause hold, or at which an
/// output is NaN.
#[derive(Clone, Debug)]
pub struct Case {
    /// The box stands for the finite values of the format in it. Its ends may be any numbers.
    pub inputs: Vec<Bound>,
    pub clauses: Vec<Vec<Inequality>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PropertyVerdict {
    /// No execution gives a violation. So many `boxes` were bounded: none if the cases hold no value.
    Proved {
        boxes: u64,
    },
    Refuted(Counterexample),
    /// `left` is the share of the cases' volume that is still open, and `input` is a point in it.
    Unknown {
        stop: Stop,
        boxes: u64,
        left: f64,
        input: Vec<f64>,
    },
}

/// Why a search ended without a verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Timeout,
    /// It bounded, or had to hold, as many boxes as it may.
    Limit,
    /// At single inputs the bounds allow a violation, and no execution that was tried gives one.
    Rounding,
}

/// Decides whether some case has a violation in some execution of the scope.
pub fn verify_property(
    network: &Network,
    cases: &[Case],
    scope: &Scope,
    timeout: Option<Duration>,
    progress: &Progress,
) -> Result<PropertyVerdict> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    if let Some(sampled) = network.activations().iter().find(|it| it.is_sampled()) {
        reject!("a property needs the activation's range over intervals, and it is {sampled}");
    }
    require_scope(network, scope)?;
    let count = network.inputs() + network.outputs();
    let terms =
        cases.iter().flat_map(|case| &case.clauses).flatten().flat_map(Inequality::rough_terms);
    if let Some(variable) = terms.map(|&(variable, _)| variable).find(|&it| it >= count) {
        reject!("there is no variable {variable}; the network has {count} inputs and outputs");
    }
    let mut wholes = Vec::new();
    for (origin, case) in (0..).zip(cases) {
        let whole = |inputs| Part { origin, inputs, violation: Violation::new(&case.clauses) };
        wholes.extend(snapped(&case.inputs, network)?.map(whole));
    }
    let examiner = Examiner {
        bounder: BoxBounder::new(network, scope, progress)?,
        walker: Walker::new(network, progress)?,
    };
    let mut search = Search {
        examiner,
        deadline,
        open: BTreeMap::new(),
        queued: 0,
        held: 0,
        stubborn: Vec::new(),
        boxes: 0,
        nearest: f64::INFINITY,
    };
    wholes.iter().for_each(|whole| search.queue(whole.clone(), f64::NEG_INFINITY));
    search.run(&wholes)
}

struct Search<'a> {
    examiner: Examiner<'a>,
    deadline: Option<Instant>,
    /// The parts whose samples came nearest to a violation are first, and among equals the newest.
    open: BTreeMap<(i64, i64), Part<'a>>,
    queued: i64,
    /// The size of the open parts.
    held: usize,
    stubborn: Vec<Part<'a>>,
    boxes: u64,
    /// The least distance from a violation that a sample has had.
    nearest: f64,
}

/// A part that is still open, with the corner of it that is most likely to be a violation.
type Leftover<'a> = (Part<'a>, Vec<f64>);

impl<'a> Search<'a> {
    fn run(mut self, wholes: &[Part]) -> Result<PropertyVerdict> {
        let mut round = 0;
        let stop = loop {
            match self.open.is_empty() {
                true if self.stubborn.is_empty() => {
                    return Ok(PropertyVerdict::Proved { boxes: self.boxes });
                }
                true => break Stop::Rounding,
                false if self.stubborn.len() >= MOST_STUBBORN_POINTS => break Stop::Rounding,
                false if self.is_late() => break Stop::Timeout,
                false if self.boxes >= MOST_BOXES || self.held > MOST_HELD => break Stop::Limit,
                false => round += 1,
            }
            if let Some(found) = self.play(round)? {
                return Ok(PropertyVerdict::Refuted(found));
            }
        };
        let mut parts = self.stubborn.iter().chain(self.open.values()).peekable();
        let input = self.middle_of(parts.peek().expect("something is open"));
        let share = |part: &Part| {
            let whole = &wholes[wholes.partition_point(|whole| whole.origin < part.origin)];
            part.inputs
                .iter()
                .zip(&whole.inputs)
                .map(|(&own, &all)| self.length(own) / self.length(all))
                .product::<f64>()
        };
        let left = parts.map(share).sum::<f64>() / wholes.len() as f64;
        Ok(PropertyVerdict::Unknown { stop, boxes: self.boxes, left: left.min(1.0), input })
    }

    /// Half the length of the reals that round into a range, roughly. It cannot overflow.
    fn length(&self, range: Bound) -> f64 {
        let gap = self.examiner.bounder.network.format().gap_at(range.magnitude());
        0.5 * range.greatest - 0.5 * range.least + (0.5 * gap).max(f64::MIN_POSITIVE)
    }

    fn middle_of(&self, part: &Part) -> Vec<f64> {
        part.inputs
            .iter()
            .map(|&range| middle(range, self.examiner.bounder.network.format()))
            .collect()
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn queue(&mut self, part: Part<'a>, distance: f64) {
        self.queued += 1;
        self.held += size_of(&part);
        let rank = exactnet_float::Format::FLOAT64.rank(distance);
        self.open.insert((rank, -self.queued), part);
    }

    /// One round: explores the most promising parts, and looks for a violation in what is left.
    fn play(&mut self, round: usize) -> Result<Option<Counterexample>> {
        let parts = std::iter::from_fn(|| self.open.pop_first()).take(PARTS_IN_A_ROUND);
        let parts: Vec<Part> = parts.map(|(_, part)| part).collect();
        self.held -= parts.iter().map(size_of).sum::<usize>();
        // The first rounds are short, so that a plain violation is found at once.
        let most = (round * round).min(BOXES_IN_A_PART);
        let explored = parts.into_par_iter().with_max_len(1).map(|part| self.explore(part, most));
        let (counts, left): (Vec<usize>, Vec<Vec<Leftover>>) = explored.collect::<Result<_>>()?;
        self.boxes += counts.iter().sum::<usize>() as u64;
        let (points, left): (Vec<_>, Vec<_>) =
            left.into_iter().flatten().partition(|(part, _)| part.point().is_some());
        let mut points: Vec<Part> = points.into_iter().map(|(part, _)| part).collect();
        // The rest wait, so that a round stays short. Nothing promises more than they do.
        let waiting = points.split_off(points.len().min(if self.is_late() {
            0
        } else {
            MOST_STUBBORN_POINTS
        }));
        waiting.into_iter().for_each(|point| self.queue(point, f64::NEG_INFINITY));
        let needed = points.len();

        let distances = self.sample(&left, round, &mut points)?;
        left.into_iter()
            .zip(distances)
            .for_each(|((part, _), distance)| self.queue(part, distance));
        let findings = self.examiner.examine(&mut points, Until::Violated)?;
        for (index, (finding, point)) in findings.into_iter().zip(points).enumerate() {
            match finding {
                Finding::Violated(found) => return Ok(Some(*found)),
                Finding::Open if index < needed => self.stubborn.push(point),
                Finding::Open | Finding::Safe => {}
            }
        }
        let progress = self.examiner.bounder.progress;
        progress.begin("splitting boxes", self.boxes as usize + self.open.len());
        progress.advance(self.boxes as usize).map(|()| None)
    }

    /// Halves a part depth first, until `most` boxes are bounded. Returns their number, and what is left.
    fn explore(&self, part: Part<'a>, most: usize) -> Result<(usize, Vec<Leftover<'a>>)> {
        let bounder = &self.examiner.bounder;
        let (mut count, mut left) = (0, Vec::new());
        let mut stack = vec![(part, None::<Rc<super::part::Hints>>)];
        while let Some((mut part, hints)) = stack.pop() {
            bounder.progress.check()?;
            if count >= most || self.is_late() {
                let falls = |input: usize| hints.as_ref().is_some_and(|it| it.slopes[input] < 0.0);
                let end = |(input, range): (usize, &Bound)| {
                    if falls(input) { range.greatest } else { range.least }
                };
                let corner = part.inputs.iter().enumerate().map(end).collect();
                left.push((part, corner));
                continue;
            }
            count += 1;
            let around = hints.as_ref().and_then(|hints| hints.relaxation.as_ref());
            let Some(hints) = part.narrow(bounder, around)?.map(Rc::new) else { continue };
            match input_to_split(&part.inputs, &hints.blame) {
                None => left.push((part, Vec::new())),
                Some(input) => {
                    let half = |inputs| {
                        (
                            Part { inputs, violation: part.violation.clone(), origin: part.origin },
                            Some(hints.clone()),
                        )
                    };
                    stack.extend(halves(&part.inputs, input, bounder.network.format()).map(half));
                }
            }
        }
        Ok((count, left))
    }

    /// For each part, the least distance from a violation among its samples. Those that come nearer
    /// than any before join the `suspects`.
    fn sample(
        &mut self,
        left: &[Leftover<'a>],
        round: usize,
        suspects: &mut Vec<Part<'a>>,
    ) -> Result<Vec<f64>> {
        let (walker, plainest) = (&self.examiner.walker, self.examiner.bounder.scope.plainest());
        let two = |(part, corner): &'_ Leftover<'a>| [self.middle_of(part), corner.clone()];
        let points = left.iter().flat_map(two).flatten().collect();
        let violations: Vec<_> = left.iter().flat_map(|(part, _)| [&part.violation; 2]).collect();
        let samples = measure(walker, points, &violations, &plainest)?;
        let distances = samples.chunks(2).map(|two| two[0].distance.min(two[1].distance)).collect();
        let mut samples: Vec<(Sample, &Part)> =
            samples.into_iter().zip(left.iter().flat_map(|(part, _)| [part; 2])).collect();
        samples.sort_by(|a, b| a.0.distance.total_cmp(&b.0.distance));

        // A local search costs about as much as a round, so it comes ever more rarely.
        if round.is_power_of_two()
            && samples.first().is_some_and(|(best, _)| best.distance >= 0.0)
            && !self.is_late()
        {
            let parts: Vec<&Part> =
                samples.iter().map(|&(_, part)| part).cycle().take(STARTS).collect();
            let starts: Vec<_> =
                parts.iter().map(|part| (&part.inputs[..], &part.violation)).collect();
            let found =
                descend(walker, &starts, &plainest, &mut Random::new(round as u64), || {
                    self.is_late()
                })?;
            samples.extend(found.into_iter().zip(parts));
            samples.sort_by(|a, b| a.0.distance.total_cmp(&b.0.distance));
        }
        let is_new = |(sample, _): &&(Sample, &Part)| sample.distance < self.nearest.max(0.0);
        let suspect = |(sample, part): &(Sample, &Part<'a>)| Part {
            inputs: of_point(&sample.point),
            violation: part.violation.clone(),
            origin: part.origin,
        };
        suspects.extend(samples.iter().take(SUSPECTS).filter(is_new).map(suspect));
        self.nearest =
            samples.first().map_or(self.nearest, |(best, _)| best.distance.min(self.nearest));
        Ok(distances)
    }
}

fn size_of(part: &Part) -> usize {
    part.inputs.len() + part.violation.clauses.len()
}
