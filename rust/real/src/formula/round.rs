//! Correct rounding of a formula: quickly where `f64` intervals decide, and else at rising precision.

use exactnet_base::{Error, Progress, Result, reject};
use exactnet_float::simd::Backend;
use exactnet_float::{Format, Rounding, exponent_of, print, same};

use super::evaluate::Intervals;
use super::{Formula, names};
use crate::interval::{BALL_PRECISION, Defined, End, Interval, Ratio};
use crate::quick;

/// The greatest precision, in bits. It is enough for a term in `x³` to decide a tie at the least
/// float64.
pub const MOST_PRECISION: u64 = 4096;

const PRECISIONS: [u64; 5] = [BALL_PRECISION, 192, 448, 1280, MOST_PRECISION];

/// The first precision at which a term in `x³` shows beside 1.
///
/// A result that rounds to zero, and whose sign is still open there, is taken to be `+0`. Range
/// queries, of which there are many, stop at this precision for the format's least value.
pub fn ample_precision(x: f64) -> u64 {
    let bits = if x == 0.0 { 0 } else { -3 * exponent_of(x) };
    let is_ample = |&precision: &u64| precision as i32 >= bits;
    PRECISIONS[1..].iter().copied().find(is_ample).unwrap_or(MOST_PRECISION)
}

pub fn precisions(most: u64) -> impl Iterator<Item = u64> {
    PRECISIONS.into_iter().take_while(move |&precision| precision <= most)
}

impl Interval<f64> {
    /// Two `f64` that round as its least and its greatest members do.
    ///
    /// An open end stands for the numbers just inside it. Of the two `f64` around those, the odd one
    /// rounds like them to any format that is two bits narrower. For a wider format the ends stay
    /// as they are, which is safe but leaves more undecided.
    #[inline(always)]
    pub(crate) fn inner_ends(&self, format: &Format) -> [f64; 2] {
        let is_narrow = format.fraction_bits() <= 50 && format.least_exponent() >= -1072;
        let stays = self.is_exact() | !is_narrow;
        let low = if stays { self.low + 0.0 } else { odd_above(self.low) };
        [low, if stays { self.high + 0.0 } else { -odd_above(-self.high) }]
    }

    /// A result, and whether this interval decides it. `round` rounds to the format.
    #[inline(always)]
    fn decide(&self, format: &Format, round: impl Fn(f64) -> f64) -> (f64, bool) {
        let [low, high] = self.inner_ends(format);
        let (least, greatest) = (round(low), round(high));
        let agree = (least.to_bits() == greatest.to_bits()) & ((low < 0.0) == (high < 0.0));
        let is_undefined = self.defined == Defined::Nowhere;
        let is_decided = (agree & self.is_defined()) | (is_undefined & format.has_nan());
        (if is_undefined { f64::NAN } else { least }, is_decided)
    }
}

/// Fills in the results, and marks the doubtful ones with 1. Returns whether there are any.
#[inline(always)]
fn decide_each(
    (inputs, enclosures): (&[f64], &Intervals),
    (results, doubts): (&mut [f64], &mut [u64]),
    (format, pole): (Format, f64),
    round: impl Fn(f64) -> f64 + Copy,
) -> bool {
    let mut any_doubt = 0;
    for ((result, doubt), (enclosure, &x)) in
        results.iter_mut().zip(doubts).zip(enclosures.iter().zip(inputs))
    {
        let (rounded, is_decided) = enclosure.decide(&format, round);
        (*result, *doubt) = (rounded, u64::from(!is_decided | is_special(x, pole)));
        any_doubt |= *doubt;
    }
    any_doubt != 0
}

/// `Format::round` for a format that has the quick estimates. The compiler can vectorise this one.
#[inline(always)]
fn round_on_lanes(x: f64, format: &Format) -> f64 {
    let beyond = 2.0 * format.greatest();
    let size = if x.abs() < beyond { x.abs() } else { beyond };
    let shifter = quick::shifter(size, format);
    let rounded = (size + shifter) - shifter;
    if rounded > format.greatest() { f64::INFINITY } else { rounded }.copysign(x)
}

#[inline(always)]
fn odd_above(x: f64) -> f64 {
    f64::from_bits(((x + 0.0).to_bits() - u64::from(x < 0.0)) | 1)
}

/// Whether `x` is no real number, or has the size of a `pole`, or may pass its sign to a result of zero.
#[inline(always)]
fn is_special(x: f64, pole: f64) -> bool {
    !x.is_finite() | (x == 0.0) | (x.abs() == pole)
}

impl Interval<Ratio> {
    /// The result, if this defined interval decides it. `zeros_agree` takes `−0` for `+0`.
    fn decide(&self, format: &Format, zeros_agree: bool) -> Option<f64> {
        if self.is_exact() {
            return Some(self.low.round(format, Rounding::NearestEven));
        }
        let least = self.low.round_just_above(format);
        let greatest = -self.negated().low.round_just_above(format);
        match self.low.is_negative() && self.high.is_positive() {
            true => (zeros_agree && least == 0.0 && greatest == 0.0).then_some(0.0),
            false => same(least, greatest).then_some(least),
        }
    }
}

