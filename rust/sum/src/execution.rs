use std::num::NonZeroUsize;

use exactnet_base::{Result, reject};
use exactnet_float::{Engine, Format, Overflow, Precision, Rounding, Stepper};

use crate::Order;

/// When the bias is added to a neuron's sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BiasPosition {
    /// The accumulator starts from the bias, which meets the term that the order starts with.
    First,
    /// After all products, in the accumulator.
    Last,
    /// After the sum of the products has been rounded to the format.
    AfterNarrowing,
    /// The order's tree has one more term than there are products, and the last is the bias.
    Leaf,
}

impl BiasPosition {
    /// Those that leave the tree as it is, the plainest first.
    pub const BESIDE_THE_TREE: [Self; 3] = [Self::Last, Self::First, Self::AfterNarrowing];
}

const BIAS_POSITIONS: [(&str, BiasPosition); 4] = [
    ("first", BiasPosition::First),
    ("last", BiasPosition::Last),
    ("after-narrowing", BiasPosition::AfterNarrowing),
    ("leaf", BiasPosition::Leaf),
];

exactnet_base::spelled!(BiasPosition, "bias position", BIAS_POSITIONS);

/// What split-K rounds to the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrowed {
    /// Each block's sum, as where the parts go to a buffer of the format.
    Blocks,
    /// The running total after each block, as where a kernel adds to its output.
    Total,
    /// As where the parts are added atomically in the format.
    Both,
}

impl Narrowed {
    pub const ALL: [Self; 3] = [Self::Blocks, Self::Total, Self::Both];
}

const NARROWED: [(&str, Narrowed); 3] =
    [("blocks", Narrowed::Blocks), ("total", Narrowed::Total), ("both", Narrowed::Both)];

exactnet_base::spelled!(Narrowed, "value for narrowed", NARROWED);

/// One exact way to compute a neuron, with a single result.
///
/// The default is the paper's arithmetic, from left to right: every operation rounds to the
/// network's format, and the bias comes last.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_sum::Execution;
/// let kernel = Execution {
///     order: "lanes(8)".parse()?,
///     fma: true,
///     accumulator: Some(Format::FLOAT32),
///     ..Execution::default()
/// };
/// assert_eq!(kernel.to_string(), "the order lanes(8), FMA, a float32 accumulator");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Execution {
    pub order: Order,
    /// Whether a product that joins a running sum skips its own rounding.
    pub fma: bool,
    /// The format of products and partial sums, if not the network's own.
    pub accumulator: Option<Format>,
    pub bias_position: BiasPosition,
    pub flush_subnormals: bool,
    pub rounding: Rounding,
    /// A narrower format to which weights and inputs are rounded first. The bias is not.
    pub operands: Option<Format>,
    /// Split-K: each run of this many terms is summed in the order, and these sums are then added
    /// from left to right. `narrowed` says what is rounded to the format on the way.
    pub narrow_every: Option<NonZeroUsize>,
    pub narrowed: Narrowed,
    /// It adds the products in steps, from left to right or in each of the order's blocks.
    pub engine: Option<Engine>,
}

impl Default for Execution {
    fn default() -> Self {
        Self::paper(Order::LeftToRight)
    }
}

impl Execution {
    /// The paper's arithmetic: every operation rounds to the format, and the bias comes last.
    pub const fn paper(order: Order) -> Self {
        Self {
            order,
            fma: false,
            accumulator: None,
            bias_position: BiasPosition::Last,
            flush_subnormals: false,
            rounding: Rounding::NearestEven,
            operands: None,
            narrow_every: None,
            narrowed: Narrowed::Blocks,
            engine: None,
        }
    }

    /// The same arithmetic in another order.
    pub fn with_order(&self, order: Order) -> Self {
        Self { order, ..self.clone() }
    }

    /// Where and how it rounds in a network of this format. Fails if the two do not suit each
    /// other.
    pub fn precision(&self, format: &Format) -> Result<Precision> {
        if let Some(engine) = self.engine.filter(|engine| Engine::AMD.contains(engine)) {
            reject!("the {engine} engine is modelled only for matrix products; use matmul");
        }
        self.precision_of_factors([*format; 2], format)
    }

    /// `format` represents the factors of both formats.
    fn precision_of_factors(&self, factors: [Format; 2], format: &Format) -> Result<Precision> {
        let accumulator =
            self.accumulator.or(self.engine.map(|_| Format::FLOAT32)).unwrap_or(*format);
        if !accumulator.contains(format) {
            reject!("the accumulator {accumulator} cannot represent every value of {format}");
        }
        if accumulator != *format && accumulator.overflow() != Overflow::Infinity {
            let fault = if accumulator.has_infinity() { "saturates" } else { "has no infinity" };
            reject!("the accumulator {accumulator} {fault}; a wider one must be IEEE-style");
        }
        // Adding a zero could then flush a value, so zero terms could not be left out of a sum.
        if self.flush_subnormals && accumulator.min_exponent() > format.min_exponent() {
            reject!("a flushing {accumulator} accumulator would lose normal values of {format}");
        }
        // With this much room above the products it cannot overflow, so no sum can be `∞ − ∞`.
        let is_roomy = accumulator.max_exponent() >= 2 * format.max_exponent().max(0) + 56;
        if accumulator != *format && !format.has_nan() && !is_roomy {
            reject!(
                "a {accumulator} accumulator could give NaN, which {format} lacks; use float32"
            );
        }
        let operands = self.operands.filter(|operands| operands != format);
        if let Some(operands) = operands.filter(|operands| !format.contains(operands)) {
            reject!("the operands' format {operands} has values that {format} lacks");
        }
        if let Some(operands) =
            operands.filter(|it| it.overflow() == Overflow::Nan && !format.has_nan())
        {
            reject!("{operands} operands could overflow to NaN, which {format} lacks");
        }
        let Self { rounding, flush_subnormals, .. } = *self;
        // An engine reads only the upper bits of a float32 operand.
        let (operands, operand_rounding) = match (self.engine, operands, *format) {
            (Some(_), None, Format::FLOAT32) => (Some(Format::TF32), Rounding::TowardZero),
            _ => (operands, rounding),
        };
        let set_up = |engine| match Stepper::of_pair(engine, factors, accumulator) {
            Some(stepper) if operands.is_none() => Ok(stepper),
            _ => Stepper::new(engine, operands.unwrap_or(*format), accumulator),
        };
        let engine = self.engine.map(set_up).transpose()?;
        Ok(Precision {
            format: *format,
            accumulator,
            operands,
            operand_rounding,
            rounding,
            flush_subnormals,
            engine,
        })
    }

    /// The same for a dot product of factors in these formats, whose sum is narrowed to `result`.
    pub fn dot_product_precision(&self, [a, b]: [Format; 2], result: &Format) -> Result<Precision> {
        let format = &a.holding_both(&b);
        let own = self.precision_of_factors([a, b], format)?;
        if own.flush_subnormals && result.min_exponent() > format.min_exponent() {
            reject!(
                "flushing needs a result with the range of the operands, {format}, not {result}"
            );
        }
        // The operands' subnormals are not those of the result.
        let flushed =
            (own.flush_subnormals && result != format).then(|| format.without_saturation());
        Ok(Precision { format: *result, operands: own.operands.or(flushed), ..own })
    }
}
