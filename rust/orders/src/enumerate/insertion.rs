//! Each tree arises in just one way from inserting its terms in turn.

use exactnet_sum::{Addition, Tree};

/// The tree that these insertions make. Term `k` has the label `2k`, and the sum that is made
/// when it is inserted has the label `2k − 1`.
pub fn inserted(choices: &[u32]) -> Vec<Addition> {
    let n = choices.len() as u32 + 1;
    // The terms inserted beside each label, the last first, as linked lists.
    let (mut latest, mut earlier) = (vec![0; 2 * n as usize], vec![0; n as usize]);
    for (k, &label) in (1..).zip(choices) {
        earlier[k as usize] = std::mem::replace(&mut latest[label as usize], k);
    }
    let mut additions = Vec::with_capacity(choices.len());
    grow(0, 0, &latest, &earlier, &mut additions);
    additions
}

/// Wraps `node`, which has `label`, in all that was inserted beside it. Returns the outermost sum.
fn grow(
    label: u32,
    mut node: u32,
    latest: &[u32],
    earlier: &[u32],
    additions: &mut Vec<Addition>,
) -> u32 {
    let mut k = latest[label as usize];
    while k != 0 {
        let right = grow(2 * k, k, latest, earlier, additions);
        additions.push((node, right));
        let sum = (earlier.len() + additions.len() - 1) as u32;
        node = grow(2 * k - 1, sum, latest, earlier, additions);
        k = earlier[k as usize];
    }
    node
}

/// The inverse of [`inserted`]. A sum was made for the greater of its operands' least terms.
pub fn insertions(tree: &Tree) -> impl Iterator<Item = u32> + use<> {
    let n = tree.term_count();
    // For each node: its least term, its label, and its operand with that term.
    let mut nodes: Vec<(u32, u32, usize)> =
        (0..n).map(|term| (term as u32, 2 * term as u32, term)).collect();
    let mut choices = vec![0; n];
    for (a, b) in tree.additions() {
        let (a, b) = (a as usize, b as usize);
        let (old, k) = if nodes[a].0 < nodes[b].0 { (a, nodes[b].0) } else { (b, nodes[a].0) };
        let mut beside = old;
        while nodes[beside].1 > 2 * k {
            beside = nodes[beside].2;
        }
        choices[k as usize] = nodes[beside].1;
        nodes.push((nodes[old].0, 2 * k - 1, old));
    }
    choices.into_iter().skip(1)
}
