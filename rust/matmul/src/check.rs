//! Whether a result can be right.

use std::sync::Mutex;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::Bound;
use exactnet_float::simd::Backend;
use exactnet_sum::Execution;
use rayon::prelude::*;

use crate::excess::Real;
use crate::explain::WrongResult;
use crate::ordinary::Sample;
use crate::{Product, ProductScope};

/// A sum in blocks errs less than this, so a worse result gets a shorter search for its execution.
const UNLIKELY_EXCESS: f64 = 8.0;

/// What a result is compared against.
pub struct Standard<'a> {
    pub scope: &'a ProductScope,
    /// The only legal result, if that is known. It replaces the scope's bounds.
    pub expected: Option<&'a [f64]>,
    pub most_excess: f64,
}

#[derive(Debug)]
pub struct Judgement {
    /// The result's worst error over that of the scope's ordinary kernels.
    pub excess: f64,
    /// One of the scope's common executions, which reproduces the whole result.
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

/// The elements of a result that lie outside their bounds.
struct Outside {
    /// For each element of the result.
    is_outside: Vec<bool>,
    /// The element that lies furthest outside, with its bound.
    furthest: Option<(usize, Bound)>,
}

impl Outside {
    fn add(&mut self, c: &[f64], bounds: impl Iterator<Item = (usize, Bound)>) {
        // A NaN is as far off as can be.
        let distance = |&(it, Bound { least, greatest, .. }): &(usize, Bound)| {
            (least - c[it]).max(c[it] - greatest).min(f64::INFINITY)
        };
        let outside = bounds.filter(|&(it, bound)| !bound.includes(c[it]));
        let marked = outside.inspect(|&(it, _)| self.is_outside[it] = true);
        self.furthest = marked
            .chain(self.furthest)
            .max_by(|a, b| distance(a).total_cmp(&distance(b)).then(b.0.cmp(&a.0)));
    }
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
    /// let standard = Standard { scope, expected: None, most_excess: 4.0 };
    /// let judge = |c| product.judge(&[c], &standard, false, progress);
    /// assert!(judge(11.0)?.fault.is_none());
    /// assert_eq!(judge(12.0)?.fault.unwrap().bound, Bound::of(11.0));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn judge(
        &self,
        c: &[f64],
        &Standard { scope, expected, most_excess }: &Standard,
        wants_execution: bool,
        progress: &Progress,
    ) -> Result<Judgement> {
        self.require_result(c.len())?;
        let Outside { is_outside: mut is_wrong, furthest } =
            self.outside(c, scope, expected, progress)?;
        let outside = is_wrong.iter().filter(|&&it| it).count();

        let ending = self.ending(scope);
        let measure =
            |result, real: Real| (self.error(&ending, result, real) as f32, real.cancellation());
        let measures = self.measure_all(c, progress, measure)?;
        let sample = Sample::new(self, c, &measures, &ending);
        let precise = self
            .errors_at(c, &ending, &sample.elements)
            .into_iter()
            .zip(sample.elements.iter().copied());
        let (error, least_accurate) =
            precise.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        // A result without errors needs nothing to compare with.
        let ordinary = if error == 0.0 { 1.0 } else { sample.ordinary_error(scope, progress)? };
        let excess = error / ordinary;
        if excess > most_excess {
            for (is_wrong, &(error, _)) in is_wrong.iter_mut().zip(&measures) {
                *is_wrong |= f64::from(error) > most_excess * ordinary;
            }
        }
        drop(measures);

        let (passes, mut execution) = (outside == 0 && excess <= most_excess, None);
        let worst = furthest.map_or(least_accurate, |it| it.0);
        let suspects = Vec::from_iter((!c.is_empty()).then_some(worst));
        if outside == 0 && (wants_execution || !passes) {
            let candidates = match excess > UNLIKELY_EXCESS {
                true => self.likely_executions(scope),
                false => self.common_executions(scope),
            };
            execution = self.first_to_give(c, &suspects, candidates, progress)?;
        }
        if execution.is_none() && expected.is_none() && !passes {
            execution = self.on_flushing_engine(c, &suspects, scope, progress)?;
        }
        // That execution is an ordinary kernel too.
        let excess = if execution.is_some() { excess.min(1.0) } else { excess };
        if (outside == 0 || execution.is_some()) && excess <= most_excess {
            return Ok(Judgement { excess, execution, fault: None });
        }

        let (element, bound) = match (furthest, expected) {
            (Some(furthest), _) => furthest,
            (None, Some(results)) => (least_accurate, Bound::of(results[least_accurate])),
            (None, None) => {
                (least_accurate, self.alone(least_accurate).bounds(scope, progress)?[0])
            }
        };
        is_wrong[element] = true;
        let cause = WrongResult::new(self, c, element, &sample, most_excess, progress)?.cause()?;
        let real = self.real(element).value;
        let fault = Fault { outside, is_wrong, element, bound, real, cause };
        Ok(Judgement { excess, execution, fault: Some(fault) })
    }

    fn outside(
        &self,
        c: &[f64],
        scope: &ProductScope,
        expected: Option<&[f64]>,
        progress: &Progress,
    ) -> Result<Outside> {
        let mut outside = Outside { is_outside: vec![false; c.len()], furthest: None };
        let only = scope.sums.only_execution();
        let only = only.map(|it| self.evaluate(&it, Backend::current(), progress)).transpose()?;
        if let Some(results) = expected.or(only.as_deref()) {
            self.require_result(results.len())?;
            outside.add(c, results.iter().map(|&it| Bound::of(it)).enumerate());
            return Ok(outside);
        }
        self.begin_bounding(progress);
        let outside = Mutex::new(outside);
        self.sections().par_iter().try_for_each(|section| -> Result<()> {
            let (part, elements) = self.section(section);
            let bounds = elements.into_iter().zip(part.bounds(scope, progress)?);
            outside.lock().expect("nothing panics under this lock").add(c, bounds);
            Ok(())
        })?;
        Ok(outside.into_inner().expect("nothing panics under this lock"))
    }

    fn require_result(&self, elements: usize) -> Result<()> {
        if elements != self.elements() {
            reject!("the product has {} elements, but the result has {elements}", self.elements());
        }
        Ok(())
    }
}
