//! How hard a step's results will be to carry further.

use exactnet_float::{Bound, power_of_two};

use crate::context::Context;
use crate::search::rough_log2;

/// Even gaps and steady values matter most, then gaps of many last places, then a small range.
/// The cost counts how many times the least gap must be doubled to reach each of three `sizes`, so
/// it only grows as more pairs of values are included.
#[derive(Clone, Copy)]
pub struct Cost {
    ascends: bool,
    /// The logarithms of the values' width, of their magnitude, and of the range's magnitude.
    sizes: [f64; 3],
    drifts: bool,
    least_gap: f64,
    /// A step whose cost reaches this is of no use.
    pub limit: f64,
}

impl Cost {
    /// `ends` are the first and the last value, and `range` has the results at the other points.
    pub fn new(context: &Context, ends @ [first, last]: [Bound; 2], range: Bound) -> Self {
        let (format, all) = (context.format, first.hull(last));
        let magnitude = all.magnitude().max(power_of_two(format.min_exponent()));
        let sizes = [all.width(), magnitude, range.hull(all).magnitude()];
        Self {
            ascends: first.least < last.least,
            sizes: sizes.map(|size| rough_log2(size.max(format.least_positive()))),
            drifts: !is_steady(context, ends),
            least_gap: f64::MAX,
            limit: f64::INFINITY,
        }
    }

    /// `None` if an earlier and a later value are not apart and in order, or the cost reaches its
    /// limit.
    #[inline]
    pub fn include(&mut self, a: Bound, b: Bound) -> Option<()> {
        let gap = if self.ascends { b.least - a.greatest } else { a.least - b.greatest };
        if gap >= self.least_gap {
            return Some(());
        }
        self.least_gap = gap;
        (gap > 0.0 && self.so_far() < self.limit).then_some(())
    }

    pub fn so_far(&self) -> f64 {
        let gap = rough_log2(self.least_gap);
        let [width, magnitude, reach] = self.sizes.map(|size| size - gap);
        width + 0.3 * magnitude + 0.1 * reach + f64::from(self.drifts)
    }
}

/// Whether the activation leaves these two values as they are, or makes them at most a sixteenth
/// larger. Plain neurons then keep the values between them apart for many layers.
pub fn is_steady(context: &Context, ends: [Bound; 2]) -> bool {
    ends.into_iter().all(|end| {
        let allowed = end.hull(Bound::of(end.least * 1.0625));
        context.activate(end).is_some_and(|result| allowed.encloses(result))
    })
}
