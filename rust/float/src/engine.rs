//! Matrix engines, and the widths that each has for each format of operands.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_base::{Error, Result, reject};

use crate::Format;
use crate::names::{finite, fnuz};

/// The tensor cores of a generation of NVIDIA GPUs, a unit of the same kind, or AMD's matrix cores.
///
/// An engine adds several products in one *step*. It lines them up with the largest, and cuts off
/// the bits that lie too far below that. Its [`Datapath`] says how many products, and how many
/// bits.
///
/// ```
/// # use exactnet_float::{Engine, Format};
/// let datapath = Engine::H100.datapath(&Format::FLOAT16).unwrap();
/// assert_eq!((datapath.block_size, datapath.kept_bits), (16, 25));
/// assert_eq!(Engine::V100.datapath(&Format::BFLOAT16), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    V100,
    A100,
    Ada,
    H100,
    B200,
    Mi100,
    Mi200,
    Mi300x,
    Custom(Datapath),
}

/// The widths of one step of an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datapath {
    /// The products that one step adds.
    pub block_size: u32,
    /// The bits of each term that are kept below the step's greatest exponent.
    pub kept_bits: u32,
    /// The fraction bits that the result keeps in a float32 accumulator.
    pub result_bits: u32,
}

impl Datapath {
    // Within these limits a step's terms add up exactly in `f64`.
    pub const MOST_BLOCK_SIZE: u32 = 256;
    pub const MOST_KEPT_BITS: u32 = 40;

    pub fn new(block_size: u64, kept_bits: u64, result_bits: u64) -> Result<Self> {
        let within = |name, value: u64, most: u32| match value {
            1.. if value <= most.into() => Ok(value as u32),
            _ => reject!("an engine's {name} must be from 1 to {most}, not {value}"),
        };
        Ok(Self {
            block_size: within("block_size", block_size, Self::MOST_BLOCK_SIZE)?,
            kept_bits: within("kept_bits", kept_bits, Self::MOST_KEPT_BITS)?,
            result_bits: within("result_bits", result_bits, Format::FLOAT32.fraction_bits())?,
        })
    }
}

/// An engine's own name comes before its other names.
const NAMES: [(&str, Engine); 9] = [
    ("v100", Engine::V100),
    ("a100", Engine::A100),
    ("ada", Engine::Ada),
    ("h100", Engine::H100),
    ("h200", Engine::H100),
    ("b200", Engine::B200),
    ("mi100", Engine::Mi100),
    ("mi200", Engine::Mi200),
    ("mi300x", Engine::Mi300x),
];

impl Engine {
    /// The engines of the scope "hardware". Saved proofs name that scope, so it gains no others.
    pub const NAMED: [Self; 5] = [Self::V100, Self::A100, Self::Ada, Self::H100, Self::B200];
    /// These take only matrix products, in which every term has its place.
    pub const AMD: [Self; 3] = [Self::Mi100, Self::Mi200, Self::Mi300x];

    /// Whether the scope "hardware" has this engine for these operands. It has none for FP4 or FP6.
    pub fn is_in_hardware(self, operands: &Format) -> bool {
        Self::NAMED.contains(&self) && operands.width() >= 8 && self.datapath(operands).is_some()
    }

    /// The widths for operands of this format, or `None` if the engine does not take them.
    pub fn datapath(self, operands: &Format) -> Option<Datapath> {
        let is = |format: Format| format.contains(operands) && operands.contains(&format);
        let is_16_bit = is(Format::FLOAT16) || is(Format::BFLOAT16);
        let is_8_bit = is(Format::FLOAT8_E4M3FN) || is(Format::FLOAT8_E5M2);
        let is_narrower = || [finite(3, 2), finite(2, 3), finite(2, 1)].into_iter().any(is);
        let (block_size, kept_bits, result_bits) = match self {
            Self::Custom(datapath) => return Some(datapath),
            Self::V100 if is(Format::FLOAT16) => (4, 23, 23),
            Self::A100 | Self::Ada if is_16_bit => (8, 24, 23),
            Self::A100 | Self::Ada if is(Format::TF32) => (4, 24, 23),
            Self::H100 | Self::B200 if is_16_bit => (16, 25, 23),
            Self::H100 | Self::B200 if is(Format::TF32) => (8, 25, 23),
            Self::Ada if is_8_bit => (16, 13, 13),
            Self::H100 if is_8_bit => (32, 13, 13),
            Self::B200 if is_8_bit || is_narrower() => (32, 25, 23),
            // The mi100 and the mi200 cut nothing, and lose no more than this in their roundings.
            Self::Mi100 if is(Format::BFLOAT16) => (2, 23, 23),
            Self::Mi100 | Self::Mi200 if is_16_bit => (4, 23, 23),
            Self::Mi300x if is_16_bit => (8, 24, 23),
            Self::Mi300x if is(Format::TF32) => (4, 24, 23),
            Self::Mi300x if is(fnuz(4, 3)) || is(fnuz(5, 2)) => (16, 24, 23),
            _ => return None,
        };
        Some(Datapath { block_size, kept_bits, result_bits })
    }
}

impl Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self::Custom(Datapath { block_size, kept_bits, result_bits }) = self else {
            let named = NAMES.iter().find(|(_, engine)| engine == self);
            return f.write_str(named.expect("it is named").0);
        };
        write!(f, "Engine(block_size={block_size}, kept_bits={kept_bits}")?;
        if *result_bits != Format::FLOAT32.fraction_bits() {
            write!(f, ", result_bits={result_bits}")?;
        }
        f.write_str(")")
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
            Some(&(_, engine)) => Ok(engine),
            None => {
                reject!("unknown engine {text:?}; use one of {}", NAMES.map(|it| it.0).join(", "))
            }
        }
    }
}
