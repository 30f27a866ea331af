//! The least and the greatest result over every tree.
//!
//! `⊕` is monotone, so a subset's least sum is the rounding of the least `least(A) + least(B)` over
//! its splits. That is a min-plus convolution with one rounding for each subset. It runs on blocks
//! that differ only in the first few groups, which keeps the innermost loop in the nearest cache.

use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Overflow};
use exactnet_job::{Error, Progress, Result, exceed};
use exactnet_reduction::Scope;
use rayon::prelude::*;

use crate::Sum;
use crate::cells::{Cell, Ends, LANES, Lanes};
use crate::rules::Rules;
use crate::subsets::{Subsets, pair_count};

/// Just over the splits of 22 distinct terms.
const MOST_WORK: f64 = 1.6e10;
/// What a softfloat addition costs, and what starting on a block costs, in splits.
const SOFT_COST: f64 = 30.0;
const BLOCK_COST: f64 = 8.0;
const LARGEST_BLOCK: usize = 256;

impl Sum {
    /// Exact: both ends, and NaN, are results of some tree with the scope's arithmetic.
    pub fn bounds(&self, scope: &Scope, progress: &Progress) -> Result<Bound> {
        let outer = self.outer_bound(scope)?;
        if outer.point().is_some() {
            return Ok(outer);
        }
        let rules = Rules::new(self, scope)?;
        let recursion = Recursion::new(&rules)?;
        let sums = match outer.nan_possible || !outer.is_finite() || !rules.adds_in_f64() {
            true => recursion.run::<Bound>(progress)?,
            false => recursion.run::<Ends>(progress)?,
        };
        let results = map_ends(sums, |sum| rules.finish(sum));
        // Where overflow is NaN, an end that overflows hides the next value in.
        if results.nan_possible && self.format.overflow() == Overflow::Nan {
            return match self.reachable(scope, progress) {
                Err(Error::Limit(_)) => Err(Error::Limit(format!(
                    "some order overflows to NaN in {}, and exact bounds then cover 16 distinct \
                     terms; estimate_sum_bounds gives outer bounds at any length",
                    self.format
                ))),
                results => Ok(results?.into_iter().map(Bound::of).collect()),
            };
        }
        Ok(results)
    }
}

/// The bounds after a monotone operation.
fn map_ends<I: IntoIterator<Item = f64>>(bound: Bound, operation: impl Fn(f64) -> I) -> Bound {
    let ends = [bound.least, bound.greatest].into_iter().filter(|_| bound.has_numbers());
    let results: Bound = ends.flat_map(operation).map(Bound::of).collect();
    Bound { nan_possible: results.nan_possible | bound.nan_possible, ..results }
}

struct Recursion<'a> {
    rules: &'a Rules,
    all: Subsets,
    /// The groups that vary from block to block. A subset is `block · inner_parts.len() + inner`.
    blocks: Subsets,
    /// The parts of each subset of the other groups.
    inner_parts: Vec<Vec<usize>>,
}

impl<'a> Recursion<'a> {
    fn new(rules: &'a Rules) -> Result<Self> {
        let counts = rules.counts();
        let sizes = counts.iter().scan(1usize, |size, count| {
            *size = size.saturating_mul(count + 1);
            Some(*size)
        });
        let (inner, outer) =
            counts.split_at(sizes.take_while(|&size| size <= LARGEST_BLOCK).count());
        let cost = if rules.adds_in_f64() { 1.0 } else { SOFT_COST };
        if pair_count(outer) / 2.0 * (pair_count(inner) + BLOCK_COST) * cost > MOST_WORK {
            let most = if rules.adds_in_f64() { 22 } else { 18 };
            exceed!(
                "exact bounds cover {most} distinct terms, or more if they repeat, and this sum has {} \
                 with {} distinct; estimate_sum_bounds gives outer bounds at any length",
                counts.iter().sum::<usize>(),
                counts.len(),
            );
        }
        let inner = Subsets::new(inner);
        let inner_parts = (0..inner.total()).map(|subset| inner.parts(subset)).collect();
        Ok(Self { rules, all: Subsets::new(&counts), blocks: Subsets::new(outer), inner_parts })
    }

    fn run<C: Cell>(&self, progress: &Progress) -> Result<Bound> {
        progress.begin("bounding", self.blocks.total());
        let mut table: Vec<Vec<C>> = vec![Vec::new(); self.blocks.total()];
        for level in self.blocks.by_size() {
            let blocks = level.par_iter().map(|&block| self.block(block, &table, progress));
            for (&block, cells) in level.iter().zip(blocks.collect::<Result<Vec<_>>>()?) {
                table[block] = cells;
            }
        }
        let (whole, width) = (self.all.total() - 1, self.inner_parts.len());
        Ok(self.running(whole, self.all.size(whole), &|subset| {
            table[subset / width][subset % width].into()
        }))
    }

