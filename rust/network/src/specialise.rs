//! Specialising a network to a set of inputs.
//!
//! Neurons that are constant on the set, or that only constant neurons read, are dropped. That
//! assumes that no hidden value is infinite or NaN, since one such value spoils every neuron of
//! the next layer. So each neuron that might be stays, and at an input where one really is, the
//! residual says nothing and the whole network must be consulted.

use exactnet_activation::Activation;
use exactnet_float::Bound;
use exactnet_job::{Progress, Result};
use exactnet_reduction::NeuronBounder;

use crate::{Residual, Stage, Term};

/// What is known of a stage's neurons, followed by the next stage's constants.
///
/// Long runs of neurons have equal bounds, so each has just the index of a fact.
#[derive(Default)]
struct Known {
    facts: Vec<Fact>,
    fact_of: Vec<u32>,
    keep: Vec<bool>,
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
    fn hidden(bound: Bound, greatest: f64) -> Self {
        if bound.is_finite() {
            return Self { bound, is_constant: bound.least == bound.greatest, stays: false };
        }
        let finite = Bound::between(bound.least.max(-greatest), bound.greatest.min(greatest));
        // Never a point, or its readers would seem constant.
        let bound = if finite.least < finite.greatest { finite } else { Bound::within(greatest) };
        Self { bound, is_constant: false, stays: true }
    }

    fn output(bound: Bound) -> Self {
        Self { bound, is_constant: bound.point().is_some(), stays: bound.point().is_none() }
    }
}

impl Known {
    fn with_room(count: usize) -> Self {
        Self {
            facts: Vec::with_capacity(count.min(64)),
            fact_of: Vec::with_capacity(count),
            keep: Vec::new(),
        }
    }

    #[inline(always)]
    fn fact(&self, neuron: usize) -> &Fact {
        &self.facts[self.fact_of[neuron] as usize]
    }

    fn kept(&self) -> usize {
        self.keep.iter().filter(|&&keep| keep).count()
    }

    /// Two back as well, since neurons often come in pairs.
    #[inline(always)]
    fn push(&mut self, fact: Fact) {
        let mut recent = self.fact_of.iter().rev().take(2).copied();
        let index = recent.find(|&index| self.facts[index as usize] == fact).unwrap_or_else(|| {
            self.facts.push(fact);
            self.facts.len() as u32 - 1
        });
        self.fact_of.push(index);
    }

    /// Whether two neurons of the next stage have the same bias, weights and input bounds.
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

impl Residual {
    /// The residual for inputs at which the first stage, a hidden one, gives `features`.
    /// `None` if it would keep most neurons, since a stack of such copies only takes memory.
    pub(crate) fn specialise(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let mut known = self.bound_stages(features, activation, bounder, progress)?;
        self.keep_what_is_read(&mut known);
        let kept: usize = known.iter().map(Known::kept).sum();
        let neurons: usize = self.stages.iter().map(Stage::rows).sum();
        Ok((4 * kept <= 3 * neurons).then(|| self.keep_only(&known)))
    }

    fn bound_stages(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Vec<Known>> {
        let hidden = |bound| Fact::hidden(bound, activation.format().greatest());
        let (mut known, mut sources) = (Vec::with_capacity(self.stages.len()), Known::default());
        features.into_iter().for_each(|bound| sources.push(hidden(bound)));
        for (index, stage) in self.stages.iter().enumerate().skip(1) {
            progress.check()?;
            stage.constants.iter().for_each(|&constant| sources.push(hidden(Bound::of(constant))));
            let following = self.stages.get(index + 1);
            let mut next =
                Known::with_room(stage.rows() + following.map_or(0, |it| it.constants.len()));
            for row in 0..stage.rows() {
                if row >= 2 && sources.are_alike(stage, row - 2, row) {
                    next.fact_of.push(next.fact_of[row - 2]);
                    continue;
                }
                let sum = stage.bound(row, |source| sources.fact(source).bound, bounder);
                next.push(if following.is_some() {
                    hidden(activation.range(sum))
                } else {
                    Fact::output(sum)
                });
            }
            known.push(std::mem::replace(&mut sources, next));
        }
        known.push(sources);
        for Known { facts, fact_of, keep } in &mut known {
            keep.extend(fact_of.iter().map(|&index| facts[index as usize].stays));
        }
        Ok(known)
    }

    fn keep_what_is_read(&self, known: &mut [Known]) {
        for (index, stage) in self.stages.iter().enumerate().skip(1).rev() {
            let [sources, readers] = &mut known[index - 1..=index] else {
                unreachable!("two stages")
            };
            for row in (0..stage.rows()).filter(|&row| readers.keep[row]) {
                for source in stage.row(row).iter().map(|term| term.source as usize) {
                    sources.keep[source] |= !sources.fact(source).is_constant;
                }
            }
        }
    }

    fn keep_only(&self, known: &[Known]) -> Self {
        let mut stages: Vec<Stage> = Vec::with_capacity(self.stages.len());
        let (mut renumbered, mut next_numbers) = (Vec::new(), Vec::new());
        for (index, (old, own)) in self.stages.iter().zip(known).enumerate() {
            let rows = own.kept();
            let mut new = Stage::with_room(rows, (old.terms().len() / 2 + 4).min(2 * rows + 64));
            let sources =
                index.checked_sub(1).map(|before| (&known[before], stages[before].rows()));
            next_numbers.clear();
            next_numbers.resize(old.rows(), 0);
            for (row, number) in next_numbers.iter_mut().enumerate() {
                if !own.keep[row] {
                    if index + 1 == self.stages.len() {
                        new.end_row(own.fact(row).bound.least);
                    }
                    continue;
                }
                *number = new.rows() as u32;
                for &term in old.row(row) {
                    let source = match sources
                        .map(|(known, live)| (known.fact(term.source as usize), live))
                    {
                        None => term.source,
                        Some((Fact { is_constant: false, .. }, _)) => {
                            renumbered[term.source as usize]
                        }
                        Some((fact, _)) if fact.bound.least == 0.0 => continue,
                        Some((fact, live)) => {
                            new.constants.push(fact.bound.least);
                            (live + new.constants.len() - 1) as u32
                        }
                    };
                    new.push_term(Term { source, ..term });
                }
                new.end_row(old.bias[row]);
            }
            stages.push(new);
            std::mem::swap(&mut renumbered, &mut next_numbers);
        }
        Self { stages, is_whole: false }
    }
}
