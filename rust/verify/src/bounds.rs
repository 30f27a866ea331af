//! Bounds on a network's outputs at single inputs, over a scope and the activation's band.

use exactnet_float::{Bound, Precision};
use exactnet_job::{Progress, Result};
use exactnet_network::{Matrix, Network, Residual, Spans, Splitter, Stage, Term, Trees};
use exactnet_reduction::{NeuronBounder, Program, Roundings, Scope};
use rayon::prelude::*;

/// Below this many inputs, specialising further saves less than it costs.
const BATCH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Enough for sparse networks. Gives up where a hidden value may overflow.
    Quick,
    /// Tries every split of up to a dozen distinct terms, or follows the scope's one execution.
    Thorough,
    /// Thorough for a small job, and with fewer splits the larger it is.
    Proportionate,
}

impl Effort {
    /// Additions for each of this many neurons.
    fn budget(self, neurons: usize) -> usize {
        const QUICK: usize = 1000;
        match self {
            Self::Quick => QUICK,
            Self::Thorough => 300_000,
            Self::Proportionate => {
                (100_000_000 / neurons.max(1)).clamp(QUICK, Self::Thorough.budget(neurons))
            }
        }
    }
}

/// For each row of `inputs`, bounds that hold each output in every execution of the scope.
pub fn output_bounds(
    network: &Network,
    inputs: &Matrix,
    scope: &Scope,
    progress: &Progress,
) -> Result<Vec<Vec<Bound>>> {
    network.require_evaluable(inputs)?;
    let rows: Vec<u32> = (0..inputs.rows() as u32).collect();
    progress.begin("bounding", rows.len());
    let found = network.drive(|network| {
        let bounder = Bounder::new(network, Spans::of_points(inputs), scope, progress)?;
        bounder.bound(&rows, Effort::Proportionate, |_, _| true)
    })?;
    Ok(found.into_iter().map(|(_, bounds)| bounds).collect())
}

pub struct Bounder<'a> {
    network: &'a Network,
    whole: Residual,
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
        Ok(Self { network, whole: Residual::whole(network), inputs, roundings, trees, progress })
    }

    /// The output bounds at those `rows` for which `wanted` holds, by ascending row.
    pub fn bound(
        &self,
        rows: &[u32],
        effort: Effort,
        wanted: impl Fn(u32, &[Bound]) -> bool + Sync,
    ) -> Result<Vec<(u32, Vec<Bound>)>> {
        let neurons: usize = self.whole.stages.iter().map(Stage::rows).sum();
        let budget = effort.budget(neurons.saturating_mul(rows.len()));
        let visit = |residual: &Residual, rows: &[u32]| -> Result<Vec<_>> {
            let trees = self.trees.as_ref().filter(|_| effort != Effort::Quick);
            let plan = trees.map(|trees| trees.plan(residual, self.progress)).transpose()?;
            let at_row = |bounder: &mut NeuronBounder, &row: &u32| {
                let bounds =
                    self.at_row(residual, row, |index, stage, neuron, sources| {
                        match (trees, &plan) {
                            (Some(trees), Some(plan)) => bound_under_one_execution(
                                &plan[index][neuron],
                                &trees.precision,
                                stage,
                                neuron,
                                sources,
                            ),
                            _ => stage.bound(neuron, |source| sources[source], bounder),
                        }
                    })?;
                self.progress.advance(1)?;
                Ok(bounds
                    .as_ref()
                    .is_none_or(|bounds| wanted(row, bounds))
                    .then_some((row, bounds)))
            };
            let bounder = || NeuronBounder::new(self.roundings, budget);
            rows.par_iter()
                .with_min_len(BATCH)
                .map_init(bounder, at_row)
                .filter_map(Result::transpose)
                .collect()
        };
        let (activation, inputs, progress) =
            (self.network.activation(), self.inputs, self.progress);
        let splitter =
            Splitter { activation, inputs, roundings: self.roundings, batch: BATCH, progress };
        let mut found = splitter.visit(&self.whole, rows, &visit)?;

        let spoiled: Vec<u32> =
            found.iter().filter(|(_, bounds)| bounds.is_none()).map(|&(row, _)| row).collect();
        if effort != Effort::Quick && !spoiled.is_empty() {
            found.retain(|(_, bounds)| bounds.is_some());
            found.extend(visit(&self.whole, &spoiled)?);
        }
        found.sort_by_key(|&(row, _)| row);
        let anything = || vec![Bound::ANYTHING; self.network.outputs()];
        Ok(found.into_iter().map(|(row, bounds)| (row, bounds.unwrap_or_else(anything))).collect())
    }

    /// `None` if a value may not be finite and the residual is not the whole network.
    fn at_row(
        &self,
        residual: &Residual,
        row: u32,
        mut sum: impl FnMut(usize, &Stage, usize, &[Bound]) -> Bound,
    ) -> Result<Option<Vec<Bound>>> {
        let mut sources: Vec<Bound> =
            (0..self.network.inputs()).map(|column| self.inputs.at(row, column)).collect();
        let mut next = Vec::new();
        for (index, stage) in residual.stages.iter().enumerate() {
            let non_finite = sources.iter().filter(|source| !source.is_finite()).count();
            if non_finite > 0 && !residual.is_whole {
                return Ok(None);
            }
            sources.extend(stage.constants.iter().map(|&constant| Bound::of(constant)));
            let is_hidden = index + 1 < residual.stages.len();
            next.clear();
            for neuron in 0..stage.rows() {
                self.progress.check()?;
                let mut bound = sum(index, stage, neuron, &sources);
                // Any that the neuron does not read meets a zero weight.
                let is_non_finite = |term: &&Term| !sources[term.source as usize].is_finite();
                bound.nan_possible |= non_finite > 0
                    && non_finite > stage.row(neuron).iter().filter(is_non_finite).count();
                next.push(if is_hidden { self.network.activation().range(bound) } else { bound });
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
    let reach = precision.format.add(precision.format.top(), -bias.abs());
    let spans_all = least <= -reach && greatest >= reach;
    if least.is_nan() || greatest.is_nan() || spans_all {
        Bound::ANYTHING
    } else {
        Bound::between(least, greatest)
    }
}
