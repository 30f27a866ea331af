//! A sum with its arithmetic fixed and its tree left open, as the subset recursions need it.

use std::collections::BTreeMap;

use exactnet_float::simd::Arithmetic;
use exactnet_float::simd::Precision;
use exactnet_float::{Format, bracket_product, bracket_sum, lowest_bit, power_of_two};
use exactnet_job::{Error, Result};
use exactnet_reduction::{BiasPosition, Scope};

use crate::Sum;
use crate::sum::arithmetic_of;

/// Equal products, or the bias where it is part of the tree.
pub struct Group {
    pub weight: f64,
    pub input: f64,
    /// The terms' indices; none for the bias.
    pub terms: Vec<u32>,
}

impl Group {
    pub fn is_bias(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn count(&self) -> usize {
        self.terms.len().max(1)
    }
}

/// The results of one operation, perhaps with repeats. There are several only where the scope
/// leaves the rounding open.
pub type Outcomes = Vec<f64>;

pub struct Rules {
    /// The bias first, if it is one, and then by ascending count.
    pub groups: Vec<Group>,
    precision: Precision,
    fma: bool,
    bias: f64,
    bias_position: BiasPosition,
    /// The formats that a value may be rounded to in turn, if it may also stay exact.
    optional_roundings: Option<Vec<Format>>,
    may_flush: bool,
}

impl Rules {
    /// Of an execution, all counts but its order.
    pub fn new(sum: &Sum, scope: &Scope) -> Result<Self> {
        let (execution, format) = (arithmetic_of(scope), sum.format);
        let single = Some(Format::FLOAT32).filter(|single| single.contains(&format));
        let is_portable = matches!(scope, Scope::Portable { .. });
        let mut rules = Self {
            groups: Vec::new(),
            precision: execution.precision(&format)?,
            fma: execution.fma,
            bias: sum.bias,
            // Where a zero joins makes no difference, unless it rounds the first product.
            bias_position: if sum.bias == 0.0 && !execution.fma {
                BiasPosition::Last
            } else {
                execution.bias_position
            },
            optional_roundings: is_portable.then(|| single.into_iter().chain([format]).collect()),
            may_flush: matches!(
                scope,
                Scope::AnyOrder { may_flush: true } | Scope::Portable { may_flush: true }
            ),
        };
        if is_portable {
            require_exact_in_f64(sum)?;
        }
        rules.groups = rules.group(sum);
        Ok(rules)
    }

    fn group(&self, sum: &Sum) -> Vec<Group> {
        let only_the_product_matters = self.is_fixed() && !self.fma;
        let mut groups = BTreeMap::new();
        for (index, &(weight, input)) in (0..).zip(&sum.products) {
            let key = if only_the_product_matters {
                [self.product(weight, input), 0.0]
            } else {
                [weight, input]
            };
            let new = || Group { weight, input, terms: Vec::new() };
            groups.entry(key.map(|x| (x + 0.0).to_bits())).or_insert_with(new).terms.push(index);
        }
        let bias = self.bias_is_in_the_tree().then(|| Group {
            weight: 1.0,
            input: self.bias,
            terms: Vec::new(),
        });
        let mut groups: Vec<Group> = bias.into_iter().chain(groups.into_values()).collect();
        groups.sort_by_key(Group::count);
        groups
    }

    pub fn counts(&self) -> Vec<usize> {
        self.groups.iter().map(Group::count).collect()
    }

    /// Whether each operation has one result.
    pub fn is_fixed(&self) -> bool {
        self.optional_roundings.is_none() && !self.may_flush
    }

    fn bias_is_in_the_tree(&self) -> bool {
        self.bias_position == BiasPosition::First
            || (self.optional_roundings.is_some() && self.bias != 0.0)
    }

    /// Whether a lone term joins a sum otherwise than another sum does.
    pub fn has_lone_joins(&self) -> bool {
        self.fma || self.bias_position == BiasPosition::First
    }

    /// Whether a subset of this size may be added to another as a finished sum. Otherwise only a
    /// lone term may join it: a bias that comes first starts a running sum of two terms or more.
    pub fn is_operand(&self, subset: usize, size: usize) -> bool {
        let has_bias = self.bias_position == BiasPosition::First && subset % 2 == 1;
        !self.has_lone_joins() || size >= 2 + usize::from(has_bias)
    }

    fn product(&self, weight: f64, input: f64) -> f64 {
        let arithmetic = &self.precision;
        arithmetic.mul(arithmetic.splat(weight), arithmetic.splat(input))
    }

