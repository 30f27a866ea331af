//! The first-layer results from which a network cannot reach its target (Lemma 2, refined).

use exactnet_activation::Activation;
use exactnet_float::{Bound, Overflow};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FatalResults {
    /// `σ(NaN)` is a number, so a later layer can recover from anything.
    Nothing,
    /// `σ(NaN)` is NaN, which then reaches every output.
    Nan,
    /// `σ(±∞)` is not finite either, so an infinite hidden value leaves no output finite.
    NonFinite,
}

impl FatalResults {
    pub fn of(activation: &Activation) -> Self {
        let format = activation.format();
        let stays_non_finite = |x| activation.range(Bound::of(x)).is_disjoint_from(format.finite());
        if format.has_nan() && activation.range(Bound::NAN).has_numbers() {
            Self::Nothing
        } else if format.overflow() == Overflow::Infinity
            && [f64::NEG_INFINITY, f64::INFINITY].map(stays_non_finite) == [true; 2]
        {
            Self::NonFinite
        } else {
            Self::Nan
        }
    }

    /// The results that a first-layer neuron may have at an input, by the kind of its target.
    pub fn allowed(self, activation: &Activation, target_is_finite: bool) -> Bound {
        match self {
            Self::Nothing => Bound::ANYTHING,
            Self::NonFinite if target_is_finite => activation.format().finite(),
            _ => Bound::NUMBERS,
        }
    }
}
