//! Calls to a black-box matrix product, each of which asks about many sums.

use exactnet_base::Result;
use exactnet_float::Format;
use ndarray::Array2;

use super::operands::{Operands, Signature};

/// From the operands to the elements of the result, row by row.
pub type MatmulBox<'a> = dyn FnMut(Operands) -> Result<Vec<f64>> + 'a;

pub struct BlackBox<'a, 'b> {
    pub function: &'a mut MatmulBox<'b>,
    pub signature: Signature,
    pub result: Format,
    pub calls: usize,
}

impl BlackBox<'_, '_> {
    /// The whole result. A single row of `a`, or a single column of `b`, is repeated.
    pub fn call(&mut self, Operands { a, b, bias }: &Operands) -> Result<Vec<f64>> {
        let [m, k, n] = self.signature.shape;
        let spread = |x: &Array2<f64>, shape| x.broadcast(shape).expect("it fits").to_owned();
        let bias = bias.as_ref().map(|bias| bias.iter().copied().cycle().take(n).collect());
        self.calls += 1;
        (self.function)(Operands { a: spread(a, (m, k)), b: spread(b, (k, n)), bias })
    }

    /// Computes each sum at one of `columns` of a row. If there is a bias, it is the last term.
    pub fn sums(
        &mut self,
        (row, columns): (usize, &[usize]),
        sums: &[Vec<f64>],
        weight: f64,
    ) -> Result<Vec<f64>> {
        let Signature { shape: [_, k, n], has_bias, .. } = self.signature;
        let mut asked = vec![&sums[0]; n];
        columns.iter().zip(sums).for_each(|(&column, terms)| asked[column] = terms);
        let results = self.call(&Operands {
            a: Array2::from_elem((1, k), weight),
            b: Array2::from_shape_fn((k, n), |(term, column)| asked[column][term]),
            bias: has_bias.then(|| asked.iter().map(|terms| terms[k]).collect()),
        })?;
        Ok(columns[..sums.len()].iter().map(|column| results[row * n + column]).collect())
    }
}
