//! Block formats: those of the OCP's Microscaling (MX) specification, and NVFP4.

use std::str::FromStr;

use exactnet_base::{Error, Result, reject};
use exactnet_float::{Format, Rounding, ScaleFormat, exponent_of, power_of_two};

/// The name, and the format of the elements, of each.
const NAMED: [(&str, &str); 6] = [
    ("mxfp8_e4m3", "float8_e4m3fn"),
    ("mxfp8_e5m2", "float8_e5m2"),
    ("mxfp6_e2m3", "float6_e2m3fn"),
    ("mxfp6_e3m2", "float6_e3m2fn"),
    ("mxfp4", "float4_e2m1fn"),
    ("nvfp4", "float4_e2m1fn"),
];
const GREATEST_E8M0_EXPONENT: i32 = 127;

/// Short floats, of which each block shares a scale.
///
/// ```
/// # use exactnet_matmul::BlockFormat;
/// let format: BlockFormat = "mxfp4".parse()?;
/// let mut values = [12.0, -2.9];
/// assert_eq!(format.quantize(&mut values, 2, false, 1.0), [2.0]);
/// assert_eq!(values, [6.0, -1.5]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BlockFormat {
    pub elements: Format,
    pub scales: ScaleFormat,
    pub block: usize,
}

impl FromStr for BlockFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, elements)) = NAMED.iter().find(|it| it.0.eq_ignore_ascii_case(text)) else {
            reject!(
                "unknown block format {text:?}; use one of {}",
                NAMED.map(|it| it.0).join(", ")
            );
        };
        let (scales, block) =
            if *name == "nvfp4" { (ScaleFormat::E4M3, 16) } else { (ScaleFormat::E8M0, 32) };
        Ok(Self { elements: elements.parse()?, scales, block })
    }
}

impl BlockFormat {
    /// Turns rows of `length` finite values into elements, and returns the scale of each block. A
    /// value stands for its element times its scale times `overall`, a positive float32 value.
    pub fn quantize(
        &self,
        values: &mut [f64],
        length: usize,
        rounds_up: bool,
        overall: f64,
    ) -> Vec<f64> {
        let blocks = values.chunks_mut(length.max(1)).flat_map(|row| row.chunks_mut(self.block));
        let quantize = |block: &mut [f64]| {
            let largest = block.iter().fold(0.0, |largest, x| x.abs().max(largest));
            let scale = self.scale(largest, rounds_up, overall);
            for x in block {
                *x = quotient(&self.elements, *x, scale * overall, Rounding::NearestEven);
            }
            scale
        };
        blocks.map(quantize).collect()
    }

    fn scale(&self, largest: f64, rounds_up: bool, overall: f64) -> f64 {
        let top = self.elements.greatest() * overall;
        if self.scales == ScaleFormat::E4M3 {
            let format = Format::FLOAT8_E4M3FN;
            let rounding = if rounds_up { Rounding::Up } else { Rounding::NearestEven };
            return quotient(&format, largest, top, rounding).max(format.least_positive());
        }
        let mut exponent = exponent_of(largest.max(f64::MIN_POSITIVE)) - exponent_of(top);
        exponent += i32::from(rounds_up && largest > top * power_of_two(exponent));
        power_of_two(exponent.clamp(-GREATEST_E8M0_EXPONENT, GREATEST_E8M0_EXPONENT))
    }
}

/// `x / divisor`, rounded once, and saturating. The format's greatest value times the divisor is
/// exact in `f64`.
fn quotient(format: &Format, x: f64, divisor: f64, rounding: Rounding) -> f64 {
    let limit = format.greatest() * divisor;
    format.div_by(x.clamp(-limit, limit), divisor, rounding)
}
