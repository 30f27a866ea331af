//! Questions about one sum, or one neuron: what can it be in all orders, and which order produces
//! what?
//!
//! A [`Sum`] has exact bounds, and an exact set of results, while it is short, and an estimate at
//! any length. An [`Enumeration`] numbers all orders. [`candidates`] lists the executions that a
//! search should try.
//!
//! ```
//! use exactnet_float::Format;
//! use exactnet_base::Progress;
//! use exactnet_sum::Scope;
//! use exactnet_orders::Sum;
//!
//! let sum = Sum::new(&[2048.0, 1.0, 1.0], None, None, Format::FLOAT16)?;
//! assert_eq!(sum.reachable(&Scope::ANY_ORDER, &Progress::default())?, [2048.0, 2050.0]);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod bounds;
mod candidates;
mod distinct;
mod enumerate;
mod estimate;
mod exact;
mod explain;
mod find;
mod intervals;
mod reachable;
mod restate;
mod sum;
mod unordered;

pub use candidates::{candidates, common_orders, narrower_operands, split_sizes};
pub use enumerate::Enumeration;
pub use estimate::{Estimate, Found};
pub use explain::Reach;
pub use sum::Sum;
