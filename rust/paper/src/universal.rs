//! Can networks of two or more layers represent every function on a domain?

use std::collections::BTreeSet;

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result};
use exactnet_construct::exhaustive::FatalResults;
use exactnet_construct::{can_build_any, can_build_any_from_cuts};
use exactnet_float::{Bound, Overflow};

use crate::criteria::{Condition1, condition_1, theorem_5_covers, theorem_5_range};
use crate::distinguish::{Distinguishability, Pair};
use crate::{Cover, Domain, Finding, Separation, Status};

/// Longer intervals are first tried a binade at a time, which is quicker.
const FEW_POINTS: u64 = 4096;
/// The budget of a brief check, in the units of [`Progress::spend`].
const BRIEF_WORK: usize = 9_000_000;

/// Decides whether networks with this activation can give any table on the domain.
///
/// ```
/// # use exactnet::{Activation, Domain, Format, Function, Progress, Status, check_universal};
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let domain = Domain::interval(-format.greatest(), format.greatest(), &format)?;
/// let check = |function| {
///     let activation = Activation::correctly_rounded(function, format, &progress)?;
///     check_universal(&activation, &domain, &progress)
/// };
/// assert_eq!(check(Function::Relu)?.status, Status::Proved);
/// // No neuron with cos tells 0 from the least positive value without overflowing elsewhere.
/// assert_eq!(check(Function::Cos)?.status, Status::Refuted);
/// # Ok::<(), exactnet::Error>(())
/// ```
pub fn check_universal(
    activation: &Activation,
    domain: &Domain,
    progress: &Progress,
) -> Result<Finding> {
    if activation.is_sampled() {
        let reason = format!(
            "a verdict needs the activation's range over intervals, and this is {activation}; \
             construct can still prove a network for a given table"
        );
        return Ok(Finding::unknown(reason));
    }
    let question = Universality::new(activation, domain, progress);
    if let Some(pair) = question.0.refute_innermost()? {
        return question.refuted(pair);
    }
    let finding = question.prove()?;
    if finding.status == Status::Proved {
        return Ok(finding);
    }
    Ok(question.refute()?.unwrap_or(finding))
}

/// [`check_universal`] within a fixed amount of work, which takes about a second on one core.
/// The answer is the same on every machine: either that verdict, or unknown.
pub fn check_universal_briefly(
    activation: &Activation,
    domain: &Domain,
    progress: &Progress,
) -> Result<Finding> {
    progress.set_budget(BRIEF_WORK);
    let finding = check_universal(activation, domain, progress);
    // The last search may have passed the budget unnoticed, or not, depending on its threads.
    match progress.check().and(finding) {
        Err(Error::OverBudget) => Ok(Finding::unknown(
            "the search needs more work than an audit spends on it; check_universal(activation, \
             domain), or the command `exactnet check`, runs it to the end, which may take minutes",
        )),
        finding => finding,
    }
}

/// The question of universality. It holds the question of distinguishability that it depends on:
/// by Lemma 2, a pair that is ruled out there refutes it.
pub(crate) struct Universality<'a>(Distinguishability<'a>);

/// A proof, or an unknown finding that says what stood in its way. `None` if the method does not
/// suit the domain.
type Attempt = Result<Option<Finding>>;

impl<'a> Universality<'a> {
    pub fn new(activation: &'a Activation, domain: &'a Domain, progress: &'a Progress) -> Self {
        let allowed = FatalResults::of(activation).allowed(activation, true);
        Self(Distinguishability { activation, domain, allowed, progress })
    }

    fn refute(&self) -> Result<Option<Finding>> {
        let allowed = self.0.allowed;
        let numbers = Bound { nan_possible: false, ..allowed };
        Ok(match (Distinguishability { allowed: numbers, ..self.0 }).decide()? {
            Separation::No(pair) if numbers == allowed || self.0.rules_out(&pair)? => {
                Some(self.refuted(pair)?)
            }
            _ => None,
        })
    }

    /// On a long interval, it tries just the pair nearest to zero.
    pub fn refute_quickly(&self) -> Result<Option<Finding>> {
        if !self.is_long() {
            return self.refute();
        }
        self.0.refute_innermost()?.map(|pair| self.refuted(pair)).transpose()
    }

    fn is_long(&self) -> bool {
        matches!(self.0.domain, Domain::Interval(line) if line.count() > FEW_POINTS)
    }

