//! Walking against the gradient toward a violation, along the middle of a relaxation's knots.
//!
//! With ReLU that is the network itself, apart from rounding, and it runs much faster than an emulation.

use exactnet_base::{Random, Result};
use exactnet_prove::{Lead, Objective};

use super::lanes::{LANES, Lanes};
use super::{Model, add_slopes, value_of};

/// The moves of a short walk, and those of a long one, as shares of the box's width. A long one begins
/// with one of several, and its last is so much shorter.
const SHORT_WALK: [f32; 3] = [0.3, 0.15, 0.075];
const FIRST_MOVES: [f32; 4] = [1.0, 0.5, 0.25, 0.125];
const MOVES: u8 = 60;
const DECAY: f32 = 0.02;

pub struct Walk<'a> {
    model: &'a Model<'a>,
    /// One for each lane in use.
    clauses: &'a [&'a [Objective]],
    needed: Vec<usize>,
    /// For each unit: its value, the slope of that in its base, and the slope of the distance in it.
    values: Vec<Lanes>,
    slopes: Vec<Lanes>,
    in_values: Vec<Lanes>,
    momentum: Vec<Lanes>,
    best: Option<Lead>,
}

impl<'a> Walk<'a> {
    /// A short walk from given inputs.
    pub fn polish(
        model: &'a Model,
        clauses: &'a [&[Objective]],
        start: Vec<Lanes>,
    ) -> Result<Option<Lead>> {
        Self::run(model, clauses, start, SHORT_WALK.map(Lanes::all).into_iter())
    }

    /// A long one from drawn inputs. Some lanes begin with moves from corner to corner.
    pub fn restart(model: &Model, clauses: &[&[Objective]], seed: u64) -> Result<Option<Lead>> {
        let mut random = Random::scrambled(seed);
        let skipped = random.below(clauses.len());
        let clauses = Vec::from_iter(clauses.iter().copied().cycle().skip(skipped).take(LANES));
        let mut drawn = |&[low, high]: &[f32; 2]| {
            let shares = Lanes::each(|_| (2.0 * random.fraction() - 0.5).clamp(0.0, 1.0) as f32);
            shares * high + (Lanes::all(1.0) - shares) * low
        };
        let start = model.inputs.iter().map(&mut drawn).collect();
        let first = Lanes::each(|_| random.among(&FIRST_MOVES));
        let lengths = (0..MOVES).map(|it| first * DECAY.powf(f32::from(it) / f32::from(MOVES)));
        Walk::run(model, &clauses, start, lengths)
    }

    /// Each length is a share of the box's width.
    fn run(
        model: &'a Model,
        clauses: &'a [&[Objective]],
        mut values: Vec<Lanes>,
        lengths: impl Iterator<Item = Lanes>,
    ) -> Result<Option<Lead>> {
        values.resize(model.units.len(), Lanes::ZERO);
        let zeros = |count| vec![Lanes::ZERO; count];
        let mut walk = Self {
            needed: model.needed(clauses.iter().copied().flatten()),
            slopes: zeros(values.len()),
            in_values: zeros(values.len()),
            momentum: zeros(model.inputs.len()),
            best: None,
            model,
            clauses,
            values,
        };
        for length in lengths {
            model.progress.check()?;
            pulp::Arch::new().dispatch(Move(&mut walk, length));
        }
        Ok(walk.best)
    }

    #[inline(always)]
    fn forwards(&mut self) {
        for &index in &self.needed {
            let unit = &self.model.units[index];
            let (base, bend) = (unit.base(&self.values), unit.bend.map(|it| &self.model.bends[it]));
            let [slope, offset] = bend.map_or(unit.middle(), |it| it.middle(0));
            let (mut slope, mut offset) = (Lanes::all(slope), Lanes::all(offset));
            if let Some(bend) = bend {
                for knot in 1..bend.whole()[1] {
                    let (past, own) = (base - bend.bases[knot], bend.middle(knot));
                    slope = past.if_negative(slope, Lanes::all(own[0]));
                    offset = past.if_negative(offset, Lanes::all(own[1]));
                }
            }
            (self.values[index], self.slopes[index]) = (slope * base + offset, slope);
        }
    }

    /// Notes the nearest point. Each lane then goes against all its objectives that are above zero,
    /// or else against the greatest.
    fn measure(&mut self) {
        self.in_values.fill(Lanes::ZERO);
        for (lane, clause) in self.clauses.iter().enumerate() {
            let value = |objective| value_of(objective, &self.values, lane);
            let distance = clause.iter().map(value).fold(f32::MIN, f32::max);
            for objective in clause.iter().filter(|it| value(it) >= distance.min(0.0)) {
                add_slopes(objective, 1.0, &mut self.in_values, lane);
            }
            if self.best.as_ref().is_none_or(|best| f64::from(distance) < best.distance) {
                let inputs = self.values[..self.momentum.len()].iter().map(|it| it.0[lane].into());
                self.best = Some(Lead { inputs: inputs.collect(), distance: distance.into() });
            }
        }
    }

    #[inline(always)]
    fn backwards(&mut self, length: Lanes) {
        for &index in self.needed.iter().rev() {
            let in_base = self.in_values[index] * self.slopes[index];
            self.model.units[index].pass_back(in_base, &mut self.in_values);
        }
        for (index, &[low, high]) in self.model.inputs.iter().enumerate() {
            let (momentum, length) = (&mut self.momentum[index], length * (high - low));
            momentum.approach(self.in_values[index], 0.5);
            let change =
                momentum.if_negative(length, (-*momentum).if_negative(-length, Lanes::ZERO));
            self.values[index] =
                (self.values[index] + change).clamp([Lanes::all(low), Lanes::all(high)]);
        }
    }
}

/// One move of a walk, compiled for the CPU's widest vectors.
struct Move<'m, 'a>(&'m mut Walk<'a>, Lanes);

impl pulp::WithSimd for Move<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        self.0.forwards();
        self.0.measure();
        self.0.backwards(self.1);
    }
}
