use std::sync::OnceLock;

use super::series::{arctangent, log_one_plus};
use super::{Dyadic, Enclosure};

#[derive(Clone, Copy, Debug)]
pub enum Constant {
    HalfPi,
    LogTwo,
    /// `2/√π`, the derivative of erf at zero.
    ErfSlope,
}

impl Constant {
    pub fn at(self, precision: u64) -> Dyadic {
        static CACHE: [[OnceLock<Dyadic>; 64]; 3] = [const { [const { OnceLock::new() }; 64] }; 3];
        let level = precision.next_power_of_two();
        let cached =
            CACHE[self as usize][level.ilog2() as usize].get_or_init(|| self.compute(level + 32));
        cached.clone().with_precision(precision)
    }

    fn compute(self, precision: u64) -> Dyadic {
        let number = |n| Dyadic::of(n, precision);
        let angle = |n| arctangent(number(1.0).over(n));
        match self {
            // Machin's formula.
            Self::HalfPi => angle(5.0).times(8.0) - angle(239.0).times(2.0),
            Self::LogTwo => log_one_plus(number(1.0)),
            Self::ErfSlope => (number(2.0) / Self::HalfPi.compute(precision)).sqrt(),
        }
    }
}
