//! Tests that need the crate's private parts. `src/lib.rs` includes them.

mod enclosures;
mod intervals;
mod rounding;
