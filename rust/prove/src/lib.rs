//! Runs and bounds networks, and proves or refutes claims about them: that a network reproduces a
//! table, that its class is the same in every execution, or that it has a property on a box.
//!
//! One walk through the graph computes with values, intervals, sets or lines (`domains`), by the
//! rules of each operation (`operations`). `decide` turns those into verdicts. This crate knows
//! nothing of how networks are built, and trusts nothing that a [`Search`] suggests.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_float::{Bound, Format};
//! use exactnet_base::Progress;
//! use exactnet_graph::{Layer, Matrix, Network};
//! use exactnet_sum::Scope;
//!
//! let progress = Progress::default();
//! let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
//! let sum = Network::new(vec![Layer::dense(3, &[1.0; 3], &[0.0])?], relu)?;
//! let x = Matrix::new(vec![16777216.0, 1.0, 1.0], 3)?;
//! let bounds = exactnet_prove::output_bounds(&sum, &x, &Scope::ANY_ORDER, &progress)?;
//! assert_eq!(bounds, [[Bound::between(16777216.0, 16777218.0)]]);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod allowance;
mod boxes;
mod decide;
mod domains;
mod operations;
mod outputs;
mod specialise;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;
// The tests of `search` share these tests' helpers, which name this crate as others do.
#[cfg(test)]
extern crate self as exactnet_prove;

pub use allowance::{Allowance, EXP_ERROR, Envelope, FLOAT32_UNIT, KERNEL_UNDERFLOW, with_sign_of};
pub use boxes::{middle, nearest_within, snapped};
pub use decide::Proof;
pub use decide::property::{
    Case, ClassVerdict, Inequality, Leftover, Neurons, Part, PropertyVerdict, Remainder, Stop,
    Violation, verify_classes, verify_property,
};
pub use decide::sampled::record_proof;
pub use decide::search::{Scout, Search, Sighting, Subject};
pub use decide::table::verify;
pub use decide::verdict::{Counterexample, Doubt, TableVerdict};
pub use domains::lines::Relaxation;
pub use domains::lines::ascent::{Ascent, Guess, Lead, Objective, Task, Unit};
pub use domains::lines::bends::{Knot, Split};
pub use domains::lines::line::Line;
pub use domains::values::{Evaluator, Values, evaluate, trace};
pub use operations::affine::values::{CompiledLayer, are_full};
pub use outputs::{box_bounds, output_bounds};
pub use specialise::is_worth_a_trial;
