use exactnet_base::Result;

use crate::{Bound, Encoding, FormatLayout, Overflow, Rounding, power_of_two};

/// A floating-point type, such as float16: the values that it represents, and how it overflows.
///
/// Every format is binary, and has a sign and subnormals. Take a constant, parse a name, or
/// describe one with a [`FormatLayout`]. Its methods round, compute, and convert values to and from
/// bits and text.
///
/// ```
/// # use exactnet_float::Format;
/// let format: Format = "float8_e4m3fn".parse()?;
/// assert_eq!((format.width(), format.greatest()), (8, 448.0));
/// assert_eq!(format.round(0.3), 0.3125);
/// assert_eq!(format.to_bits(1.0), 0x38);
/// // It has no infinity, so it overflows to NaN.
/// assert!(format.round(1000.0).is_nan());
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    layout: FormatLayout,
    // Derived, and kept because every rounding reads them.
    least_normal: f64,
    greatest: f64,
}

impl Format {
    pub const FLOAT64: Self = Self::known(11, 52, Encoding::Ieee);
    pub const FLOAT32: Self = Self::known(8, 23, Encoding::Ieee);
    pub const FLOAT16: Self = Self::known(5, 10, Encoding::Ieee);
    pub const BFLOAT16: Self = Self::known(8, 7, Encoding::Ieee);
    pub const TF32: Self = Self::known(8, 10, Encoding::Ieee);
    pub const FLOAT8_E5M2: Self = Self::known(5, 2, Encoding::Ieee);
    pub const FLOAT8_E4M3FN: Self = Self::known(4, 3, Encoding::TopNan);

    /// The format that IEEE 754 would define for these widths.
    pub fn ieee(exponent_bits: u32, fraction_bits: u32) -> Result<Self> {
        FormatLayout::usual(exponent_bits, fraction_bits, Encoding::Ieee).format()
    }

    /// A format with the exponent bias that is usual for its encoding.
    pub fn new(
        exponent_bits: u32,
        fraction_bits: u32,
        encoding: Encoding,
        overflow: Overflow,
    ) -> Result<Self> {
        FormatLayout { overflow, ..FormatLayout::usual(exponent_bits, fraction_bits, encoding) }
            .format()
    }

    pub(crate) const fn known(exponent_bits: u32, fraction_bits: u32, encoding: Encoding) -> Self {
        Self::of_valid(FormatLayout::usual(exponent_bits, fraction_bits, encoding))
    }

    pub(crate) const fn of_valid(layout: FormatLayout) -> Self {
        let (pattern, p) = (layout.greatest_pattern(), layout.fraction_bits);
        let significand = 1.0 + (pattern % (1 << p)) as f64 * power_of_two(-(p as i32));
        let greatest = significand * power_of_two((pattern >> p) as i32 - layout.bias);
        Self { layout, least_normal: power_of_two(1 - layout.bias), greatest }
    }

    pub fn layout(&self) -> FormatLayout {
        self.layout
    }

    /// Whether it is as IEEE 754 would define it for its two widths, which the paper assumes.
    pub fn is_ieee_style(&self) -> bool {
        self.encoding() == Encoding::Ieee && self.layout == self.layout.made_usual()
    }

    /// The format with the same values and its encoding's usual overflow. Rounding to it changes
    /// none of these values, whereas saturation changes an infinity.
    pub fn without_saturation(&self) -> Self {
        let overflow = self.layout.made_usual().overflow;
        Self { layout: FormatLayout { overflow, ..self.layout }, ..*self }
    }

    pub fn exponent_bits(&self) -> u32 {
        self.layout.exponent_bits
    }

    /// The stored bits of the significand, without the leading one. The paper calls it `p`.
    #[inline]
    pub fn fraction_bits(&self) -> u32 {
        self.layout.fraction_bits
    }

    /// The greatest share of a normal number that rounding it to nearest can lose.
    #[inline]
    pub fn unit_roundoff(&self) -> f64 {
        power_of_two(-(self.fraction_bits() as i32) - 1)
    }

    /// The bits of a value, its sign included.
    #[inline]
    pub fn width(&self) -> u32 {
        1 + self.exponent_bits() + self.fraction_bits()
    }

    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.layout.encoding
    }

    #[inline]
    pub fn overflow(&self) -> Overflow {
        self.layout.overflow
    }

    /// Whether the infinities are values. In a format that saturates, no operation returns one.
    #[inline]
    pub fn has_infinity(&self) -> bool {
        matches!(self.encoding(), Encoding::Ieee | Encoding::TopInfinity)
    }

    #[inline]
    pub fn has_negative_zero(&self) -> bool {
        !matches!(self.encoding(), Encoding::NegativeZeroNan | Encoding::TopInfinity)
    }

    pub fn has_nan(&self) -> bool {
        self.encoding() != Encoding::Finite
    }

    /// The exponent of the least normal value.
    #[inline]
    pub fn min_exponent(&self) -> i32 {
        1 - self.layout.bias
    }

    pub fn max_exponent(&self) -> i32 {
        crate::exponent_of(self.greatest)
    }

    /// The exponent of the least positive value.
    #[inline]
    pub fn least_exponent(&self) -> i32 {
        self.min_exponent() - self.fraction_bits() as i32
    }

    /// The least value above zero. The paper calls it `ω`.
    pub fn least_positive(&self) -> f64 {
        power_of_two(self.least_exponent())
    }

    #[inline]
    pub fn least_normal(&self) -> f64 {
        self.least_normal
    }

    /// The greatest finite value. The paper calls it `Ω`.
    #[inline]
    pub fn greatest(&self) -> f64 {
        self.greatest
    }

    /// The bound that contains just the finite values.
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
        match self.overflow() {
            Overflow::Infinity => f64::INFINITY,
            Overflow::Nan => f64::NAN,
            Overflow::Saturate => self.greatest,
        }
    }

    /// Whether `x` is a value of this format. NaN is one where the format can encode it.
    #[inline]
    pub fn holds(&self, x: f64) -> bool {
        if x.is_nan() { self.has_nan() } else { self.round(x) == x || x.abs() == self.top() }
    }

    /// Whether every value of `other` is a value of this format.
    pub fn contains(&self, other: &Self) -> bool {
        self.fraction_bits() >= other.fraction_bits()
            && self.least_exponent() <= other.least_exponent()
            && self.greatest >= other.greatest
            && (self.has_infinity() || !other.has_infinity())
    }

    /// The one of the two that contains the other, or else the first usual format that contains
    /// both.
    pub fn holding_both(&self, other: &Self) -> Self {
        let formats = [*self, *other, Self::FLOAT16, Self::FLOAT32];
        let holds = |it: &Self| it.contains(self) && it.contains(other);
        formats.into_iter().find(holds).unwrap_or(Self::FLOAT64)
    }

    /// A format whose finite values are values of both, and which overflows to NaN. Rounding down
    /// and up in it encloses any rounding to either. It serves for nothing but that rounding.
    pub fn common_part(&self, other: &Self) -> Self {
        let fraction_bits = self.fraction_bits().min(other.fraction_bits());
        let bias = self.layout.bias.min(other.layout.bias);
        let layout = FormatLayout { fraction_bits, bias, overflow: Overflow::Nan, ..self.layout };
        let greatest = self.greatest.min(other.greatest);
        let wide = Self { layout, least_normal: power_of_two(1 - bias), greatest: f64::MAX };
        Self { greatest: wide.round_by(greatest, Rounding::TowardZero), ..wide }
    }
}
