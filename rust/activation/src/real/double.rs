//! Intervals with `f64` ends: fast, and narrow enough for all but the hardest inputs.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use exactnet_float::{Format, exponent_of};

use super::{Constant, Enclosure, PRECISIONS, Wide};

#[derive(Clone, Copy, Debug)]
pub struct Double {
    low: f64,
    high: f64,
}

/// A number at or below any real that rounds to `x`. Only non-negative reals round to +0.
fn below(x: f64) -> f64 {
    if x.to_bits() == 0 { x } else { x.next_down() }
}

impl Double {
    pub fn of(x: f64) -> Self {
        Self { low: x, high: x }
    }

    fn outwards(low: f64, high: f64) -> Self {
        Self { low: below(low), high: -below(-high) }
    }

    fn around(wide: &Wide) -> Self {
        let (low, high) = wide.round_ends(&Format::FLOAT64);
        Self::outwards(low, high)
    }

    fn magnitude(&self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// A product or quotient is extreme at ends of the operands, and the signs tell at which.
    fn by_positive(self, operation: impl Fn(f64, f64) -> f64, least: f64, most: f64) -> Self {
        Self::outwards(
            operation(self.low, if self.low.is_sign_negative() { most } else { least }),
            operation(self.high, if self.high.is_sign_negative() { least } else { most }),
        )
    }
}

impl Add for Double {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::outwards(self.low + other.low, self.high + other.high)
    }
}

impl Neg for Double {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Sub for Double {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Double {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let by = |least, most| self.by_positive(|a, b| a * b, least, most);
        if other.low >= 0.0 {
            by(other.low, other.high)
        } else if other.high <= 0.0 {
            -by(-other.high, -other.low)
        } else {
            by(0.0, other.high).hull(-by(0.0, -other.low))
        }
    }
}

impl Div for Double {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        assert!(other.low > 0.0, "a divisor is positive");
        self.by_positive(|a, b| a / b, other.high, other.low)
    }
}

impl Enclosure for Double {
    fn number(&self, x: f64) -> Self {
        Self::of(x)
    }

    fn constant(&self, constant: Constant) -> Self {
        static ALL: LazyLock<[Double; Constant::ALL.len()]> =
            LazyLock::new(|| Constant::ALL.map(|each| Double::around(&each.at(PRECISIONS[0]))));
        ALL[constant as usize]
    }

    fn precision(&self) -> u64 {
        f64::MANTISSA_DIGITS.into()
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn size(&self) -> i64 {
        i64::from(exponent_of(self.magnitude().max(f64::MIN_POSITIVE))) + 1
    }

    fn is_negligible_beside(&self, sum: &Self) -> bool {
        self.magnitude() <= (sum.magnitude() * f64::EPSILON).max(f64::MIN_POSITIVE)
    }

    fn quarter_turns(&self, x: f64) -> (u8, Self) {
        if x.abs() <= 1.0 {
            return (0, Self::of(x));
        }
        // Further out, the error of π in f64 leaves too little of the remainder.
        if x.abs() > 131_072.0 {
            let (turns, rest) = Wide::of(0.0, PRECISIONS[0]).quarter_turns(x);
            return (turns, Self::around(&rest));
        }
        let turns = (x * std::f64::consts::FRAC_2_PI).round();
        ((turns as i64 & 3) as u8, Self::of(x) - self.constant(Constant::HalfPi).times(turns))
    }

    fn round_ends(&self, format: &Format) -> (f64, f64) {
        (format.round(self.low), format.round(self.high))
    }
}
