//! Checking a revealed tree on random data, which also settles the arithmetic.

use exactnet_float::{power_of_two, print, same};
use exactnet_job::Result;
use exactnet_reduction::{Execution, Tree};

use super::probe::Probe;
use super::{Shape, unexplained};
use crate::Sum;
use exactnet_job::Random;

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

/// Small terms among large ones that cancel in pairs, so that what the accumulator loses is
/// still seen after narrowing.
fn trials(probe: &mut Probe, kind: Weights) -> Result<Vec<Trial>> {
    let (format, n) = (probe.format, probe.term_count());
    let large = (format.max_exponent() - 4 - n.ilog2() as i32 / 2).clamp(format.min_exponent(), 40);
    let mut trials = Vec::new();
    for seed in 1..=TRIALS {
        let mut random = Random::new(seed);
        let small = (large - random.below(probe.fraction_bits as usize + 3) as i32)
            .max(format.min_exponent());
        let pairs = [0, 1, 2, n / 16, n / 3][random.below(5)].min(n / 2);
        let mut draw = |exponent| format.round(random.significand() * power_of_two(exponent));
        let mut products = Vec::with_capacity(n);
        while products.len() < n {
            let weight = match (kind, draw(0)) {
                (Weights::Ones, _) => 1.0,
                (Weights::PowersOfTwo, weight) => weight.round(),
                (Weights::Any, weight) => weight,
            };
            if products.len() < 2 * pairs {
                let term = draw(large);
                products.extend([(weight, term), (weight, -term)]);
            } else {
                products.push((weight, draw(small)));
            }
        }
        random.shuffle(&mut products);
        let (weights, terms): (Vec<f64>, Vec<f64>) = products.into_iter().unzip();
        let result = probe.call(&terms, Some(&weights))?;
        trials.push(Trial { sum: Sum::new(&terms, Some(&weights), None, format)?, result });
    }
    Ok(trials)
}

/// Where two products meet, finds which is fused: `a² − a⊗a` is zero only if `a²` was rounded.
fn orient_for_fma(probe: &mut Probe, tree: &Tree) -> Result<Tree> {
    let (format, n) = (probe.format, probe.term_count());
    let p = format.fraction_bits() as i32;
    let (a, scale) = (1.0 + power_of_two(-p), power_of_two((2 * p).min(format.max_exponent() - 2)));
    let mut additions = tree.additions();
    for (left, right) in
        additions.iter_mut().filter(|&&mut (left, right)| (left.max(right) as usize) < n)
    {
        let (mut terms, mut weights) = (vec![0.0; n], vec![1.0; n]);
        (terms[*left as usize], weights[*left as usize]) = (format.round(a * scale), a);
        terms[*right as usize] = -format.mul(terms[*left as usize], a);
        if probe.call(&terms, Some(&weights))? != 0.0 {
            std::mem::swap(left, right);
        }
    }
    Ok(Tree::from_additions(&additions))
}
