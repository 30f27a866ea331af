//! The real values of a formula.

use exactnet_float::simd::Backend;
use exactnet_float::{Format, Rounding, power_of_two};

use super::{ACCURACY, RealValue, RealValues, binade, last_place};
use crate::Formula;
use crate::formula::{Intervals, MOST_PRECISION, ample_precision, precisions};
use crate::interval::{Defined, Interval};

/// A real value that exceeds a format's greatest by this factor is taken as infinite.
const VAST: f64 = power_of_two(700);

impl Formula {
    /// The real value at each finite input, from its quick enclosure wherever that is narrow enough.
    /// `is_missed` returns whether some result at that index differs from the `expected` one.
    pub(super) fn real_values(
        &self,
        inputs: &[f64],
        enclosures: &Intervals,
        expected: &[f64],
        format: &Format,
        is_missed: impl Fn(usize) -> bool,
    ) -> RealValues {
        let mut near = vec![0.0; inputs.len()];
        Backend::current().vectorise(
            #[inline(always)]
            || {
                let own = *format;
                for (near, enclosure) in near.iter_mut().zip(enclosures.iter()) {
                    let (middle, is_in_one_binade) = estimate(enclosure, &own);
                    *near = if is_in_one_binade { middle } else { f64::NAN };
                }
            },
        );
        RealValues::of(near).fill_gaps(inputs, |index| {
            let enclosure = enclosures.at(index);
            match estimate(enclosure, format).0 {
                // At a pole, that is an infinity.
                _ if enclosure.defined == Defined::Nowhere => RealValue::of(expected[index]),
                // Across a power of two, the size of a last place is in doubt. That matters only to
                // a result other than this power.
                middle if !middle.is_nan() && !is_missed(index) => RealValue::of(middle),
                _ => {
                    self.real_value(inputs[index], format).unwrap_or(RealValue::of(expected[index]))
                }
            }
        })
    }

    /// The real value at `x`, or `None` where the formula is undefined.
    #[cold]
    pub(super) fn real_value(&self, x: f64, format: &Format) -> Option<RealValue> {
        let mut real = None;
        for precision in precisions(MOST_PRECISION) {
            let value = self.precisely(x, precision);
            let near = value.low.round(&Format::FLOAT64, Rounding::NearestEven);
            match value.defined {
                Defined::Nowhere => return None,
                Defined::Everywhere if near.is_finite() => {}
                Defined::Everywhere
                    if value.high.round(&Format::FLOAT64, Rounding::NearestEven) == near =>
                {
                    return Some(RealValue::of(near));
                }
                _ => continue,
            }
            let place = last_place(near.abs(), &Format::FLOAT64);
            let rest = value.minus(&Interval::of(near)).over(&Interval::of(place)).to_doubles();
            // The sign of the rest shows the side of a power of two, however small the rest is.
            let [low, high] = rest.inner_ends(&Format::FLOAT32);
            let has_side = (low < 0.0) == (high < 0.0);
            real = Some(RealValue { near, rest: if has_side { low } else { 0.0 } });
            // Below the normal range, the last place does not depend on the side.
            let is_settled = if near.abs() < format.least_normal() / 2.0 {
                let ends = value.to_doubles();
                high - low <= ACCURACY || ends.high - ends.low < ACCURACY * format.least_positive()
            } else {
                high - low <= ACCURACY && (has_side || precision >= ample_precision(x))
            };
            if is_settled {
                break;
            }
        }
        real
    }
}

/// The middle of an enclosure, or NaN unless that is within `2⁻¹⁷` last places of all its members.
/// And whether the last place is the same for all of them.
#[inline(always)]
fn estimate(enclosure: Interval<f64>, format: &Format) -> (f64, bool) {
    let [low, high] = enclosure.inner_ends(format);
    let size = if low.abs() < high.abs() { low.abs() } else { high.abs() };
    // Past the greatest value, errors are astronomical and only their leading digits matter.
    let place = last_place(size, format).max(size * format.unit_roundoff());
    let is_narrow = high - low <= place * power_of_two(-16);
    let is_vast = (size > VAST * format.greatest()) & ((low < 0.0) == (high < 0.0));
    let middle = if is_narrow { low + (high - low) / 2.0 } else { f64::NAN };
    let middle = if is_vast { f64::INFINITY.copysign(low) } else { middle };
    let is_in_one_binade = binade(low.abs(), format) == binade(high.abs(), format);
    (if enclosure.is_defined() { middle } else { f64::NAN }, is_in_one_binade)
}
