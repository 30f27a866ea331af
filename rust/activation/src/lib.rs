//! Activations as they are implemented: correctly rounded functions, tables, and bands of either.

mod activation;
mod function;
mod real;
mod rounded;
mod shape;
mod table;

pub use activation::{Activation, Member};
pub use function::Function;
pub use table::TABLE_WIDTH;
