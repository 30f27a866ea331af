//! Raising a bound by gradient ascent on the slopes of the bends and the multipliers of the splits.
//!
//! A pass backwards computes the bound. A pass forwards along the same lines, from the corner of
//! the box where the bound is reached, computes its gradient.

use exactnet_base::Result;
use exactnet_prove::{Guess, Task};

use super::adam::{Parameter, Step};
use super::bend::Tuned;
use super::lanes::{LANES, Lanes};
use super::{Model, add_slopes, value_of};

const STEPS: i32 = 24;
/// The bound of a whole clause gets more, since every branch starts from it.
const FIRST_STEPS: i32 = 64;
/// The first move of a slope as a share of its limits: from the usual line, and from a tuned one.
const FIRST_TILT: f32 = 0.3;
const LATER_TILT: f32 = 0.12;
/// The first move of an objective's weight, and the least that it keeps.
const WEIGHT_MOVE: f32 = 0.1;
const LEAST_WEIGHT: f32 = 1e-6;
/// The typical slope in a value is a running mean over about this many bends.
const NEARBY: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Highest,
    AboveZero,
}

/// The ascent of up to [`LANES`] tasks.
pub struct Climb<'a> {
    model: &'a Model<'a>,
    tasks: &'a [Task<'a>],
    needed: Vec<usize>,
    bends: Vec<Tuned<'a>>,
    tilt: f32,
    /// One for each objective of the longest task: now, and when the bound was best.
    weights: Vec<Parameter>,
    best_weights: Vec<Lanes>,
    best: Lanes,
    /// For each unit, the slope in its value, and that value in the pass forwards.
    in_values: Vec<Lanes>,
    values: Vec<Lanes>,
    /// Near where each task's bound would be reached if it were exact.
    pub mean_inputs: Vec<Lanes>,
}

impl<'a> Climb<'a> {
    pub fn run(model: &'a Model, tasks: &'a [Task], aim: Aim) -> Result<Self> {
        let is_first = tasks.iter().any(|it| it.start.is_empty());
        let mut climb = Self::new(model, tasks, if is_first { FIRST_TILT } else { LATER_TILT });
        let steps = if is_first && aim == Aim::AboveZero { FIRST_STEPS } else { STEPS };
        for index in 0..steps {
            model.progress.check()?;
            pulp::Arch::new().dispatch(Pass(&mut climb, Step::new(index, steps)));
            if aim == Aim::AboveZero && climb.best.0[..tasks.len()].iter().all(|&it| it > 0.0) {
                break;
            }
        }
        Ok(climb)
    }

    /// A task's start has the state of each bend, and then the weights.
    fn new(model: &'a Model, tasks: &'a [Task], tilt: f32) -> Self {
        let mut spans = Vec::from_iter(model.bends.iter().map(|it| [it.whole(); LANES]));
        for (lane, task) in tasks.iter().enumerate() {
            task.splits.iter().for_each(|it| spans[it.bend][lane] = [it.first, it.last]);
        }
        let start = |lane: usize, index: usize| tasks.get(lane)?.start.get(index..);
        let tuned = |(number, spans): (usize, _)| {
            let bend = &model.bends[number];
            let [[below, _], [above, _]] = model.units[bend.unit].lines;
            let own = |lane| start(lane, 3 * number)?.first_chunk().copied();
            Tuned::new(bend, spans, |lane| own(lane).unwrap_or([below, above, 0.0]))
        };
        let weight = |index: usize| {
            let own = |lane| start(lane, 3 * model.bends.len() + index)?.first().copied();
            Parameter::new(Lanes::each(|lane| own(lane).unwrap_or(1.0)))
        };
        let most = tasks.iter().map(|it| it.objectives.len()).max().unwrap_or(0);
        let zeros = |count| vec![Lanes::ZERO; count];
        Self {
            needed: model.needed(tasks.iter().flat_map(|it| it.objectives)),
            bends: (0..).zip(spans).map(tuned).collect(),
            weights: (0..most).map(weight).collect(),
            best_weights: zeros(most),
            best: Lanes::all(f32::MIN),
            in_values: zeros(model.units.len()),
            values: zeros(model.units.len()),
            mean_inputs: zeros(model.inputs.len()),
            model,
            tasks,
            tilt,
        }
    }

    /// Sets the slopes to those of the weighted mean of the objectives, and returns its offset.
    fn begin_pass(&mut self) -> Lanes {
        self.in_values.fill(Lanes::ZERO);
        let mut offset = Lanes::ZERO;
        for (lane, task) in self.tasks.iter().enumerate() {
            let weights = &mut self.weights[..task.objectives.len()];
            let total: f32 = weights.iter().map(|it| it.value.0[lane]).sum();
            for (objective, weight) in task.objectives.iter().zip(weights) {
                let weight = &mut weight.value.0[lane];
                *weight /= total;
                add_slopes(objective, *weight, &mut self.in_values, lane);
                offset.0[lane] += *weight * objective.offset as f32;
            }
        }
        offset
    }

