//! Finding the tree that a black-box sum or dot product uses.
//!
//! A huge term and its negative swallow every small term that meets them before they cancel. So
//! with small terms as markers, the result counts the markers outside the smallest subtree that
//! holds both. That idea is FPRev's; here the markers are rationed so that the count is exact in
//! any format, and pivots are random so that no order is slow.

pub mod operands;
mod probe;
mod replay;
mod shape;

use exactnet_base::{Error, Result, reject};
use exactnet_float::Format;
use exactnet_sum::{Execution, Tree};

use self::probe::{BlackBox, Probe};

/// What [`reveal_order`] found out, and how many calls that took.
pub struct Revealed {
    /// Reproduces the black box. Its order is a tree.
    pub execution: Execution,
    /// False if it does so only where products need no rounding: the box rounds them in its own way.
    pub explains_products: bool,
    pub calls: usize,
}

/// Finds the order and the arithmetic of a sum or dot product of `n` terms, just by calling it.
///
/// `black_box(terms, weights)` must be deterministic. Unless `is_dot`, the weights are all 1. Fails
/// with [`Error::Unexplained`] if no tree is found that reproduces it.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_orders::reveal_order;
/// let backwards = |terms: &[f64], _: &[f64]| {
///     Ok(terms.iter().rev().map(|&term| term as f32).sum::<f32>().into())
/// };
/// let revealed = reveal_order(backwards, 8, Format::FLOAT32, false)?;
/// assert_eq!(revealed.execution.order.tree(8)?.in_words(), "right to left");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn reveal_order(
    mut black_box: impl FnMut(&[f64], &[f64]) -> Result<f64>,
    n: usize,
    format: Format,
    is_dot: bool,
) -> Result<Revealed> {
    if n == 0 {
        reject!("a sum needs at least one term");
    }
    let mut one_at_a_time =
        |sums: &[Vec<f64>], weights: &[f64]| Ok(vec![black_box(&sums[0], weights)?]);
    let mut probe = Probe::calibrate(&mut one_at_a_time, 1, n, format)?;
    let shape = Shape::of(&mut probe)?;
    let (execution, explains_products) = replay::explain(&mut probe, &shape, is_dot)?;
    Ok(Revealed { execution, explains_products, calls: probe.calls })
}

/// The tree and the arithmetic that the probes suggest. They have yet to be checked on random data.
pub struct Shape {
    pub tree: Tree,
    /// The fraction bits of the accumulator that adds the first terms.
    pub fraction_bits: u32,
    pub flushes: bool,
}

/// Probes a black box that takes up to `lanes` sums of `n` terms at once. Its weights are all 1.
pub fn find_shape<'a>(
    black_box: &'a mut BlackBox<'a>,
    lanes: usize,
    n: usize,
    format: Format,
) -> Result<Shape> {
    Shape::of(&mut Probe::calibrate(black_box, lanes, n, format)?)
}

impl Shape {
    fn of(probe: &mut Probe) -> Result<Self> {
        let tree = Tree::from_additions(&shape::solve(probe)?).canonical();
        Ok(Self { tree, fraction_bits: probe.fraction_bits, flushes: probe.flushes })
    }

    /// The executions along the tree that suit what was measured, the likeliest first.
    pub fn arithmetics(&self, format: &Format) -> Vec<Execution> {
        let base = Execution {
            flush_subnormals: self.flushes,
            ..Execution::paper(self.tree.clone().into())
        };
        let custom = Format::ieee(format.exponent_bits().max(8), self.fraction_bits).ok();
        let wider = [Format::FLOAT16, Format::FLOAT32, Format::FLOAT64].into_iter().chain(custom);
        // Under three terms, only the products can show the accumulator.
        let fits = |wide: &Format| {
            self.tree.term_count() < 3 || wide.fraction_bits() == self.fraction_bits
        };
        let wider = wider.filter(|wide| fits(wide) && wide != format);
        let mut candidates: Vec<Execution> =
            wider.map(|wide| Execution { accumulator: Some(wide), ..base.clone() }).collect();
        let is_narrow = self.fraction_bits <= format.fraction_bits();
        candidates.insert(if is_narrow { 0 } else { candidates.len() }, base);
        candidates.retain(|candidate| candidate.precision(format).is_ok());
        candidates
    }
}

fn unexplained(reason: impl std::fmt::Display) -> Error {
    Error::Unexplained(format!("no binary tree explains the function: {reason}"))
}
