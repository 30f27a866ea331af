//! Guesses at where to cut a network into parts, each of which is specialised by itself.
//!
//! One part is run on all inputs, and what it gives are the inputs of the next. That helps twice.
//! What a network has looked up is scattered, however close the inputs were, so the layers after
//! the look-up shrink only on sets that are formed anew. And bounds on a set grow loose with depth,
//! whereas the next part starts from the values at each input.

use std::ops::Range;

use crate::{Layer, Network, Splitter};

/// A layer is a table if it has one in this many of the network's weights, or more.
const TABLE_SHARE: usize = 8;
/// A cut is made only if some layer after it is this many times as wide.
const WIDENING: usize = 4;
/// The most values that are held at a cut, over all inputs.
const MOST_VALUES: usize = 1 << 24;

impl Splitter<'_> {
    /// Consecutive ranges that make up the network's layers. After each table, a new one starts at
    /// the narrowest place before the next table. Unless the network is uniform, each layer is a part.
    pub fn parts(&self, network: &Network, rows: usize) -> Vec<Range<usize>> {
        if network.uniform_activation().is_none() {
            return (0..network.layers().len()).map(|index| index..index + 1).collect();
        }
        let (layers, weights) = (network.layers(), network.weight_count());
        let is_table = |&index: &usize| TABLE_SHARE * layers[index].data().len() >= weights;
        let tables: Vec<usize> = (0..layers.len()).filter(is_table).collect();
        let last = layers.len() - 1;
        let stretches = tables.iter().zip(tables.iter().skip(1).chain([&last]));
        let cuts = stretches.filter_map(|(&table, &next)| {
            let cut = (table + 1..=next).min_by_key(|&index| layers[index].inputs())?;
            let (width, widest) =
                (layers[cut].inputs(), layers[cut..=next].iter().map(Layer::inputs).max()?);
            let fits = width * self.inputs.low.rows() <= MOST_VALUES;
            (self.may_halve(rows) && WIDENING * width <= widest && fits).then_some(cut)
        });
        let ends: Vec<usize> = [0].into_iter().chain(cuts).chain([layers.len()]).collect();
        ends.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }
}
