//! A tile that adds two values at a time: its tree, and the arithmetic along it.

use exactnet_base::{Error, Result};
use exactnet_float::Format;
use exactnet_orders::operands::inexact_product;
use exactnet_orders::{Shape, common_orders, find_shape};
use exactnet_sum::{Addition, BiasPosition, Execution, Order, Tree};

use super::{Site, Tile, splits};

impl Site<'_, '_, '_> {
    pub(super) fn by_tree(&mut self) -> Result<Tile> {
        let (k, format, lanes) =
            (self.black_box.shape[1], self.black_box.format, self.columns.len());
        // The bias is one more term, the last.
        let leaves = k + usize::from(self.black_box.has_bias);
        let operands = self.base.operands.unwrap_or(format);
        let shape = find_shape(&mut |terms, _| self.sums(1.0, terms), lanes, leaves, operands)?;
        let mut arithmetics = shape.arithmetics(&format);
        arithmetics
            .iter_mut()
            .for_each(|it| (it.operands, it.rounding) = (self.base.operands, self.base.rounding));
        if let Some(execution) =
            self.first_to_replay(self.along(&shape.tree, &arithmetics, 0), 0)?
        {
            return self.tile(execution, 0);
        }
        let (tree, padding) = self.with_fused_products(&shape, &operands)?;
        arithmetics.iter_mut().for_each(|it| it.fma = true);
        match self.first_to_replay(self.along(&tree, &arithmetics, padding), padding)? {
            Some(execution) => self.tile(execution, padding),
            None => Err(Error::Unexplained(format!(
                "its probes suggest a tree ({}) with a {}-bit accumulator, which does not replay on random data; it may mix precisions, or compensate",
                shape.tree.in_words(),
                shape.fraction_bits + 1
            ))),
        }
    }

    /// The results for up to as many sums as there are columns. Each weight is `weight`.
    fn sums(&mut self, weight: f64, sums: &[Vec<f64>]) -> Result<Vec<f64>> {
        let [_, k, n] = self.black_box.shape;
        let question =
            |terms: &Vec<f64>| (terms[..k].to_vec(), terms.get(k).copied().unwrap_or(0.0));
        let questions: Vec<_> = sums.iter().map(question).collect();
        let results = self.black_box.call(&vec![weight; k], &questions, Some(&self.columns))?;
        Ok(self.columns[..sums.len()].iter().map(|column| results[self.row * n + column]).collect())
    }

    /// Each execution that follows this tree, which has the bias as its last leaf if there is one.
    fn along(&self, tree: &Tree, arithmetics: &[Execution], padding: usize) -> Vec<Execution> {
        let products = tree.first_terms(self.black_box.shape[1] + padding);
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
            if self.black_box.has_bias {
                whole.push(Execution {
                    bias_position: BiasPosition::Leaf,
                    ..arithmetic.with_order(tree.clone().into())
                });
            }
        }
        [whole, split].concat()
    }

    /// The tree, written so that FMA fuses just the products that the black box fuses, and the
    /// number of zero terms that this takes.
    ///
    /// A product meets the negative of its own rounded value. Here that leaves more than zero only
    /// if it is fused.
    fn with_fused_products(&mut self, shape: &Shape, format: &Format) -> Result<(Tree, usize)> {
        let (k, leaves) = (self.black_box.shape[1] as u32, shape.tree.term_count() as u32);
        let (weight, term) = inexact_product(format);
        let additions = shape.tree.additions();
        let mut witness: Vec<u32> = (0..leaves).collect();
        let mut pairs = Vec::new();
        for &(a, b) in &additions {
            let sides = [(a, witness[b as usize]), (b, witness[a as usize])];
            pairs.extend(sides.into_iter().filter(|&(leaf, _)| leaf < k));
            witness.push(witness[a as usize].min(witness[b as usize]));
        }
        let mut is_fused = vec![false; k as usize];
        for pairs in pairs.chunks(self.columns.len()) {
            let question = |&(leaf, other): &(u32, u32)| {
                let mut terms = vec![0.0; leaves as usize];
                terms[leaf as usize] = term;
                terms[other as usize] = if other < k { -term } else { -format.mul(term, weight) };
                terms
            };
            let results = self.sums(weight, &pairs.iter().map(question).collect::<Vec<_>>())?;
            pairs
                .iter()
                .zip(results)
                .for_each(|(&(leaf, _), rest)| is_fused[leaf as usize] = rest > 0.0);
        }
        Ok(rewritten(&additions, &is_fused))
    }
}

/// An FMA takes a lone product on the right. One that is not fused goes to the left of another that
/// is, or else first meets a zero term of its own. The zeros stand between the products and the bias.
fn rewritten(additions: &[Addition], is_fused: &[bool]) -> (Tree, usize) {
    let (k, leaves) = (is_fused.len() as u32, additions.len() as u32 + 1);
    let fused = |node: u32| node < k && is_fused[node as usize];
    let needs_zero = |node: u32, other: u32| node < k && !fused(node) && !fused(other);
    let padding = additions
        .iter()
        .map(|&(a, b)| u32::from(needs_zero(a, b)) + u32::from(needs_zero(b, a)))
        .sum::<u32>();
    let mut nodes: Vec<u32> = (0..k).chain(k + padding..leaves + padding).collect();
    let (mut written, mut zeros) = (Vec::new(), k..);
    let mut add = |a, b| {
        written.push((a, b));
        leaves + padding + written.len() as u32 - 1
    };
    for &(a, b) in additions {
        let (a, b) = if fused(a) { (b, a) } else { (a, b) };
        let [left, right] = [(a, b), (b, a)].map(|(node, other)| match needs_zero(node, other) {
            true => add(node, zeros.next().expect("it has no end")),
            false => nodes[node as usize],
        });
        nodes.push(add(left, right));
    }
    (Tree::from_additions(&written), padding as usize)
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
