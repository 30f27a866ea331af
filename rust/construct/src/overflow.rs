//! A remark for a refutation that rests on a NaN which the user may not have intended.
//!
//! The 8-bit formats without infinities overflow to NaN, while some runtimes saturate under the
//! same name. And a formula is NaN at an infinity wherever no limit could be derived.

use exactnet_activation::{Activation, RealFunction};
use exactnet_base::{Progress, Result};
use exactnet_float::Overflow;

/// A sentence to end a refutation with, unless it `stands` when the format saturates.
pub fn overflow_remark(
    activation: &Activation,
    progress: &Progress,
    stands: impl FnOnce(&Activation) -> Result<bool>,
) -> Result<String> {
    let format = activation.format();
    if let Some(continued) = continued_to_infinity(activation) {
        let remark = ". This rests on the formula giving NaN at an infinity, where no limit was \
                      derived; with_infinities, or --at-infinity, sets the results there";
        return Ok(if stands(&continued)? { "" } else { remark }.to_owned());
    }
    if format.overflow() != Overflow::Nan || stands(&activation.saturating(progress)?)? {
        return Ok(String::new());
    }
    Ok(format!(
        ". This rests on overflow giving NaN in {format}; if your casts saturate, as those of \
         PyTorch 2.13 and Triton to float8_e4m3fn do, use Format('{format}', overflow='saturate')"
    ))
}

/// If the activation is a formula that lacks a limit, the same with its last finite result there.
fn continued_to_infinity(activation: &Activation) -> Option<Activation> {
    let (format, member) = (activation.format(), &activation.members()[0]);
    let RealFunction::Formula(_) = activation.real_function()? else { return None };
    let limits = member
        .at_infinity(format)
        .filter(|_| member.rounded().is_some_and(|it| it.at_infinity.is_none()))?;
    let last =
        [member.known(-format.greatest(), format)?, member.known(format.greatest(), format)?];
    let is_lacking = [0, 1].map(|end| limits[end].is_nan() && !last[end].is_nan());
    let ends = [0, 1].map(|end| if is_lacking[end] { last[end] } else { limits[end] });
    activation.with_infinities(ends).ok().filter(|_| is_lacking.contains(&true))
}
