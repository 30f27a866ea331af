//! The stages of the sparse layout, run for every table on a domain at once.
//!
//! If each point has a leaf of its own, and each value can be emitted from a leaf, then only the
//! output weights depend on the table. Nothing here is proved: the caller checks the parts.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Layer, LayerBuilder, Table};
use exactnet_sum::Scope;
use rustc_hash::FxHashMap;

use crate::chains::{Chain, Funnel};
use crate::circuit::{Circuit, Node};
use crate::compare::{Fork, Signal, chains};
use crate::context::{Context, State};
use crate::emit::{Recipes, is_power_of_two};
use crate::partition::{Leaf, partition};
use crate::points::Points;
use crate::select::select;
use crate::separate::{Feature, separate};
use crate::{Built, failure};

/// Features with results in `allowed` that separate all of the table's inputs.
pub fn features(
    table: &Table,
    activation: &Activation,
    allowed: Bound,
    progress: &Progress,
) -> Result<Built<Vec<Feature>>> {
    let context = Context { allowed, ..Context::new(activation, &Scope::ANY_ORDER, progress)? };
    separate(&context, &Points { table, any_targets: true })
}

/// What a leaf must be able to emit.
pub struct Targets {
    pub values: Vec<f64>,
    /// Each of these ranges must contain the magnitude of a level that is a power of two.
    pub powers: Vec<Bound>,
}

/// The small networks that follow the features. Their layers are hidden ones, apart from `outputs`.
pub struct Blueprint {
    /// The value of a comparator that is on.
    pub signal: f64,
    /// For each cut, the first neuron of its comparator and the funnel that follows.
    pub chains: Vec<Chain>,
    /// Each has one input. Its last layer has a neuron for each side, which is on only there.
    pub funnels: Vec<Vec<Layer>>,
    /// Reads a leaf's comparators. Its last layer is `levels` if all are off, and otherwise zero.
    pub selector: Vec<Layer>,
    pub levels: Vec<f64>,
    /// Turns `levels` into each of [`Targets::values`].
    pub outputs: Layer,
}

/// Searches for parts that work under every order.
pub struct Designer<'a> {
    context: Context<'a>,
    signal: Signal,
    targets: &'a Targets,
    recipes: Recipes,
    /// Sets of levels, as bit masks. The selector must reach at least one level of each.
    needs: Vec<u64>,
}

impl<'a> Designer<'a> {
    pub fn new(
        activation: &'a Activation,
        targets: &'a Targets,
        progress: &'a Progress,
    ) -> Result<Self> {
        let mut context = Context::new(activation, &Scope::ANY_ORDER, progress)?;
        // A blueprint states each level as one value.
        context.landmarks.levels.retain(|level| level.results.is_single());
        let signal = Signal::find(&context)?;
        let powers_in = |range: &Bound| {
            context
                .levels_where(|level| is_power_of_two(level) && range.includes(level.magnitude()))
        };
        let mut needs: Vec<u64> = targets.powers.iter().map(powers_in).collect();
        if needs.contains(&0) {
            return Err(failure!(Emit, "found no powers of two among the activation's values"));
        }
        let recipes = Recipes::find(&context, targets.values.iter().copied())?;
        needs.extend(&recipes.needs);
        Ok(Self { context, signal, targets, recipes, needs })
    }

    /// Features, and a leaf for each of the table's inputs.
    pub fn leaves(&self, table: &Table) -> Result<(Vec<Feature>, Vec<Leaf>)> {
        let points = Points { table, any_targets: true };
        let features = separate(&self.context, &points)?.map_err(|pair| pair.failure(table))?;
        partition(&points, &features, self.context.progress).map(|leaves| (features, leaves))
    }

    /// The parts for cuts with these two sides each, and leaves of up to `fan_in` conditions.
    pub fn blueprint(&self, cuts: &[[Bound; 2]], fan_in: usize) -> Result<Blueprint> {
        let Self { context, signal, targets, recipes, needs } = self;
        let selector = select(context, signal.level, needs, fan_in)?;
        let states: Vec<State> = cuts.iter().copied().map(State::new).collect();
        let (chains, funnels) = chains(context, signal, &states)?;

        let mut circuit = Circuit::new(fan_in);
        let leaf = selector.add(&mut circuit, vec![(0..fan_in).map(Node::input).collect()]);
        // Each level's first copy is there even if no target reads it, since `powers` may ask for it.
        let (mut levels, mut columns) = (Vec::new(), FxHashMap::default());
        let mut column = |level: usize, copy: usize| {
            *columns.entry((level, copy)).or_insert_with(|| {
                (leaf.light)(&mut circuit, 0, level);
                levels.push(context.landmarks.levels[level].value());
                levels.len() as u32 - 1
            })
        };
        leaf.reached.iter().for_each(|&level| _ = column(level, 0));
        let mut outputs = LayerBuilder::default();
        for &target in &targets.values {
            let emission = recipes.emission(context, &leaf.reached, target).into_iter().enumerate();
            let mut terms = Vec::from_iter(emission.map(|(copy, (it, w))| (column(it, copy), w)));
            terms.sort_by_key(|&(column, _)| column);
            outputs.push(terms, 0.0);
        }
        let (selector, outputs) = (circuit.finish(), outputs.finish(levels.len()));
        let funnels = funnels.iter().map(layers_of).collect();
        Ok(Blueprint { signal: signal.level, chains, funnels, selector, levels, outputs })
    }
}

fn layers_of(funnel: &Funnel<Fork>) -> Vec<Layer> {
    let mut circuit = Circuit::new(1);
    let last = circuit.chain(Node::input(0), &funnel.steps);
    funnel.end.iter().for_each(|&step| _ = circuit.chain(last, &[step]));
    circuit.finish()
}
