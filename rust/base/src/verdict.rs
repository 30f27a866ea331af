/// The answer to a question of fact, with the evidence for it.
///
/// Each kind of question has its own types of evidence. Where `P` has a private constructor, only
/// the code that owns it can answer "proved".
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<P, R, U> {
    Proved(P),
    Refuted(R),
    Unknown(U),
}

impl<P, R, U> Verdict<P, R, U> {
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }

    /// "proved", "refuted" or "unknown".
    pub fn status(&self) -> &'static str {
        match self {
            Self::Proved(_) => "proved",
            Self::Refuted(_) => "refuted",
            Self::Unknown(_) => "unknown",
        }
    }
}
