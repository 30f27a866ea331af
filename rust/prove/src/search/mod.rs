//! Searches for executions that go wrong. They run the network, and what they find is replayed.

pub mod difference;
pub mod refute;
pub mod scout;
pub mod steer;
pub mod walker;
