//! Reads the file that `docs/reference/file-format.md` describes. An unknown field could change
//! what the network computes, so it is refused, as is anything that the other files assume not to
//! happen.

use std::error::Error;

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::activation::Activation;
use crate::format::{Format, Overflow, two_to};
use crate::neuron::{Kind, Scope};
use crate::{Claim, Layer, Point};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "without steps, the last five fields affect no value")]
struct Description {
    version: u32,
    format: FormatFields,
    activation: Vec<Member>,
    widths: Vec<usize>,
    claim: Option<ClaimFields>,
    steps: Option<IgnoredAny>,
    other_activations: Option<IgnoredAny>,
    flat_output: Option<IgnoredAny>,
    input_shape: Option<IgnoredAny>,
    built_for: Option<IgnoredAny>,
    imported: Option<IgnoredAny>,
}

/// The kinds of activation that come with a table of all their results.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, tag = "kind", rename_all = "kebab-case")]
#[expect(dead_code, reason = "the fields only say where the table came from")]
enum Member {
    CorrectlyRounded { function: IgnoredAny, at_infinity: Option<IgnoredAny> },
    Formula { formula: IgnoredAny, at_infinity: Option<IgnoredAny> },
    Table {},
    // It stands for the values between the tables too, which the checker's intervals contain.
    Edge {},
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormatFields {
    exponent_bits: u8,
    fraction_bits: u8,
    encoding: Encoding,
    overflow: Overflow,
    bias: Option<i16>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Encoding {
    Ieee,
    TopNan,
    TopInfinity,
    NegativeZeroNan,
    #[serde(rename = "negative-zero-nan-bias-11")]
    NegativeZeroNanBias11,
    Finite,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the stock activation only says where the tables came from")]
struct ClaimFields {
    scope: ScopeFields,
    pieces: bool,
    stock_activation: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
enum ScopeFields {
    Named {
        kind: Kind,
        may_flush_subnormals: bool,
        accumulator: Option<IgnoredAny>,
        bias_in_sum: bool,
    },
    Executions(IgnoredAny),
    Arithmetics(IgnoredAny),
}

impl ScopeFields {
    fn scope(&self, format: Format) -> Result<Scope> {
        match *self {
            Self::Named { kind, may_flush_subnormals, accumulator: None, bias_in_sum: false } => {
                Ok(Scope::new(format, kind, may_flush_subnormals))
            }
            _ => Err("the checker knows only the scopes \"any-order\", \"portable\" and \
                      \"hardware\", with no accumulator named"
                .into()),
        }
    }
}

impl FormatFields {
    /// The format, and the value of each bit pattern.
    fn decode(&self) -> Result<(Format, Vec<f64>)> {
        use Encoding::*;
        let (exponent_bits, fraction_bits) = (self.exponent_bits as i32, self.fraction_bits as i32);
        require(
            exponent_bits + fraction_bits < 16,
            "the checker reads no format of more than 16 bits",
        )?;
        require(
            exponent_bits > 0 && fraction_bits > 0,
            "the checker reads no format without fraction or exponent bits",
        )?;
        let (sign, fields) = (1 << (exponent_bits + fraction_bits), 1 << exponent_bits);
        let bias = self.bias.map(i32::from).unwrap_or(match self.encoding {
            Ieee | TopNan | Finite => fields / 2 - 1,
            TopInfinity | NegativeZeroNan => fields / 2,
            NegativeZeroNanBias11 => 11,
        });
        // So no product, sum or quotient in `neuron.rs` overflows `f64` or underflows to zero.
        let fits = bias + fraction_bits <= 262 && fields - bias <= 257;
        require(fits, "the checker reads no format with a wider range than e9m6")?;
        let value = |pattern: i32| {
            let magnitude = pattern % sign;
            let (field, fraction) = (magnitude >> fraction_bits, pattern % (1 << fraction_bits));
            let significand = fraction + (field.min(1) << fraction_bits);
            let size = match self.encoding {
                Ieee if field == fields - 1 && fraction == 0 => f64::INFINITY,
                Ieee if field == fields - 1 => f64::NAN,
                TopNan if magnitude == sign - 1 => f64::NAN,
                TopInfinity if magnitude == sign - 1 => f64::INFINITY,
                TopInfinity | NegativeZeroNan | NegativeZeroNanBias11 if pattern == sign => {
                    f64::NAN
                }
                _ => significand as f64 * two_to(field.max(1) - bias - fraction_bits),
            };
            if pattern < sign { size } else { -size }
        };
        let values: Vec<f64> = (0..2 * sign).map(value).collect();
        let greatest = values.iter().copied().filter(|x| x.is_finite()).fold(0.0, f64::max);
        let is_encoded = self.overflow != Overflow::Infinity || values.contains(&f64::INFINITY);
        require(is_encoded, "the format overflows to an infinity that it lacks")?;
        let format = Format::new(fraction_bits, 1 - bias, greatest);
        Ok((Format { overflow: self.overflow, ..format }, values))
    }
}

struct Tensors<'a> {
    file: SafeTensors<'a>,
    /// The value of each bit pattern.
    values: Vec<f64>,
}

impl Tensors<'_> {
    fn integers(&self, name: &str) -> Result<Vec<usize>> {
        let tensor = self.file.tensor(name)?;
        let is_unsigned = [Dtype::U8, Dtype::U16, Dtype::U32].contains(&tensor.dtype());
        require(is_unsigned, &format!("{name} has the wrong type"))?;
        let little_endian = |bytes: &[u8]| bytes.iter().rfold(0, |n, &byte| n << 8 | byte as usize);
        Ok(tensor.data().chunks(tensor.dtype().bitsize() / 8).map(little_endian).collect())
    }

    /// A tensor of bit patterns, each of whose values must be `allowed`.
    fn numbers(&self, name: &str, allowed: fn(f64) -> bool) -> Result<Vec<f64>> {
        let value = |pattern: usize| self.values.get(pattern).copied().filter(|&x| allowed(x));
        let numbers: Option<_> = self.integers(name)?.into_iter().map(value).collect();
        Ok(numbers.ok_or(format!("{name} has a value that is not allowed"))?)
    }

    fn check_sum(&self, description: &str) -> Result<()> {
        let (mut names, mut crc) = (self.file.names(), crc32fast::Hasher::new());
        names.sort();
        crc.update(description.as_bytes());
        for name in names.into_iter().filter(|&name| name != "checksum") {
            crc.update(self.file.tensor(name)?.data());
        }
        require(self.integers("checksum")? == [crc.finalize() as usize], "the checksum is wrong")
    }

    fn layer(&self, index: usize, inputs: usize, outputs: usize) -> Result<Layer> {
        let starts = self.integers(&format!("layers.{index}.indptr"))?;
        let columns = self.integers(&format!("layers.{index}.indices"))?;
        let weights = self.numbers(&format!("layers.{index}.data"), f64::is_finite)?;
        let biases = self.numbers(&format!("layers.{index}.bias"), f64::is_finite)?;
        let malformed = &format!("layer {index} is malformed");
        require(outputs > 0 && biases.len() == outputs && starts.len() == outputs + 1, malformed)?;
        require(starts.is_sorted() && starts[0] == 0, malformed)?;
        require(starts[outputs] == columns.len() && weights.len() == columns.len(), malformed)?;
        let mut readers = vec![Vec::new(); inputs];
        for neuron in 0..outputs {
            let row = starts[neuron]..starts[neuron + 1];
            require(columns[row.clone()].is_sorted_by(|a, b| a < b), malformed)?;
            for k in row {
                readers.get_mut(columns[k]).ok_or(&malformed[..])?.push((neuron, weights[k]));
            }
        }
        Ok(Layer { readers, biases })
    }

    fn activation(&self, format: Format, members: usize) -> Result<Activation> {
        let table = |k| self.numbers(&format!("activation.{k}"), |_| true);
        let tables = (0..members).map(table).collect::<Result<Vec<_>>>()?;
        let is_whole = tables.iter().all(|table| table.len() == self.values.len());
        require(is_whole, "the activation has no table of all its results")?;
        Ok(Activation::new(format, &self.values, &tables))
    }

    /// The table's points, ascending. A piece stands for every value from its input to its last.
    fn points(&self, inputs: usize, outputs: usize, has_pieces: bool) -> Result<Vec<Point>> {
        let x = self.numbers("claim.inputs", f64::is_finite)?;
        let y = self.numbers("claim.targets", |y| !y.is_nan())?;
        let (rows, malformed) =
            (x.len().checked_div(inputs).unwrap_or(0), "the table is malformed");
        require(rows > 0 && x.len() == rows * inputs, malformed)?;
        require(rows.checked_mul(outputs) == Some(y.len()), malformed)?;
        let point = |row, input: &[f64]| Point {
            row,
            input: input.to_vec(),
            targets: y[row * outputs..][..outputs].to_vec(),
        };
        let mut points = Vec::new();
        if has_pieces {
            let last = self.numbers("claim.last_inputs", f64::is_finite)?;
            require(inputs == 1 && last.len() == rows, malformed)?;
            let mut finite: Vec<_> =
                self.values.iter().copied().filter(|x| x.is_finite()).collect();
            finite.sort_by(f64::total_cmp);
            finite.dedup();
            let mut remaining = &finite[..];
            for row in 0..rows {
                let [first, end] =
                    [x[row], last[row].next_up()].map(|x| remaining.partition_point(|&it| it < x));
                require(first < end && remaining[first] == x[row], malformed)?;
                points.extend(remaining[first..end].chunks(1).map(|input| point(row, input)));
                remaining = &remaining[end..];
            }
        } else {
            points.extend(x.chunks(inputs).enumerate().map(|(row, input)| point(row, input)));
        }
        points.sort_by(|a, b| a.input.partial_cmp(&b.input).expect("the inputs are finite"));
        Ok(points)
    }
}

impl Claim {
    /// Reads a saved network and its claim, or says why the checker cannot judge that file.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let text = header.metadata().as_ref().and_then(|entries| entries.get("exactnet"));
        let text = text.ok_or("the file is not exactnet's")?;
        let unknown = |error| format!("the checker does not understand the description: {error}");
        let Description { version, format, activation, widths, claim, steps, .. } =
            serde_json::from_str(text).map_err(unknown)?;
        let claim = claim.ok_or("the file has no claim")?;
        require(version == 3, "the checker reads only version 3 of the file format")?;
        require(steps.is_none(), "the checker knows no steps but one activation between layers")?;
        require(widths.len() > 1, "the file has no layers")?;
        let (format, values) = format.decode()?;
        let scope = claim.scope.scope(format)?;
        let tensors = Tensors { file: SafeTensors::deserialize(bytes)?, values };
        tensors.check_sum(text)?;
        let depth = widths.len() - 1;
        let points = tensors.points(widths[0], widths[depth], claim.pieces)?;
        let layers = (0..depth).map(|i| tensors.layer(i, widths[i], widths[i + 1]));
        let layers = layers.collect::<Result<_>>()?;
        Ok(Self {
            layers,
            activation: tensors.activation(format, activation.len())?,
            scope,
            points,
        })
    }
}
