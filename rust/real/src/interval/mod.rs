//! Interval arithmetic for formulas, whose values may be exact, huge, or undefined.
//!
//! An interval is either one exact number, or *open*: the number lies strictly between its ends.
//! Open ends settle what no precision could. At a large `x`, `tanh x` is in `(1 − ε, 1)`, so
//! `x − tanh x` is known to lie above `x − 1`, even where that is a tie.
//!
//! The rules are written once, for ends that are `f64` and for ends that are [`Ratio`]s. They are
//! inlined and have no loops, so that the compiler can run the first kind on SIMD lanes.
//!
//! Summing a [`series`] on fractions would be many times slower than it need be, since its terms are
//! never exact, huge or undefined. It runs on a [`Ball`], or on a [`Dyadic`] where that is too short.

mod ball;
mod constants;
mod double;
mod dyadic;
mod elementary;
mod power;
mod precise;
mod ratio;
pub mod series;

use std::ops::Neg;

pub use ball::{BALL_PRECISION, Ball};
pub use constants::Constant;
pub use dyadic::Dyadic;
pub use elementary::Elementary;
pub use ratio::Ratio;
pub use series::Enclosure;

pub type Quick = Interval<f64>;
pub type Precise = Interval<Ratio>;

/// An end of an interval. It may be infinite.
///
/// Each operation returns a *bracket*: its exact result twice, or else a number strictly below the
/// result and one strictly above it.
pub trait End: Clone + PartialOrd + Neg<Output = Self> {
    fn of(x: f64) -> Self;
    fn is_negative(&self) -> bool;
    fn is_positive(&self) -> bool;
    /// Some lesser number, which is close to this one.
    fn just_below(&self) -> Self;
    fn sum(&self, other: &Self) -> [Self; 2];
    /// Zero times infinity is zero, since an infinite end is never reached.
    fn product(&self, other: &Self) -> [Self; 2];
    /// The divisor is not negative.
    fn quotient(&self, divisor: &Self) -> [Self; 2];
    fn image(&self, function: Elementary) -> [Self; 2];
    /// `None` if it would be too long to write out.
    fn floor(&self) -> Option<Self>;
    /// A power of this positive number, if it is rational and can be found.
    fn exact_power(&self, exponent: &Self) -> Option<Self>;
    /// π, to the precision of this number.
    fn pi(&self) -> [Self; 2];
}

/// Where on an interval of inputs an expression has a value. It is as wide as an `f64` lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i64)]
pub enum Defined {
    Everywhere,
    Perhaps,
    Nowhere,
}

impl Defined {
    #[inline(always)]
    fn and(self, other: Self) -> Self {
        if self as i64 > other as i64 { self } else { other }
    }
}

/// The ends mean nothing unless it is defined everywhere.
#[derive(Clone, Copy, Debug)]
pub struct Interval<E> {
    pub low: E,
    pub high: E,
    pub defined: Defined,
}

