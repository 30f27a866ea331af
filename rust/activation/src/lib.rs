//! Activations as they are implemented: correctly rounded functions and formulas, tables, samples, and bands of them.

mod activation;
pub mod audit;
mod formula;
mod function;
mod interval;
mod member;
mod quick;
mod real;
mod real_function;
mod record;
mod rounded;
mod rounded_function;
mod sampled;
mod shape;
mod table;
mod tolerance;

pub use activation::Activation;
pub use formula::{Formula, NamedCall};
pub use function::Function;
pub use member::Member;
pub use real_function::RealFunction;
pub use record::probe_inputs;
pub use rounded_function::RoundedFunction;
pub use sampled::{Kernel, Samples};
pub use table::TABLE_WIDTH;
pub use tolerance::{Perturbation, Tolerance};
