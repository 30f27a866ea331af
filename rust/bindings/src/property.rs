//! What `verify_classes` and `verify_property` answer. The types in [`exactnet`] describe the fields.

use std::time::Duration;

use exactnet::{Bound, Case, Inequality, Neurons, Remainder, Stop, Verdict};
use num_bigint::BigInt;
use pyo3::prelude::*;

use crate::arrays::Matrix;
use crate::errors::guarded;
use crate::execution::{Execution, Scope, executions};
use crate::job;
use crate::network::Network;
use crate::verdict::{Counterexample, as_box};

/// It is refuted if it has a `run`, unknown if it has `rivals`, and otherwise proved.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct ClassVerdict {
    predicted: usize,
    run: Option<Counterexample>,
    rivals: Option<Vec<usize>>,
}

/// The plan that predicts the classes, and a verdict for each row.
#[pyfunction]
pub fn verify_classes(
    py: Python,
    network: &Network,
    x: Matrix,
    scope: &Scope,
) -> PyResult<(Vec<Execution>, Vec<ClassVerdict>)> {
    let verdicts =
        job::run(py, |progress| exactnet::verify_classes(&network.0, &x.0, &scope.0, progress))?;
    let wrap = |exactnet::ClassVerdict { class: predicted, verdict }| match verdict {
        Verdict::Proved(_) => ClassVerdict { predicted, run: None, rivals: None },
        Verdict::Refuted(run) => ClassVerdict { predicted, run: Some(run.into()), rivals: None },
        Verdict::Unknown(rivals) => ClassVerdict { predicted, run: None, rivals: Some(rivals) },
    };
    Ok((executions(&scope.0.plainest()), verdicts.into_iter().map(wrap).collect()))
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct PropertyProof {
    boxes: u64,
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct PropertyDoubt {
    stop: &'static str,
    boxes: u64,
    left: f64,
    input: Vec<f64>,
    neurons: Option<NeuronSplits>,
}

#[pyclass(frozen, get_all, module = "exactnet._native")]
#[derive(Clone)]
pub struct NeuronSplits {
    bends: usize,
    branches: u64,
    open: usize,
    shortfall: f64,
    first_shortfall: f64,
}

impl From<Neurons> for NeuronSplits {
    fn from(Neurons { bends, branches, open, shortfall, first_shortfall }: Neurons) -> Self {
        Self { bends, branches, open, shortfall, first_shortfall }
    }
}

#[derive(IntoPyObject)]
pub enum PropertyVerdict {
    Proved(PropertyProof),
    Refuted(Counterexample),
    Unknown(PropertyDoubt),
}

/// The terms, the limit, and whether it is strict.
type GivenInequality = (Vec<(usize, BigInt)>, BigInt, bool);
/// A box, and its clauses as places in the list of inequalities.
type GivenCase = (Vec<(f64, f64)>, Vec<Vec<usize>>);

fn as_inequalities(given: Vec<GivenInequality>) -> Vec<Inequality> {
    given
        .into_iter()
        .map(|(terms, limit, is_strict)| Inequality::new(terms, limit, is_strict))
        .collect()
}

fn as_clauses(clauses: &[Vec<usize>], inequalities: &[Inequality]) -> Vec<Vec<Inequality>> {
    let clause = |places: &Vec<usize>| places.iter().map(|&at| inequalities[at].clone()).collect();
    clauses.iter().map(clause).collect()
}

/// Whether all outputs within these ends are a violation. The inequalities name only outputs.
#[pyfunction]
pub fn is_violation(
    inequalities: Vec<GivenInequality>,
    clauses: Vec<Vec<usize>>,
    outputs: Vec<(f64, f64)>,
) -> PyResult<bool> {
    guarded(|| {
        let clauses = as_clauses(&clauses, &as_inequalities(inequalities));
        let range = |(least, greatest)| Bound::of(least).hull(Bound::of(greatest));
        let outputs = Vec::from_iter(outputs.into_iter().map(range));
        Ok(Case { inputs: Vec::new(), clauses }.is_violated_by(&outputs))
    })
}

#[pyfunction]
pub fn verify_property(
    py: Python,
    network: &Network,
    inequalities: Vec<GivenInequality>,
    cases: Vec<GivenCase>,
    scope: &Scope,
    seconds: f64,
) -> PyResult<PropertyVerdict> {
    job::run(py, |progress| {
        let inequalities = as_inequalities(inequalities);
        let case = |(ranges, clauses): GivenCase| Case {
            inputs: as_box(ranges),
            clauses: as_clauses(&clauses, &inequalities),
        };
        let cases: Vec<Case> = cases.into_iter().map(case).collect();
        let timeout = Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        Ok(match exactnet::verify_property(&network.0, &cases, &scope.0, timeout, progress)? {
            Verdict::Proved(proof) => {
                PropertyVerdict::Proved(PropertyProof { boxes: proof.cases() })
            }
            Verdict::Refuted(found) => PropertyVerdict::Refuted(found.into()),
            Verdict::Unknown(Remainder { stop, boxes, left, input, neurons }) => {
                let stop = match stop {
                    Stop::Timeout => "timeout",
                    Stop::Limit => "limit",
                    Stop::Rounding => "rounding",
                };
                let neurons = neurons.map(Into::into);
                PropertyVerdict::Unknown(PropertyDoubt { stop, boxes, left, input, neurons })
            }
        })
    })
}
