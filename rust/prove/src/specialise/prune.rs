//! Specialising a network to a set of inputs.
//!
//! A hidden neuron is dropped if it is constant on the set, or if no neuron that stays reads it.
//! A constant neuron or input leaves the sums that read it only if it is zero; any other remains as
//! a term.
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

/// What is known of every value that a stage can read, stage by stage: the inputs or the neurons of
/// the stage before, and then its own constants.
///
/// Long runs of neurons have equal bounds, so each value has just the index of a fact.
struct Known {
    facts: Vec<Fact>,
    fact_of: Vec<u32>,
    keep: Vec<bool>,
    /// Where each stage's sources begin.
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
    /// Ready for the first stage's sources.
    fn with_room(stages: usize, values: usize) -> Self {
        let mut known = Self {
            facts: Vec::with_capacity(values.min(1024)),
            fact_of: Vec::with_capacity(values),
            keep: Vec::new(),
            starts: Vec::with_capacity(stages),
        };
        known.facts.push(Fact { least: 0.0, greatest: 0.0, stays: false });
        known.starts.push(0);
        known
    }

    #[inline(always)]
    fn sources(&self, stage: usize) -> Sources<'_> {
        Sources { facts: &self.facts, fact_of: &self.fact_of[self.starts[stage]..] }
    }

    /// The outputs are no stage's sources, and are all kept.
    #[inline(always)]
    fn is_kept(&self, stage: usize, row: usize) -> bool {
        self.starts.get(stage + 1).is_none_or(|start| self.keep[start + row])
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
    /// The subnetwork for inputs within `extents`, at which the first stage, a hidden one, returns
    /// `features`. `None` if it would be nearly as large: a stack of such copies only takes memory.
    pub(crate) fn specialise(
        &self,
        extents: &[Bound],
        features: &[Bound],
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let mut known = self.bound_sources(extents, features, activation, bounder, progress)?;
        let (rows, terms) = self.keep_what_is_read(&mut known);
        Ok((4 * (rows + terms) <= 3 * self.size()).then(|| self.keep_only(&known, rows, terms)))
    }

    fn bound_sources(
        &self,
        extents: &[Bound],
        features: &[Bound],
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Known> {
        // A value counts as the next layer reads it, since rounding it to operands may overflow.
        let (roundings, limit) = (*bounder.roundings(), activation.format().greatest());
        let fact = |bound| Fact::new(roundings.converted(bound), limit);
        let values = self.stages().map(|stage| stage.rows() + stage.constants.len());
        let mut known = Known::with_room(self.depth(), extents.len() + values.sum::<usize>());
        // Only an input that is zero is dropped. Any other counts as unknown, and keeps its place.
        for &extent in extents {
            known.push(fact(if extent == Bound::ZERO { extent } else { Bound::ANYTHING }));
        }
        for (index, (stage, following)) in self.stages().zip(self.stages().skip(1)).enumerate() {
            progress.check()?;
            let start = known.fact_of.len();
            known.starts.push(start);
            let given = if index == 0 { features } else { &[] };
            given.iter().for_each(|&feature| known.push(fact(feature)));
            for row in given.len()..stage.rows() {
                if row >= 2 && known.sources(index).are_alike(stage, row - 2, row) {
                    known.fact_of.push(known.fact_of[start + row - 2]);
                } else {
                    let sum = known.sources(index).bound_sum(stage, row, bounder);
                    // Calling `fact` here is slower, since the closure is not inlined.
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
            let start = known.starts[index];
            let sources = Sources { facts: &known.facts, fact_of: &known.fact_of[start..] };
            for row in 0..stage.rows() {
                if !known.is_kept(index, row) {
                    continue;
                }
                rows += 1;
                for term in stage.row(row) {
                    if let Some(fact) = sources.fact(term) {
                        known.keep[start + term.source as usize] |= !fact.is_constant();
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
        // Each value's place among the sources of its new stage. A constant gets one when it is read.
        let mut places: Vec<Option<u32>> = (0..known.starts[1] as u32).map(Some).collect();
        places.resize(known.fact_of.len(), None);
        for (index, old) in self.stages().enumerate() {
            let (sources, start) = (known.sources(index), known.starts[index]);
            for row in (0..old.rows()).filter(|&row| known.is_kept(index, row)) {
                for term in old.row(row) {
                    if let Some(fact) = sources.fact(term) {
                        let place = &mut places[start + term.source as usize];
                        let source = *place.get_or_insert_with(|| {
                            assert!(fact.is_constant(), "any other value that is read is kept");
                            new.push_constant(fact.least)
                        });
                        new.push_term(Term { source, ..*term });
                    }
                }
                let place = new.end_row(old.bias[row]);
                if let Some(next) = known.starts.get(index + 1) {
                    places[next + row] = Some(place);
                }
            }
            new.end_stage();
        }
        new
    }
}
