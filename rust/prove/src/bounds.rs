//! Intervals that hold a network's outputs, over a scope and the activation's band.

use std::ops::Range;

use exactnet_base::{Progress, Result};
use exactnet_float::{Arithmetic, Bound, Overflow, Precision, Rounding};
use exactnet_graph::{
    Layer, Matrix, Network, Residual, Spans, Splitter, Stage, StepRounding, Term, Trees,
};
use exactnet_sum::{NeuronBounder, Program, Roundings, Scope};
use rayon::prelude::*;

/// Below this many inputs, specialising further saves less than it costs.
const BATCH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Enough for sparse networks. Gives up where a hidden value may overflow.
    Quick,
    /// As few splits as that, but it follows overflows, and the scope's one execution.
    Brief,
    /// Tries every split of up to a dozen distinct terms, or follows the scope's one execution.
    Thorough,
    /// Thorough for a small job, and with fewer splits the larger it is.
    Proportionate,
}

impl Effort {
    /// Additions for each of this many neurons.
    pub fn budget(self, neurons: usize) -> usize {
        const QUICK: usize = 1000;
        match self {
            Self::Quick | Self::Brief => QUICK,
            Self::Thorough => 300_000,
            Self::Proportionate => {
                (100_000_000 / neurons.max(1)).clamp(QUICK, Self::Thorough.budget(neurons))
            }
        }
    }
}

/// For each row of `inputs`, intervals that hold each output in every execution of the scope.
pub fn interval_bounds(
    network: &Network,
    inputs: Spans,
    scope: &Scope,
    effort: Effort,
    progress: &Progress,
) -> Result<Vec<Vec<Bound>>> {
    let rows: Vec<u32> = (0..inputs.low.rows() as u32).collect();
    let found = network.drive(|network| {
        Bounder::new(network, inputs, scope, progress)?.bound(&rows, effort, |_, _| true)
    })?;
    Ok(found.into_iter().map(|(_, bounds)| bounds).collect())
}

/// The output bounds at some rows. A row has none if a hidden value there may not be finite and
/// the residual was not whole.
type Found = Vec<(u32, Option<Vec<Bound>>)>;
type Wanted<'a> = dyn Fn(u32, &[Bound]) -> bool + Sync + 'a;

/// How each neuron is bounded: along one execution's trees, or else over all trees within a budget.
#[derive(Clone, Copy)]
struct Method<'a> {
    trees: Option<&'a Trees>,
    budget: usize,
}

pub struct Bounder<'a> {
    network: &'a Network,
    inputs: Spans<'a>,
    roundings: Roundings,
    /// Present when the scope is one execution.
    trees: Option<Trees>,
    progress: &'a Progress,
}

impl<'a> Bounder<'a> {
    pub fn new(
        network: &'a Network,
        inputs: Spans<'a>,
        scope: &Scope,
        progress: &'a Progress,
    ) -> Result<Self> {
        let trees = scope.only_execution().map(|it| Trees::new(network, &it)).transpose()?;
        let roundings = scope.roundings(network.format())?;
        Ok(Self { network, inputs, roundings, trees, progress })
    }

    /// The output bounds at those `rows` for which `wanted` holds, by ascending row.
    pub fn bound(
        &self,
        rows: &[u32],
        effort: Effort,
        wanted: impl Fn(u32, &[Bound]) -> bool + Sync,
    ) -> Result<Vec<(u32, Vec<Bound>)>> {
        let neurons: usize = self.network.layers().iter().map(Layer::outputs).sum();
        let method = Method {
            trees: self.trees.as_ref().filter(|_| effort != Effort::Quick),
            budget: effort.budget(neurons.saturating_mul(rows.len())),
        };
        let in_whole = |rows: &[u32]| {
            self.at_rows(&Residual::whole(self.network), self.inputs, rows, method, &wanted)
        };
        let mut found = match self.network.uniform_activation() {
            Some(_) => {
                let parts = self.splitter(self.inputs).parts(self.network, rows.len());
                self.in_parts(&parts, self.inputs, rows, method, &wanted)?
            }
            None => in_whole(rows)?,
        };

        let spoiled: Vec<u32> =
            found.iter().filter(|(_, bounds)| bounds.is_none()).map(|&(row, _)| row).collect();
        if effort != Effort::Quick && !spoiled.is_empty() {
            found.retain(|(_, bounds)| bounds.is_some());
            found.extend(in_whole(&spoiled)?);
        }
        found.sort_by_key(|&(row, _)| row);
        let anything = || vec![Bound::ANYTHING; self.network.outputs()];
        Ok(found.into_iter().map(|(row, bounds)| (row, bounds.unwrap_or_else(anything))).collect())
    }

