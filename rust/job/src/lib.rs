//! What every job shares: how it fails, how it reports progress, how it is stopped, and its
//! seeded draws.

mod error;
mod progress;
mod random;
mod spelling;
mod stage;

pub use error::{Error, Result};
pub use progress::Progress;
pub use random::Random;
pub use stage::ConstructionStage;
