//! What a sum or a neuron can be over all orders, and which order a black box uses.

mod bounds;
mod distinct;
mod enumerate;
mod estimate;
mod exact;
mod families;
mod find;
mod intervals;
mod plain;
mod reachable;
mod reveal;
mod sum;
mod unordered;

pub use enumerate::Enumeration;
pub use estimate::{Estimate, Found};
pub use families::{cache_block_orders, grouped_orders, split_sizes};
pub use reveal::{Revealed, Shape, find_shape, operands, reveal_order};
pub use sum::Sum;
