//! Stage 4: neurons that are on in one leaf only.
//!
//! A leaf sums the comparators that are on where one of its conditions is violated. That is zero
//! inside the leaf in any order, and at least one level outside.

use exactnet_base::{Error, Result};
use exactnet_float::Bound;

use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context, State};
use crate::failure;

/// The neurons that every leaf uses.
#[derive(Clone)]
pub struct Selector {
    /// The first neuron reads all the leaf's comparators, with one weight.
    pub steps: Vec<Affine>,
    /// For each of the activation's levels, a last step that produces it inside the leaf, if any.
    pub landings: Vec<Option<Affine>>,
}

impl Selector {
    /// Adds each leaf's steps before its last, which read its `sources`.
    pub fn add(self, circuit: &mut Circuit, mut sources: Vec<Vec<Node>>) -> Selected {
        let mut layer = sources.iter().flatten().next().map_or(0, |node| node.layer) + 1;
        for &step in &self.steps {
            sources.iter_mut().for_each(|it| *it = vec![circuit.step(layer, step, it)]);
            layer += 1;
        }
        let reached = reached(&self.landings);
        let light = move |circuit: &mut Circuit, leaf: usize, level: usize| {
            circuit.step(layer, self.landings[level].expect("it is reached"), &sources[leaf])
        };
        Selected { layer, reached, light: Box::new(light) }
    }
}

/// A neuron that is off and not zero adds to a sum, so each selector must then read `fan_in` of them.
pub fn pad(context: &Context, circuit: &mut Circuit, sources: &mut [Vec<Node>], fan_in: usize) {
    if context.landmarks.off != 0.0 {
        let layer = sources.iter().flatten().next().map_or(1, |node| node.layer);
        let off = context.constant(context.landmarks.offs[0]);
        let spare: Vec<Node> = (0..fan_in).map(|_| circuit.step(layer, off, &[])).collect();
        sources.iter_mut().for_each(|own| own.extend(&spare[own.len()..]));
    }
}

/// The leaves, up to the layer before the last hidden one.
pub struct Selected {
    /// The number of the last hidden layer.
    pub layer: usize,
    /// The indices of the levels that a leaf's neurons there can have.
    pub reached: Vec<usize>,
    pub light: Box<Light>,
}

/// Adds a neuron that is off outside a leaf, and inside it has the level with the given index.
type Light = dyn Fn(&mut Circuit, usize, usize) -> Node;

/// The indices of the levels that have a last step.
pub fn reached<T>(landings: &[Option<T>]) -> Vec<usize> {
    (0..landings.len()).filter(|&level| landings[level].is_some()).collect()
}

/// `needs` are sets of levels, as bit masks. The selector reaches at least one level of each.
pub fn select(context: &Context, signal: f64, needs: &[u64], fan_in: usize) -> Result<Selector> {
    context.progress.begin("selecting", 1);
    let goal = |state: &State| {
        landings(context, needs, |level| context.land(state, 0, &context.landmarks.levels[level]))
    };
    let start = State { sides: [context.landmarks.off, signal].map(Bound::of), fan_in };
    if let Some(landings) = goal(&start) {
        return Ok(Selector { steps: Vec::new(), landings });
    }
    match context.search(&start, 1, goal)? {
        Some(path) => Ok(Selector { steps: path.steps, landings: path.end }),
        None => Err(no_selector(fan_in)),
    }
}

pub fn no_selector(fan_in: usize) -> Error {
    failure!(Select, "found no neurons that detect when {fan_in} signals are all zero")
}

/// For each of the activation's levels, its last step, such that each of `needs` has one.
pub fn landings<T: Clone>(
    context: &Context,
    needs: &[u64],
    land: impl Fn(usize) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    let mut landings = vec![None; context.landmarks.levels.len()];
    for suitable in needs {
        let mut options = (0..landings.len()).filter(|level| suitable >> level & 1 == 1);
        if options.clone().all(|level| landings[level].is_none()) {
            let (level, step) = options.find_map(|level| Some((level, land(level)?)))?;
            landings[level] = Some(step);
        }
    }
    Some(landings)
}
