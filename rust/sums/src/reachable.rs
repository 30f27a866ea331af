//! Every result over all trees.
//!
//! The sums of a subset are the `⊕` of the sums of its two parts, over all splits.

use exactnet_job::{Error, Progress, Result};
use exactnet_reduction::Scope;
use rayon::prelude::*;

use crate::Sum;
use crate::distinct::Distinct;
use crate::rules::Rules;
use crate::subsets::{Subsets, pair_count};

/// Just over the splits of 16 distinct terms.
const MOST_SPLITS: f64 = 2.2e7;
const MOST_ADDITIONS: usize = 10_000_000_000;
const MOST_VALUES: usize = 100_000_000;

impl Sum {
    /// All results with the scope's arithmetic, ascending, with one zero and NaN last.
    pub fn reachable(&self, scope: &Scope, progress: &Progress) -> Result<Vec<f64>> {
        if let Some(only) = self.outer_bound(scope)?.point() {
            return Ok(vec![only + 0.0]);
        }
        let rules = Rules::new(self, scope)?;
        let mut results = Distinct::default();
        Sets::new(&rules, progress)?
            .whole()
            .iter()
            .flat_map(|&sum| rules.finish(sum))
            .for_each(|x| results.insert(x));
        Ok(results.sorted())
    }
}

/// What each subset of the terms can sum to.
pub struct Sets<'a> {
    pub rules: &'a Rules,
    pub subsets: Subsets,
    pub sums: Vec<Vec<f64>>,
    is_operand: Vec<bool>,
}

impl<'a> Sets<'a> {
    pub fn new(rules: &'a Rules, progress: &Progress) -> Result<Self> {
        let counts = rules.counts();
        let refuse = |what: String| {
            Error::Limit(format!(
                "{what}; sum_bounds reaches further, and estimate_sum_bounds any length"
            ))
        };
        if pair_count(&counts) / 2.0 > MOST_SPLITS {
            let (terms, distinct) = (counts.iter().sum::<usize>(), counts.len());
            return Err(refuse(format!(
                "exact sets cover at most 16 distinct terms, or more if they repeat, \
                 and this sum has {terms} with {distinct} distinct"
            )));
        }
        let subsets = Subsets::new(&counts);
        let is_operand = (0..subsets.total())
            .map(|subset| rules.is_operand(subset, subsets.size(subset)))
            .collect();
        let mut sets = Self { rules, sums: vec![Vec::new(); subsets.total()], subsets, is_operand };
        progress.begin("summing", sets.sums.len());
        let (mut additions, mut values) = (0, 0);
        for level in sets.subsets.by_size().into_iter().skip(1) {
            additions += level.par_iter().map(|&subset| sets.additions_for(subset)).sum::<usize>();
            if additions > MOST_ADDITIONS {
                return Err(refuse(format!(
                    "these terms reach so many sums that the sets need over {MOST_ADDITIONS} additions"
                )));
            }
            // In pieces, so that memory is checked before it is all spent.
            for piece in level.chunks(256) {
                let sums = piece.par_iter().map(|&subset| sets.sums_of(subset, progress));
                for (&subset, sums) in piece.iter().zip(sums.collect::<Result<Vec<_>>>()?) {
                    values += sums.len();
                    sets.sums[subset] = sums;
                }
                if values > MOST_VALUES {
                    return Err(refuse(format!(
                        "these terms reach over {MOST_VALUES} partial sums"
                    )));
                }
            }
        }
        Ok(sets)
    }

    pub fn whole(&self) -> &[f64] {
        &self.sums[self.sums.len() - 1]
    }

    pub fn splits(&self, subset: usize) -> impl Iterator<Item = (usize, usize)> {
        self.subsets.splits(subset).filter(|&(a, b)| self.is_operand[a] && self.is_operand[b])
    }

    /// The groups whose terms can join last, where that is not an ordinary split.
    pub fn lone_groups(&self, subset: usize) -> impl Iterator<Item = usize> {
        self.subsets
            .groups_in(subset)
            .filter(|&group| self.rules.has_lone_joins() && !self.rules.groups[group].is_bias())
    }

    fn additions_for(&self, subset: usize) -> usize {
        self.splits(subset).map(|(a, b)| self.sums[a].len() * self.sums[b].len()).sum()
    }

    fn sums_of(&self, subset: usize, progress: &Progress) -> Result<Vec<f64>> {
        let (rules, mut sums) = (self.rules, Distinct::default());
        if self.subsets.size(subset) == 1 {
            let groups = self.subsets.groups_in(subset);
            groups.flat_map(|group| rules.leaf(&rules.groups[group])).for_each(|x| sums.insert(x));
        }
        for (a, b) in self.splits(subset) {
            for &x in &self.sums[a] {
                progress.check()?;
                self.sums[b]
                    .iter()
                    .for_each(|&y| rules.round(rules.plus(x, y), |sum| sums.insert(sum)));
            }
        }
        for group in self.lone_groups(subset) {
            let running = &self.sums[subset - self.subsets.single(group)];
            running.iter().for_each(|&x| sums.insert(rules.join(x, &rules.groups[group])));
        }
        progress.advance(1)?;
        Ok(sums.sorted())
    }
}
