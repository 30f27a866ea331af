//! Bounds on one element of a product, over a scope.

use exactnet_float::{Bound, Format, Overflow};
use exactnet_job::{Result, reject};
use exactnet_reduction::{Accumulator, BiasPosition, NeuronBounder, Roundings, Scope, Totals};

use crate::Product;

/// Additions to spend on trying every tree of a short sum.
const BUDGET: usize = 1000;

/// A sum is bounded as a neuron in the accumulator's format, and is then rounded to the result's.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub sums: Roundings,
    pub result: Roundings,
    /// Whether a sum may also have more bits than the format that it is bounded in.
    may_be_finer: bool,
    /// Whether the bias may also be added after the sum has been rounded to the result's format.
    bias_may_follow: bool,
}

impl Rule {
    pub fn new(product: &Product, scope: &Scope) -> Result<Self> {
        let Product { format, result, .. } = *product;
        if scope.order.is_some()
            || scope.plainest().engine.is_some()
            || !scope.later_layers.is_empty()
        {
            reject!("a product takes one Execution, or a scope of every order");
        }
        let holder = scope.plainest().precision(&format)?.accumulator;
        product.require_bias(&holder)?;
        let is_mixed = matches!(scope.accumulator, Accumulator::Mixed(_));
        let accumulator = if is_mixed { scope.accumulator } else { Accumulator::Fixed(None) };
        let sums =
            Scope { accumulator, operands: scope.operands.or(Some(format)), ..scope.clone() };
        let Scope { rounding, flush_subnormals, .. } = *scope;
        let narrowing = Scope { rounding, flush_subnormals, ..Scope::ANY_ORDER };
        Ok(Self {
            sums: sums.roundings(&holder)?,
            result: narrowing.roundings(&result)?,
            may_be_finer: is_mixed && result != format,
            bias_may_follow: product.bias.is_some()
                && scope.bias_position.is_none_or(|it| it == BiasPosition::AfterNarrowing)
                && (is_mixed || result != holder),
        })
    }

    pub fn bounder(&self) -> NeuronBounder {
        NeuronBounder::new(self.sums, BUDGET)
    }

    /// Bounds an element from each of its terms.
    pub fn by_terms(
        &self,
        product: &Product,
        element: usize,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        let ([a, b], bias) = product.operands(element);
        let pairs = a.iter().zip(b).map(|(&a, &b)| (a, b));
        let is_finite = |&(a, b): &(f64, f64)| a.is_finite() && b.is_finite();
        let others = pairs.clone().chain([(1.0, bias)]).filter(|pair| !is_finite(pair));
        let infinite: f64 = others.clone().map(|(a, b)| a * b).sum();
        if infinite.is_nan() {
            return Bound::NAN;
        }
        let mut sum = |bias: f64| {
            let finite = pairs.clone().filter(is_finite).map(|(a, b)| (a, Bound::of(b)));
            Some(bounder.bound(finite, bias))
        };
        let finite_bias = if bias.is_finite() { bias } else { 0.0 };
        let finite = self.finish(&mut sum, finite_bias).expect("there is a sum");
        if infinite == 0.0 {
            return finite;
        }
        let (holder, result) = (self.sums.format(), self.result.format());
        if [holder, result].iter().any(|format| format.overflow() != Overflow::Infinity) {
            return Bound::ANYTHING;
        }
        // It stays that infinity, unless it meets the other one, or a factor that was flushed.
        let is_tiny = |(a, b): (f64, f64)| a.abs().min(b.abs()) < product.format.least_normal();
        let may_vanish = self.sums.may_flush() && others.clone().any(is_tiny);
        let nan_possible = finite.nan_possible || finite.includes(-infinite) || may_vanish;
        Bound { nan_possible, ..Bound::of(infinite) }
    }

    /// Bounds an element from the totals of its finite products. `None` if a sum may overflow.
    #[inline]
    pub fn by_totals(&self, totals: Totals, bias: f64) -> Option<Bound> {
        let with = |bias: f64| {
            if bias == 0.0 { totals } else { totals.with(self.sums.flushable(Bound::of(bias))) }
        };
        self.finish(|bias| self.sums.bound_totals(with(bias)), bias)
    }

    /// `sum` bounds the products together with a given bias.
    #[inline]
    fn finish(&self, mut sum: impl FnMut(f64) -> Option<Bound>, bias: f64) -> Option<Bound> {
        let joined = self.narrow(sum(bias)?);
        let bias = self.result.flushable(Bound::of(bias));
        if !self.bias_may_follow || bias == Bound::ZERO {
            return Some(joined);
        }
        Some(joined.hull(self.result.finish(loose_sum(self.narrow(sum(0.0)?), bias))))
    }

    #[inline]
    fn narrow(&self, sum: Bound) -> Bound {
        self.result.finish(if self.may_be_finer { unrounded(sum, self.sums.format()) } else { sum })
    }
}

/// Holds every number that rounds to a value of the format within `x`.
fn unrounded(x: Bound, format: &Format) -> Bound {
    if !x.has_numbers()
        || (x.magnitude() >= format.greatest() && format.overflow() != Overflow::Infinity)
    {
        return Bound::ANYTHING;
    }
    let top = format.rank(format.top());
    let beside = |end, step: i64| format.at_rank((format.rank(end) + step).clamp(-top, top));
    Bound { least: beside(x.least, -1), greatest: beside(x.greatest, 1), ..x }
}

/// Holds the sums of their members. It gives up where `∞ − ∞` is possible, or one has no numbers.
pub(crate) fn loose_sum(a: Bound, b: Bound) -> Bound {
    let is_plain = a.has_numbers() && b.has_numbers() && !a.may_oppose(b);
    if is_plain { a.plus(b) } else { Bound::ANYTHING }
}
