//! Real values, from which errors in ulps are measured.

use exactnet_float::{Format, Overflow, exponent_of, power_of_two};

use crate::real::formulas::enclose;
use crate::real::{Enclosure, Wide};
use crate::{Function, quick};

/// A real number, to within `2⁻¹⁷` last places of some format.
#[derive(Clone, Copy)]
pub struct Real {
    near: f64,
    /// What it exceeds `near` by, in last places of `near` as an `f64`, so that it cannot underflow.
    rest: f64,
}

/// The exponent of a last place of the format at this magnitude.
#[inline]
fn last_place(size: f64, format: &Format) -> i32 {
    exponent_of(size.clamp(format.least_normal(), format.greatest()))
        - format.fraction_bits() as i32
}

impl Real {
    fn of(near: f64) -> Self {
        Self { near, rest: 0.0 }
    }

    /// The distance from this number to `y`, in last places of this number. Where the format
    /// saturates, the number is first clamped to it, so that saturating is not an error.
    #[inline]
    pub fn ulps_to(self, y: f64, format: &Format) -> f64 {
        let (greatest, size) = (format.greatest(), self.near.abs());
        let saturates = format.overflow() == Overflow::Saturate && size > greatest;
        let Self { near, rest } =
            if saturates { Self::of(greatest.copysign(self.near)) } else { self };
        // Just below a power of two, the last place is the finer one.
        let falls_short = rest != 0.0 && (rest < 0.0) != (near < 0.0);
        let place = last_place(if falls_short { size.next_down() } else { size }, format);
        let rest = rest * power_of_two(last_place(size, &Format::FLOAT64) - place);
        ((y - near) / power_of_two(place) - rest).abs()
    }
}

impl Function {
    /// The real value at each finite input.
    pub(super) fn real_values(self, inputs: &[f64], format: &Format) -> Vec<Real> {
        let real = |(estimate, &x): (f64, &f64)| {
            // The estimate of cosh stops growing where it has long since overflowed.
            let real =
                if estimate.abs() < 1e80 { Real::of(estimate) } else { self.real_value(x, format) };
            self.on_its_side(x, real, format)
        };
        quick::estimates(self, inputs, format).into_iter().zip(inputs).map(real).collect()
    }

    fn real_value(self, x: f64, format: &Format) -> Real {
        // Beyond its cutoff a function is within far less than a last place of its result.
        let x = if self == Self::Selu { x.max(-self.cutoff()) } else { x };
        let is_open = x.abs() < self.cutoff()
            || matches!(self, Self::Selu | Self::Sin | Self::Cos | Self::OnePlusSquare);
        let near = self.round(x, &Format::FLOAT64);
        if format.fraction_bits() <= 35 || x == 0.0 || !is_open || !near.is_finite() {
            return Real::of(near);
        }
        let rest = enclose(self, x, Wide::of(x, 128)).plus(-near);
        let place = power_of_two(last_place(near.abs(), &Format::FLOAT64));
        Real { near, rest: rest.over(place).round_ends(&Format::FLOAT64).0 }
    }

    /// Near zero and far from it, a function may come closer to a power of two than an estimate
    /// shows. The side decides the size of a last place, and follows from the function's shape.
    #[inline]
    fn on_its_side(self, x: f64, real: Real, format: &Format) -> Real {
        let closeness = power_of_two(-(format.fraction_bits() as i32) - 18);
        let power = f64::from_bits((real.near * (1.0 + 2.0 * closeness)).to_bits() & (!0 << 52));
        let distance = (real.near - power) / power.abs() + real.rest * f64::EPSILON;
        let is_close = power.abs() > format.least_normal() && distance.abs() <= closeness;
        if !is_close || x == 0.0 || (0.01..4.0).contains(&x.abs()) {
            return real;
        }
        let falls_short = match self {
            Self::Tanh | Self::Sin | Self::Cos | Self::Gaussian => true,
            Self::Elu => x < 0.0,
            Self::Sigmoid | Self::Gelu | Self::GeluTanh | Self::Swish | Self::Mish => {
                !(0.0..1.0).contains(&x)
            }
            _ => false,
        };
        Real { near: power, rest: if falls_short { -f64::EPSILON.copysign(power) } else { 0.0 } }
    }
}
