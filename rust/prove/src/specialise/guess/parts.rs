//! Guesses at where to cut a network into parts, each of which is specialised by itself.
//!
//! One part is run on all inputs, and its results are the inputs of the next. That helps twice.
//! What a network has looked up is scattered, however close the inputs were, so the layers after
//! the look-up shrink only on sets that are formed anew. And bounds on a set grow loose with depth,
//! whereas the next part starts from the values at each input.

use exactnet_graph::Network;

use crate::specialise::Splitter;

/// A layer is a table if it has one in this many of the network's weights, or more.
const TABLE_SHARE: usize = 8;
/// A cut is made only if some layer after it is this many times as wide.
const WIDENING: usize = 4;
/// The most values that are stored at a cut, over all inputs.
const MOST_VALUES: usize = 1 << 24;

impl Splitter<'_> {
    /// The layers at which a new part starts: after each table, at the narrowest place before the
    /// next table.
    pub(crate) fn guess_cuts(&self, network: &Network, rows: usize) -> Vec<usize> {
        let (layers, weights) = (Vec::from_iter(network.layers()), network.weight_count());
        let is_table = |&index: &usize| TABLE_SHARE * layers[index].data().len() >= weights;
        let tables: Vec<usize> = (0..layers.len()).filter(is_table).collect();
        let last = layers.len() - 1;
        let stretches = tables.iter().zip(tables.iter().skip(1).chain([&last]));
        let cuts = stretches.filter_map(|(&table, &next)| {
            let cut = (table + 1..=next).min_by_key(|&index| layers[index].inputs())?;
            let (width, widest) =
                (layers[cut].inputs(), layers[cut..=next].iter().map(|it| it.inputs()).max()?);
            let fits = width * self.inputs.low.rows() <= MOST_VALUES;
            (self.may_halve(rows) && WIDENING * width <= widest && fits).then_some(cut)
        });
        cuts.collect()
    }
}