    /// One term by itself.
    pub fn leaf(&self, group: &Group) -> Outcomes {
        if self.is_fixed() {
            return vec![self.product(group.weight, group.input)];
        }
        let mut outcomes = Vec::new();
        for weight in self.perhaps_flushed(group.weight) {
            for input in self.perhaps_flushed(group.input) {
                let is_exact = self.optional_roundings.is_some();
                let product = if is_exact { weight * input } else { self.product(weight, input) };
                // It may be flushed before rounding, even where that would make it normal.
                let (low, high) = bracket_product(weight, input);
                outcomes.extend(self.perhaps_flushed(low.abs().min(high.abs())).skip(1));
                self.round(product, |x| outcomes.push(x));
            }
        }
        outcomes
    }

    /// A lone term joins a running sum.
    pub fn join(&self, sum: f64, group: &Group) -> f64 {
        let arithmetic = &self.precision;
        let (weight, input) = (arithmetic.splat(group.weight), arithmetic.splat(group.input));
        if self.fma {
            arithmetic.fma(weight, input, sum)
        } else {
            arithmetic.add(sum, arithmetic.mul(weight, input))
        }
    }

    /// Whether [`Self::plus`] is plain `f64` addition: that is exact, or harmless (Figueroa).
    pub fn adds_in_f64(&self) -> bool {
        let accumulator = &self.precision.accumulator;
        self.optional_roundings.is_some()
            || accumulator.fraction_bits() <= 24
            || *accumulator == Format::FLOAT64
    }

    /// A number that [`Self::round`] takes to the results of `a ⊕ b`. It is monotone.
    #[inline(always)]
    pub fn plus(&self, a: f64, b: f64) -> f64 {
        if self.adds_in_f64() { a + b } else { self.precision.accumulator.add(a, b) }
    }

    /// Calls `emit` with each thing that a value may become. The least and the greatest of them
    /// are monotone in `x`.
    #[inline(always)]
    pub fn round(&self, x: f64, mut emit: impl FnMut(f64)) {
        let accumulator = &self.precision.accumulator;
        match &self.optional_roundings {
            None if self.precision.flush_subnormals => {
                emit(accumulator.flush(accumulator.round(x)))
            }
            None => emit(accumulator.round(x)),
            Some(formats) => {
                emit(x);
                formats.iter().for_each(|format| emit(format.round(x)));
                emit(formats.iter().fold(x, |x, format| format.round(x)));
            }
        }
        self.perhaps_flushed(x).skip(1).for_each(emit);
    }

    #[inline(always)]
    fn perhaps_flushed(&self, x: f64) -> impl Iterator<Item = f64> + use<> {
        let vanishes = self.may_flush && x.abs() < self.precision.format.least_normal();
        [x].into_iter().chain(vanishes.then_some(0.0))
    }

    /// From the sum of the whole tree to the neuron's result. It is monotone too.
    pub fn finish(&self, sum: f64) -> Outcomes {
        let arithmetic = &self.precision;
        let with_bias = |bias| match self.bias_position {
            _ if self.bias_is_in_the_tree() || self.optional_roundings.is_some() => {
                arithmetic.narrow(sum)
            }
            BiasPosition::AfterNarrowing => arithmetic.add_narrow(arithmetic.narrow(sum), bias),
            _ => arithmetic.narrow(arithmetic.add(sum, bias)),
        };
        let results = self.perhaps_flushed(arithmetic.splat(self.bias)).map(with_bias);
        results.flat_map(|result| self.perhaps_flushed(result)).map(|result| result + 0.0).collect()
    }
}

/// The portable scope lets values stay exact, and the recursions hold them in `f64`.
fn require_exact_in_f64(sum: &Sum) -> Result<()> {
    let format = &sum.format;
    let (mut mass, mut grid, mut is_exact) = (0.0, i32::MAX, true);
    for (weight, input) in
        sum.products.iter().copied().chain([(1.0, sum.bias)]).filter(|(_, x)| x.is_finite())
    {
        let (low, high) = bracket_product(weight, input);
        is_exact &= low == high;
        mass = bracket_sum(mass, high.abs()).1;
        grid = if high == 0.0 || !is_exact { grid } else { grid.min(lowest_bit(high)) };
    }
    // Rounding keeps values on the grid, saturation aside, and raises each by under one last place.
    let growth = 1.0 + power_of_two(-(format.fraction_bits() as i32));
    let mass =
        (0..=sum.products.len()).fold(mass, |mass, _| (mass + format.least_positive()) * growth);
    let grid = if format.has_infinity() { grid } else { grid.min(lowest_bit(format.greatest())) };
    if is_exact && mass < power_of_two(grid.saturating_add(53)) {
        return Ok(());
    }
    Err(Error::Limit(
        "an exact answer for the portable scope needs unrounded partial sums that fit in float64; \
         name an Execution, or call estimate_sum_bounds"
            .to_owned(),
    ))
}
