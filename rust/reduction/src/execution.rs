use std::fmt::{self, Display};

use exactnet_float::{Format, Precision};
use exactnet_job::{Result, reject};

use crate::{Order, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BiasPosition {
    /// The accumulator starts from the bias, which meets the term that the order starts with.
    First,
    /// After all products, in the accumulator.
    Last,
    /// After the sum of the products has been rounded to the format.
    AfterNarrowing,
}

impl BiasPosition {
    /// The plainest first.
    pub const ALL: [Self; 3] = [Self::Last, Self::First, Self::AfterNarrowing];
}

const BIAS_POSITIONS: [(&str, BiasPosition); 3] = [
    ("first", BiasPosition::First),
    ("last", BiasPosition::Last),
    ("after-narrowing", BiasPosition::AfterNarrowing),
];

exactnet_job::spelled!(BiasPosition, "bias position", BIAS_POSITIONS);

/// One way to compute a neuron. The default is the paper's arithmetic, left to right.
#[derive(Clone, Debug, PartialEq)]
pub struct Execution {
    pub order: Order,
    /// Whether a product that joins a running sum skips its own rounding.
    pub fma: bool,
    /// The format of products and partial sums, if not the network's own.
    pub accumulator: Option<Format>,
    pub bias_position: BiasPosition,
    pub flush_subnormals: bool,
}

impl Default for Execution {
    fn default() -> Self {
        Self::paper(Order::LeftToRight)
    }
}

impl Execution {
    /// The paper's arithmetic: every operation rounds to the format, and the bias comes last.
    pub fn paper(order: Order) -> Self {
        let bias_position = BiasPosition::Last;
        Self { order, fma: false, accumulator: None, bias_position, flush_subnormals: false }
    }

    /// The same arithmetic in another order.
    pub fn with_order(&self, order: Order) -> Self {
        Self { order, ..self.clone() }
    }

    pub fn precision(&self, format: &Format) -> Result<Precision> {
        let accumulator = self.accumulator.unwrap_or(*format);
        if !accumulator.contains(format) {
            reject!("the accumulator {accumulator} does not hold every value of {format}");
        }
        if accumulator != *format && !accumulator.has_infinity() {
            reject!(
                "the accumulator {accumulator} has no infinity; a wider one must be IEEE-style"
            );
        }
        // Adding a zero could then flush a value, so zero terms could not be left out of a sum.
        if self.flush_subnormals && accumulator.min_exponent() > format.min_exponent() {
            reject!("a flushing {accumulator} accumulator would lose normal values of {format}");
        }
        // With five more exponent bits it cannot overflow, so no sum can be `∞ − ∞`.
        let is_roomy = accumulator.exponent_bits() >= format.exponent_bits() + 5;
        if accumulator != *format && !format.has_nan() && !is_roomy {
            reject!(
                "a {accumulator} accumulator could give NaN, which {format} lacks; use float32"
            );
        }
        Ok(Precision { format: *format, accumulator, flush_subnormals: self.flush_subnormals })
    }
}

impl Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Scope::from(self.clone()).fmt(f)
    }
}
