//! Whether a kernel's result can be right.

use std::cmp::Reverse;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Format, power_of_two, same};
use exactnet_matmul::{Ending, Fault, Real};
use rayon::prelude::*;

use crate::traced::LEAST_NORMAL;
use crate::{Traced, TracedArray};

/// A real value below this share of its expected error is a zero, apart from the errors of `f64`.
const NEGLIGIBLE: f64 = power_of_two(-20);
/// Among millions of elements, independent roundings reach about this many times the expected error.
const MOST_BY_CHANCE: f64 = 3.0;
/// The allowed errors are summed up from about this many elements.
const SAMPLE: usize = 1 << 14;

#[derive(Debug)]
pub struct KernelJudgement {
    /// The result's worst error over that of ordinary kernels.
    pub excess: f64,
    pub fault: Option<Fault>,
    /// Whether the plain kernel of [`Traced::ordinary`] reproduces the whole result.
    pub is_ordinary: bool,
    /// Whether zeros would pass too, though they are wrong.
    pub is_blind: bool,
    /// The first element that is a number, and at which any number would pass.
    pub unbounded: Option<usize>,
    /// The error before the last rounding that would pass: the median over the elements, and the
    /// greatest.
    pub allowed: [f64; 2],
    /// The median size of the real values.
    pub size: f64,
}

impl TracedArray {
    /// Checks a `result` that contains values of the format, one for each of this array's.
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
        let length = self.shape().last().copied().unwrap_or(1);
        let standards = standards(values, length, ending);
        let standard = |it: usize| standards[it / length];
        let excess_at = |it: usize, result: f64| values[it].error(ending, result) / standard(it);
        let passes = |it: usize, result: f64| {
            values[it].legal(format).includes(result) && excess_at(it, result) <= most_excess
        };
        progress.check()?;

        let elements = || (0..values.len()).into_par_iter();
        let excesses: Vec<f64> = elements().map(|it| excess_at(it, result[it])).collect();
        let is_outside = |it: usize| !values[it].legal(format).includes(result[it]);
        let is_wrong: Vec<bool> =
            elements().map(|it| excesses[it] > most_excess || is_outside(it)).collect();
        // An element that is outside its bounds is worse than any that only errs too much.
        let badness = |it: usize| (is_outside(it), excesses[it].to_bits());
        let wrong = elements().filter(|&it| is_wrong[it]);
        let outside = wrong.clone().filter(|&it| is_outside(it)).count();
        let fault = wrong.min_by_key(|&it| Reverse(badness(it))).map(|element| {
            let (bound, real) = (values[element].legal(format), values[element].real);
            Fault { outside, is_wrong, element, bound, real, cause: None }
        });

        let matters = |x: &Traced| x.error(ending, 0.0) > NEGLIGIBLE;
        let allowed = |it: usize| match values[it] {
            _ if !result[it].is_finite() => 0.0,
            x if x.real.is_finite() => {
                x.radius().min(most_excess * standard(it) * x.variance.sqrt())
            }
            // There is no real value to measure from, so only the bounds limit the result.
            x if x.ordinary.is_finite() => x.bound.greatest - x.bound.least,
            _ => 0.0,
        };
        let is_ordinary = |it: usize| same(values[it].ordinary_in(format).into(), result[it]);
        Ok(KernelJudgement {
            excess: excesses.into_iter().fold(0.0, f64::max),
            fault,
            is_ordinary: elements().all(is_ordinary),
            is_blind: elements().all(|it| passes(it, 0.0)) && values.par_iter().any(matters),
            unbounded: elements().find_first(|&it| allowed(it).is_infinite()),
            allowed: [
                median(values.len(), allowed),
                elements().map(allowed).reduce(|| 0.0, f64::max),
            ],
            size: median(values.len(), |it| values[it].real.abs()),
        })
    }
}

/// For each row of this length, the error of ordinary kernels as a multiple of the expected one.
///
/// The plain kernel may be lucky in a row, so it counts as erring at least as expected, and as its
/// luck in all rows suggests. A greater error has a cause in its own row, and excuses no other.
fn standards(values: &[Traced], length: usize, ending: &Ending) -> Vec<f64> {
    let worst = |row: &[Traced]| {
        let errors = row.iter().map(|x| ending.error_of_sum(x.ordinary.into(), x.as_real()));
        errors.filter(|it| it.is_finite()).fold(1.0, f64::max)
    };
    let own: Vec<f64> = values.par_chunks(length).map(worst).collect();
    let shared = own.iter().copied().fold(1.0, f64::max).min(MOST_BY_CHANCE);
    own.into_iter().map(|it| it.max(shared)).collect()
}

impl Traced {
    #[inline]
    fn as_real(&self) -> Real {
        Real { value: self.real, remainder: 0.0, bias: 0.0, scale: self.variance.sqrt() }
    }

    /// As [`Ending::error`]. A result that is not finite is no error where the plain kernel's is
    /// not either, unless it can only be an infinity. Elsewhere it is an infinite error,
    /// unless the real value is that near an overflow.
    #[inline]
    fn error(&self, ending: &Ending, result: f64) -> f64 {
        let [real, ordinary] = [self.real, self.ordinary.into()].map(|it| ending.format.round(it));
        let is_surely_infinite =
            self.real.is_infinite() && self.real == ordinary && !self.bound.nan_possible;
        let may_be_lost = !(is_surely_infinite || ordinary.is_finite());
        if real == result || may_be_lost && !result.is_finite() {
            return 0.0;
        }
        // Rounding may make a number of what is undefined or infinite in real arithmetic.
        if self.real.is_nan() && result.is_nan() || !self.real.is_finite() && ordinary.is_finite() {
            return 0.0;
        }
        let is_measurable =
            self.real.is_finite() && (result.is_finite() || self.variance.is_finite());
        if is_measurable { ending.error(result, self.as_real()) } else { f64::INFINITY }
    }
}

fn median(count: usize, measure: impl Fn(usize) -> f64) -> f64 {
    let mut sample = Vec::from_iter((0..count).step_by((count / SAMPLE) | 1).map(measure));
    let middle = sample.len() / 2;
    *sample.select_nth_unstable_by(middle, f64::total_cmp).1
}
