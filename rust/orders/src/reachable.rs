//! Every result over all trees: the subset recursion on sets of values.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use exactnet_base::{Error, Progress, Result};
use exactnet_sum::{Scope, Splits, pair_count};
use rayon::prelude::*;

use crate::Sum;
use crate::distinct::Distinct;
use crate::unordered::UnorderedSum;

/// The most splits to take on. It is just enough for 16 distinct terms.
const MOST_SPLITS: f64 = 2.2e7;
const MOST_ADDITIONS: usize = 10_000_000_000;
const MOST_VALUES: usize = 100_000_000;

impl Sum {
    /// All results in the scope, ascending, with one zero and NaN last.
    pub fn reachable(&self, scope: &Scope, progress: &Progress) -> Result<Vec<f64>> {
        let mut results = Distinct::default();
        for (sum, scope) in self.cases(scope)? {
            if let Some(only) = sum.outer_bound(&scope)?.point() {
                results.insert(only + 0.0);
                continue;
            }
            let sum = UnorderedSum::new(&sum, &scope)?;
            let sums = Sets::new(&sum, progress)?.sums_of(sum.subsets.whole());
            sums.into_iter().flat_map(|x| sum.finish(x)).for_each(|x| results.insert(x));
        }
        Ok(results.sorted())
    }
}

/// What each subset of the terms can sum to.
pub struct Sets<'a> {
    pub sum: &'a UnorderedSum,
    /// The sums of each subset. There are none for a subset that cannot be one part of an ordinary
    /// split.
    pub operands: Vec<Vec<f64>>,
}

fn too_much(what: String) -> Error {
    Error::Limit(format!("{what}; sum_bounds reaches further, and estimate_sum_bounds any length"))
}

impl<'a> Sets<'a> {
    pub fn new(sum: &'a UnorderedSum, progress: &Progress) -> Result<Self> {
        let (counts, subsets) = (sum.counts(), &sum.subsets);
        if pair_count(&counts) / 2.0 > MOST_SPLITS {
            let (terms, distinct) = (counts.iter().sum::<usize>(), counts.len());
            return Err(too_much(format!(
                "exact sets cover at most 16 distinct terms, or more if they repeat, \
                 and this sum has {terms} with {distinct} distinct"
            )));
        }
        progress.begin("summing", subsets.whole());
        let (mut additions, values) = (0, AtomicUsize::new(0));
        let admit = |level: &[usize], sums: &[Vec<f64>]| {
            let cost = |parts: &mut _, &subset| -> usize {
                subsets.splits(subset, sums, parts).pairs().map(|[a, b]| a.len() * b.len()).sum()
            };
            additions += level.par_iter().map_init(Vec::new, cost).sum::<usize>();
            if additions > MOST_ADDITIONS {
                return Err(too_much(format!(
                    "these terms reach so many sums that the sets need over {MOST_ADDITIONS} additions"
                )));
            }
            Ok(())
        };
        let operands = subsets.solve_in_parallel(admit, |splits| {
            let sums = combine(sum, &splits, progress)?;
            if values.fetch_add(sums.len(), Relaxed) + sums.len() > MOST_VALUES {
                return Err(too_much(format!("these terms reach over {MOST_VALUES} partial sums")));
            }
            progress.advance(1).map(|()| sums)
        })?;
        Ok(Self { sum, operands })
    }

    pub fn sums_of(&self, subset: usize) -> Vec<f64> {
        let (operand, mut sums) = (|part: usize| self.operands[part].clone(), Distinct::default());
        self.sum.each_sum(subset, &operand, &mut |x| sums.insert(x));
        sums.sorted()
    }
}

fn combine(sum: &UnorderedSum, splits: &Splits<Vec<f64>>, progress: &Progress) -> Result<Vec<f64>> {
    let mut sums = Distinct::default();
    if sum.is_operand(splits.subset) {
        for [first, second] in splits.pairs() {
            for &x in first {
                progress.check()?;
                second.iter().for_each(|&y| sum.round(sum.plus(x, y), |x| sums.insert(x)));
            }
        }
        let operand = |part: usize| splits.sums[part].iter().copied();
        sum.each_unsplit_sum(splits.subset, &operand, &mut |x| sums.insert(x));
    }
    Ok(sums.sorted())
}
