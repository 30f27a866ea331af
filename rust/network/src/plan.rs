//! The neurons of a residual, compiled for one execution.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use exactnet_float::Precision;
use exactnet_job::{Progress, Result};
use exactnet_reduction::{Execution, Order, Program, Tree};

use crate::{Network, Residual};

/// An execution, with its tree for each layer of a network.
pub struct Trees {
    execution: Execution,
    pub precision: Precision,
    widths: Vec<usize>,
    by_width: HashMap<usize, Arc<Tree>>,
}

impl Trees {
    pub fn new(network: &Network, execution: &Execution) -> Result<Self> {
        let precision = execution.precision(network.format())?;
        let widths: Vec<usize> = network.layers().iter().map(|layer| layer.inputs()).collect();
        let mut by_width = HashMap::new();
        for (layer, &width) in widths.iter().enumerate() {
            if let Entry::Vacant(entry) = by_width.entry(width) {
                // One term has no order, so a tree that was given for a wider layer is no error.
                let order = if width == 1 { &Order::LeftToRight } else { &execution.order };
                entry.insert(
                    order
                        .tree(width)
                        .map_err(|error| error.within(format!("in layer {layer}, ")))?,
                );
            }
        }
        Ok(Self { execution: execution.clone(), precision, widths, by_width })
    }

    pub(crate) fn of_width(&self, width: usize) -> &Tree {
        &self.by_width[&width]
    }

    pub fn plan(&self, residual: &Residual, progress: &Progress) -> Result<Plan> {
        let widths = &self.widths[residual.first_layer..];
        let stages = residual.stages.iter().zip(widths).map(|(stage, width)| {
            progress.check()?;
            let tree = &self.by_width[width];
            let columns = |row| stage.row(row).iter().map(|term| term.column);
            Ok((0..stage.rows())
                .map(|row| Program::new(tree, columns(row), &self.execution))
                .collect())
        });
        stages.collect()
    }
}

/// A program for each row of each stage.
pub type Plan = Vec<Vec<Program>>;
