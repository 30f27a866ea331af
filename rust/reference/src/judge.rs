//! Whether a kernel's result can be right.

use std::cmp::Reverse;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Format, power_of_two};
use exactnet_matmul::{Ending, Fault, Real};
use rayon::prelude::*;

use crate::traced::LEAST_NORMAL;
use crate::{Traced, TracedArray};

/// A real value below this share of its expected error is a zero, apart from the errors of `f64`.
const NEGLIGIBLE: f64 = power_of_two(-20);
/// The allowed errors are summed up from about this many elements.
const SAMPLE: usize = 1 << 14;

#[derive(Debug)]
pub struct KernelJudgement {
    /// The result's worst error over that of ordinary kernels.
    pub excess: f64,
    pub fault: Option<Fault>,
    /// Whether the plain kernel of [`Traced::ordinary`] gives the whole result.
    pub is_ordinary: bool,
    /// Whether zeros would pass too, though they are wrong.
    pub is_blind: bool,
    /// The error before the last rounding that would pass: the median over the elements, and the
    /// greatest.
    pub allowed: [f64; 2],
    /// The median size of the real values.
    pub size: f64,
}

impl TracedArray {
    /// Checks a `result` that holds values of the format, one for each of this array's.
    pub fn judge(
        &self,
        result: &[f64],
        format: &Format,
        most_excess: f64,
        progress: &Progress,
    ) -> Result<KernelJudgement> {
        let values = self.values();
        if result.len() != values.len() || values.is_empty() {
            reject!("the reference has {} elements, and the result {}", values.len(), result.len());
        }
        let ending = &Ending {
            format: *format,
            accumulator: Format::FLOAT32,
            truncates: false,
            bias_may_follow: false,
            underflow: LEAST_NORMAL,
        };
        let of_ordinary = values.par_iter().map(|x| ending.error_of_sum(x.ordinary, x.as_real()));
        // One plain kernel may be lucky, so it counts as erring at least as much as expected.
        let ordinary = of_ordinary.filter(|it| it.is_finite()).reduce(|| 1.0, f64::max);
        let excess_of = |x: &Traced, result: f64| x.error(ending, result) / ordinary;
        let passes = |x: &Traced, result: f64| {
            x.legal(format).includes(result) && excess_of(x, result) <= most_excess
        };
        progress.check()?;

        let pairs = || values.par_iter().zip(result);
        let excess = pairs().map(|(x, &it)| excess_of(x, it)).reduce(|| 0.0, f64::max);
        let is_wrong: Vec<bool> = pairs().map(|(x, &it)| !passes(x, it)).collect();
        let is_outside = |it: usize| !values[it].legal(format).includes(result[it]);
        // An element that is outside its bounds is worse than any that only errs too much.
        let badness = |it: usize| (is_outside(it), excess_of(&values[it], result[it]).to_bits());
        let wrong = (0..values.len()).into_par_iter().filter(|&it| is_wrong[it]);
        let outside = wrong.clone().filter(|&it| is_outside(it)).count();
        let fault = wrong.min_by_key(|&it| Reverse(badness(it))).map(|element| {
            let (bound, real) = (values[element].legal(format), values[element].real);
            Fault { outside, is_wrong, element, bound, real, cause: None }
        });

        let matters = |x: &Traced| {
            x.error(ending, 0.0) > NEGLIGIBLE || x.variance.is_infinite() || x.real.is_nan()
        };
        let allowed = |x: &Traced| match x.real.is_finite() {
            true => x.radius().min(most_excess * ordinary * x.variance.sqrt()),
            false => 0.0,
        };
        let is_same = |a: f64, b: f64| a == b || a.is_nan() && b.is_nan();
        Ok(KernelJudgement {
            excess,
            fault,
            is_ordinary: pairs().all(|(x, &it)| is_same(format.round(x.ordinary), it)),
            is_blind: values.par_iter().all(|x| passes(x, 0.0)) && values.par_iter().any(matters),
            allowed: [
                median(values, allowed),
                values.par_iter().map(allowed).reduce(|| 0.0, f64::max),
            ],
            size: median(values, |x| x.real.abs()),
        })
    }
}

impl Traced {
    #[inline]
    fn as_real(&self) -> Real {
        Real { value: self.real, remainder: 0.0, bias: 0.0, scale: self.variance.sqrt() }
    }

    /// As [`Ending::error`]. A result that is not finite is no error where the plain kernel's is
    /// not either. Elsewhere it is an infinite one, unless the real value is that near an overflow.
    #[inline]
    fn error(&self, ending: &Ending, result: f64) -> f64 {
        let [real, ordinary] = [self.real, self.ordinary].map(|it| ending.format.round(it));
        if self.real.is_nan() || real == result || !(result.is_finite() || ordinary.is_finite()) {
            return 0.0;
        }
        let is_measurable =
            self.real.is_finite() && (result.is_finite() || self.variance.is_finite());
        if is_measurable { ending.error(result, self.as_real()) } else { f64::INFINITY }
    }
}

fn median(values: &[Traced], measure: impl Fn(&Traced) -> f64) -> f64 {
    let mut sample = Vec::from_iter(values.iter().step_by(values.len() / SAMPLE | 1).map(measure));
    let middle = sample.len() / 2;
    *sample.select_nth_unstable_by(middle, f64::total_cmp).1
}
