use pyo3::prelude::*;

/// The answer to a question about an activation. [`exactnet::Finding`] describes the fields.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct Finding {
    status: String,
    reason: String,
    method: Option<&'static str>,
    pair: Option<[Vec<f64>; 2]>,
    radius: Option<f64>,
    witnesses: Vec<(&'static str, f64)>,
}

impl From<exactnet::Finding> for Finding {
    fn from(finding: exactnet::Finding) -> Self {
        let exactnet::Finding { status, reason, method, pair, radius, witnesses } = finding;
        Self { status: status.to_string(), reason, method, pair, radius, witnesses }
    }
}
