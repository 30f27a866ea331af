//! Stage 5: output weights that turn a leaf's level into its target.

mod several;
mod single;

use exactnet_base::{Error, Result};
use exactnet_float::{exponent_of, lowest_bit};
use exactnet_sum::{Execution, Scope};
pub use single::suitable_levels;

use crate::assemble::Assembly;
use crate::context::{Context, Step};
use crate::select::Selector;

/// The last two layers.
pub struct Emitter {
    /// Sets of levels, as bit masks. The selector must reach at least one level of each.
    pub needs: Vec<u64>,
    /// Present if targets take several terms, which are fitted to this execution's tree.
    fitted_to: Option<Execution>,
}

/// Each level that the selector reaches, with the step that gives it inside a leaf.
type Landings = [(f64, Step)];
/// For each output, its sources and weights.
type Outputs = Vec<Vec<(u32, f64)>>;

pub fn is_power_of_two(level: f64) -> bool {
    exponent_of(level) == lowest_bit(level)
}

impl Emitter {
    pub fn new(
        context: &Context,
        scope: &Scope,
        targets: impl Iterator<Item = f64>,
    ) -> Result<Self> {
        match (suitable_levels(context, targets), scope.only_execution()) {
            (Err(Error::Construction { .. }), Some(execution))
                if several::applies(context, &execution) =>
            {
                Ok(Self { needs: several::needs(context), fitted_to: Some(execution) })
            }
            (needs, _) => Ok(Self { needs: needs?, fitted_to: None }),
        }
    }

    /// For targets that are added to one another. A product that only rounds to its target would
    /// bring its error into a fused or wide sum, so only levels that are powers of two serve.
    pub fn without_rounding(context: &Context, targets: impl Iterator<Item = f64>) -> Result<Self> {
        Ok(Self {
            needs: single::levels_among(context, targets, is_power_of_two)?,
            fitted_to: None,
        })
    }

    /// Adds the selectors, which read each leaf's `sources`, and the output layer.
    pub fn write(
        &self,
        layers: &mut Assembly,
        context: &Context,
        selector: &Selector,
        targets: &[&[f64]],
        mut sources: Vec<Vec<u32>>,
    ) -> Result<()> {
        for &step in &selector.steps {
            context.progress.check()?;
            for sources in &mut sources {
                *sources = vec![layers.neuron(step, sources)];
            }
            layers.close_layer();
        }
        let landings = context.levels().zip(&selector.landings);
        let landings: Vec<_> = landings.filter_map(|(level, &step)| Some((level, step?))).collect();
        let outputs = match &self.fitted_to {
            Some(execution) => {
                several::write(layers, context, execution, &landings, targets, &sources)?
            }
            None => single::write(layers, context, &landings, targets, &sources)?,
        };
        layers.close_layer();
        layers.outputs(outputs);
        Ok(())
    }
}
