/// Whether a claim holds. `Proved` and `Refuted` are certain, and `Unknown` says nothing either
/// way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Proved,
    Refuted,
    Unknown,
}

const STATUSES: [(&str, Status); 3] =
    [("proved", Status::Proved), ("refuted", Status::Refuted), ("unknown", Status::Unknown)];

exactnet_base::spelled!(Status, "status", STATUSES);

/// The answer to a question about an activation, with its evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub status: Status,
    pub reason: String,
    /// The argument that decided it.
    pub method: Option<&'static str>,
    /// Two inputs that cannot be told apart.
    pub pair: Option<[Vec<f64>; 2]>,
    /// The `B` of the domain `[−B, B]` that a criterion speaks of.
    pub radius: Option<f64>,
    /// The values that the argument rests on, by name.
    pub witnesses: Vec<(&'static str, f64)>,
}

impl Finding {
    pub(crate) fn proved(reason: impl Into<String>) -> Self {
        Self::new(Status::Proved, reason)
    }

    pub(crate) fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Status::Unknown, reason)
    }

    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { status, reason, method: None, pair: None, radius: None, witnesses: Vec::new() }
    }

    pub fn by(self, method: &'static str) -> Self {
        Self { method: Some(method), ..self }
    }
}
