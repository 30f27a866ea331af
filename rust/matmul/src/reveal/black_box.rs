//! Calls to the black box, each of which asks about many sums.

use exactnet_base::Result;
use exactnet_float::Format;
use ndarray::{Array1, Array2, ArrayView1};

/// From `a`, `b` and perhaps a bias for each column, to the elements of the result, row by row.
pub type MatmulBox<'a> =
    dyn FnMut(Array2<f64>, Array2<f64>, Option<Array1<f64>>) -> Result<Vec<f64>> + 'a;

/// A column of `b`, and its bias.
pub type Question = (Vec<f64>, f64);

pub struct BlackBox<'a, 'b> {
    pub function: &'a mut MatmulBox<'b>,
    pub shape: [usize; 3],
    pub has_bias: bool,
    pub format: Format,
    pub result: Format,
    pub calls: usize,
}

impl BlackBox<'_, '_> {
    /// The whole result, where every row of `a` is `weights`. The questions go to `columns`, or
    /// without those, the one question goes to all.
    pub fn call(
        &mut self,
        weights: &[f64],
        questions: &[Question],
        columns: Option<&[usize]>,
    ) -> Result<Vec<f64>> {
        let [m, k, n] = self.shape;
        let a = ArrayView1::from(weights).broadcast((m, k)).expect("it is a row").to_owned();
        let mut asked = vec![0; n];
        columns
            .into_iter()
            .flatten()
            .zip(0..questions.len())
            .for_each(|(&column, i)| asked[column] = i);
        let b = Array2::from_shape_fn((k, n), |(term, column)| questions[asked[column]].0[term]);
        let bias = self.has_bias.then(|| asked.iter().map(|&i| questions[i].1).collect());
        self.calls += 1;
        (self.function)(a, b, bias)
    }
}