    /// Bounds the first of some consecutive ranges of layers, and then the rest from those bounds.
    fn in_parts(
        &self,
        parts: &[Range<usize>],
        inputs: Spans,
        rows: &[u32],
        method: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let (layers, rest) = parts.split_first().expect("there is a part");
        if rest.is_empty() {
            return self.specialised(layers, inputs, rows, method, wanted);
        }
        let width = self.network.layers()[layers.end].inputs();
        let mut low = vec![0.0; self.inputs.low.rows() * width];
        let (mut high, mut finite, mut spoiled) = (low.clone(), Vec::new(), Vec::new());
        for (row, sums) in self.specialised(layers, inputs, rows, method, &|_, _| true)? {
            let activate = |sum| self.network.activation().range(sum);
            let hidden: Option<Vec<Bound>> = sums.map(|it| it.into_iter().map(activate).collect());
            let Some(hidden) = hidden.filter(|it| it.iter().all(|value| value.is_finite())) else {
                spoiled.push((row, None));
                continue;
            };
            for (place, value) in (row as usize * width..).zip(hidden) {
                (low[place], high[place]) = (value.least, value.greatest);
            }
            finite.push(row);
        }
        let hidden = Spans { low: &Matrix::new(low, width)?, high: &Matrix::new(high, width)? };
        let mut found = self.in_parts(rest, hidden, &finite, method, wanted)?;
        found.append(&mut spoiled);
        Ok(found)
    }

    fn splitter<'b>(&'b self, inputs: Spans<'b>) -> Splitter<'b> {
        let Self { roundings, progress, .. } = *self;
        Splitter {
            activation: self.network.activation(),
            inputs,
            roundings,
            batch: BATCH,
            progress,
        }
    }

    fn specialised(
        &self,
        layers: &Range<usize>,
        inputs: Spans,
        rows: &[u32],
        method: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let visit = |it: &Residual, rows: &[u32]| self.at_rows(it, inputs, rows, method, wanted);
        let residual = Residual::of_layers(self.network, layers.clone());
        self.splitter(inputs).visit(&residual, rows, &visit)
    }

    fn at_rows(
        &self,
        residual: &Residual,
        inputs: Spans,
        rows: &[u32],
        Method { trees, budget }: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let plan = trees.map(|trees| trees.plan(residual, self.progress)).transpose()?;
        let at_row = |bounder: &mut NeuronBounder, &row: &u32| {
            let sources = (0..inputs.low.columns()).map(|column| inputs.at(row, column));
            let sum = |index: usize, stage: &Stage, neuron: usize, sources: &[Bound]| match trees
                .zip(plan.as_ref())
            {
                Some((trees, plan)) => bound_under_one_execution(
                    &plan[index][neuron],
                    &trees.of(residual)[index].precision,
                    stage,
                    neuron,
                    sources,
                ),
                None => stage.bound(neuron, |source| sources[source], bounder),
            };
            // Rounding to a narrower format of operands may overflow.
            let is_finite = |index: usize, source: Bound| match trees {
                Some(trees) => {
                    let precision = &trees.of(residual)[index].precision;
                    let holds = |end| precision.operand(end).is_finite();
                    source.is_finite() && holds(source.least) && holds(source.greatest)
                }
                None => self.roundings.converted(source).is_finite(),
            };
            let bounds = self.at_row(residual, trees, sources.collect(), is_finite, sum)?;
            self.progress.advance(1)?;
            Ok(bounds.as_ref().is_none_or(|bounds| wanted(row, bounds)).then_some((row, bounds)))
        };
        let bounder = || NeuronBounder::new(self.roundings, budget);
        let found = rows.par_iter().with_min_len(BATCH).map_init(bounder, at_row);
        found.filter_map(Result::transpose).collect()
    }

