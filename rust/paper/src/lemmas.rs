//! The paper's quick criteria, as verdicts. One that does not apply shows nothing.
//!
//! The paper is *Expressive Power of Floating-Point Neural Networks with Arbitrary Reduction Orders
//! and Inexact Activation Implementations* (arXiv 2605.28704). `docs/proofs/criteria.md` states
//! each criterion as it is reconstructed here.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result, Verdict, reject};
use exactnet_construct::overflow_remark;
use exactnet_float::print;

use crate::criteria::{self, Guarantee, Need, Steepness};
use crate::{ActivationVerdict, Grounds};

const UP_TO_EMAX: &str = "up to 2^emax in magnitude";

/// Whether the activation returns the three results that Theorem 5 builds on: zero, one below 5/4,
/// and one that is not too small.
pub fn condition_1(activation: &Activation) -> ActivationVerdict {
    match criteria::condition_1(activation) {
        Verdict::Proved(inputs) => {
            let [c0, c1, c2] = inputs.map(print);
            let reason = format!("Condition 1 holds with C0 = {c0}, C1 = {c1} and C2 = {c2}");
            let witnesses = ["C0", "C1", "C2"].into_iter().zip(inputs).collect();
            Verdict::Proved(Grounds { witnesses, ..Grounds::new(reason) })
        }
        Verdict::Refuted(clause) => {
            Verdict::Refuted(Grounds::new(format!("Condition 1 fails: {clause}")))
        }
        Verdict::Unknown(()) => Verdict::Unknown(Grounds::new(
            "the search for the inputs of Condition 1 ended without finding or excluding them",
        )),
    }
}

/// Refutes universality on wide domains for an activation that is constant around zero.
pub fn lemma_3(activation: &Activation) -> ActivationVerdict {
    let Some(Guarantee { radius, witnesses }) = criteria::lemma_3(activation) else {
        let reason = "Lemma 3 needs an activation that is flatter around 0";
        return Verdict::Unknown(Grounds::new(reason));
    };
    let stands = |other: &Activation| {
        Ok(criteria::lemma_3(other).is_some_and(|found| found.radius <= radius))
    };
    let remark = match overflow_remark(activation, &Progress::default(), stands) {
        Ok(remark) => remark,
        Err(error) => return Verdict::Unknown(Grounds::new(error.to_string())),
    };
    let tiny = activation.format().least_positive();
    let reason = format!(
        "by Lemma 3, no domain that contains 0, {} and {} is universal{remark}",
        print(tiny),
        print(radius)
    );
    let (pair, radius) = (Some([vec![0.0], vec![tiny]]), Some(radius));
    Verdict::Refuted(Grounds { pair, radius, witnesses, ..Grounds::new(reason) }.by("lemma-3"))
}

/// Proves an interval distinguishable from a small separating point, and perhaps a large one.
pub fn lemma_7(activation: &Activation) -> ActivationVerdict {
    distinguishable("Lemma 7", criteria::lemma_7(activation), UP_TO_EMAX)
}

/// Proves the values below `2^(exponent + 1)` in magnitude distinguishable from the same two points.
/// The last two witnesses are the ends of the range.
pub fn lemma_7_range(activation: &Activation, exponent: i64) -> Result<ActivationVerdict> {
    let format = activation.format();
    let (least, most) = (format.min_exponent(), format.max_exponent());
    if !(least.into()..=most.into()).contains(&exponent) {
        reject!("the exponent is {exponent}; those of {format} are from {least} to {most}");
    }
    Ok(match criteria::lemma_7_range(activation, exponent as i32) {
        Ok((mut guarantee, results)) => {
            let ends = [("least_result", results.least), ("greatest_result", results.greatest)];
            guarantee.witnesses.extend(ends);
            let range = format!("in [{}, {}]", print(results.least), print(results.greatest));
            distinguishable("Lemma 7", Ok(guarantee), &range)
        }
        Err(need) => distinguishable("Lemma 7", Err(need), UP_TO_EMAX),
    })
}

/// Proves an interval distinguishable for an activation that stays in range at every input.
pub fn lemma_8(activation: &Activation) -> ActivationVerdict {
    distinguishable("Lemma 8", criteria::lemma_8(activation), UP_TO_EMAX)
}

/// A separating point among the format's values from `low` to `high`.
pub fn lemma_10(activation: &Activation, low: f64, high: f64) -> Result<ActivationVerdict> {
    let (format, function) = (activation.format(), activation.real_function());
    let (first, last) = format.ranks_between(low, high).into_inner();
    let found = function.and_then(|it| criteria::lemma_10(&it.formula(), format, first..=last));
    let Some((Steepness { least_slope, gap }, function)) = found.zip(function) else {
        return Ok(Verdict::Unknown(Grounds::new(
            "Lemma 10 needs a correctly rounded function whose least slope, times the length of \
             the interval, exceeds the gap between its results there",
        )));
    };
    // The results are monotone, so the last input that has the first result is beside a change.
    let at = |rank| function.round(format.at_rank(rank), format);
    let (start, mut same, mut other) = (at(first)?, first, last);
    while same + 1 < other {
        let middle = same.midpoint(other);
        *(if at(middle)? == start { &mut same } else { &mut other }) = middle;
    }
    let point = format.at_rank(same.max(first + 1));
    let [low, high] = [first, last].map(|rank| print(format.at_rank(rank)));
    let reason =
        format!("by Lemma 10, [{low}, {high}] contains a separating point: {}", print(point));
    let witnesses = vec![("least_slope", least_slope), ("gap", gap), ("point", point)];
    Ok(Verdict::Proved(Grounds { witnesses, ..Grounds::new(reason) }))
}

/// Proves an interval distinguishable from the slopes of a correctly rounded function.
pub fn lemma_11(activation: &Activation) -> ActivationVerdict {
    let function = activation.real_function();
    let guarantee = function.and_then(|it| criteria::lemma_11(&it.formula(), activation.format()));
    let need = "a correctly rounded function that rises through the origin and has bounded \
                slopes, in an IEEE-style format";
    distinguishable("Lemma 11", guarantee.ok_or(need), UP_TO_EMAX)
}

fn distinguishable(
    lemma: &str,
    guarantee: std::result::Result<Guarantee, Need>,
    range: &str,
) -> ActivationVerdict {
    let Guarantee { radius, witnesses } = match guarantee {
        Ok(guarantee) => guarantee,
        Err(need) => return Verdict::Unknown(Grounds::new(format!("{lemma} needs {need}"))),
    };
    let reason =
        format!("by {lemma}, [-{0}, {0}] is distinguishable with results {range}", print(radius));
    Verdict::Proved(Grounds { radius: Some(radius), witnesses, ..Grounds::new(reason) })
}
