//! Universality: networks of two or more layers represent every function on a domain.

use std::collections::BTreeSet;

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result, Verdict};
use exactnet_construct::exhaustive::FatalResults;
use exactnet_float::{Bound, Overflow};

use crate::check::{build_any_from_cuts, build_any_on_points};
use crate::criteria::{condition_1, theorem_5_covers, theorem_5_range};
use crate::distinguish::{Distinguishability, Pair};
use crate::{ActivationVerdict, Cover, Domain, Grounds};

/// Longer intervals are first tried a binade at a time, which is quicker.
const FEW_POINTS: u64 = 4096;
/// Checking a selector takes the square of its inputs, of which a box has two for each axis.
const MOST_AXES: usize = 2048;
/// The budget of a brief check, in the units of [`Progress::spend`].
const BRIEF_WORK: usize = 9_000_000;

/// Decides whether networks with this activation can represent every table on the domain.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_base::Progress;
/// # use exactnet_float::Format;
/// # use exactnet_paper::{Domain, check_universal};
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let domain = Domain::interval(-format.greatest(), format.greatest(), &format)?;
/// let check = |function| {
///     let activation = Activation::correctly_rounded(function, format, &progress)?;
///     check_universal(&activation, &domain, &progress)
/// };
/// assert_eq!(check(Function::Relu)?.status(), "proved");
/// // With cos, a neuron that distinguishes 0 from the least positive value overflows elsewhere.
/// assert_eq!(check(Function::Cos)?.status(), "refuted");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn check_universal(
    activation: &Activation,
    domain: &Domain,
    progress: &Progress,
) -> Result<ActivationVerdict> {
    let verdict = first_verdict(activation, domain, progress)?;
    // The theorem is quicker than going through a long interval point by point, but weaker evidence.
    let question = Universality::new(activation, domain, progress);
    let is_by_theorem = matches!(&verdict, Verdict::Proved(it) if it.method == Some("theorem-5"));
    if is_by_theorem
        && question.is_long()
        && domain.dimension() <= MOST_AXES
        && let proved @ Verdict::Proved(_) = question.first_proof(&[Universality::by_points])?
    {
        return Ok(proved);
    }
    Ok(verdict)
}

fn first_verdict(
    activation: &Activation,
    domain: &Domain,
    progress: &Progress,
) -> Result<ActivationVerdict> {
    if activation.is_sampled() {
        let reason = format!(
            "a verdict needs the activation's range over intervals, and this is {activation}; \
             construct can still prove a network for a given table"
        );
        return Ok(Verdict::Unknown(Grounds::new(reason)));
    }
    let question = Universality::new(activation, domain, progress);
    if let Some(pair) = question.0.refute_innermost()? {
        return question.refuted(pair).map(Verdict::Refuted);
    }
    match question.prove()? {
        proved @ Verdict::Proved(_) => Ok(proved),
        unknown => Ok(question.refute()?.map_or(unknown, Verdict::Refuted)),
    }
}

/// [`check_universal`] within a fixed amount of work, which takes about a second on one core.
/// The answer is the same on every machine: either that status, or unknown.
pub fn check_universal_briefly(
    activation: &Activation,
    domain: &Domain,
    progress: &Progress,
) -> Result<ActivationVerdict> {
    progress.set_budget(BRIEF_WORK);
    let verdict = first_verdict(activation, domain, progress);
    // The last search may have passed the budget unnoticed, or not, depending on its threads.
    match progress.check().and(verdict) {
        Err(Error::OverBudget) => Ok(Verdict::Unknown(Grounds::new(
            "the search needs more work than an audit spends on it; check_universal(activation, \
             domain), or the command `exactnet check`, runs it to the end, which may take minutes",
        ))),
        verdict => verdict,
    }
}

/// The question of universality. It contains the question of distinguishability that it depends on:
/// by Lemma 2, a pair that is ruled out there refutes it.
pub(crate) struct Universality<'a>(Distinguishability<'a>);

/// A proof, or what stood in its way. No obstacle is named if the method does not suit the domain.
type Attempt = Result<std::result::Result<Grounds, Option<String>>>;

impl<'a> Universality<'a> {
    pub fn new(activation: &'a Activation, domain: &'a Domain, progress: &'a Progress) -> Self {
        let allowed = FatalResults::of(activation).allowed(activation, true);
        Self(Distinguishability { activation, domain, allowed, progress })
    }

    fn refute(&self) -> Result<Option<Grounds>> {
        let allowed = self.0.allowed;
        let numbers = Bound { nan_possible: false, ..allowed };
        Ok(match (Distinguishability { allowed: numbers, ..self.0 }).decide()? {
            Verdict::Refuted(pair) if numbers == allowed || self.0.rules_out(&pair)? => {
                Some(self.refuted(pair)?)
            }
            _ => None,
        })
    }

    /// A refutation for which a long interval is tried only at the pair nearest to zero.
    pub fn refute_quickly(&self) -> Result<Option<Grounds>> {
        if !self.is_long() {
            return self.refute();
        }
        self.0.refute_innermost()?.map(|pair| self.refuted(pair)).transpose()
    }

    fn is_long(&self) -> bool {
        let is_long =
            |it: &Domain| matches!(it, Domain::Interval(line) if line.count() > FEW_POINTS);
        self.0.domain.factors().iter().any(|(factor, _)| is_long(factor))
    }

