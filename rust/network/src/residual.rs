//! A network specialised to a set of inputs.
//!
//! Neurons that are constant on the set, or that only constant neurons read, are dropped. That
//! assumes that no hidden value is infinite or NaN, since one such value spoils every neuron of
//! the next layer. So each neuron that might be stays, and at an input where one really is, the
//! residual says nothing and the whole network must be consulted.

use exactnet_activation::Activation;
use exactnet_float::Bound;
use exactnet_job::{Progress, Result};
use exactnet_reduction::NeuronBounder;

use crate::Network;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub weight: f64,
    /// Indexes the outputs of the stage before, followed by this stage's constants.
    pub source: u32,
    /// The term's place in the original layer, and so in the summation tree.
    pub column: u32,
}

/// What is left of one layer.
#[derive(Debug)]
pub struct Stage {
    ends: Vec<u32>,
    terms: Vec<Term>,
    pub bias: Vec<f64>,
    /// Inputs that are constant but not zero. Folding them into the bias would change the sum.
    pub constants: Vec<f64>,
}

impl Stage {
    pub fn rows(&self) -> usize {
        self.bias.len()
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Term] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.terms[start as usize..self.ends[row] as usize]
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn size(&self) -> usize {
        self.rows() + self.terms.len()
    }

    /// A neuron's pre-activation over every order, given the bounds of each source.
    #[inline(always)]
    pub fn bound(
        &self,
        row: usize,
        source: impl Fn(usize) -> Bound,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        if let [only] = self.row(row) {
            return bounder.roundings().affine(
                only.weight,
                source(only.source as usize),
                self.bias[row],
            );
        }
        let inputs = self.row(row).iter().map(|term| (term.weight, source(term.source as usize)));
        bounder.bound(inputs, self.bias[row])
    }

    /// Whether two neurons have the same bias, weights and input bounds, as many in a row do.
    #[inline(always)]
    fn computes_alike(&self, a: usize, b: usize, sources: &[Bound]) -> bool {
        let operands = |term: &Term| (term.weight, sources[term.source as usize]);
        self.bias[a] == self.bias[b]
            && self.row(a).iter().map(operands).eq(self.row(b).iter().map(operands))
    }

    fn with_room_for_half_of(other: &Self) -> Self {
        let (rows, terms) = (other.rows() / 2 + 4, other.terms.len() / 2 + 4);
        let (ends, bias) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        Self { ends, terms: Vec::with_capacity(terms), bias, constants: Vec::new() }
    }

    fn end_row(&mut self, bias: f64) {
        self.ends.push(self.terms.len() as u32);
        self.bias.push(bias);
    }
}

#[derive(Debug)]
pub struct Residual {
    pub stages: Vec<Stage>,
    /// Whether nothing has been dropped, so that the dense meaning can be applied.
    pub is_whole: bool,
}

/// What is known of a stage's neurons, followed by the next stage's constants.
struct Known {
    /// Their values, at inputs where all are finite.
    bounds: Vec<Bound>,
    keep: Vec<bool>,
}

impl Known {
    fn constant(&self, source: usize) -> Option<f64> {
        self.bounds[source].point()
    }
}

impl Residual {
    pub fn whole(network: &Network) -> Self {
        let stages = network.layers().iter().map(|layer| Stage {
            ends: layer.indptr()[1..].to_vec(),
            terms: (layer.indices().iter().zip(layer.data()))
                .map(|(&column, &weight)| Term { weight, source: column, column })
                .collect(),
            bias: layer.bias().to_vec(),
            constants: Vec::new(),
        });
        Self { stages: stages.collect(), is_whole: true }
    }

    pub fn size(&self) -> usize {
        self.stages.iter().map(Stage::size).sum()
    }

    /// The residual for inputs at which the first stage, a hidden one, gives `features`.
    pub(crate) fn specialise(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Self> {
        let mut known = self.bound_stages(features, activation, bounder, progress)?;
        self.keep_what_is_read(&mut known);
        Ok(self.keep_only(&known))
    }

    fn bound_stages(
        &self,
        features: Vec<Bound>,
        activation: &Activation,
        bounder: &mut NeuronBounder,
        progress: &Progress,
    ) -> Result<Vec<Known>> {
        let greatest = activation.format().greatest();
        let mut known = Vec::with_capacity(self.stages.len());
        let mut bounds = features;
        for (index, stage) in self.stages.iter().enumerate().skip(1) {
            progress.check()?;
            let keep = bounds.iter().map(|bound| !bound.is_finite()).collect();
            for bound in bounds.iter_mut().filter(|bound| !bound.is_finite()) {
                let finite =
                    Bound::between(bound.least.max(-greatest), bound.greatest.min(greatest));
                // Never a point, or its readers would take it for a constant.
                *bound = if finite.least < finite.greatest {
                    finite
                } else {
                    Bound::between(-greatest, greatest)
                };
            }
            bounds.extend(stage.constants.iter().map(|&constant| Bound::of(constant)));
            let is_hidden = index + 1 < self.stages.len();
            let constants = self.stages.get(index + 1).map_or(0, |next| next.constants.len());
            let mut next: Vec<Bound> = Vec::with_capacity(stage.rows() + constants);
            for row in 0..stage.rows() {
                // Two back, so that neurons that come in pairs repeat too.
                next.push(if row >= 2 && stage.computes_alike(row - 2, row, &bounds) {
                    next[row - 2]
                } else {
                    let sum = stage.bound(row, |source| bounds[source], bounder);
                    if is_hidden { activation.range(sum) } else { sum }
                });
            }
            known.push(Known { bounds, keep });
            bounds = next;
        }
        let keep = bounds.iter().map(|bound| bound.point().is_none()).collect();
        known.push(Known { bounds, keep });
        Ok(known)
    }

    fn keep_what_is_read(&self, known: &mut [Known]) {
        for (index, stage) in self.stages.iter().enumerate().skip(1).rev() {
            let [sources, readers] = &mut known[index - 1..=index] else {
                unreachable!("two stages")
            };
            for row in (0..stage.rows()).filter(|&row| readers.keep[row]) {
                for source in stage.row(row).iter().map(|term| term.source as usize) {
                    if sources.constant(source).is_none() {
                        sources.keep[source] = true;
                    }
                }
            }
        }
    }

    fn keep_only(&self, known: &[Known]) -> Self {
        let mut stages: Vec<Stage> = Vec::with_capacity(self.stages.len());
        let (mut renumbered, mut next_numbers) = (Vec::new(), Vec::new());
        for (index, old) in self.stages.iter().enumerate() {
            let mut new = Stage::with_room_for_half_of(old);
            let sources =
                index.checked_sub(1).map(|before| (&known[before], stages[before].rows()));
            next_numbers.clear();
            for row in 0..old.rows() {
                next_numbers.push(new.rows() as u32);
                if !known[index].keep[row] {
                    if index + 1 == self.stages.len() {
                        new.end_row(known[index].bounds[row].least);
                    }
                    continue;
                }
                for &term in old.row(row) {
                    let source = match sources
                        .map(|(known, live)| (known.constant(term.source as usize), live))
                    {
                        None => term.source,
                        Some((None, _)) => renumbered[term.source as usize],
                        Some((Some(0.0), _)) => continue,
                        Some((Some(constant), live)) => {
                            new.constants.push(constant);
                            (live + new.constants.len() - 1) as u32
                        }
                    };
                    new.terms.push(Term { source, ..term });
                }
                new.end_row(old.bias[row]);
            }
            stages.push(new);
            std::mem::swap(&mut renumbered, &mut next_numbers);
        }
        Self { stages, is_whole: false }
    }
}
