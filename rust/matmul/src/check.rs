//! Whether a result can be right.

use exactnet_base::{Progress, Result, reject};
use exactnet_float::Bound;
use exactnet_sum::Scope;

use crate::Product;

/// Some elements of a result lie outside their bounds.
#[derive(Debug)]
pub struct Violation {
    /// The one that lies furthest outside.
    pub element: usize,
    pub bound: Bound,
    pub count: usize,
    /// The first coarser arithmetic under which the whole result would be legal.
    pub explanation: Option<String>,
}

impl Product {
    /// Checks a kernel's result `c`. `None` if every element lies within its bounds.
    ///
    /// ```
    /// # use exactnet_float::{Bound, Format};
    /// # use exactnet_base::Progress;
    /// # use exactnet_matmul::Product;
    /// # use exactnet_sum::Scope;
    /// let (a, b) = (ndarray::array![[[1.0, 2.0]]], ndarray::array![[[3.0], [4.0]]]);
    /// let product = Product::new([a, b], None, Format::FLOAT32, Format::FLOAT32)?;
    /// let check = |c| product.find_violation(&[c], &Scope::PORTABLE, &Progress::default());
    /// assert!(check(11.0)?.is_none());
    /// assert_eq!(check(12.0)?.unwrap().bound, Bound::of(11.0));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn find_violation(
        &self,
        c: &[f64],
        scope: &Scope,
        progress: &Progress,
    ) -> Result<Option<Violation>> {
        self.require_result(c)?;
        let bounds = self.bounds(scope, progress)?;
        let outside = (0..c.len()).filter(|&element| !bounds[element].includes(c[element]));
        let distance = |&element: &usize| {
            let Bound { least, greatest, .. } = bounds[element];
            // A NaN is as far off as can be.
            (least - c[element]).max(c[element] - greatest).min(f64::INFINITY)
        };
        let worst = outside.clone().rev().max_by(|a, b| distance(a).total_cmp(&distance(b)));
        let Some(element) = worst else { return Ok(None) };
        let explanation = self.explain(c, element, progress)?;
        Ok(Some(Violation { element, bound: bounds[element], count: outside.count(), explanation }))
    }

    pub(crate) fn require_result(&self, c: &[f64]) -> Result<()> {
        if c.len() != self.elements() {
            reject!("the product has {} elements, but the result has {}", self.elements(), c.len());
        }
        Ok(())
    }
}
