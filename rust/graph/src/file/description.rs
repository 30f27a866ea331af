//! The JSON in a file's metadata.

use exactnet_base::{Error, Result, reject};
use exactnet_float::{Encoding, Format, FormatLayout, Overflow};
use serde::{Deserialize, Serialize};

use super::claim::ClaimFields;
use super::nodes::NodeFields;

/// The latest version of the file format. A file is written in the earliest that can describe it.
const VERSION: u64 = 3;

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
    /// The bands of the activations after the first. This field and the next two need version 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_activations: Vec<Vec<MemberFields>>,
    /// The steps before the first layer and after each, unless the network is uniform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Vec<StepFields>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_shape: Option<Vec<usize>>,
    /// This field and all later ones need version 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<ClaimFields>,
    /// The graph, unless `widths` and `steps` describe it. `widths` then has only the inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeFields>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub argmax: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub input_limits: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_by_compiling: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepFields {
    Activation(usize),
    Elementwise(String),
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct FormatFields {
    exponent_bits: u32,
    fraction_bits: u32,
    encoding: String,
    overflow: String,
    /// Present from version 2 on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bias: Option<i32>,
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
    /// From version 2 on.
    Formula {
        formula: String,
        /// Always written where the format has infinities, since a later release may derive limits
        /// that this one does not.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at_infinity: Option<[u64; 2]>,
    },
    Table,
    /// From version 3 on.
    Edge,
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
        if !(1..=VERSION).contains(&version) {
            let remedy = if version > VERSION { "; upgrade exactnet" } else { "" };
            reject!(
                "it has format version {version}, and this release reads versions 1 to {VERSION}{remedy}"
            );
        }
        let description: Self = serde_json::from_str(text).map_err(damaged)?;
        if description.least_version() != version {
            reject!("its description is damaged (its fields do not belong to version {version})");
        }
        Ok(description)
    }

    /// The earliest version that can describe it.
    pub fn least_version(&self) -> u64 {
        let is_formula = |member| matches!(member, &MemberFields::Formula { .. });
        let clamps = |step: &StepFields| matches!(step, StepFields::Elementwise(name) if name == "minimum" || name == "maximum");
        let members = || self.activation.iter().chain(self.other_activations.iter().flatten());
        if self.claim.is_some()
            || members().any(|member| matches!(member, MemberFields::Edge))
            || self.nodes.is_some()
            || self.imported
            || self.argmax
            || self.steps.iter().flatten().flatten().any(clamps)
        {
            return 3;
        }
        let is_later = self.format.bias.is_some()
            || self.activation.iter().any(is_formula)
            || !self.other_activations.is_empty()
            || self.steps.is_some()
            || self.input_shape.is_some();
        1 + u64::from(is_later)
    }
}

impl FormatFields {
    pub fn of(format: &Format) -> Self {
        let layout @ FormatLayout { exponent_bits, fraction_bits, encoding, overflow, bias } =
            format.layout();
        let has_bias_11 = layout.name() == "float8_e4m3b11fnuz";
        let fits_version_1 = exponent_bits >= 2
            && fraction_bits >= 1
            && (bias == layout.made_usual().bias || has_bias_11)
            && encoding != Encoding::TopInfinity
            && (encoding, overflow) != (Encoding::Ieee, Overflow::Saturate);
        Self {
            exponent_bits,
            fraction_bits,
            encoding: if has_bias_11 {
                FormatLayout::ENCODING_WITH_BIAS_11.to_owned()
            } else {
                encoding.to_string()
            },
            overflow: overflow.to_string(),
            bias: (!fits_version_1).then_some(bias),
        }
    }

    pub fn format(&self) -> Result<Format> {
        let widths = [self.exponent_bits, self.fraction_bits];
        FormatLayout::read(widths, &self.encoding, Some(&self.overflow), self.bias)?.format()
    }
}
