//! Finding the tree that a black-box sum or dot product uses.
//!
//! A huge term and its negative swallow every small term that meets them before they cancel. So
//! with small terms as markers, the result counts the markers outside the smallest subtree that
//! holds both. That idea is FPRev's; here the markers are rationed so that the count is exact in
//! any format, and pivots are random so that no order is slow.

mod probe;
mod replay;
mod shape;

use exactnet_float::Format;
use exactnet_job::{Error, Result, reject};
use exactnet_reduction::{Execution, Tree};

use self::probe::{BlackBox, Probe};

pub struct Revealed {
    /// Reproduces the black box. Its order is a tree.
    pub execution: Execution,
    /// False if it does so only where products need no rounding: the box rounds them in its own way.
    pub explains_products: bool,
    pub calls: usize,
}

/// `black_box(terms, weights)` must be deterministic. Unless `is_dot`, the weights are all 1.
pub fn reveal_order(
    black_box: &mut BlackBox,
    n: usize,
    format: Format,
    is_dot: bool,
) -> Result<Revealed> {
    if n == 0 {
        reject!("a sum needs at least one term");
    }
    let mut probe = Probe::calibrate(black_box, n, format)?;
    let tree = Tree::from_additions(&shape::solve(&mut probe)?).canonical();
    let (execution, explains_products) = replay::explain(&mut probe, &tree, is_dot)?;
    Ok(Revealed { execution, explains_products, calls: probe.calls })
}

fn unexplained(reason: impl std::fmt::Display) -> Error {
    Error::Unexplained(format!("no binary tree explains the function: {reason}"))
}
