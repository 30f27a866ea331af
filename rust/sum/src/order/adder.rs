//! The additions that each family of orders makes.

use exactnet_base::{Random, Result, reject};

use crate::{Addition, Order};

/// The default of `numpy.getbufsize()`, in terms.
const NUMPY_BUFFER: usize = 8192;

pub fn additions(order: &Order, terms: u32) -> Result<Vec<Addition>> {
    let mut adder = Adder { terms, additions: Vec::with_capacity(terms as usize - 1) };
    adder.sum(order, &(0..terms).collect::<Vec<_>>())?;
    Ok(adder.additions)
}

/// Records additions. Each method returns the node of its result.
struct Adder {
    terms: u32,
    additions: Vec<Addition>,
}

impl Adder {
    fn add(&mut self, a: u32, b: u32) -> u32 {
        self.additions.push((a, b));
        self.terms + self.additions.len() as u32 - 1
    }

    fn chain<'a>(&mut self, nodes: impl IntoIterator<Item = &'a u32>) -> u32 {
        nodes.into_iter().copied().reduce(|a, b| self.add(a, b)).expect("a sum has a term")
    }

    fn sum(&mut self, order: &Order, nodes: &[u32]) -> Result<u32> {
        let n = nodes.len();
        Ok(match order {
            Order::LeftToRight => self.chain(nodes),
            Order::RightToLeft => self.chain(nodes.iter().rev()),
            Order::Pairwise => self.pairwise(nodes),
            Order::Lanes { count, combine } => {
                let lanes = self.lanes(nodes, count.get());
                self.sum(combine, &lanes)?
            }
            Order::Blocks { size, combine } => {
                let blocks: Vec<u32> =
                    nodes.chunks(size.get()).map(|block| self.chain(block)).collect();
                self.sum(combine, &blocks)?
            }
            Order::Numpy | Order::NumpyFrom2_3 => self.numpy(nodes),
            Order::NumpyUpTo2_2 => {
                let buffers: Vec<u32> =
                    nodes.chunks(NUMPY_BUFFER).map(|buffer| self.numpy(buffer)).collect();
                self.chain(&buffers)
            }
            Order::Random { seed } => self.random(nodes, *seed),
            Order::Tree(tree) => {
                if tree.term_count() != n {
                    reject!(
                        "the order is a tree of {} terms, but the sum has {n}",
                        tree.term_count()
                    );
                }
                let mut nodes = nodes.to_vec();
                for (a, b) in tree.additions() {
                    nodes.push(self.add(nodes[a as usize], nodes[b as usize]));
                }
                nodes[2 * n - 2]
            }
            Order::ByLength(orders) => match orders.get(&n) {
                Some(order) => self.sum(order, nodes)?,
                None => reject!("the order has no tree for {n} terms"),
            },
        })
    }

    fn pairwise(&mut self, nodes: &[u32]) -> u32 {
        let mut level = nodes.to_vec();
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| self.chain(pair)).collect();
        }
        level[0]
    }

    fn lanes(&mut self, nodes: &[u32], count: usize) -> Vec<u32> {
        (0..count.min(nodes.len()))
            .map(|lane| self.chain(nodes[lane..].iter().step_by(count)))
            .collect()
    }

    /// Halves down to 128 terms, and then eight lanes with the remainder added last.
    fn numpy(&mut self, nodes: &[u32]) -> u32 {
        match nodes.len() {
            ..8 => self.chain(nodes),
            n @ 8..=128 => {
                let (whole, rest) = nodes.split_at(n - n % 8);
                let lanes = self.lanes(whole, 8);
                let total = self.pairwise(&lanes);
                self.chain([&total].into_iter().chain(rest))
            }
            n => {
                let (left, right) = nodes.split_at(n / 16 * 8);
                let (left, right) = (self.numpy(left), self.numpy(right));
                self.add(left, right)
            }
        }
    }

    fn random(&mut self, nodes: &[u32], seed: u64) -> u32 {
        let mut random = Random::on_stream(seed, nodes.len() as u64);
        let mut remaining = nodes.to_vec();
        while remaining.len() > 1 {
            let mut draw = || remaining.swap_remove(random.below(remaining.len()));
            let (a, b) = (draw(), draw());
            remaining.push(self.add(a, b));
        }
        remaining[0]
    }
}
