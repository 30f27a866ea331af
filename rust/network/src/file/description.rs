//! The JSON in a file's metadata.

use exactnet_float::Format;
use exactnet_job::{Error, Result, reject};
use serde::{Deserialize, Serialize};

pub const VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub version: u64,
    pub format: FormatFields,
    /// The members of the band, the one that evaluates first.
    pub activation: Vec<MemberFields>,
    /// The number of inputs, and then each layer's number of outputs. Empty for an activation.
    pub widths: Vec<usize>,
    pub flat_output: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_for: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct FormatFields {
    exponent_bits: u32,
    fraction_bits: u32,
    encoding: String,
    overflow: String,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum MemberFields {
    CorrectlyRounded {
        function: String,
        /// The bit patterns of the results at `−∞` and `+∞`, if they are not the limits.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at_infinity: Option<[u64; 2]>,
    },
    Table,
    Sampled,
}

impl Description {
    /// Reads the version first, since a later one may have any other fields.
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let damaged = |error| Error::Input(format!("its description is damaged ({error})"));
        let Versioned { version } = serde_json::from_str(text).map_err(damaged)?;
        if version != VERSION {
            let remedy = if version > VERSION { "; upgrade exactnet" } else { "" };
            reject!(
                "it has format version {version}, and this release reads version {VERSION}{remedy}"
            );
        }
        serde_json::from_str(text).map_err(damaged)
    }
}

impl FormatFields {
    pub fn of(format: &Format) -> Self {
        Self {
            exponent_bits: format.exponent_bits(),
            fraction_bits: format.fraction_bits(),
            encoding: format.encoding().to_string(),
            overflow: format.overflow().to_string(),
        }
    }

    pub fn format(&self) -> Result<Format> {
        Format::new(
            self.exponent_bits,
            self.fraction_bits,
            self.encoding.parse()?,
            self.overflow.parse()?,
        )
    }
}
