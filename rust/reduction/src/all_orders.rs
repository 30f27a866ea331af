//! Bounds on a neuron over every summation tree.
//!
//! The sum of a set of terms is the `⊕` of the sums of two parts, so its bounds are the hull over
//! all splits. Equal terms are interchangeable, which turns subsets into counts.

use exactnet_float::Bound;

use crate::Roundings;
use crate::outer::outer_bound;

/// Bounds neurons one after another, reusing its memory.
#[derive(Debug)]
pub struct NeuronBounder {
    roundings: Roundings,
    /// The most additions to spend on a neuron before settling for looser bounds.
    budget: usize,
    terms: Vec<Bound>,
    groups: Vec<(Bound, usize)>,
    subsets: Vec<Bound>,
    /// Neighbouring neurons of a sparse layer often have the same terms.
    previous: (Vec<Bound>, f64, Bound),
}

impl NeuronBounder {
    pub fn new(roundings: Roundings, budget: usize) -> Self {
        let previous = (Vec::new(), f64::NAN, Bound::EMPTY);
        Self {
            roundings,
            budget,
            terms: Vec::new(),
            groups: Vec::new(),
            subsets: Vec::new(),
            previous,
        }
    }

    #[inline]
    pub fn roundings(&self) -> &Roundings {
        &self.roundings
    }

    /// The pre-activation of a neuron with these weights and inputs.
    pub fn bound(&mut self, inputs: impl IntoIterator<Item = (f64, Bound)>, bias: f64) -> Bound {
        let roundings = &self.roundings;
        self.terms.clear();
        let mut last = (0.0, Bound::ZERO);
        for (weight, input) in inputs.into_iter().filter(|&(_, input)| input != Bound::ZERO) {
            let term = roundings.product(weight, input);
            if term != Bound::ZERO {
                self.terms.push(term);
                last = (weight, input);
            }
        }
        let bias_term = roundings.operand(Bound::of(bias));
        match self.terms[..] {
            [] => bias_term,
            [_] => roundings.affine(last.0, last.1, bias),
            [a, b] if bias == 0.0 => roundings.last_add(a, b),
            _ => self.bound_many(bias, bias_term),
        }
    }

    fn bound_many(&mut self, bias: f64, bias_term: Bound) -> Bound {
        if self.previous.1 == bias && self.previous.0 == self.terms {
            return self.previous.2;
        }
        self.previous.0.clone_from(&self.terms);
        let bias_joins_anywhere = self.roundings.is_mixed() && bias != 0.0;
        if bias_joins_anywhere {
            self.terms.push(bias_term);
        }
        let sum = if self.group() {
            self.over_splits()
        } else {
            outer_bound(&self.terms, &self.roundings)
        };
        let result = if self.roundings.is_mixed() {
            self.roundings.settle(sum)
        } else {
            self.roundings.last_add(sum, bias_term)
        };
        (self.previous.1, self.previous.2) = (bias, result);
        result
    }

    /// Gathers equal terms. False if trying all splits would pass the budget.
    fn group(&mut self) -> bool {
        self.groups.clear();
        // Pairs of a subset and a part of it.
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

    /// Subsets are numbered in mixed radix, with a digit for each group's count.
    fn over_splits(&mut self) -> Bound {
        let total: usize = self.groups.iter().map(|&(_, count)| count + 1).product();
        self.subsets.clear();
        self.subsets.resize(total, Bound::EMPTY);
        let mut strides = Vec::with_capacity(self.groups.len());
        let mut stride = 1;
        for &(term, count) in &self.groups {
            self.subsets[stride] = term;
            strides.push(stride);
            stride *= count + 1;
        }
        let mut parts = Vec::new();
        for whole in 2..total {
            parts.clear();
            parts.push(0);
            for (&stride, &(_, count)) in strides.iter().zip(&self.groups) {
                for index in 0..parts.len() * (whole / stride % (count + 1)) {
                    parts.push(parts[index] + stride);
                }
            }
            let add = if whole == total - 1 && self.roundings.is_mixed() {
                Roundings::last_add
            } else {
                Roundings::add
            };
            let splits = parts[1..].iter().take_while(|&&part| 2 * part <= whole);
            let sums = splits
                .map(|&part| add(&self.roundings, self.subsets[part], self.subsets[whole - part]));
            self.subsets[whole] = sums.fold(self.subsets[whole], Bound::hull);
        }
        self.subsets[total - 1]
    }
}
