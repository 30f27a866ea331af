//! Stage 5: output weights that turn a leaf's level into its target.

mod any;
mod cancelled;
mod fitted;
mod recipes;

use exactnet_base::{Error, Result};
use exactnet_float::{Bound, exponent_of, lowest_bit};
use exactnet_sum::{Execution, Scope};
pub use recipes::Recipes;

use crate::circuit::{Circuit, Node, Term};
use crate::context::Context;
use crate::select::Selected;
use crate::trees::plain_execution;

/// The last two layers.
pub struct Emitter {
    /// Sets of levels, as bit masks. The selector must reach at least one level of each.
    pub needs: Vec<u64>,
    method: Method,
}

enum Method {
    /// A target is a sum that no order changes.
    Recipes(Recipes),
    /// It is a sum that is fitted to this execution's tree.
    Fitted(Execution),
    /// The activation has no zero, so the bias cancels the leaves that are off.
    Cancelled,
}

/// The terms of each output, and its bias.
type Outputs = Vec<(Vec<Term>, f64)>;

pub fn is_power_of_two(level: Bound) -> bool {
    level.point().is_some_and(|level| level != 0.0 && exponent_of(level) == lowest_bit(level))
}

impl Emitter {
    pub fn new(
        context: &Context,
        scope: &Scope,
        targets: impl Iterator<Item = f64>,
    ) -> Result<Self> {
        if context.landmarks.off != 0.0 {
            return Ok(Self { needs: vec![cancelled::need(context)?], method: Method::Cancelled });
        }
        match (Recipes::find(context, targets), plain_execution(context, scope)) {
            (Err(Error::Construction { .. }), Some(execution)) if fitted::applies(context) => {
                Ok(Self { needs: fitted::needs(context), method: Method::Fitted(execution) })
            }
            (recipes, _) => recipes.map(Self::from),
        }
    }

    /// Adds the last hidden layer and the outputs, which it returns. Each leaf has a row of targets.
    pub fn write(
        &self,
        circuit: &mut Circuit,
        context: &Context,
        leaves: &Selected,
        targets: &[&[f64]],
    ) -> Result<Vec<Node>> {
        let outputs = match &self.method {
            Method::Recipes(recipes) => recipes.write(circuit, context, leaves, targets)?,
            Method::Fitted(it) => fitted::write(circuit, context, it, leaves, targets)?,
            Method::Cancelled => cancelled::write(circuit, context, leaves, targets)?,
        };
        let source = outputs.iter().find_map(|(terms, _)| terms.first());
        let layer = source.map_or(leaves.layer, |(node, _)| node.layer) + 1;
        let output = |(terms, bias)| circuit.neuron(layer, terms, bias);
        Ok(outputs.into_iter().map(output).collect())
    }
}

impl From<Recipes> for Emitter {
    fn from(recipes: Recipes) -> Self {
        Self { needs: recipes.needs.clone(), method: Method::Recipes(recipes) }
    }
}
