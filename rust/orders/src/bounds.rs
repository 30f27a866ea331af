//! The least and the greatest result over every tree: the subset recursion on intervals.
//!
//! `⊕` is monotone, so a subset's least sum is the rounding of the least `least(A) + least(B)` over
//! its splits. That needs just one rounding for each subset. The recursion takes subsets in blocks
//! that differ only in the first few groups, which keeps the innermost loop in the nearest cache.

use exactnet_base::{Error, Progress, Result, exceed};
use exactnet_float::simd::{Aligned, Backend};
use exactnet_float::{Bound, Overflow};
use exactnet_sum::{Scope, Splits, Subsets, pair_count};

use crate::Sum;
use crate::intervals::{Interval, LANES, PackedEnds};
use crate::unordered::UnorderedSum;

/// The most work to take on, counted in splits. It is just enough for 22 distinct terms.
const MOST_WORK: f64 = 1.6e10;
/// What a softfloat addition costs, and what starting on a block costs, in splits.
const SOFT_COST: f64 = 30.0;
const BLOCK_COST: f64 = 8.0;
const LARGEST_BLOCK: usize = 256;

impl Sum {
    /// The least and the greatest result in the scope. They are exact: both ends, and NaN if it is
    /// possible, are results of some execution.
    pub fn bounds(&self, scope: &Scope, progress: &Progress) -> Result<Bound> {
        self.cases(scope)?.iter().map(|(sum, scope)| sum.bounds_of_case(scope, progress)).collect()
    }

    fn bounds_of_case(&self, scope: &Scope, progress: &Progress) -> Result<Bound> {
        let outer = self.outer_bound(scope)?;
        if outer.point().is_some() {
            return Ok(outer);
        }
        let sum = UnorderedSum::new(self, scope)?;
        let blocks = Blocks::new(&sum, progress)?;
        let results = match outer.is_finite() && sum.adds_in_f64() {
            true => blocks.results::<PackedEnds>()?,
            false => blocks.results::<Bound>()?,
        };
        // Where overflow is NaN, an end that overflows hides the next value in.
        if results.nan_possible && self.format.overflow() == Overflow::Nan {
            return match self.reachable(scope, progress) {
                Err(Error::Limit(_)) => Err(Error::Limit(format!(
                    "some order overflows to NaN in {}, and exact bounds then cover 16 distinct \
                     terms; estimate_sum_bounds returns outer bounds at any length",
                    self.format
                ))),
                results => Ok(results?.into_iter().map(Bound::of).collect()),
            };
        }
        Ok(results)
    }
}

/// The members that decide what a monotone operation makes of an interval.
fn extremes(interval: impl Into<Bound>) -> impl Iterator<Item = f64> {
    let bound = interval.into();
    let ends = bound.has_numbers().then_some([bound.least, bound.greatest]);
    ends.into_iter().flatten().chain(bound.nan_possible.then_some(f64::NAN))
}

/// A subset of all the terms is `block · inner_parts.len() + inner`.
struct Blocks<'a> {
    sum: &'a UnorderedSum,
    /// The subsets of the groups that vary from block to block.
    blocks: Subsets,
    /// The parts of each subset of the other groups.
    inner_parts: Vec<Vec<usize>>,
    progress: &'a Progress,
}

impl<'a> Blocks<'a> {
    fn new(sum: &'a UnorderedSum, progress: &'a Progress) -> Result<Self> {
        let counts = sum.counts();
        let fits = |groups| Subsets::new(counts[..groups].iter().copied()).whole() < LARGEST_BLOCK;
        let (inner, outer) = counts.split_at((1..=counts.len()).take_while(|&n| fits(n)).count());
        let (cost, most) = if sum.adds_in_f64() { (1.0, 22) } else { (SOFT_COST, 18) };
        if pair_count(outer) / 2.0 * (pair_count(inner) + BLOCK_COST) * cost > MOST_WORK {
            exceed!(
                "exact bounds cover {most} distinct terms, or more if they repeat, and this sum has {} \
                 with {} distinct; estimate_sum_bounds returns outer bounds at any length",
                counts.iter().sum::<usize>(),
                counts.len(),
            );
        }
        let [inner, blocks] = [inner, outer].map(|counts| Subsets::new(counts.iter().copied()));
        let mut inner_parts = vec![Vec::new(); inner.whole() + 1];
        (0..).zip(&mut inner_parts).for_each(|(subset, parts)| inner.list_parts(subset, parts));
        Ok(Self { sum, blocks, inner_parts, progress })
    }

