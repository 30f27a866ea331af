//! Targets as sums of several terms, for levels that no one weight scales to them.
//!
//! Such a sum depends on its tree. Each leaf gets a block of the last hidden layer. What each node
//! of the block's subtree can sum to is found from the terms up, and the target is then divided
//! from the root down.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Precision, print};
use exactnet_sum::{BiasPosition, Execution, Summands, Summation};
use rustc_hash::FxHashMap;

use super::{Leaves, Outputs};
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context};
use crate::{failure, sets};

const MOST_COPIES: usize = 512;

/// Whether this stage can serve. Every partial sum must be a value of a format that is small enough
/// to list.
pub fn applies(context: &Context, execution: &Execution) -> bool {
    let format = context.format;
    let is_plain = !execution.fma
        && execution.accumulator.is_none_or(|own| own == *format)
        && execution.operands.is_none()
        && execution.engine.is_none()
        && execution.bias_position != BiasPosition::Leaf;
    is_plain && format.width() <= sets::MOST_BITS && context.levels().next().is_some()
}

/// Condition 1's two levels: one that reaches the least value, and one large enough to add up.
pub fn needs(context: &Context) -> Vec<u64> {
    let within = |least, most| context.levels_where(|level| (least..=most).contains(&level.abs()));
    let sizes: Bound = context.levels().map(|level| Bound::of(level.abs())).collect();
    let small = within(context.format.least_normal().min(sizes.greatest), sizes.least.max(1.249));
    let large = within(sizes.greatest.min(1.0), f64::MAX);
    [small, large].into_iter().filter(|&mask| mask != 0).collect()
}

pub(super) fn write(
    circuit: &mut Circuit,
    context: &Context,
    execution: &Execution,
    leaves: &Leaves,
) -> Result<Outputs> {
    let Leaves { layer, landings, targets, sources } = leaves;
    let mut sums = Sums::new(execution.precision(context.format)?, landings);
    // The bias is zero, so it changes no sum wherever it joins.
    let unbiased = Execution { bias_position: BiasPosition::Last, ..execution.clone() };
    let mut copies = 2;
    loop {
        let summation = Summation::new(&unbiased, &sums.precision, copies * targets.len())?;
        let mut outputs = vec![Vec::new(); targets[0].len()];
        let mut missed = None;
        for (leaf, targets) in targets.iter().enumerate() {
            context.progress.check()?;
            let start = (leaf * copies) as u32;
            let program = summation.program(start..start + copies as u32);
            let root = program.sum(&mut sums, None, &mut Vec::new()).expect("a block has terms");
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
            for sources in sources {
                let steps = landings.iter().cycle().take(copies);
                nodes.extend(steps.map(|&(_, step)| circuit.step(*layer, step, sources)));
            }
            let term = |&(index, weight): &(u32, f64)| (nodes[index as usize], weight);
            return Ok(outputs.iter().map(|terms| terms.iter().map(term).collect()).collect());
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

impl Summands for Sums {
    type Sum = Rc<Subtree>;

    fn term(&mut self, copy: u32) -> Rc<Subtree> {
        Rc::new(Subtree { ways: copy as usize % self.levels, shape: Shape::Term(copy) })
    }

    fn add(&mut self, a: Rc<Subtree>, b: Rc<Subtree>) -> Rc<Subtree> {
        Rc::new(Subtree { ways: self.add_ways(a.ways, b.ways), shape: Shape::Sum(a, b) })
    }

    fn fuse(&mut self, _: Rc<Subtree>, _: u32) -> Rc<Subtree> {
        unreachable!("this stage does not apply under FMA")
    }

    fn step(&mut self, _: Rc<Subtree>, _: Range<u32>) -> Rc<Subtree> {
        unreachable!("this stage does not apply under an engine")
    }

    /// Every sum is a value of the format already.
    fn narrow(&mut self, sum: Rc<Subtree>) -> Rc<Subtree> {
        sum
    }
}

impl Sums {
    fn new(precision: Precision, landings: &[(f64, Affine)]) -> Self {
        let (format, last) = (precision.format, precision.format.greatest_rank());
        let of_term = |&(level, _): &(f64, _)| {
            let product =
                |weight| precision.mul(precision.operand(weight), precision.operand(level));
            let weights = format.values_at(-last..=last).into_iter().chain([0.0]);
            weights
                .filter(|&w| !product(w).is_nan())
                .map(|w| (format.rank(product(w)), [w, 0.0]))
                .collect()
        };
        let ways = landings.iter().map(of_term).collect();
        Self { precision, levels: landings.len(), ways, known: FxHashMap::default() }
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
