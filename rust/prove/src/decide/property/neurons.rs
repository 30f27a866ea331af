//! Branch and bound on neurons: ruling out each clause of a case on both sides of one bend after another.
//!
//! The search picks the slopes and the splits. A branch is closed only by the prover's own pass
//! backwards with those slopes, and is otherwise replaced by branches that cover it.

use std::collections::BTreeMap;
use std::sync::Arc;

use exactnet_base::Result;
use rayon::prelude::*;

use super::Inequality;
use super::examine::Examiner;
use super::part::{Part, Restated, restated};
use crate::domains::lines::ascent::{Ascent, Guess, Objective, Task};
use crate::domains::lines::bends::{Choice, Split};
use crate::domains::lines::line::{UNDERFLOWS, share_of};
use crate::domains::lines::{Detail, Relaxation};

const BRANCHES_IN_A_ROUND: usize = 256;
/// So many branches share one pass backwards.
const CHECKED_AT_ONCE: usize = 32;
/// The worst branches come first while fewer are open. After that the newest do, which keeps their
/// number down.
const MOST_SORTED: usize = 1 << 13;
/// The most open branches, each counted once for every bend.
const MOST_HELD: usize = 1 << 26;
/// A branch with nothing left to split is given to the search this many times.
const MOST_TRIES: u32 = 32;
/// So many branches are bounded before their progress is judged.
const PATIENCE: u64 = 1000;
/// The search walks from new starts in one of this many rounds.
const ROUNDS_TO_A_DESCENT: u64 = 8;
/// A box costs about one branch for each so many bends, since it bounds each of them anew.
const BENDS_TO_A_BRANCH: f64 = 12.0;

/// How far the splitting of neurons had got.
#[derive(Clone, Debug, PartialEq)]
pub struct Neurons {
    /// The number of neurons that can be split.
    pub bends: usize,
    /// The number of branches that were bounded, and that are open.
    pub branches: u64,
    pub open: usize,
    /// About how far the worst branch's bound is from ruling out its clause, and how far it was before
    /// any split. The clause is scaled so that its largest coefficient is 1.
    pub shortfall: f64,
    pub first_shortfall: f64,
}

/// A clause's inequalities, in the forms that the prover and the search use.
struct Clause<'a> {
    restated: Vec<Restated<'a>>,
    objectives: Vec<Objective>,
    largest_coefficient: f64,
}

impl<'a> Clause<'a> {
    fn new(inequalities: &'a [Inequality], relaxation: &Relaxation, inputs: usize) -> Self {
        let restated =
            Vec::from_iter(inequalities.iter().map(|it| restated(it, relaxation, inputs)));
        let sizes = restated.iter().flat_map(|(terms, _)| terms.iter()).map(|it| it.1.abs());
        Self {
            objectives: restated
                .iter()
                .map(|(it, limit)| relaxation.objective(it, *limit))
                .collect(),
            largest_coefficient: sizes.fold(f64::MIN_POSITIVE, f64::max),
            restated,
        }
    }
}

struct Branch {
    clause: usize,
    splits: Vec<Split>,
    /// What the search found for its parent. No verdict rests on these.
    bound: f64,
    start: Arc<[f32]>,
    tries: u32,
}

pub struct Round {
    pub branches: usize,
    /// About how many boxes the same work would bound.
    pub boxes: f64,
    /// A point that comes nearer to a violation than any before it.
    pub lead: Option<Vec<f64>>,
}

pub struct Tree<'a> {
    examiner: &'a Examiner<'a>,
    /// The part, with the clauses that were open when the last relaxation was made.
    part: Part<'a>,
    relaxation: Relaxation,
    ascent: Box<dyn Ascent + 'a>,
    clauses: Vec<Clause<'a>>,
    /// The number of knots of each bend.
    knots: Vec<usize>,
    open: Vec<Branch>,
    rounds: u64,
    branches: u64,
    first_shortfall: f64,
    nearest: f64,
    is_stuck: bool,
}

impl<'a> Tree<'a> {
    /// `None` if the part has no relaxation.
    pub fn new(examiner: &'a Examiner<'a>, part: &Part<'a>) -> Option<Self> {
        let relaxer = examiner.bounder.relaxer.as_ref()?;
        Some(Self::on(
            examiner,
            part.clone(),
            relaxer.relax(&part.inputs, None, Detail::Bends(None))?,
        ))
    }

