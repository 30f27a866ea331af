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

/// Each format's own name, as numpy and ml_dtypes spell it, and then its aliases. Those of the form
/// `e4nv` are Triton's. A format of up to 8 bits also answers to `fp8e5m2`, `f8_e5m2` and the like.
const NAMED: [(&[&str], Format); 15] = [
    (&["float64", "fp64", "f64", "double"], Format::FLOAT64),
    (&["float32", "fp32", "f32", "single"], Format::FLOAT32),
    (&["float16", "fp16", "f16", "half"], Format::FLOAT16),
    (&["bfloat16", "bf16"], Format::BFLOAT16),
    (&["tf32", "tensorfloat32"], ieee(8, 10)),
    (&["float8_e5m2", "float8e5", "bf8"], ieee(5, 2)),
    (&["float8_e4m3"], ieee(4, 3)),
    (&["float8_e3m4"], ieee(3, 4)),
    (
        &["float8_e4m3fn", "e4m3fn", "float8e4nv"],
        Format::derive(4, 3, Encoding::TopNan, Overflow::Nan),
    ),
    (&["float8_e4m3fnuz", "e4m3fnuz", "float8e4b8"], fnuz(4, 3)),
    (&["float8_e5m2fnuz", "e5m2fnuz", "float8e5b16"], fnuz(5, 2)),
    (
        &["float8_e4m3b11fnuz", "e4m3b11fnuz"],
        Format::derive(4, 3, Encoding::ShiftedNegativeZeroNan, Overflow::Nan),
    ),
    (&["float6_e2m3fn", "e2m3fn", "float6e2m3"], finite(2, 3)),
    (&["float6_e3m2fn", "e3m2fn", "float6e3m2"], finite(3, 2)),
    (&["float4_e2m1fn", "e2m1fn", "float4e2m1", "float4"], finite(2, 1)),
];

/// Layouts that mostly stand for the formats without infinities, so that bare they are refused.
const ALSO_FINITE: [&str; 3] = ["e2m1", "e2m3", "e3m2"];

const ENCODINGS: [(&str, Encoding); 5] = [
    ("ieee", Encoding::Ieee),
    ("top-nan", Encoding::TopNan),
    ("negative-zero-nan", Encoding::NegativeZeroNan),
    ("negative-zero-nan-bias-11", Encoding::ShiftedNegativeZeroNan),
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
        match (self.has_infinity(), ALSO_FINITE.contains(&&layout[..])) {
            (true, false) => layout,
            (true, true) => format!("ieee_{layout}"),
            (false, _) => format!("{layout} ({})", self.encoding()),
        }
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
        let lower = text.trim().to_ascii_lowercase();
        let written = lower.rsplit_once('.').filter(|(module, _)| MODULES.contains(module));
        let written = written.map_or(&lower[..], |(_, name)| name);
        let name = spelled_out(written);
        // Only ml_dtypes' own spelling is sure to mean the IEEE-style one.
        if ["e4m3", "float8e4m3"].contains(&&name[..]) && written != "float8_e4m3" {
            reject!(
                "{text:?} names two formats: say float8_e4m3 (IEEE-style, greatest value 240) \
                 or float8_e4m3fn (no infinities, greatest value 448)"
            );
        }
        if ALSO_FINITE.contains(&&name[..]) {
            reject!(
                "{text:?} names two formats: say {name}fn (no infinities, as in hardware) \
                 or ieee_{name} (IEEE-style)"
            );
        }
        let is_named = |names: &[&str]| names.iter().any(|known| spelled_out(known) == name);
        if let Some((_, format)) = NAMED.iter().find(|(names, _)| is_named(names)) {
            return Ok(*format);
        }
        let layout = name.strip_prefix("ieee").unwrap_or(&name);
        let fields = layout.strip_prefix('e').and_then(|rest| rest.split_once('m'));
        if let Some((Ok(exponent), Ok(fraction))) = fields.map(|(e, m)| (e.parse(), m.parse())) {
            return Self::ieee(exponent, fraction);
        }
        let known = NAMED.map(|(names, _)| names[0]).join(", ");
        reject!("unknown format {text:?}; use one of {known}, or a layout such as e6m5")
    }
}

const MODULES: [&str; 7] = ["np", "numpy", "torch", "jnp", "jax.numpy", "ml_dtypes", "tl"];

/// Without separators, and with `float` in place of `f` or `fp`.
fn spelled_out(name: &str) -> String {
    let name = name.replace(['_', '-'], "");
    let width = name.strip_prefix("fp").or(name.strip_prefix('f'));
    match width.filter(|width| width.starts_with(|c: char| c.is_ascii_digit())) {
        Some(width) => format!("float{width}"),
        None => name,
    }
}
