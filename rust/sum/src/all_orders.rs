//! Bounds on a neuron over every summation tree.

use exactnet_float::Bound;

use crate::cut_affine::CutAffine;
use crate::cutting::Cutting;
use crate::outer::{exact_in_every_order, outer_bound};
use crate::recent::{self, Key};
use crate::roundings::Accumulation;
use crate::{Roundings, Subsets};

/// A longer sum seldom comes up again, and is not remembered.
const MOST_REMEMBERED_TERMS: usize = 128;

/// Bounds neurons one after another, reusing its memory.
#[derive(Debug)]
pub struct NeuronBounder {
    roundings: Roundings,
    /// The most additions to spend on a neuron before settling for looser bounds.
    budget: usize,
    /// Stands for the roundings in the key of a [`recent`] bound.
    number: u64,
    /// The weights and inputs of the terms.
    products: Vec<(f64, Bound)>,
    terms: Vec<Bound>,
    groups: Vec<(Bound, usize)>,
}

impl NeuronBounder {
    pub fn new(roundings: Roundings, budget: usize) -> Self {
        let (products, terms, groups) = Default::default();
        let number = recent::number_of(&roundings);
        Self { roundings, budget, number, products, terms, groups }
    }

    #[inline]
    pub fn roundings(&self) -> &Roundings {
        &self.roundings
    }

    /// The pre-activation of a neuron with one input.
    #[inline(always)]
    pub fn affine(&self, weight: f64, input: Bound, bias: f64) -> Bound {
        // Without cuts, computing it is quicker than looking it up.
        let roundings = &self.roundings;
        let is_uncut = |cutting| CutAffine { roundings, cutting, weight, bias }.is_never_cut(input);
        if roundings.cutting.as_ref().is_none_or(is_uncut) {
            return roundings.affine_without_cuts(weight, input, bias);
        }
        let key = Key { roundings: self.number, budget: None, bias };
        recent::or_else(key, &[(weight, input)], || self.roundings.affine(weight, input, bias))
            .in_registers()
    }

    /// The pre-activation of a neuron with these weights and inputs.
    #[inline]
    pub fn bound(&mut self, inputs: impl IntoIterator<Item = (f64, Bound)>, bias: f64) -> Bound {
        let mut products = std::mem::take(&mut self.products);
        products.clear();
        for (weight, input) in inputs {
            // Zero times an operand that is infinite, or that overflows when converted, is NaN.
            let is_zero = weight == 0.0 && self.roundings.converted(input).is_finite();
            if input != Bound::ZERO && !is_zero {
                products.push((weight, input));
            }
        }
        let key = Key { roundings: self.number, budget: Some(self.budget), bias };
        // Without engines, one product is quicker to compute than to look up.
        let fewest = if self.roundings.cutting.is_some() { 1 } else { 2 };
        let bound = match (fewest..=MOST_REMEMBERED_TERMS).contains(&products.len()) {
            true => recent::or_else(key, &products, || self.bound_products(&products, bias)),
            false => self.bound_products(&products, bias),
        };
        self.products = products;
        bound
    }

    fn bound_products(&mut self, products: &[(f64, Bound)], bias: f64) -> Bound {
        if let Some(cutting) = self.roundings.cutting {
            return self.bound_with_cuts(&cutting, products, bias);
        }
        let roundings = &self.roundings;
        self.terms.clear();
        let mut last = (0.0, Bound::ZERO);
        for &(weight, input) in products {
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

    fn bound_with_cuts(
        &mut self,
        cutting: &Cutting,
        products: &[(f64, Bound)],
        bias: f64,
    ) -> Bound {
        let Self { roundings, terms, .. } = self;
        if products.len() <= usize::from(!cutting.cuts_outward) {
            let (weight, input) = products.first().copied().unwrap_or((0.0, Bound::ZERO));
            return roundings.affine(weight, input, bias);
        }
        let Some(grid) = roundings.grid(cutting, products, bias) else {
            let anew = |mixed| Self::new(mixed, self.budget).bound(products.iter().copied(), bias);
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
        let (roundings, products) = (self.roundings, self.terms.len());
        roundings.with_bias(bias, |joining| {
            self.terms.truncate(products);
            self.terms.extend((joining != Bound::ZERO).then_some(joining));
            self.narrowed_sum()
        })
    }

    /// The sum of the terms, rounded to the format.
    fn narrowed_sum(&mut self) -> Bound {
        if let Some(sum) = exact_in_every_order(&self.terms, &self.roundings) {
            self.roundings.finish(sum)
        } else if self.group() {
            self.over_splits()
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