    fn refuted(&self, pair: Pair) -> Result<Grounds> {
        let activation = self.0.activation;
        let reason = format!(
            "with {activation} in {}, {}, so no network of two or more layers can return different \
             outputs for these two inputs and finite outputs for all the others",
            activation.format(),
            self.0.no_neuron(&pair)
        );
        Ok(self.0.refutation(pair, reason)?.by("lemma-2"))
    }

    fn prove(&self) -> Result<ActivationVerdict> {
        let by_theorem_5 = |question: &Self| question.by_theorem_5(true);
        match self.is_long() {
            _ if matches!(self.0.domain, Domain::Box(lines) if lines.len() > MOST_AXES) => {
                self.first_proof(&[by_theorem_5])
            }
            true => self.first_proof(&[Self::by_binades, by_theorem_5, Self::by_points]),
            false => self.first_proof(&[Self::by_points, by_theorem_5]),
        }
    }

    /// A proof that does not go through a long interval point by point.
    pub fn prove_quickly(&self) -> Result<Option<Grounds>> {
        if self.0.refute_innermost()?.is_some() {
            return Ok(None);
        }
        let verdict = match self.is_long() {
            true => self.first_proof(&[Self::by_binades, |question| question.by_theorem_5(false)]),
            false => self.prove(),
        }?;
        Ok(if let Verdict::Proved(grounds) = verdict { Some(grounds) } else { None })
    }

    /// Whether the quicker of the two constructions succeeds.
    pub fn is_constructed(&self) -> Result<bool> {
        let way = if self.is_long() { Self::by_binades } else { Self::by_points };
        Ok(self.first_proof(&[way])?.is_proved())
    }

    fn first_proof(&self, ways: &[fn(&Self) -> Attempt]) -> Result<ActivationVerdict> {
        let mut obstacles = BTreeSet::new();
        for way in ways {
            match way(self) {
                Ok(Ok(proof)) => return Ok(Verdict::Proved(proof)),
                Ok(Err(obstacle)) => obstacles.extend(obstacle),
                Err(error @ Error::Construction { .. }) => obstacles.extend([error.to_string()]),
                Err(error) => return Err(error),
            }
        }
        let obstacles = Vec::from_iter(obstacles).join("; ");
        Ok(Verdict::Unknown(Grounds::new(format!(
            "no pair was shown to be inseparable; {obstacles}"
        ))))
    }

    fn proved(&self, how: &str) -> Grounds {
        let Distinguishability { activation, domain, .. } = self.0;
        let format = activation.format();
        let loses_infinity = format.has_infinity() && format.overflow() == Overflow::Saturate;
        let function = if loses_infinity { "function with finite values" } else { "function" };
        let claim =
            format!("networks with {activation} represent every {format} {function} on {domain}");
        Grounds::new(format!("{claim}, {how}"))
    }

    fn constructed(&self) -> Attempt {
        let proof = self.proved("by a construction that works under every order at once");
        Ok(Ok(proof.by("construction")))
    }

    fn by_points(&self) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        let (factors, mut tables) = (domain.factors(), Vec::new());
        for (factor, axes) in &factors {
            let Some(table) = factor.listed(activation.format())? else { return Ok(Err(None)) };
            tables.push((table, axes.len()));
        }
        let tables = Vec::from_iter(tables.iter().map(|(table, copies)| (&**table, *copies)));
        build_any_on_points(&tables, activation, progress)?;
        self.constructed()
    }

    fn by_binades(&self) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        // A box lies within the cube of its hull.
        let cuts = Cover::of_cuts(activation, domain.hull(), progress)?;
        let Some(cuts) = cuts else { return Ok(Err(None)) };
        build_any_from_cuts(&cuts, domain.dimension(), activation, progress)?;
        self.constructed()
    }

    fn by_theorem_5(&self, may_list_points: bool) -> Attempt {
        let Distinguishability { activation, domain, progress, .. } = self.0;
        let format = activation.format();
        let obstacle = |text: &str| Ok(Err(Some(format!("Theorem 5 does not apply, as {text}"))));
        if !theorem_5_covers(format) {
            return obstacle(&format!("{format} is outside its assumptions"));
        }
        if activation.members().len() > 1 || !activation.range(Bound::ZERO).is_single() {
            return obstacle("the activation is not a single function");
        }
        let [c0, c1, c2] = match condition_1(activation) {
            Verdict::Proved(inputs) => inputs,
            Verdict::Refuted(clause) => return obstacle(clause),
            Verdict::Unknown(()) => return obstacle("Condition 1 is undecided"),
        };
        let range = theorem_5_range(format);
        let is_covered = !matches!(domain, Domain::Points(_))
            && Cover::of_pairs(activation, domain.hull(), range, progress)?.is_ok();
        if !is_covered && !may_list_points {
            return Ok(Err(None));
        }
        if !is_covered {
            let question = Distinguishability { allowed: range, ..self.0 };
            match question.decide()? {
                Verdict::Proved(_) => {}
                Verdict::Refuted(pair) => return obstacle(&question.no_neuron(&pair)),
                Verdict::Unknown(reason) => return obstacle(&reason),
            }
        }
        let proof = self.proved("for each fixed order, by Theorem 5 as reconstructed here");
        let witnesses = vec![("C0", c0), ("C1", c1), ("C2", c2)];
        Ok(Ok(Grounds { witnesses, ..proof }.by("theorem-5")))
    }
}
