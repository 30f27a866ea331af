//! The small checker, which is given nothing but the bytes of a file.

use exactnet_check::{Claim, Failure};
use pyo3::prelude::*;

use crate::job;

#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct NotProved {
    is_refuted: bool,
    reason: String,
    /// The row of the table and the input, unless the checker cannot judge the file at all.
    point: Option<(usize, Vec<f64>)>,
}

#[derive(IntoPyObject)]
pub enum Rechecked {
    /// At this many inputs.
    Proved(usize),
    NotProved(NotProved),
}

#[pyfunction]
pub fn recheck(py: Python, bytes: &[u8]) -> PyResult<Rechecked> {
    let not_proved =
        |is_refuted, reason, point| Rechecked::NotProved(NotProved { is_refuted, reason, point });
    job::run(py, |progress| {
        let claim = match Claim::read(bytes) {
            Ok(claim) => claim,
            Err(reason) => return Ok(not_proved(false, reason.to_string(), None)),
        };
        progress.begin("rechecking", claim.points());
        let Err(failure) = claim.check(|| progress.advance(1).is_ok()) else {
            return Ok(Rechecked::Proved(claim.points()));
        };
        let (is_refuted, reason) =
            (matches!(failure, Failure::Refuted { .. }), failure.to_string());
        match failure {
            Failure::Refuted { point, .. }
            | Failure::Open { point, .. }
            | Failure::NotFinite { point, .. } => {
                Ok(not_proved(is_refuted, reason, Some((point.row, point.input))))
            }
            Failure::Stopped => Err(exactnet::Error::Cancelled),
        }
    })
}
