//! Substituting lines backwards, from any layer to the inputs.
//!
//! The `f64` arithmetic here rounds to nearest. Every line has first been moved outwards by more
//! than all these roundings can add up to, so the results are bounds.

use exactnet_float::Bound;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis};

use super::line::{Enclosure, UNDERFLOWS};
use crate::operations::affine::weights::row;

/// A result that some node reads, or the outputs. It leaves out the values that are constant.
pub struct Stage {
    /// Where each value stands among all, ascending.
    pub columns: Vec<usize>,
    /// Each value's base is a sum of values of earlier stages, or in the first stage an input.
    pub enclosures: Vec<Enclosure>,
    pub links: Vec<Link>,
}

/// The weights that some sums give to the values of one stage.
pub struct Link {
    pub stage: usize,
    pub weights: LinkWeights,
}

pub enum LinkWeights {
    /// A row for each value of the stage.
    Dense(Array2<f64>),
    /// For each sum, the places of its values and their weights.
    Sparse(SparseRows),
}

#[derive(Default)]
pub struct SparseRows {
    ends: Vec<usize>,
    terms: Vec<(usize, f64)>,
}

impl SparseRows {
    pub fn push(&mut self, terms: impl IntoIterator<Item = (usize, f64)>) {
        terms.into_iter().for_each(|term| self.terms.push(term));
        self.ends.push(self.terms.len());
    }

    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.terms[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

impl Link {
    /// Each of `count` sums and its negative, side by side, as slopes in the stage's `values`.
    pub fn both_signs(&self, values: usize, count: usize) -> Array2<f64> {
        let mut slopes = Array2::zeros((values, 2 * count));
        let mut add = |place: usize, sum: usize, weight: f64| {
            slopes[[place, 2 * sum]] += weight;
            slopes[[place, 2 * sum + 1]] -= weight;
        };
        match &self.weights {
            LinkWeights::Dense(all) => {
                all.indexed_iter().for_each(|((at, sum), &w)| add(at, sum, w))
            }
            LinkWeights::Sparse(rows) => {
                (0..count).for_each(|sum| rows.row(sum).iter().for_each(|&(at, w)| add(at, sum, w)))
            }
        }
        slopes
    }

    /// From slopes in the sums, adds those in the stage's values.
    fn pass_back(&self, in_sums: &Array2<f64>, in_values: &mut Array2<f64>) {
        match &self.weights {
            LinkWeights::Dense(all) => general_mat_mul(1.0, all, in_sums, 1.0, in_values),
            LinkWeights::Sparse(rows) => {
                let is_used = |&sum: &usize| row(in_sums, sum).iter().any(|&slope| slope != 0.0);
                for sum in (0..in_sums.nrows()).filter(is_used) {
                    for &(place, weight) in rows.row(sum) {
                        in_values.row_mut(place).scaled_add(weight, &in_sums.row(sum));
                    }
                }
            }
        }
    }
}

/// Affine functions of one stage's values or bases, each in a column.
pub struct Forms {
    pub slopes: Array2<f64>,
    pub offsets: Vec<f64>,
}

impl Forms {
    /// Replaces each value by the one of its lines that makes a form no greater.
    fn substitute(&mut self, enclosures: &[Enclosure]) {
        for (mut slopes, enclosure) in self.slopes.axis_iter_mut(Axis(0)).zip(enclosures) {
            let Enclosure { below, above, .. } = *enclosure;
            let slopes = slopes.as_slice_mut().expect("the rows are contiguous");
            for (slope, offset) in slopes.iter_mut().zip(&mut self.offsets) {
                let line = if *slope >= 0.0 { below } else { above };
                *offset += *slope * line.offset;
                *slope *= line.slope;
            }
        }
    }

    /// From `count` forms in the values of some stages, forms in the inputs that are nowhere greater.
    /// `watch` sees each stage's number, and the slopes in its values.
    pub fn back_through(
        stages: &[Stage],
        count: usize,
        given: impl IntoIterator<Item = (usize, Array2<f64>)>,
        mut watch: impl FnMut(usize, &Array2<f64>),
    ) -> Self {
        let zeros = |stage: usize| Array2::zeros((stages[stage].columns.len(), count));
        let mut waiting: Vec<Option<Array2<f64>>> = vec![None; stages.len()];
        for (stage, slopes) in given {
            waiting[stage] =
                Some(waiting[stage].take().into_iter().fold(slopes, |all, it| all + it));
        }
        waiting[0].get_or_insert_with(|| zeros(0));
        let mut forms = Self { slopes: Default::default(), offsets: vec![0.0; count] };
        for (index, stage) in stages.iter().enumerate().rev() {
            let Some(slopes) = waiting[index].take() else { continue };
            watch(index, &slopes);
            forms.slopes = slopes;
            forms.substitute(&stage.enclosures);
            for link in &stage.links {
                let in_values = waiting[link.stage].get_or_insert_with(|| zeros(link.stage));
                link.pass_back(&forms.slopes, in_values);
            }
        }
        forms
    }

    /// At or below each form, over these values of its variables. Rounding errs by less than
    /// `share` of a sum's terms.
    pub fn least(&self, variables: &[Bound], share: f64) -> Vec<f64> {
        let room = |offset: &f64| offset - share * offset.abs() - UNDERFLOWS;
        let mut sums: Vec<f64> = self.offsets.iter().map(room).collect();
        for (slopes, &variable) in self.slopes.axis_iter(Axis(0)).zip(variables) {
            let Enclosure { below, above, .. } = Enclosure::flat(variable).with_room(share, 0.0);
            for (sum, &slope) in sums.iter_mut().zip(slopes) {
                *sum += slope * if slope >= 0.0 { below.offset } else { above.offset };
            }
        }
        // An overflow on the way leaves no bound.
        sums.into_iter().map(|sum| if sum.is_finite() { sum } else { f64::NEG_INFINITY }).collect()
    }
}
