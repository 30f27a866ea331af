//! Stage 5: output weights that turn a leaf's level into its target.

mod several;
mod single;

use exactnet_base::{Error, Result};
use exactnet_float::{exponent_of, lowest_bit};
use exactnet_sum::{Execution, Scope};
pub use single::suitable_levels;

use crate::circuit::{Circuit, Node, Term};
use crate::context::{Affine, Context};
use crate::select::Selector;

/// The last two layers.
pub struct Emitter {
    /// Sets of levels, as bit masks. The selector must reach at least one level of each.
    pub needs: Vec<u64>,
    /// Present if targets take several terms, which are fitted to this execution's tree.
    fitted_to: Option<Execution>,
}

/// The leaves, up to the layer before the last hidden one.
struct Leaves<'a> {
    /// The number of the last hidden layer.
    layer: usize,
    /// Each level that the selector reaches, with the step that gives it inside a leaf.
    landings: Vec<(f64, Affine)>,
    targets: &'a [&'a [f64]],
    /// What each leaf's neurons in the last hidden layer read.
    sources: Vec<Vec<Node>>,
}

/// The terms of each output.
type Outputs = Vec<Vec<Term>>;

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

    /// An emitter for targets that are added together. A rounded product would bring its error
    /// into a fused or wide sum, so only levels that are powers of two serve.
    pub fn without_rounding(context: &Context, targets: impl Iterator<Item = f64>) -> Result<Self> {
        Ok(Self {
            needs: single::levels_among(context, targets, is_power_of_two)?,
            fitted_to: None,
        })
    }

    /// Adds the selectors, which read each leaf's `sources`, and the outputs, which it returns.
    pub fn write(
        &self,
        circuit: &mut Circuit,
        context: &Context,
        selector: &Selector,
        targets: &[&[f64]],
        mut sources: Vec<Vec<Node>>,
    ) -> Result<Vec<Node>> {
        let mut layer = sources.iter().flatten().next().map_or(0, |node| node.layer) + 1;
        for &step in &selector.steps {
            context.progress.check()?;
            sources.iter_mut().for_each(|it| *it = vec![circuit.step(layer, step, it)]);
            layer += 1;
        }
        let leaves = &Leaves { layer, landings: selector.reached(context), targets, sources };
        let outputs = match &self.fitted_to {
            Some(execution) => several::write(circuit, context, execution, leaves)?,
            None => single::write(circuit, context, leaves)?,
        };
        Ok(outputs.into_iter().map(|terms| circuit.neuron(layer + 1, terms, 0.0)).collect())
    }
}
