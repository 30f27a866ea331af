//! Halving a set of inputs again and again, and specialising the network to each half.
//!
//! Running `N` inputs through a network of size `N` costs `N²`. If each half needs about half of
//! the network, as when the network looks its input up, this costs `N log N`.

use exactnet_activation::Activation;
use exactnet_float::Bound;
use exactnet_job::{Progress, Result};
use exactnet_reduction::{NeuronBounder, Roundings};

use crate::{Residual, Spans, Stage};

/// Additions to spend on a neuron while specialising. Bounds that are too loose only cost time.
const BUDGET: usize = 200;
/// How many inputs are looked at to choose a split.
const SAMPLE: usize = 31;

pub struct Splitter<'a> {
    pub activation: &'a Activation,
    pub inputs: Spans<'a>,
    /// Must cover every execution that the residuals are used for.
    pub roundings: Roundings,
    /// Sets of up to this many inputs are not split further.
    pub batch: usize,
    pub progress: &'a Progress,
}

impl Splitter<'_> {
    /// Calls `visit` on disjoint sets that make up `rows`, each with a residual that holds there.
    pub fn visit<T: Send>(
        &self,
        residual: &Residual,
        rows: &[u32],
        visit: &(impl Fn(&Residual, &[u32]) -> Result<Vec<T>> + Sync),
    ) -> Result<Vec<T>> {
        if !self.is_worth_splitting(residual, rows) {
            return visit(residual, rows);
        }
        let descend = |rows: &[u32]| {
            let mut bounder = NeuronBounder::new(self.roundings, BUDGET);
            let features = self.features(&residual.stages[0], rows, &mut bounder)?;
            let smaller =
                residual.specialise(features, self.activation, &mut bounder, self.progress)?;
            self.visit(smaller.as_ref().unwrap_or(residual), rows, visit)
        };
        let (low, high) = self.halve(residual, rows);
        let (low, high) = rayon::join(|| descend(&low), || descend(&high));
        let mut results = low?;
        results.append(&mut high?);
        Ok(results)
    }

    /// Dense networks seldom shrink, and the first stage is run on every input at each split.
    fn is_worth_splitting(&self, residual: &Residual, rows: &[u32]) -> bool {
        let (first, size) = (&residual.stages[0], residual.size());
        let neurons: usize = residual.stages.iter().map(Stage::rows).sum();
        rows.len() > self.batch
            && !self.activation.is_sampled()
            && first.rows() > 0
            && size > 8 * first.size()
            && size < 32 * neurons
    }

    fn feature(
        &self,
        first: &Stage,
        neuron: usize,
        row: u32,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        self.activation.range(first.bound(neuron, |source| self.inputs.at(row, source), bounder))
    }

    /// The hull of each first-stage neuron over the rows.
    fn features(
        &self,
        first: &Stage,
        rows: &[u32],
        bounder: &mut NeuronBounder,
    ) -> Result<Vec<Bound>> {
        let mut extents = vec![Bound::EMPTY; self.inputs.low.columns()];
        for &row in rows {
            for (column, extent) in extents.iter_mut().enumerate() {
                *extent = extent.hull(self.inputs.at(row, column));
            }
        }
        let hull = |neuron| {
            self.progress.check()?;
            // A neuron that is extreme at the ends of its one input needs no look at the rest.
            if let [only] = first.row(neuron) {
                let extent = extents[only.source as usize];
                let [all, first, last] =
                    [extent, Bound::of(extent.least), Bound::of(extent.greatest)].map(|inputs| {
                        self.activation.range(first.bound(neuron, |_| inputs, bounder))
                    });
                if all == first.hull(last) {
                    return Ok(all);
                }
            }
            Ok(rows.iter().map(|&row| self.feature(first, neuron, row, bounder)).collect())
        };
        (0..first.rows()).map(hull).collect()
    }

    /// Splits by a first-stage neuron, since inputs that are close need not be close after it.
    /// The best one splits evenly and has many readers, which the split may make constant.
    fn halve(&self, residual: &Residual, rows: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let first = &residual.stages[0];
        let mut readers = vec![0; first.rows() + residual.stages[1].constants.len()];
        residual.stages[1].terms().iter().for_each(|term| readers[term.source as usize] += 1);

        let mut bounder = NeuronBounder::new(self.roundings, BUDGET);
        let mut key = |neuron, row| self.feature(first, neuron, row, &mut bounder).least;
        let sample = rows.iter().step_by(rows.len().div_ceil(SAMPLE).max(2));
        let splits = (0..first.rows()).filter_map(|neuron| {
            let mut keys: Vec<f64> = sample.clone().map(|&row| key(neuron, row)).collect();
            keys.sort_by(f64::total_cmp);
            let smaller_side = |&i: &usize| i.min(keys.len() - i);
            let gap =
                (1..keys.len()).filter(|&i| keys[i - 1] < keys[i]).max_by_key(smaller_side)?;
            Some((smaller_side(&gap) * (readers[neuron] + 1), neuron, keys[gap]))
        });
        match splits.max_by_key(|&(score, ..)| score) {
            Some((_, neuron, threshold)) => {
                rows.iter().partition(|&&row| key(neuron, row) < threshold)
            }
            None => (rows[..rows.len() / 2].to_vec(), rows[rows.len() / 2..].to_vec()),
        }
    }
}
