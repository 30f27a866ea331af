//! The four operations of arithmetic and the two that clamp, as a value that a model can store.

use crate::{Format, Rounding};

/// An operation on two numbers, whose result is rounded once.
///
/// ```
/// use exactnet_float::{Format, Operator, Rounding};
///
/// let third = Operator::Divide.apply(1.0, 3.0, &Format::FLOAT8_E4M3FN, Rounding::Down);
/// assert_eq!(third, 0.3125);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// NaN if either operand is, as in IEEE 754.
    Minimum,
    Maximum,
}

const NAMES: [(&str, Operator); 6] = [
    ("add", Operator::Add),
    ("subtract", Operator::Subtract),
    ("multiply", Operator::Multiply),
    ("divide", Operator::Divide),
    ("minimum", Operator::Minimum),
    ("maximum", Operator::Maximum),
];

exactnet_base::spelled!(Operator, "operation", NAMES);

impl Operator {
    pub fn apply(self, a: f64, b: f64, format: &Format, rounding: Rounding) -> f64 {
        match self {
            Self::Add => format.add_by(a, b, rounding),
            Self::Subtract => format.add_by(a, -b, rounding),
            Self::Multiply => format.mul_by(a, b, rounding),
            Self::Divide => format.div_by(a, b, rounding),
            Self::Minimum | Self::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
        }
    }

    /// Whether the result falls as the first operand rises, when the second is `b`.
    pub fn reverses(self, b: f64) -> bool {
        matches!(self, Self::Multiply | Self::Divide) && b < 0.0
    }
}
