//! The paper's quick criteria, as findings. One that does not apply shows nothing.

use exactnet_analysis::criteria::{self, Condition1, Guarantee};

use crate::overflow::overflow_remark;
use crate::{Activation, Finding, Progress, Result, Status, print};

pub fn condition_1(activation: &Activation) -> Finding {
    match criteria::condition_1(activation) {
        Condition1::Holds(inputs) => {
            let [c0, c1, c2] = inputs.map(print);
            let reason = format!("Condition 1 holds with C0 = {c0}, C1 = {c1} and C2 = {c2}");
            let witnesses = ["C0", "C1", "C2"].into_iter().zip(inputs).collect();
            Finding { witnesses, ..Finding::proved(reason) }
        }
        Condition1::Fails(clause) => {
            Finding::new(Status::Refuted, format!("Condition 1 fails: {clause}"))
        }
        Condition1::Undecided => Finding::unknown(
            "the search for the inputs of Condition 1 ended without finding or excluding them",
        ),
    }
}

pub fn lemma_3(activation: &Activation) -> Result<Finding> {
    let Some(Guarantee { radius, witnesses }) = criteria::lemma_3(activation) else {
        let reason = "Lemma 3 needs an activation that is flatter around 0";
        return Ok(Finding::unknown(reason));
    };
    let stands = |other: &Activation| {
        Ok(criteria::lemma_3(other).is_some_and(|found| found.radius <= radius))
    };
    let remark = overflow_remark(activation, &Progress::default(), stands)?;
    let tiny = activation.format().least_positive();
    let reason = format!(
        "by Lemma 3, no domain that holds 0, {} and {} is universal{remark}",
        print(tiny),
        print(radius)
    );
    let (pair, radius) = (Some([vec![0.0], vec![tiny]]), Some(radius));
    Ok(Finding { pair, radius, witnesses, ..Finding::new(Status::Refuted, reason) }.by("lemma-3"))
}

pub fn lemma_7(activation: &Activation) -> Finding {
    let need = "a separating point below 2^(emin+1), and results up to 2^emax around it";
    distinguishable("Lemma 7", criteria::lemma_7(activation), need)
}

pub fn lemma_8(activation: &Activation) -> Finding {
    let need = "results up to 2^emax at every input, and a separating point below 4";
    distinguishable("Lemma 8", criteria::lemma_8(activation), need)
}

pub fn lemma_11(activation: &Activation) -> Finding {
    let guarantee =
        activation.function().and_then(|it| criteria::lemma_11(it, activation.format()));
    let need =
        "a correctly rounded function that rises through the origin, in an IEEE-style format";
    distinguishable("Lemma 11", guarantee, need)
}

fn distinguishable(lemma: &str, guarantee: Option<Guarantee>, need: &str) -> Finding {
    let Some(Guarantee { radius, witnesses }) = guarantee else {
        return Finding::unknown(format!("{lemma} needs {need}"));
    };
    let reason = format!(
        "by {lemma}, [-{0}, {0}] is distinguishable with results up to 2^emax in magnitude",
        print(radius)
    );
    Finding { radius: Some(radius), witnesses, ..Finding::proved(reason) }
}
