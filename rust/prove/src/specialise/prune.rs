//! Specialising a network to a set of inputs.
//!
//! A hidden neuron is dropped if it is constant on the set, or if no neuron that stays reads it.
//! A constant leaves the sums that read it only if it is zero; any other remains as a term.
//!
//! That assumes that no hidden value is infinite or NaN, since one such value spoils every neuron
//! of the next layer. So each neuron that might be stays, and at an input where one really is, the
//! subnetwork says nothing and the whole network must be consulted.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_sum::NeuronBounder;

use super::guess::is_worth_bounding;
use super::{Stage, Subnetwork, Term};

/// What is known of every value that a stage after the first can read, stage by stage: the neurons
/// of the stage before, and then its own constants.
///
/// Long runs of neurons have equal bounds, so each value has just the index of a fact.
struct Known {
    facts: Vec<Fact>,
    fact_of: Vec<u32>,
    keep: Vec<bool>,
    /// Where each hidden stage's neurons begin.
    starts: Vec<usize>,
}

/// The index of the fact of every value that is always zero.
const ZERO: u32 = 0;

/// The facts about one stage's sources.
#[derive(Clone, Copy)]
struct Sources<'a> {
    facts: &'a [Fact],
    fact_of: &'a [u32],
}

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    /// The ends of the values, at inputs where all are finite.
    least: f64,
    greatest: f64,
    /// It stays even if nothing reads it.
    stays: bool,
}

impl Fact {
    #[inline(always)]
    fn new(bound: Bound, limit: f64) -> Self {
        if bound.is_finite() {
            return Self { least: bound.least, greatest: bound.greatest, stays: false };
        }
        let (least, greatest) = (bound.least.max(-limit), bound.greatest.min(limit));
        // Never a point, or it would seem constant.
        let (least, greatest) = if least < greatest { (least, greatest) } else { (-limit, limit) };
        Self { least, greatest, stays: true }
    }

    #[inline(always)]
    fn is_constant(&self) -> bool {
        self.least == self.greatest
    }
}

impl Known {
    /// The facts about what a stage reads, for any stage but the first.
    #[inline(always)]
    fn sources(&self, stage: usize) -> Sources<'_> {
        Sources { facts: &self.facts, fact_of: &self.fact_of[self.starts[stage - 1]..] }
    }

    /// The outputs come after the last start, and are all kept.
    #[inline(always)]
    fn is_kept(&self, stage: usize, row: usize) -> bool {
        self.starts.get(stage).is_none_or(|start| self.keep[start + row])
    }

    /// Adds the next value. It shares the fact of either of the last two if that is equal, since
    /// neurons often come in pairs.
    #[inline(always)]
    fn push(&mut self, fact: Fact) {
        let mut known = std::iter::once(ZERO).chain(self.fact_of.iter().rev().take(2).copied());
        let index = known.find(|&index| self.facts[index as usize] == fact).unwrap_or_else(|| {
            self.facts.push(fact);
            self.facts.len() as u32 - 1
        });
        self.fact_of.push(index);
    }
}

impl Sources<'_> {
    /// `None` for a source that is zero.
    #[inline(always)]
    fn fact(&self, term: &Term) -> Option<&Fact> {
        let index = self.fact_of[term.source as usize];
        (index != ZERO).then(|| &self.facts[index as usize])
    }

    #[inline(always)]
    fn bound_sum(&self, stage: Stage, row: usize, bounder: &mut NeuronBounder) -> Bound {
        let terms = stage.row(row);
        let not_zero =
            terms.iter().filter_map(|it| Some((it.weight, self.fact(it)?.is_constant())));
        if terms.len() > 2 && !is_worth_bounding(not_zero) {
            return Bound::ANYTHING;
        }
        let bound = |fact: Fact| Bound::between(fact.least, fact.greatest);
        stage.bound(row, |source| bound(self.facts[self.fact_of[source] as usize]), bounder)
    }

    /// Whether two neurons have the same bias, weights and input bounds.
    #[inline(always)]
    fn are_alike(&self, stage: Stage, a: usize, b: usize) -> bool {
        let same = |a: &Term, b: &Term| {
            a.weight == b.weight
                && self.fact_of[a.source as usize] == self.fact_of[b.source as usize]
        };
        stage.bias[a] == stage.bias[b]
            && match (stage.row(a), stage.row(b)) {
                ([a], [b]) => same(a, b),
                (a, b) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
            }
    }
}

