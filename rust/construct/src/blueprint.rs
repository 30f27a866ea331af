//! The stages of the sparse layout, run for every table on a domain at once.
//!
//! If each point has a leaf of its own, and each value can be emitted from a leaf, then only the
//! output weights depend on the table. Nothing here is proved: the caller checks the parts.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Layer, LayerBuilder, Table};
use exactnet_sum::Scope;

use crate::circuit::{Circuit, Node};
use crate::compare::{Chain, Funnel, Signal, chains};
use crate::context::{Context, State};
use crate::emit::{is_power_of_two, suitable_levels};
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
    /// Sets of levels, as bit masks. The selector must reach at least one level of each.
    needs: Vec<u64>,
}

impl<'a> Designer<'a> {
    pub fn new(
        activation: &'a Activation,
        targets: &'a Targets,
        progress: &'a Progress,
    ) -> Result<Self> {
        let context = Context::new(activation, &Scope::ANY_ORDER, progress)?;
        let signal = Signal::find(&context)?;
        let powers_in = |range: &Bound| {
            context.levels_where(|level| is_power_of_two(level) && range.includes(level.abs()))
        };
        let mut needs: Vec<u64> = targets.powers.iter().map(powers_in).collect();
        if needs.contains(&0) {
            return Err(failure!(Emit, "found no powers of two among the activation's values"));
        }
        needs.extend(suitable_levels(&context, targets.values.iter().copied())?);
        Ok(Self { context, signal, targets, needs })
    }

    /// Features, and a leaf for each of the table's inputs.
    pub fn leaves(&self, table: &Table) -> Result<(Vec<Feature>, Vec<Leaf>)> {
        let points = Points { table, any_targets: true };
        let features = separate(&self.context, &points)?.map_err(|pair| pair.failure(table))?;
        partition(&points, &features, self.context.progress).map(|leaves| (features, leaves))
    }

    /// The parts for cuts with these two sides each, and leaves of up to `fan_in` conditions.
    pub fn blueprint(&self, cuts: &[[Bound; 2]], fan_in: usize) -> Result<Blueprint> {
        let Self { context, signal, targets, needs } = self;
        let selector = select(context, signal.level, needs, fan_in)?;
        let states: Vec<State> = cuts.iter().copied().map(State::new).collect();
        let (chains, funnels) = chains(context, signal, &states)?;

        // A target takes at most two terms, so two copies of each level serve all.
        let (landings, mut circuit) = (selector.reached(context), Circuit::new(fan_in));
        let mut sources: Vec<Node> = (0..fan_in).map(Node::input).collect();
        for &step in &selector.steps {
            sources = vec![circuit.step(sources[0].layer + 1, step, &sources)];
        }
        let mut levels = Vec::new();
        for &(level, step) in landings.iter().flat_map(|landing| [landing; 2]) {
            circuit.step(sources[0].layer + 1, step, &sources);
            levels.push(level);
        }
        let mut outputs = LayerBuilder::default();
        for &target in &targets.values {
            let (index, emission) = context.first_emission(&landings, target);
            outputs.push((2 * index as u32..).zip(emission.weights().iter().copied()), 0.0);
        }
        let (selector, outputs) = (circuit.finish(), outputs.finish(levels.len()));
        let funnels = funnels.iter().map(layers_of).collect();
        Ok(Blueprint { signal: signal.level, chains, funnels, selector, levels, outputs })
    }
}

fn layers_of(funnel: &Funnel) -> Vec<Layer> {
    let mut circuit = Circuit::new(1);
    let last = circuit.chain(Node::input(0), &funnel.steps);
    funnel.fork.iter().for_each(|&step| _ = circuit.chain(last, &[step]));
    circuit.finish()
}
