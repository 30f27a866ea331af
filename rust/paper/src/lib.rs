//! What the paper's theory says of an activation: which inputs its neurons distinguish, and whether
//! its networks represent every function on a domain.
//!
//! A network can return different outputs for two inputs only if some neuron of its first layer
//! does, so most arguments are about one neuron. `docs/proofs/criteria.md` states each of them with
//! its proof.

mod band;
mod check;
mod cover;
mod criteria;
mod distinguish;
mod domain;
pub mod lemmas;
mod pinned;
mod separating;
mod sweep;
mod tolerance;
mod universal;
mod verdict;
mod widest;

pub use cover::Cover;
pub use distinguish::{Distinguishability, Separation, Separator, require_ranges};
pub use domain::Domain;
pub use pinned::check_universal_within;
pub use separating::{count_separating, find_separating, list_separating};
pub use sweep::sweep_parts;
pub use tolerance::{check_tolerance, greatest_tolerance};
pub use universal::{check_universal, check_universal_briefly};
pub use verdict::{ActivationVerdict, Grounds};
pub use widest::{WidestInterval, widest_interval};