    fn results<I: Interval>(&self) -> Result<Bound> {
        self.progress.begin("bounding", self.blocks.whole() + 1);
        let table = self.blocks.solve_in_parallel(|_, _| Ok(()), |it| self.block::<I>(&it))?;
        let (width, mut results) = (self.inner_parts.len(), Bound::EMPTY);
        let operand = |subset: usize| extremes(table[subset / width][subset % width]);
        self.sum.each_sum(self.sum.subsets.whole(), &operand, &mut |sum| {
            results = self.sum.finish(sum).map(Bound::of).fold(results, Bound::hull);
        });
        Ok(results)
    }

    /// The bounds of each subset in a block. They are empty for those that are not operands.
    fn block<I: Interval>(&self, splits: &Splits<Vec<I>>) -> Result<Vec<I>> {
        let (sum, width, block) = (self.sum, self.inner_parts.len(), splits.subset);
        let across = self.across_blocks(splits)?;
        // What is left are splits with a part in the first block, and the other in this one.
        let mut done = vec![I::from(Bound::EMPTY); width];
        for (inner, parts) in self.inner_parts.iter().enumerate() {
            let (subset, mut rounded) = (block * width + inner, Bound::EMPTY);
            if !sum.is_operand(subset) {
                continue;
            }
            let block_at = |index| if index == block { &done } else { &splits.sums[index] };
            let first = block_at(0);
            let unrounded = parts.iter().fold(across[inner], |sums, &part| {
                sums.include(first[part], done[inner - part], sum)
            });
            let mut emit = |x| rounded = rounded.hull(Bound::of(x));
            extremes(unrounded).for_each(|x| sum.round(x, &mut emit));
            let operand = |subset: usize| extremes(block_at(subset / width)[subset % width]);
            sum.each_unsplit_sum(subset, &operand, &mut emit);
            done[inner] = rounded.into();
        }
        self.progress.advance(1).map(|()| done)
    }

    /// The sums whose parts both lie in other blocks. Several splits run side by side, in lanes.
    fn across_blocks<I: Interval>(&self, splits: &Splits<Vec<I>>) -> Result<Vec<I>> {
        let (sum, width) = (self.sum, self.inner_parts.len());
        let [mut sums, mut a, mut b] =
            [(); 3].map(|()| vec![Aligned([I::from(Bound::EMPTY); LANES]); width]);
        for pairs in splits.pairs().collect::<Vec<_>>().chunks(LANES) {
            self.progress.check()?;
            // Lanes that are left over keep an earlier split, which does no harm.
            for (lane, &[first, second]) in pairs.iter().enumerate() {
                a.iter_mut().zip(first).for_each(|(lanes, &sums)| lanes.0[lane] = sums);
                b.iter_mut().zip(second).for_each(|(lanes, &sums)| lanes.0[lane] = sums);
            }
            Backend::current().vectorise(
                #[inline(always)]
                || {
                    for (inner, (sums, parts)) in sums.iter_mut().zip(&self.inner_parts).enumerate()
                    {
                        // The parts pair up from both ends, which gives two independent chains.
                        let (mut low, mut high) = (sums.0, sums.0);
                        for &part in &parts[..parts.len().div_ceil(2)] {
                            low = I::include_lanes(low, &a[part].0, &b[inner - part].0, sum);
                            high = I::include_lanes(high, &a[inner - part].0, &b[part].0, sum);
                        }
                        sums.0 = std::array::from_fn(|lane| low[lane].hull(high[lane]));
                    }
                },
            );
        }
        Ok(sums.iter().map(|lanes| lanes.0.into_iter().fold(lanes.0[0], I::hull)).collect())
    }
}
