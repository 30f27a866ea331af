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

use super::{Stage, Subnetwork, Term};

/// A sum with more terms that are not zero is slow to bound, and seldom constant.
const MOST_TERMS: usize = 64;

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

/// The facts about one stage's sources.
#[derive(Clone, Copy)]
struct Sources<'a> {
    facts: &'a [Fact],
    fact_of: &'a [u32],
}

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    /// The values, at inputs where all are finite.
    bound: Bound,
    is_constant: bool,
    /// It stays even if nothing reads it.
    stays: bool,
}

impl Fact {
    fn new(bound: Bound, greatest: f64) -> Self {
        if bound.is_finite() {
            return Self { bound, is_constant: bound.least == bound.greatest, stays: false };
        }
        let finite = Bound::between(bound.least.max(-greatest), bound.greatest.min(greatest));
        // Never a point, or its readers would seem constant.
        let bound = if finite.least < finite.greatest { finite } else { Bound::within(greatest) };
        Self { bound, is_constant: false, stays: true }
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        self.is_constant & (self.bound.least == 0.0)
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
        let mut recent = self.fact_of.iter().rev().take(2).copied();
        let index = recent.find(|&index| self.facts[index as usize] == fact).unwrap_or_else(|| {
            self.facts.push(fact);
            self.facts.len() as u32 - 1
        });
        self.fact_of.push(index);
    }
}

impl Sources<'_> {
    #[inline(always)]
    fn fact(&self, source: usize) -> &Fact {
        &self.facts[self.fact_of[source] as usize]
    }

    #[inline(always)]
    fn bound_sum(&self, stage: &Stage, row: usize, bounder: &mut NeuronBounder) -> Bound {
        let terms = stage.row(row);
        let mut not_zero = terms.iter().filter(|term| !self.fact(term.source as usize).is_zero());
        if terms.len() > MOST_TERMS && not_zero.nth(MOST_TERMS).is_some() {
            return Bound::ANYTHING;
        }
        stage.bound(row, |source| self.fact(source).bound, bounder)
    }

    /// Whether two neurons have the same bias, weights and input bounds.
    #[inline(always)]
    fn are_alike(&self, stage: &Stage, a: usize, b: usize) -> bool {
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
    /// The subnetwork for inputs at which the first stage, a hidden one, gives `features`.
    /// `None` if it would be nearly as large, since a stack of such copies only takes memory.
    pub(crate) fn specialise(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let mut known = self.bound_hidden_stages(features, activation, bounder, progress)?;
        let sizes = self.keep_what_is_read(&mut known);
        let size: usize = sizes.iter().map(|(rows, terms)| rows + terms).sum();
        Ok((4 * size <= 3 * self.size()).then(|| self.keep_only(&known, &sizes)))
    }

    fn bound_hidden_stages(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Known> {
        // A value counts as the next layer reads it, since rounding it to operands may overflow.
        let roundings = *bounder.roundings();
        let fact = |bound| Fact::new(roundings.converted(bound), activation.format().greatest());
        let count = self.stages.iter().map(|stage| stage.rows() + stage.constants.len()).sum();
        let mut known = Known {
            facts: Vec::with_capacity(usize::min(count, 1024)),
            fact_of: Vec::with_capacity(count),
            keep: Vec::new(),
            starts: Vec::with_capacity(self.stages.len()),
        };
        for (index, (stage, following)) in self.stages.iter().zip(&self.stages[1..]).enumerate() {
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
                    known.push(fact(activation.range(sum)));
                }
            }
            following.constants.iter().for_each(|&value| known.push(fact(Bound::of(value))));
        }
        known.keep = known.fact_of.iter().map(|&index| known.facts[index as usize].stays).collect();
        Ok(known)
    }

    /// Marks what the outputs, and the neurons that stay, depend on.
    /// Returns how many neurons and terms each stage will have.
    fn keep_what_is_read(&self, known: &mut Known) -> Vec<(usize, usize)> {
        let mut sizes = vec![(0, 0); self.stages.len()];
        for (index, stage) in self.stages.iter().enumerate().rev() {
            let (mut rows, mut terms) = (0, 0);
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
                    let fact = &known.facts[known.fact_of[source] as usize];
                    known.keep[source] |= !fact.is_constant;
                    terms += usize::from(!fact.is_zero());
                }
            }
            sizes[index] = (rows, terms);
        }
        sizes
    }

    fn keep_only(&self, known: &Known, sizes: &[(usize, usize)]) -> Self {
        let mut stages: Vec<Stage> = Vec::with_capacity(self.stages.len());
        // Where each kept neuron of the stage before, and of this one, stands in its new stage.
        let (mut places_before, mut places) = (Vec::new(), Vec::new());
        for (index, (old, &(rows, terms))) in self.stages.iter().zip(sizes).enumerate() {
            let mut new = Stage::with_room(rows, terms);
            let sources = (index > 0).then(|| known.sources(index));
            let first_constant = stages.last().map_or(0, Stage::rows);
            places.clear();
            places.resize(old.rows(), 0);
            for row in (0..old.rows()).filter(|&row| known.is_kept(index, row)) {
                places[row] = new.rows() as u32;
                for &term in old.row(row) {
                    let source = match sources.as_ref().map(|it| it.fact(term.source as usize)) {
                        None => term.source,
                        Some(fact) if fact.is_zero() => continue,
                        Some(fact) if fact.is_constant => {
                            new.constants.push(fact.bound.least);
                            (first_constant + new.constants.len() - 1) as u32
                        }
                        Some(_) => places_before[term.source as usize],
                    };
                    new.push_term(Term { source, ..term });
                }
                new.end_row(old.bias[row]);
            }
            stages.push(new);
            std::mem::swap(&mut places_before, &mut places);
        }
        Self { stages, is_whole: false, ..*self }
    }
}
