//! Running the stages for every table on a domain at once, without writing a network out.
//!
//! If each point can have a leaf of its own, and each value can be emitted from a leaf, then only
//! the output weights depend on the table.

use exactnet_activation::Activation;
use exactnet_base::{ConstructionStage, Progress, Result};
use exactnet_float::{Bound, Overflow};
use exactnet_graph::Table;
use exactnet_sum::Scope;

use crate::compare::{Signal, chains, compare};
use crate::context::{Context, State, Step};
use crate::emit::{is_power_of_two, suitable_levels};
use crate::partition::{fan_in, partition};
use crate::points::Points;
use crate::select::select;
use crate::separate::separate;
use crate::{Built, failure};

/// First-layer neurons, each with the input that it reads.
pub type Features = Vec<(usize, Step)>;

fn context<'a>(activation: &'a Activation, progress: &'a Progress) -> Result<Context<'a>> {
    let roundings = Scope::ANY_ORDER.roundings(activation.format())?;
    Context::new(activation, roundings, progress)
}

/// Neurons with results in `allowed` that tell all of the table's inputs apart.
pub fn features(
    table: &Table,
    activation: &Activation,
    allowed: Bound,
    progress: &Progress,
) -> Result<Built<Features>> {
    let context = Context { allowed, ..context(activation, progress)? };
    let features = separate(&context, &Points { table, any_targets: true })?;
    Ok(features.map(|features| features.iter().map(|each| (each.axis, each.step)).collect()))
}

/// Succeeds if a network can be built for any targets at the table's inputs, under every order.
pub fn can_build_any(table: &Table, activation: &Activation, progress: &Progress) -> Result<()> {
    let (context, points) = (context(activation, progress)?, Points { table, any_targets: true });
    let (signal, needs) = (Signal::find(&context)?, needs_of_all_targets(&context)?);
    let features = separate(&context, &points)?.map_err(|pair| pair.failure(table))?;
    let leaves = partition(&points, &features, progress)?;
    select(&context, signal.level, &needs, fan_in(&leaves))?;
    compare(&context, &signal, &features, &leaves).map(drop)
}

/// The same for a line that has a first-layer neuron for each cut, with results within `sides`.
pub fn can_build_any_from_cuts(
    sides: &[[Bound; 2]],
    activation: &Activation,
    progress: &Progress,
) -> Result<()> {
    let context = context(activation, progress)?;
    let signal = Signal::find(&context)?;
    select(&context, signal.level, &needs_of_all_targets(&context)?, 2)?;
    let states: Vec<State> = sides.iter().copied().map(State::new).collect();
    chains(&context, &signal, &states).map(drop)
}

fn needs_of_all_targets(context: &Context) -> Result<Vec<u64>> {
    let format = context.format;
    // A saturating format may encode an infinity, but no sum gives one.
    let saturates = format.overflow() == Overflow::Saturate;
    let top = if saturates { format.greatest() } else { format.top() };
    if context.activation.is_tabulated() {
        let ranks = 1..=format.rank(top);
        return suitable_levels(context, format.values_at(ranks).into_iter());
    }
    // Too many to try, but powers of two scale exactly: a level of 1 or less emits the lesser
    // targets, and one of 1 or more the greater.
    let powers_within = |least: f64, most: f64| {
        let levels = context.landmarks.levels.iter().map(|level| level.value.abs()).enumerate();
        let powers =
            levels.filter(|&(_, level)| is_power_of_two(level) && least <= level && level <= most);
        match powers.map(|(index, _)| 1 << index).sum() {
            0 => Err(failure(
                ConstructionStage::Emit,
                "found no powers of two among the activation's values",
            )),
            mask => Ok(mask),
        }
    };
    let least = (16.0 * format.least_normal() / format.greatest()).clamp(1.0 / 16.0, 1.0);
    let finite = vec![powers_within(least, 1.0)?, powers_within(1.0, 16.0)?];
    Ok([finite, suitable_levels(context, [top].into_iter())?].concat())
}
