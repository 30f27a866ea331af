//! Powers with any real exponent. Their domain is that of IEEE 754's `pow`, without its poles.

use super::{Defined, Elementary, End, Interval};

impl<E: End> Interval<E> {
    #[inline(always)]
    pub fn power(&self, exponent: &Self) -> Self {
        let power = if self.is_positive() {
            self.power_of_positive(exponent)
        } else if self.is_negative() {
            let size = self.negated().power_of_positive(exponent);
            let is_integer = exponent.is_integer();
            match exponent.times(&Self::of(0.5)).is_integer() {
                Some(true) => size,
                is_even => size.negated().within_domain(
                    is_integer == Some(true) && is_even == Some(false),
                    is_integer == Some(false),
                ),
            }
        } else {
            let is_inside = self.is_zero() && !exponent.low.is_negative();
            let is_outside = self.is_zero() && exponent.is_negative();
            Self::of(if exponent.is_zero() { 1.0 } else { 0.0 })
                .within_domain(is_inside, is_outside)
        };
        // The ends of an operand that is not defined mean nothing, so they cannot rule a value out.
        match self.defined.and(exponent.defined) {
            Defined::Everywhere => power,
            doubt => Self::whole().provided(doubt),
        }
    }

    #[inline(always)]
    fn power_of_positive(&self, exponent: &Self) -> Self {
        let is_exact = self.is_exact() && exponent.is_exact();
        match is_exact.then(|| self.low.exact_power(&exponent.low)).flatten() {
            Some(power) => Self::exactly(power),
            None => self.apply(Elementary::Log).times(exponent).apply(Elementary::Exp),
        }
    }

    /// `None` if it may have both integers and other members.
    #[inline(always)]
    fn is_integer(&self) -> Option<bool> {
        let floor = self.low.floor()?;
        if self.is_exact() {
            return Some(floor == self.low);
        }
        let [next, _] = floor.sum(&E::of(1.0));
        (self.high <= next).then_some(false)
    }
}
