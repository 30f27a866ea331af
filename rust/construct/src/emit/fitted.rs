//! Targets as sums of several terms, where no sum was found that every order leaves alone.
//!
//! Such a sum depends on its tree. Each leaf gets a block of the last hidden layer. What each node
//! of the block's subtree can sum to is found from the terms up, and the target is then divided
//! from the root down.

use std::collections::BTreeMap;
use std::rc::Rc;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Precision, print};
use exactnet_sum::Execution;
use rustc_hash::FxHashMap;

use super::Outputs;
use crate::circuit::{Circuit, Node};
use crate::context::Context;
use crate::select::Selected;
use crate::trees::{Fold, blocks, fold};
use crate::{failure, sets};

const MOST_COPIES: usize = 512;

/// Whether this stage can serve. The format must be small enough to list every partial sum.
pub fn applies(context: &Context) -> bool {
    context.format.width() <= sets::MOST_BITS && context.levels().any(Bound::is_single)
}

/// Condition 1's two levels: one that reaches the least value, and one large enough to add up.
pub fn needs(context: &Context) -> Vec<u64> {
    let size = |level: Bound| level.point().map(f64::abs);
    let within = |least, most| {
        context.levels_where(|level| size(level).is_some_and(|it| (least..=most).contains(&it)))
    };
    let sizes: Bound = context.levels().filter_map(size).map(Bound::of).collect();
    let small = within(context.format.least_normal().min(sizes.greatest), sizes.least.max(1.249));
    let large = within(sizes.greatest.min(1.0), f64::MAX);
    [small, large].into_iter().filter(|&mask| mask != 0).collect()
}

pub(super) fn write(
    circuit: &mut Circuit,
    context: &Context,
    execution: &Execution,
    leaves: &Selected,
    targets: &[&[f64]],
) -> Result<Outputs> {
    let levels = leaves.reached.iter().map(|&level| context.landmarks.levels[level].value());
    let mut sums = Sums::new(execution.precision(context.format)?, levels);
    let mut copies = 2;
    loop {
        let programs = blocks(context, execution, targets.len(), copies)?;
        let mut outputs = vec![Vec::new(); targets[0].len()];
        let mut missed = None;
        for ((leaf, targets), program) in targets.iter().enumerate().zip(programs) {
            context.progress.check()?;
            let start = (leaf * copies) as u32;
            let root = fold(&program, &mut sums);
            for (&target, weights) in targets.iter().zip(&mut outputs) {
                let mut terms = BTreeMap::new();
                missed =
                    missed.or(sums.divide(&root, target, &mut terms).is_none().then_some(target));
                weights.extend(terms.into_iter().map(|(copy, weight)| (start + copy, weight)));
            }
            if missed.is_some() {
                break;
            }
        }
        let Some(target) = missed else {
            let mut nodes: Vec<Node> = Vec::new();
            for leaf in 0..targets.len() {
                let levels = leaves.reached.iter().cycle().take(copies);
                nodes.extend(levels.map(|&level| (leaves.light)(circuit, leaf, level)));
            }
            let term = |&(index, weight): &(u32, f64)| (nodes[index as usize], weight);
            return Ok(outputs.iter().map(|it| (it.iter().map(term).collect(), 0.0)).collect());
        };
        if copies >= MOST_COPIES {
            return Err(failure!(
                Emit,
                "found no sum of up to {copies} terms that is {}",
                print(target)
            ));
        }
        copies += copies.div_ceil(4) * 2;
    }
}

/// By the rank of each sum that can be made: the weight of a term, or the two parts of an addition.
type Ways = BTreeMap<i64, [f64; 2]>;

/// A subtree of a sum. `ways` indexes [`Sums::ways`].
struct Subtree {
    ways: usize,
    shape: Shape,
}

enum Shape {
    Term(u32),
    Sum(Rc<Subtree>, Rc<Subtree>),
}

struct Sums {
    precision: Precision,
    levels: usize,
    /// The ways to reach each set of sums. Those of each level's single term come first.
    ways: Vec<Ways>,
    /// The index in `ways` for each two sets that have been added. Trees repeat their shapes, and
    /// the sets soon stop growing.
    known: FxHashMap<[Vec<i64>; 2], usize>,
}

impl Fold for Sums {
    type Sum = Rc<Subtree>;

    fn term(&mut self, copy: u32) -> Rc<Subtree> {
        Rc::new(Subtree { ways: copy as usize % self.levels, shape: Shape::Term(copy) })
    }

    fn add(&mut self, a: Rc<Subtree>, b: Rc<Subtree>) -> Rc<Subtree> {
        Rc::new(Subtree { ways: self.add_ways(a.ways, b.ways), shape: Shape::Sum(a, b) })
    }
}

impl Sums {
    fn new(precision: Precision, levels: impl Iterator<Item = f64>) -> Self {
        let (format, last) = (precision.format, precision.format.greatest_rank());
        let of_term = |level| {
            let product =
                |weight| precision.mul(precision.operand(weight), precision.operand(level));
            let weights = format.values_at(-last..=last).into_iter().chain([0.0]);
            weights
                .filter(|&w| !product(w).is_nan())
                .map(|w| (format.rank(product(w)), [w, 0.0]))
                .collect()
        };
        let ways: Vec<Ways> = levels.map(of_term).collect();
        Self { precision, levels: ways.len(), ways, known: FxHashMap::default() }
    }

    /// The index of the ways to add the sums at two others.
    fn add_ways(&mut self, a: usize, b: usize) -> usize {
        let (precision, format) = (&self.precision, self.precision.format);
        let sets = [a, b].map(|index| self.ways[index].keys().copied().collect::<Vec<_>>());
        *self.known.entry(sets).or_insert_with_key(|sets| {
            let mut ways = Ways::new();
            for parts in sets[0].iter().flat_map(|&a| sets[1].iter().map(move |&b| [a, b])) {
                let [x, y] = parts.map(|rank| format.at_rank(rank));
                let sum = precision.add(x, y);
                // A zero part needs no weights, so it is preferred.
                if !sum.is_nan() && (parts.contains(&0) || !ways.contains_key(&format.rank(sum))) {
                    ways.insert(format.rank(sum), [x, y]);
                }
            }
            self.ways.push(ways);
            self.ways.len() - 1
        })
    }

    fn divide(&self, node: &Subtree, sum: f64, weights: &mut BTreeMap<u32, f64>) -> Option<()> {
        if sum == 0.0 {
            return Some(());
        }
        let &[first, second] = self.ways[node.ways].get(&self.precision.format.rank(sum))?;
        match &node.shape {
            Shape::Term(copy) => weights.insert(*copy, first).is_none().then_some(()),
            Shape::Sum(a, b) => self.divide(a, first, weights).and(self.divide(b, second, weights)),
        }
    }
}