impl Formula {
    /// A named function has its poles at 0, or else at one or both of `±1`.
    fn pole_size(&self) -> f64 {
        self.name().and_then(|name| names::at_pole(name, -1.0)).map_or(0.0, |_| 1.0)
    }

    /// The result at `x`, if `f64` intervals decide it.
    pub(super) fn settle_quickly(&self, x: f64, format: &Format) -> Option<f64> {
        let enclosure =
            (!is_special(x, self.pole_size())).then(|| self.rescaled.quickly(Interval::of(x)))?;
        let (result, is_decided) = enclosure.decide(format, |end| format.round(end));
        is_decided.then_some(result)
    }

    /// The value of the format nearest to the real value at `x`, or NaN where there is none.
    pub fn round(&self, x: f64, format: &Format) -> Result<f64> {
        let slowly = || self.settle_slowly(x, format, MOST_PRECISION);
        self.required(self.settle_quickly(x, format).or_else(slowly), x, format)
    }

    /// [`Self::round`] for many inputs, and the intervals that decided most of them. Unless
    /// `needs_signs`, no time is spent on the sign of a zero.
    pub(crate) fn round_each(
        &self,
        inputs: &[f64],
        format: &Format,
        needs_signs: bool,
        progress: &Progress,
    ) -> Result<(Vec<f64>, Intervals)> {
        let (enclosures, mut results) =
            (self.rescaled.quickly_each(inputs), vec![0.0; inputs.len()]);
        let mut doubts = vec![0u64; inputs.len()];
        let any_doubt = Backend::current().vectorise(
            #[inline(always)]
            || {
                let (given, found) = ((inputs, &enclosures), (&mut results[..], &mut doubts[..]));
                // With a copy of the format, the compiler sees that no store changes it.
                let (own, pole) = (*format, self.pole_size());
                match quick::is_supported(format) {
                    true => decide_each(
                        given,
                        found,
                        (own, pole),
                        #[inline(always)]
                        |x| round_on_lanes(x, &own),
                    ),
                    false => decide_each(given, found, (own, pole), |x| format.round(x)),
                }
            },
        );
        let searched = if any_doubt { inputs.len() } else { 0 };
        for index in (0..searched).filter(|&index| doubts[index] != 0) {
            let (x, enclosure) = (inputs[index], enclosures.at(index));
            let is_zero = |end| format.round(end) == 0.0;
            let vanishes =
                enclosure.is_defined() && is_zero(enclosure.low) && is_zero(enclosure.high);
            if vanishes && !needs_signs && !is_special(x, self.pole_size()) {
                continue;
            }
            // One input can take milliseconds from here on.
            progress.check()?;
            results[index] =
                self.required(self.settle_slowly(x, format, MOST_PRECISION), x, format)?;
        }
        Ok((results, enclosures))
    }

    /// The real values, usually to about the precision of `f64` and always to that of float32.
    pub fn estimates(&self, inputs: &[f64]) -> Result<Vec<f64>> {
        let estimate = |(enclosure, &x): (Interval<f64>, &f64)| {
            let Interval { low, high, .. } = enclosure;
            let is_narrow = high - low <= 1e-8 * low.abs() + 1e-60;
            match enclosure.defined {
                Defined::Everywhere if is_narrow && x.is_finite() => Ok(0.5 * (low + high)),
                _ => self.round(x, &Format::FLOAT32),
            }
        };
        self.rescaled.quickly_each(inputs).iter().zip(inputs).map(estimate).collect()
    }

    /// The result at `x`, if the `most` bits of precision decide it.
    pub(super) fn settle_slowly(&self, x: f64, format: &Format, most: u64) -> Option<f64> {
        if let Some(infinity) = self.name().and_then(|name| names::at_pole(name, x)) {
            return Some(format.round(infinity));
        }
        if !x.is_finite() {
            let limit = x.is_infinite().then(|| self.rounded_limit(x, format));
            return Some(limit.flatten().unwrap_or(f64::NAN));
        }
        precisions(most).find_map(|precision| {
            let value = self.graph.precisely(x, precision);
            match value.defined {
                Defined::Nowhere => Some(f64::NAN),
                Defined::Perhaps => None,
                Defined::Everywhere if x == 0.0 && value.is_zero() => Some(x),
                Defined::Everywhere => value.decide(format, precision >= ample_precision(x)),
            }
        })
    }

    fn rounded_limit(&self, x: f64, format: &Format) -> Option<f64> {
        let precision = ample_precision(format.least_positive());
        let (limit, side) = self.graph.limit(x.signum(), precision)?;
        match limit.is_zero() {
            true => Some(format.round(0.0 * side.unwrap_or(1.0))),
            false => limit.decide(format, true),
        }
    }

    /// The `result` at `x`, or the error that says why there is none.
    fn required(&self, result: Option<f64>, x: f64, format: &Format) -> Result<f64> {
        match result {
            Some(y) if y.is_nan() && !format.has_nan() && x.is_finite() => {
                reject!("{self} is undefined at x = {}, and {format} has no NaN", print(x))
            }
            Some(y) => Ok(y),
            None => Err(Error::Limit(format!(
                "the rounding of {self} to {format} at x = {} is not settled by {MOST_PRECISION} \
                 bits of precision. The value there may be an exact tie, or the edge of a \
                 comparison or of the domain, which a simpler formula could show",
                print(x)
            ))),
        }
    }
}
