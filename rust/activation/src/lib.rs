//! Activations as they are implemented: correctly rounded functions, tables, samples, and bands of them.

mod activation;
pub mod audit;
mod function;
mod member;
mod quick;
mod real;
mod record;
mod rounded;
mod sampled;
mod shape;
mod table;
mod tolerance;

pub use activation::Activation;
pub use function::Function;
pub use member::{Member, RoundedFunction};
pub use record::probe_inputs;
pub use sampled::{Kernel, Samples};
pub use table::TABLE_WIDTH;
pub use tolerance::{Perturbation, Tolerance};
