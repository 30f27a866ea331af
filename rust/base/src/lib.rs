//! What every long computation in exactnet needs: one [`Error`] type, a [`Progress`] through which
//! another thread can watch or stop it, and [`Random`] draws that are the same on every machine.
//!
//! ```
//! use exactnet_base::{Error, Progress};
//!
//! let progress = Progress::default();
//! progress.begin("counting", 10);
//! progress.advance(3)?;
//! assert_eq!(progress.snapshot(), ("counting", 3, 10));
//!
//! progress.cancel();
//! assert!(matches!(progress.advance(1), Err(Error::Cancelled)));
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod error;
mod progress;
mod random;
mod spelling;
mod stage;
mod verdict;

pub use error::{Error, Result};
pub use progress::Progress;
pub use random::Random;
pub use spelling::counted;
pub use stage::ConstructionStage;
pub use verdict::Verdict;
