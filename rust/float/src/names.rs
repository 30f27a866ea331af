//! The names of formats.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_base::{Error, Result, reject};

use crate::{Encoding, Format, FormatLayout, Overflow};

const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::known(exponent_bits, fraction_bits, Encoding::Ieee)
}

pub(crate) const fn fnuz(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::known(exponent_bits, fraction_bits, Encoding::NegativeZeroNan)
}

pub(crate) const fn finite(exponent_bits: u32, fraction_bits: u32) -> Format {
    Format::known(exponent_bits, fraction_bits, Encoding::Finite)
}

const E4M3B11: FormatLayout =
    FormatLayout { bias: 11, ..FormatLayout::usual(4, 3, Encoding::NegativeZeroNan) };

/// Each format's own name, as numpy and ml_dtypes spell it, and then its aliases. Those of the form
/// `e4nv` are Triton's. A format of up to 8 bits also answers to `fp8e5m2`, `f8_e5m2` and the like.
const NAMED: [(&[&str], Format); 15] = [
    (&["float64", "fp64", "f64", "double"], Format::FLOAT64),
    (&["float32", "fp32", "f32", "single"], Format::FLOAT32),
    (&["float16", "fp16", "f16", "half"], Format::FLOAT16),
    (&["bfloat16", "bf16"], Format::BFLOAT16),
    (&["tf32", "tensorfloat32"], Format::TF32),
    (&["float8_e5m2", "float8e5", "bf8"], Format::FLOAT8_E5M2),
    (&["float8_e4m3"], ieee(4, 3)),
    (&["float8_e3m4"], ieee(3, 4)),
    (&["float8_e4m3fn", "e4m3fn", "float8e4nv"], Format::FLOAT8_E4M3FN),
    (&["float8_e4m3fnuz", "e4m3fnuz", "float8e4b8"], fnuz(4, 3)),
    (&["float8_e5m2fnuz", "e5m2fnuz", "float8e5b16"], fnuz(5, 2)),
    (&["float8_e4m3b11fnuz", "e4m3b11fnuz"], Format::of_valid(E4M3B11)),
    (&["float6_e2m3fn", "e2m3fn", "float6e2m3"], finite(2, 3)),
    (&["float6_e3m2fn", "e3m2fn", "float6e3m2"], finite(3, 2)),
    (&["float4_e2m1fn", "e2m1fn", "float4e2m1", "float4"], finite(2, 1)),
];

/// These names usually mean the formats without infinities, and not the IEEE-style ones. So they
/// are refused unless they say which.
const ALSO_FINITE: [&str; 3] = ["e2m1", "e2m3", "e3m2"];

const ENCODINGS: [(&str, Encoding); 5] = [
    ("ieee", Encoding::Ieee),
    ("top-nan", Encoding::TopNan),
    ("negative-zero-nan", Encoding::NegativeZeroNan),
    ("top-infinity", Encoding::TopInfinity),
    ("finite", Encoding::Finite),
];

const OVERFLOWS: [(&str, Overflow); 3] =
    [("infinity", Overflow::Infinity), ("nan", Overflow::Nan), ("saturate", Overflow::Saturate)];

exactnet_base::spelled!(Encoding, "encoding", ENCODINGS);
exactnet_base::spelled!(Overflow, "overflow rule", OVERFLOWS);

impl FormatLayout {
    /// The name of the bit layout. The overflow rule counts only for P3109's finite formats, whose
    /// names imply that they saturate.
    pub fn name(self) -> String {
        let (Self { exponent_bits, fraction_bits, encoding, bias, .. }, usual) =
            (self, self.made_usual());
        let is_named = |known: &Format| known.layout() == Self { bias, ..usual };
        if let Some((names, _)) = NAMED.iter().find(|(_, known)| is_named(known)) {
            return names[0].to_owned();
        }
        if bias != usual.bias {
            return format!("{}_bias{bias}", Self { bias: usual.bias, ..self }.name());
        }
        let fields = format!("e{exponent_bits}m{fraction_bits}");
        let p3109 = format!("binary{}p{}", 1 + exponent_bits + fraction_bits, 1 + fraction_bits);
        match encoding {
            Encoding::Ieee if ALSO_FINITE.contains(&&fields[..]) => format!("ieee_{fields}"),
            Encoding::Ieee => fields,
            Encoding::TopInfinity => p3109 + "se",
            Encoding::NegativeZeroNan if self.overflow == Overflow::Saturate => p3109 + "sf",
            _ => format!("{fields} ({encoding})"),
        }
    }

    /// Reads the fields as files and pickles store them. Those that are absent are the usual ones.
    pub fn read(
        widths: [u32; 2],
        encoding: &str,
        overflow: Option<&str>,
        bias: Option<i32>,
    ) -> Result<Self> {
        let (encoding, bias) = match encoding {
            Self::ENCODING_WITH_BIAS_11 => (Encoding::NegativeZeroNan, Some(11)),
            _ => (encoding.parse()?, bias),
        };
        let usual = Self::usual(widths[0], widths[1], encoding);
        let overflow = overflow.map_or(Ok(usual.overflow), str::parse)?;
        Ok(Self { overflow, bias: bias.unwrap_or(usual.bias), ..usual })
    }

