//! A sum with its arithmetic given and its tree left open, as the subset recursion needs it.

use std::collections::BTreeMap;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Format, Precision, Rounding, bracket_product};
use exactnet_sum::{BiasPosition, Freedom, Neuron, Scope, Subsets, Summands};

use crate::Sum;

/// Equal products, or the bias where it is part of the tree.
pub struct Group {
    weight: f64,
    input: f64,
    /// The terms' indices; none for the bias.
    pub terms: Vec<u32>,
}

pub struct UnorderedSum {
    /// The bias first, if it is one, and then by ascending count.
    pub groups: Vec<Group>,
    pub subsets: Subsets,
    precision: Precision,
    fma: bool,
    /// Whether each product may also stay exact.
    may_fuse: bool,
    bias: f64,
    /// `None` if the bias may join anywhere.
    bias_position: Option<BiasPosition>,
    /// The formats that a value may be rounded to in turn, if it may also stay exact.
    optional_roundings: Option<Vec<Format>>,
    may_flush: bool,
}

impl UnorderedSum {
    pub fn new(sum: &Sum, scope: &Scope) -> Result<Self> {
        let (format, plainest) = (sum.format, scope.plainest());
        let (fma, is_mixed) = (plainest.fma, scope.allows(Freedom::Accumulator));
        assert_eq!(is_mixed, scope.allows(Freedom::Bias), "a sum under {scope} is not restated");
        // Among optional roundings, a product that stays exact is as good as fused.
        let may_fuse = scope.allows(Freedom::Fma) && !is_mixed;
        if is_mixed {
            sum.require_exact_in_f64()?;
        } else if may_fuse {
            sum.require_products_in_f64()?;
        }
        // Values are stored in float64 anyway.
        let wider = scope.optional_accumulators(&format).filter(|&it| it != Format::FLOAT64);
        // Where a zero joins makes no difference, unless it saves the first product a rounding.
        let is_moot = sum.bias() == 0.0 && !fma;
        let mut unordered = Self {
            groups: Vec::new(),
            subsets: Subsets::new([]),
            precision: plainest.precision(&format)?,
            fma,
            may_fuse,
            bias: sum.bias(),
            bias_position: if is_moot { Some(BiasPosition::Last) } else { scope.bias_position() },
            optional_roundings: is_mixed.then(|| wider.chain([format]).collect()),
            may_flush: scope.allows(Freedom::Flushing),
        };
        unordered.groups = unordered.group(sum);
        Ok(Self { subsets: Subsets::new(unordered.counts()), ..unordered })
    }

    fn group(&self, sum: &Sum) -> Vec<Group> {
        let only_the_product_matters = self.is_fixed() && !self.fma;
        let mut groups = BTreeMap::new();
        for (index, &(weight, input)) in (0..).zip(&sum.products) {
            let key = if only_the_product_matters {
                [self.neuron(weight, input).term(0), 0.0]
            } else {
                [weight, input]
            };
            let new = || Group { weight, input, terms: Vec::new() };
            groups.entry(key.map(|x| (x + 0.0).to_bits())).or_insert_with(new).terms.push(index);
        }
        let bias = Group { weight: 1.0, input: self.bias, terms: Vec::new() };
        let is_in_the_tree = matches!(self.bias_position, None | Some(BiasPosition::First));
        let mut groups: Vec<Group> =
            is_in_the_tree.then_some(bias).into_iter().chain(groups.into_values()).collect();
        groups.sort_by_key(|group| group.terms.len());
        groups
    }

    pub fn counts(&self) -> Vec<usize> {
        self.groups.iter().map(|group| group.terms.len().max(1)).collect()
    }

    /// Whether each operation has one result.
    fn is_fixed(&self) -> bool {
        self.optional_roundings.is_none() && !self.may_flush && !self.may_fuse
    }

    /// Whether a lone term joins a sum otherwise than another sum does.
    fn has_lone_joins(&self) -> bool {
        self.fma || self.bias_position == Some(BiasPosition::First)
    }

    /// Whether the subset can be one part of an ordinary split. With FMA a lone term cannot, and a
    /// bias that comes first must take in two terms before it meets another sum.
    pub fn is_operand(&self, subset: usize) -> bool {
        let has_bias = self.bias_position == Some(BiasPosition::First) && subset % 2 == 1;
        !self.has_lone_joins() || self.subsets.size(subset) >= 2 + usize::from(has_bias)
    }

    /// The groups whose terms can join the rest of the subset last, where that is no ordinary split.
    pub fn joining_groups(&self, subset: usize) -> impl Iterator<Item = usize> {
        let counts = self.subsets.counts_in(subset).enumerate();
        let counts = counts.take(if self.has_lone_joins() { usize::MAX } else { 0 });
        counts.filter(|&(group, n)| n > 0 && !self.groups[group].terms.is_empty()).map(|it| it.0)
    }

    /// Calls `emit` with each sum of a subset. `operand` returns those of the subsets that are
    /// operands: all of them, or for an interval its ends, since every operation is monotone.
    pub fn each_sum<I: IntoIterator<Item = f64>>(
        &self,
        subset: usize,
        operand: &impl Fn(usize) -> I,
        emit: &mut dyn FnMut(f64),
    ) {
        if self.is_operand(subset) {
            operand(subset).into_iter().for_each(emit);
        } else {
            self.each_unsplit_sum(subset, operand, emit);
        }
    }

