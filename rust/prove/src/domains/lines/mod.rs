//! Bounds by linear relaxation, with an error term for every rounding.
//!
//! Each value of the network is enclosed between two lines in its layer's exact sum. Substituting
//! those backwards gives bounds in which an error grows by the network's slope, and not by the
//! product of the weights' norms as it does in intervals. This is the method of Singh et al., "An
//! abstract domain for certifying neural networks", 2019. `docs/trained.md` has the argument.

pub mod backward;
pub mod line;
mod relaxation;
#[cfg(test)]
#[path = "../../../tests/unit/lines.rs"]
mod tests;

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, power_of_two};
use exactnet_graph::{Layer, Network};
use exactnet_sum::{NeuronBounder, Roundings, Scope};

use self::backward::Stage;
use self::line::{Enclosure, LARGEST};
pub use self::relaxation::{Plane, Relaxation};
use crate::operations::activation::curve::Curve;
use crate::operations::affine::weights::Weights;
use crate::operations::{Pointwise, rules};

/// The most entries in all the layers' full matrices.
const MOST_ENTRIES: usize = 1 << 25;
/// Past `FEW_ENTRIES`, at least one in this many must be a weight.
const MOST_WASTE: usize = 32;
const FEW_ENTRIES: usize = 1 << 16;

/// A network and a scope, made ready for relaxing on many boxes.
pub struct Relaxer<'a> {
    network: &'a Network,
    pub roundings: Roundings,
    pub weights: Vec<Weights>,
    pub curves: Vec<Curve<'a>>,
    /// A sum in `f64` with a term for every value of the network errs by less than half this share
    /// of its terms' sizes, in any order.
    pub share: f64,
    progress: &'a Progress,
}

/// Lines around one value.
#[derive(Clone, Copy)]
pub struct Enclosed {
    pub enclosure: Enclosure,
    /// Whether a narrower range of the base would give no better lines.
    pub is_straight: bool,
}

/// A node's result before it is enclosed. Whether a sum is worth bounding tightly depends on the
/// steps that follow it, so it waits until a layer reads it or the walk ends.
#[derive(Clone, Default)]
pub struct Unsettled<'a> {
    /// The layer that it starts from, with its index, or `None` for the input.
    pub layer: Option<(usize, &'a Layer)>,
    pub steps: Vec<&'a dyn Pointwise>,
    pub feeds_a_layer: bool,
}

/// The relaxation on one box, while it is built.
pub struct Lines<'a> {
    relaxer: &'a Relaxer<'a>,
    inputs: &'a [Bound],
    around: Option<&'a Relaxation>,
    bounder: Option<NeuronBounder>,
    relaxation: Option<Relaxation>,
}

impl Lines<'_> {
    /// Encloses a result, as the relaxation's next stage.
    pub fn settle(&mut self, unsettled: &Unsettled) -> Option<()> {
        let Self { relaxer, inputs, around, bounder, relaxation } = self;
        relaxer.progress.check().ok()?;
        let Some(layer) = unsettled.layer else {
            return relaxer.start(inputs, unsettled).map(|first| *relaxation = Some(first));
        };
        relaxer.add_layer(layer, unsettled, relaxation.as_mut()?, *around, bounder.as_mut())
    }
}

impl<'a> Relaxer<'a> {
    /// `None` if the network is too large or too sparse for full matrices.
    pub fn new(
        network: &'a Network,
        scope: &Scope,
        progress: &'a Progress,
    ) -> Result<Option<Self>> {
        let roundings = scope.roundings(network.format())?;
        let entries = usize::try_from(network.parameter_count()).unwrap_or(usize::MAX);
        if entries > (MOST_WASTE * network.weight_count()).clamp(FEW_ENTRIES, MOST_ENTRIES) {
            return Ok(None);
        }
        let weights = network.layers().map(|layer| Weights::new(layer, &roundings));
        Ok(weights.collect::<Option<_>>().map(|weights| Self {
            network,
            roundings,
            weights,
            curves: network.activations().iter().map(Curve::new).collect(),
            share: (network.widths().sum::<usize>() + 16) as f64 * power_of_two(-52),
            progress,
        }))
    }

    /// The relaxation on a box, whose ends are values of the format. `None` if some value there may
    /// not be finite.
    ///
    /// With the relaxation of a box `around` this one, only the sums that matter are bounded anew.
    /// With a `budget`, each neuron is also bounded term by term, as [`NeuronBounder`] does.
    pub fn relax(
        &self,
        inputs: &[Bound],
        around: Option<&Relaxation>,
        budget: Option<usize>,
    ) -> Option<Relaxation> {
        let bounder = budget.map(|budget| NeuronBounder::new(self.roundings, budget));
        let mut domain = Lines { relaxer: self, inputs, around, bounder, relaxation: None };
        let (graph, input) = (self.network.graph(), Unsettled::default());
        let outputs =
            graph.walk(input, |node, x| rules(node).lines(&mut domain, node, x).ok_or(()));
        domain.settle(&outputs.ok()?)?;
        domain.relaxation
    }

    fn start(&self, inputs: &[Bound], unsettled: &Unsettled) -> Option<Relaxation> {
        let enclose = |(column, &input): (usize, &Bound)| {
            let own = Enclosure::along(1.0, 0.0, input);
            Some(self.after_steps(unsettled, column, own, input)?.enclosure)
        };
        let all: Vec<Enclosure> = inputs.iter().enumerate().map(enclose).collect::<Option<_>>()?;
        let columns = varying(&all);
        let with_room =
            |&column: &usize| all[column].with_room(self.share, inputs[column].magnitude());
        let enclosures = columns.iter().map(with_room).collect();
        let stage = Stage { columns, enclosures, weights: Default::default() };
        Some(Relaxation::new(inputs, stage, all.iter().map(|it| it.range).collect(), self.share))
    }

    /// One value after its steps. If a layer reads it, it is the operand that the products share.
    #[inline]
    pub fn after_steps(
        &self,
        unsettled: &Unsettled,
        column: usize,
        own: Enclosure,
        base: Bound,
    ) -> Option<Enclosed> {
        let is_in_reach = |it: &Enclosure| it.range.is_finite() && it.range.magnitude() <= LARGEST;
        let (mut enclosure, mut is_straight) = (Some(own).filter(is_in_reach)?, true);
        for step in &unsettled.steps {
            let next = step.enclose(self, column, enclosure.range)?;
            is_straight &= next.is_straight;
            enclosure = Some(enclosure.then(next.enclosure, base)).filter(is_in_reach)?;
        }
        if unsettled.feeds_a_layer && self.roundings.operand_format().is_some() {
            let x = enclosure.range;
            let converted = Enclosure::along(1.0, 0.0, self.roundings.converted(x));
            Some(converted).filter(is_in_reach)?;
            if self.roundings.converts_alike() {
                enclosure =
                    enclosure.then(converted.widened(self.roundings.conversion_distance(x)), base);
            }
        }
        Some(Enclosed { enclosure, is_straight })
    }
}

/// The places of the values that are not constant.
pub fn varying(enclosures: &[Enclosure]) -> Vec<usize> {
    (0..enclosures.len()).filter(|&place| enclosures[place].range.point().is_none()).collect()
}
