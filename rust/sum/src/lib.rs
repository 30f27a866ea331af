//! The ways to add up a neuron's terms, and bounds on the result when the way is not known.
//!
//! Rounding makes a sum depend on where its brackets go. A [`Tree`] brackets a fixed number of
//! terms, and an [`Order`] defines a tree for every number. An [`Execution`] adds the rest of the
//! arithmetic, such as the accumulator and the use of FMA, and so fixes one result. A [`Scope`] is
//! a set of executions, and a [`NeuronBounder`] bounds a neuron over all of them.
//!
//! ```
//! use exactnet_float::{Bound, Format};
//! use exactnet_sum::{NeuronBounder, Scope};
//!
//! // In float16, (2048 + 1) + 1 is 2048, and 2048 + (1 + 1) is 2050.
//! let terms = [2048.0, 1.0, 1.0].map(|input| (1.0, Bound::of(input)));
//! let roundings = Scope::ANY_ORDER.roundings(&Format::FLOAT16)?;
//! let mut bounder = NeuronBounder::new(roundings, 100);
//! assert_eq!(bounder.bound(terms, 0.0), Bound::between(2048.0, 2050.0));
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod all_orders;
mod coverage;
mod cut_affine;
mod cutting;
mod distance;
mod dot_product;
mod execution;
mod neuron;
mod order;
mod outer;
mod program;
mod recent;
mod roundings;
mod scope;
mod subsets;
mod summation;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;
mod totals;
mod tree;
mod words;

pub use all_orders::NeuronBounder;
pub use dot_product::DotProductRoundings;
pub use execution::{BiasPosition, Execution, Narrowed};
pub use neuron::Neuron;
pub use order::Order;
pub use outer::MARGIN;
pub use program::{Instruction, Program, Summands};
pub use roundings::Roundings;
pub use scope::{Freedom, NamedScope, Scope, ScopeKind};
pub use subsets::{Splits, Subsets, pair_count};
pub use summation::Summation;
pub use totals::Totals;
pub use tree::{Addition, Tree};
