//! A tile that adds two values at a time: its tree, and the arithmetic along it.

use exactnet_base::{Error, Result};
use exactnet_orders::common_orders;
use exactnet_sum::{BiasPosition, Execution, Order, Tree};

use super::fma::fused_tree;
use super::operands::Signature;
use super::solve::ProbedTree;
use super::{Tile, TileSearch, splits};

impl TileSearch<'_, '_, '_> {
    pub(super) fn by_tree(&mut self) -> Result<Tile> {
        let Signature { shape: [_, k, _], has_bias, format, .. } = self.black_box.signature;
        let (place, per_call) = ((self.row, &self.columns[..]), self.columns.len());
        let Execution { operands, rounding, .. } = *self.base;
        // The bias is one more term, the last.
        let (leaves, narrow) = (k + usize::from(has_bias), operands.unwrap_or(format));
        let mut sums = |sums: &[Vec<f64>], weight| self.black_box.sums(place, sums, weight);
        let probed = ProbedTree::find(&mut sums, per_call, leaves, narrow)?;
        let mut arithmetics = probed.arithmetics(&format);
        arithmetics.iter_mut().for_each(|it| (it.operands, it.rounding) = (operands, rounding));
        let unfused = self.along(&probed.tree, &arithmetics, 0);
        if let Some(execution) = self.trials.first_to_replay(unfused, 0)? {
            return self.tile(execution, 0);
        }
        let mut sums = |sums: &[Vec<f64>], weight| self.black_box.sums(place, sums, weight);
        let (tree, padding) =
            fused_tree(&mut sums, per_call, (&probed.tree, k as u32), &narrow, true)?;
        arithmetics.iter_mut().for_each(|it| it.fma = true);
        match self.trials.first_to_replay(self.along(&tree, &arithmetics, padding), padding)? {
            Some(execution) => self.tile(execution, padding),
            None => Err(Error::Unexplained(format!(
                "its probes suggest a tree ({}) with a {}-bit accumulator, which does not replay on random data; it may mix precisions, or compensate",
                probed.tree.in_words(),
                probed.fraction_bits + 1
            ))),
        }
    }

    /// Each execution that follows this tree, which has the bias as its last leaf if there is one.
    fn along(&self, tree: &Tree, arithmetics: &[Execution], padding: usize) -> Vec<Execution> {
        let products = tree.first_terms(self.black_box.signature.shape[1] + padding);
        let (mut whole, mut split) = (Vec::new(), Vec::new());
        let blocks: Vec<_> = products
            .block_sizes()
            .into_iter()
            .map(|size| (size, orders(&products.first_terms(size))))
            .collect();
        let own = orders(&products);
        for arithmetic in arithmetics {
            for &bias_position in self.bias_positions() {
                let with = |order: &Order| Execution {
                    bias_position,
                    ..arithmetic.with_order(order.clone())
                };
                whole.extend(own.iter().map(with));
                for (size, orders) in &blocks {
                    split.extend(orders.iter().flat_map(|order| splits(&with(order), *size)));
                }
            }
            if self.black_box.signature.has_bias {
                whole.push(Execution {
                    bias_position: BiasPosition::Leaf,
                    ..arithmetic.with_order(tree.clone().into())
                });
            }
        }
        [whole, split].concat()
    }
}

/// The tree as an order, after any family that has the same sums.
fn orders(tree: &Tree) -> Vec<Order> {
    let (n, canonical) = (tree.term_count(), tree.canonical());
    let in_blocks = tree.block_sizes().into_iter().filter_map(|size| size.try_into().ok());
    let in_blocks =
        in_blocks.map(|size| Order::Blocks { size, combine: Box::new(Order::LeftToRight) });
    let mut families = Order::FAMILIAR.into_iter().chain(in_blocks).chain(common_orders(n));
    let family = families.find(|order| order.tree(n).is_ok_and(|it| it.canonical() == canonical));
    family.into_iter().chain([tree.clone().into()]).collect()
}
