//! Finding which products a black box fuses.
//!
//! A product that the format rounds down meets the negative of its own rounded value. That leaves
//! more than zero only if the product is fused.

use exactnet_base::Result;
use exactnet_float::{Format, power_of_two};
use exactnet_sum::{Addition, Tree};

use super::probe::Sums;

/// The tree, written so that FMA fuses just the products that the black box fuses, and the number
/// of zero terms that this takes. The first `k` leaves are products, and any other is the bias.
///
/// Unless `may_pad`, the only question asked is which of two products that meet is the fused one.
pub fn fused_tree(
    black_box: &mut Sums,
    sums_per_call: usize,
    (tree, k): (&Tree, u32),
    format: &Format,
    may_pad: bool,
) -> Result<(Tree, usize)> {
    let (bits, leaves) = (format.fraction_bits() as i32, tree.term_count());
    let weight = 1.0 + power_of_two(-bits);
    let term = format.round(weight * power_of_two((2 * bits).min(format.max_exponent() - 2)));
    let additions = tree.additions();
    // Each product, with a leaf of the subtree that it meets.
    let (mut pairs, mut leaf_of) = (Vec::new(), Vec::from_iter(0..leaves as u32));
    for &(a, b) in &additions {
        pairs.extend((a < k && (may_pad || b < k)).then(|| (a, leaf_of[b as usize])));
        pairs.extend((b < k && may_pad).then(|| (b, leaf_of[a as usize])));
        leaf_of.push(leaf_of[a as usize].min(leaf_of[b as usize]));
    }
    let question = |&(product, other): &(u32, u32)| {
        let mut terms = vec![0.0; leaves];
        terms[product as usize] = term;
        terms[other as usize] = if other < k { -term } else { -format.mul(term, weight) };
        terms
    };
    let mut is_fused = vec![true; k as usize];
    for pairs in pairs.chunks(sums_per_call) {
        let rests = black_box(&pairs.iter().map(question).collect::<Vec<_>>(), weight)?;
        for (&(product, _), rest) in pairs.iter().zip(rests) {
            is_fused[product as usize] = rest > 0.0;
        }
    }
    Ok(rewritten(&additions, &is_fused))
}

/// An FMA takes a lone product on the right. One that is not fused goes to the left of another that
/// is, or else first meets a zero term of its own. The zeros stand between the products and the bias.
fn rewritten(additions: &[Addition], is_fused: &[bool]) -> (Tree, usize) {
    let (k, leaves) = (is_fused.len() as u32, additions.len() as u32 + 1);
    let fused = |node: u32| node < k && is_fused[node as usize];
    let needs_zero = |node: u32, other: u32| node < k && !fused(node) && !fused(other);
    let padding = additions
        .iter()
        .map(|&(a, b)| u32::from(needs_zero(a, b)) + u32::from(needs_zero(b, a)))
        .sum::<u32>();
    let mut nodes: Vec<u32> = (0..k).chain(k + padding..leaves + padding).collect();
    let (mut written, mut zeros) = (Vec::new(), k..);
    let mut add = |a, b| {
        written.push((a, b));
        leaves + padding + written.len() as u32 - 1
    };
    for &(a, b) in additions {
        let (a, b) = if fused(a) { (b, a) } else { (a, b) };
        let [left, right] = [(a, b), (b, a)].map(|(node, other)| match needs_zero(node, other) {
            true => add(node, zeros.next().expect("it has no end")),
            false => nodes[node as usize],
        });
        nodes.push(add(left, right));
    }
    (Tree::from_additions(&written), padding as usize)
}
