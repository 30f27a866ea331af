//! Whether a network predicts the same class in every execution.

use std::collections::HashMap;

use exactnet_base::{Progress, Result, reject};
use exactnet_graph::{Matrix, Network};
use exactnet_sum::Scope;

use super::examine::{Examiner, Finding, Until};
use super::part::Part;
use super::{Inequality, Violation};
use crate::Counterexample;
use crate::boxes::of_point;

/// The rows of one batch hold about this many values, in all layers together.
const VALUES_AT_ONCE: usize = 1 << 20;

/// Each `class` is the first greatest output in the scope's plainest execution, with the first
/// member of the activation's band.
#[derive(Clone, Debug, PartialEq)]
pub enum ClassVerdict {
    /// In every execution that output is greater than all others, and none is NaN.
    Proved { class: usize },
    /// In this run another output is at least as great, or one is NaN. It may be the plainest.
    Refuted { class: usize, run: Counterexample },
    /// The bounds do not keep these `rivals` below it, or else do not rule out NaN.
    Unknown { class: usize, rivals: Vec<usize> },
}

/// A verdict for each row of `inputs`. With a `lead`, which is finite, the class's output must
/// also be finite and exceed the others by more than that.
pub fn verify_classes(
    network: &Network,
    inputs: &Matrix,
    scope: &Scope,
    lead: Option<f64>,
    progress: &Progress,
) -> Result<Vec<ClassVerdict>> {
    if network.outputs() < 2 {
        reject!(
            "the network has one output, so it has no classes to tell apart; use output_bounds"
        );
    }
    network.require_evaluable(inputs)?;
    let examiner = Examiner::new(network, scope, progress)?;
    let rows: Vec<u32> = (0..inputs.rows() as u32).collect();
    let (mut verdicts, everywhere) = (Vec::new(), [Vec::new()]);
    for batch in rows.chunks(VALUES_AT_ONCE.div_ceil(network.widths().sum())) {
        let outputs = examiner.walker.outputs(&inputs.select(batch), &scope.plainest(), 0)?;
        let classes: Vec<usize> =
            outputs.values().chunks(network.outputs()).map(first_greatest).collect();
        let mut upsets = HashMap::new();
        for &class in &classes {
            upsets.entry(class).or_insert_with(|| upsets_of(class, lead, network));
        }
        let part = |(&row, class)| Part {
            origin: row,
            inputs: of_point(inputs.row(row)),
            violation: Violation::new(&upsets[class], &everywhere),
        };
        let mut parts: Vec<Part> = batch.iter().zip(&classes).map(part).collect();
        progress.begin("comparing classes", inputs.rows());
        progress.advance(verdicts.len())?;
        let findings = examiner.examine(&mut parts, Until::Done)?;
        verdicts.extend(findings.into_iter().zip(parts).zip(classes).map(
            |((finding, part), class)| match finding {
                Finding::Safe => ClassVerdict::Proved { class },
                Finding::Violated(run) => ClassVerdict::Refuted { class, run: *run },
                Finding::Open => {
                    let terms =
                        part.violation.clauses.iter().flat_map(|clause| clause[0].rough_terms());
                    let outputs = terms.map(|(variable, _)| variable - network.inputs());
                    ClassVerdict::Unknown {
                        class,
                        rivals: outputs.filter(|&it| it != class).collect(),
                    }
                }
            },
        ));
    }
    Ok(verdicts)
}

fn first_greatest(outputs: &[f64]) -> usize {
    (1..outputs.len()).fold(0, |best, next| if outputs[next] > outputs[best] { next } else { best })
}

/// A clause for each way in which the class can fail.
fn upsets_of(class: usize, lead: Option<f64>, network: &Network) -> Vec<Vec<Inequality>> {
    let (first, own) = (network.inputs(), network.inputs() + class);
    let rivals = (first..first + network.outputs()).filter(|&rival| rival != own);
    let is_near =
        |rival| Inequality::of_floats(&[(own, 1), (rival, -1)], lead.unwrap_or(0.0), false);
    let overflows = Inequality::of_floats(&[(own, -1)], -network.format().greatest(), true);
    rivals.map(is_near).chain(lead.map(|_| overflows)).map(|it| vec![it]).collect()
}
