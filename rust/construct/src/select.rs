//! Stage 4: neurons that are on in one leaf only.
//!
//! A leaf sums the comparators that are on where one of its conditions is violated. That is zero
//! inside the leaf in any order, and at least one level outside.

use exactnet_float::{Bound, print};
use exactnet_job::Result;
use rayon::prelude::*;

use crate::failure;
use crate::step::{State, Step, Workshop};

/// The neurons that every leaf uses.
pub struct Selector {
    /// The first neuron reads all the leaf's comparators, with one weight.
    pub steps: Vec<Step>,
    /// For each of the activation's levels, a last step that gives it inside the leaf, if any.
    pub landings: Vec<Option<Step>>,
}

/// `needs` are sets of levels, as bit masks. The selector reaches at least one level of each.
pub fn select(workshop: &Workshop, signal: f64, needs: &[u64], fan_in: usize) -> Result<Selector> {
    workshop.progress.begin("selecting", 1);
    let goal = |state: &State| {
        let levels = &workshop.landmarks.levels;
        let mut landings = vec![None; levels.len()];
        for suitable in needs {
            let mut options = (0..levels.len()).filter(|level| suitable >> level & 1 == 1);
            if options.clone().all(|level| landings[level].is_none()) {
                let (level, step) = options
                    .find_map(|level| Some((level, workshop.land(state, 0, &levels[level])?)))?;
                landings[level] = Some(step);
            }
        }
        Some(landings)
    };
    let start = State { sides: [Bound::ZERO, Bound::of(signal)], fan_in };
    if let Some(landings) = goal(&start) {
        return Ok(Selector { steps: Vec::new(), landings });
    }
    match workshop.search(&start, 1, goal)? {
        Some(path) => Ok(Selector { steps: path.steps, landings: path.end }),
        None => Err(failure(
            "select",
            format!("found no neurons that detect when {fan_in} signals are all zero"),
        )),
    }
}

/// For each target, the set of levels that can emit it, as a bit mask. Without repeats.
pub fn suitable_levels(
    workshop: &Workshop,
    targets: impl Iterator<Item = f64>,
) -> Result<Vec<u64>> {
    let mut targets: Vec<f64> = targets.map(f64::abs).collect();
    targets.par_sort_unstable_by(f64::total_cmp);
    targets.dedup();
    let mask = |&target: &f64| {
        workshop.progress.check()?;
        let levels = workshop.landmarks.levels.iter().enumerate();
        match levels
            .filter(|(_, level)| workshop.emit(level.value, target).is_some())
            .map(|(i, _)| 1 << i)
            .sum()
        {
            0 => Err(failure(
                "emit",
                format!(
                    "found no value of the activation that a weight scales to ±{}",
                    print(target)
                ),
            )),
            mask => Ok(mask),
        }
    };
    // Collected in order, so that the error is the same in every run.
    let masks: Vec<Result<u64>> = targets.par_iter().map(mask).collect();
    let mut masks = masks.into_iter().collect::<Result<Vec<_>>>()?;
    masks.sort_unstable();
    masks.dedup();
    Ok(masks)
}
