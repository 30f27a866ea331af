//! Reduction orders: a tree for every number of terms.

mod adder;
mod text;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use exactnet_base::{Result, exceed, reject};

use crate::Tree;

const MOST_TERMS: usize = 1 << 28;

/// Where the brackets go in a sum. Most orders define a [`Tree`] for every number of terms.
///
/// ```
/// # use exactnet_sum::Order;
/// assert_eq!(Order::Pairwise.tree(4)?.to_string(), "((0+1)+(2+3))");
/// let lanes: Order = "lanes(2)".parse()?;
/// assert_eq!(lanes.tree(4)?.to_string(), "((0+2)+(1+3))");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    LeftToRight,
    RightToLeft,
    /// Neighbours are added in pairs, then pairs of those; an odd one out waits for its turn.
    Pairwise,
    /// Term `i` goes to lane `i mod count`. Each lane adds from left to right.
    Lanes {
        count: NonZeroUsize,
        combine: Box<Order>,
    },
    /// Each run of `size` terms adds from left to right.
    Blocks {
        size: NonZeroUsize,
        combine: Box<Order>,
    },
    /// What `numpy.sum` does with a contiguous array, from NumPy 2.3 on.
    Numpy,
    /// The same order, under a name that states the version.
    NumpyFrom2_3,
    /// What it does up to NumPy 2.2, which sums one buffer of terms at a time.
    NumpyUpTo2_2,
    /// Two of the remaining values, drawn at random, are added until one is left.
    Random {
        seed: u64,
    },
    /// One tree, for its own number of terms only.
    Tree(Arc<Tree>),
    /// An order for each of some numbers of terms.
    ByLength(BTreeMap<usize, Order>),
}

impl From<Tree> for Order {
    fn from(tree: Tree) -> Self {
        Self::Tree(Arc::new(tree))
    }
}

impl Order {
    /// The distinct orders that have a name and take no argument.
    pub const FAMILIAR: [Self; 5] =
        [Self::LeftToRight, Self::RightToLeft, Self::Pairwise, Self::Numpy, Self::NumpyUpTo2_2];

    /// How a register is summed: its upper half is added to its lower half, again and again.
    pub fn by_halves(lanes: usize) -> Self {
        match NonZeroUsize::new(lanes / 2).filter(|half| half.get() > 1) {
            Some(count) => Self::Lanes { count, combine: Box::new(Self::by_halves(count.get())) },
            None => Self::LeftToRight,
        }
    }

    /// The tree for a sum of `n` terms.
    pub fn tree(&self, n: usize) -> Result<Arc<Tree>> {
        if n == 0 {
            reject!("a sum needs at least one term");
        }
        if n > MOST_TERMS {
            exceed!("a sum may have {MOST_TERMS} terms, not {n}");
        }
        Ok(Arc::new(Tree::from_additions(&adder::additions(self, n as u32)?)))
    }
}
