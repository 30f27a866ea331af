//! Lemma 3: an activation that is flat around zero cannot distinguish `0` from `ω` on a wide
//! domain.

use exactnet_activation::Activation;
use exactnet_construct::exhaustive::FatalResults;
use exactnet_float::{Bound, exponent_of, power_of_two};

use super::{Guarantee, widest};

/// The least `B` for which, by the lemma, no domain with `0`, `ω` and `B` or `−B` is universal.
pub fn lemma_3(activation: &Activation) -> Option<Guarantee> {
    let format = activation.format();
    let (tiny, greatest) = (format.least_positive(), format.greatest());
    let flat = widest(format, format.top(), |x| activation.range(Bound::within(x)).is_single())?;
    let fatal = FatalResults::of(activation);
    let overflow_is_fatal = match format.overflow_value() {
        f64::INFINITY => fatal == FatalResults::NonFinite,
        value => value.is_nan() && fatal != FatalResults::Nothing,
    };
    let greatest_weight = |radius| {
        let is_usable = |weight| !overflow_is_fatal || format.mul(weight, radius).is_finite();
        widest(format, greatest, is_usable).unwrap_or(0.0)
    };
    let may_separate = |radius| {
        let shift = format.mul(greatest_weight(radius), tiny);
        // A greater bias than this swallows the shift.
        let bias = || power_of_two(exponent_of(shift) + format.fraction_bits() as i32 + 2);
        shift > 0.0 && !Bound::within(flat).includes(format.add(bias().min(greatest), shift))
    };
    let radius = widest(format, greatest, may_separate).map_or(tiny, |x| format.next_up(x));
    let witnesses = vec![("flat_up_to", flat), ("greatest_weight", greatest_weight(radius))];
    (radius <= greatest && !may_separate(radius)).then_some(Guarantee { radius, witnesses })
}
