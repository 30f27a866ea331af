//! The range of a correctly rounded function over an interval, without a table.
//!
//! Rounding is monotone, so the extremes lie at the ends and beside the turning points.

use exactnet_float::{Bound, Format};

use super::Function;

impl Function {
    /// Contains every result for inputs from `low` to `high`. Tight, except for sin and cos.
    pub fn range(self, low: f64, high: f64, format: &Format) -> Bound {
        let at = |x| Bound::of(self.round(x, format));
        if low == high {
            return at(low);
        }
        let is_wave = matches!(self, Self::Sin | Self::Cos);
        // An interval that is shorter than π has at most one turning point. Longer ones get ±1.
        if is_wave && high - low > 3.125 {
            let nan_possible = low.is_infinite() || high.is_infinite();
            return Bound { nan_possible, ..Bound::within(1.0) };
        }
        let ends = at(low).hull(at(high));
        // Where overflow is NaN, an end that overflows hides how far the numbers go.
        if ends.nan_possible && !format.has_infinity() {
            return format.finite().hull(ends);
        }
        if is_wave {
            return ends.hull(self.crest(low, high, format));
        }
        let Some(turn) = self.turning_point() else { return ends };
        let rank = format.rank(format.round(turn));
        // Two steps each way, as the constant is itself rounded.
        let near = (rank - 2..=rank + 2).map(|rank| format.at_rank(rank));
        near.filter(|&x| low < x && x < high).map(at).fold(ends, Bound::hull)
    }

    /// Whether the function never falls from `a` up to `b`, or never rises, if that is known.
    #[inline]
    pub fn rises(self, a: f64, b: f64) -> Option<bool> {
        match self.turning_point() {
            None => (!matches!(self, Self::Sin | Self::Cos)).then_some(true),
            Some(turn) => {
                (turn <= a || b <= turn).then_some((turn <= a) != (self == Self::Gaussian))
            }
        }
    }

    /// The one input at which the function changes direction, to the nearest `f64`.
    pub(crate) fn turning_point(self) -> Option<f64> {
        match self {
            Self::Gelu => Some(-0.7517915246935645),
            Self::GeluTanh => Some(-0.7524614220710163),
            Self::Swish => Some(-1.2784645427610737),
            Self::Mish => Some(-1.1924312145154952),
            Self::Cosh | Self::OnePlusSquare | Self::Gaussian => Some(0.0),
            _ => None,
        }
    }

    /// ±1, if the slope of sin or cos changes sign between `low` and `high`.
    fn crest(self, low: f64, high: f64, format: &Format) -> Bound {
        // This format must contain the inputs, and have signed zeros.
        let wide = if Format::FLOAT32.contains(format) { Format::FLOAT32 } else { Format::FLOAT64 };
        let rises = |x| match self {
            Self::Sin => Self::Cos.round(x, &wide).is_sign_positive(),
            _ => Self::Sin.round(x, &wide).is_sign_negative(),
        };
        match (rises(low), rises(high)) {
            (true, false) => Bound::of(1.0),
            (false, true) => Bound::of(-1.0),
            _ => Bound::EMPTY,
        }
    }
}
