//! The functions that formulas are made of: their domains, shapes and derivatives.

use super::{End, Interval, greater, lesser};

/// The functions that are computed directly. The last three can be written with the others, but
/// would then overflow, cancel or hide that they rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elementary {
    Exp,
    Exp2,
    ExpMinusOne,
    Log,
    Log2,
    LogOnePlus,
    Sqrt,
    Tanh,
    Erf,
    Erfc,
    ErfInverse,
    Sin,
    Cos,
    Atan,
    /// `log(1 + eˣ)`.
    Softplus,
    /// `x / (1 + |x|)`.
    Softsign,
    /// `x − tanh x`.
    Tanhshrink,
}

impl Elementary {
    /// A bracket of the value at `x` that needs no computing. Where its ends meet, the value is
    /// exact. Elsewhere it shows on which side of 0, 1 or `x` the value lies, however close it is.
    #[inline(always)]
    fn known_bracket<E: End>(self, x: &E) -> [E; 2] {
        const INFINITY: f64 = f64::INFINITY;
        let (of, own) = (E::of, x.clone());
        // For a rising function with the value `middle` at zero, and limits at the infinities.
        let by_sign = |least, middle, greatest| {
            let low = if x.is_negative() { least } else { middle };
            [of(low), of(if x.is_positive() { greatest } else { middle })]
        };
        match self {
            Self::Exp | Self::Exp2 => by_sign(0.0, 1.0, INFINITY),
            Self::ExpMinusOne => {
                [greater(own, of(-1.0)), of(if x.is_positive() { INFINITY } else { 0.0 })]
            }
            Self::Log | Self::Log2 => {
                let low = if own < of(1.0) { -INFINITY } else { 0.0 };
                [of(low), of(if own > of(1.0) { INFINITY } else { 0.0 })]
            }
            Self::LogOnePlus => [of(if x.is_negative() { -INFINITY } else { 0.0 }), own],
            Self::Sqrt => [of(0.0), of(INFINITY)],
            Self::Tanh | Self::Softsign | Self::Atan => {
                let limit = if self == Self::Atan { 2.0 } else { 1.0 };
                let near = lesser(greater(own, of(-limit)), of(limit));
                [lesser(near.clone(), of(0.0)), greater(near, of(0.0))]
            }
            Self::Erf => by_sign(-1.0, 0.0, 1.0),
            Self::ErfInverse => by_sign(-INFINITY, 0.0, INFINITY),
            Self::Erfc => {
                let [high, low] = by_sign(2.0, 1.0, 0.0);
                [low, high]
            }
            Self::Sin => {
                let reach = lesser(greater(-own.clone(), own), of(1.0));
                [-reach.clone(), reach]
            }
            Self::Cos => [of(if own == of(0.0) { 1.0 } else { -1.0 }), of(1.0)],
            Self::Softplus => [greater(own, of(0.0)), of(INFINITY)],
            Self::Tanhshrink => {
                let ([less, _], [_, more]) = (x.sum(&of(-1.0)), x.sum(&of(1.0)));
                let low = if x.is_negative() { own.clone() } else { greater(less, of(0.0)) };
                [low, if x.is_positive() { own } else { lesser(more, of(0.0)) }]
            }
        }
    }

    #[inline(always)]
    fn at<E: End>(self, x: &E) -> [E; 2] {
        let ([low, high], [least, greatest]) = (x.image(self), self.known_bracket(x));
        // In this order, a NaN from outside the domain gives way to the known end.
        [greater(low, least), lesser(high, greatest)]
    }

    /// The derivative on `x`, where the function has these `values`.
    pub(crate) fn slope<E: End>(self, x: &Interval<E>, values: &Interval<E>) -> Interval<E> {
        let one = Interval::of(1.0);
        match self {
            Self::Exp => values.clone(),
            Self::Exp2 => values.times(&Interval::of(2.0).apply(Self::Log)),
            Self::ExpMinusOne => x.apply(Self::Exp),
            Self::Log => one.over(x),
            Self::Log2 => one.over(&x.times(&Interval::of(2.0).apply(Self::Log))),
            Self::LogOnePlus => one.over(&one.plus(x)),
            Self::Sqrt => Interval::of(0.5).over(values),
            Self::Tanh => one.minus(&values.squared()),
            Self::Erf => {
                let half_root_pi = Interval::between(x.low.pi()).over(&Interval::of(4.0));
                x.squared().negated().apply(Self::Exp).over(&half_root_pi.apply(Self::Sqrt))
            }
            Self::Erfc => Self::Erf.slope(x, values).negated(),
            Self::ErfInverse => one.over(&Self::Erf.slope(values, x)),
            Self::Atan => one.over(&one.plus(&x.squared())),
            Self::Sin => x.apply(Self::Cos),
            Self::Cos => x.apply(Self::Sin).negated(),
            Self::Softplus => one.over(&one.plus(&x.negated().apply(Self::Exp))),
            Self::Softsign => one.over(&one.plus(&x.abs()).squared()),
            Self::Tanhshrink => x.apply(Self::Tanh).squared(),
        }
    }
}

impl<E: End> Interval<E> {
    #[inline(always)]
    pub fn apply(&self, function: Elementary) -> Self {
        let [[a, b], [c, d]] = self.at_ends(
            #[inline(always)]
            |end| function.at(end),
        );
        let with_ends = |low, high| Self { low, high, defined: self.defined };
        match function {
            Elementary::Log | Elementary::Log2 | Elementary::LogOnePlus => {
                let pole = E::of(if function == Elementary::LogOnePlus { -1.0 } else { 0.0 });
                let is_outside = self.high <= pole;
                with_ends(a, d).within_domain((self.low >= pole) & !is_outside, is_outside)
            }
            Elementary::Sqrt => {
                with_ends(a, d).within_domain(!self.low.is_negative(), self.is_negative())
            }
            Elementary::ErfInverse => {
                let (least, greatest) = (E::of(-1.0), E::of(1.0));
                let is_outside = (self.high <= least) | (self.low >= greatest);
                let is_inside = (self.low >= least) & (self.high <= greatest) & !is_outside;
                with_ends(a, d).within_domain(is_inside, is_outside)
            }
            Elementary::Erfc => with_ends(c, b),
            Elementary::Sin | Elementary::Cos => {
                let beyond = E::of(-1.0).just_below();
                let (low, high) = (lesser(a, c), greater(b, d));
                let [has_trough, has_crest] = self.turning_points(function, [&low, &high]);
                with_ends(
                    if has_trough { beyond.clone() } else { low },
                    if has_crest { -beyond } else { high },
                )
            }
            _ => with_ends(a, d),
        }
    }

    /// Whether the wave may reach −1 within the interval, and whether it may reach 1. At the
    /// interval's two ends, it lies between `least` and `greatest`.
    fn turning_points(&self, wave: Elementary, [least, greatest]: [&E; 2]) -> [bool; 2] {
        if self.is_exact() {
            return [false; 2];
        }
        // An interval that is shorter than π has at most one turning point, and the wave has that
        // point's sign at the nearer end.
        let [_, width] = self.high.sum(&-self.low.clone());
        if width > E::of(3.0) {
            return [true; 2];
        }
        let slope = |x| match wave {
            Elementary::Sin => Self::between(Elementary::Cos.at(x)),
            _ => Self::between(Elementary::Sin.at(x)).negated(),
        };
        let (first, last) = (slope(&self.low), slope(&self.high));
        [
            least.is_negative() && first.low.is_negative() && last.high.is_positive(),
            greatest.is_positive() && first.high.is_positive() && last.low.is_negative(),
        ]
    }
}
