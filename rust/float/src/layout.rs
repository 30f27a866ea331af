//! What a designer chooses for a format, and which choices make one.

use exactnet_base::{Result, reject};

use crate::Format;

/// Which bit patterns are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The top exponent encodes the infinities and the NaNs.
    Ieee,
    /// No infinities; all ones is NaN (`float8_e4m3fn`).
    TopNan,
    /// No infinities; the pattern of −0 is NaN (the `fnuz` formats, and P3109's finite ones).
    NegativeZeroNan,
    /// The pattern of −0 is NaN, and all ones is an infinity (P3109's extended formats).
    TopInfinity,
    /// Every pattern is a finite number (the 6- and 4-bit formats).
    Finite,
}

/// What a result beyond the greatest finite value becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Infinity,
    Nan,
    /// An infinity becomes the greatest finite value too, even if the format can encode it.
    Saturate,
}

/// The choices that make a format. [`FormatLayout::format`] checks them.
///
/// ```
/// # use exactnet_float::{Format, FormatLayout, Overflow};
/// let usual = Format::FLOAT8_E4M3FN.layout();
/// let saturating = FormatLayout { overflow: Overflow::Saturate, ..usual }.format()?;
/// assert_eq!(saturating.round(1000.0), 448.0);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormatLayout {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    pub encoding: Encoding,
    pub overflow: Overflow,
    /// What the exponent field exceeds the exponent by.
    pub bias: i32,
}

impl FormatLayout {
    /// With the bias and the overflow rule that are usual for the encoding.
    pub(crate) const fn usual(exponent_bits: u32, fraction_bits: u32, encoding: Encoding) -> Self {
        // A width that `format` will refuse must not overflow here.
        let half = 1 << (exponent_bits.wrapping_sub(1) % 16);
        let (bias, overflow) = match encoding {
            Encoding::Ieee => (half - 1, Overflow::Infinity),
            Encoding::TopNan => (half - 1, Overflow::Nan),
            Encoding::NegativeZeroNan => (half, Overflow::Nan),
            Encoding::TopInfinity => (half, Overflow::Infinity),
            Encoding::Finite => (half - 1, Overflow::Saturate),
        };
        Self { exponent_bits, fraction_bits, encoding, overflow, bias }
    }

    /// The same fields and encoding, with their usual bias and overflow rule.
    pub fn made_usual(self) -> Self {
        Self::usual(self.exponent_bits, self.fraction_bits, self.encoding)
    }

    /// The format with this layout. Fails if the choices conflict, or `f64` cannot represent its
    /// values.
    pub fn format(self) -> Result<Format> {
        let Self { exponent_bits, fraction_bits, encoding, overflow, bias } = self;
        // The top exponent of IEEE's encoding needs room for NaN, and leaves one exponent fewer.
        let spare = u32::from(encoding == Encoding::Ieee);
        let (least, most) = (1 + spare, 10 + spare);
        if !(least..=most).contains(&exponent_bits) {
            reject!("exponent_bits is {exponent_bits}; it must be from {least} to {most}");
        }
        if !(spare..=52).contains(&fraction_bits) {
            reject!("fraction_bits is {fraction_bits}; it must be from {spare} to 52");
        }
        if overflow != Overflow::Saturate && overflow != self.made_usual().overflow {
            reject!("a format with the encoding '{encoding}' cannot overflow by '{overflow}'");
        }
        let top_field = (self.greatest_pattern() >> fraction_bits) as i32;
        if top_field == 0 {
            reject!("a format of {} bits has no normal value", 1 + exponent_bits + fraction_bits);
        }
        // Rounding adds a number whose last place is the least value, and that must fit too.
        let biases = (top_field - 1023).max(-970 - fraction_bits as i32)..=1023;
        if !biases.contains(&bias) {
            let (least, most) = biases.into_inner();
            reject!(
                "bias is {bias}; it must be from {least} to {most}, so that the values fit in float64"
            );
        }
        Ok(Format::of_valid(self))
    }

    /// The bit pattern of the greatest finite value.
    pub(crate) const fn greatest_pattern(self) -> u64 {
        let reserved = match self.encoding {
            Encoding::Ieee => 1 << self.fraction_bits,
            Encoding::TopNan | Encoding::TopInfinity => 1,
            Encoding::NegativeZeroNan | Encoding::Finite => 0,
        };
        (1 << (self.exponent_bits + self.fraction_bits)) - 1 - reserved
    }
}
