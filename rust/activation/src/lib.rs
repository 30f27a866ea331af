//! Activations as they are implemented: correctly rounded functions, tables, and bands of either.

mod activation;
mod function;
mod member;
mod quick;
mod real;
mod rounded;
mod shape;
mod table;

pub use activation::Activation;
pub use function::Function;
pub use member::{Member, Rounded};
pub use table::TABLE_WIDTH;
