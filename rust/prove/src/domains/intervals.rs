//! Intervals that contain a network's outputs, over a scope and the activation's band.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Precision};
use exactnet_graph::{LayerPlan, Network, NetworkScope, Spans};
use exactnet_sum::NeuronBounder;
use rayon::prelude::*;

use crate::allowance::Allowance;
use crate::operations::rules;
use crate::specialise::bound::BATCH;
use crate::specialise::{Programs, Subnetwork};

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

/// For each row of `inputs`, intervals that contain each output in every execution of the scope.
pub fn interval_bounds(
    allowance: &Allowance,
    inputs: Spans,
    scope: &NetworkScope,
    effort: Effort,
    progress: &Progress,
) -> Result<Vec<Vec<Bound>>> {
    let rows: Vec<u32> = (0..inputs.low.rows() as u32).collect();
    let found = allowance.network.drive(|network| {
        let bounder = Bounder { network, ..Bounder::new(allowance, inputs, scope, progress)? };
        bounder.bound(&rows, effort, |_, _| true)
    })?;
    Ok(found.into_iter().map(|(_, bounds)| bounds).collect())
}

/// The output bounds at some rows. A row has none if a hidden value there may not be finite and
/// the subnetwork was not whole.
pub type Found = Vec<(u32, Option<Vec<Bound>>)>;
pub type Wanted<'a> = dyn Fn(u32, &[Bound]) -> bool + Sync + 'a;

/// How each neuron is bounded: along one plan's trees, or else over all trees within a budget.
#[derive(Clone, Copy)]
pub struct Method<'a> {
    plans: Option<&'a [LayerPlan]>,
    budget: usize,
}

pub struct Bounder<'a> {
    pub network: &'a Network,
    pub inputs: Spans<'a>,
    pub allowance: &'a Allowance<'a>,
    /// Present when the scope is one plan.
    plans: Option<Vec<LayerPlan>>,
    pub progress: &'a Progress,
}

impl<'a> Bounder<'a> {
    pub fn new(
        allowance: &'a Allowance,
        inputs: Spans<'a>,
        scope: &NetworkScope,
        progress: &'a Progress,
    ) -> Result<Self> {
        let network = allowance.network;
        let plans = scope.only_plan().map(|plan| plan.layers(network)).transpose()?;
        Ok(Self { network, inputs, allowance, plans, progress })
    }

    /// The output bounds at those `rows` that `wanted` accepts, by ascending row.
    pub fn bound(
        &self,
        rows: &[u32],
        effort: Effort,
        wanted: impl Fn(u32, &[Bound]) -> bool + Sync,
    ) -> Result<Vec<(u32, Vec<Bound>)>> {
        let neurons: usize = self.network.widths().skip(1).sum();
        let method = Method {
            plans: self.plans.as_deref().filter(|_| effort != Effort::Quick),
            budget: effort.budget(neurons.saturating_mul(rows.len())),
        };
        let in_whole = |rows: &[u32]| {
            self.at_rows(&Subnetwork::whole(self.network), self.inputs, rows, method, &wanted)
        };
        let mut found =
            match self.network.uniform_activation().filter(|_| !self.allowance.is_deployed) {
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

    pub fn at_rows(
        &self,
        subnetwork: &Subnetwork,
        inputs: Spans,
        rows: &[u32],
        Method { plans, budget }: Method,
        wanted: &Wanted,
    ) -> Result<Found> {
        let Self { network, allowance, progress, .. } = *self;
        let programs = plans.map(|plans| subnetwork.programs(plans, progress)).transpose()?;
        let is_the_network = subnetwork.is_whole && subnetwork.depth() == network.depth();
        let at_row = |bounder: &mut NeuronBounder, &row: &u32| {
            let (activations, programs) = (network.activations(), programs.as_ref());
            let domain = &mut Intervals {
                allowance,
                activations,
                subnetwork,
                plans,
                programs,
                bounder,
                progress,
            };
            let x = (0..inputs.low.columns()).map(|column| inputs.at(row, column)).collect();
            let bounds = match is_the_network {
                true => Some(
                    network.graph().walk(x, |node, x| rules(node).intervals(domain, node, x))?,
                ),
                false => domain.through_subnetwork(x)?,
            };
            progress.advance(1)?;
            Ok(bounds.as_ref().is_none_or(|bounds| wanted(row, bounds)).then_some((row, bounds)))
        };
        let bounder = || NeuronBounder::new(allowance.sum_roundings, budget);
        let found = rows.par_iter().with_min_len(BATCH).map_init(bounder, at_row);
        found.filter_map(Result::transpose).collect()
    }
}

/// What the rules need in order to bound one row.
pub struct Intervals<'a> {
    pub allowance: &'a Allowance<'a>,
    pub activations: &'a [Activation],
    /// The layers, or what is left of some of them.
    pub subnetwork: &'a Subnetwork,
    /// These two are present where the bounds follow one plan.
    plans: Option<&'a [LayerPlan]>,
    pub programs: Option<&'a Programs>,
    pub bounder: &'a mut NeuronBounder,
    pub progress: &'a Progress,
}

impl<'a> Intervals<'a> {
    /// How a layer of the network rounds, if the bounds follow one plan.
    pub fn precision(&self, layer: usize) -> Option<&'a Precision> {
        self.plan(layer).map(|plan| &plan.precision)
    }

    pub fn plan(&self, layer: usize) -> Option<&'a LayerPlan> {
        self.plans.map(|plans| &plans[layer])
    }
}
