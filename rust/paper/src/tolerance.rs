//! Distinguishability for every implementation within some error of a reference.

use exactnet_activation::{Margin, Perturbation, Tolerance};
use exactnet_base::{Progress, Result, Verdict};
use exactnet_float::{furthest, print};

use crate::criteria::{
    Guarantee, condition_1, lemma_7, lemma_8, theorem_5_covers, theorem_5_range,
};
use crate::distinguish::{Distinguishability, require_ranges};
use crate::{ActivationVerdict, Cover, Domain, Grounds};

/// Decides whether the domain is distinguishable for every implementation within the tolerance.
///
/// Each implementation may use neurons of its own. Their results must stay within `±2^emax`, where
/// `emax` is the format's greatest exponent.
///
/// ```
/// # use exactnet_activation::{Activation, Function, Margin, Tolerance};
/// # use exactnet_base::Progress;
/// # use exactnet_float::Format;
/// # use exactnet_paper::{Domain, check_tolerance};
/// let (format, progress) = (Format::FLOAT32, Progress::default());
/// let reference = Activation::correctly_rounded(Function::Tanh, format, &progress)?;
/// let margin = Margin::Steps(2);
/// let tolerance = Tolerance { reference, margin, exact_zero: true, at_infinity: true };
/// let domain = Domain::interval(-1.0, 1.0, &format)?;
/// assert!(check_tolerance(&tolerance, &domain, &progress)?.is_proved());
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn check_tolerance(
    tolerance: &Tolerance,
    domain: &Domain,
    progress: &Progress,
) -> Result<ActivationVerdict> {
    require_ranges(&tolerance.reference)?;
    let guarantee = best_guarantee(tolerance);
    let radius = guarantee.as_ref().map(|(_, guarantee)| guarantee.radius);
    let subject = format!("every implementation {tolerance}");
    if let Some(method) = certify(tolerance, domain, progress)? {
        let meets_condition_1 = tolerance.exact_zero
            && theorem_5_covers(tolerance.reference.format())
            && matches!(condition_1(tolerance), Verdict::Proved(_));
        let more = if meets_condition_1 { ", and so by Theorem 5 is universal there" } else { "" };
        let reason = format!(
            "{subject} distinguishes all points of {domain} with results up to 2^emax{more}"
        );
        let witnesses = guarantee.filter(|&(lemma, _)| lemma == method).map(|(_, it)| it.witnesses);
        let witnesses = witnesses.unwrap_or_default();
        return Ok(Verdict::Proved(
            Grounds { radius, witnesses, ..Grounds::new(reason) }.by(method),
        ));
    }
    if let Some(grounds) = refute(tolerance, domain, progress)? {
        return Ok(Verdict::Refuted(Grounds { radius, ..grounds }));
    }
    let reach =
        radius.map_or("on no interval".into(), |b| format!("only on [-{0}, {0}]", print(b)));
    let reason = format!(
        "{subject} is proved to distinguish points {reach}, and none was found that fails on {domain}"
    );
    Ok(Verdict::Unknown(Grounds { radius, ..Grounds::new(reason) }))
}

/// The most steps for which the domain is proved, in place of the tolerance's own margin.
pub fn greatest_tolerance(
    tolerance: &Tolerance,
    domain: &Domain,
    progress: &Progress,
) -> Result<Option<u32>> {
    require_ranges(&tolerance.reference)?;
    let is_proved = |steps: i64| {
        let tolerance = Tolerance { margin: Margin::Steps(steps as u32), ..tolerance.clone() };
        matches!(certify(&tolerance, domain, progress), Ok(Some(_)))
    };
    let greatest = is_proved(0).then(|| furthest(0, u32::MAX.into(), is_proved) as u32);
    progress.check().map(|()| greatest)
}

fn best_guarantee(tolerance: &Tolerance) -> Option<(&'static str, Guarantee)> {
    let found = [("lemma-7", lemma_7(tolerance)), ("lemma-8", lemma_8(tolerance))];
    let found = found.into_iter().filter_map(|(lemma, guarantee)| Some((lemma, guarantee.ok()?)));
    found.max_by(|a, b| a.1.radius.total_cmp(&b.1.radius))
}

/// The argument that proves the domain distinguishable, if there is one.
fn certify(
    tolerance: &Tolerance,
    domain: &Domain,
    progress: &Progress,
) -> Result<Option<&'static str>> {
    let hull = domain.hull();
    if let Some((lemma, _)) =
        best_guarantee(tolerance).filter(|(_, it)| hull.magnitude() <= it.radius)
    {
        return Ok(Some(lemma));
    }
    let range = theorem_5_range(tolerance.reference.format());
    Ok(Cover::of_pairs(tolerance, hull, range, progress)?.ok().map(|_| "disjoint-bands"))
}

/// Looks for one implementation within the tolerance that fails. Overlapping bounds would refute
/// nothing, since each implementation may use neurons of its own.
fn refute(tolerance: &Tolerance, domain: &Domain, progress: &Progress) -> Result<Option<Grounds>> {
    let mut suspects = vec![("reference", tolerance.reference.only(0))];
    if tolerance.reference.is_tabulated() {
        for (name, how) in [("flatten", Perturbation::Flatten), ("up", Perturbation::Up)] {
            suspects.push((name, tolerance.perturbed(how, 0)?));
        }
    }
    let allowed = theorem_5_range(tolerance.reference.format());
    for (name, activation) in &suspects {
        let question = Distinguishability { activation, domain, allowed, progress };
        if let Some(pair) = question.refute_innermost()? {
            let cause = question.no_neuron(&pair);
            let reason = format!("with the implementation '{name}' {tolerance}, {cause}");
            return Ok(Some(question.refutation(pair, reason)?.by(name)));
        }
    }
    Ok(None)
}
