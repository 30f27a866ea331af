//! Real values, from which errors in ulps are measured.

use exactnet_float::{Format, power_of_two};

use crate::real::formulas::enclose;
use crate::real::{Enclosure, Wide};
use crate::{Function, quick};

impl Function {
    /// The real value at each finite input, as two parts whose sum is within `2⁻¹⁷` last places.
    pub(super) fn real_values(self, inputs: &[f64], format: &Format) -> Vec<[f64; 2]> {
        let parts = |(estimate, &x): (f64, &f64)| {
            // The estimate of cosh stops growing where it has long since overflowed.
            if estimate.abs() < 1e80 {
                return [estimate, 0.0];
            }
            let high = self.round(x, &Format::FLOAT64);
            // Beyond its end a function is within far less than that of its result.
            let is_open = x.abs() < self.end() || (x > 0.0 && self == Self::Selu);
            let is_open = is_open || matches!(self, Self::Sin | Self::Cos | Self::OnePlusSquare);
            if format.fraction_bits() <= 35 || x == 0.0 || !is_open || !high.is_finite() {
                return [high, 0.0];
            }
            [high, enclose(self, x, Wide::of(x, 128)).plus(-high).round_ends(&Format::FLOAT64).0]
        };
        let estimates = quick::estimates(self, inputs, format).into_iter().zip(inputs);
        let closeness = power_of_two(-(format.fraction_bits() as i32) - 18);
        estimates
            .map(|(estimate, x)| self.on_its_side(*x, parts((estimate, x)), closeness))
            .collect()
    }

    /// Near zero and far from it, a function may come closer to a power of two than an estimate
    /// shows. The side decides the size of a last place, and follows from the function's shape.
    #[inline]
    fn on_its_side(self, x: f64, [high, low]: [f64; 2], closeness: f64) -> [f64; 2] {
        let power = f64::from_bits((high * (1.0 + 2.0 * closeness)).to_bits() & (!0 << 52));
        let is_close = ((high - power) + low).abs() <= closeness * power.abs();
        if !is_close || x == 0.0 || (0.01..4.0).contains(&x.abs()) {
            return [high, low];
        }
        let falls_short = match self {
            Self::Tanh | Self::Sin | Self::Cos | Self::Gaussian => true,
            Self::Elu => x < 0.0,
            Self::Sigmoid | Self::Gelu | Self::GeluTanh | Self::Swish | Self::Mish => {
                !(0.0..1.0).contains(&x)
            }
            _ => false,
        };
        [power, if falls_short { -f64::from_bits(1).copysign(power) } else { 0.0 }]
    }
}
