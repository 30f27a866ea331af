//! The names of orders.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_base::{Error, Result, reject};

use crate::{Order, Tree};

/// Larger trees are named by their size in messages.
const MOST_SHOWN: usize = 64;

impl Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut grouped = |name, number, combine: &Self| match combine {
            Self::LeftToRight => write!(f, "{name}({number})"),
            other => write!(f, "{name}({number}, {other})"),
        };
        match self {
            Self::Lanes { count, combine } => grouped("lanes", count, combine),
            Self::Blocks { size, combine } => grouped("blocks", size, combine),
            Self::LeftToRight => f.write_str("left-to-right"),
            Self::RightToLeft => f.write_str("right-to-left"),
            Self::Pairwise => f.write_str("pairwise"),
            Self::Numpy => f.write_str("numpy"),
            Self::NumpyFrom2_3 => f.write_str("numpy-2.3"),
            Self::NumpyUpTo2_2 => f.write_str("numpy-2.2"),
            Self::Random { seed } => write!(f, "random({seed})"),
            Self::Tree(tree) if tree.term_count() <= MOST_SHOWN => tree.fmt(f),
            Self::Tree(tree) => write!(f, "of a given tree of {} terms", tree.term_count()),
            Self::ByLength(_) => f.write_str("of given trees"),
        }
    }
}

impl Order {
    /// Text that parses to the same order, however large its tree is. [`Self::ByLength`] has none.
    pub fn text(&self) -> String {
        if let Self::Tree(tree) = self { tree.to_string() } else { self.to_string() }
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim_start().starts_with(|c: char| c == '(' || c.is_ascii_digit()) {
            return text.parse::<Tree>().map(Self::from);
        }
        let plain = text.trim().to_ascii_lowercase().replace('_', "-");
        // The length limits how deep the reading can recurse.
        match Some(&plain).filter(|plain| plain.len() < 200).and_then(|plain| family(plain)) {
            Some(order) => Ok(order),
            None => reject!(
                "unknown order {text:?}; use left-to-right, right-to-left, pairwise, numpy, \
                 numpy-2.2, numpy-2.3, lanes(K) or blocks(K) with K >= 1, random(SEED), or a tree \
                 such as ((0+1)+2)"
            ),
        }
    }
}

fn family(text: &str) -> Option<Order> {
    let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
    let (name, arguments) = call.unwrap_or((text, ""));
    let grouping = || {
        let (number, combine) = arguments.split_once(',').unwrap_or((arguments, "left-to-right"));
        Some((number.trim().parse().ok()?, Box::new(family(combine.trim())?)))
    };
    match (name, call) {
        ("left-to-right", None) => Some(Order::LeftToRight),
        ("right-to-left", None) => Some(Order::RightToLeft),
        ("pairwise", None) => Some(Order::Pairwise),
        ("numpy", None) => Some(Order::Numpy),
        ("numpy-2.3", None) => Some(Order::NumpyFrom2_3),
        ("numpy-2.2", None) => Some(Order::NumpyUpTo2_2),
        ("lanes", _) => grouping().map(|(count, combine)| Order::Lanes { count, combine }),
        ("blocks", _) => grouping().map(|(size, combine)| Order::Blocks { size, combine }),
        ("random", _) => arguments.trim().parse().ok().map(|seed| Order::Random { seed }),
        _ => None,
    }
}
