//! Ends that are fractions, with an exponent of any size.

use std::cmp::Ordering;
use std::ops::Neg;

use exactnet_float::{Format, Rounding, decompose};
use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::{Dyadic, Elementary, End, Interval, precise};

/// A number is written out as a plain fraction only if its exponent is at most this in magnitude.
const MOST_PLACES: u64 = 1 << 14;

/// `numerator / denominator · 2^exponent`, or an infinity if the denominator is zero.
///
/// Results stay exact for as long as they fit twice the precision, so at a high enough precision
/// a rational expression is not rounded at all. Fractions are not reduced, which would be slow.
#[derive(Clone, Debug)]
pub struct Ratio {
    numerator: BigInt,
    denominator: BigInt,
    exponent: BigInt,
    /// In bits. A result has the greater precision of its operands.
    precision: u64,
}

impl Ratio {
    /// The denominator is not negative.
    pub fn new(numerator: BigInt, denominator: BigInt, exponent: impl Into<BigInt>) -> Self {
        Self { numerator, denominator, exponent: exponent.into(), precision: 64 }
    }

    pub fn with_precision(self, precision: u64) -> Self {
        Self { precision, ..self }
    }

    pub fn precision(&self) -> u64 {
        self.precision
    }

    pub fn is_infinite(&self) -> bool {
        self.denominator.is_zero()
    }

    pub fn times_power_of_two(self, exponent: &BigInt) -> Self {
        Self { exponent: self.exponent + exponent, ..self }
    }

    /// An `s` with `2^(s−1) < |x| < 2^(s+1)`, for a finite number that is not zero.
    pub fn size(&self) -> BigInt {
        &self.exponent + (self.numerator.bits() as i64 - self.denominator.bits() as i64)
    }

    /// Only for numbers of moderate [`Self::size`], since `Dyadic` aligns the terms of a sum in full.
    pub fn to_dyadic(&self, precision: u64) -> Dyadic {
        let integer = |n: &BigInt| Dyadic::integer(n.clone(), precision);
        let fraction = match self.denominator.is_one() {
            true => integer(&self.numerator),
            false => integer(&self.numerator) / integer(&self.denominator),
        };
        fraction.times_power_of_two(self.exponent.to_i64().expect("a moderate size"))
    }

    pub fn round(&self, format: &Format, rounding: Rounding) -> f64 {
        if self.is_infinite() {
            return format.round(if self.is_negative() { -f64::INFINITY } else { f64::INFINITY });
        }
        // Far beyond every format, only the sign of the exponent matters.
        let far = if self.exponent.is_negative() { i32::MIN } else { i32::MAX };
        let exponent = self.exponent.to_i32().unwrap_or(far).into();
        format.round_ratio_by(&self.numerator, self.denominator.magnitude(), exponent, rounding)
    }

    /// What the numbers just above this one round to. No other tie lies as near to a fraction as
    /// the step that is added here.
    pub fn round_just_above(&self, format: &Format) -> f64 {
        if self.numerator.is_zero() {
            return 0.0;
        }
        let shift = self.denominator.bits() + 64;
        let (numerator, exponent) = ((&self.numerator << shift) + 1, &self.exponent - shift);
        Self::new(numerator, self.denominator.clone(), exponent)
            .round(format, Rounding::NearestEven)
    }

    /// A bracket of this number, whose ends are short enough for its precision.
    pub fn bracket(self) -> [Self; 2] {
        let (above, below) = (self.numerator.bits(), self.denominator.bits());
        if above + below <= 2 * self.precision || self.is_infinite() {
            return [self.clone(), self];
        }
        let shift = (self.precision + below) as i64 - above as i64;
        let (floor, is_exact) = if shift >= 0 {
            let (floor, rest) = (self.numerator << shift).div_mod_floor(&self.denominator);
            (floor, rest.is_zero())
        } else {
            let is_whole =
                self.numerator.trailing_zeros().is_none_or(|zeros| zeros >= -shift as u64);
            let (floor, rest) = (self.numerator >> -shift).div_mod_floor(&self.denominator);
            (floor, is_whole && rest.is_zero())
        };
        let (ceiling, exponent) = (&floor + u8::from(!is_exact), self.exponent - shift);
        [floor, ceiling]
            .map(|end| Self::new(end, One::one(), exponent.clone()).with_precision(self.precision))
    }

