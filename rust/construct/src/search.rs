//! A beam search for steps that squeeze both sides of a state and keep them apart.

use exactnet_base::Result;
use exactnet_float::{Format, lowest_bit, power_of_two};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::candidates::{Gap, magnitude};
use crate::context::{Affine, Context, Source, State};

/// How hard to try: the width of the beam, and the significands of the weights.
const ATTEMPTS: [(usize, &[f64]); 4] = [(3, &[1.0]), (16, &[1.0]), (6, QUARTERS), (48, QUARTERS)];
const QUARTERS: &[f64] = &[1.0, 1.25, 1.5, 1.75];
/// An attempt ends after this many rounds without progress.
const PATIENCE: usize = 4;
/// The goal is tried on this many times as many states as the beam keeps.
const TRIALS: usize = 8;
/// A thread tries at least this many steps at a time.
const STEPS_PER_JOB: usize = 256;

/// Steps that lead to a state on which the goal holds, and what the goal returned there.
pub struct Path<T> {
    pub steps: Vec<Affine>,
    pub end: T,
}

impl Context<'_> {
    /// A path of at least one step. If the first path found is longer than `enough`, a wider beam
    /// tries once for a shorter one.
    pub fn search<T: Send>(
        &self,
        start: &State,
        enough: usize,
        goal: impl Fn(&State) -> Option<T> + Sync,
    ) -> Result<Option<Path<T>>> {
        self.first_of(&ATTEMPTS, start, enough, |_| true, goal)
    }

    /// The same without the widest beam, and with a first step that `opens` accepts.
    pub fn search_briefly<T: Send>(
        &self,
        start: &State,
        enough: usize,
        opens: impl Fn(Affine) -> bool + Sync,
        goal: impl Fn(&State) -> Option<T> + Sync,
    ) -> Result<Option<Path<T>>> {
        self.first_of(&ATTEMPTS[..ATTEMPTS.len() - 1], start, enough, opens, goal)
    }

    fn first_of<T: Send>(
        &self,
        attempts: &[(usize, &[f64])],
        start: &State,
        enough: usize,
        opens: impl Fn(Affine) -> bool + Sync,
        goal: impl Fn(&State) -> Option<T> + Sync,
    ) -> Result<Option<Path<T>>> {
        let mut best: Option<Path<T>> = None;
        for (attempt, &(width, significands)) in attempts.iter().enumerate() {
            let longest = best.as_ref().map_or(usize::MAX, |path| path.steps.len() - 1);
            best = self.beam(start, width, significands, longest, &opens, &goal)?.or(best);
            if best.as_ref().is_some_and(|path| attempt > 0 || path.steps.len() <= enough) {
                break;
            }
        }
        Ok(best)
    }

    fn beam<T: Send>(
        &self,
        start: &State,
        width: usize,
        significands: &[f64],
        longest: usize,
        opens: &(impl Fn(Affine) -> bool + Sync),
        goal: &(impl Fn(&State) -> Option<T> + Sync),
    ) -> Result<Option<Path<T>>> {
        let mut beam = vec![(Vec::new(), *start)];
        let mut seen = FxHashSet::default();
        let (mut record, mut idle) = (f64::INFINITY, 0);
        while idle < PATIENCE && beam.first().is_some_and(|(steps, _)| steps.len() < longest) {
            let expand = |(parent, (before, state)): (usize, &(Vec<Affine>, State))| {
                self.progress.check()?;
                let guesses = self.candidates(&Gap::new(state.outline()), significands);
                let steps = guesses.into_iter().chain(self.landings(state));
                let steps: Vec<_> = steps.filter(|&it| !before.is_empty() || opens(it)).collect();
                // The first beam is one state, whose sums may have many terms.
                let steps = steps.into_par_iter().with_min_len(STEPS_PER_JOB);
                let next = steps.filter_map(|step| Some((step, self.advance(step, state)?)));
                Ok(next
                    .map(|(step, state)| (distance(&state, self.format), parent, step, state))
                    .collect())
            };
            let expand_all =
                |_: &_| beam.par_iter().enumerate().map(expand).collect::<Result<Vec<Vec<_>>>>();
            let of_each_parent = self.activation.drive(expand_all)??;
            let mut successors = Vec::from_iter(of_each_parent.iter().flatten());
            successors.par_sort_by(|a, b| a.0.total_cmp(&b.0));
            let key = |state: &State| {
                state.sides.map(|side| [side.least.to_bits(), side.greatest.to_bits()])
            };
            let fresh = successors.into_iter().filter(|(.., state)| seen.insert(key(state)));
            let best: Vec<_> = fresh.take(TRIALS * width).copied().collect();

            let path_to = |parent: usize, step| [&beam[parent].0[..], &[step]].concat();
            let arrive = |&(_, parent, step, state): &(f64, usize, Affine, State)| {
                goal(&state).map(|end| Path { steps: path_to(parent, step), end })
            };
            if let Some(path) = best.par_iter().find_map_first(arrive) {
                return Ok(Some(path));
            }
            match best.first() {
                Some(&(score, ..)) if score < record - 0.25 => (record, idle) = (score, 0),
                _ => idle += 1,
            }
            beam = best
                .iter()
                .take(width)
                .map(|&(_, parent, step, state)| (path_to(parent, step), state))
                .collect();
        }
        Ok(None)
    }
}

/// Roughly by how many bits the sides must still shrink, relative to their gap. It uses no maths
/// library, whose results could differ between machines and change the network.
fn distance(state: &State, format: &Format) -> f64 {
    let gap = Gap::new(state.sides);
    let size = gap.size();
    // However narrow a side is, it takes a step to make it a point.
    let spread = |width: f64| f64::from(width > 0.0) + rough_log2(width + size) - rough_log2(size);
    let squeeze = spread(gap.below.width()) + spread(gap.above.width());
    // A round number in the gap lets the next step squeeze by rounding.
    let roundness = f64::from(lowest_bit(gap.roundest()) - magnitude(size));
    // Once both sides are points, those with few digits are the easiest to move exactly.
    let digits = |x: f64| if x == 0.0 { 0 } else { magnitude(x) - lowest_bit(x) + 1 };
    let digit_count = if squeeze == 0.0 { gap.edges().map(digits).iter().sum() } else { 0 };
    squeeze - (0.25 * roundness).min(0.25 * squeeze)
        + 0.02 * rough_log2(size).abs()
        + 0.22 * f64::from(digit_count) / f64::from(format.fraction_bits().max(10) + 1)
}

/// `log₂ x`, exact at powers of two and linear in between.
pub fn rough_log2(x: f64) -> f64 {
    let x = x.min(f64::MAX);
    let exponent = magnitude(x);
    f64::from(exponent) + x / power_of_two(exponent) - 1.0
}
