//! The widest interval around zero on which an activation is universal.

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result};

use crate::distinguish::require_ranges;
use crate::universal::Universality;
use crate::{Domain, Finding};

/// How far universality on `[−B, B]` is known to reach. Each finding has its `B` as the radius.
pub struct WidestInterval {
    /// For the greatest `B` that was proved.
    pub proved: Option<Finding>,
    /// For the least `B` that was refuted.
    pub refuted: Option<Finding>,
}

/// Finds how wide an interval around zero can be for the activation to be universal on it.
///
/// A part of a universal domain is universal, so both ends are found by bisection.
///
/// ```
/// # use exactnet::{Activation, Format, Function, Progress, widest_interval};
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
/// let widest = widest_interval(&relu, &progress)?;
/// assert_eq!(widest.proved.unwrap().radius, Some(format.greatest()));
/// # Ok::<(), exactnet::Error>(())
/// ```
pub fn widest_interval(activation: &Activation, progress: &Progress) -> Result<WidestInterval> {
    require_ranges(activation)?;
    let format = activation.format();
    let at = |rank, ask: &dyn Fn(&Universality) -> Result<Option<Finding>>| {
        let radius = format.at_rank(rank);
        let domain = Domain::interval(-radius, radius, format)?;
        let finding = ask(&Universality::new(activation, &domain, progress))?;
        Ok::<_, Error>(finding.map(|finding| Finding { radius: Some(radius), ..finding }))
    };
    let prove = |rank| at(rank, &|question| question.prove_quickly());
    let top = format.greatest_rank();
    let proved = last_found(top, 1, prove)?;
    let next = proved.as_ref().map_or(1, |(rank, _)| rank + 1);
    let refute = |rank| at(rank, &|question| question.refute_quickly());
    let refuted = if next <= top { last_found(next, top, refute)? } else { None };
    Ok(WidestInterval {
        proved: proved.map(|found| found.1),
        refuted: refuted.map(|found| found.1),
    })
}

/// The rank nearest to `wanted` at which there is a finding, if there is one at `safe`.
fn last_found(
    mut wanted: i64,
    mut safe: i64,
    find: impl Fn(i64) -> Result<Option<Finding>>,
) -> Result<Option<(i64, Finding)>> {
    if let Some(finding) = find(wanted)? {
        return Ok(Some((wanted, finding)));
    }
    let Some(mut best) = find(safe)? else { return Ok(None) };
    while wanted.abs_diff(safe) > 1 {
        let middle = wanted.midpoint(safe);
        match find(middle)? {
            Some(finding) => (safe, best) = (middle, finding),
            None => wanted = middle,
        }
    }
    Ok(Some((safe, best)))
}
