//! The choice between the two constructions.

use exactnet_base::{Error, Result};
use exactnet_graph::Network;

use crate::task::Task;
use crate::{Built, compact, distinct, sparse};

/// Up to this many points, the sparse layout stands in where the compact one gives up.
const SMALL_TABLE: usize = 512;

/// How a network stores its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A few neurons for each point, with few weights each.
    Sparse,
    /// A weight for each point, in layers about as wide as the square root of the points.
    Compact,
}

const NAMES: [(&str, Layout); 2] = [("sparse", Layout::Sparse), ("compact", Layout::Compact)];

exactnet_base::spelled!(Layout, "layout", NAMES);

impl Task<'_> {
    /// A network that is not yet proved, or two rows that no neuron was found to separate.
    pub fn build(self) -> Result<Built<Network>> {
        let (table, sparse) = (self.table, || sparse::build(self));
        let rows = table.distinct_rows();
        let is_constant =
            rows.iter().all(|&row| table.targets.row(row) == table.targets.row(rows[0]));
        if self.layout == Layout::Sparse || is_constant {
            return sparse();
        }
        match compact::build(self) {
            Ok(compact) if compact.parameter_count() < self.least_sparse_parameters() => {
                Ok(Ok(compact))
            }
            Ok(compact) => match sparse() {
                Ok(Ok(sparse)) if sparse.parameter_count() < compact.parameter_count() => {
                    Ok(Ok(sparse))
                }
                Ok(_) | Err(Error::Construction { .. }) => Ok(Ok(compact)),
                error => error,
            },
            Err(Error::Construction { .. }) if rows.len() <= SMALL_TABLE => sparse(),
            Err(Error::Construction { stage, mut reason }) => {
                reason +=
                    "; the sparse layout asks less of a table and an activation, and may succeed";
                Err(Error::Construction { stage, reason })
            }
            Err(error) => Err(error),
        }
    }

    /// With one input, a sparse network has a neuron for each target other than zero, and before
    /// those a layer that is at least half as wide.
    fn least_sparse_parameters(self) -> u64 {
        if self.table.inputs.columns() > 1 {
            return 0;
        }
        let targets =
            (0..self.table.targets.rows() as u32).map(|row| self.table.targets.row(row)[0]);
        let count = distinct(targets.filter(|&y| y != 0.0).map(f64::to_bits)).len();
        (count as u64 / 2).pow(2)
    }
}
