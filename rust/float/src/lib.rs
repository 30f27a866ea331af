//! Floating-point formats of up to 64 bits, and arithmetic in them that is right to the bit.
//!
//! Every format is a subset of `f64`, so values travel as `f64`, and bit patterns appear only at
//! the edges. The methods of [`Format`] compute in plain software. This *softfloat* defines each
//! result, and the faster back ends in [`simd`] must return the same bits. NaNs have no sign and no
//! payload.
//!
//! ```
//! use exactnet_float::{Format, Rounding};
//!
//! let half = Format::FLOAT16;
//! // From 2048 on, float16 represents only even numbers.
//! assert_eq!(half.add(2048.0, 1.0), 2048.0);
//! assert_eq!(half.add_by(2048.0, 1.0, Rounding::Up), 2050.0);
//! assert_eq!(half.mul(256.0, 256.0), f64::INFINITY);
//! ```

mod amd;
mod arithmetic;
mod bits;
mod block_scaled;
mod bound;
mod bracket;
mod double;
mod engine;
mod format;
mod layout;
mod names;
mod operator;
mod range_table;
mod ranks;
mod ratio;
mod require;
mod rounding;
pub mod simd;
mod soft;
mod step;
mod text;

pub use arithmetic::{Arithmetic, Endpoints, Precision, Products};
pub use block_scaled::{ScaleFormat, ScaledStepper};
pub use bound::Bound;
pub use bracket::{bracket_product, bracket_ratio, bracket_sum, two_sum};
pub use double::{decompose, exponent_of, lowest_bit, power_of_two, same};
pub use engine::{Datapath, Engine};
pub use format::Format;
pub use layout::{Encoding, FormatLayout, Overflow};
pub use operator::Operator;
pub use range_table::RangeTable;
pub use ranks::furthest;
pub use rounding::Rounding;
pub use step::{Factors, Stepper, binade};
pub use text::print;