    /// The table holds a subset's bounds if it is an operand, and is empty otherwise.
    fn block<C: Cell>(
        &self,
        block: usize,
        table: &[Vec<C>],
        progress: &Progress,
    ) -> Result<Vec<C>> {
        let (rules, width) = (self.rules, self.inner_parts.len());
        let cells = self.across_blocks(block, table, progress)?;
        // What is left are splits with a part in the first block, and the other in this one.
        let mut done = vec![C::from(Bound::EMPTY); width];
        for (inner, parts) in self.inner_parts.iter().enumerate() {
            let first = if block == 0 { &done } else { &table[0] };
            let sums = parts.iter().fold(cells[inner], |cell, &part| {
                cell.include(first[part], done[inner - part], rules)
            });
            let lookup = |subset: usize| {
                let cells = if subset / width == block { &done } else { &table[subset / width] };
                cells[subset % width].into()
            };
            done[inner] = self.settle(block * width + inner, sums.into(), &lookup).into();
        }
        progress.advance(1)?;
        Ok(done)
    }

    /// The sums whose parts both lie in other blocks. Several splits run side by side, in lanes.
    fn across_blocks<C: Cell>(
        &self,
        block: usize,
        table: &[Vec<C>],
        progress: &Progress,
    ) -> Result<Vec<C>> {
        let (rules, width) = (self.rules, self.inner_parts.len());
        let [mut cells, mut a, mut b] =
            [(); 3].map(|()| vec![Lanes([C::from(Bound::EMPTY); LANES]); width]);
        for splits in self.blocks.splits(block).collect::<Vec<_>>().chunks(LANES) {
            progress.check()?;
            // Lanes that are left over keep an earlier split, which does no harm.
            for (lane, &(first, second)) in splits.iter().enumerate() {
                a.iter_mut().zip(&table[first]).for_each(|(lanes, &cell)| lanes.0[lane] = cell);
                b.iter_mut().zip(&table[second]).for_each(|(lanes, &cell)| lanes.0[lane] = cell);
            }
            Backend::fastest().vectorise(
                #[inline(always)]
                || {
                    for (inner, (cell, parts)) in
                        cells.iter_mut().zip(&self.inner_parts).enumerate()
                    {
                        // The parts pair up from both ends, which gives two independent chains.
                        let (mut low, mut high) = (cell.0, cell.0);
                        for &part in &parts[..parts.len().div_ceil(2)] {
                            low = C::include_lanes(low, &a[part].0, &b[inner - part].0, rules);
                            high = C::include_lanes(high, &a[inner - part].0, &b[part].0, rules);
                        }
                        cell.0 = std::array::from_fn(|lane| low[lane].hull(high[lane]));
                    }
                },
            );
        }
        Ok(cells.iter().map(|lanes| lanes.0.into_iter().fold(lanes.0[0], C::hull)).collect())
    }

    fn settle(&self, subset: usize, sums: Bound, lookup: &impl Fn(usize) -> Bound) -> Bound {
        let size = self.all.size(subset);
        if size == 0 || !self.rules.is_operand(subset, size) {
            return Bound::EMPTY;
        }
        let mut rounded = Bound { nan_possible: sums.nan_possible, ..Bound::EMPTY };
        for sum in [sums.least, sums.greatest].into_iter().filter(|_| sums.has_numbers()) {
            self.rules.round(sum, |x| rounded = rounded.hull(Bound::of(x)));
        }
        rounded.hull(self.without_splits(subset, size, lookup))
    }

    fn running(&self, subset: usize, size: usize, lookup: &impl Fn(usize) -> Bound) -> Bound {
        if self.rules.is_operand(subset, size) {
            lookup(subset)
        } else {
            self.without_splits(subset, size, lookup)
        }
    }

    /// A single term, or a running sum that a lone term has joined.
    fn without_splits(
        &self,
        subset: usize,
        size: usize,
        lookup: &impl Fn(usize) -> Bound,
    ) -> Bound {
        let groups = self
            .all
            .groups_in(subset)
            .map(|index| (self.all.single(index), &self.rules.groups[index]));
        match size {
            1 => groups.flat_map(|(_, group)| self.rules.leaf(group)).map(Bound::of).collect(),
            _ if self.rules.has_lone_joins() => groups
                .filter(|(_, group)| !group.is_bias())
                .map(|(single, group)| {
                    map_ends(self.running(subset - single, size - 1, lookup), |sum| {
                        [self.rules.join(sum, group)]
                    })
                })
                .collect(),
            _ => Bound::EMPTY,
        }
    }
}
