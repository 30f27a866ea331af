//! Whether a result can be right.

use exactnet_base::{Progress, Result, reject};
use exactnet_float::Bound;
use exactnet_sum::Execution;

use crate::excess::Real;
use crate::explain::WrongResult;
use crate::ordinary::Sample;
use crate::{Product, ProductScope};

/// A sum in blocks errs less than this, so a worse result gets a shorter search for its execution.
const UNLIKELY_EXCESS: f64 = 8.0;

/// What a result is held to.
pub struct Standard<'a> {
    pub scope: &'a ProductScope,
    /// For each element: the scope's, or narrower ones.
    pub bounds: &'a [Bound],
    pub most_excess: f64,
}

#[derive(Debug)]
pub struct Judgement {
    /// The result's worst error over that of the scope's ordinary kernels.
    pub excess: f64,
    /// One of the scope's common executions, which gives the whole result.
    pub execution: Option<Execution>,
    pub fault: Option<Fault>,
}

/// Some elements of a result lie outside their bounds, or err too much.
#[derive(Debug)]
pub struct Fault {
    /// How many lie outside their bounds.
    pub outside: usize,
    /// For each element, whether it fails either test.
    pub is_wrong: Vec<bool>,
    /// The one that lies furthest outside, or else the one with the greatest error.
    pub element: usize,
    pub bound: Bound,
    /// That element without rounding.
    pub real: f64,
    /// The first cause that fits the whole result.
    pub cause: Option<String>,
}

impl Product {
    /// Checks a kernel's result `c`. Unless `wants_execution`, one is sought only if `c` would
    /// fail without it.
    ///
    /// ```
    /// # use exactnet_float::{Bound, Format};
    /// # use exactnet_base::Progress;
    /// # use exactnet_matmul::{Product, Standard};
    /// let (a, b) = (ndarray::array![[[1.0, 2.0]]], ndarray::array![[[3.0], [4.0]]]);
    /// let product = Product::new([a, b], None, Format::FLOAT32, Format::FLOAT32)?;
    /// let (scope, progress) = (&product.usual_scope(), &Progress::default());
    /// let standard = Standard { scope, bounds: &product.bounds(scope, progress)?, most_excess: 4.0 };
    /// let judge = |c| product.judge(&[c], &standard, false, progress);
    /// assert!(judge(11.0)?.fault.is_none());
    /// assert_eq!(judge(12.0)?.fault.unwrap().bound, Bound::of(11.0));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn judge(
        &self,
        c: &[f64],
        &Standard { scope, bounds, most_excess }: &Standard,
        wants_execution: bool,
        progress: &Progress,
    ) -> Result<Judgement> {
        self.require_result(c.len())?;
        self.require_result(bounds.len())?;
        let ending = self.ending(scope);
        let measure =
            |result, real: Real| (self.error(&ending, result, real) as f32, real.cancellation());
        let (errors, cancellations): (Vec<f32>, Vec<f32>) =
            self.measure_all(c, progress, measure)?.into_iter().unzip();
        let sample = Sample::new(self, c, [&errors, &cancellations], &ending);
        drop(cancellations);
        let precise = self
            .errors_at(c, &ending, &sample.elements)
            .into_iter()
            .zip(sample.elements.iter().copied());
        let (error, least_accurate) =
            precise.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        // A result without errors needs nothing to compare with.
        let ordinary = if error == 0.0 { 1.0 } else { sample.ordinary_error(scope, progress)? };
        let mut excess = error / ordinary;

        let is_outside = |&element: &usize| !bounds[element].includes(c[element]);
        let outside = (0..c.len()).filter(is_outside);
        let distance = |&element: &usize| {
            let Bound { least, greatest, .. } = bounds[element];
            // A NaN is as far off as can be.
            (least - c[element]).max(c[element] - greatest).min(f64::INFINITY)
        };
        let furthest = outside.clone().rev().max_by(|a, b| distance(a).total_cmp(&distance(b)));
        let mut execution = None;
        if furthest.is_none() && (wants_execution || excess > most_excess) {
            let candidates = match excess > UNLIKELY_EXCESS {
                true => self.likely_executions(scope),
                false => self.common_executions(scope),
            };
            execution = self.first_to_give(c, candidates, progress)?;
            // That execution is an ordinary kernel too.
            excess = if execution.is_some() { excess.min(1.0) } else { excess };
        }
        let Some(element) = furthest.or((excess > most_excess).then_some(least_accurate)) else {
            return Ok(Judgement { excess, execution, fault: None });
        };

        let errs =
            |it: usize| excess > most_excess && f64::from(errors[it]) > most_excess * ordinary;
        let is_wrong =
            (0..c.len()).map(|it| it == element || is_outside(&it) || errs(it)).collect();
        drop(errors);
        let cause = WrongResult::new(self, c, element, &sample, most_excess, progress)?.cause()?;
        let (bound, real) = (bounds[element], self.real(element).value);
        let fault = Fault { outside: outside.count(), is_wrong, element, bound, real, cause };
        Ok(Judgement { excess, execution, fault: Some(fault) })
    }

    fn require_result(&self, elements: usize) -> Result<()> {
        if elements != self.elements() {
            reject!("the product has {} elements, but the result has {elements}", self.elements());
        }
        Ok(())
    }
}
