//! Intervals whose ends are integers of any length, times a power of two.

use std::ops::{Add, Div, Mul, Neg, Sub};

use exactnet_float::{Format, decompose};
use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::{Constant, Enclosure};

/// `[low, high] · 2^exponent`, with ends of at most `precision` bits.
#[derive(Clone, Debug)]
pub struct Dyadic {
    low: BigInt,
    high: BigInt,
    exponent: i64,
    precision: u64,
}

impl Dyadic {
    pub fn of(x: f64, precision: u64) -> Self {
        let (significand, exponent) = decompose(x);
        let end = BigInt::from(if x < 0.0 { -(significand as i64) } else { significand as i64 });
        Self::new(end.clone(), end, exponent.into(), precision)
    }

    pub fn integer(n: BigInt, precision: u64) -> Self {
        Self::new(n.clone(), n, 0, precision)
    }

    fn new(low: BigInt, high: BigInt, exponent: i64, precision: u64) -> Self {
        let excess = low.bits().max(high.bits()).saturating_sub(precision);
        // `>>` rounds down, whatever the sign.
        let (low, high) = (low >> excess, -(-high >> excess));
        Self { low, high, exponent: exponent + excess as i64, precision }
    }

    pub fn with_precision(self, precision: u64) -> Self {
        Self::new(self.low, self.high, self.exponent, precision)
    }

    pub fn times_power_of_two(self, exponent: i64) -> Self {
        Self { exponent: self.exponent + exponent, ..self }
    }

    /// The two ends, in units of two to the power of the third.
    pub fn into_parts(self) -> (BigInt, BigInt, i64) {
        (self.low, self.high, self.exponent)
    }

    /// The integer `k` that is about nearest to `self / period`, and `self − k·period`.
    pub fn reduce(self, period: Constant) -> (BigInt, Self) {
        let (precision, period) = (self.precision, period.at(self.precision));
        let ratio = (self.clone() / period.clone()).plus(0.5);
        let count = ratio.low >> -ratio.exponent;
        (count.clone(), self - Self::integer(count, precision) * period)
    }

    /// `k mod 4` and `r`, with `self = k·π/2 + r` and `|r| ≤ 1`.
    pub fn quarter_turns(self) -> (u8, Self) {
        let (turns, rest) = self.reduce(Constant::HalfPi);
        ((turns & BigInt::from(3)).to_u8().expect("two bits"), rest)
    }

    /// The ends in units of `2^exponent`, which is no coarser than their own.
    fn ends_in(self, exponent: i64) -> (BigInt, BigInt) {
        let shift = self.exponent - exponent;
        (self.low << shift, self.high << shift)
    }

    /// The last 128 bits of `⌊low · 2^places⌋`, for a positive interval that has so many places.
    pub fn low_bits(&self, places: i64) -> u128 {
        let whole = &self.low >> -(self.exponent + places);
        (whole & BigInt::from(u128::MAX)).to_u128().expect("128 bits")
    }

    pub fn round_ends(&self, format: &Format) -> (f64, f64) {
        let round = |end| format.round_ratio(end, &BigUint::one(), self.exponent);
        (round(&self.low), round(&self.high))
    }

    /// The square root of a positive interval.
    pub fn sqrt(self) -> Self {
        let precision = self.precision;
        let exponent = (self.exponent - 2 * precision as i64).div_euclid(2);
        let (low, high) = self.ends_in(2 * exponent);
        Self::new(low.sqrt(), high.sqrt() + 1, exponent, precision)
    }
}

impl Add for Dyadic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (exponent, precision) = (self.exponent.min(other.exponent), self.precision);
        let (a, b) = (self.ends_in(exponent), other.ends_in(exponent));
        Self::new(a.0 + b.0, a.1 + b.1, exponent, precision)
    }
}

impl Neg for Dyadic {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }
}

impl Sub for Dyadic {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Dyadic {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (a, b) = (&self, &other);
        let (low, high) = if b.low.is_negative() {
            let mut products =
                [&a.low * &b.low, &a.low * &b.high, &a.high * &b.low, &a.high * &b.high];
            products.sort();
            let [low, _, _, high] = products;
            (low, high)
        } else {
            let low = &a.low * if a.low.is_negative() { &b.high } else { &b.low };
            (low, &a.high * if a.high.is_negative() { &b.low } else { &b.high })
        };
        Self::new(low, high, a.exponent + b.exponent, a.precision)
    }
}

impl Div for Dyadic {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        assert!(other.low.is_positive(), "a divisor is positive");
        let precision = self.precision;
        let exponent = self.exponent - (precision + other.high.bits()) as i64;
        let (low, high) = self.ends_in(exponent);
        let low = low.div_floor(if low.is_negative() { &other.low } else { &other.high });
        let high = high.div_ceil(if high.is_negative() { &other.high } else { &other.low });
        Self::new(low, high, exponent - other.exponent, precision)
    }
}

impl Enclosure for Dyadic {
    fn number(&self, x: f64) -> Self {
        Self::of(x, self.precision)
    }

    fn precision(&self) -> u64 {
        self.precision
    }

    fn hull(self, other: Self) -> Self {
        let (exponent, precision) = (self.exponent.min(other.exponent), self.precision);
        let (a, b) = (self.ends_in(exponent), other.ends_in(exponent));
        Self::new(a.0.min(b.0), a.1.max(b.1), exponent, precision)
    }

    fn size(&self) -> i64 {
        self.low.bits().max(self.high.bits()) as i64 + self.exponent
    }

    fn is_negligible_beside(&self, sum: &Self) -> bool {
        let is_zero = self.low.is_zero() && self.high.is_zero();
        is_zero || self.size() < sum.size() - self.precision as i64
    }

    fn over(self, x: f64) -> Self {
        let divisor = self.number(x);
        self / divisor
    }
}
