//! A real function as a member of a band: its results, and their range over an interval.

use std::sync::{Arc, OnceLock};

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format};
use exactnet_real::{Pieces, RealFunction};

/// A real function, correctly rounded at every finite input.
#[derive(Clone, Debug)]
pub struct RoundedFunction {
    pub function: RealFunction,
    /// The results at `−∞` and `+∞`, if they were chosen rather than left as the limits.
    pub at_infinity: Option<[f64; 2]>,
    /// The shape of a formula in the activation's format. It is found for the first range query.
    pieces: Arc<OnceLock<Pieces>>,
    /// Under [`crate::Activation::drive`], an input at which a job wanted a formula's result in vain.
    pub(crate) failure: Option<Arc<OnceLock<f64>>>,
}

impl RoundedFunction {
    pub(crate) fn new(function: RealFunction, at_infinity: Option<[f64; 2]>) -> Self {
        Self { function, at_infinity, pieces: Arc::default(), failure: None }
    }

    /// The same for a driver, which will look at its `failure`.
    pub(crate) fn driven(&self) -> Self {
        Self { failure: Some(Arc::default()), ..self.clone() }
    }

    pub(crate) fn with_infinities(&self, ends: [f64; 2]) -> Self {
        Self { at_infinity: Some(ends), ..self.clone() }
    }

    fn chosen(&self, x: f64) -> Option<f64> {
        self.at_infinity.filter(|_| x.is_infinite()).map(|ends| ends[usize::from(x > 0.0)])
    }

    #[inline]
    pub(crate) fn result(&self, x: f64, format: &Format) -> Result<f64> {
        self.chosen(x).map_or_else(|| self.function.round(x, format), Ok)
    }

    /// For a job that cannot go on without a number. In place of an error it gets NaN, which is safe
    /// only because the driver throws that run away.
    #[inline]
    pub(crate) fn driven_result(&self, x: f64, format: &Format) -> f64 {
        if self.failure.as_ref().is_some_and(|failure| failure.get().is_some()) {
            return f64::NAN;
        }
        self.result(x, format).unwrap_or_else(|_| {
            let failure = self.failure.as_ref();
            failure.expect("a formula was evaluated outside Activation::drive").get_or_init(|| x);
            f64::NAN
        })
    }

    pub(crate) fn results(
        &self,
        inputs: &[f64],
        format: &Format,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let mut results = self.function.round_each(inputs, format, progress)?;
        if self.at_infinity.is_some() {
            results.iter_mut().zip(inputs).for_each(|(y, &x)| *y = self.chosen(x).unwrap_or(*y));
        }
        Ok(results)
    }

    pub(crate) fn range(&self, Bound { least, greatest, .. }: Bound, format: &Format) -> Bound {
        let range = |low, high| match &self.function {
            RealFunction::BuiltIn(function) => function.range(low, high, format),
            RealFunction::Formula(formula) => {
                self.pieces.get_or_init(|| Pieces::new(formula, format)).range(formula, low, high)
            }
        };
        // A driven job may take the bound at a single input for exact, so that must not stay open.
        if let Some(failure) =
            self.failure.as_ref().filter(|it| least == greatest && it.get().is_none())
            && !range(least, least).is_single()
        {
            let inputs = [least, if least == 0.0 { format.round(-least) } else { least }];
            match inputs.into_iter().map(|x| self.result(x, format).map(Bound::of)).collect() {
                Ok(results) => return results,
                Err(_) => _ = failure.set(least),
            }
        }
        if self.at_infinity.is_none() {
            return range(least, greatest);
        }
        let (low, high) = (least.max(-format.greatest()), greatest.min(format.greatest()));
        let finite = (low <= high).then(|| range(low, high));
        let ends = [least, greatest].into_iter().filter_map(|x| self.chosen(x));
        ends.map(Bound::of).chain(finite).collect()
    }

    /// Whether the function never falls from `a` up to `b`, or never rises, if that is known.
    #[inline]
    pub(crate) fn rises(&self, a: f64, b: f64, format: &Format) -> Option<bool> {
        match &self.function {
            RealFunction::BuiltIn(function) => function.rises(a, b),
            RealFunction::Formula(formula) => {
                self.pieces.get_or_init(|| Pieces::new(formula, format)).rises(a, b)
            }
        }
    }
}