impl Subnetwork {
    /// The subnetwork for inputs at which the first stage, a hidden one, returns `features`.
    /// `None` if it would be nearly as large, since a stack of such copies only takes memory.
    pub(crate) fn specialise(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let mut known = self.bound_hidden_stages(features, activation, bounder, progress)?;
        let (rows, terms) = self.keep_what_is_read(&mut known);
        Ok((4 * (rows + terms) <= 3 * self.size()).then(|| self.keep_only(&known, rows, terms)))
    }

    fn bound_hidden_stages(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Known> {
        // A value counts as the next layer reads it, since rounding it to operands may overflow.
        let (roundings, limit) = (*bounder.roundings(), activation.format().greatest());
        let fact = |bound| Fact::new(roundings.converted(bound), limit);
        let count = self.stages().map(|stage| stage.rows() + stage.constants.len()).sum();
        let mut known = Known {
            facts: Vec::with_capacity(usize::min(count, 1024)),
            fact_of: Vec::with_capacity(count),
            keep: Vec::new(),
            starts: Vec::with_capacity(self.depth()),
        };
        known.facts.push(Fact::new(Bound::ZERO, limit));
        for (index, (stage, following)) in self.stages().zip(self.stages().skip(1)).enumerate() {
            progress.check()?;
            let start = known.fact_of.len();
            known.starts.push(start);
            let given = if index == 0 { &features[..] } else { &[] };
            given.iter().for_each(|&feature| known.push(fact(feature)));
            for row in given.len()..stage.rows() {
                if row >= 2 && known.sources(index).are_alike(stage, row - 2, row) {
                    known.fact_of.push(known.fact_of[start + row - 2]);
                } else {
                    let sum = known.sources(index).bound_sum(stage, row, bounder);
                    known.push(Fact::new(roundings.converted(activation.range(sum)), limit));
                }
            }
            following.constants.iter().for_each(|&value| known.push(fact(Bound::of(value))));
        }
        known.keep = known.fact_of.iter().map(|&index| known.facts[index as usize].stays).collect();
        Ok(known)
    }

    /// Marks what the outputs, and the neurons that stay, depend on.
    /// Returns how many neurons and terms are left.
    fn keep_what_is_read(&self, known: &mut Known) -> (usize, usize) {
        let (mut rows, mut terms) = (0, 0);
        for (index, stage) in self.stages().enumerate().rev() {
            for row in 0..stage.rows() {
                if !known.is_kept(index, row) {
                    continue;
                }
                rows += 1;
                let Some(&start) = known.starts[..index].last() else {
                    terms += stage.row(row).len();
                    continue;
                };
                for source in stage.row(row).iter().map(|term| start + term.source as usize) {
                    if known.fact_of[source] != ZERO {
                        let fact = &known.facts[known.fact_of[source] as usize];
                        known.keep[source] |= !fact.is_constant();
                        terms += 1;
                    }
                }
            }
        }
        (rows, terms)
    }

    fn keep_only(&self, known: &Known, rows: usize, terms: usize) -> Self {
        let mut new = Self::with_room(self.depth(), rows, terms);
        new.first_layer = self.first_layer;
        // Where each kept neuron stands in its new stage.
        let mut places = vec![0; self.neurons()];
        // Where the stage before begins among the old neurons, and how many of its own it keeps.
        let (mut before, mut start, mut kept_before) = (0, 0, 0);
        for (index, old) in self.stages().enumerate() {
            let sources = (index > 0).then(|| known.sources(index));
            let (mut kept, mut next_constant) = (0, kept_before);
            for row in (0..old.rows()).filter(|&row| known.is_kept(index, row)) {
                (places[start + row], kept) = (kept, kept + 1);
                for &term in old.row(row) {
                    let source = match sources.as_ref().map(|it| it.fact(&term)) {
                        None => term.source,
                        Some(None) => continue,
                        Some(Some(fact)) if fact.is_constant() => {
                            new.push_constant(fact.least);
                            next_constant += 1;
                            next_constant - 1
                        }
                        Some(Some(_)) => places[before..start][term.source as usize],
                    };
                    new.push_term(Term { source, ..term });
                }
                new.end_row(old.bias[row]);
            }
            new.end_stage();
            (before, start, kept_before) = (start, start + old.rows(), kept);
        }
        new
    }
}
