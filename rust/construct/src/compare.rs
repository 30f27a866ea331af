//! Stage 3: for each cut, a chain of neurons that ends in exactly 0 on one side and one level on
//! the other.

use exactnet_base::Result;
use exactnet_float::Bound;
use rustc_hash::FxHashMap;

use crate::candidates::{Gap, magnitude};
use crate::chains::{Chain, ChainFinder, Ending, Funnel};
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context, State};
use crate::landmarks::Plateau;
use crate::partition::{Condition, Cut, Leaf};
use crate::separate::Feature;
use crate::{distinct, failure};

/// The last step of a chain in both polarities: `fork[i]` returns the level on side `i`, and zero
/// on the other.
pub type Fork = [Affine; 2];

/// How the network writes a truth value: exactly zero for false, and `level` for true. `fork[0]`
/// negates such a value, and `fork[1]` copies it to the next layer.
pub struct Signal {
    pub level: f64,
    pub plateau: Plateau,
    pub fork: Fork,
}

impl Signal {
    pub fn find(context: &Context) -> Result<Self> {
        if context.landmarks.offs.is_empty() {
            return Err(failure!(
                Compare,
                "found no input at which the activation is exactly zero"
            ));
        }
        let signal = |&plateau: &Plateau| {
            let state = State::new([Bound::of(context.landmarks.off), plateau.results]);
            let level = plateau.results.point()?;
            Some(Self { level, plateau, fork: fork(context, &state, &plateau)? })
        };
        let found = context.landmarks.levels.iter().find_map(signal);
        found.ok_or_else(|| {
            failure!(Compare, "found no value of the activation that can serve as a signal")
        })
    }
}

fn fork(context: &Context, state: &State, level: &Plateau) -> Option<Fork> {
    Some([context.land(state, 0, level)?, context.land(state, 1, level)?])
}

impl Ending for Signal {
    type End = Fork;

    fn after(&self, context: &Context, state: &State) -> Option<Fork> {
        fork(context, state, &self.plateau)
    }

    fn serves(&self, context: &Context, fork: Fork, side: usize, values: Bound) -> bool {
        let outcome = |step| context.apply(step, values)?.point();
        outcome(fork[side]) == Some(self.level)
            && outcome(fork[1 - side]) == Some(context.landmarks.off)
    }
}

/// A chain for each cut, ascending. All funnels have the same number of steps.
pub struct Comparators {
    cuts: Vec<Cut>,
    chains: Vec<Chain>,
    funnels: Vec<Funnel<Fork>>,
}

impl Comparators {
    /// Adds the comparators, which read the neuron `feature(circuit, index)`. Returns, for each leaf,
    /// the neurons of which some is on exactly outside it.
    pub fn add(
        &self,
        circuit: &mut Circuit,
        feature: impl Fn(&mut Circuit, usize) -> Node,
        leaves: &[Leaf],
    ) -> Vec<Vec<Node>> {
        let mut sources = FxHashMap::default();
        let before_fork = |(cut, chain): (&Cut, &Chain)| {
            let index = cut.feature as usize;
            let source = *sources.entry(index).or_insert_with(|| feature(circuit, index));
            chain.add(circuit, source, &self.funnels)
        };
        let ends: Vec<Node> = self.cuts.iter().zip(&self.chains).map(before_fork).collect();

        let conditions = leaves.iter().flat_map(|leaf| &leaf.conditions);
        let violations = distinct(conditions.map(|condition| condition.opposite()));
        let detector = |&Condition { cut, side }: &Condition| {
            let index = self.cuts.partition_point(|&other| other < cut);
            let Chain { funnel, below, .. } = self.chains[index];
            circuit.chain(ends[index], &[self.funnels[funnel].end[below ^ side]])
        };
        let detectors: Vec<Node> = violations.iter().map(detector).collect();
        let detector_of = |condition: &Condition| {
            detectors[violations.partition_point(|&other| other < condition.opposite())]
        };
        leaves.iter().map(|leaf| leaf.conditions.iter().map(detector_of).collect()).collect()
    }
}

pub fn compare(
    context: &Context,
    signal: &Signal,
    features: &[Feature],
    leaves: &[Leaf],
) -> Result<Comparators> {
    let cuts = distinct(leaves.iter().flat_map(|leaf| &leaf.conditions).map(|it| it.cut));
    let state_of =
        |cut: &Cut| State::cut(&features[cut.feature as usize].cells, cut.cell as usize + 1);
    let states: Vec<State> = cuts.iter().map(state_of).collect();
    let (chains, funnels) = chains(context, signal, &states)?;
    Ok(Comparators { cuts, chains, funnels })
}

/// A chain for each state, and the funnels that they share.
pub fn chains(
    context: &Context,
    signal: &Signal,
    states: &[State],
) -> Result<(Vec<Chain>, Vec<Funnel<Fork>>)> {
    context.progress.begin("comparing", states.len());
    let mut finder = ChainFinder::new(context, signal);
    // The hardest cut goes first: its chain sets the depth, and its funnel serves most other cuts.
    if let Some(state) = states.iter().max_by_key(|state| hardness(state)) {
        finder.chain(state, None)?;
    }
    let chain = |state| context.progress.advance(1).and_then(|()| finder.chain(state, None));
    let chains = states.iter().map(chain).collect::<Result<_>>()?;

    let depth = finder.depth();
    let mut funnels = finder.funnels;
    for funnel in funnels.iter_mut().filter(|funnel| funnel.steps.len() < depth) {
        funnel.steps.push(funnel.end[1]);
        funnel.steps.resize(depth, signal.fork[1]);
        funnel.end = signal.fork;
    }
    Ok((chains, funnels))
}

/// How many bits wider than the gap the two sides are, together.
fn hardness(state: &State) -> i32 {
    let gap = Gap::new(state.sides);
    let bits = |side: Bound| (magnitude(side.width()) - magnitude(gap.size())).max(0);
    bits(gap.below) + bits(gap.above)
}
