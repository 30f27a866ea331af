//! Bounds on a neuron over every summation tree.

use std::cell::RefCell;

use exactnet_float::Bound;
use rustc_hash::FxHashMap;

use crate::cutting::Cutting;
use crate::outer::{exact_in_every_order, outer_bound};
use crate::roundings::Accumulation;
use crate::{Roundings, Subsets};

/// A thread forgets its [`Solved`] sums when it has this many.
const MOST_SOLVED: usize = 1 << 12;

/// Sums that have been bounded over every tree under these roundings, by the bits of their groups.
/// A constructed network has the same few sums of truth values at nearly every input.
#[derive(Default)]
struct Solved {
    roundings: Option<Roundings>,
    sums: FxHashMap<Vec<[u64; 4]>, Bound>,
}

thread_local! {
    static SOLVED: RefCell<Solved> = RefCell::default();
}

/// Bounds neurons one after another, reusing its memory.
#[derive(Debug)]
pub struct NeuronBounder {
    roundings: Roundings,
    /// The most additions to spend on a neuron before settling for looser bounds.
    budget: usize,
    /// The weights and inputs of the terms, where an engine may cut them.
    products: Vec<(f64, Bound)>,
    terms: Vec<Bound>,
    groups: Vec<(Bound, usize)>,
    /// The last neuron's terms, bias and bound, since its neighbour often has the same.
    previous: (Vec<Bound>, Bound, Bound),
}

impl NeuronBounder {
    pub fn new(roundings: Roundings, budget: usize) -> Self {
        let previous = (Vec::new(), Bound::EMPTY, Bound::EMPTY);
        Self {
            roundings,
            budget,
            products: Vec::new(),
            terms: Vec::new(),
            groups: Vec::new(),
            previous,
        }
    }

    #[inline]
    pub fn roundings(&self) -> &Roundings {
        &self.roundings
    }

    /// The pre-activation of a neuron with these weights and inputs.
    pub fn bound(&mut self, inputs: impl IntoIterator<Item = (f64, Bound)>, bias: f64) -> Bound {
        let inputs = inputs.into_iter().filter(|&(_, input)| input != Bound::ZERO);
        if let Some(cutting) = self.roundings.cutting {
            self.products.clear();
            self.products
                .extend(inputs.filter(|&(weight, input)| weight != 0.0 || !input.is_finite()));
            return self.bound_with_cuts(&cutting, bias);
        }
        let roundings = &self.roundings;
        self.terms.clear();
        let mut last = (0.0, Bound::ZERO);
        for (weight, input) in inputs {
            let term = roundings.product(weight, input);
            if term != Bound::ZERO {
                self.terms.push(term);
                last = (weight, input);
            }
        }
        let bias_term = roundings.flushable(Bound::of(bias));
        match self.terms[..] {
            [] => bias_term,
            [_] => roundings.affine(last.0, last.1, bias),
            [a, b] if bias == 0.0 => roundings.last_add(a, b),
            _ => self.bound_many(bias_term),
        }
    }

    fn bound_with_cuts(&mut self, cutting: &Cutting, bias: f64) -> Bound {
        let Self { roundings, products, terms, .. } = self;
        if products.len() <= usize::from(!cutting.cuts_outward) {
            let (weight, input) = products.first().copied().unwrap_or((0.0, Bound::ZERO));
            return roundings.affine(weight, input, bias);
        }
        let Some(grid) = roundings.grid(cutting, products, bias) else {
            let anew =
                |mixed| Self::new(mixed, self.budget).bound(self.products.iter().copied(), bias);
            return self.roundings.for_overflow().map_or(Bound::ANYTHING, anew);
        };
        terms.clear();
        terms.extend(products.iter().map(|&(weight, input)| roundings.product(weight, input)));
        let bias = roundings.flushable(Bound::of(bias));
        if roundings.accumulation == Accumulation::Fixed {
            return roundings.sum_on_grid(grid, terms, bias);
        }
        terms.iter_mut().for_each(|term| *term = roundings.term_on_grid(grid, *term));
        let bias = roundings.term_on_grid(grid, bias);
        self.bound_many(bias)
    }

    fn bound_many(&mut self, bias: Bound) -> Bound {
        if self.previous.1 == bias && self.previous.0 == self.terms {
            return self.previous.2;
        }
        self.previous.0.clone_from(&self.terms);
        let (roundings, products) = (self.roundings, self.terms.len());
        let result = roundings.with_bias(bias, |joining| {
            self.terms.truncate(products);
            self.terms.extend((joining != Bound::ZERO).then_some(joining));
            self.narrowed_sum()
        });
        (self.previous.1, self.previous.2) = (bias, result);
        result
    }

    /// The sum of the terms, rounded to the format.
    fn narrowed_sum(&mut self) -> Bound {
        if let Some(sum) = exact_in_every_order(&self.terms, &self.roundings) {
            self.roundings.finish(sum)
        } else if self.group() {
            SOLVED.with_borrow_mut(|solved| self.solved_once(solved))
        } else {
            self.roundings.finish(outer_bound(&self.terms, &self.roundings))
        }
    }

    /// Gathers equal terms. False if trying all splits would pass the budget.
    fn group(&mut self) -> bool {
        self.groups.clear();
        // The pairs of a subset and a part of it, which are twice the additions to make.
        let mut pairs = 1usize;
        for &term in &self.terms {
            let found = self.groups.iter().position(|&(value, _)| value == term);
            let index = found.unwrap_or_else(|| {
                self.groups.push((term, 0));
                self.groups.len() - 1
            });
            let count = &mut self.groups[index].1;
            *count += 1;
            pairs = pairs * (*count + 2) / *count;
            if pairs / 2 > self.budget {
                return false;
            }
        }
        true
    }

    fn solved_once(&self, Solved { roundings, sums }: &mut Solved) -> Bound {
        if *roundings != Some(self.roundings) || sums.len() == MOST_SOLVED {
            *roundings = Some(self.roundings);
            sums.clear();
        }
        let bits = |&(Bound { least, greatest, nan_possible }, count): &(Bound, usize)| {
            [least.to_bits(), greatest.to_bits(), nan_possible.into(), count as u64]
        };
        *sums.entry(self.groups.iter().map(bits).collect()).or_insert_with(|| self.over_splits())
    }

    /// The hull of the sums under every tree, rounded to the format.
    fn over_splits(&self) -> Bound {
        let subsets = Subsets::new(self.groups.iter().map(|&(_, count)| count));
        let sums = subsets.solve(Bound::EMPTY, |splits| {
            let is_last = splits.subset == subsets.whole();
            let add = if is_last { Roundings::last_add } else { Roundings::add };
            let lone_term = subsets.lone_group(splits.subset).map(|group| self.groups[group].0);
            splits.pairs().map(|[&a, &b]| add(&self.roundings, a, b)).chain(lone_term).collect()
        });
        sums[subsets.whole()]
    }
}
