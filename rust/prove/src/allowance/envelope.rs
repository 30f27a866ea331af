//! How far a runtime's kernel may be from the real function that it stands for.
//!
//! The widths are measured: `tests/interop/test_envelopes.py` runs PyTorch's and ONNX Runtime's
//! kernels at every float32 input. Both compute their 16-bit activations in float32.

use exactnet_activation::{Activation, Formula};
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format, power_of_two};

use super::{FLOAT32_UNIT, MARGIN, with_sign_of};

/// The measured 16 units, and one for the rounding of the reference.
const WIDTH: f64 = 17.0 * FLOAT32_UNIT * MARGIN;
/// The relative error of the exponential inside a runtime's softmax. PyTorch's attention has a
/// quick one that is good to 20 ulps, which are 40 units.
pub const EXP_ERROR: f64 = 64.0 * FLOAT32_UNIT;
/// A kernel may lose a result below this size, or stop at it.
pub const KERNEL_UNDERFLOW: f64 = power_of_two(-122);

pub struct Envelope {
    /// The function, correctly rounded in the format that a kernel computes in.
    pub reference: Activation,
    scale: Scale,
}

/// What a kernel's error is proportional to.
#[derive(Clone, Copy)]
enum Scale {
    /// It only chooses among its input and constants, and has no error.
    Nothing,
    /// This multiple of the result, whose sign it keeps.
    Result(f64),
    /// The result, but at least this much.
    ResultOr(f64),
    /// The greatest of 1, the result and the input, as where a gate multiplies the input.
    Input,
}

impl Scale {
    fn of(formula: &Formula) -> Self {
        if formula.only_chooses() {
            return Self::Nothing;
        }
        // Each factor of a power may cost a rounding.
        if let Some(power) = formula.power() {
            return Self::Result(1.0 + power / 16.0);
        }
        let Some(call) = formula.call() else { return Self::Input };
        let parameter = call.parameters.first().map_or(1.0, |(_, value)| value.abs());
        match call.name {
            "exp" | "sqrt" | "rsqrt" | "reciprocal" | "leaky_relu" => Self::Result(1.0),
            // Its exponential then grows, and magnifies the rounding of `x / alpha`.
            "celu" if call.parameters.iter().any(|it| it.1 < 0.0) => Self::ResultOr(f64::INFINITY),
            "elu" | "celu" => Self::ResultOr(parameter.max(1.0)),
            "softplus" => Self::ResultOr(parameter.recip().max(1.0)),
            "sigmoid" | "tanh" | "selu" | "sin" | "cos" | "cosh" | "expm1" | "log" | "log1p"
            | "erf" | "logsigmoid" | "softsign" | "hardsigmoid" => Self::ResultOr(1.0),
            _ => Self::Input,
        }
    }
}

impl Envelope {
    /// `None` for a table, a band or chosen results at infinity, which state the kernel itself.
    pub fn new(activation: &Activation, progress: &Progress) -> Result<Option<Self>> {
        let is_plain = activation.members()[0].rounded().is_some_and(|it| it.at_infinity.is_none());
        let Some(function) = activation.real_function().filter(|_| is_plain) else {
            return Ok(None);
        };
        let own = activation.format();
        let reference = match *own != Format::FLOAT32 && Format::FLOAT32.contains(own) {
            true => Activation::correctly_rounded(function.clone(), Format::FLOAT32, progress)?,
            false => activation.clone(),
        };
        Ok(Some(Self { reference, scale: Scale::of(&function.formula()) }))
    }

    /// How far a kernel's result at `x` may be from the reference's, which is in `y`. Infinite
    /// where a kernel may overflow on the way, or meets a NaN, which kernels treat in many ways.
    #[inline]
    pub fn radius(&self, x: Bound, y: Bound) -> f64 {
        let greatest = self.reference.format().greatest();
        let (size, limit) = match self.scale {
            Scale::Nothing => return if x.nan_possible { f64::INFINITY } else { 0.0 },
            Scale::Result(multiple) => (multiple * y.magnitude(), greatest / 2.0),
            Scale::ResultOr(least) => (y.magnitude().max(least), greatest / 2.0),
            Scale::Input => (y.magnitude().max(x.magnitude()).max(1.0), greatest / 8.0),
        };
        match x.is_finite() && y.is_finite() && size < limit {
            true => WIDTH * size + 2.0 * KERNEL_UNDERFLOW,
            false => f64::INFINITY,
        }
    }

    /// Contains a kernel's results, before they are rounded to the network's format.
    #[inline]
    pub fn range(&self, x: Bound) -> Bound {
        let y = self.reference.range(x);
        match (self.scale, self.radius(x, y)) {
            (_, 0.0) => y,
            (_, f64::INFINITY) => Bound::ANYTHING,
            (Scale::Result(_), _) => {
                // The error grows more slowly than the result, so each end needs only its own.
                let at = |end| Bound::of(end).plus(Bound::within(self.radius(x, Bound::of(end))));
                with_sign_of(self.signs(x, y), at(y.least).hull(at(y.greatest)))
            }
            (_, radius) => y.plus(Bound::within(radius)),
        }
    }

    /// Numbers with the signs of the real results, which `y` hides where it underflows to zero. Such
    /// a function has one sign on each side of zero.
    fn signs(&self, x: Bound, y: Bound) -> Bound {
        if y.least != 0.0 && y.greatest != 0.0 {
            return y;
        }
        let side = |end: f64| Bound::of(if end == 0.0 { 0.0 } else { end.signum() });
        y.hull(self.reference.range(side(x.least))).hull(self.reference.range(side(x.greatest)))
    }
}
