//! Values as text.

use exactnet_base::{Error, Result, reject};
use num_bigint::{BigInt, BigUint};
use num_traits::{One, Pow, Signed, Zero};

use crate::{Format, decompose};

/// Limits that keep the exact arithmetic small. Any `f64` can be written well within them.
const LONGEST_TEXT: usize = 2000;
const GREATEST_EXPONENT: i64 = 10_000;

/// A number as written: `digits · 5^fives · 2^twos`.
struct Literal {
    digits: BigInt,
    fives: i64,
    twos: i64,
    is_decimal: bool,
}

impl Literal {
    /// Reads an unsigned decimal (`1.5e-3`) or hex float (`0x1.8p-3`), in lower case.
    fn read(text: &str) -> Option<Self> {
        let (body, radix, marker) = match text.strip_prefix("0x") {
            Some(body) => (body, 16, 'p'),
            None => (text, 10, 'e'),
        };
        // Without its exponent, hex could as well be a bit pattern.
        let plain = (radix == 10).then_some((body, "0"));
        let (mantissa, exponent) = body.split_once(marker).or(plain)?;
        let exponent = exponent.parse::<i64>().ok()?.clamp(-GREATEST_EXPONENT, GREATEST_EXPONENT);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        if all.is_empty() || all.len() > LONGEST_TEXT || !all.chars().all(|c| c.is_digit(radix)) {
            return None;
        }
        // Printers pad integers with zeros and may add ".0". Other zeros claim precision.
        let is_padded = matches!(fraction, "" | "0");
        let significant = if is_padded { all.trim_end_matches('0') } else { &all };
        let digits = BigInt::parse_bytes(significant.as_bytes(), radix).unwrap_or_default();
        let places = (all.len() - significant.len()) as i64 - fraction.len() as i64;
        Some(match radix {
            10 => {
                Self { digits, fives: exponent + places, twos: exponent + places, is_decimal: true }
            }
            _ => Self { digits, fives: 0, twos: exponent + 4 * places, is_decimal: false },
        })
    }

    fn round(&self, format: &Format) -> f64 {
        let numerator = &self.digits * BigInt::from(power_of_five(self.fives));
        format.round_ratio(&numerator, &power_of_five(-self.fives), self.twos)
    }

    /// Whether the finite `value` is this number or, for a decimal, prints as it to as many digits.
    fn stands_for(&self, value: f64) -> bool {
        // `value` in units of the last digit is `numerator / denominator`.
        let (significand, exponent) = decompose(value);
        let twos = i64::from(exponent) - self.twos;
        let numerator = BigInt::from((power_of_five(-self.fives) * significand) << twos.max(0));
        let denominator = BigInt::from(power_of_five(self.fives) << (-twos).max(0));
        let distance = (numerator - &self.digits * &denominator).abs();
        if self.is_decimal { distance * 2 <= denominator } else { distance.is_zero() }
    }
}

/// `5^exponent`, or 1 for a negative exponent.
fn power_of_five(exponent: i64) -> BigUint {
    if exponent > 0 { BigUint::from(5u8).pow(exponent as u64) } else { BigUint::one() }
}

impl Format {
    /// Reads a decimal, a hex float, `inf` or `nan`.
    ///
    /// The text must be a value of the format, or that value printed to some number of digits that
    /// still identify it.
    ///
    /// ```
    /// # use exactnet_float::Format;
    /// let half = Format::FLOAT16;
    /// assert_eq!(half.parse("0.1")?, half.parse("0.09998")?);
    /// assert!(half.parse("2049").is_err());
    /// assert_eq!(half.parse_rounding("2049")?, 2048.0);
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn parse(&self, text: &str) -> Result<f64> {
        self.read(text, false)
    }

    /// Reads any number, and rounds it once. An overflow to NaN is an error.
    pub fn parse_rounding(&self, text: &str) -> Result<f64> {
        self.read(text, true)
    }

    fn read(&self, text: &str, may_round: bool) -> Result<f64> {
        let lower = text.trim().to_ascii_lowercase();
        let (sign, unsigned) = match lower.strip_prefix(['-', '−']) {
            Some(rest) => (-1.0, rest),
            None => (1.0, lower.strip_prefix('+').unwrap_or(&lower)),
        };
        match unsigned {
            "nan" => return Ok(f64::NAN),
            "inf" | "infinity" | "∞" if self.has_infinity() => return Ok(sign * f64::INFINITY),
            "inf" | "infinity" | "∞" => {
                reject!("{text:?} is infinite, and {self} has no infinity")
            }
            _ => {}
        }
        let Some(literal) = Literal::read(unsigned) else {
            return Err(Error::NotANumber { text: text.to_string() });
        };
        let nearest = literal.round(self);
        if may_round && !nearest.is_nan() {
            return Ok(self.round(sign * nearest));
        }
        // Rounding half of it shows an overflow that saturation would hide.
        let half = Literal { digits: literal.digits.clone(), twos: literal.twos - 1, ..literal };
        if !nearest.is_finite() || 2.0 * half.round(self) > self.greatest() {
            reject!("{text:?} is beyond the greatest {self} value, {}", print(self.greatest()));
        }
        if !literal.stands_for(nearest) && !self.is_shortest_form(&literal, nearest) {
            reject!("{text:?} is not a {self} value; the nearest is {}", print(sign * nearest));
        }
        Ok(self.round(sign * nearest))
    }

    /// At a power of two the gap below is half the gap above, so a printer that seeks the fewest
    /// digits may round up although the decimal below is nearer.
    fn is_shortest_form(&self, literal: &Literal, value: f64) -> bool {
        let below = Literal { digits: &literal.digits - 1, ..*literal };
        let prints_so = |format| literal.round(format) == value && below.round(format) != value;
        literal.is_decimal
            && below.digits.is_positive()
            && below.stands_for(value)
            && [self, &Self::FLOAT32, &Self::FLOAT64].into_iter().any(prints_so)
    }
}

/// The shortest decimal that identifies `x` among all `f64`, and so in every format.
pub fn print(x: f64) -> String {
    if x.is_nan() { "nan".to_owned() } else { format!("{x:?}") }
}
