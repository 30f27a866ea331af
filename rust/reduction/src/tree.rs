//! Summation trees, stored flat so that no depth can overflow the stack.

use std::sync::OnceLock;

use exactnet_float::RangeTable;

/// A binary tree over the terms `0..n`, written like a formula: the terms in a row, and between
/// each two a `⊕` with a rank. Lower ranks are carried out first, and equal ranks from the left.
///
/// The left operand is the running sum. A lone term joins a longer sum from the right, which is
/// where an FMA takes it.
#[derive(Debug)]
pub struct Tree {
    terms: Vec<u32>,
    ranks: Vec<u32>,
    positions: OnceLock<Vec<u32>>,
    last_joins: OnceLock<RangeTable<Join>>,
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
    pub const FIRST: Self = Self { rank: 0, position: 0 };
}

impl Tree {
    /// `rank(i)` is the rank of the join before position `i`, for `i ≥ 1`.
    pub(crate) fn new(terms: Vec<u32>, rank: impl Fn(u32) -> u32) -> Self {
        let ranks = (0..terms.len() as u32).map(|i| if i == 0 { 0 } else { rank(i) }).collect();
        Self { terms, ranks, positions: OnceLock::new(), last_joins: OnceLock::new() }
    }

    /// Builds the tree from additions of nodes. Nodes `0..n` are the terms, and node `n + k` is
    /// the result of addition `k`. Every node but the last is used exactly once.
    pub(crate) fn from_additions(additions: &[(u32, u32)]) -> Self {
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
        Self::new(terms, |position| ranks[position as usize])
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
        // Most rows read neighbouring columns, and then need no index.
        if last - first < 16 {
            return (first..=last).map(|i| self.join_before(i)).fold(Join::FIRST, Join::max);
        }
        let table = self.last_joins.get_or_init(|| {
            let joins = (0..self.terms.len() as u32).map(|i| self.join_before(i));
            RangeTable::new(joins.collect(), Join::max)
        });
        let (left, right) = table.cover(first as usize, last as usize);
        left.max(right)
    }

    /// Whether the term at `position` is by itself the right operand of the join before it.
    pub(crate) fn joins_alone(&self, position: u32) -> bool {
        let next = position + 1;
        next as usize == self.terms.len() || self.join_before(position) < self.join_before(next)
    }
}
