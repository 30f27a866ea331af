//! Elementary functions, from series whose remainders are part of the result.

use std::f64::consts::SQRT_2;
use std::ops::{Add, Div, Mul, Neg, Sub};

use exactnet_float::{exponent_of, power_of_two};

/// A closed interval of moderate numbers. Each operation returns one that contains every possible
/// result. A divisor must be positive.
pub trait Enclosure:
    Clone
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The finite number `x`, at the precision of `self`.
    fn number(&self, x: f64) -> Self;
    fn precision(&self) -> u64;
    fn hull(self, other: Self) -> Self;
    /// An exponent `e` with every member below `2^e` in magnitude.
    fn size(&self) -> i64;
    /// Whether adding `self` to `sum` would gain no precision. Only speed depends on it.
    fn is_negligible_beside(&self, sum: &Self) -> bool;
    /// The quotient by an `x` of at least 1.
    fn over(self, x: f64) -> Self;

    fn plus(self, x: f64) -> Self {
        self.number(x) + self
    }

    fn times(self, x: f64) -> Self {
        self.number(x) * self
    }

    fn squared(self) -> Self {
        self.clone() * self
    }
}

/// The sum of the terms `t₀ = first` and `tₖ = next(tₖ₋₁, k)`.
///
/// From index `halving_from` on, each term must be at most half the one before. All that follows
/// a term is then no larger than that term, which bounds the remainder.
fn sum<E: Enclosure>(first: E, halving_from: f64, next: impl Fn(E, f64) -> E) -> E {
    let (mut total, mut term, mut k) = (first.clone(), first, 0.0);
    while k < halving_from || !term.is_negligible_beside(&total) {
        k += 1.0;
        term = next(term, k);
        total = total + term.clone();
    }
    total + term.clone().hull(-term)
}

/// `x + x·factor/3 + x·factor²/5 + …`, for `|factor| ≤ 1/2`.
fn over_odd_numbers<E: Enclosure>(x: E, factor: E) -> E {
    sum(x, 0.0, |term, k| (term * factor.clone()).times(2.0 * k - 1.0).over(2.0 * k + 1.0))
}

/// For `|x| ≤ 1/2`.
pub fn arctangent<E: Enclosure>(x: E) -> E {
    over_odd_numbers(x.clone(), -x.squared())
}

/// `log(1 + x) = 2·atanh(x/(2 + x))`, for `x` from −1/2 to 1.
pub fn log_one_plus<E: Enclosure>(x: E) -> E {
    let ratio = x.clone() / x.plus(2.0);
    over_odd_numbers(ratio.clone(), ratio.squared()).times(2.0)
}

/// `eˣ − 1`, without cancellation near zero.
pub fn exp_minus_one<E: Enclosure>(x: E) -> E {
    if x.size() > -1 {
        return exp(x).plus(-1.0);
    }
    sum(x.clone(), 0.0, |term, k| (term * x.clone()).over(k + 1.0))
}

pub fn exp<E: Enclosure>(x: E) -> E {
    // Below 1/8, so that widening by the multiplication leaves it below 1/2.
    let halvings = (x.size() + 3).max(0) as i32;
    let root = exp_minus_one(x.times(power_of_two(-halvings))).plus(1.0);
    (0..halvings).fold(root, |power, _| power.squared())
}

/// `sin(rest + turns · π/2)`, for `|rest| ≤ 1`.
pub fn turned_sine<E: Enclosure>(rest: E, turns: u8) -> E {
    let factor = -rest.clone().squared();
    let (first, degree) =
        if turns.is_multiple_of(2) { (rest, 1.0) } else { (rest.number(1.0), 0.0) };
    let value = sum(first, 1.0, |term, k| {
        let degree = degree + 2.0 * k;
        (term * factor.clone()).over(degree * (degree - 1.0))
    });
    if turns % 4 < 2 { value } else { -value }
}

/// Whether erfc is best found from [`erf_series`], which then loses about `2x²` bits by cancellation.
pub fn suits_erf_series(x: f64, precision: u64) -> bool {
    x * x < precision as f64 / 12.0
}

/// `erf x` over its derivative, for an `x` that is close to `near`.
pub fn erf_series<E: Enclosure>(x: E, near: f64) -> E {
    let factor = x.clone().squared().times(2.0);
    sum(x, 2.0 * near * near, |term, k| (term * factor.clone()).over(2.0 * k + 1.0))
}

/// The derivative of erf over `erfc x`, for an `x` from 2 up that is close to `near`.
///
/// It is Laplace's continued fraction `a + 2/(a + 4/(a + …))` with `a = 2x`. Its tail at depth `n`
/// lies between `a` and `a + 2n/a`, so two successive depths enclose it.
pub fn erfc_fraction<E: Enclosure>(x: E, near: f64) -> E {
    let (precision, a, near) = (x.precision() as f64, x.times(2.0), near * SQRT_2);
    // Each level gains about `log₂(2x²/n)` bits, which is the slower rate where `x` is large.
    let depth =
        (0.4 * precision / near + 1.5).powi(2).max(precision / f64::from(2 * exponent_of(near)));
    let depth = depth.ceil() as u32;
    let level = |below: E, n: u32| a.number((2 * n).into()) / below + a.clone();
    let [low, high] = [depth - 1, depth].map(|last| (1..=last).rev().fold(a.clone(), level));
    low.hull(high)
}
