//! Which first-layer results leave a network no way to give its target (Lemma 2, refined).

use exactnet_float::{Bound, Overflow};

use crate::Band;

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
    pub fn of(band: &impl Band) -> Self {
        let format = band.format();
        let stays_non_finite = |x| band.at(x).is_disjoint_from(format.finite());
        if format.has_nan() && band.at(f64::NAN).has_numbers() {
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
    pub fn allowed(self, band: &impl Band, target_is_finite: bool) -> Bound {
        match self {
            Self::Nothing => Bound::ANYTHING,
            Self::NonFinite if target_is_finite => band.format().finite(),
            _ => Bound::NUMBERS,
        }
    }
}
