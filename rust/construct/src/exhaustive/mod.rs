//! The search of every weight and bias of a first-layer neuron.
//!
//! It can show that no neuron distinguishes two inputs, so refutations rest on it. It uses nothing
//! else in this crate.

mod axis;
mod line;
mod necessity;
mod pair;
mod rectangle;

pub use axis::{common_axis, rows_on_axis};
pub use line::{Line, first_index};
pub use necessity::FatalResults;
pub use pair::PairSearch;
pub use rectangle::{Affine, Existence};
pub(crate) use rectangle::{Evaluator, Judgement, branch_and_bound};
