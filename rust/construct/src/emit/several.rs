//! Targets as sums of several terms, for levels that no one weight scales to them.
//!
//! Such a sum depends on its tree. Each leaf gets a block of the last hidden layer. What each node
//! of the block's subtree can sum to is found from the terms up, and the target is then divided
//! from the root down.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use exactnet_base::{ConstructionStage, Result};
use exactnet_float::{Arithmetic, Precision, print};
use exactnet_sum::{BiasPosition, Execution, Summands, Summation};
use rustc_hash::FxHashMap;

use super::{Landings, Outputs};
use crate::assemble::Assembly;
use crate::context::Context;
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
    let sizes: Vec<f64> = context.levels().map(f64::abs).collect();
    let within = |least: f64, most: f64| -> u64 {
        (0..sizes.len()).filter(|&i| least <= sizes[i] && sizes[i] <= most).map(|i| 1 << i).sum()
    };
    let (least, greatest) = sizes.iter().fold((f64::MAX, 0.0), |(a, b), &x| (x.min(a), x.max(b)));
    vec![
        within(context.format.least_normal().min(greatest), least.max(1.249)),
        within(greatest.min(1.0), f64::MAX),
    ]
    .into_iter()
    .filter(|&mask| mask != 0)
    .collect()
}

pub fn write(
    layers: &mut Assembly,
    context: &Context,
    execution: &Execution,
    landings: &Landings,
    targets: &[&[f64]],
    sources: &[Vec<u32>],
) -> Result<Outputs> {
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
            for sources in sources {
                for (_, step) in landings.iter().cycle().take(copies) {
                    layers.neuron(*step, sources);
                }
            }
            return Ok(outputs);
        };
        if copies >= MOST_COPIES {
            let reason = format!("found no sum of up to {copies} terms that is {}", print(target));
            return Err(failure(ConstructionStage::Emit, reason));
        }
        copies += copies.div_ceil(4) * 2;
    }
}

/// By the rank of each sum that can be made: the weight of a term, or the two parts of an addition.
type Ways = BTreeMap<i64, [f64; 2]>;

/// `ways` indexes [`Sums::ways`].
struct Node {
    ways: usize,
    shape: Shape,
}

enum Shape {
    Term(u32),
    Sum(Rc<Node>, Rc<Node>),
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
    type Sum = Rc<Node>;

    fn term(&mut self, copy: u32) -> Rc<Node> {
        Rc::new(Node { ways: copy as usize % self.levels, shape: Shape::Term(copy) })
    }

    fn add(&mut self, a: Rc<Node>, b: Rc<Node>) -> Rc<Node> {
        Rc::new(Node { ways: self.add_ways(a.ways, b.ways), shape: Shape::Sum(a, b) })
    }

    fn fuse(&mut self, _: Rc<Node>, _: u32) -> Rc<Node> {
        unreachable!("this stage does not apply under FMA")
    }

    fn step(&mut self, _: Rc<Node>, _: Range<u32>) -> Rc<Node> {
        unreachable!("this stage does not apply under an engine")
    }

    /// Every sum is a value of the format already.
    fn narrow(&mut self, sum: Rc<Node>) -> Rc<Node> {
        sum
    }
}

impl Sums {
    fn new(precision: Precision, landings: &Landings) -> Self {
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

    fn divide(&self, node: &Node, sum: f64, weights: &mut BTreeMap<u32, f64>) -> Option<()> {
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
