//! A linear inequality in a network's inputs and outputs, which is decided exactly.

use std::sync::Arc;

use exactnet_float::{Bound, bracket_ratio, decompose};
use num_bigint::{BigInt, BigUint, Sign};

use crate::domains::lines::line::{FEW_ROUNDINGS, UNDERFLOWS};

/// A sum of variables times whole numbers is at most a limit, or is below it.
///
/// The network's inputs are numbered first, and then its outputs. Where opposite infinities meet in
/// the sum, it counts as equal to the limit, so two outputs that are both infinite tie.
#[derive(Clone, Debug)]
pub struct Inequality {
    // Shared, since the clauses of a property repeat a few inequalities a great many times.
    terms: Arc<[(usize, BigInt)]>,
    limit: Arc<BigInt>,
    is_strict: bool,
    /// The terms in `f64`, all scaled by one power of two so that no coefficient passes 1.
    rough_terms: Arc<[(usize, f64)]>,
    /// The limit on that scale, rounded up.
    rough_limit: f64,
}

impl Inequality {
    /// Terms of one variable are added up.
    pub fn new(mut terms: Vec<(usize, BigInt)>, limit: BigInt, is_strict: bool) -> Self {
        terms.sort();
        let total = |run: &[(usize, BigInt)]| (run[0].0, run.iter().map(|(_, it)| it).sum());
        terms = terms.chunk_by(|a, b| a.0 == b.0).map(total).collect();
        terms.retain(|(_, coefficient)| coefficient.sign() != Sign::NoSign);
        let bits = terms.iter().map(|(_, coefficient)| coefficient.bits()).max().unwrap_or(0);
        let scale = BigUint::from(1u8) << bits;
        let rough = |number| bracket_ratio(number, &scale).1;
        let rough_terms = terms.iter().map(|(variable, it)| (*variable, rough(it))).collect();
        let (rough_limit, terms, limit) = (rough(&limit), terms.into(), limit.into());
        Self { rough_limit, rough_terms, terms, limit, is_strict }
    }

    /// Two variables, if it implies that the first is at most the second.
    pub(crate) fn comparison(&self) -> Option<[usize; 2]> {
        let [(a, of_a), (b, of_b)] = &self.terms[..] else { return None };
        let is_comparison = *of_a == -of_b && self.limit.sign() != Sign::Plus;
        is_comparison.then(|| if of_a.sign() == Sign::Plus { [*a, *b] } else { [*b, *a] })
    }

    /// The terms in `f64`, scaled so that no coefficient passes 1.
    pub fn rough_terms(&self) -> &[(usize, f64)] {
        &self.rough_terms
    }

    /// Whether it is true for some numbers within the variables' ranges.
    pub(crate) fn may_hold(&self, range: impl Fn(usize) -> Bound) -> bool {
        self.holds(
            |variable, rises| if rises { range(variable).least } else { range(variable).greatest },
        )
    }

    /// Whether it is true for all of them.
    pub(crate) fn must_hold(&self, range: impl Fn(usize) -> Bound) -> bool {
        self.holds(
            |variable, rises| if rises { range(variable).greatest } else { range(variable).least },
        )
    }

    /// `value` takes the variable, and whether the sum rises with it.
    fn holds(&self, value: impl Fn(usize, bool) -> f64) -> bool {
        // Every finite `f64` is a whole multiple of two to the minus this.
        const SHIFT: i32 = 1074;
        let (mut excess, mut infinities) = (-(&*self.limit << SHIFT), Bound::EMPTY);
        for (variable, coefficient) in self.terms.iter() {
            let rises = coefficient.sign() == Sign::Plus;
            let x = value(*variable, rises);
            if x.is_finite() {
                let (significand, exponent) = decompose(x);
                let term = (coefficient * significand) << (exponent + SHIFT);
                excess += if x < 0.0 { -term } else { term };
            } else {
                infinities = infinities.hull(Bound::of(if rises { x } else { -x }));
            }
        }
        match (infinities.has_numbers(), infinities.point()) {
            (true, Some(infinity)) => infinity < 0.0,
            (true, None) => !self.is_strict,
            (false, _) => excess < BigInt::from(u8::from(!self.is_strict)),
        }
    }

    /// Wherever it holds within these finite ranges, the sum of the rough terms is at most this.
    pub(crate) fn rough_limit(&self, range: impl Fn(usize) -> Bound) -> f64 {
        let slack = |&(variable, coefficient): &(usize, f64)| {
            (FEW_ROUNDINGS * coefficient.abs() + f64::MIN_POSITIVE) * range(variable).magnitude()
        };
        (self.rough_limit + (self.rough_terms.iter().map(slack).sum::<f64>() + UNDERFLOWS))
            .next_up()
    }

    /// About how far it is from holding. This guides searches, and no verdict rests on it.
    pub(crate) fn shortfall(&self, value: impl Fn(usize) -> f64) -> f64 {
        let terms = self.rough_terms.iter().map(|&(variable, it)| it * value(variable));
        Some(terms.sum::<f64>() - self.rough_limit).filter(|it| !it.is_nan()).unwrap_or(0.0)
    }
}
