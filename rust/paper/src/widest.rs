//! The widest interval around zero on which an activation is universal.

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result};

use crate::distinguish::require_ranges;
use crate::universal::Universality;
use crate::{Domain, Grounds};

/// How far universality on `[−B, B]` is known to reach. Each end has its `B` as the radius.
pub struct WidestInterval {
    /// The grounds for the greatest `B` that was proved.
    pub proved: Option<Grounds>,
    /// The grounds for the least `B` that was refuted.
    pub refuted: Option<Grounds>,
}

/// Finds how wide an interval around zero can be for the activation to be universal on it.
///
/// A part of a universal domain is universal, so both ends are found by bisection.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_base::Progress;
/// # use exactnet_float::Format;
/// # use exactnet_paper::{widest_interval};
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
/// let widest = widest_interval(&relu, &progress)?;
/// assert_eq!(widest.proved.unwrap().radius, Some(format.greatest()));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn widest_interval(activation: &Activation, progress: &Progress) -> Result<WidestInterval> {
    require_ranges(activation)?;
    let format = activation.format();
    let at = |rank, ask: &dyn Fn(&Universality) -> Result<Option<Grounds>>| {
        let radius = format.at_rank(rank);
        let domain = Domain::interval(-radius, radius, format)?;
        let grounds = ask(&Universality::new(activation, &domain, progress))?;
        Ok::<_, Error>(grounds.map(|grounds| Grounds { radius: Some(radius), ..grounds }))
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

/// The rank nearest to `wanted` at which `find` succeeds, if it succeeds at `safe`.
fn last_found(
    mut wanted: i64,
    mut safe: i64,
    find: impl Fn(i64) -> Result<Option<Grounds>>,
) -> Result<Option<(i64, Grounds)>> {
    if let Some(grounds) = find(wanted)? {
        return Ok(Some((wanted, grounds)));
    }
    let Some(mut best) = find(safe)? else { return Ok(None) };
    while wanted.abs_diff(safe) > 1 {
        let middle = wanted.midpoint(safe);
        match find(middle)? {
            Some(grounds) => (safe, best) = (middle, grounds),
            None => wanted = middle,
        }
    }
    Ok(Some((safe, best)))
}
