//! Searching within a relaxation, in plain `f32`: for slopes and splits, and for violations.

mod adam;
mod ascent;
mod bend;
mod descent;
mod lanes;
mod minimax;
mod program;

use exactnet_base::{Progress, Result};
use exactnet_prove::{Ascent, Guess, Lead, Objective, Relaxation, Task};
use rayon::prelude::*;

use self::ascent::{Aim, Climb};
use self::bend::Bend;
use self::descent::Walk;
use self::lanes::{LANES, Lanes};

/// So many sets of lanes walk from new starts at a time.
const WALKS: u64 = 2;

/// A relaxation's units. It leaves out the neurons that are constant on the box.
pub struct Model<'a> {
    /// The ends of each input. These are the first units.
    inputs: Vec<[f32; 2]>,
    units: Vec<Unit>,
    bends: Vec<Bend>,
    progress: &'a Progress,
}

#[derive(Default)]
struct Unit {
    terms: Vec<(u32, f32)>,
    /// The slope and the offset of the line below it, and of the one above.
    lines: [[f32; 2]; 2],
    bend: Option<usize>,
}

impl<'a> Model<'a> {
    pub fn new(relaxation: &Relaxation, progress: &'a Progress) -> Self {
        let inputs = relaxation.varying.iter().map(|it| [it.least as f32, it.greatest as f32]);
        let inputs = Vec::from_iter(inputs);
        let (mut units, mut bends) =
            (Vec::from_iter(inputs.iter().map(|_| Unit::default())), vec![]);
        for unit in relaxation.units() {
            let bend = (!unit.knots.is_empty()).then_some(bends.len());
            bends.extend(bend.map(|_| Bend::new(units.len(), unit.knots)));
            units.push(Unit {
                terms: unit.terms.iter().map(|&(at, weight)| (at as u32, weight as f32)).collect(),
                lines: [unit.below, unit.above].map(|it| [it.slope as f32, it.offset as f32]),
                bend,
            });
        }
        Self { inputs, units, bends, progress }
    }

    /// The units after the inputs that some objective depends on, ascending.
    fn needed<'o>(&self, objectives: impl Iterator<Item = &'o Objective>) -> Vec<usize> {
        let mut is_needed = vec![false; self.units.len()];
        objectives.flat_map(|it| &it.terms).for_each(|&(unit, _)| is_needed[unit] = true);
        for (index, unit) in self.units.iter().enumerate().rev() {
            if is_needed[index] {
                unit.terms.iter().for_each(|&(source, _)| is_needed[source as usize] = true);
            }
        }
        (self.inputs.len()..self.units.len()).filter(|&it| is_needed[it]).collect()
    }
}

impl Unit {
    /// The line midway between its two.
    #[inline(always)]
    fn middle(&self) -> [f32; 2] {
        let [below, above] = self.lines;
        [below[0].midpoint(above[0]), below[1].midpoint(above[1])]
    }

    #[inline(always)]
    fn base(&self, values: &[Lanes]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for &(source, weight) in &self.terms {
            sum += values[source as usize] * weight;
        }
        sum
    }

    /// From a slope in its base, adds those in the units that it reads.
    #[inline(always)]
    fn pass_back(&self, in_base: Lanes, in_values: &mut [Lanes]) {
        for &(source, weight) in &self.terms {
            in_values[source as usize] += in_base * weight;
        }
    }
}

fn value_of(objective: &Objective, values: &[Lanes], lane: usize) -> f32 {
    let terms = objective.terms.iter().map(|&(unit, it)| it as f32 * values[unit].0[lane]);
    terms.sum::<f32>() + objective.offset as f32
}

fn add_slopes(objective: &Objective, weight: f32, in_values: &mut [Lanes], lane: usize) {
    objective.terms.iter().for_each(|&(unit, it)| in_values[unit].0[lane] += weight * it as f32);
}

fn nearest(leads: impl IntoIterator<Item = Option<Lead>>) -> Option<Lead> {
    leads.into_iter().flatten().min_by(|a, b| a.distance.total_cmp(&b.distance))
}

impl Ascent for Model<'_> {
    fn tighten(&self, tasks: &[Task]) -> Result<Vec<Guess>> {
        let climb = |tasks| Ok(Climb::run(self, tasks, Aim::Highest)?.guesses());
        let guesses: Vec<_> = tasks.par_chunks(LANES).map(climb).collect::<Result<_>>()?;
        Ok(guesses.into_iter().flatten().collect())
    }

    fn separate(&self, tasks: &[Task]) -> Result<(Vec<Guess>, Option<Lead>)> {
        let climb = |tasks: &[Task]| {
            let climb = Climb::run(self, tasks, Aim::AboveZero)?;
            let (mut guesses, mut starts) = (climb.guesses(), climb.mean_inputs);
            for (lane, guess) in guesses.iter_mut().enumerate().filter(|(_, it)| it.bound <= 0.0) {
                let inputs = program::solve(self, &tasks[lane], guess)?.unwrap_or_default();
                starts.iter_mut().zip(inputs).for_each(|(all, x)| all.0[lane] = x);
            }
            let clauses = Vec::from_iter(tasks.iter().map(|it| it.objectives));
            Ok((guesses, Walk::polish(self, &clauses, starts)?))
        };
        let (guesses, leads): (Vec<_>, Vec<_>) =
            tasks.par_chunks(LANES).map(climb).collect::<Result<_>>()?;
        Ok((guesses.into_iter().flatten().collect(), nearest(leads)))
    }

    fn descend(&self, clauses: &[&[Objective]], seed: u64) -> Result<Option<Lead>> {
        let walk = |index| Walk::restart(self, clauses, seed * WALKS + index);
        Ok(nearest((0..WALKS).into_par_iter().map(walk).collect::<Result<Vec<_>>>()?))
    }
}