    /// A relaxation rules out NaN, so only the clauses are left.
    fn on(examiner: &'a Examiner<'a>, mut part: Part<'a>, relaxation: Relaxation) -> Self {
        part.violation.remains_possible(&part.inputs, relaxation.outputs());
        let clause = |&it: &_| Clause::new(it, &relaxation, part.inputs.len());
        let clauses = Vec::from_iter(part.violation.clauses.iter().map(clause));
        let (bound, start) = (f64::NEG_INFINITY, Arc::<[f32]>::default());
        let root =
            |clause| Branch { clause, splits: Vec::new(), bound, start: start.clone(), tries: 0 };
        Self {
            open: (0..clauses.len()).map(root).collect(),
            ascent: examiner.search.ascent(&relaxation, examiner.bounder.progress),
            knots: relaxation.bends().map(|it| it.knots.len()).collect(),
            examiner,
            part,
            relaxation,
            clauses,
            rounds: 0,
            branches: 0,
            first_shortfall: f64::INFINITY,
            nearest: f64::INFINITY,
            is_stuck: false,
        }
    }

    pub fn origin(&self) -> u32 {
        self.part.origin
    }

    /// Whether the part has no violation.
    pub fn is_closed(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether some branch can be neither split nor closed, or too many are open.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck || self.open.len() * self.knots.len() > MOST_HELD
    }

    /// Whether many splits have hardly improved the worst bound.
    pub fn is_stalled(&self) -> bool {
        self.branches > PATIENCE && self.summary().shortfall > 0.9 * self.first_shortfall
    }

    pub fn summary(&self) -> Neurons {
        let Self { branches, first_shortfall, .. } = *self;
        let own = |it: &Branch| -it.bound / self.clauses[it.clause].largest_coefficient;
        let shortfall = self.open.iter().map(own).filter(|it| it.is_finite()).fold(0.0, f64::max);
        Neurons {
            bends: self.knots.len(),
            branches,
            open: self.open.len(),
            shortfall,
            first_shortfall,
        }
    }

    /// If it fails, no branch is lost.
    pub fn round(&mut self) -> Result<Round> {
        if self.rounds == 1 {
            self.tune();
        }
        let first = self.open.len().saturating_sub(BRANCHES_IN_A_ROUND);
        if first > 0 && self.open.len() < MOST_SORTED.min(MOST_HELD / 4 / (1 + self.knots.len())) {
            self.open.select_nth_unstable_by(first, |a, b| b.bound.total_cmp(&a.bound));
        }
        let branches = &self.open[first..];
        let tasks = Vec::from_iter(branches.iter().map(|it| Task {
            objectives: &self.clauses[it.clause].objectives,
            splits: &it.splits,
            start: &it.start,
        }));
        let (mut guesses, mut lead) = self.ascent.separate(&tasks)?;
        guesses.resize_with(tasks.len(), Guess::default);
        let are_closed = self.check(branches, &guesses);
        let left = tasks.iter().zip(&are_closed).filter(|(_, is_closed)| !**is_closed);
        let left = Vec::from_iter(left.map(|(task, _)| task.objectives));
        if self.rounds.is_multiple_of(ROUNDS_TO_A_DESCENT) && !left.is_empty() {
            let leads = lead.into_iter().chain(self.ascent.descend(&left, self.rounds)?);
            lead = leads.min_by(|a, b| a.distance.total_cmp(&b.distance));
        }

        let branches = self.open.split_off(first);
        let count = branches.len();
        for ((branch, guess), is_closed) in branches.into_iter().zip(guesses).zip(are_closed) {
            if !is_closed {
                self.divide(branch, guess);
            }
        }
        (self.rounds, self.branches) = (self.rounds + 1, self.branches + count as u64);
        if self.first_shortfall.is_infinite() {
            self.first_shortfall = self.summary().shortfall;
        }
        let lead = lead.filter(|it| it.distance < self.nearest);
        self.nearest = lead.as_ref().map_or(self.nearest, |it| it.distance);
        Ok(Round {
            branches: count,
            boxes: count as f64 / (1.0 + self.knots.len() as f64 / BENDS_TO_A_BRANCH),
            lead: lead.map(|it| self.relaxation.point(&it, self.examiner.bounder.network.format())),
        })
    }

