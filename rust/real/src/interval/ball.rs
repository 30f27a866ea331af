//! Intervals as a centre of two `f64` and a radius: about 100 bits, with no allocation.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use exactnet_float::{Format, exponent_of, power_of_two, two_sum};

use super::series::{self, exp, exp_minus_one};
use super::{Constant, Dyadic, Elementary, Enclosure};

/// `high + low ± radius`, where `low` is at most half a last place of `high`.
/// After an overflow the radius is not finite.
#[derive(Clone, Copy, Debug)]
pub struct Ball {
    high: f64,
    low: f64,
    radius: f64,
}

/// With `u = 2⁻⁵³`, a sum errs by under `5u²` of its operands' magnitudes and a product by under
/// `10u²` of its own.
const ROUNDING: f64 = power_of_two(-101);
/// Covers the roundings in computing a radius.
const MARGIN: f64 = 1.0 + power_of_two(-45);

/// A precision in bits that a ball keeps through a series.
pub const BALL_PRECISION: u64 = 80;
/// More bits than a ball has.
const AMPLE: u64 = 128;

static HALF_PI: LazyLock<Ball> = LazyLock::new(|| Ball::around(Constant::HalfPi.at(AMPLE)));
static ERF_SLOPE: LazyLock<Ball> = LazyLock::new(|| Ball::around(Constant::ErfSlope.at(AMPLE)));

impl Ball {
    pub fn of(x: f64) -> Self {
        Self { high: x, low: 0.0, radius: 0.0 }
    }

    /// Widens the radius by the least normal number, which covers whatever underflowed.
    fn new(high: f64, low: f64, radius: f64) -> Self {
        let (high, low) = two_sum(high, low);
        Self { high, low, radius: radius * MARGIN + f64::MIN_POSITIVE + 0.0 * low }
    }

    pub fn around(dyadic: Dyadic) -> Self {
        let high = dyadic.round_ends(&Format::FLOAT64).0;
        let (low, most) = dyadic.plus(-high).round_ends(&Format::FLOAT64);
        Self::new(high, low, (most - low) + (most.abs() + low.abs()) * f64::EPSILON)
    }

    /// For a ball that has not overflowed.
    pub fn to_dyadic(self) -> Dyadic {
        let dyadic = |x| Dyadic::of(x, AMPLE);
        // A coarser radius keeps the exponents close, and so the integers short.
        let radius = dyadic(self.radius.max(self.high.abs() * ROUNDING));
        dyadic(self.high) + (dyadic(self.low) + radius.clone().hull(-radius))
    }

    fn magnitude(&self) -> f64 {
        (self.high.abs() + self.radius) * MARGIN
    }

    /// Whether all its members are negative or all positive. `None` if they may be neither.
    pub fn is_negative(&self) -> Option<bool> {
        (self.high.abs() > 2.0 * self.radius).then_some(self.high < 0.0)
    }

    pub fn round_ends(&self, format: &Format) -> (f64, f64) {
        if !self.radius.is_finite() {
            return (-format.top(), format.top());
        }
        let rests = ((self.low - self.radius).next_down(), (self.low + self.radius).next_up());
        (format.add(self.high, rests.0), format.add(self.high, rests.1))
    }

    /// `None` for a function that no built-in needs, and for an argument that is too large or wide.
    pub fn apply(self, function: Elementary) -> Option<Self> {
        let is_narrow = self.radius + self.low.abs() < power_of_two(-40);
        Some(match function {
            Elementary::Sin | Elementary::Cos if is_narrow => {
                let (turns, rest) = self.quarter_turns();
                series::turned_sine(rest, turns + u8::from(function == Elementary::Cos))
            }
            _ if !is_narrow || self.size() > 11 => return None,
            Elementary::Exp => exp(self),
            Elementary::ExpMinusOne => exp_minus_one(self),
            Elementary::Tanh if self.high > 0.0 => -(-self).apply(function)?,
            Elementary::Tanh => {
                let decay = exp_minus_one(self.times(2.0));
                decay / decay.plus(2.0)
            }
            Elementary::Erfc => self.erfc(),
            _ => return None,
        })
    }

    fn erfc(self) -> Self {
        let slope = exp(-self.squared()) * *ERF_SLOPE;
        match self.high {
            near if series::suits_erf_series(near, self.precision()) => {
                (-slope * series::erf_series(self, near)).plus(1.0)
            }
            near @ ..0.0 => (-slope / series::erfc_fraction(-self, -near)).plus(2.0),
            near => slope / series::erfc_fraction(self, near),
        }
    }

    /// As [`Dyadic::quarter_turns`], for a narrow ball.
    fn quarter_turns(self) -> (u8, Self) {
        if self.size() <= 0 {
            return (0, self);
        }
        // Further out, the error of π leaves too little of the remainder.
        if self.size() > 30 {
            // The subtraction cancels every bit above the point.
            let (turns, rest) = Dyadic::of(self.high, AMPLE + self.size() as u64).quarter_turns();
            let rest = rest.with_precision(AMPLE);
            return (turns, Self::around(rest) + Self::new(0.0, 0.0, self.radius + self.low.abs()));
        }
        let turns = (self.high * std::f64::consts::FRAC_2_PI).round();
        ((turns as i64 & 3) as u8, self - HALF_PI.times(turns))
    }
}

impl Add for Ball {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (sum, lost) = two_sum(self.high, other.high);
        let rounding = (self.high.abs() + other.high.abs()) * ROUNDING;
        Self::new(sum, lost + self.low + other.low, self.radius + other.radius + rounding)
    }
}

impl Neg for Ball {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Sub for Ball {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Ball {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.high * other.high;
        let lost = self.high.mul_add(other.high, -product);
        let spread = self.magnitude() * other.radius + other.high.abs() * self.radius;
        let rest = lost + self.high * other.low + self.low * other.high;
        Self::new(product, rest, spread + product.abs() * ROUNDING)
    }
}

impl Div for Ball {
    type Output = Self;

    /// Any quotient would do, since its remainder gives the radius.
    fn div(self, other: Self) -> Self {
        let high = self.high / other.high;
        let rest = self - other * Self::of(high);
        let low = rest.high / other.high;
        let least_divisor = (other.high / MARGIN - other.radius).max(0.0);
        Self::new(high, low, (rest - other * Self::of(low)).magnitude() / least_divisor)
    }
}

impl Enclosure for Ball {
    fn number(&self, x: f64) -> Self {
        Self::of(x)
    }

    fn precision(&self) -> u64 {
        90
    }

    fn hull(self, other: Self) -> Self {
        // The difference has both radii in it.
        let middle = (self + other).times(0.5);
        Self::new(middle.high, middle.low, middle.radius + 0.5 * (other - self).magnitude())
    }

    fn size(&self) -> i64 {
        i64::from(exponent_of(self.magnitude().max(f64::MIN_POSITIVE))) + 1
    }

    fn is_negligible_beside(&self, sum: &Self) -> bool {
        !sum.radius.is_finite() || self.high.abs() <= sum.high.abs() * power_of_two(-80)
    }

    /// The remainder is exact, and the two roundings after it err by under `5u²` of the quotient.
    fn over(self, x: f64) -> Self {
        let high = self.high / x;
        let low = ((-high).mul_add(x, self.high) + self.low) / x;
        Self::new(high, low, self.radius / x + high.abs() * ROUNDING)
    }
}
