//! All orders of `n` terms, numbered.
//!
//! An order is a list of independent choices, so its rank is a number in mixed radix.

use std::collections::HashMap;

use exactnet_float::Format;
use exactnet_job::{Error, Progress, Result, reject};
use exactnet_reduction::{Addition, Tree};
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};
use rayon::prelude::*;

use crate::Sum;
use crate::reachable::canonical_bits;

const MOST_TERMS: usize = 1000;
/// Enough for the trees of 10 terms and the paper's orders of 9.
const MOST_TALLIED: u64 = 100_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Enumeration {
    terms: u32,
    is_paper: bool,
}

impl Enumeration {
    /// The `(2n−3)!!` distinct trees. Choice `k` is the node beside which term `k` is inserted.
    pub fn trees(n: usize) -> Result<Self> {
        if n == 0 {
            reject!("a sum needs at least one term");
        }
        if n > MOST_TERMS {
            return Err(Error::Limit(format!(
                "orders are numbered for up to {MOST_TERMS} terms, not {n}; Order.random gives trees of any size"
            )));
        }
        Ok(Self { terms: n as u32, is_paper: false })
    }

    /// The paper's `n!(n−1)!/2^(n−1)` orders, in lexicographic order of their steps.
    pub fn paper_orders(n: usize) -> Result<Self> {
        Ok(Self { is_paper: true, ..Self::trees(n)? })
    }

    /// The number of options for each choice, the most significant first.
    fn radices(&self) -> impl DoubleEndedIterator<Item = u32> + use<> {
        let Self { terms, is_paper } = *self;
        (1..terms)
            .map(move |k| if is_paper { (terms - k + 1) * (terms - k) / 2 } else { 2 * k - 1 })
    }

    pub fn count(&self) -> BigUint {
        self.radices().map(BigUint::from).product()
    }

    fn choices(&self, rank: &BigUint) -> Result<Vec<u32>> {
        let (mut rest, mut choices) = (rank.clone(), Vec::new());
        for radix in self.radices().rev() {
            let (quotient, choice) = rest.div_rem(&radix.into());
            choices.push(choice.to_u32().expect("below the radix"));
            rest = quotient;
        }
        if !rest.is_zero() {
            reject!("the rank is past the last order of {} terms", self.terms);
        }
        choices.reverse();
        Ok(choices)
    }

    fn rank(&self, terms: usize, choices: impl Iterator<Item = u32>) -> Result<BigUint> {
        if terms != self.terms as usize {
            reject!("the order has {terms} terms, not {}", self.terms);
        }
        Ok(self
            .radices()
            .zip(choices)
            .fold(BigUint::ZERO, |rank, (radix, choice)| rank * radix + choice))
    }

    pub fn tree_at(&self, rank: &BigUint) -> Result<Tree> {
        Ok(Tree::from_additions(&inserted(&self.choices(rank)?)))
    }

    pub fn rank_of_tree(&self, tree: &Tree) -> Result<BigUint> {
        self.rank(tree.term_count(), insertions(tree))
    }

    pub fn steps_at(&self, rank: &BigUint) -> Result<Vec<(u32, u32)>> {
        Ok(self.steps(&self.choices(rank)?).collect())
    }

    pub fn rank_of_steps(&self, steps: &[(u32, u32)]) -> Result<BigUint> {
        let terms = Tree::from_paper(steps)?.term_count();
        let choice =
            |(&(i, j), left): (&(u32, u32), u32)| (i - 1) * (2 * left - i) / 2 + (j - i - 1);
        self.rank(terms, steps.iter().zip((2..=self.terms).rev()).map(choice))
    }

    fn steps(&self, choices: &[u32]) -> impl Iterator<Item = (u32, u32)> {
        choices.iter().zip((2..=self.terms).rev()).map(|(&choice, left)| {
            let (mut i, mut rest) = (1, choice);
            while rest >= left - i {
                (i, rest) = (i + 1, rest - (left - i));
            }
            (i, i + 1 + rest)
        })
    }

    /// Each result, ascending with NaN last, and how many orders give it. Every order is run.
    pub fn tally(
        &self,
        terms: &[f64],
        format: Format,
        progress: &Progress,
    ) -> Result<Vec<(f64, u64)>> {
        Sum::new(terms, None, None, format)?;
        if terms.len() != self.terms as usize {
            reject!("there are {} terms, but these are the orders of {}", terms.len(), self.terms);
        }
        let Some(count) = self.count().to_u64().filter(|&count| count <= MOST_TALLIED) else {
            return Err(Error::Limit(format!(
                "{} terms have more than {MOST_TALLIED} orders, too many to run one by one; \
                 reachable_sums gives the results without enumerating",
                self.terms
            )));
        };
        const CHUNK: u64 = 4096;
        progress.begin("enumerating", count as usize);
        let radices: Vec<u32> = self.radices().collect();
        let chunk = |mut tally: HashMap<u64, u64>, chunk: u64| {
            let ranks = chunk * CHUNK..count.min((chunk + 1) * CHUNK);
            progress.advance((ranks.end - ranks.start) as usize)?;
            let mut choices = self.choices(&ranks.start.into())?;
            for _ in ranks {
                *tally.entry(canonical_bits(self.run(&choices, terms, &format))).or_default() += 1;
                for (choice, radix) in choices.iter_mut().zip(&radices).rev() {
                    *choice = (*choice + 1) % radix;
                    if *choice != 0 {
                        break;
                    }
                }
            }
            Ok(tally)
        };
        let merge = |mut a: HashMap<u64, u64>, b: HashMap<u64, u64>| {
            b.into_iter().for_each(|(bits, count)| *a.entry(bits).or_default() += count);
            Ok::<_, Error>(a)
        };
        let tally = (0..count.div_ceil(CHUNK))
            .into_par_iter()
            .try_fold(HashMap::new, chunk)
            .try_reduce(HashMap::new, merge)?;
        let mut tally: Vec<_> =
            tally.into_iter().map(|(bits, count)| (f64::from_bits(bits), count)).collect();
        tally.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(tally)
    }

    fn run(&self, choices: &[u32], terms: &[f64], format: &Format) -> f64 {
        let mut values = Vec::with_capacity(2 * terms.len());
        values.extend(terms);
        if self.is_paper {
            for (i, j) in self.steps(choices) {
                let (b, a) = (values.remove(j as usize - 1), values.remove(i as usize - 1));
                values.insert(0, format.add(a, b));
            }
        } else {
            for (a, b) in inserted(choices) {
                values.push(format.add(values[a as usize], values[b as usize]));
            }
        }
        values[values.len() - 1]
    }
}

/// The tree that these insertions make. Term `k` has the label `2k`, and the sum that is made
/// when it is inserted has the label `2k − 1`.
fn inserted(choices: &[u32]) -> Vec<Addition> {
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
fn insertions(tree: &Tree) -> impl Iterator<Item = u32> + use<> {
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
