//! All of the crate's tests are one binary, so that a mutant costs one build. `lines.rs` and
//! `property.rs` are compiled within the modules whose private items they test.

mod boxes;
pub mod draws;
pub mod exact;
