//! Activation functions as a computer runs them: with one result of the format for each input.
//!
//! An [`Activation`] may be a real function that is rounded correctly, whether built in
//! ([`Function`]) or given as text ([`Formula`]). It may be a table or a record of what some
//! library returned. Or it may be a *band* of several of these. Besides its result at an input, it
//! returns its range over an interval, which is what proofs ask for. [`audit`] measures one
//! activation against another.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_float::{Bound, Format};
//! use exactnet_base::Progress;
//!
//! let progress = Progress::default();
//! let tanh = Activation::correctly_rounded(Function::Tanh, Format::FLOAT8_E5M2, &progress)?;
//! assert_eq!(tanh.map(&[0.0, 1.0], &progress)?, [0.0, 0.75]);
//! assert_eq!(tanh.range(Bound::between(1.0, f64::INFINITY)), Bound::between(0.75, 1.0));
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod activation;
pub mod audit;
mod compare;
mod member;
mod rounded_function;
mod sampled;
mod table;
mod tolerance;
mod ulps;
mod within;

pub use activation::Activation;
pub use compare::probe_inputs;
pub use exactnet_real::{Formula, Function, NamedCall, RealFunction, spelled_name};
pub use member::Member;
pub use rounded_function::RoundedFunction;
pub use sampled::{Kernel, Samples};
pub use table::TABLE_WIDTH;
pub use tolerance::{Margin, Perturbation, Tolerance};
pub use ulps::Ulps;
