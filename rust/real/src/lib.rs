//! Real functions of one variable, and their correct rounding to a format.
//!
//! A [`Formula`] defines each function, and is evaluated on intervals that narrow until both ends
//! round alike. A built-in [`Function`] is a faster way to the results of its formula. Nothing here
//! calls a maths library.

mod builtin;
mod formula;
mod interval;
mod quick;
mod real_function;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;
mod ulps;

pub use builtin::Function;
pub use formula::{Formula, NamedCall, Pieces, spelled_name};
pub use interval::{Elementary, Quick};
pub use real_function::RealFunction;
pub use ulps::{RealValue, RealValues, binade, last_place};
