//! Real functions of one variable, and their correct rounding to a format.

mod formula;
mod function;
mod interval;
mod quick;
mod real;
mod real_function;
mod rounded;
mod shape;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;
mod ulps;

pub use formula::{Formula, NamedCall, Pieces};
pub use function::Function;
pub use real_function::RealFunction;
pub use ulps::{Real, Reals};
