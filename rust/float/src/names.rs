//! The names of formats.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_job::{Error, Result, reject};

use crate::{Encoding, Format, Overflow};

const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::derive(exponent_bits, fraction_bits, Encoding::Ieee, Overflow::Infinity)
}

const fn fnuz(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::derive(exponent_bits, fraction_bits, Encoding::NegativeZeroNan, Overflow::Nan)
}

const fn finite(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::derive(exponent_bits, fraction_bits, Encoding::Finite, Overflow::Saturate)
}

/// Each format's own name, as numpy and ml_dtypes spell it, and then its aliases.
const NAMED: [(&[&str], Format); 14] = [
    (&["float64", "fp64", "f64", "double"], Format::FLOAT64),
    (&["float32", "fp32", "f32", "single"], Format::FLOAT32),
    (&["float16", "fp16", "f16", "half"], Format::FLOAT16),
    (&["bfloat16", "bf16"], Format::BFLOAT16),
    (&["tf32"], ieee(8, 10)),
    (&["float8_e5m2"], ieee(5, 2)),
    (&["float8_e4m3"], ieee(4, 3)),
    (&["float8_e3m4"], ieee(3, 4)),
    (&["float8_e4m3fn"], Format::derive(4, 3, Encoding::TopNan, Overflow::Nan)),
    (&["float8_e4m3fnuz"], fnuz(4, 3)),
    (&["float8_e5m2fnuz"], fnuz(5, 2)),
    (&["float6_e2m3fn"], finite(2, 3)),
    (&["float6_e3m2fn"], finite(3, 2)),
    (&["float4_e2m1fn"], finite(2, 1)),
];

const ENCODINGS: [(&str, Encoding); 4] = [
    ("ieee", Encoding::Ieee),
    ("top-nan", Encoding::TopNan),
    ("negative-zero-nan", Encoding::NegativeZeroNan),
    ("finite", Encoding::Finite),
];

const OVERFLOWS: [(&str, Overflow); 3] =
    [("infinity", Overflow::Infinity), ("nan", Overflow::Nan), ("saturate", Overflow::Saturate)];

exactnet_job::spelled!(Encoding, "encoding", ENCODINGS);
exactnet_job::spelled!(Overflow, "overflow rule", OVERFLOWS);

impl Format {
    fn named(&self) -> Option<&'static (&'static [&'static str], Format)> {
        let layout = |f: &Format| (f.exponent_bits(), f.fraction_bits(), f.encoding());
        NAMED.iter().find(|(_, known)| layout(known) == layout(self))
    }

    /// The name of the bit layout, whatever the overflow rule.
    pub fn name(&self) -> String {
        if let Some((names, _)) = self.named() {
            return names[0].to_owned();
        }
        let layout = format!("e{}m{}", self.exponent_bits(), self.fraction_bits());
        if self.has_infinity() { layout } else { format!("{layout} ({})", self.encoding()) }
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let saturates_by_choice = self.has_nan() && self.overflow() == Overflow::Saturate;
        write!(f, "{}{}", if saturates_by_choice { "saturating " } else { "" }, self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        if let Some((_, format)) = NAMED.iter().find(|(names, _)| names.contains(&name.as_str())) {
            return Ok(*format);
        }
        if name == "e4m3" {
            reject!(
                "{text:?} names two formats: say float8_e4m3 (IEEE-style, greatest value 240) \
                 or float8_e4m3fn (no infinities, greatest value 448)"
            );
        }
        let fields = name.strip_prefix('e').and_then(|rest| rest.split_once('m'));
        if let Some((Ok(exponent), Ok(fraction))) = fields.map(|(e, m)| (e.parse(), m.parse())) {
            return Self::ieee(exponent, fraction);
        }
        let known = NAMED.map(|(names, _)| names[0]).join(", ");
        reject!("unknown format {text:?}; use one of {known}, or a layout such as e6m5")
    }
}
