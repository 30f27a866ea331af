//! Deciding claims. Only this module can make a [`Proof`].

mod pieces;
mod points;
pub mod property;
mod run;
pub mod sampled;
pub mod search;
pub mod table;
pub mod verdict;

/// Evidence that a claim holds in every execution of a scope.
///
/// No other crate can make one, so none can answer "proved" about a network:
///
/// ```compile_fail,E0451
/// let proof = exactnet_prove::Proof { cases: 1 };
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Proof {
    cases: u64,
}

impl Proof {
    /// The number of distinct inputs that it covers, or for a property the boxes that were bounded.
    pub fn cases(&self) -> u64 {
        self.cases
    }
}
