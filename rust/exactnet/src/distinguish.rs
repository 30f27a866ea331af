//! Does each pair of a domain have a first-layer neuron that tells it apart and stays in range?

use exactnet_analysis::{Cover, Line, PairSearch, SearchOutcome};
use exactnet_construct::Features;
use exactnet_job::reject;
use exactnet_network::show_point;

use crate::domain::{common_axis, rows_on_axis};
use crate::overflow::overflow_remark;
use crate::{
    Activation, Bound, Domain, Error, Execution, Finding, Progress, Result, Status, Step, print,
};

pub(crate) type Pair = [Vec<f64>; 2];

/// The evidence that a domain is distinguishable.
#[derive(Clone, Debug)]
pub enum Separator {
    /// Neurons whose results, taken together, differ at any two points.
    Layer(Features),
    /// A rule that gives each pair its neuron.
    Cover(Cover),
}

#[derive(Clone, Debug)]
pub enum Separation {
    Yes(Separator),
    /// Every weight and bias has been ruled out for this pair.
    No(Pair),
    /// This pair has neither a neuron nor a refutation.
    Unknown(Pair),
}

pub fn require_ranges(activation: &Activation) -> Result<()> {
    if activation.is_sampled() {
        reject!("this needs the activation's range over intervals, and it is {activation}");
    }
    Ok(())
}

pub fn distinguish(
    activation: &Activation,
    domain: &Domain,
    allowed: Bound,
    progress: &Progress,
) -> Result<Separation> {
    require_ranges(activation)?;
    let question = Distinguishability { activation, domain, allowed, progress };
    if let Some(pair) = question.refute_innermost()? {
        return Ok(Separation::No(pair));
    }
    let pair = match domain.listed(activation.format())? {
        Some(table) => match exactnet_construct::features(&table, activation, allowed, progress)? {
            Ok(features) => return Ok(Separation::Yes(Separator::Layer(features))),
            Err(stuck) => stuck.rows.map(|row| table.inputs.row(row).to_vec()),
        },
        None => {
            match Cover::of_pairs(activation, domain.projection(0).hull(), allowed, progress)? {
                Ok(cover) => return Ok(Separation::Yes(Separator::Cover(cover))),
                Err(pair) => pair.map(|x| vec![x]),
            }
        }
    };
    Ok(if question.rules_out(&pair)? { Separation::No(pair) } else { Separation::Unknown(pair) })
}

/// A neuron for two values of a one-dimensional domain, or `None` if there is none.
pub fn separating_step(
    activation: &Activation,
    pair: [f64; 2],
    domain: &Domain,
    allowed: Bound,
    progress: &Progress,
) -> Result<Option<Step>> {
    let line = domain.projection(0);
    if domain.dimension() != 1 {
        reject!("the domain has {} dimensions, and a search takes one", domain.dimension());
    }
    for x in pair {
        activation.format().require(x, || "an input of the pair".to_owned())?;
        if !line.includes(x) {
            reject!("{} is not a point of the domain, {domain}", print(x));
        }
    }
    if pair[0] == pair[1] {
        return Ok(None);
    }
    match (Distinguishability { activation, domain, allowed, progress }).search(&line, pair)? {
        SearchOutcome::Found(step) => Ok(Some(step)),
        SearchOutcome::RuledOut => Ok(None),
        SearchOutcome::Undecided => Err(Error::Limit(
            "no neuron was found, and the search could not rule every one out".to_owned(),
        )),
    }
}

/// The question whether neurons with results in `allowed` tell the points of `domain` apart.
pub(crate) struct Distinguishability<'a> {
    pub activation: &'a Activation,
    pub domain: &'a Domain,
    pub allowed: Bound,
    pub progress: &'a Progress,
}

impl Distinguishability<'_> {
    fn search(&self, line: &Line, pair: [f64; 2]) -> Result<SearchOutcome> {
        let Self { activation, allowed, progress, .. } = *self;
        let execution = &Execution::default();
        PairSearch { activation, execution, limits: &[(line, allowed)], progress }
            .run(pair, |_| true)
    }

    /// The pair nearest to zero, if it is ruled out. Most domains that fail do so there, and that
    /// pair is also the quickest to decide.
    pub fn refute_innermost(&self) -> Result<Option<Pair>> {
        let pair =
            (self.domain.dimension() == 1).then(|| self.domain.projection(0).innermost_pair());
        let Some(pair) = pair.flatten().map(|pair| pair.map(|x| vec![x])) else { return Ok(None) };
        Ok(self.rules_out(&pair)?.then_some(pair))
    }

    /// Whether no neuron tells the pair apart. This is shown only for a pair on one axis through
    /// the origin, because elsewhere a neuron can mix coordinates.
    pub fn rules_out(&self, [a, b]: &Pair) -> Result<bool> {
        let Some(axis) = common_axis([a, b]) else { return Ok(false) };
        let line = match self.domain {
            Domain::Interval(line) => line.clone(),
            Domain::Points(table) => {
                let points = rows_on_axis(table, axis).map(|row| table.inputs.row(row)[axis]);
                Line::of_points(points).expect("the pair is on the axis")
            }
        };
        Ok(self.search(&line, [a[axis], b[axis]])? == SearchOutcome::RuledOut)
    }

    /// The finding for a pair that has been ruled out.
    pub fn refutation(&self, pair: Pair, reason: String) -> Result<Finding> {
        let stands =
            |activation: &Activation| Distinguishability { activation, ..*self }.rules_out(&pair);
        let reason = reason + &overflow_remark(self.activation, self.progress, stands)?;
        Ok(Finding { pair: Some(pair), ..Finding::new(Status::Refuted, reason) })
    }

    pub fn no_neuron(&self, pair: &Pair) -> String {
        let range = show_range(self.allowed, self.activation);
        format!("no neuron tells {} {range} on {}", show_pair(pair), self.domain)
    }

    pub fn none_found(&self, pair: &Pair) -> String {
        let (pair, range) = (show_pair(pair), show_range(self.allowed, self.activation));
        format!(
            "no neuron was found that tells {pair} {range} on {}, and not all could be ruled out",
            self.domain
        )
    }
}

pub(crate) fn show_pair([a, b]: &Pair) -> String {
    format!("{} from {}", show_point(a), show_point(b))
}

/// What a neuron's results are held to, as the end of a sentence.
pub(crate) fn show_range(allowed: Bound, activation: &Activation) -> String {
    match allowed {
        Bound { nan_possible: true, .. } => "whatever its results".to_owned(),
        Bound::NUMBERS => "without giving NaN".to_owned(),
        _ if allowed == activation.format().finite() => "while staying finite".to_owned(),
        _ => {
            format!("while staying within [{}, {}]", print(allowed.least), print(allowed.greatest))
        }
    }
}

impl Separation {
    pub fn finding(
        &self,
        activation: &Activation,
        domain: &Domain,
        allowed: Bound,
        progress: &Progress,
    ) -> Result<Finding> {
        let question = Distinguishability { activation, domain, allowed, progress };
        let range = show_range(allowed, activation);
        let yes = |what| Finding::new(Status::Proved, format!("{what} of {domain} apart {range}"));
        Ok(match self {
            Self::Yes(Separator::Layer(features)) => {
                yes(format!("a layer of {} neuron(s) tells all points", features.len()))
            }
            Self::Yes(Separator::Cover(_)) => yes("some neuron tells any two points".to_owned()),
            Self::No(pair) => question.refutation(pair.clone(), question.no_neuron(pair))?,
            Self::Unknown(pair) => Finding::new(Status::Unknown, question.none_found(pair)),
        })
    }
}
