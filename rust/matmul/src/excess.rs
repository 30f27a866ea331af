//! A result's errors, beside those of ordinary kernels on the same operands.
//!
//! Bounds must allow for orders that no kernel uses, so they are far wider than real errors. This
//! test is evidence and not a proof. Nothing here is particular to a matrix product: it needs each
//! element's real value and scale, and what some ordinary kernels return for a few elements.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use exactnet_float::{Format, Overflow, Rounding};

/// The greatest excess that passes by default.
pub const MAX_EXCESS: f64 = 4.0;

/// An ordinary kernel that errs by more than this share of the scale is no standard to judge by:
/// a result of zeros would be only a few times worse.
pub(crate) const MOST_ORDINARY_ERROR: f64 = 1.0 / 16.0;

/// A coarse kernel errs as much where the terms cancel as elsewhere, and there the last rounding
/// hides nothing. A result that is far more accurate there was not computed so coarsely. So that
/// kernel's `error` counts only in proportion, though always for its one `rounding`.
///
/// `own` and `theirs` are the result's and that kernel's greatest errors where the terms cancel.
pub(crate) fn discounted(error: f64, rounding: f64, [own, theirs]: [f64; 2]) -> f64 {
    (error * (2.0 * own / theirs).min(1.0)).max(rounding.min(error))
}

/// What an element would be without rounding.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    pub value: f64,
    /// What `f64` left out of the value.
    pub remainder: f64,
    /// The part of the value that a kernel may add after it has rounded the rest.
    pub bias: f64,
    /// The size that rounding errors are proportional to.
    pub scale: f64,
}

impl Real {
    /// This is large where the terms cancel.
    #[inline]
    pub(crate) fn cancellation(&self) -> f32 {
        let is_measurable = self.scale > 0.0 && self.scale.is_finite();
        if is_measurable { (self.scale / self.value.abs()) as f32 } else { 0.0 }
    }
}

/// How the last operations of a kernel lead from its sum to its result.
#[derive(Clone, Copy)]
pub struct Ending {
    pub format: Format,
    pub accumulator: Format,
    /// Whether the sum is rounded toward zero, and not to nearest.
    pub truncates: bool,
    pub bias_may_follow: bool,
    /// An error that underflow may cause, whatever the scale.
    pub underflow: f64,
}

impl Ending {
    /// The accumulator's unit roundoff. An ordinary kernel's error counts as at least this.
    pub(crate) fn unit(&self) -> f64 {
        self.accumulator.unit_roundoff()
    }

    /// The least error before the last rounding that explains `result`, as a share of the scale.
    /// It is zero where the real value is not finite, since the bounds decide such an element.
    #[inline]
    pub fn error(&self, result: f64, real: Real) -> f64 {
        if !real.value.is_finite() {
            return 0.0;
        }
        let mut distance = self.distance(result, real.value, real.remainder);
        if distance > 0.0 && self.bias_may_follow && real.bias != 0.0 {
            let sum = real.value - real.bias;
            if let Some(narrowed) = self.before_bias(result, real.bias, sum) {
                distance = distance.min(self.distance(narrowed, sum, real.remainder));
            }
        }
        self.share(distance, real)
    }

    /// The greatest such error that explains it.
    pub(crate) fn greatest_error(&self, result: f64, real: Real) -> f64 {
        let reach = 0.5 * self.format.gap_at(result.abs());
        if reach.is_finite() { self.error_of_sum(result, real) + reach / real.scale } else { reach }
    }

    /// The error of a sum as it is before that rounding. A sum that overflowed shows no error.
    pub fn error_of_sum(&self, sum: f64, real: Real) -> f64 {
        let distance = ((real.value - sum) + real.remainder).abs();
        if distance.is_finite() { self.share(distance, real) } else { 0.0 }
    }

    #[inline]
    fn share(&self, distance: f64, real: Real) -> f64 {
        if distance <= self.underflow { 0.0 } else { (distance - self.underflow) / real.scale }
    }

    /// How far `value + remainder` is from the numbers that round to `result`.
    #[inline]
    fn distance(&self, result: f64, value: f64, remainder: f64) -> f64 {
        let (format, greatest) = (&self.format, self.format.greatest());
        let (centre, [below, above]) = match result {
            _ if result.is_finite() => (result, self.reach(result)),
            _ if result.is_nan() && format.overflow() != Overflow::Nan => return f64::INFINITY,
            _ if result > 0.0 || result.is_nan() && value > 0.0 => (greatest, [0.0, f64::INFINITY]),
            _ => (-greatest, [f64::INFINITY, 0.0]),
        };
        let offset = (value - centre) + remainder;
        (offset - above).max(-offset - below).max(0.0)
    }

    /// How far below and above a finite result the numbers that round to it reach.
    #[inline]
    pub(crate) fn reach(&self, result: f64) -> [f64; 2] {
        let (format, size) = (&self.format, result.abs());
        let (inward, mut outward) = (format.gap_at(size.next_down()), format.gap_at(size));
        if size == format.greatest() && format.overflow() == Overflow::Saturate {
            outward = f64::INFINITY;
        }
        let [inward, outward] = match self.truncates {
            true => [if size == 0.0 { outward } else { 0.0 }, outward],
            false => [0.5 * inward, 0.5 * outward],
        };
        if result < 0.0 { [outward, inward] } else { [inward, outward] }
    }

    /// The value of the format that is nearest to `sum`, of those that the bias takes to `result`.
    fn before_bias(&self, result: f64, bias: f64, sum: f64) -> Option<f64> {
        if !result.is_finite() {
            return Some(result);
        }
        // The bias may be added in the accumulator, which rounds once more.
        let [below, above] = self.reach(result).map(|it| it + 2.0 * self.unit() * result.abs());
        let within = |x: f64| x.clamp(-self.format.greatest(), self.format.greatest());
        let least = self.format.round_by(within(result - below - bias), Rounding::Up);
        let greatest = self.format.round_by(within(result + above - bias), Rounding::Down);
        (least <= greatest).then(|| self.format.round(within(sum)).clamp(least, greatest))
    }
}

/// The places of up to `count` of the greatest values, from the greatest down. None is negative.
pub(crate) fn greatest(
    values: impl IntoIterator<Item = impl Borrow<f32>>,
    count: usize,
) -> Vec<usize> {
    let mut kept = BinaryHeap::with_capacity(count);
    for (place, value) in values.into_iter().enumerate() {
        let entry = (Reverse(value.borrow().to_bits()), place);
        if kept.len() < count {
            kept.push(entry);
        } else if let Some(mut least) = kept.peek_mut().filter(|least| entry < **least) {
            *least = entry;
        }
    }
    kept.into_sorted_vec().into_iter().map(|(_, place)| place).collect()
}
