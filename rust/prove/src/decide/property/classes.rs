//! Whether a network predicts the same class in every execution.

use std::collections::HashMap;

use exactnet_base::{Result, Verdict, reject};
use exactnet_graph::{Matrix, Network};

use super::examine::{Examiner, Until};
use super::part::Part;
use super::{Inequality, Violation};
use crate::allowance::Allowance;
use crate::boxes::of_point;
use crate::decide::Proof;
use crate::decide::search::{Search, Subject};
use crate::decide::verdict::Counterexample;

/// The rows of one batch contain about this many values, in all layers together.
const VALUES_AT_ONCE: usize = 1 << 20;

/// Whether in every execution one output is greater than all others, and none is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassVerdict {
    /// The first greatest output under the plainest plan, with the first member of the band.
    pub class: usize,
    /// An unknown one has the outputs that the bounds do not keep below the class's. With none, the
    /// bounds do not rule out NaN.
    pub verdict: Verdict<Proof, Counterexample, Vec<usize>>,
}

/// A verdict for each row of `inputs`.
pub fn verify_classes(
    subject: Subject,
    inputs: &Matrix,
    search: &dyn Search,
) -> Result<Vec<ClassVerdict>> {
    let Subject { network, scope, progress } = subject;
    if network.outputs() < 2 {
        reject!(
            "the network has one output, so it has no classes to tell apart; use output_bounds"
        );
    }
    network.require_evaluable(inputs)?;
    let allowance = Allowance::new(network, scope, progress)?;
    let examiner = Examiner::new(subject, &allowance, search)?;
    let rows: Vec<u32> = (0..inputs.rows() as u32).collect();
    let (mut verdicts, everywhere) = (Vec::new(), [Vec::new()]);
    for batch in rows.chunks(VALUES_AT_ONCE.div_ceil(network.graph().size())) {
        let outputs = examiner.runner.outputs(&inputs.select(batch), &scope.plainest(), 0)?;
        let classes: Vec<usize> =
            outputs.values().chunks(network.outputs()).map(first_greatest).collect();
        let mut upsets = HashMap::new();
        for &class in &classes {
            upsets.entry(class).or_insert_with(|| upsets_of(class, network));
        }
        let part = |(&row, class)| Part {
            origin: row,
            inputs: of_point(inputs.row(row)),
            violation: Violation::new(&upsets[class], &everywhere),
        };
        let mut parts: Vec<Part> = batch.iter().zip(&classes).map(part).collect();
        progress.begin("comparing classes", inputs.rows());
        progress.advance(verdicts.len())?;
        let found = examiner.examine(&mut parts, Until::Done)?;
        for ((found, part), class) in found.into_iter().zip(parts).zip(classes) {
            let verdict = match found {
                Verdict::Proved(()) => Verdict::Proved(Proof { cases: 1 }),
                Verdict::Refuted(run) => Verdict::Refuted(*run),
                Verdict::Unknown(()) => {
                    let terms = part.violation.clauses.iter().flat_map(|it| it[0].rough_terms());
                    let outputs = terms.map(|(variable, _)| variable - network.inputs());
                    Verdict::Unknown(outputs.filter(|&it| it != class).collect())
                }
            };
            verdicts.push(ClassVerdict { class, verdict });
        }
    }
    Ok(verdicts)
}

fn first_greatest(outputs: &[f64]) -> usize {
    (1..outputs.len()).fold(0, |best, next| if outputs[next] > outputs[best] { next } else { best })
}

/// A clause for each way in which the class can fail.
fn upsets_of(class: usize, network: &Network) -> Vec<Vec<Inequality>> {
    let (first, own) = (network.inputs(), network.inputs() + class);
    let rivals = (first..first + network.outputs()).filter(|&rival| rival != own);
    let is_reached = |rival| vec![(own, 1.into()), (rival, (-1).into())];
    rivals.map(|rival| vec![Inequality::new(is_reached(rival), 0.into(), false)]).collect()
}
