//! What an activation can tell apart. `docs/criteria.md` states each criterion with its proof.

mod affine;
mod band;
mod cover;
pub mod criteria;
mod line;
mod necessity;
mod pair;
mod rectangle;
mod scale;
mod separating;

pub use affine::affine_fit;
pub use band::Band;
pub use cover::Cover;
pub use line::Line;
pub use necessity::FatalResults;
pub use pair::PairSearch;
pub use rectangle::{SearchOutcome, Step};
pub use separating::{Binade, count_separating, find_separating, list_separating, sweepable};
