//! What the prover asks of a search for good slopes, which it does not trust.
//!
//! The search sees a relaxation as one list of units: the inputs that vary, and then the values of
//! each stage. Its bends are numbered in the same order.

use exactnet_base::Result;
use exactnet_float::Format;

use super::Relaxation;
use super::backward::Link;
use super::bends::{Bend, Knot, Split};
use super::line::Line;
use crate::boxes::nearest_within;

/// A value that lies between two lines in its base.
pub struct Unit<'a> {
    /// The base is the sum of these earlier units times weights.
    pub terms: Vec<(usize, f64)>,
    pub below: Line,
    pub above: Line,
    /// There are none unless it is a bend.
    pub knots: &'a [Knot],
}

/// A sum of units times coefficients, plus an offset.
#[derive(Default)]
pub struct Objective {
    pub terms: Vec<(usize, f64)>,
    pub offset: f64,
}

/// To raise a lower bound on some weighted mean of the objectives, where the splits hold.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub objectives: &'a [Objective],
    pub splits: &'a [Split],
    /// The [`Guess::state`] of a task with fewer splits, or nothing.
    pub start: &'a [f32],
}

#[derive(Default)]
pub struct Guess {
    /// What the search expects of these weights and slopes.
    pub bound: f64,
    /// One for each objective, and one for each bend.
    pub weights: Vec<f64>,
    pub slopes: Vec<f32>,
    pub state: Vec<f32>,
    /// The bend to split next, and at which knot.
    pub split: Option<(usize, usize)>,
}

/// Values of the varying inputs, and about how far the greatest objective is above zero there.
pub struct Lead {
    pub inputs: Vec<f64>,
    pub distance: f64,
}

pub trait Ascent: Sync {
    /// Slopes for each task that make its bound as high as they can.
    fn tighten(&self, tasks: &[Task]) -> Result<Vec<Guess>>;

    /// The same, where a bound above zero is enough. The search may come upon a lead.
    fn separate(&self, tasks: &[Task]) -> Result<(Vec<Guess>, Option<Lead>)>;

    /// Looks for inputs at which no objective of some clause is above zero, from seeded starts.
    fn descend(&self, clauses: &[&[Objective]], seed: u64) -> Result<Option<Lead>>;
}

/// Makes the search for one relaxation.
pub type Tuner<'a> = &'a (dyn Fn(&Relaxation) -> Box<dyn Ascent + 'a> + Sync);

impl Relaxation {
    /// The units after the inputs.
    pub fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        self.stages.iter().enumerate().flat_map(move |(index, stage)| {
            stage.enclosures.iter().enumerate().map(move |(place, enclosure)| {
                let bend = stage.bends.binary_search_by_key(&place, |it| it.place);
                Unit {
                    terms: match index {
                        0 => vec![(place, 1.0)],
                        _ => self.terms(&stage.links, place).collect(),
                    },
                    below: enclosure.below,
                    above: enclosure.above,
                    knots: bend.map_or(&[], |it| &stage.bends[it].knots),
                }
            })
        })
    }

    pub(crate) fn bends(&self) -> impl Iterator<Item = &Bend> {
        self.stages.iter().flat_map(|stage| &stage.bends)
    }

    fn first_unit(&self, stage: usize) -> usize {
        self.varying.len() + self.stages[..stage].iter().map(|it| it.columns.len()).sum::<usize>()
    }

    /// The units and weights of one of the links' sums.
    pub(super) fn terms(&self, links: &[Link], sum: usize) -> impl Iterator<Item = (usize, f64)> {
        links.iter().flat_map(move |link| {
            let first = self.first_unit(link.stage);
            link.terms(sum).into_iter().map(move |(place, weight)| (first + place, weight))
        })
    }

    /// By how much a sum of variables times coefficients is above a limit.
    pub(crate) fn objective(&self, terms: &[(usize, f64)], limit: f64) -> Objective {
        let mut objective = Objective { terms: Vec::new(), offset: -limit };
        for &(variable, coefficient) in terms {
            let (first, stage, column) = match self.locate(variable) {
                Some((stage, column)) => (self.first_unit(stage), stage, column),
                None => (0, 0, variable),
            };
            match self.stages[stage].columns.binary_search(&column) {
                Ok(place) => objective.terms.push((first + place, coefficient)),
                Err(_) => objective.offset += coefficient * self.range_of(variable).least,
            }
        }
        objective
    }

    /// The point of the box that a lead stands for.
    pub(crate) fn point(&self, lead: &Lead, format: &Format) -> Vec<f64> {
        let mut point = Vec::from_iter(self.inputs.iter().map(|it| it.least));
        for (&column, &x) in self.stages[0].columns.iter().zip(&lead.inputs) {
            point[column] = nearest_within(self.inputs[column], x, format);
        }
        point
    }
}
