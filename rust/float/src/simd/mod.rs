//! Back ends: the softfloat's results, computed on many independent inputs at once.
//!
//! A kernel is written once, and [`Backend::run`] compiles it for each instruction set. Lanes
//! contain separate inputs, never terms of one sum, so the width of a register cannot change a
//! result.

mod arrays;
mod backend;
mod directed;
#[allow(unsafe_code)]
mod environment;
mod f32_subset;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod float16;
mod lanes;

pub use arrays::LaneOperation;
pub use backend::Backend;
pub use directed::{DOWN, Directed, TOWARD_ZERO, outward, to_odd, two_sum};
pub use environment::{reset_environment, with_default_environment, with_flushing};
pub use f32_subset::{Element, F32Subset};
pub use lanes::{Aligned, F32Lanes, Lanes};
pub use pulp::{Simd, WithSimd};