    /// Version 1 of the file has no field for the bias, and this name for the one unusual case.
    pub const ENCODING_WITH_BIAS_11: &str = "negative-zero-nan-bias-11";
}

impl Format {
    pub fn name(&self) -> String {
        self.layout().name()
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, saturates) = (self.name(), |it: &Self| it.overflow() == Overflow::Saturate);
        let is_by_choice = saturates(self) && !name.parse().is_ok_and(|named| saturates(&named));
        write!(f, "{}{name}", if is_by_choice { "saturating " } else { "" })
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        if let Some(("", name)) = lower.rsplit_once("saturating ") {
            let layout = name.parse::<Self>()?.layout();
            return FormatLayout { overflow: Overflow::Saturate, ..layout }.format();
        }
        if let Some((usual, Ok(bias))) = lower.split_once("_bias").map(|(a, b)| (a, b.parse())) {
            return FormatLayout { bias, ..usual.parse::<Self>()?.layout() }.format();
        }
        let written = lower.rsplit_once('.').filter(|(module, _)| MODULES.contains(module));
        let written = written.map_or(&lower[..], |(_, name)| name);
        let name = spelled_out(written);
        // Only ml_dtypes' own spelling is sure to mean the IEEE-style one.
        if ["e4m3", "float8e4m3"].contains(&&name[..]) && written != "float8_e4m3" {
            reject!(
                "{text:?} is ambiguous: write float8_e4m3 (IEEE-style, greatest value 240) \
                 or float8_e4m3fn (no infinities, greatest value 448)"
            );
        }
        if ALSO_FINITE.contains(&&name[..]) {
            reject!(
                "{text:?} is ambiguous: write {name}fn (no infinities, as in hardware) \
                 or ieee_{name} (IEEE-style)"
            );
        }
        let is_named = |names: &[&str]| names.iter().any(|known| spelled_out(known) == name);
        if let Some((_, format)) = NAMED.iter().find(|(names, _)| is_named(names)) {
            return Ok(*format);
        }
        if name.contains("e8m0") {
            reject!(
                "{text:?} is a format of scale factors: it has no zero and no sign, so it cannot \
                 represent the weights or the sums of a network"
            );
        }
        if let Some(format) = p3109(&name) {
            return format;
        }
        let layout = name.strip_prefix("ieee").unwrap_or(&name);
        let encoded = layout.strip_suffix(')').and_then(|layout| layout.split_once(" ("));
        let (layout, encoding) = encoded.unwrap_or((layout, "ieee"));
        let encoding = ENCODINGS.iter().find(|(name, _)| name.replace('-', "") == encoding);
        let fields = layout.strip_prefix('e').and_then(|rest| rest.split_once('m'));
        let widths = fields.and_then(|(e, m)| e.parse().ok().zip(m.parse().ok()));
        if let Some(((exponent, fraction), &(_, encoding))) = widths.zip(encoding) {
            return FormatLayout::usual(exponent, fraction, encoding).format();
        }
        let known = NAMED.map(|(names, _)| names[0]).join(", ");
        reject!(
            "unknown format {text:?}; use one of {known}, a layout such as e6m5, or a P3109 name such as binary8p4se"
        )
    }
}

/// IEEE P3109's `binary{width}p{precision}`, then `s` for signed, and `e` for extended or `f` for
/// finite. gfloat writes `p3109_k` for `binary`. A finite format saturates (Interim Report 4.0,
/// section 4.7.5).
fn p3109(name: &str) -> Option<Result<Format>> {
    let rest = name.strip_prefix("binary").or(name.strip_prefix("p3109k"))?;
    let (width, rest) = rest.split_once('p')?;
    let (precision, kind) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let (width, precision): (u32, u32) = (width.parse().ok()?, precision.parse().ok()?);
    let refuse = |why| Some(Err(Error::Input(format!("{name} {why}"))));
    let (encoding, overflow) = match kind {
        "se" => (Encoding::TopInfinity, Overflow::Infinity),
        "sf" => (Encoding::NegativeZeroNan, Overflow::Saturate),
        "ue" | "uf" => return refuse("has no sign, and a network needs negative weights"),
        _ => return None,
    };
    if !(1..width).contains(&precision) {
        return refuse("is not defined: the precision must be at least 1 and less than the width");
    }
    Some(Format::new(width - precision, precision - 1, encoding, overflow))
}

const MODULES: [&str; 7] = ["np", "numpy", "torch", "jnp", "jax.numpy", "ml_dtypes", "tl"];

/// The name without separators, and with `float` in place of `f` or `fp`.
fn spelled_out(name: &str) -> String {
    let name = name.replace(['_', '-'], "");
    let width = name.strip_prefix("fp").or(name.strip_prefix('f'));
    match width.filter(|width| width.starts_with(|c: char| c.is_ascii_digit())) {
        Some(width) => format!("float{width}"),
        None => name,
    }
}
