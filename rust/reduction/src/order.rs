//! Reduction orders: a tree for every number of terms.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_job::{Error, Result, reject};
use rand_core::RngCore;
use rand_pcg::Pcg64;

use crate::Tree;

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    LeftToRight,
    RightToLeft,
    /// Neighbours are added in pairs, then pairs of those; an odd one out waits for its turn.
    Pairwise,
    /// Two of the values in hand, drawn at random, are added until one is left.
    Random {
        seed: u64,
    },
}

impl Order {
    pub fn tree(&self, n: usize) -> Tree {
        let terms = 0..n as u32;
        match self {
            Self::LeftToRight => Tree::new(terms.collect(), |_| 0),
            Self::RightToLeft => Tree::new(terms.rev().collect(), |_| 0),
            Self::Pairwise => Tree::new(terms.collect(), u32::trailing_zeros),
            Self::Random { seed } => random_tree(n as u32, *seed),
        }
    }
}

fn random_tree(n: u32, seed: u64) -> Tree {
    let mut random = Pcg64::new(seed.into(), n.into());
    let mut in_hand: Vec<u32> = (0..n).collect();
    let mut additions = Vec::new();
    for node in n..2 * n - 1 {
        let mut draw = || in_hand.swap_remove((random.next_u64() % in_hand.len() as u64) as usize);
        additions.push((draw(), draw()));
        in_hand.push(node);
    }
    Tree::from_additions(&additions)
}

impl Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeftToRight => f.write_str("left-to-right"),
            Self::RightToLeft => f.write_str("right-to-left"),
            Self::Pairwise => f.write_str("pairwise"),
            Self::Random { seed } => write!(f, "random({seed})"),
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        let call = name.strip_suffix(')').and_then(|call| call.split_once('('));
        Ok(match (name.as_str(), call.map(|(name, argument)| (name, argument.parse()))) {
            ("left-to-right", _) => Self::LeftToRight,
            ("right-to-left", _) => Self::RightToLeft,
            ("pairwise", _) => Self::Pairwise,
            (_, Some(("random", Ok(seed)))) => Self::Random { seed },
            _ => reject!(
                "unknown order {text:?}; use left-to-right, right-to-left, pairwise or random(SEED)"
            ),
        })
    }
}
