//! What every job shares: how it fails, how it reports progress and how it is stopped.

mod error;
mod progress;
mod spelling;
mod stage;

pub use error::{Error, Result};
pub use progress::Progress;
pub use stage::ConstructionStage;
