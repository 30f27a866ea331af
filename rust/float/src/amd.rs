//! One step of AMD's matrix cores. `docs/reference/engines.md` describes them.
//!
//! A product's place in its step matters here, so no product may be left out but at the end.

use crate::{Format, Products, Stepper, binade, power_of_two, two_sum};

const SINGLE: Format = Format::FLOAT32;
/// The most products in a step of the mi100 or the mi200.
const GROUP: usize = 4;
/// Below the binade of every product.
const NO_PRODUCT: f64 = power_of_two(-300);

/// The mi100 rounds the exact sum once.
pub(crate) fn exact_step(sum: f64, products: impl Products<f64>) -> f64 {
    let terms = products.map(|(a, b)| a * b);
    let rough = sum + terms.clone().sum::<f64>();
    if !rough.is_finite() {
        return rough;
    }
    // These add up to the exact sum. They ascend, and no two have a bit in the same place.
    let mut parts = [sum; GROUP + 1];
    let count = terms.len();
    for (index, mut carry) in terms.enumerate() {
        for part in &mut parts[..=index] {
            (carry, *part) = two_sum(carry, *part);
        }
        parts[index + 1] = carry;
    }
    let (mut high, mut low) = (0.0, 0.0);
    for &part in parts[..=count].iter().rev() {
        // All that follows the first remainder is too small to change its sign.
        if low == 0.0 {
            (high, low) = two_sum(high, part);
        }
    }
    SINGLE.add(high, low)
}

/// The mi200 adds pairwise in float32, and flushes every subnormal.
pub(crate) fn pairwise_step(operands: &Format, sum: f64, products: impl Products<f64>) -> f64 {
    // A sum of two float32 values may be rounded to `f64` first, with no change in the result.
    let rounded = |x: f64| SINGLE.flush(SINGLE.round(x));
    let mut terms = [0.0; GROUP];
    for (term, (a, b)) in terms.iter_mut().zip(products) {
        *term = rounded(operands.flush(a) * operands.flush(b));
    }
    let group = rounded(rounded(terms[0] + terms[1]) + rounded(terms[2] + terms[3]));
    rounded(SINGLE.flush(sum) + group)
}

/// The mi300x cuts the products as a tensor core does. The running sum joins later, rounded down.
pub(crate) fn late_step(stepper: &Stepper, sum: f64, products: impl Products<f64>) -> f64 {
    let overflowed = |x: f64| if x.abs() >= power_of_two(128) { x * f64::INFINITY } else { x };
    let rough = sum + products.clone().map(|(a, b)| overflowed(a * b)).sum::<f64>();
    if !rough.is_finite() {
        return rough;
    }
    // FP8 products at even and at odd places are cut apart.
    let is_8_bit = stepper.operands.width() == 8;
    let sides = 1 + usize::from(is_8_bit);
    let placed = products.enumerate().filter(|(_, (a, b))| a * b != 0.0);
    let (mut tops, mut totals) = ([NO_PRODUCT; 2], [0.0; 2]);
    for (index, (a, b)) in placed.clone() {
        let size = binade(a, &stepper.operands) * binade(b, &stepper.other_operands);
        tops[index % sides] = size.max(tops[index % sides]);
    }
    for (index, (a, b)) in placed {
        let grid = stepper.kept * tops[index % sides];
        totals[index % sides] += (a * b / grid).trunc() * grid;
    }
    let (top, own) = (tops[0].max(tops[1]), binade(sum, &SINGLE));
    let dot = totals.into_iter().map(|total| floor(total, stepper.kept * top)).sum();
    let top = top.max(own);
    let is_lost = is_8_bit && own < 0.5 * stepper.kept * top;
    let joining = if is_lost { 0.0 } else { floor(sum, stepper.kept * top) };
    let total = floor(dot, top * power_of_two(-32)) + joining;
    SINGLE.round(floor(total, binade(total, &SINGLE) * power_of_two(-31)))
}

fn floor(x: f64, grid: f64) -> f64 {
    (x / grid).floor() * grid
}