    /// Starts the open clauses again, on narrower ranges. Those cost much, so the first round goes without.
    fn tune(&mut self) {
        let Examiner { bounder, search, .. } = self.examiner;
        let tuner = |relaxation: &Relaxation| search.ascent(relaxation, bounder.progress);
        let (around, detail) = (Some(&self.relaxation), Detail::Bends(Some(&tuner)));
        let tuned =
            bounder.relaxer.as_ref().and_then(|it| it.relax(&self.part.inputs, around, detail));
        let Some(relaxation) = tuned else { return };
        let mut is_open = vec![false; self.clauses.len()];
        self.open.iter().for_each(|branch| is_open[branch.clause] = true);
        let (mut part, mut is_open) = (self.part.clone(), is_open.into_iter());
        part.violation.clauses.retain(|_| is_open.next() == Some(true));
        let Self { rounds, branches, first_shortfall, nearest, .. } = *self;
        let mut tree = Self::on(self.examiner, part, relaxation);
        let worst = self.open.iter().map(|it| it.bound).fold(0.0, f64::min);
        tree.open.iter_mut().for_each(|root| root.bound = worst);
        *self = Self { rounds, branches, first_shortfall, nearest, ..tree };
    }

    /// Whether each guess shows that its branch has no violation.
    fn check(&self, branches: &[Branch], guesses: &[Guess]) -> Vec<bool> {
        let hopeful = Vec::from_iter((0..branches.len()).filter(|&it| guesses[it].bound > 0.0));
        let (relaxation, clauses) = (&self.relaxation, &self.clauses);
        let closed = hopeful.par_chunks(CHECKED_AT_ONCE).flat_map_iter(|rows| {
            let sum = |&it: &usize| {
                combined(&clauses[branches[it].clause].restated, &guesses[it].weights, relaxation)
            };
            let choice =
                |&it: &usize| Choice { splits: &branches[it].splits, slopes: &guesses[it].slopes };
            let sums = Vec::from_iter(rows.iter().map(sum));
            let terms = Vec::from_iter(sums.iter().map(|(terms, _)| &terms[..]));
            let least = relaxation.least_with(&terms, &Vec::from_iter(rows.iter().map(choice)));
            let all = rows.iter().zip(least).zip(sums);
            all.filter_map(|((&row, least), (_, limit))| (least > limit).then_some(row))
        });
        let mut are_closed = vec![false; branches.len()];
        closed.collect::<Vec<_>>().into_iter().for_each(|row| are_closed[row] = true);
        are_closed
    }

    /// Opens the two sides of the split that the search asks for, or else the same branch again.
    fn divide(&mut self, mut branch: Branch, guess: Guess) {
        (branch.bound, branch.start) = (guess.bound.max(branch.bound), guess.state.into());
        let sides = guess.split.and_then(|(bend, knot)| {
            let whole = Split { bend, first: 0, last: self.knots.get(bend)? - 1 };
            let own = branch.splits.iter().copied().find(|it| it.bend == bend).unwrap_or(whole);
            let is_inside = own.first < knot && knot < own.last;
            is_inside.then_some([Split { last: knot, ..own }, Split { first: knot, ..own }])
        });
        let Some(sides) = sides else {
            self.is_stuck |= branch.tries >= MOST_TRIES;
            return self.open.push(Branch { tries: branch.tries + 1, ..branch });
        };
        branch.splits.retain(|it| it.bend != sides[0].bend);
        for side in sides {
            let splits = [&branch.splits[..], &[side]].concat();
            self.open.push(Branch { splits, start: branch.start.clone(), ..branch });
        }
    }
}

/// The sum of the inequalities times the weights that are positive. It holds wherever all of them do.
fn combined(clause: &[Restated], weights: &[f64], relaxation: &Relaxation) -> Restated<'static> {
    let (mut terms, mut limit, mut size, mut count) = (BTreeMap::new(), 0.0, 0.0, 0);
    for ((own, own_limit), &weight) in clause.iter().zip(weights).filter(|(_, it)| **it > 0.0) {
        for &(variable, coefficient) in own.iter() {
            *terms.entry(variable).or_insert(0.0) += weight * coefficient;
            size += (weight * coefficient).abs() * relaxation.range_of(variable).magnitude();
        }
        (limit, size) = (limit + weight * own_limit, size + (weight * own_limit).abs());
        count += 1 + own.len();
    }
    (Vec::from_iter(terms).into(), (limit + share_of(count) * size + UNDERFLOWS).next_up())
}
