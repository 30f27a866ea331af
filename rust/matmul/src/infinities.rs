//! The terms of an element that have an infinite or NaN factor. If no sum of finite terms can
//! overflow, these alone decide the element.

use exactnet_float::Bound;
use exactnet_sum::DotProductRoundings;
use ndarray::{Array2, ArrayView1, Axis};

use crate::Product;
use crate::product::Stack;
use crate::scales::Place;

/// The indices of those terms, for each row of `a` and for each column of `b`.
pub(crate) struct Infinities([Array2<Vec<usize>>; 2]);

impl Infinities {
    /// `None` if a sum of finite terms may overflow under one of the roundings.
    pub fn new(product: &Product, all: &[DotProductRoundings]) -> Option<Self> {
        let largest = |values: &Stack| {
            values.iter().filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most))
        };
        let (a, b) = (largest(&product.a), largest(&product.b));
        let bias = product.bias.as_ref().map_or(0.0, largest);
        let stays_finite = |roundings: &DotProductRoundings| {
            [1.0, -1.0].into_iter().all(|sign| {
                let terms = std::iter::repeat_n((sign * a, Bound::of(b)), product.terms());
                roundings.bounder().bound(terms, sign * bias).is_finite()
            })
        };
        let indices =
            |line: ArrayView1<f64>| (0..line.len()).filter(|&it| !line[it].is_finite()).collect();
        all.iter().all(stays_finite).then(|| {
            Self([product.a.map_axis(Axis(2), indices), product.b.map_axis(Axis(1), indices)])
        })
    }

    /// A term may come twice, which changes no sum that is not finite. `None` if there are none.
    pub fn at(&self, (matrix, row, column): Place) -> Option<impl Iterator<Item = usize> + Clone> {
        let (of_row, of_column) = (&self.0[0][[matrix, row]], &self.0[1][[matrix, column]]);
        (of_row.len() + of_column.len() > 0).then(|| of_row.iter().chain(of_column).copied())
    }
}
