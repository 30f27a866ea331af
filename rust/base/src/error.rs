use std::path::PathBuf;

use crate::ConstructionStage;

/// The result of anything in exactnet that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Each prints as a message for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A bad argument or a damaged file. The message names the value and the cause.
    #[error("{0}")]
    Input(String),
    /// Text that is not a number, such as a heading. A number that the format lacks is `Input`.
    #[error("{text:?} is not a number: write a decimal, a hex float such as 0x1.8p+1, or inf")]
    NotANumber { text: String },
    /// Two rows of a table have the same input and different targets.
    #[error("{message}")]
    Conflict { rows: [usize; 2], message: String },
    /// A sampled activation has no result at `input`, and no kernel to run for it.
    #[error(
        "the activation was recorded at {recorded} inputs, and {input} is not among them; \
         capture its function to evaluate it at other inputs"
    )]
    Unrecorded { input: String, recorded: usize },
    /// A size or a budget has been passed. The message names the limit, and what does scale.
    #[error("{0}")]
    Limit(String),
    /// A black box is not a sum along any binary tree that could be found.
    #[error("{0}")]
    Unexplained(String),
    /// No network maps these two inputs to the different targets that a table has for them.
    #[error("{message}")]
    NotRepresentable { pair: [Vec<f64>; 2], message: String },
    /// The search for a network gave up. This does not show that none exists.
    #[error("no network was found: the {stage} stage {reason}")]
    Construction { stage: ConstructionStage, reason: String },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    /// A caller's own function failed.
    #[error("{0}")]
    Callback(Box<dyn std::error::Error + Send + Sync>),
    /// The job has spent the budget of work that its [`crate::Progress`] was given.
    #[error("the job needs more work than its budget allows")]
    OverBudget,
    /// The deadline that its [`crate::Progress`] was given has passed.
    #[error("the job's time ran out")]
    Timeout,
    #[error("the job was cancelled")]
    Cancelled,
}

impl Error {
    /// Says where bad input was found, before the rest of its message.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(cause) => Self::Input(format!("{place}{cause}")),
            Self::NotANumber { .. } => Self::Input(format!("{place}{self}")),
            Self::Limit(cause) => Self::Limit(format!("{place}{cause}")),
            other => other,
        }
    }
}

/// Returns an [`Error::Input`] with a formatted message.
#[macro_export]
macro_rules! reject {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}

/// Returns an [`Error::Limit`] with a formatted message.
#[macro_export]
macro_rules! exceed {
    ($($message:tt)*) => {
        return Err($crate::Error::Limit(format!($($message)*)))
    };
}
