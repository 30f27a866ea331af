//! The recursion that covers every summation tree.
//!
//! The last addition of a tree joins the sums of two parts of its terms. So what a subset of the
//! terms can sum to follows from its splits in two, and those from smaller subsets. The caller
//! chooses what stands for the sums: an interval, a set of values, or a count of trees for each.
//!
//! Equal terms are interchangeable and form a group. A subset is a number in mixed radix, with a
//! digit for how many it has of each group, so taking a part from it is a subtraction.

use exactnet_base::Result;
use rayon::prelude::*;

pub struct Subsets {
    /// For each group, its size and the subset that has one of its terms.
    groups: Vec<(usize, usize)>,
    total: usize,
}

/// How many pairs of a subset and a part of it there are, for groups of these sizes.
pub fn pair_count(counts: &[usize]) -> f64 {
    counts.iter().map(|&count| (count as f64 + 1.0) * (count as f64 + 2.0) / 2.0).product()
}

/// One subset, with the sums that have been found for all of its parts.
pub struct Splits<'a, T> {
    pub subset: usize,
    /// By subset. Only the entries of its proper parts are sure to be filled.
    pub sums: &'a [T],
    parts: &'a [usize],
}

impl<'a, T> Splits<'a, T> {
    /// Each way to split the subset in two parts that are not empty, once.
    pub fn parts(&self) -> impl Iterator<Item = [usize; 2]> {
        let smaller = self.parts[1..].iter().take_while(|&&part| 2 * part <= self.subset);
        smaller.map(|&part| [part, self.subset - part])
    }

    /// The sums of both parts of each split.
    pub fn pairs(&self) -> impl Iterator<Item = [&'a T; 2]> {
        self.parts().map(|parts| parts.map(|part| &self.sums[part]))
    }
}

impl Subsets {
    pub fn new(counts: impl IntoIterator<Item = usize>) -> Self {
        let mut total = 1usize;
        let group = |count: usize| {
            let single = total;
            total = total.saturating_mul(count + 1);
            (count, single)
        };
        Self { groups: counts.into_iter().map(group).collect(), total }
    }

    /// The sums of every subset, where `combine` finds those of one from its splits.
    pub(crate) fn solve<T: Clone>(&self, nothing: T, combine: impl Fn(Splits<T>) -> T) -> Vec<T> {
        let (mut sums, mut parts) = (vec![nothing; self.total], Vec::new());
        for subset in 0..self.total {
            sums[subset] = combine(self.splits(subset, &sums, &mut parts));
        }
        sums
    }

    /// The same on all threads, since subsets of one size do not depend on each other. Before
    /// each size, `admit` sees its subsets and the sums so far, and may refuse the work.
    pub fn solve_in_parallel<T: Clone + Default + Send + Sync>(
        &self,
        mut admit: impl FnMut(&[usize], &[T]) -> Result<()>,
        combine: impl Fn(Splits<T>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut sums = vec![T::default(); self.total];
        let mut levels = vec![Vec::new(); self.size(self.whole()) + 1];
        (0..self.total).for_each(|subset| levels[self.size(subset)].push(subset));
        for level in levels {
            admit(&level, &sums)?;
            let solve = |parts: &mut _, &subset| combine(self.splits(subset, &sums, parts));
            let found: Vec<T> =
                level.par_iter().map_init(Vec::new, solve).collect::<Result<_>>()?;
            level.into_iter().zip(found).for_each(|(subset, found)| sums[subset] = found);
        }
        Ok(sums)
    }

    /// `parts` is scratch space.
    pub fn splits<'a, T>(
        &self,
        subset: usize,
        sums: &'a [T],
        parts: &'a mut Vec<usize>,
    ) -> Splits<'a, T> {
        self.list_parts(subset, parts);
        Splits { subset, sums, parts }
    }

    /// Fills `parts` with all parts of a subset, ascending, from the empty one to itself.
    pub fn list_parts(&self, subset: usize, parts: &mut Vec<usize>) {
        parts.clear();
        parts.push(0);
        for (count, &(_, single)) in self.counts_in(subset).zip(&self.groups) {
            for index in 0..parts.len() * count {
                parts.push(parts[index] + single);
            }
        }
    }

    /// The subset that has every term.
    pub fn whole(&self) -> usize {
        self.total - 1
    }

    /// The subset that has one term of this group.
    pub fn single(&self, group: usize) -> usize {
        self.groups[group].1
    }

    /// The group of the subset's term, if it has just one.
    pub fn lone_group(&self, subset: usize) -> Option<usize> {
        self.groups.iter().position(|&(_, single)| single == subset)
    }

    /// How many terms the subset has of each group.
    pub fn counts_in(&self, subset: usize) -> impl Iterator<Item = usize> {
        self.groups.iter().map(move |&(count, single)| subset / single % (count + 1))
    }

    pub fn size(&self, subset: usize) -> usize {
        let are_distinct = Some(self.total) == 1usize.checked_shl(self.groups.len() as u32);
        if are_distinct { subset.count_ones() as usize } else { self.counts_in(subset).sum() }
    }
}