    /// `None` if a value may not be finite and the residual is not the whole network.
    fn at_row(
        &self,
        residual: &Residual,
        trees: Option<&Trees>,
        mut sources: Vec<Bound>,
        is_finite: impl Fn(usize, Bound) -> bool,
        mut sum: impl FnMut(usize, &Stage, usize, &[Bound]) -> Bound,
    ) -> Result<Option<Vec<Bound>>> {
        // Specialising moves neurons to other columns, but only where all have the same steps.
        let steps = |layers: usize, values: &mut [Bound]| {
            let rounding = trees.map_or(StepRounding::AnyOf(&self.roundings), |trees| {
                StepRounding::Exactly(trees.precision_after(layers))
            });
            for (column, value) in values.iter_mut().enumerate() {
                *value = self.network.bound_steps(layers, column, *value, rounding);
            }
        };
        if residual.first_layer == 0 {
            steps(0, &mut sources);
        }
        let mut next = Vec::new();
        for (index, stage) in residual.stages.iter().enumerate() {
            let non_finite = sources.iter().filter(|&&source| !is_finite(index, source)).count();
            if non_finite > 0 && !residual.is_whole {
                return Ok(None);
            }
            sources.extend(stage.constants.iter().map(|&constant| Bound::of(constant)));
            next.clear();
            for neuron in 0..stage.rows() {
                self.progress.check()?;
                let mut bound = sum(index, stage, neuron, &sources);
                // Any that the neuron does not read meets a zero weight.
                let is_non_finite = |term: &&Term| !is_finite(index, sources[term.source as usize]);
                bound.nan_possible |= non_finite > 0
                    && non_finite > stage.row(neuron).iter().filter(is_non_finite).count();
                next.push(bound);
            }
            // A part that others follow ends with its pre-activations.
            let layers = residual.first_layer + index + 1;
            if index + 1 < residual.stages.len() || layers == self.network.layers().len() {
                steps(layers, &mut next);
            }
            std::mem::swap(&mut sources, &mut next);
        }
        Ok(Some(sources))
    }
}

/// A neuron's pre-activation, from the two runs that give its extremes.
fn bound_under_one_execution(
    program: &Program,
    precision: &Precision,
    stage: &Stage,
    row: usize,
    sources: &[Bound],
) -> Bound {
    let (terms, bias) = (stage.row(row), stage.bias[row]);
    let source = |term: &Term| sources[term.source as usize];
    if terms.iter().any(|term| source(term).nan_possible) {
        return Bound::ANYTHING;
    }
    let term = |index: usize| (terms[index].weight, source(&terms[index]));
    let [least, greatest] = program.extremes(precision, term, Bound::of(bias));
    // Opposite infinities can meet in between only if each run reaches one of them.
    // A saturating format shows that as `±Ω`, to which the bias may yet be added.
    let format = &precision.format;
    let saturates = format.overflow() == Overflow::Saturate;
    let top = if saturates { format.greatest() } else { format.top() };
    let reach = format.add_by(top, -bias.abs(), Rounding::Down);
    let spans_all = least <= -reach && greatest >= reach;
    // If blocks saturate, the other blocks can hide that as well.
    let may_hide =
        saturates && program.narrows_blocks() && terms.iter().any(|it| !source(it).is_single());
    if least.is_nan() || greatest.is_nan() || spans_all || may_hide {
        Bound::ANYTHING
    } else {
        Bound::between(least, greatest)
    }
}
