//! Substituting lines backwards, from any layer to the inputs.
//!
//! The `f64` arithmetic here rounds to nearest. Every line has first been moved outwards by more
//! than all these roundings can add up to, so the results are bounds.

use exactnet_float::Bound;
use ndarray::{Array2, Axis};

use super::line::{Enclosure, UNDERFLOWS};

/// The inputs of one layer, or the outputs. It leaves out the values that are constant.
pub struct Stage {
    /// Where each value stands among all, ascending.
    pub columns: Vec<usize>,
    /// Each value's base is a sum of the values of the stage before, or else an input.
    pub enclosures: Vec<Enclosure>,
    /// Those sums' weights, with a row for each value of the stage before.
    pub weights: Array2<f64>,
}

/// Affine functions of one stage's values or bases, each in a column.
pub struct Forms {
    pub slopes: Array2<f64>,
    pub offsets: Vec<f64>,
}

impl Forms {
    pub fn new(slopes: Array2<f64>) -> Self {
        Self { offsets: vec![0.0; slopes.ncols()], slopes }
    }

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

    /// From forms in the last stage's values, forms in the inputs that are nowhere greater.
    /// `watch` sees each stage's number, and the slopes in its values.
    pub fn back_through(
        mut self,
        stages: &[Stage],
        mut watch: impl FnMut(usize, &Array2<f64>),
    ) -> Self {
        for (index, stage) in stages.iter().enumerate().rev() {
            watch(index, &self.slopes);
            self.substitute(&stage.enclosures);
            if index > 0 {
                let mut slopes = Array2::zeros((stage.weights.nrows(), self.offsets.len()));
                ndarray::linalg::general_mat_mul(
                    1.0,
                    &stage.weights,
                    &self.slopes,
                    0.0,
                    &mut slopes,
                );
                self.slopes = slopes;
            }
        }
        self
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
