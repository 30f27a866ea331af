//! A beam search for steps that merge each of two sets into one value, and keep them apart.

use exactnet_base::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::step_table::{Code, Codes, StepTable, UNUSABLE};

const BEAM: usize = 6;
const MOST_STEPS: usize = 14;
/// The goal is tried on this many pairs a round.
const TRIALS: usize = 1500;

/// Two disjoint sets of values.
pub type Split = [Codes; 2];

impl StepTable<'_> {
    /// Steps after which both sides are single values that meet the goal, and what it returned.
    pub fn isolate<T: Send>(
        &self,
        start: Split,
        goal: impl Fn([Code; 2]) -> Option<T> + Sync,
    ) -> Result<Option<(Vec<usize>, T)>> {
        let mut seen = FxHashSet::from_iter([start]);
        let mut round = vec![(Vec::new(), start)];
        for _ in 0..MOST_STEPS {
            self.context.progress.check()?;
            let arrive = |(steps, split): &(Vec<usize>, Split)| {
                let [a, b] = split.map(|side| side.iter().next().filter(|_| side.count() == 1));
                goal([a?, b?]).map(|end| (steps.clone(), end))
            };
            if let Some(found) = round.par_iter().find_map_first(arrive) {
                return Ok(Some(found));
            }
            round.truncate(BEAM);
            let options = |(parent, (_, split)): (usize, &(Vec<usize>, Split))| {
                self.options(split).into_iter().map(move |(size, step)| (size, parent, step))
            };
            let mut ranked: Vec<_> = round.par_iter().enumerate().flat_map_iter(options).collect();
            ranked.sort_unstable();
            let next = ranked.into_iter().map(|(_, parent, step)| {
                let (steps, split) = &round[parent];
                let after = split.map(|side| self.apply(step, side).expect("the step is usable"));
                ([&steps[..], &[step]].concat(), after)
            });
            round = next.filter(|&(_, split)| seen.insert(split)).take(TRIALS).collect();
        }
        Ok(None)
    }

    /// The steps that keep the sides apart, each with the number of values that it leaves.
    fn options(&self, split: &Split) -> Vec<(u32, usize)> {
        let mut alive: Vec<(usize, Split)> =
            self.all().map(|step| (step, Split::default())).collect();
        for (side, values) in split.iter().enumerate() {
            for images in values.iter().map(|value| self.images(value)) {
                alive.retain_mut(|(step, after)| {
                    let image = images[*step];
                    after[side].add(image);
                    image != UNUSABLE && !image.iter().any(|&code| after[1 - side].has(code))
                });
            }
        }
        alive.iter().map(|(step, [a, b])| (a.count() + b.count(), *step)).collect()
    }
}
