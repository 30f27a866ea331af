use exactnet_base::Verdict;

/// The answer to a question about an activation.
pub type ActivationVerdict = Verdict<Grounds, Grounds, Grounds>;

/// Why a verdict on an activation is what it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grounds {
    pub reason: String,
    /// The argument that decided the question.
    pub method: Option<&'static str>,
    /// Two inputs that no neuron distinguishes.
    pub pair: Option<[Vec<f64>; 2]>,
    /// The `B` of the domain `[−B, B]` that a criterion covers.
    pub radius: Option<f64>,
    /// The values that the argument rests on, by name.
    pub witnesses: Vec<(&'static str, f64)>,
}

impl Grounds {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub(crate) fn by(self, method: &'static str) -> Self {
        Self { method: Some(method), ..self }
    }
}
