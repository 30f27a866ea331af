//! How a neuron's sum is carried out, and what it can be when that is not known.

mod all_orders;
mod coverage;
mod execution;
mod neuron;
mod order;
mod outer;
mod program;
mod roundings;
mod scope;
mod subsets;
mod summation;
mod tree;

pub use all_orders::NeuronBounder;
pub use execution::{BiasPosition, Execution};
pub use neuron::Neuron;
pub use order::Order;
pub use program::{Instruction, Program, Summands};
pub use roundings::Roundings;
pub use scope::{Accumulator, Choice, Scope};
pub use subsets::{Splits, Subsets, pair_count};
pub use summation::Summation;
pub use tree::{Addition, Tree};
