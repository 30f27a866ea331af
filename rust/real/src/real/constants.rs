use std::sync::OnceLock;

use num_bigint::BigInt;

use super::series::{arctangent, log_one_plus};
use super::{Enclosure, Wide};

/// The precisions, in bits, at which a hard input is tried in turn.
pub const PRECISIONS: [u64; 9] = [128, 256, 512, 1024, 2048, 4096, 8192, 16_384, 32_768];

#[derive(Clone, Copy, Debug)]
pub enum Constant {
    HalfPi,
    LogTwo,
    /// `1/√(2π)`.
    NormalPeak,
    SeluAlpha,
    SeluScale,
    /// The coefficient of `x³` in the tanh form of GELU.
    GeluCubic,
}

impl Constant {
    pub const ALL: [Self; 6] = [
        Self::HalfPi,
        Self::LogTwo,
        Self::NormalPeak,
        Self::SeluAlpha,
        Self::SeluScale,
        Self::GeluCubic,
    ];

    pub fn at(self, precision: u64) -> Wide {
        static CACHE: [[OnceLock<Wide>; 64]; Constant::ALL.len()] =
            [const { [const { OnceLock::new() }; 64] }; Constant::ALL.len()];
        let level = precision.next_power_of_two();
        let cached =
            CACHE[self as usize][level.ilog2() as usize].get_or_init(|| self.compute(level + 32));
        cached.clone().with_precision(precision)
    }

    fn compute(self, precision: u64) -> Wide {
        let decimal = |digits: u128, places: u32| {
            let integer = |n: u128| Wide::integer(BigInt::from(n), precision);
            integer(digits) / integer(10u128.pow(places))
        };
        let arctangent_of_inverse = |n| arctangent(Wide::of(n, precision).inverse());
        match self {
            // Machin's formula.
            Self::HalfPi => {
                arctangent_of_inverse(5.0).times(8.0) - arctangent_of_inverse(239.0).times(2.0)
            }
            Self::LogTwo => log_one_plus(Wide::of(1.0, precision)),
            Self::NormalPeak => Self::HalfPi.compute(precision).times(4.0).sqrt().inverse(),
            Self::SeluAlpha => decimal(16_732_632_423_543_772_848_170_429_916_717, 31),
            Self::SeluScale => decimal(10_507_009_873_554_804_934_193_349_852_946, 31),
            Self::GeluCubic => decimal(44_715, 6),
        }
    }
}
