//! Correct rounding of a built-in: in closed form, from an estimate, on balls, or else by its formula.

use std::cell::RefCell;
use std::sync::LazyLock;

use exactnet_float::{Format, lowest_bit, power_of_two};

use super::Function;
use crate::interval::{Ball, Enclosure};

/// `e⁻⁸⁰⁰ · 800` is below half the least `f64`, and `e⁸⁰⁰` above the greatest.
const EXPONENTIAL_END: f64 = 800.0;
/// The same for functions that fall at least as fast as `exp(−x²/2)`.
const GAUSSIAN_END: f64 = 40.0;
/// `2·e⁻⁴⁰` is below `2⁻⁵⁶`, so beside 1 it vanishes in every format.
const SATURATED: f64 = 40.0;
/// Up to this, the value of Mish or SELU divided by `x` changes by less than the margin of a ball's radius.
const LINEAR: f64 = power_of_two(-150);
/// Below this a ball loses its precision to underflow, unless the input is first scaled by `LIFT`.
const BALL_END: f64 = power_of_two(-930);
const LIFT: f64 = power_of_two(600);

impl Function {
    /// The value of the format nearest to the real value at `x`. At an infinity that is the
    /// function's limit, or NaN where it has none.
    pub fn round(self, x: f64, format: &Format) -> f64 {
        if x.is_nan() {
            return f64::NAN;
        }
        if let Some(value) = self.closed_form(x, format) {
            return format.round(value);
        }
        self.round_by_estimate(x, format).unwrap_or_else(|| self.round_slowly(x, format))
    }

    /// Searches and proofs ask for the same few inputs again and again, so the last are kept.
    fn round_slowly(self, x: f64, format: &Format) -> f64 {
        const SLOT_BITS: u32 = 12;
        type Slot = Option<((Function, f64, Format), f64)>;
        thread_local!(static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![None; 1 << SLOT_BITS]));

        // Beyond its cutoff, a function rounds as it does there, in every format.
        let x = match self {
            Self::Sin | Self::Cos => x,
            Self::Selu => x.max(-EXPONENTIAL_END),
            _ => x.clamp(-self.cutoff(), self.cutoff()),
        };
        let (key, hash) = ((self, x, *format), x.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15));
        RECENT.with_borrow_mut(|slots| {
            let slot = &mut slots[(hash >> (64 - SLOT_BITS)) as usize];
            slot.take_if(|(known, _)| *known != key);
            slot.get_or_insert_with(|| (key, self.round_by_formula(x, format))).1
        })
    }

    fn round_by_formula(self, x: f64, format: &Format) -> f64 {
        let ends = match self.constant_slope(x) {
            Some(slope) if x.abs() < BALL_END => {
                Some(slope.times(x * LIFT).to_dyadic().times(1.0 / LIFT).round_ends(format))
            }
            Some(slope) => Some(slope.times(x).round_ends(format)),
            None => self.formula().ball(x).map(|ball| ball.round_ends(format)),
        };
        match ends {
            Some((low, high)) if low.to_bits() == high.to_bits() => low,
            _ => self.formula().round(x, format).expect("a built-in has no open ties"),
        }
    }

    /// Encloses the value divided by `x`, where a function with no closed form is all but linear.
    fn constant_slope(self, x: f64) -> Option<Ball> {
        static SLOPES: LazyLock<[Ball; 3]> = LazyLock::new(|| {
            [(Function::Mish, LINEAR), (Function::Selu, LINEAR), (Function::Selu, -LINEAR)].map(
                |(function, x)| function.formula().ball(x).expect("it is small").times(1.0 / x),
            )
        });
        match self {
            Self::Mish if x.abs() < LINEAR => Some(SLOPES[0]),
            Self::Selu if x > -LINEAR => Some(SLOPES[1 + usize::from(x < 0.0)]),
            _ => None,
        }
    }

    /// The magnitude of input from which on the function is flat, or has overflowed.
    pub(crate) fn cutoff(self) -> f64 {
        match self {
            Self::Gelu | Self::GeluTanh | Self::Gaussian => GAUSSIAN_END,
            _ => EXPONENTIAL_END,
        }
    }

    /// Results that need no enclosure. They include all that could be an exact tie.
    fn closed_form(self, x: f64, format: &Format) -> Option<f64> {
        // A relative change of this much takes no value across a rounding boundary.
        let is_tiny = x.abs() <= power_of_two(-(format.fraction_bits() as i32) - 3);
        match self {
            Self::Identity => Some(x),
            Self::Relu => Some(if x < 0.0 { 0.0 } else { x }),
            Self::OnePlusSquare => Some(format.fma(x, x, 1.0)),
            Self::Sigmoid if is_tiny => Some(0.5),
            Self::Cos | Self::Cosh | Self::Gaussian if is_tiny => Some(1.0),
            Self::Sigmoid | Self::Tanh if x > SATURATED => Some(1.0),
            Self::Tanh | Self::Elu if x < -SATURATED => Some(-1.0),
            _ if x == 0.0 => Some(x),
            Self::Sin | Self::Cos if x.is_infinite() => Some(f64::NAN),
            Self::Elu if x > 0.0 => Some(x),
            Self::Tanh | Self::Elu | Self::Sin if is_tiny => Some(x),
            // A little over `x/2`, which is a tie where `x` is an odd multiple of `ω`.
            Self::Gelu | Self::GeluTanh | Self::Swish if is_tiny => {
                let is_tie = lowest_bit(x) == format.least_exponent();
                Some((0.5 * if is_tie { x + format.least_positive() } else { x }).copysign(x))
            }
            Self::Selu if x == f64::INFINITY => Some(x),
            Self::Gelu | Self::GeluTanh | Self::Swish | Self::Mish if x > SATURATED => Some(x),
            _ => None,
        }
    }
}