    /// The numerators of two finite numbers of like size, over the product of their denominators
    /// and with the lesser exponent.
    fn aligned(&self, other: &Self) -> [BigInt; 2] {
        let gap = (&self.exponent - &other.exponent).to_i64().expect("like sizes");
        let numerator = |own: &Self, rest: &Self, shift: i64| match rest.denominator.is_one() {
            true => &own.numerator << shift.max(0),
            false => (&own.numerator * &rest.denominator) << shift.max(0),
        };
        [numerator(self, other, gap), numerator(other, self, -gap)]
    }

    fn exact_sum(&self, other: &Self, precision: u64) -> Self {
        let [a, b] = self.aligned(other);
        let exponent = (&self.exponent).min(&other.exponent).clone();
        Self::new(a + b, &self.denominator * &other.denominator, exponent).with_precision(precision)
    }

    /// A bracket of any sum of this finite, non-zero number and a far smaller one with this sign.
    fn nudged(&self, is_up: bool, precision: u64) -> [Self; 2] {
        let step = Self::of(if is_up { 1.0 } else { -1.0 });
        let step = step.times_power_of_two(&(self.size() - precision));
        let ([low, high], own) = (self.exact_sum(&step, precision).bracket(), self.clone());
        if is_up {
            [own.with_precision(precision), high]
        } else {
            [low, own.with_precision(precision)]
        }
    }

    /// The numerator and the denominator of a finite number, with the power of two among them.
    fn written_out(&self) -> Option<[BigInt; 2]> {
        let places = self.exponent.to_i64().filter(|it| it.unsigned_abs() <= MOST_PLACES)?;
        let parts = [&self.numerator << places.max(0), &self.denominator << (-places).max(0)];
        (!self.is_infinite()).then_some(parts)
    }

    /// The root of `n/d` is that of `n·d`, over `d`. So it is exact if that integer is a square.
    pub(super) fn square_root(&self) -> [Self; 2] {
        let shift = 2 * self.precision + u64::from(self.exponent.is_odd());
        let square: BigUint = (self.numerator.magnitude() * self.denominator.magnitude()) << shift;
        let root = square.sqrt();
        let ceiling = &root + u8::from(&root * &root != square);
        let exponent: BigInt = (&self.exponent - shift) >> 1;
        let [[low, _], [_, high]] = [root, ceiling].map(|root| {
            let root = Self::new(root.into(), self.denominator.clone(), exponent.clone());
            root.with_precision(self.precision).bracket()
        });
        [low, high]
    }
}

fn in_lowest_terms([numerator, denominator]: [BigInt; 2]) -> [BigInt; 2] {
    let common = numerator.gcd(&denominator);
    [numerator / &common, denominator / common]
}

impl Interval<Ratio> {
    /// The ends of `Dyadic` may be reached, so these lie a little further out.
    pub fn around(dyadic: Dyadic, precision: u64) -> Self {
        let (low, high, exponent) = dyadic.into_parts();
        let ends = [(low << 8) - 1, (high << 8) + 1];
        Self::between(
            ends.map(|end| Ratio::new(end, One::one(), exponent - 8).with_precision(precision)),
        )
    }

    pub fn to_doubles(&self) -> Interval<f64> {
        let low = self.low.round(&Format::FLOAT64, Rounding::Down);
        let high = self.high.round(&Format::FLOAT64, Rounding::Up);
        Interval { low, high, defined: self.defined }
    }
}

impl Neg for Ratio {
    type Output = Self;

    fn neg(self) -> Self {
        Self { numerator: -self.numerator, ..self }
    }
}

impl PartialEq for Ratio {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Ratio {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let by_sign = self.numerator.sign().cmp(&other.numerator.sign());
        if by_sign.is_ne() || self.numerator.is_zero() {
            return Some(by_sign);
        }
        let by_magnitude = if self.is_infinite() || other.is_infinite() {
            self.is_infinite().cmp(&other.is_infinite())
        } else if self.exponent == other.exponent && self.denominator == other.denominator {
            self.numerator.magnitude().cmp(other.numerator.magnitude())
        } else if let gap = self.size() - other.size()
            && gap.bits() > 1
        {
            gap.cmp(&BigInt::ZERO)
        } else {
            let [a, b] = self.aligned(other);
            a.magnitude().cmp(b.magnitude())
        };
        Some(if self.is_negative() { by_magnitude.reverse() } else { by_magnitude })
    }
}