    /// The same for the sums that no ordinary split produces: those of a single term, and those of
    /// a running sum that a lone term has joined.
    pub fn each_unsplit_sum<I: IntoIterator<Item = f64>>(
        &self,
        subset: usize,
        operand: &impl Fn(usize) -> I,
        emit: &mut dyn FnMut(f64),
    ) {
        if let Some(group) = self.subsets.lone_group(subset) {
            return self.each_product(&self.groups[group], emit);
        }
        for group in self.joining_groups(subset) {
            let rest = subset - self.subsets.single(group);
            self.each_sum(rest, operand, &mut |sum| emit(self.join(sum, group)));
        }
    }

    /// A neuron with this one term and the sum's bias.
    fn neuron(&self, weight: f64, input: f64) -> Neuron<&Precision, impl Fn(usize) -> (f64, f64)> {
        let arithmetic = &self.precision;
        let term = move |_| (weight, arithmetic.operand(input));
        Neuron { arithmetic, bias: arithmetic.bias(self.bias), term }
    }

    fn each_product(&self, group: &Group, emit: &mut dyn FnMut(f64)) {
        for weight in self.perhaps_flushed(group.weight) {
            for input in self.perhaps_flushed(group.input) {
                // It may be flushed before rounding, even where that would make it normal.
                let (low, high) = bracket_product(weight, input);
                self.flushed_sum(low.abs().min(high.abs())).into_iter().for_each(&mut *emit);
                if self.may_fuse {
                    emit(weight * input);
                }
                match self.optional_roundings {
                    Some(_) => self.round(weight * input, &mut *emit),
                    None => self.round(self.neuron(weight, input).term(0), &mut *emit),
                }
            }
        }
    }

    /// A lone term of the group joins a running sum.
    pub fn join(&self, sum: f64, group: usize) -> f64 {
        let mut neuron = self.neuron(self.groups[group].weight, self.groups[group].input);
        if self.fma { neuron.fuse(sum, 0) } else { self.precision.add(sum, neuron.term(0)) }
    }

    /// Whether [`Self::plus`] is plain `f64` addition. That is so where it is exact, or so fine
    /// that rounding it again gives what rounding once would.
    pub fn adds_in_f64(&self) -> bool {
        let accumulator = &self.precision.accumulator;
        let is_plain = self.precision.rounding == Rounding::NearestEven && !self.may_fuse;
        self.optional_roundings.is_some()
            || (is_plain && (accumulator.fraction_bits() <= 24 || *accumulator == Format::FLOAT64))
    }

    /// A number that [`Self::round`] takes to the results of `a ⊕ b`. It is monotone.
    #[inline(always)]
    pub fn plus(&self, a: f64, b: f64) -> f64 {
        if self.adds_in_f64() {
            return a + b;
        }
        let Precision { accumulator, rounding, .. } = &self.precision;
        let sum = accumulator.add_by(a, b, *rounding);
        // A sum that only rounding makes normal may be flushed too, so `round` must see it as it was.
        match self.may_flush && sum.abs() == accumulator.least_normal() {
            true => Format::FLOAT64.add_by(a, b, Rounding::Odd).clamp(-sum.abs(), sum.abs()),
            false => sum,
        }
    }

    /// Calls `emit` with each thing that a value may become. The least and the greatest of them
    /// are monotone in `x`.
    #[inline(always)]
    pub fn round(&self, x: f64, mut emit: impl FnMut(f64)) {
        let Precision { accumulator, rounding, .. } = &self.precision;
        match &self.optional_roundings {
            None if self.precision.flush_subnormals => {
                emit(accumulator.flush(accumulator.round_by(x, *rounding)))
            }
            None => emit(accumulator.round_by(x, *rounding)),
            Some(formats) => {
                emit(x);
                formats.iter().for_each(|format| emit(format.round(x)));
                emit(formats.iter().fold(x, |x, format| format.round(x)));
            }
        }
        self.flushed_sum(x).into_iter().for_each(emit);
    }

    /// Zero, if a product or a partial sum of this size may become that.
    #[inline(always)]
    fn flushed_sum(&self, x: f64) -> Option<f64> {
        (self.may_flush && x.abs() < self.precision.accumulator.least_normal()).then_some(0.0)
    }

    #[inline(always)]
    fn perhaps_flushed(&self, x: f64) -> impl Iterator<Item = f64> + use<> {
        let vanishes = self.may_flush && x.abs() < self.precision.format.least_normal();
        [x].into_iter().chain(vanishes.then_some(0.0))
    }

    /// The neuron's results, from a sum of the whole tree. They are monotone in it too.
    pub fn finish(&self, sum: f64) -> impl Iterator<Item = f64> {
        // In the portable scope the bias is zero, or is in the sum as one that comes first is.
        let position = self.bias_position.filter(|_| self.optional_roundings.is_none());
        let position = position.unwrap_or(BiasPosition::First);
        // What is narrowed may be flushed on the way. That is the sum, unless a bias joins it first.
        let is_narrowed = position != BiasPosition::Last || self.bias == 0.0;
        let sums = self.perhaps_flushed(sum).take(if is_narrowed { 2 } else { 1 });
        let results = sums.flat_map(move |sum| {
            let with_bias = move |bias| position.finish(&self.precision, sum, bias);
            self.perhaps_flushed(self.precision.bias(self.bias)).map(with_bias)
        });
        results.flat_map(|result| self.perhaps_flushed(result)).map(|result| result + 0.0)
    }
}
