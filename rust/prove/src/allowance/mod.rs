//! What a scope allows each node of one network.
//!
//! Every scope has its [`Roundings`]. The scope "deployed" also lets a runtime fold shifts and scales
//! (`folding`), use its own kernels (`envelope`), and correct the constants of a GELU (`gelu`).
//! `docs/proofs/deployed.md` has the argument.

mod constants;
mod envelope;
mod folding;
mod gelu;

use std::sync::OnceLock;

use exactnet_base::{Progress, Result, reject};
use exactnet_float::{Bound, Format, Operator, Rounding, power_of_two};
use exactnet_graph::{Network, NetworkScope, Node};
pub use exactnet_sum::MARGIN;
use exactnet_sum::Roundings;

pub use self::envelope::{EXP_ERROR, Envelope, KERNEL_UNDERFLOW};
pub use self::folding::Fold;
use crate::operations::affine::weights::Weights;

/// The unit roundoff of float32, in which runtimes compute their kernels.
pub const FLOAT32_UNIT: f64 = power_of_two(-24);

pub struct Allowance<'a> {
    pub(crate) network: &'a Network,
    pub(crate) roundings: Roundings,
    /// The roundings of a sum of products that is not folded. Runtimes store it in float32 at most.
    pub(crate) sum_roundings: Roundings,
    pub(crate) is_deployed: bool,
    may_spell_gelu: bool,
    /// By node and by activation. Both are empty unless it is deployed.
    folds: Vec<Option<Fold>>,
    envelopes: Vec<Option<Envelope>>,
    /// By layer. Each is made when it is first needed.
    weights: Vec<OnceLock<Option<Weights>>>,
}

impl<'a> Allowance<'a> {
    pub fn new(network: &'a Network, scope: &NetworkScope, progress: &Progress) -> Result<Self> {
        let (roundings, is_deployed) = (scope.roundings(network.format())?, scope.is_deployed());
        if let Some(place) = network.origin().changed_by_compiling.as_ref().filter(|_| is_deployed)
        {
            reject!(
                "the scope 'deployed' cannot cover this model: {place} uses a constant that \
                 torch.compile may compute differently from eager PyTorch. Store that constant in \
                 a buffer, or use the scope 'portable' for the operations as written"
            );
        }
        let sum_roundings = match network.format().contains(&Format::FLOAT32) {
            true => scope.of_neurons().roundings(network.format())?,
            false => roundings,
        };
        let folds = match roundings.may_stay_wide() {
            true => folding::folds(network.graph(), &roundings),
            false => Vec::new(),
        };
        let activations = network.activations().iter().filter(|_| is_deployed);
        let envelopes = activations.map(|it| Envelope::new(it, progress)).collect::<Result<_>>()?;
        let weights = (0..network.depth()).map(|_| OnceLock::new()).collect();
        let may_spell_gelu = network.activations().iter().any(gelu::is_gate);
        Ok(Self {
            network,
            roundings,
            sum_roundings,
            is_deployed,
            may_spell_gelu,
            folds,
            envelopes,
            weights,
        })
    }

    /// Present if the node is part of a run that a runtime may rearrange.
    #[inline]
    pub(crate) fn fold(&self, node: &Node) -> Option<&Fold> {
        self.folds.get(node.number - 1)?.as_ref()
    }

    /// Present if a runtime's own kernel may stand for the activation.
    #[inline]
    pub(crate) fn envelope(&self, activation: usize) -> Option<&Envelope> {
        self.envelopes.get(activation)?.as_ref()
    }

    /// What a runtime may compute with in place of the constant of a step in a run.
    #[inline]
    pub(crate) fn other_constant(&self, operator: Operator, constant: f64) -> Option<f64> {
        self.may_spell_gelu.then(|| gelu::nearby(operator, constant))?
    }

    /// The weights of a layer or a convolution, unless they are too many or too large.
    pub(crate) fn weights(&self, node: &Node) -> Option<&Weights> {
        let layer = node.operation.as_layer()?;
        self.weights[node.layer].get_or_init(|| Weights::new(layer, &self.roundings)).as_ref()
    }

    /// The values of the format around all numbers within `error` of these. No bound if that passes
    /// the format's range, or is not known.
    #[inline]
    pub(crate) fn around(&self, x: Bound, error: f64) -> Bound {
        let (format, x) = (self.roundings.format(), x.plus(Bound::within(error)));
        if !(x.is_finite() && x.magnitude() <= format.greatest()) {
            return Bound::ANYTHING;
        }
        let round = |end, mode| format.round_by(end, mode);
        Bound::between(round(x.least, Rounding::Down), round(x.greatest, Rounding::Up))
    }
}

/// At or above the relative error of this many roundings, `(1 + unit)ⁿ − 1`.
pub fn compounded(unit: f64, count: f64) -> f64 {
    (unit * count).exp_m1() * MARGIN
}

/// The part of a `bound` that an error cannot leave if it keeps the sign of the `exact` numbers.
pub fn with_sign_of(exact: Bound, bound: Bound) -> Bound {
    let least = if exact.least >= 0.0 { bound.least.max(0.0) } else { bound.least };
    let greatest = if exact.greatest <= 0.0 { bound.greatest.min(0.0) } else { bound.greatest };
    Bound { least, greatest, ..bound }
}
