//! Guesses whether specialising is quicker than the dense kernels. Both return the same results.
//!
//! A network that looks its input up in a full matrix suits the dense kernels by its shape, yet a
//! batch of similar inputs needs only a row or two of that matrix.

use exactnet_base::Result;
use exactnet_graph::Network;

use super::halve::is_small_part;
use crate::specialise::{Splitter, Subnetwork};

/// Specialising once costs about as much for each weight as this many dense products.
const TRIAL_COST: usize = 600;
/// A trial may add one part in this many to the time of a dense run.
const TRIAL_SHARE: usize = 16;
/// A neuron or a term of a subnetwork costs about as much as this many dense products.
const SUBNETWORK_COST: usize = 64;

fn dense_products(network: &Network) -> usize {
    network.layers().map(|layer| layer.inputs() * layer.outputs()).sum()
}

/// Whether a run on so many inputs is long enough to try out specialising first.
pub fn is_worth_a_trial(network: &Network, rows: usize) -> bool {
    let sizes = || network.layers().map(|layer| layer.outputs() + layer.data().len());
    let size = sizes().sum();
    rows.saturating_mul(dense_products(network)) >= TRIAL_SHARE * TRIAL_COST * size
        && sizes().next().is_some_and(|first| is_small_part(first, size))
        && network.uniform_activation().is_some()
}

/// Whether what is left of a part of the network, for a batch of these rows, is quicker than the
/// dense kernels are for the whole.
pub fn shrinks_enough(
    network: &Network,
    part: &Subnetwork,
    splitter: &Splitter,
    rows: &[u32],
) -> Result<bool> {
    let size = dense_products(network) / SUBNETWORK_COST;
    Ok(part.size() <= size || splitter.shrinks_to(size, part, rows)?)
}
