//! Every result over all trees, and a tree for any one of them.
//!
//! The sums of a subset are the `⊕` of the sums of its two parts, over all splits.

use exactnet_job::{Error, Progress, Result, reject};
use exactnet_reduction::{Addition, Order, Scope, Tree};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::rules::Rules;
use crate::subsets::{Subsets, pair_count};
use crate::sum::arithmetic_of;
use crate::{Estimate, Sum};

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

    /// A tree that gives `result`, or `None` if no tree does.
    pub fn find_order(
        &self,
        result: f64,
        scope: &Scope,
        progress: &Progress,
    ) -> Result<Option<Tree>> {
        self.format.require(result, || "the result".to_owned())?;
        if !matches!(scope, Scope::One(_) | Scope::AnyOrder { may_flush: false }) {
            reject!("an order alone does not fix the result in that scope; name an Execution");
        }
        if !self.outer_bound(scope)?.includes(result) {
            return Ok(None);
        }
        let gives_result = |order: Order| {
            Ok::<_, Error>(same(self.evaluate(&arithmetic_of(scope).with_order(order))?, result))
        };
        let tree_of = |order: &Order| {
            Ok(Some(Tree::from_additions(&order.tree(self.products.len())?.additions())))
        };
        // A familiar order is the better answer, and is found at any length.
        for order in [Order::LeftToRight, Order::RightToLeft, Order::Pairwise, Order::Numpy] {
            if gives_result(order.clone())? {
                return tree_of(&order);
            }
        }
        let rules = Rules::new(self, scope)?;
        let sets = match Sets::new(&rules, progress) {
            Err(limit @ Error::Limit(_)) => {
                let Estimate { lowest, highest, .. } = self.estimate(scope, progress)?;
                return match [lowest, highest].iter().find(|found| same(found.result, result)) {
                    Some(found) => tree_of(&found.order),
                    // The exact bounds reach further than the sets, and may still rule it out.
                    None if self.bounds_exclude(result, scope, progress)? => Ok(None),
                    None => Err(limit),
                };
            }
            sets => sets?,
        };
        let Some(&sum) = sets.whole().iter().find(|&&sum| same(rules.finish(sum)[0], result))
        else {
            return Ok(None);
        };
        let additions = sets.trace(sum, self.products.len() as u32);
        assert!(
            gives_result(Tree::from_additions(&additions).into())?,
            "the tree gives its result"
        );
        Ok(Some(Tree::from_additions(&additions)))
    }

    fn bounds_exclude(&self, result: f64, scope: &Scope, progress: &Progress) -> Result<bool> {
        match self.bounds(scope, progress) {
            Err(Error::Limit(_)) => Ok(false),
            bounds => Ok(!bounds?.includes(result)),
        }
    }
}

fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// A set of floats, with one zero and one NaN.
#[derive(Default)]
pub(crate) struct Distinct {
    bits: FxHashSet<u64>,
    /// Results come in runs, which this spares the hashing.
    last: Option<f64>,
}

pub(crate) fn canonical_bits(x: f64) -> u64 {
    (if x.is_nan() { f64::NAN.abs() } else { x + 0.0 }).to_bits()
}

impl Distinct {
    #[inline(always)]
    fn insert(&mut self, x: f64) {
        if self.last.replace(x) != Some(x) {
            self.bits.insert(canonical_bits(x));
        }
    }

    fn sorted(self) -> Vec<f64> {
        let mut values: Vec<f64> = self.bits.into_iter().map(f64::from_bits).collect();
        values.sort_by(f64::total_cmp);
        values
    }
}

struct Sets<'a> {
    rules: &'a Rules,
    subsets: Subsets,
    sums: Vec<Vec<f64>>,
    is_operand: Vec<bool>,
}

/// How a sum came about: two subsets with their sums, the running one first.
type Origin = [(usize, f64); 2];

impl<'a> Sets<'a> {
    fn new(rules: &'a Rules, progress: &Progress) -> Result<Self> {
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

    fn whole(&self) -> &[f64] {
        &self.sums[self.sums.len() - 1]
    }

    fn splits(&self, subset: usize) -> impl Iterator<Item = (usize, usize)> {
        self.subsets.splits(subset).filter(|&(a, b)| self.is_operand[a] && self.is_operand[b])
    }

    /// The groups whose terms can join last, where that is not an ordinary split.
    fn lone_groups(&self, subset: usize) -> impl Iterator<Item = usize> {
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

    /// `None` for a single term.
    fn origin(&self, subset: usize, sum: f64) -> Option<Origin> {
        let rules = self.rules;
        let by_join = self.lone_groups(subset).find_map(|group| {
            let single = self.subsets.single(group);
            let mut running = self.sums[subset - single].iter();
            let &x = running.find(|&&x| same(rules.join(x, &rules.groups[group]), sum))?;
            Some([(subset - single, x), (single, f64::NAN)])
        });
        let gives_sum = |&[(_, x), (_, y)]: &Origin| {
            let mut found = false;
            rules.round(rules.plus(x, y), |result| found |= same(result, sum));
            found
        };
        by_join.or_else(|| {
            // The bias, as the first group, has to stay on the left.
            let splits = self.splits(subset).map(|(a, b)| if b % 2 == 1 { (b, a) } else { (a, b) });
            let mut pairs = splits.flat_map(|(a, b)| {
                self.sums[a]
                    .iter()
                    .flat_map(move |&x| self.sums[b].iter().map(move |&y| [(a, x), (b, y)]))
            });
            pairs.find(gives_sum)
        })
    }

    /// The additions of a tree of `n` terms that gives this sum.
    fn trace(&self, sum: f64, n: u32) -> Vec<Addition> {
        let mut unused: Vec<_> =
            self.rules.groups.iter().map(|group| group.terms.iter().copied()).collect();
        // `None` stands for an addition that waits for its operands, and as a node, for the bias.
        let mut pending = vec![Some((self.sums.len() - 1, sum))];
        let (mut nodes, mut additions) = (Vec::<Option<u32>>::new(), Vec::new());
        while let Some(task) = pending.pop() {
            let node = match task.map(|(subset, sum)| (subset, self.origin(subset, sum))) {
                Some((_, Some([left, right]))) => {
                    pending.extend([None, Some(right), Some(left)]);
                    continue;
                }
                Some((single, None)) => {
                    self.subsets.groups_in(single).find_map(|group| unused[group].next())
                }
                None => match (nodes.pop().flatten(), nodes.pop().flatten()) {
                    (Some(right), Some(left)) => {
                        additions.push((left, right));
                        Some(n + additions.len() as u32 - 1)
                    }
                    (right, left) => right.or(left),
                },
            };
            nodes.push(node);
        }
        additions
    }
}
