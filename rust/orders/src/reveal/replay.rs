//! Checking a revealed tree on random data, which also settles the arithmetic.

use exactnet_base::{Random, Result};
use exactnet_float::{power_of_two, print, same};
use exactnet_sum::{Execution, Tree};

use super::operands::{cancelling_products, inexact_product, roomy_exponent};
use super::probe::Probe;
use super::{Shape, unexplained};
use crate::Sum;

const TRIALS: u64 = 96;

/// Random operands, and what the black box makes of them.
struct Trial {
    sum: Sum,
    result: f64,
}

/// An execution that replays, and whether it does so where products are rounded too.
pub fn explain(probe: &mut Probe, shape: &Shape, is_dot: bool) -> Result<(Execution, bool)> {
    let mut candidates = shape.arithmetics(&probe.format);
    let sums = trials(probe, if is_dot { Weights::PowersOfTwo } else { Weights::Ones })?;
    let miss = first_miss(&sums, &candidates[0]);
    candidates.retain(|candidate| first_miss(&sums, candidate).is_none());
    let Some(plain) = candidates.first() else {
        let (expected, got) = miss.expect("it does not replay");
        return Err(unexplained(format!(
            "its probes suggest a tree with a {}-bit accumulator, but on random data it gives {} \
             where that tree gives {}; it may mix precisions, add more than two terms at once, \
             or vary from call to call",
            probe.fraction_bits + 1,
            print(got),
            print(expected),
        )));
    };
    let products = if is_dot { trials(probe, Weights::Any)? } else { Vec::new() };
    if let Some(unfused) = candidates.iter().find(|each| first_miss(&products, each).is_none()) {
        return Ok((unfused.clone(), true));
    }
    let fused =
        Execution { fma: true, ..plain.with_order(orient_for_fma(probe, &shape.tree)?.into()) };
    Ok(if first_miss(&products, &fused).is_none() { (fused, true) } else { (plain.clone(), false) })
}

#[derive(Clone, Copy)]
enum Weights {
    Ones,
    /// `±1` and `±2`, whose products need no rounding.
    PowersOfTwo,
    Any,
}

/// What the execution gives and what the black box gave, where they first differ.
fn first_miss(trials: &[Trial], execution: &Execution) -> Option<(f64, f64)> {
    let results = trials
        .iter()
        .map(|trial| (trial.sum.evaluate(execution).expect("it is valid"), trial.result));
    results.into_iter().find(|(ours, theirs)| !same(*ours, *theirs))
}

/// Runs the black box on random operands with this kind of weights.
fn trials(probe: &mut Probe, kind: Weights) -> Result<Vec<Trial>> {
    let (format, n) = (probe.format, probe.term_count());
    let large = roomy_exponent(&format, n).clamp(format.min_exponent(), 40);
    let mut trials = Vec::new();
    for seed in 1..=TRIALS {
        let mut random = Random::new(seed);
        let small = (large - random.below(probe.fraction_bits as usize + 3) as i32)
            .max(format.min_exponent());
        let mut products = cancelling_products(&mut random, n, n / 2, |random, is_large| {
            let mut draw = |exponent| format.round(random.significand() * power_of_two(exponent));
            let weight = match (kind, draw(0)) {
                (Weights::Ones, _) => 1.0,
                (Weights::PowersOfTwo, weight) => weight.round(),
                (Weights::Any, weight) => weight,
            };
            (weight, draw(if is_large { large } else { small }))
        });
        random.shuffle(&mut products);
        let (weights, terms): (Vec<f64>, Vec<f64>) = products.into_iter().unzip();
        let result = probe.call(&terms, Some(&weights))?;
        trials.push(Trial { sum: Sum::new(&terms, Some(&weights), None, format)?, result });
    }
    Ok(trials)
}

/// Where two products meet, puts the one that the black box fuses on the right.
fn orient_for_fma(probe: &mut Probe, tree: &Tree) -> Result<Tree> {
    let (format, n) = (probe.format, probe.term_count());
    let (weight, term) = inexact_product(&format);
    let mut additions = tree.additions();
    for (left, right) in
        additions.iter_mut().filter(|&&mut (left, right)| (left.max(right) as usize) < n)
    {
        let (mut terms, mut weights) = (vec![0.0; n], vec![1.0; n]);
        (terms[*left as usize], weights[*left as usize]) = (term, weight);
        terms[*right as usize] = -format.mul(term, weight);
        if probe.call(&terms, Some(&weights))? != 0.0 {
            std::mem::swap(left, right);
        }
    }
    Ok(Tree::from_additions(&additions))
}