impl End for Ratio {
    fn of(x: f64) -> Self {
        if x.is_infinite() || x == 0.0 {
            let sign = i8::from(x > 0.0) - i8::from(x < 0.0);
            return Self::new(sign.into(), u8::from(x == 0.0).into(), 0);
        }
        let (significand, exponent) = decompose(x);
        let zeros = significand.trailing_zeros();
        let size = (significand >> zeros) as i64;
        Self::new((if x < 0.0 { -size } else { size }).into(), One::one(), exponent + zeros as i32)
    }

    fn is_negative(&self) -> bool {
        self.numerator.is_negative()
    }

    fn is_positive(&self) -> bool {
        self.numerator.is_positive()
    }

    fn just_below(&self) -> Self {
        if self.is_infinite() {
            return self.clone();
        }
        if self.numerator.is_zero() {
            return Self::new((-1).into(), One::one(), i32::MIN);
        }
        let [low, _] = self.nudged(false, self.precision);
        low
    }

    fn sum(&self, other: &Self) -> [Self; 2] {
        let precision = self.precision.max(other.precision);
        let alone = |term: &Self| term.clone().with_precision(precision).bracket();
        if self.is_infinite() || other.numerator.is_zero() {
            return alone(self);
        }
        if other.is_infinite() || self.numerator.is_zero() {
            return alone(other);
        }
        let gap = self.size() - other.size();
        if *gap.magnitude() <= BigUint::from(2 * precision) {
            return self.exact_sum(other, precision).bracket();
        }
        let (large, small) = if gap.is_positive() { (self, other) } else { (other, self) };
        large.nudged(small.is_positive(), precision)
    }

    fn product(&self, other: &Self) -> [Self; 2] {
        let numerator = &self.numerator * &other.numerator;
        let product = match numerator.is_zero() {
            true => Self::of(0.0),
            false => {
                let denominator = &self.denominator * &other.denominator;
                Self::new(numerator, denominator, &self.exponent + &other.exponent)
            }
        };
        product.with_precision(self.precision.max(other.precision)).bracket()
    }

    fn quotient(&self, divisor: &Self) -> [Self; 2] {
        let inverse =
            Self::new(divisor.denominator.clone(), divisor.numerator.abs(), -&divisor.exponent);
        self.product(&inverse.with_precision(divisor.precision))
    }

    fn image(&self, function: Elementary) -> [Self; 2] {
        let Interval { low, high, .. } = precise::enclose(function, self);
        [low, high]
    }

    fn floor(&self) -> Option<Self> {
        let [numerator, denominator] = self.written_out()?;
        Some(Self::new(numerator.div_floor(&denominator), One::one(), 0))
    }

    /// With the exponent `p/q` in lowest terms, the power is rational only if the `q`-th root is.
    fn exact_power(&self, exponent: &Self) -> Option<Self> {
        let [p, q] = in_lowest_terms(exponent.written_out()?);
        let precision = self.precision.max(exponent.precision);
        let [n, d] = in_lowest_terms([self.numerator.clone(), self.denominator.clone()]);
        let (above, below) = (n.trailing_zeros()?, d.trailing_zeros()?);
        let (twos, rest) = (&self.exponent + above - below).div_rem(&q);
        let power = |odd: BigInt| {
            if odd.is_one() {
                return Some(odd);
            }
            let degree = q.to_u32().filter(|&it| u64::from(it) < odd.bits())?;
            let (root, count) = (odd.nth_root(degree), p.magnitude().to_u32()?);
            let is_short = (root.bits() - 1) * u64::from(count) <= precision;
            (is_short && root.pow(degree) == odd).then(|| root.pow(count))
        };
        let (n, d) = rest.is_zero().then(|| power(n >> above).zip(power(d >> below)))??;
        let (n, d) = if p.is_negative() { (d, n) } else { (n, d) };
        Some(Self::new(n, d, twos * p).with_precision(precision))
    }

    fn pi(&self) -> [Self; 2] {
        let Interval { low, high, .. } = precise::pi(self.precision);
        [low, high]
    }
}
