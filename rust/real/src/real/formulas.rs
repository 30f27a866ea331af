//! The named functions, in forms that neither cancel nor overflow.

use super::series::{exp, exp_minus_one, normal_distribution, sine};
use super::{Constant, Enclosure};
use crate::Function;

/// Encloses `function(x)` for finite non-zero `x`; `exact` is `x` at the wanted precision.
pub fn enclose<E: Enclosure>(function: Function, x: f64, exact: E) -> E {
    let constant = |constant| exact.constant(constant);
    let negative = x < 0.0;
    let e = exact.clone();
    match function {
        Function::Identity => e,
        Function::Relu | Function::Elu if !negative => e,
        Function::Relu => e.number(0.0),
        Function::Elu => exp_minus_one(e),
        Function::Selu if !negative => constant(Constant::SeluScale) * e,
        Function::Selu => {
            constant(Constant::SeluScale) * constant(Constant::SeluAlpha) * exp_minus_one(e)
        }
        Function::Sigmoid => sigmoid(e, negative),
        Function::Tanh if negative => tanh_of_negative(e),
        Function::Tanh => -tanh_of_negative(-e),
        Function::Gelu => normal_distribution(x, &e) * e,
        Function::GeluTanh => {
            // `(1 + tanh u)/2 = sigmoid(2u)`, and `2·√(2/π) = 4/√(2π)`.
            let cubic = (constant(Constant::GeluCubic) * e.clone().squared()).plus(1.0) * e.clone();
            sigmoid(constant(Constant::NormalPeak).times(4.0) * cubic, negative) * e
        }
        Function::Swish => sigmoid(e.clone(), negative) * e,
        Function::Mish => tanh_of_softplus(e.clone(), negative) * e,
        Function::Sin => sine(x, 0, &e),
        Function::Cos => sine(x, 1, &e),
        Function::Cosh => {
            let growth = exp(e.number(x.abs()));
            (growth.clone().inverse() + growth).times(0.5)
        }
        Function::OnePlusSquare => e.squared().plus(1.0),
        Function::Gaussian => exp(-e.squared()),
    }
}

fn sigmoid<E: Enclosure>(x: E, negative: bool) -> E {
    if negative {
        let t = exp(x);
        t.clone() / t.plus(1.0)
    } else {
        exp(-x).plus(1.0).inverse()
    }
}

fn tanh_of_negative<E: Enclosure>(x: E) -> E {
    let m = exp_minus_one(x.times(2.0));
    m.clone() / m.plus(2.0)
}

/// `tanh ln(1 + eˣ) = n/(n + 2)` with `n = eˣ(eˣ + 2)`; for positive `x`, divided through by `e²ˣ`.
fn tanh_of_softplus<E: Enclosure>(x: E, negative: bool) -> E {
    if negative {
        let t = exp(x);
        let n = t.clone().plus(2.0) * t;
        n.clone() / n.plus(2.0)
    } else {
        let t = exp(-x);
        let n = t.clone().times(2.0).plus(1.0);
        n.clone() / (n + t.squared().times(2.0))
    }
}