    /// Also notes the best bound.
    #[inline(always)]
    fn backwards(&mut self) {
        let mut bound = self.begin_pass();
        let Self { model, in_values, values, .. } = self;
        for &index in self.needed.iter().rev() {
            let (unit, in_value) = (&model.units[index], in_values[index]);
            let in_base = if let Some(number) = unit.bend {
                bound += self.bends[number].substitute(in_value);
                self.bends[number].in_base
            } else {
                let [slope, offset] = by_sign(unit.lines, in_value);
                bound += in_value * offset;
                in_value * slope
            };
            unit.pass_back(in_base, in_values);
        }
        for (index, &[low, high]) in model.inputs.iter().enumerate() {
            values[index] = in_values[index].if_negative(Lanes::all(high), Lanes::all(low));
            bound += in_values[index] * values[index];
        }
        let loss = self.best - bound;
        self.best = self.best.max(bound);
        for bend in &mut self.bends {
            bend.best = loss.if_negative(bend.in_base, bend.best);
        }
        for (best, weight) in self.best_weights.iter_mut().zip(&self.weights) {
            *best = loss.if_negative(weight.value, *best);
        }
    }

    /// Also moves each parameter.
    #[inline(always)]
    fn forwards(&mut self, step: Step) {
        let Self { model, in_values, values, .. } = self;
        for (mean, &x) in self.mean_inputs.iter_mut().zip(&*values) {
            mean.approach(x, step.of_value);
        }
        let mut scale = Lanes::ZERO;
        for (count, bend) in (1..=NEARBY).zip(&model.bends) {
            scale.approach(in_values[bend.unit].abs(), 1.0 / count as f32);
        }
        for &index in &self.needed {
            let (unit, in_value) = (&model.units[index], in_values[index]);
            let base = unit.base(values);
            let [slope, offset] = if let Some(number) = unit.bend {
                scale.approach(in_value.abs(), 1.0 / NEARBY as f32);
                self.bends[number].improve(base, [in_value, scale], self.tilt, step);
                self.bends[number].line
            } else {
                by_sign(unit.lines, in_value)
            };
            values[index] = slope * base + offset;
        }
        if self.weights.len() > 1 {
            self.reweigh(step);
        }
    }

    /// An objective gains weight if it is above the weighted mean.
    fn reweigh(&mut self, step: Step) {
        let value = |index: usize| {
            let own = |lane: usize| self.tasks.get(lane)?.objectives.get(index);
            Lanes::each(|lane| own(lane).map_or(0.0, |it| value_of(it, &self.values, lane)))
        };
        let (values, mut mean) = (Vec::from_iter((0..self.weights.len()).map(value)), Lanes::ZERO);
        values.iter().zip(&self.weights).for_each(|(&value, weight)| mean += value * weight.value);
        for (weight, value) in self.weights.iter_mut().zip(values) {
            let moved = weight.moved(value - mean, Lanes::all(WEIGHT_MOVE), step);
            weight.value = moved.max(Lanes::all(LEAST_WEIGHT));
        }
    }

    pub fn guesses(&self) -> Vec<Guess> {
        let guess = |(lane, task): (usize, &Task)| {
            let count = task.objectives.len();
            let mut state = Vec::with_capacity(3 * self.bends.len() + count);
            self.bends.iter().for_each(|it| state.extend(it.state(lane)));
            state.extend(self.weights[..count].iter().map(|it| it.value.0[lane]));
            let splits =
                (0..).zip(&self.bends).filter_map(|(at, it)| Some((at, it.best_split(lane)?)));
            let split = splits.max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
            Guess {
                bound: self.best.0[lane].into(),
                weights: self.best_weights[..count].iter().map(|it| it.0[lane].into()).collect(),
                slopes: self.bends.iter().map(|it| it.best.0[lane]).collect(),
                split: split.map(|(bend, (_, knot))| (bend, knot)),
                state,
            }
        };
        self.tasks.iter().enumerate().map(guess).collect()
    }
}

/// The slope and the offset of the line that makes a form no greater.
#[inline(always)]
fn by_sign([below, above]: [[f32; 2]; 2], in_value: Lanes) -> [Lanes; 2] {
    let slope = in_value.if_negative(Lanes::all(above[0]), Lanes::all(below[0]));
    [slope, in_value.if_negative(Lanes::all(above[1]), Lanes::all(below[1]))]
}

/// One step of the ascent, compiled for the CPU's widest vectors.
struct Pass<'p, 'a>(&'p mut Climb<'a>, Step);

impl pulp::WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        self.0.backwards();
        self.0.forwards(self.1);
    }
}
