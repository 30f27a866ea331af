//! The results that lie within some ulps of a real function's values.

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Bound, Format, power_of_two, print};
use exactnet_real::{binade, last_place};

use crate::{Activation, Member};

/// More than the error of a [`exactnet_real::RealValue`], in last places.
const DOUBT: f64 = power_of_two(-15);

/// A greatest error from the real value, in units of that value's last place.
#[derive(Clone, Debug)]
pub struct Ulps {
    pub(crate) count: f64,
    /// Where the reference is a table: a band with every result that may be within the error, and
    /// one with those that surely are.
    pub(crate) bands: Option<[Activation; 2]>,
}

impl Ulps {
    /// With `exact_zero`, no error is allowed where the reference returns zero.
    pub(crate) fn new(
        reference: &Activation,
        count: f64,
        exact_zero: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let format = reference.format();
        let Some(function) = reference.real_function() else {
            reject!(
                "ulps are measured from a real function, and this is {reference}; an integer counts \
                 steps from its results"
            );
        };
        if !(0.5..f64::INFINITY).contains(&count) {
            reject!("ulps is {}; it must be finite, and rounding alone takes 0.5", print(count));
        }
        let ulps = Self { count, bands: None };
        let Some(rounded) = reference.members()[0].table() else { return Ok(ulps) };
        let inputs: Vec<f64> = format.values_by_pattern().collect();
        let finite: Vec<f64> =
            inputs.iter().map(|&x| if x.is_finite() { x } else { 0.0 }).collect();
        let (_, reals) = function.results_and_reals(&finite, format, &[], progress)?;
        let allowed = |(index, &y): (usize, &f64)| {
            let (real, own) = (reals.at(index).near, Bound::of(y));
            if y.is_nan() || (exact_zero && y == 0.0) {
                return [own; 2];
            }
            if !(inputs[index].is_finite() && real.abs() <= format.greatest()) {
                return [ulps.around(own, format), own];
            }
            // Beside a power of two, the size of a last place is in doubt too.
            let doubt = DOUBT * last_place(real.abs(), format);
            [doubt, -doubt].map(|doubt| {
                let error = count * last_place(real.abs() + doubt, format) + doubt;
                values_between(real - error, real + error, format).hull(own)
            })
        };
        let allowed: Vec<[Bound; 2]> = rounded.iter().enumerate().map(allowed).collect();
        let bands = [0, 1].map(|band| {
            let edge = |end: fn(Bound) -> f64| {
                let result = |it: Bound| if it.has_numbers() { end(it) } else { f64::NAN };
                Member::Edge(allowed.iter().map(|both| result(both[band])).collect())
            };
            Activation::band(*format, vec![edge(|it| it.least), edge(|it| it.greatest)])
        });
        Ok(Self { count, bands: Some(bands) })
    }

    /// Contains every result within the error of a real number that rounds into `rounded`.
    pub(crate) fn around(&self, rounded: Bound, format: &Format) -> Bound {
        let (count, most) = ((self.count + 0.5).next_up(), format.greatest());
        let lowest = |Bound { least, greatest, .. }: Bound| {
            let [least, greatest] = [least, greatest].map(|y| y.clamp(-most, most));
            // The error doubles at each power of two, and among those the first or the last is worst.
            let powers = [2.0 * binade(least, format), binade(greatest, format)];
            let starts = powers.into_iter().filter(|y| (least..=greatest).contains(y));
            let lowered = |y: f64| y - count * last_place(y.abs(), format);
            starts.map(lowered).fold(lowered(least), f64::min)
        };
        values_between(lowest(rounded), -lowest(-rounded), format).hull(rounded)
    }
}

/// The finite values of the format from `low` to `high`.
fn values_between(low: f64, high: f64, format: &Format) -> Bound {
    let (first, last) = format.ranks_between(low, high).into_inner();
    if first <= last { format.span_of_ranks(first, last) } else { Bound::EMPTY }
}
