//! The prover's verdicts, with the real search and with one that lies.

mod distrust;
#[allow(dead_code, reason = "the prover's own tests use the rest")]
#[path = "../../../prove/tests/unit/draws.rs"]
mod draws;
mod properties;
mod tables;