    fn refuted(&self, pair: Pair) -> Result<Finding> {
        let activation = self.0.activation;
        let reason = format!(
            "with {activation} in {}, {}, so no network of two or more layers gives these two \
             different targets and the rest finite ones",
            activation.format(),
            self.0.no_neuron(&pair)
        );
        Ok(self.0.refutation(pair, reason)?.by("lemma-2"))
    }

    fn prove(&self) -> Result<Finding> {
        let by_theorem_5 = |question: &Self| question.by_theorem_5(true);
        match self.is_long() {
            true => self.first_proof(&[Self::by_binades, by_theorem_5, Self::by_points]),
            false => self.first_proof(&[Self::by_points, by_theorem_5]),
        }
    }

    /// On a long interval, it does not go point by point.
    pub fn prove_quickly(&self) -> Result<Option<Finding>> {
        if self.0.refute_innermost()?.is_some() {
            return Ok(None);
        }
        let finding = match self.is_long() {
            true => self.first_proof(&[Self::by_binades, |question| question.by_theorem_5(false)]),
            false => self.prove(),
        }?;
        Ok((finding.status == Status::Proved).then_some(finding))
    }

    fn first_proof(&self, ways: &[fn(&Self) -> Attempt]) -> Result<Finding> {
        let mut obstacles = BTreeSet::new();
        for way in ways {
            match way(self) {
                Ok(Some(proof)) if proof.status == Status::Proved => return Ok(proof),
                Ok(attempt) => obstacles.extend(attempt.map(|obstacle| obstacle.reason)),
                Err(error @ Error::Construction { .. }) => obstacles.extend([error.to_string()]),
                Err(error) => return Err(error),
            }
        }
        let obstacles = Vec::from_iter(obstacles).join("; ");
        Ok(Finding::unknown(format!("no pair was shown to be inseparable; {obstacles}")))
    }

    fn proved(&self, how: &str) -> Finding {
        let Distinguishability { activation, domain, .. } = self.0;
        let format = activation.format();
        let loses_infinity = format.has_infinity() && format.overflow() == Overflow::Saturate;
        let function = if loses_infinity { "function with finite values" } else { "function" };
        let claim =
            format!("networks with {activation} represent every {format} {function} on {domain}");
        Finding::proved(format!("{claim}, {how}"))
    }

    fn constructed(&self) -> Option<Finding> {
        Some(
            self.proved("by a construction that holds under every order at once")
                .by("construction"),
        )
    }

    fn by_points(&self) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        let Some(table) = domain.listed(activation.format())? else {
            return Ok(None);
        };
        can_build_any(&table, activation, progress).map(|()| self.constructed())
    }

    fn by_binades(&self) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        let Some(sides) = Cover::of_cuts(activation, domain.hull(), progress)? else {
            return Ok(None);
        };
        can_build_any_from_cuts(&sides, activation, progress).map(|()| self.constructed())
    }

    fn by_theorem_5(&self, may_list_points: bool) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        let format = activation.format();
        let obstacle =
            |text: &str| Ok(Some(Finding::unknown(format!("Theorem 5 does not apply, as {text}"))));
        if !theorem_5_covers(format) {
            return obstacle(&format!("{format} is outside its assumptions"));
        }
        if activation.members().len() > 1 || !activation.range(Bound::ZERO).is_single() {
            return obstacle("the activation is not a single function");
        }
        let [c0, c1, c2] = match condition_1(activation) {
            Condition1::Holds(inputs) => inputs,
            Condition1::Fails(clause) => return obstacle(clause),
            Condition1::Undecided => return obstacle("Condition 1 is undecided"),
        };
        let range = theorem_5_range(format);
        let is_covered = matches!(domain, Domain::Interval(_))
            && Cover::of_pairs(activation, domain.hull(), range, progress)?.is_ok();
        if !is_covered && !may_list_points {
            return Ok(None);
        }
        if !is_covered {
            let question = Distinguishability { allowed: range, ..self.0 };
            match question.decide()? {
                Separation::Yes(_) => {}
                Separation::No(pair) => return obstacle(&question.no_neuron(&pair)),
                Separation::Unknown(pair) => return obstacle(&question.none_found(&pair)),
            }
        }
        let proof = self.proved("for each fixed order, by Theorem 5 as reconstructed here");
        let witnesses = vec![("C0", c0), ("C1", c1), ("C2", c2)];
        Ok(Some(Finding { witnesses, ..proof }.by("theorem-5")))
    }
}
