/// The status, reason, method, pair, radius and witnesses.
pub type Finding = (
    String,
    String,
    Option<&'static str>,
    Option<[Vec<f64>; 2]>,
    Option<f64>,
    Vec<(&'static str, f64)>,
);

pub fn finding(finding: exactnet::Finding) -> Finding {
    let exactnet::Finding { status, reason, method, pair, radius, witnesses } = finding;
    (status.to_string(), reason, method, pair, radius, witnesses)
}