#[inline(always)]
fn lesser<E: End>(a: E, b: E) -> E {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater<E: End>(a: E, b: E) -> E {
    if a > b { a } else { b }
}

impl<E: End> Interval<E> {
    #[inline(always)]
    pub fn between([low, high]: [E; 2]) -> Self {
        Self { low, high, defined: Defined::Everywhere }
    }

    #[inline(always)]
    pub fn exactly(x: E) -> Self {
        Self::between([x.clone(), x])
    }

    #[inline(always)]
    pub fn of(x: f64) -> Self {
        Self::exactly(E::of(x))
    }

    #[inline(always)]
    pub fn whole() -> Self {
        Self::between([E::of(f64::NEG_INFINITY), E::of(f64::INFINITY)])
    }

    /// The same, but defined no more widely than `defined`.
    #[inline(always)]
    fn provided(self, defined: Defined) -> Self {
        Self { defined: self.defined.and(defined), ..self }
    }

    #[inline(always)]
    pub fn is_defined(&self) -> bool {
        self.defined == Defined::Everywhere
    }

    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.low == self.high
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        !self.low.is_negative() & !self.high.is_positive()
    }

    #[inline(always)]
    pub fn is_positive(&self) -> bool {
        !self.low.is_negative() & self.high.is_positive()
    }

    #[inline(always)]
    pub fn is_negative(&self) -> bool {
        self.low.is_negative() & !self.high.is_positive()
    }

    /// Whether each member is at most each member of `other`.
    #[inline(always)]
    pub fn is_at_most(&self, other: &Self) -> bool {
        self.high <= other.low
    }

    /// `bracket` at each end. An exact number needs it only once.
    #[inline(always)]
    fn at_ends<T: Clone>(&self, bracket: impl Fn(&E) -> T) -> [T; 2] {
        let at_low = bracket(&self.low);
        let at_high = if self.is_exact() { at_low.clone() } else { bracket(&self.high) };
        [at_low, at_high]
    }

    #[inline(always)]
    pub fn negated(&self) -> Self {
        Self { low: -self.high.clone(), high: -self.low.clone(), defined: self.defined }
    }

    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        let ([low, _], [_, high]) = (self.low.sum(&other.low), self.high.sum(&other.high));
        Self { low, high, defined: self.defined.and(other.defined) }
    }

    #[inline(always)]
    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    #[inline(always)]
    pub fn times(&self, other: &Self) -> Self {
        let [[a, b], [c, d]] = self.at_ends(
            #[inline(always)]
            |end| {
                let factor = if end.is_negative() { other.negated() } else { other.clone() };
                let size = if end.is_negative() { -end.clone() } else { end.clone() };
                let ([low, _], [_, high]) = (size.product(&factor.low), size.product(&factor.high));
                [low, high]
            },
        );
        Self { low: lesser(a, c), high: greater(b, d), defined: self.defined.and(other.defined) }
    }

    #[inline(always)]
    pub fn over(&self, divisor: &Self) -> Self {
        let flips = divisor.is_negative();
        let (a, b) = (if flips { self.negated() } else { self.clone() }, divisor.abs());
        let for_low = if a.low.is_negative() { b.low.clone() } else { b.high.clone() };
        let for_high = if a.high.is_positive() { b.low } else { b.high };
        let ([low, _], [_, high]) = (a.low.quotient(&for_low), a.high.quotient(&for_high));
        Self { low, high, defined: self.defined.and(divisor.defined) }
            .within_domain(flips | divisor.is_positive(), divisor.is_zero())
    }

    /// For the result of an operation whose operands lie inside its domain, outside it, or across
    /// its edge.
    #[inline(always)]
    fn within_domain(self, is_inside: bool, is_outside: bool) -> Self {
        let doubt = if is_outside { Defined::Nowhere } else { Defined::Perhaps };
        if is_inside { self } else { Self::whole().provided(self.defined.and(doubt)) }
    }

    #[inline(always)]
    pub fn abs(&self) -> Self {
        let Self { low, high, defined } =
            if self.is_negative() { self.negated() } else { self.clone() };
        let high = greater(high, -low.clone());
        // Zero itself may be reached, so the open end lies below it.
        let low = if low.is_negative() { E::of(0.0).just_below() } else { low };
        Self { low, high, defined }
    }

    #[inline(always)]
    pub fn squared(&self) -> Self {
        let size = self.abs();
        let ([low, _], [_, high]) = (size.low.product(&size.low), size.high.product(&size.high));
        let low = if size.low.is_negative() { size.low } else { low };
        Self { low, high, defined: self.defined }
    }

    #[inline(always)]
    pub fn max(&self, other: &Self) -> Self {
        let low = greater(self.low.clone(), other.low.clone());
        let overlap = !self.is_at_most(other) & !other.is_at_most(self);
        let is_reached = overlap & (self.is_exact() | other.is_exact());
        Self {
            low: if is_reached { low.just_below() } else { low },
            high: greater(self.high.clone(), other.high.clone()),
            defined: self.defined.and(other.defined),
        }
    }

    /// Contains the members of both.
    #[inline(always)]
    pub fn hull(&self, other: &Self) -> Self {
        let low = lesser(self.low.clone(), other.low.clone());
        let high = greater(self.high.clone(), other.high.clone());
        let is_reached = (low != high) & (self.is_exact() | other.is_exact());
        Self {
            low: if is_reached { low.just_below() } else { low },
            high: if is_reached { -(-high).just_below() } else { high },
            defined: if self.defined == other.defined { self.defined } else { Defined::Perhaps },
        }
    }

    /// `then` where this number is less than `other`, and `otherwise` elsewhere. The branch that is
    /// not taken need not be defined.
    #[inline(always)]
    pub(crate) fn choose_if_less(&self, other: &Self, then: &Self, otherwise: &Self) -> Self {
        let chosen = if other.is_at_most(self) {
            otherwise.clone()
        } else if self.is_at_most(other) {
            then.clone()
        } else {
            then.hull(otherwise)
        };
        chosen.provided(self.defined.and(other.defined))
    }
}
