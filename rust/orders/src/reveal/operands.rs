//! Operands that show how a black box adds. Sums and matrix products are revealed with the same.

use exactnet_base::Random;
use exactnet_float::{Format, power_of_two};

/// An exponent at which `n` terms of random sign are unlikely to overflow the format.
pub fn roomy_exponent(format: &Format, n: usize) -> i32 {
    format.max_exponent() - 4 - n.ilog2() as i32 / 2
}

/// `n` products: up to `most_pairs` pairs of large ones that cancel, and then small ones. What the
/// accumulator loses of the small ones then still shows after narrowing.
///
/// `draw` gives a weight and a term, and is told whether their product is to be large.
pub fn cancelling_products(
    random: &mut Random,
    n: usize,
    most_pairs: usize,
    draw: impl Fn(&mut Random, bool) -> (f64, f64),
) -> Vec<(f64, f64)> {
    let pairs = [0, 1, 2, n / 16, n / 3][random.below(5)].min(most_pairs);
    let mut products = Vec::with_capacity(n);
    while products.len() < n {
        let is_large = products.len() < 2 * pairs;
        let (weight, term) = draw(random, is_large);
        products.push((weight, term));
        products.extend(is_large.then_some((weight, -term)));
    }
    products
}

/// A weight and a term whose product the format rounds down. Added to the negative of its own
/// rounded value, that product leaves more than zero only if it was not rounded first.
pub fn inexact_product(format: &Format) -> (f64, f64) {
    let p = format.fraction_bits() as i32;
    let weight = 1.0 + power_of_two(-p);
    (weight, format.round(weight * power_of_two((2 * p).min(format.max_exponent() - 2))))
}
