//! Intervals for a network with one activation between its layers, specialised to each set of rows.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Matrix, Spans};
use rayon::prelude::*;

use super::{Splitter, Subnetwork};
use crate::domains::intervals::{Bounder, Found, Intervals, Method, Wanted};

/// Below this many inputs, specialising further saves less than it costs.
pub const BATCH: usize = 8;

impl Bounder<'_> {
    /// Bounds the first of some consecutive ranges of layers, and then the rest from those bounds.
    pub fn in_parts(
        &self,
        parts: &[Range<usize>],
        inputs: Spans,
        rows: &[u32],
        method: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let (layers, rest) = parts.split_first().expect("there is a part");
        if rest.is_empty() {
            return self.specialised(layers, inputs, rows, method, wanted);
        }
        let width = self.network.widths().nth(layers.end).expect("a part follows");
        let mut low = vec![0.0; self.inputs.low.rows() * width];
        let (mut high, mut finite, mut spoiled) = (low.clone(), Vec::new(), Vec::new());
        let mut at_cut = self.specialised(layers, inputs, rows, method, &|_, _| true)?;
        let sums = at_cut.par_iter_mut().flat_map_iter(|(_, sums)| sums.iter_mut().flatten());
        sums.for_each(|sum| *sum = self.network.activation().range(*sum));
        for (row, hidden) in at_cut {
            let Some(hidden) = hidden.filter(|it| it.iter().all(|value| value.is_finite())) else {
                spoiled.push((row, None));
                continue;
            };
            for (place, value) in (row as usize * width..).zip(hidden) {
                (low[place], high[place]) = (value.least, value.greatest);
            }
            finite.push(row);
        }
        let hidden = Spans { low: &Matrix::new(low, width)?, high: &Matrix::new(high, width)? };
        let mut found = self.in_parts(rest, hidden, &finite, method, wanted)?;
        found.append(&mut spoiled);
        Ok(found)
    }

    pub fn splitter<'b>(&'b self, inputs: Spans<'b>) -> Splitter<'b> {
        let (roundings, progress) = (self.allowance.roundings, self.progress);
        Splitter::new(self.network.activation(), inputs, roundings, BATCH, progress)
    }

    fn specialised(
        &self,
        layers: &Range<usize>,
        inputs: Spans,
        rows: &[u32],
        method: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let visit = |it: &Subnetwork, rows: &[u32]| self.at_rows(it, inputs, rows, method, wanted);
        let subnetwork = Subnetwork::of_layers(self.network, layers.clone());
        self.splitter(inputs).visit(&subnetwork, rows, &visit)
    }
}

impl Intervals<'_> {
    /// The pre-activations of the subnetwork's last stage. `None` if it does not hold on this box.
    pub fn through_subnetwork(&mut self, mut values: Vec<Bound>) -> Result<Option<Vec<Bound>>> {
        let mut sums = Vec::new();
        for index in 0..self.subnetwork.depth() {
            if index > 0 {
                values.clear();
                values.extend(sums.iter().map(|&sum| self.activations[0].range(sum)));
            }
            if !self.sums(index, 0..self.subnetwork.stage(index).rows(), &mut values, &mut sums)? {
                return Ok(None);
            }
        }
        // A copy, since the result is kept for each row and `sums` has room for the widest stage.
        Ok(Some(sums.to_vec()))
    }
}
