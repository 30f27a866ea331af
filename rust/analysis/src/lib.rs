//! Which inputs a neuron with a given activation can tell apart.
//!
//! A network can give two inputs different outputs only if some neuron of its first layer does.
//! This crate searches for such neurons, for one pair ([`PairSearch`]) or for all pairs of an
//! interval ([`Cover`]), and tests the paper's [`criteria`]. `docs/criteria.md` states each of
//! those with its proof.
//!
//! Many arguments start from a *separating point*: an input whose two neighbours in the format get
//! different results.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_analysis::find_separating;
//! use exactnet_float::Format;
//! use exactnet_base::Progress;
//!
//! let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
//! let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
//! assert_eq!(find_separating(&relu, format.ranks_between(-1.0, 1.0))?, Some(0.0));
//! assert_eq!(find_separating(&relu, format.ranks_between(-2.0, -1.0))?, None);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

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
