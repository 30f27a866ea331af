//! All orders of `n` terms, numbered.
//!
//! An order is a list of independent choices, so its rank is a number in mixed radix.

mod insertion;
mod tally;

use exactnet_base::{Result, exceed, reject};
use exactnet_sum::Tree;
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

use self::insertion::{inserted, insertions};

const MOST_TERMS: usize = 1000;
/// All orders of a number of terms. Each has a number, its *rank*.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_base::Progress;
/// # use exactnet_orders::Enumeration;
/// let trees = Enumeration::trees(3)?;
/// assert_eq!(trees.count(), 3u32.into());
/// let tally = trees.tally(&[2048.0, 1.0, 1.0], Format::FLOAT16, &Progress::default())?;
/// assert_eq!(tally, [(2048.0, 2), (2050.0, 1)]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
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
            exceed!(
                "orders are numbered for up to {MOST_TERMS} terms, not {n}; Order.random draws trees of any size"
            );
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
        let step = |(choice, left): (u32, u32)| {
            let (mut i, mut rest) = (1, choice);
            while rest >= left - i {
                (i, rest) = (i + 1, rest - (left - i));
            }
            (i, i + 1 + rest)
        };
        Ok(self.choices(rank)?.into_iter().zip((2..=self.terms).rev()).map(step).collect())
    }

    pub fn rank_of_steps(&self, steps: &[(u32, u32)]) -> Result<BigUint> {
        let terms = Tree::from_paper(steps)?.term_count();
        let choice =
            |(&(i, j), left): (&(u32, u32), u32)| (i - 1) * (2 * left - i) / 2 + (j - i - 1);
        self.rank(terms, steps.iter().zip((2..=self.terms).rev()).map(choice))
    }
}
