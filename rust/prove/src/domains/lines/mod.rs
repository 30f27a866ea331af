//! Bounds by linear relaxation, with an error term for every rounding.
//!
//! Each value of the network is enclosed between two lines in its layer's exact sum. Substituting
//! those backwards gives bounds in which an error grows by the network's slope, and not by the
//! product of the weights' norms as it does in intervals. This is the method of Singh et al., "An
//! abstract domain for certifying neural networks", 2019. `docs/proofs/linear-bounds.md` has the
//! argument.

pub mod ascent;
pub mod backward;
pub mod bends;
pub mod line;
mod relaxation;
mod stages;
#[cfg(test)]
#[path = "../../../tests/unit/lines/mod.rs"]
mod tests;

use exactnet_base::Progress;
use exactnet_float::Bound;
use exactnet_graph::{Node, Operation};

use self::line::share_of;
pub use self::relaxation::{Logits, Plane, Relaxation};
pub use self::stages::{Detail, Enclosed, Lines, Source, Unsettled};
use crate::allowance::Allowance;
use crate::operations::activation::curve::Curve;
use crate::operations::joint::{joint, softmax};
use crate::operations::rules;

/// The most entries in all the stages' links.
const MOST_ENTRIES: usize = 1 << 25;
/// Past `FEW_ENTRIES`, a network is sparse if under one in this many of its parameters is a weight.
const MOST_WASTE: usize = 32;
const FEW_ENTRIES: usize = 1 << 16;
/// The most neurons of a sparse network. The work on one box grows with the square of their number.
const MOST_SPARSE_NEURONS: usize = 1 << 16;

/// A network and a scope, made ready for relaxing on many boxes.
pub struct Relaxer<'a> {
    pub allowance: &'a Allowance<'a>,
    pub curves: Vec<Curve<'a>>,
    /// A sum in `f64` with a term for every value of the network errs by less than half this share
    /// of its terms' sizes, in any order.
    pub share: f64,
    /// A sparse network is worth relaxing only where a box or a property needs it.
    pub is_sparse: bool,
    is_dense_chain: bool,
    /// Whether the lines of some node depend on the ranges of several values.
    has_curved_joints: bool,
    progress: &'a Progress,
}

impl<'a> Relaxer<'a> {
    /// `None` if the network is too large.
    pub fn new(allowance: &'a Allowance, progress: &'a Progress) -> Option<Self> {
        let (network, graph) = (allowance.network, allowance.network.graph());
        let full = usize::try_from(network.parameter_count()).unwrap_or(usize::MAX);
        let of_link = |node: &Node| match node.operation {
            Operation::Affine(_) => 0,
            _ => node.width.saturating_mul(node.operation.terms().unwrap_or(0)),
        };
        let is_sparse = full > (MOST_WASTE * network.weight_count()).max(FEW_ENTRIES);
        let weights = if is_sparse { network.weight_count() } else { full };
        let entries = graph.nodes().iter().map(of_link).fold(weights, usize::saturating_add);
        (!is_sparse || network.widths().sum::<usize>() <= MOST_SPARSE_NEURONS).then_some(())?;
        (entries <= MOST_ENTRIES && graph.size() <= MOST_ENTRIES).then_some(())?;
        let mut layers = graph.nodes().iter().filter(|node| node.operation.as_layer().is_some());
        layers.try_for_each(|node| allowance.weights(node).map(drop))?;

        let curve =
            |(index, own)| Curve::new(allowance.envelope(index).map_or(own, |it| &it.reference));
        // Each reader of a result may make a stage of it, and may have two terms for each value.
        let reads = (0..graph.nodes().len()).map(|it| graph.readers(it) * graph.width(it));
        let values = match graph.is_chain() {
            true => network.widths().sum(),
            false => 2 * (graph.size() + reads.sum::<usize>()),
        };
        Some(Self {
            allowance,
            curves: network.activations().iter().enumerate().map(curve).collect(),
            share: share_of(values),
            is_sparse,
            is_dense_chain: graph.is_chain() && !is_sparse,
            has_curved_joints: graph.nodes().iter().filter_map(joint).any(|it| it.is_curved()),
            progress,
        })
    }

    /// The relaxation on a box, whose ends are values of the format. `None` if some value there may
    /// not be finite.
    ///
    /// With the relaxation of a box `around` this one, only the sums that matter are bounded anew.
    pub fn relax<'r>(
        &'r self,
        inputs: &'r [Bound],
        around: Option<&'r Relaxation>,
        detail: Detail<'r>,
    ) -> Option<Relaxation> {
        let (graph, mut domain) =
            (self.allowance.network.graph(), Lines::new(self, inputs, around, detail));
        let input = domain.for_readers(Source::Input.into(), 0)?;
        let outputs = graph.walk(input, |node, x| {
            let result = rules(node).lines(&mut domain, node, x);
            result.and_then(|it| domain.for_readers(it, node.number)).ok_or(())
        });
        let outputs = outputs.ok()?;
        domain.settle(&outputs)?;
        if let (Source::Joint(node, operands), []) = (&outputs.source, &outputs.steps[..])
            && let Operation::Softmax(softmax) = node.operation
            && softmax.length == node.width
        {
            let leads =
                softmax::leads(&softmax, self.allowance, domain.relaxation.values(operands[0]));
            domain.relaxation.logits = leads.map(|leads| Logits { stage: operands[0], leads });
        }
        Some(domain.relaxation)
    }
}
