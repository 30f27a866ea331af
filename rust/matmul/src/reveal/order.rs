//! Revealing a single sum or dot product.

use std::cell::Cell;

use exactnet_base::{Result, reject};
use exactnet_float::{Format, print};
use exactnet_sum::Execution;

use super::fma::fused_tree;
use super::operands::{Operands, Signature, Weights};
use super::solve::ProbedTree;
use super::trials::Trials;
use super::unexplained;

const TRIALS: u64 = 96;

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
/// with [`exactnet_base::Error::Unexplained`] if no tree is found that reproduces it.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_matmul::reveal_order;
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
    let calls = Cell::new(0);
    let mut call = |terms: &[f64], weights: &[f64]| {
        calls.set(calls.get() + 1);
        black_box(terms, weights).map(|result| format.round(result))
    };
    let revealed = |execution, explains_products| {
        Ok(Revealed { execution, explains_products, calls: calls.get() })
    };
    let ones = vec![1.0; n];
    let probed = ProbedTree::find(&mut |sums, _| Ok(vec![call(&sums[0], &ones)?]), 1, n, format)?;
    let mut trials = |weights| {
        let signature = Signature { shape: [1, n, 1], has_bias: false, format, weights };
        // Even seeds keep clear of overflow.
        let draw = |index| signature.trial(2 * index, n, &format, probed.fraction_bits);
        Trials::run((0..TRIALS).map(draw).collect(), [format; 2], |Operands { a, b, .. }| {
            call(b.as_slice().expect("it is a column"), a.as_slice().expect("it is a row"))
        })
    };

    let sums = trials(if is_dot { Weights::PowersOfTwo } else { Weights::Ones })?;
    let mut candidates = probed.arithmetics(&format);
    let miss = sums.first_miss(&candidates[0], n)?;
    candidates.retain(|candidate| sums.replay_under(candidate, n));
    let Some(plain) = candidates.first() else {
        let [expected, got] = miss.expect("it does not replay").map(print);
        return Err(unexplained(format!(
            "its probes suggest a tree with a {}-bit accumulator, but on random data it returns \
             {got} where that tree gives {expected}; it may mix precisions, add more than two \
             terms at once, or vary from call to call",
            probed.fraction_bits + 1,
        )));
    };
    if !is_dot {
        return revealed(plain.clone(), true);
    }
    let products = trials(Weights::Any)?;
    if let Some(unfused) = candidates.iter().find(|it| products.replay_under(it, n)) {
        return revealed(unfused.clone(), true);
    }
    let mut weighted = |sums: &[Vec<f64>], weight| Ok(vec![call(&sums[0], &vec![weight; n])?]);
    let (tree, _) = fused_tree(&mut weighted, 1, (&probed.tree, n as u32), &format, false)?;
    let fused = Execution { fma: true, ..plain.with_order(tree.into()) };
    let replays = products.replay_under(&fused, n);
    revealed(if replays { fused } else { plain.clone() }, replays)
}
