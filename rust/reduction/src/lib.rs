//! How a neuron's sum is carried out, and what it can be when that is not known.

mod all_orders;
mod coverage;
mod cut_affine;
mod cutting;
mod distance;
mod execution;
mod neuron;
mod order;
mod outer;
mod program;
mod roundings;
mod scope;
mod subsets;
mod summation;
mod totals;
mod tree;
mod words;

pub use all_orders::NeuronBounder;
pub use execution::{BiasPosition, Execution, Narrowed};
pub use neuron::Neuron;
pub use order::Order;
pub use program::{Instruction, Program, Summands};
pub use roundings::Roundings;
pub use scope::{Accumulator, Choice, Engines, Scope};
pub use subsets::{Splits, Subsets, pair_count};
pub use summation::Summation;
pub use totals::Totals;
pub use tree::{Addition, Tree};
