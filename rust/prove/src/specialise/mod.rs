//! A faster way through a chain with one activation between its layers, which is what `construct`
//! makes. On a set of similar inputs, nearly all of such a network is constant and can be dropped.
//!
//! This module knows layers and that activation, and no other operation. It changes no evaluated
//! bit. A bound may become tighter, where a dropped neuron would have seemed to overflow.

pub mod batch;
pub mod bound;
mod evaluate;
mod guess;
mod prune;
mod split;
mod subnetwork;

pub use guess::route::is_worth_a_trial;
pub use split::Splitter;
pub use subnetwork::{Programs, Stage, Subnetwork, Term};
