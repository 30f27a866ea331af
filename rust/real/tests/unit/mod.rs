//! Tests that need the crate's private parts. `src/lib.rs` includes them.

mod brackets;
mod builtin;
mod enclosures;
mod intervals;
mod spelling;
