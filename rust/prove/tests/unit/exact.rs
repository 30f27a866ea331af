//! Sums and products of `f64` values, without rounding.

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, Mul, Neg, Sub};

use exactnet_float::Bound;
use num_bigint::BigInt;

/// A whole number times two to a power.
#[derive(Clone, Debug)]
pub struct Exact(pub BigInt, pub i32);

pub fn exact(x: f64) -> Exact {
    assert!(x.is_finite(), "{x} is not finite");
    let (field, fraction) = ((x.to_bits() >> 52 & 0x7ff) as i32, x.to_bits() as i64 & !(-1 << 52));
    let size = if field == 0 { 2 * fraction } else { fraction | 1 << 52 };
    Exact(BigInt::from(if x < 0.0 { -size } else { size }), if x == 0.0 { 0 } else { field - 1075 })
}

/// The least of `slope · x` over a range.
pub fn least_product(slope: f64, x: Bound) -> Exact {
    exact(slope) * if slope < 0.0 { x.greatest } else { x.least }
}

impl Exact {
    pub fn abs(self) -> Self {
        if self < 0.0 { -self } else { self }
    }

    pub fn is_within(&self, range: Bound) -> bool {
        *self >= range.least && *self <= range.greatest
    }

    /// Whether it is at or above `bound`, by no more than `slack`.
    pub fn is_just_above(&self, bound: impl Into<Self>, slack: f64) -> bool {
        (self.clone() - bound).is_within(Bound::between(0.0, slack))
    }
}

impl From<f64> for Exact {
    fn from(x: f64) -> Self {
        exact(x)
    }
}

impl<T: Into<Self>> Add<T> for Exact {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let (low, high) = if self.1 < other.1 { (self, other) } else { (other, self) };
        Self(low.0 + (high.0 << (high.1 - low.1)), low.1)
    }
}

impl<T: Into<Self>> Sub<T> for Exact {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl<T: Into<Self>> Mul<T> for Exact {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let Self(whole, power) = other.into();
        Self(self.0 * whole, self.1.add(power))
    }
}

impl Neg for Exact {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, self.1)
    }
}

impl Sum for Exact {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(exact(0.0), Add::add)
    }
}

impl PartialEq<f64> for Exact {
    fn eq(&self, other: &f64) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd<f64> for Exact {
    fn partial_cmp(&self, other: &f64) -> Option<Ordering> {
        (self.clone() - *other).0.partial_cmp(&BigInt::ZERO)
    }
}
