use exactnet_job::{Result, reject};

use crate::{Bound, power_of_two};

/// Which bit patterns are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// No infinities; all ones is NaN (`float8_e4m3fn`).
    TopNan,
    /// No infinities; the pattern of −0 is NaN and the bias is one greater (the `fnuz` formats).
    NegativeZeroNan,
    /// The same, with a bias of 11 (`float8_e4m3b11fnuz`).
    ShiftedNegativeZeroNan,
    /// Every pattern is a finite number (the 6- and 4-bit formats).
    Finite,
}

/// What a result beyond the greatest finite value becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Infinity,
    Nan,
    Saturate,
}

/// A binary format with subnormals that rounds to nearest, ties to even.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    encoding: Encoding,
    overflow: Overflow,
    // Derived, and kept because every rounding reads them.
    min_exponent: i32,
    least_normal: f64,
    greatest: f64,
}

impl Format {
    pub const FLOAT64: Self = Self::known(11, 52);
    pub const FLOAT32: Self = Self::known(8, 23);
    pub const FLOAT16: Self = Self::known(5, 10);
    pub const BFLOAT16: Self = Self::known(8, 7);

    pub fn ieee(exponent_bits: u32, fraction_bits: u32) -> Result<Self> {
        Self::new(exponent_bits, fraction_bits, Encoding::Ieee, Overflow::Infinity)
    }

    pub fn new(
        exponent_bits: u32,
        fraction_bits: u32,
        encoding: Encoding,
        overflow: Overflow,
    ) -> Result<Self> {
        // Without infinities, 11 exponent bits would reach past f64.
        let most_exponent_bits = if encoding == Encoding::Ieee { 11 } else { 10 };
        if !(2..=most_exponent_bits).contains(&exponent_bits) {
            reject!("exponent_bits is {exponent_bits}; it must be from 2 to {most_exponent_bits}");
        }
        if !(1..=52).contains(&fraction_bits) {
            reject!("fraction_bits is {fraction_bits}; it must be from 1 to 52");
        }
        let can_hold_overflow = match encoding {
            Encoding::Ieee => overflow == Overflow::Infinity,
            Encoding::TopNan | Encoding::NegativeZeroNan => overflow != Overflow::Infinity,
            Encoding::ShiftedNegativeZeroNan if exponent_bits != 4 => {
                reject!("the encoding '{encoding}' has 4 exponent bits, not {exponent_bits}")
            }
            Encoding::ShiftedNegativeZeroNan => overflow != Overflow::Infinity,
            Encoding::Finite => overflow == Overflow::Saturate,
        };
        if !can_hold_overflow {
            reject!("a format with the encoding '{encoding}' cannot overflow by '{overflow}'");
        }
        Ok(Self::derive(exponent_bits, fraction_bits, encoding, overflow))
    }

    const fn known(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self::derive(exponent_bits, fraction_bits, Encoding::Ieee, Overflow::Infinity)
    }

    pub(crate) const fn derive(
        exponent_bits: u32,
        fraction_bits: u32,
        encoding: Encoding,
        overflow: Overflow,
    ) -> Self {
        let bias = (1 << (exponent_bits - 1)) - 1;
        let (min_exponent, max_exponent, missing_at_top) = match encoding {
            Encoding::Ieee => (1 - bias, bias, 1.0),
            Encoding::TopNan => (1 - bias, bias + 1, 2.0),
            Encoding::NegativeZeroNan => (-bias, bias, 1.0),
            Encoding::ShiftedNegativeZeroNan => (-bias - 3, bias - 3, 1.0),
            Encoding::Finite => (1 - bias, bias + 1, 1.0),
        };
        let significand = 2.0 - missing_at_top * power_of_two(-(fraction_bits as i32));
        let greatest = significand * power_of_two(max_exponent);
        let least_normal = power_of_two(min_exponent);
        Self {
            exponent_bits,
            fraction_bits,
            encoding,
            overflow,
            min_exponent,
            least_normal,
            greatest,
        }
    }

    pub fn exponent_bits(&self) -> u32 {
        self.exponent_bits
    }

    /// The paper's `p`.
    #[inline]
    pub fn fraction_bits(&self) -> u32 {
        self.fraction_bits
    }

    #[inline]
    pub fn width(&self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    #[inline]
    pub fn overflow(&self) -> Overflow {
        self.overflow
    }

    #[inline]
    pub fn has_infinity(&self) -> bool {
        self.encoding == Encoding::Ieee
    }

    #[inline]
    pub fn has_negative_zero(&self) -> bool {
        !matches!(self.encoding, Encoding::NegativeZeroNan | Encoding::ShiftedNegativeZeroNan)
    }

    pub fn has_nan(&self) -> bool {
        self.encoding != Encoding::Finite
    }

    /// The exponent of the least normal value.
    #[inline]
    pub fn min_exponent(&self) -> i32 {
        self.min_exponent
    }

    pub fn max_exponent(&self) -> i32 {
        crate::exponent_of(self.greatest)
    }

    /// The exponent of the least positive value.
    #[inline]
    pub fn least_exponent(&self) -> i32 {
        self.min_exponent - self.fraction_bits as i32
    }

    /// The paper's `ω`.
    pub fn least_positive(&self) -> f64 {
        power_of_two(self.least_exponent())
    }

    #[inline]
    pub fn least_normal(&self) -> f64 {
        self.least_normal
    }

    /// The paper's `Ω`.
    #[inline]
    pub fn greatest(&self) -> f64 {
        self.greatest
    }

    pub fn finite(&self) -> Bound {
        Bound::within(self.greatest)
    }

    /// The top of the format's order: infinity where there is one, else `Ω`.
    #[inline]
    pub fn top(&self) -> f64 {
        if self.has_infinity() { f64::INFINITY } else { self.greatest }
    }

    /// What a positive result too large for the format becomes.
    #[inline]
    pub fn overflow_value(&self) -> f64 {
        match self.overflow {
            Overflow::Infinity => f64::INFINITY,
            Overflow::Nan => f64::NAN,
            Overflow::Saturate => self.greatest,
        }
    }

    /// Whether `x` is a value of this format. NaN is one where the format can encode it.
    #[inline]
    pub fn holds(&self, x: f64) -> bool {
        if x.is_nan() { self.has_nan() } else { self.round(x) == x }
    }

    /// Whether every value of `other` is a value of this format.
    pub fn contains(&self, other: &Self) -> bool {
        self.fraction_bits >= other.fraction_bits
            && self.least_exponent() <= other.least_exponent()
            && self.greatest >= other.greatest
            && (self.has_infinity() || !other.has_infinity())
    }
}
