//! Follows a kernel's reference on given inputs, and judges the kernel's result.
//!
//! Each value of the reference becomes a [`Traced`]: its real value, bounds on what a kernel may
//! compute for it, and how much ordinary kernels err. A kernel computes in float32 or better, adds
//! in any order, and may round to a narrower format wherever the reference does.
//! `docs/reference/kernel-rules.md` states that scope in full.
//!
//! ```
//! use exactnet_base::Progress;
//! use exactnet_float::Format;
//! use exactnet_reference::TracedArray;
//!
//! let progress = Progress::default();
//! let sum = TracedArray::exact(&[3], &[2048.0, 1.0, 1.0])?.sums()?;
//! let judge = |result| sum.judge(&[result], &Format::FLOAT16, 4.0, &progress);
//! assert!(judge(2050.0)?.fault.is_none());
//! assert!(judge(2048.0)?.fault.is_some());
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod array;
mod choices;
mod functions;
mod judge;
mod sums;
mod traced;

pub use array::{TracedArray, View};
pub use choices::Comparison;
pub use judge::KernelJudgement;
pub use traced::Traced;
