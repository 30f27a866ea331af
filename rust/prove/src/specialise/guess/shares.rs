//! Guesses at how much of a subnetwork would go if one input were fixed.

use crate::specialise::{Subnetwork, Term};

/// What removing a neuron is worth, in terms. It is a measured compromise: at about 100, splits aim
/// at gates that still have too many terms to close, and then remove nothing.
const NEURON_IN_TERMS: f32 = 24.0;

/// What a split is meant to remove.
#[derive(Clone, Copy)]
pub enum Aim {
    /// Terms, whose sources become zero.
    Terms,
    /// Neurons, which one heavy term drives onto a plateau of the activation. That saves more, but
    /// fails where the other terms are too many.
    Neurons,
}

impl Aim {
    /// What a neuron counts for, where a term counts for 1.
    fn neuron(self) -> f32 {
        match self {
            Self::Terms => 1.0,
            Self::Neurons => NEURON_IN_TERMS,
        }
    }

    /// How strongly a term decides its neuron. A sum of these stays finite.
    fn pull(self, term: &Term) -> f64 {
        match self {
            Self::Terms => 1.0,
            Self::Neurons => term.weight.abs().min(1e290),
        }
    }
}

/// How much of the subnetwork, from the stage `first` on, depends on each of that stage's `inputs`.
/// Each term counts for its source, and each neuron divides its own share, and those of its readers,
/// among its sources.
pub fn shares(subnetwork: &Subnetwork, first: usize, inputs: usize, aim: Aim) -> Vec<f32> {
    if inputs == 1 {
        return vec![1.0];
    }
    let (mut shares, mut of_sources) = (vec![0.0; subnetwork.outputs()], Vec::new());
    for (index, stage) in subnetwork.stages().enumerate().skip(first).rev() {
        let sources = if index == first { inputs } else { subnetwork.stage(index - 1).rows() };
        of_sources.clear();
        of_sources.resize(sources + stage.constants.len(), 0.0);
        for (row, share) in shares.iter().enumerate() {
            let (terms, share) = (stage.row(row), share + aim.neuron());
            let total: f64 = terms.iter().map(|term| aim.pull(term)).sum();
            for term in terms {
                of_sources[term.source as usize] += 1.0 + share * (aim.pull(term) / total) as f32;
            }
        }
        of_sources.truncate(sources);
        std::mem::swap(&mut shares, &mut of_sources);
    }
    shares
}
