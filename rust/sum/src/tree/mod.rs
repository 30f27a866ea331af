//! Summation trees, stored flat so that no depth can overflow the stack.

mod paper;
mod parts;
mod text;
mod words;

use std::sync::OnceLock;

use exactnet_base::{Result, reject};
use exactnet_float::RangeTable;

/// The two nodes that one addition adds. Of `n` terms, nodes `0..n` are the terms, and node
/// `n + k` is the result of addition `k`.
pub type Addition = (u32, u32);

/// The brackets of a sum of the terms `0..n`.
///
/// The left operand is the running sum. A lone term joins a longer sum from the right, which is
/// where an FMA takes it.
///
/// ```
/// # use exactnet_sum::Tree;
/// let tree: Tree = "(2+(0+1))".parse()?;
/// assert_eq!(tree.to_string(), "((0+1)+2)");
/// assert_eq!(tree.in_words(), "left to right");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tree {
    /// The terms in a row, as a formula has them.
    terms: Vec<u32>,
    /// The rank of the `⊕` before each of them. Lower ranks are carried out first.
    ranks: Vec<u32>,
    positions: OnceLock<Vec<u32>>,
    last_joins: OnceLock<RangeTable<Join>>,
}

/// Equal as written, with the same running sums.
impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.additions() == other.additions()
    }
}

/// One `⊕` of a tree. A greater join is carried out later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Join {
    rank: u32,
    /// The position of the term on its right.
    position: u32,
}

impl Join {
    /// Before all joins of the tree: where a bias that comes first meets the first term.
    const FIRST: Self = Self { rank: 0, position: 0 };
}

impl Tree {
    /// Builds the tree from additions that use every node but the last exactly once.
    pub fn from_additions(additions: &[Addition]) -> Self {
        let n = additions.len() as u32 + 1;
        let (mut terms, mut ranks) = (Vec::new(), Vec::new());
        let mut pending = vec![(2 * n - 2, 0)];
        while let Some((node, rank_before)) = pending.pop() {
            if node < n {
                terms.push(node);
                ranks.push(rank_before);
                continue;
            }
            let (a, b) = additions[(node - n) as usize];
            let (left, right) = if a < n && b >= n { (b, a) } else { (a, b) };
            pending.extend([(right, node), (left, rank_before)]);
        }
        Self { terms, ranks, positions: OnceLock::new(), last_joins: OnceLock::new() }
    }

    /// Builds the tree from postfix notation, in which `None` adds the last two values.
    pub fn from_postfix(tokens: &[Option<u32>]) -> Result<Self> {
        let n = tokens.iter().flatten().count();
        let (mut seen, mut stack, mut additions) = (vec![false; n], Vec::new(), Vec::new());
        for &token in tokens {
            let node = match token {
                Some(term) if term as usize >= n => {
                    reject!("the tree names term {term}, but its {n} terms are 0 to {}", n - 1)
                }
                Some(term) if std::mem::replace(&mut seen[term as usize], true) => {
                    reject!("the tree uses term {term} twice")
                }
                Some(term) => term,
                None => {
                    let Some((right, left)) = stack.pop().zip(stack.pop()) else {
                        reject!("addition {} of the tree lacks an operand", additions.len() + 1);
                    };
                    additions.push((left, right));
                    (n + additions.len() - 1) as u32
                }
            };
            stack.push(node);
        }
        if stack.len() != 1 {
            reject!("the tree leaves {} values, not one", stack.len());
        }
        Ok(Self::from_additions(&additions))
    }

    /// The additions, with the left operand's first, then the right's, then their own.
    pub fn additions(&self) -> Vec<Addition> {
        let n = self.terms.len() as u32;
        let mut additions = Vec::with_capacity(self.terms.len() - 1);
        let mut waiting: Vec<(Join, u32)> = Vec::new();
        for (position, &term) in (1..).zip(&self.terms) {
            let next = (position < n).then(|| self.join_before(position));
            let mut node = term;
            while let Some((_, left)) =
                waiting.pop_if(|(join, _)| next.is_none_or(|next| *join < next))
            {
                additions.push((left, node));
                node = n + additions.len() as u32 - 1;
            }
            waiting.extend(next.map(|join| (join, node)));
        }
        additions
    }

    /// The same sums, with the operand that has the least term on the left where there is a
    /// choice. Since `⊕` commutes, trees with equal canonical forms are the same tree.
    pub fn canonical(&self) -> Self {
        let mut least: Vec<u32> = (0..self.terms.len() as u32).collect();
        let mut additions = self.additions();
        for (a, b) in &mut additions {
            if least[*a as usize] > least[*b as usize] {
                std::mem::swap(a, b);
            }
            least.push(least[*a as usize]);
        }
        Self::from_additions(&additions)
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn position_of(&self, term: u32) -> u32 {
        self.positions.get_or_init(|| {
            let mut positions = vec![0; self.terms.len()];
            (0..)
                .zip(&self.terms)
                .for_each(|(position, &term)| positions[term as usize] = position);
            positions
        })[term as usize]
    }

    pub(crate) fn join_before(&self, position: u32) -> Join {
        Join { rank: self.ranks[position as usize], position }
    }

    /// The last to be carried out of the joins before the positions `first..=last`.
    pub(crate) fn last_join(&self, first: u32, last: u32) -> Join {
        const BLOCK: u32 = 16;
        let scan = |positions: std::ops::Range<u32>| {
            positions.map(|i| self.join_before(i)).fold(Join::FIRST, Join::max)
        };
        // Most rows read neighbouring columns, and then need no index.
        let (start, end) = (first.div_ceil(BLOCK), (last + 1) / BLOCK);
        if start >= end {
            return scan(first..last + 1);
        }
        let table = self.last_joins.get_or_init(|| {
            let blocks = 0..self.terms.len() as u32 / BLOCK;
            RangeTable::new(
                blocks.map(|block| scan(block * BLOCK..(block + 1) * BLOCK)).collect(),
                Join::max,
            )
        });
        let (left, right) = table.cover(start as usize, end as usize - 1);
        left.max(right).max(scan(first..start * BLOCK)).max(scan(end * BLOCK..last + 1))
    }

    /// Whether the term at `position` is by itself the right operand of the join before it.
    pub(crate) fn joins_alone(&self, position: u32) -> bool {
        let next = position + 1;
        next as usize == self.terms.len() || self.join_before(position) < self.join_before(next)
    }
}
